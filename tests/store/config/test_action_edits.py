"""Actions, and the phone's switches, follow their class through a rename, a removal and an undo."""

from dataclasses import replace

import pytest

from earmark.clients.teaching.managing import rename_class
from earmark.store.config.phone import load_phone, set_switch
from earmark.store.config.settings import load_config
from earmark.store.sounds.removal import purge_removals, remove_class
from earmark.store.sounds.undo import undo_removal

CLASSES = "events:\n  dog: {label: Dog}\n  cat: {label: Cat}\n"
ACTIONS = [
    """\
actions:
  # Barks
  - when: dog  # the neighbour's too
    notify: json://localhost/hunter2
    for_s: 5

  - when:
    - cat
    - Dog
    run: [/bin/echo, dog, "on"]
  - {when: [deaf, cat], run: [/bin/true]}
""",
    "actions:\n- {when: [dog], notify: 'json://localhost/hunter2'}\n",
    "actions: [{when: cat, run: [/bin/true]}, {when: dog, notify: 'json://localhost/hunter2'}]\n",
    "actions:\n  when: dog\n  notify: json://localhost/hunter2\n",
]


@pytest.fixture(params=ACTIONS)
def config(request, tmp_path):
    (config := tmp_path / "config.yaml").write_text(CLASSES + request.param)
    set_switch(load_config(config), "dog", on=True)
    return config


def rules(config):
    return {(name, replace(action, when=())) for action in load_config(config).actions for name in action.when}


def test_a_rename_changes_only_the_name(config):
    before, text = rules(config), config.read_text()
    rename_class(config, "dog", "Anna's dog")
    assert rules(config) == {(name.replace("dog", "Anna's dog"), action) for name, action in before}
    assert load_phone(config).on == ("Anna's dog",)
    rename_class(config, "anna’s dog", "dog")
    assert config.read_text() == text.replace("- Dog", "- dog")


@pytest.mark.parametrize("is_edited_meanwhile", [False, True])
def test_a_removal_takes_the_actions_and_undo_brings_them_back(config, is_edited_meanwhile):
    before, n_actions, text = rules(config), len(load_config(config).actions), config.read_text()
    assert "the sound dog and its action" in remove_class(config, "dog").description
    assert rules(config) == {rule for rule in before if rule[0] != "dog"}
    assert load_phone(config).on == ()
    assert not any(b"hunter2" in file.read_bytes() for file in config.parent.glob("sounds/**/*.*") if file.is_file())
    if is_edited_meanwhile:
        rename_class(config, "cat", "kitten")
    undo_removal(config)
    assert rules(config) == {(name.replace("cat", "kitten") if is_edited_meanwhile else name, a) for name, a in before}
    assert (len(load_config(config).actions), load_phone(config).on) == (n_actions, ("dog",))
    assert is_edited_meanwhile or config.read_text() == text


def test_a_purge_deletes_the_removed_urls(config):
    remove_class(config, "dog")
    purge_removals(config)
    assert not any(b"hunter2" in file.read_bytes() for file in config.parent.rglob("*") if file.is_file())
