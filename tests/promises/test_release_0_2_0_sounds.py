"""The parts, marks, removals and exports that users stored with release 0.2.0 still open whole."""

import shutil
from pathlib import Path

import pytest

from earmark.store.config.settings import load_config
from earmark.store.sounds.archive import import_sounds
from earmark.store.sounds.folders import all_lists, recordings_in
from earmark.store.sounds.marks import marks_of
from earmark.store.sounds.parts import read_part
from earmark.store.sounds.removal import list_removals
from earmark.store.sounds.undo import undo_removal

RELEASE = Path(__file__).with_name("release-0.2.0") / "sounds"
EXPORTED = {
    ("Türklingel", "event"): "abcpq",
    ("timer", "event"): "t",
    ("timer", "counter_example"): "u",
    ("knock", "event"): "kl",
    ("any", "event"): "k",
    ("rain", "scene"): "r",
    ("background", "background"): "g",
}
PARTS = {"a.wav": (800, 3200), "b.wav": (1600, 3200)}


@pytest.fixture
def config(tmp_path):
    return shutil.copytree(RELEASE, tmp_path / "home") / "config.yaml"


def files(config):
    loaded = load_config(config)
    return {(one.name, one.kind): found for one in all_lists(loaded) if (found := recordings_in(loaded, one))}


def assert_has_what_was_exported(config):
    found, events = files(config), load_config(config).events
    assert {key: "".join(sorted(file.stem for file in found[key])) for key in EXPORTED} == EXPORTED
    assert {file.name: part for file in found["Türklingel", "event"] if (part := read_part(file))} == PARTS
    assert (events["Türklingel"].sensitivity, events["timer"].cooldown_s, events["any"].labels) == (0.7, 5, ("Knock",))


def test_its_export_imports(tmp_path):
    (config := tmp_path / "config.yaml").touch()
    assert import_sounds(config, RELEASE / "export.zip").n_added == 12
    assert_has_what_was_exported(config)


@pytest.mark.parametrize("order", [[5, 4, 3, 2, 1], [1, 2, 3, 4, 5]])
def test_its_removals_are_undone_whole_and_mix_no_classes(config, order):
    assert [one.name for one in list_removals(config)] == ["rain", "timer", "knock", "Türklingel", "Türklingel"]
    oven = {file: file.read_bytes() for file in files(config)["oven", "event"]}
    for number in order:
        undo_removal(config, number)
    assert_has_what_was_exported(config)
    assert {file: file.read_bytes() for file in files(config)["oven", "event"]} == oven
    assert import_sounds(config, RELEASE / "export.zip").n_added == 0  # so each has its own audio again
    assert ("# on the skylight" in config.read_text()) == (order[0] == 5)


def test_its_marks_are_known(config):
    assert marks_of(load_config(config), "any")["5f3a9c1e-7"][0] == "wrong"
