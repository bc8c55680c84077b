"""What teaching promises for any takes: each is heard again, and a correction costs none of them."""

import event_sounds as sounds
import numpy as np
import pytest
from event_sounds import hear, teach
from rigs import needs

from earmark.kernels.timing import RATE
from earmark.models.enrolment import EventLearner
from earmark.models.events.encoding.views import Views
from earmark.models.events.learning.examples import counter_example_features, take_features
from earmark.models.events.learning.fitting import fit_event
from earmark.models.events.learning.heads import HeadMaker, mean_row
from earmark.models.events.learning.offset import threshold_offset
from earmark.models.events.learning.resemblance import Resemblance
from earmark.models.events.listening import stage
from earmark.models.events.listening.rule import Rule
from earmark.training.synthesis import synthesise


@pytest.fixture(scope="module", params=["builtin", "yamnet"])
def views(request):
    return Views(["builtin"], needs.yamnet() if request.param == "yamnet" else None)


def any_takes(seed, count):
    """Of unrelated sounds, from 8 to 30 dB above their noise."""
    rng = np.random.default_rng(seed)
    made = (synthesise(5_000_000 + int(rng.integers(10_000)), 0)[: 4 * RATE] for _ in range(count))
    return [sounds.take(sound, seed, rng.uniform(0, 2), dbfs=rng.uniform(-47, -25)) for sound in made]


def in_a_stream(take, seed):
    rng = np.random.default_rng(seed)
    lead_in = sounds.hiss(int(rng.uniform(6, 7) * RATE), rng)
    return np.concatenate([lead_in, take, lead_in]).astype(np.float32)


def names(audio, views, **classes):
    return {start.name for start in hear(audio, views, **classes)[0]}


@pytest.mark.parametrize("seed", range(3))
def test_each_class_hears_its_own_takes_even_if_no_shared_head_can_fire(views, seed, monkeypatch):
    takes = any_takes(seed, 6)
    classes = {"a": teach(*takes[:3], views=views), "b": teach(*takes[3:], views=views)}
    monkeypatch.setattr(stage, "shipped_rule", lambda views: Rule(threshold=99, tonal_share=0, talk_gap=99, slope=3))
    for k, (name, take) in enumerate(zip("aaabbb", takes, strict=True)):
        assert name in names(take, views, **classes)
        assert name in names(in_a_stream(take, k), views, **classes)


@pytest.mark.parametrize("seed", range(3))
def test_a_correction_costs_no_take_and_is_silenced_unless_it_is_reported_as_the_same_sound(views, seed):
    rng = np.random.default_rng(seed)
    hz = rng.uniform(700, 3000)
    takes = [sounds.take(sounds.beeps(hz, 3, rng.uniform(0.15, 0.25)), k) for k in range(3)] + any_takes(seed, 1)
    wrong = [sounds.take(sounds.beeps(hz, 5, 0.08), 7), sounds.take(sounds.beep(hz, 1), 8)]
    assert any(names(one, views, sound=teach(*takes, views=views)) for one in wrong)
    corrected = teach(*takes, counter_examples=wrong, views=views)
    resemblance = Resemblance([take_features(one, views) for one in takes], views)
    distinct = [one for one in wrong if not resemblance.holds_for(counter_example_features(one, views))]
    assert distinct
    assert not any(names(audio, views, sound=corrected) for one in distinct for audio in (one, in_a_stream(one, seed)))
    assert all(names(audio, views, sound=corrected) for one in takes for audio in (one, in_a_stream(one, seed)))


def test_a_part_from_the_midst_of_a_steady_sound_can_be_taught():
    hum = (0.03 * sounds.beep(400, 50) + sounds.hiss(50 * RATE, np.random.default_rng(0))).astype(np.float32)
    features = take_features(hum, sounds.builtin(), (40 * RATE, 44 * RATE))
    assert sounds.count(fit_event([features], [], [], sounds.builtin()), [sounds.beep(400, 4)] * 3) == 3


def test_a_take_that_needs_a_threshold_under_the_usual_one_is_named():
    model = teach(*any_takes(0, 2))
    learner = EventLearner(sounds.builtin())
    assert learner.common_takes(model) == [False, False]
    model.heads["threshold"][2] = 1
    assert learner.common_takes(model) == [False, True]


def test_a_near_miss_that_is_marked_wrong_raises_the_threshold_and_a_far_one_hardly_moves_it():
    views = sounds.builtin()
    takes = [take_features(sounds.take(sounds.beeps(1500), k), views) for k in range(3)]
    means = np.array([mean_row(one) for one in takes])
    maker = HeadMaker(means.mean(0), means[:0], views)

    def offset(sound):
        return threshold_offset(takes, means, [counter_example_features(sounds.take(sound, 7), views)], maker, 1.5)

    assert offset(sounds.beeps(1500, 5, 0.08)) > 0.1
    assert abs(offset(sounds.hiss(RATE, np.random.default_rng(0), -20))) < 0.05
