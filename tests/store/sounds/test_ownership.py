"""A recording belongs to the class that it was given to, whatever its folder is called and whoever shares it."""

import io
import random
import unicodedata
import zipfile
from dataclasses import dataclass, field
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from earmark.audio.decoding import read_recording
from earmark.audio.wav import wav_bytes
from earmark.clients.teaching import detections
from earmark.clients.teaching.managing import rename_class
from earmark.errors import ConfigError, EarmarkError
from earmark.store.config.settings import load_config
from earmark.store.sounds.archive import export_sounds, import_sounds
from earmark.store.sounds.folders import RecordingList, all_lists, recordings_in, unused_folders
from earmark.store.sounds.marks import KINDS, marks_of
from earmark.store.sounds.recordings import find_recordings
from earmark.store.sounds.removal import list_removals, purge_removals, remove_class, remove_recording
from earmark.store.sounds.saving import NewRecording, save_recording
from earmark.store.sounds.undo import undo_removal

NAMES = ["beep", "timer", "Anna's", "taught"]


def sound(serial):
    """Each has a length of its own, by which it is known."""
    return np.resize(np.float32([0.1, -0.1]), 1000 + serial)


def serial_of(file):
    return (file.stat().st_size - 44) // 2 - 1000


def teach(config, name, serial, kind="event"):
    return save_recording(config, kind, name, NewRecording(lambda: [wav_bytes(sound(serial))]))[0]


def taught(config):
    """It raises if an entry names nothing."""
    lists = all_lists(load_config(config))
    found = {(one.name, one.kind): sorted(map(serial_of, find_recordings(paths))) for one, paths in lists.items()}
    return {key: serials for key, serials in found.items() if serials}


def exported(config):
    return io.BytesIO(b"".join(export_sounds(load_config(config))))


def mark(config, name, serial, verdict, is_remembered=True):
    def clip(_):
        if not is_remembered:
            raise EarmarkError("The daemon has restarted.")
        return sound(serial)

    control, detection = SimpleNamespace(config_path=config, clip=clip), SimpleNamespace(name=name, id=f"run-{serial}")
    return detections.mark_detection(control, detection, verdict)


@pytest.fixture
def hall(tmp_path, monkeypatch):
    monkeypatch.setattr(detections, "inspect_take", lambda *_: SimpleNamespace(problem=None))
    monkeypatch.setattr("os.fsync", lambda _: None)
    (tmp_path / "hall.yaml").write_text("# The hall\n")
    return tmp_path / "hall.yaml"


@pytest.fixture
def porch(hall):
    """It lists the same folder as the hall."""
    teach(hall, "beep", 0), teach(hall, "beep", 1)
    hall.with_name("porch.yaml").write_text(hall.read_text())
    return hall.with_name("porch.yaml")


@pytest.mark.parametrize("mistake", ["", "\tnot: yaml\n"])
def test_a_class_that_one_config_removes_stays_in_the_other(hall, porch, mistake):
    porch.write_text((text := porch.read_text()) + mistake)
    remove_class(hall, "beep")
    assert not unused_folders(load_config(hall))
    porch.write_text(text)
    assert (len(list_removals(hall)), list_removals(porch), purge_removals(porch)) == (1, [], 0)
    assert purge_removals(hall) == 1
    assert taught(porch) == {("beep", "event"): [0, 1]}


def test_a_removal_outlives_the_other_configs_purge(hall, porch):
    remove_class(hall, "beep"), remove_class(porch, "beep"), purge_removals(porch)
    undo_removal(hall)
    assert taught(hall) == {("beep", "event"): [0, 1]}


def test_a_removed_class_and_a_new_one_of_its_name_stay_apart(hall):
    first, _ = teach(hall, "timer", 0), teach(hall, "timer", 1)
    take = remove_recording(hall, RecordingList("event", "timer"), first)
    remove_class(hall, "timer"), teach(hall, "timer", 2)
    with pytest.raises(ConfigError, match="Undo that first"):
        undo_removal(hall, take.number)
    with pytest.raises(ConfigError, match="Rename that one"):
        undo_removal(hall)
    rename_class(hall, "timer", "oven"), undo_removal(hall), undo_removal(hall)
    assert taught(hall) == {("timer", "event"): [0, 1], ("oven", "event"): [2]}


def test_a_name_can_be_taught_again_after_any_number_of_renames(hall):
    for n in range(5):
        teach(hall, "beep", n), rename_class(hall, "beep", f"old {n}")
    assert taught(hall) == {(f"old {n}", "event"): [n] for n in range(5)}


@pytest.mark.parametrize("is_whole_class", [False, True])
def test_bringing_back_what_an_import_has_restored_doubles_nothing(hall, is_whole_class):
    first, _ = teach(hall, "beep", 0), teach(hall, "beep", 1)
    archive = exported(hall)
    teach(hall, "beep", 2)
    remove_class(hall, "beep") if is_whole_class else remove_recording(hall, RecordingList("event", "beep"), first)
    import_sounds(hall, archive), undo_removal(hall)
    assert taught(hall) == {("beep", "event"): [0, 1, 2]}
    assert len(list(hall.parent.rglob("*.wav"))) == 3


@pytest.mark.parametrize("again", ["undo", "right", "wrong"])
def test_a_mark_that_is_taken_back_waits_among_the_removals(hall, again):
    teach(hall, "beep", 0), mark(hall, "beep", 1, "wrong")
    for _ in range(2):
        mark(hall, "beep", 1, None, is_remembered=False)
    assert (taught(hall), len(list_removals(hall))) == ({("beep", "event"): [0]}, 1)
    undo_removal(hall) if again == "undo" else mark(hall, "beep", 1, again, is_remembered=False)
    verdict, file = marks_of(load_config(hall), "beep")["run-1"]
    assert (verdict, list_removals(hall)) == (again.replace("undo", "wrong"), [])
    np.testing.assert_allclose(read_recording(file), sound(1), atol=1e-2)


def test_a_repeated_request_changes_nothing(hall):
    first, _, _ = (teach(hall, "beep", n) for n in range(3))
    assert teach(hall, "beep", 0) == first
    assert mark(hall, "beep", 3, "right") == mark(hall, "beep", 3, "right")
    assert len({remove_recording(hall, RecordingList("event", "beep"), first).number for _ in range(2)}) == 1
    assert taught(hall) == {("beep", "event"): [1, 2, 3]}
    assert remove_class(hall, "beep").number == remove_class(hall, "Beep").number


class UnflaggedName(zipfile.ZipInfo):
    """UTF-8 without the flag that says so, as Finder and `zip` write it."""

    def _encodeFilenameFlags(self):
        return self.filename.encode(), self.flag_bits


@pytest.mark.parametrize("info", [zipfile.ZipInfo, UnflaggedName])
@pytest.mark.parametrize(("top", "form"), [("", "NFC"), ("Töne 2/", "NFD")])
def test_an_export_that_was_unzipped_and_zipped_again_imports(hall, tmp_path_factory, info, top, form):
    save_recording(hall, "event", "Türklingel", NewRecording(lambda: [wav_bytes(sound(0))], name="früh.wav"))
    with zipfile.ZipFile(exported(hall)) as source, zipfile.ZipFile(again := io.BytesIO(), "w") as target:
        target.writestr(info(f"__MACOSX/{top}._earmark-sounds.json"), b"\0\5\26\7")
        for name in source.namelist():
            target.writestr(info(unicodedata.normalize(form, top + name)), source.read(name))
    (second := tmp_path_factory.mktemp("second") / "config.yaml").touch()
    import_sounds(second, again)
    assert taught(second) == taught(hall)
    assert (second.parent / "sounds/Türklingel/früh.wav").exists()


def test_an_import_parses_the_config_as_often_for_many_classes_as_for_few(hall, tmp_path_factory, monkeypatch):
    def parses():
        (second := tmp_path_factory.mktemp("second") / "config.yaml").write_text("events:\n  dog: {label: Dog}\n")
        archive, calls, compose = exported(hall), count(), yaml.compose
        with monkeypatch.context() as patch:
            patch.setattr(yaml, "compose", lambda *arguments: (next(calls), compose(*arguments))[1])
            import_sounds(second, archive)
        assert taught(second) == taught(hall)
        return next(calls)

    teach(hall, "first", 0)
    for_one = parses()
    for n in range(1, 8):
        teach(hall, f"sound {n}", n)
    assert parses() == for_one


@dataclass(eq=False)
class Class:
    """What a class has been given."""

    event: set = field(default_factory=set)
    counter_example: set = field(default_factory=set)


class Household:
    """Does a random step to a config, and to a model of it in which classes are objects and there are no folders."""

    def __init__(self, config, rng, serials, archives):
        self.config, self._rng, self._serials, self._archives = config, rng, serials, archives
        self.classes = {"beep": Class({0, 1})}
        self.removed = {}  # by number: the class, and its name or the kind and serial of a recording

    def step(self):
        name, new = self._rng.choice([*self.classes] or NAMES), self._rng.choice(NAMES)
        steps = [self.teach, self.teach, self.undo, self.undo, self.import_]
        steps += [self.rename, self.remove, self.remove_take, self.mark, self.unmark, self.export] * bool(self.classes)
        self._rng.choice([self.purge, *steps, *steps])(name, new)

    def expected(self):
        lists = {(name, kind): getattr(one, kind) for name, one in self.classes.items() for kind in KINDS.values()}
        return {key: sorted(serials) for key, serials in lists.items() if serials}

    def teach(self, _, name):
        teach(self.config, name, serial := next(self._serials))
        self.classes.setdefault(name, Class()).event.add(serial)

    def rename(self, name, new):
        if new not in self.classes:
            rename_class(self.config, name, new)
            self.classes[new] = self.classes.pop(name)

    def remove(self, name, _):
        self.removed[remove_class(self.config, name).number] = self.classes.pop(name), name

    def remove_take(self, name, _):
        if len(self.classes[name].event) > 1:
            listed = RecordingList("event", name)
            file = self._rng.choice(sorted(recordings_in(load_config(self.config), listed), key=serial_of))
            self._note_removed(name, "event", serial_of(file), lambda: remove_recording(self.config, listed, file))

    def mark(self, name, _):
        mark(self.config, name, serial := next(self._serials), verdict := self._rng.choice([*KINDS]))
        getattr(self.classes[name], KINDS[verdict]).add(serial)

    def unmark(self, name, _):
        marks = marks_of(load_config(self.config), name)
        if marks := sorted((serial_of(file), KINDS[verdict]) for id_, (verdict, file) in marks.items() if "run" in id_):
            serial, kind = self._rng.choice(marks)
            if self.classes[name].event != {serial}:
                self._note_removed(name, kind, serial, lambda: mark(self.config, name, serial, None))

    def export(self, *_):
        self._archives.append((exported(self.config), self.expected()))

    def import_(self, *_):
        if self._archives:
            archive, lists = self._rng.choice(self._archives)
            import_sounds(self.config, archive)
            for (name, kind), serials in lists.items():
                getattr(self.classes.setdefault(name, Class()), kind).update(serials)

    def purge(self, *_):
        assert purge_removals(self.config) == len(self.removed)
        self.removed.clear()

    def undo(self, *_):
        if self.removed:
            number = self._rng.choice(sorted(self.removed))
            if self._model_undo(*self.removed[number]):
                undo_removal(self.config, number)
                del self.removed[number]
            else:
                with pytest.raises(ConfigError, match=r"Rename that one|Undo that first"):
                    undo_removal(self.config, number)

    def undo_all(self):
        for number in sorted(self.removed, key=lambda number: isinstance(self.removed[number][1], tuple)):
            if (name := self.removed[number][1]) in self.classes:
                self.rename(name, f"earlier {number}")
            assert self._model_undo(*self.removed[number])
            undo_removal(self.config, number)

    def _model_undo(self, owner, what):
        if isinstance(what, tuple):
            if owner in self.classes.values():
                getattr(owner, what[0]).add(what[1])
            return owner in self.classes.values()
        present = self.classes.setdefault(what, owner)
        if not present.event & owner.event:
            return False
        present.event |= owner.event
        present.counter_example |= owner.counter_example
        self.removed = {n: (present if one is owner else one, rest) for n, (one, rest) in self.removed.items()}
        return True

    def _note_removed(self, name, kind, serial, remove):
        remove()
        getattr(self.classes[name], kind).remove(serial)
        self.removed[list_removals(self.config)[0].number] = self.classes[name], (kind, serial)


@pytest.mark.parametrize("seed", range(8))
def test_no_sequence_of_changes_loses_a_recording_or_gives_it_to_another_class(hall, porch, seed):
    rng, serials, archives = random.Random(seed), count(2), []
    households = [Household(config, rng, serials, archives) for config in (hall, porch)]
    for _ in range(50):
        rng.choice(households).step()
        for one in households:
            assert taught(one.config) == one.expected()
            assert {removal.number for removal in list_removals(one.config)} == set(one.removed)
    for one in households:
        one.undo_all()
    assert [taught(one.config) for one in households] == [one.expected() for one in households]
    assert not unused_folders(load_config(hall))
