"""Finding a label, by its name or in one's own words."""

import pytest

from earmark.errors import ConfigError
from earmark.models.events.audioset import CO_ALARM, LABELS, SCORED_AS, class_name_for, resolve_label, search_labels
from earmark.store.sounds.folders import typed_class_name


def test_labels_are_found_in_any_case_and_a_misspelt_one_gets_suggestions():
    assert set(SCORED_AS) < set(LABELS)
    assert resolve_label("baby cry,  Infant cry") == "Baby cry, infant cry"
    for typed, meant in (("smoke alarm", "Smoke detector, smoke alarm"), ("vacum cleaner", "Vacuum cleaner")):
        with pytest.raises(ConfigError, match=f"Did you mean '{meant}'"):
            resolve_label(typed)


@pytest.mark.parametrize(
    ("words", "label"),
    [
        ("leak", "Water tap, faucet"),
        ("running water", "Water tap, faucet"),
        ("breaking glass", "Glass"),
        ("Carbon monoxide", CO_ALARM),
        ("my dog barks", "Dog"),
        ("babies crying", "Baby cry, infant cry"),
        ("snorring", "Snoring"),
    ],
)
def test_a_search_in_everyday_words_gives_the_household_label_first(words, label):
    assert search_labels(words)[0] == label


def test_every_label_is_found_by_its_own_name_and_gives_a_valid_class_name():
    for label in LABELS:
        assert label in search_labels(label)
        assert typed_class_name(class_name_for(label)) == class_name_for(label)
