import errno
import os
import shutil
import signal
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from earmark.audio.decoding import read_recording
from earmark.audio.wav import wav_bytes
from earmark.errors import ConfigError, EarmarkError
from earmark.store.config.editing import set_sensitivity
from earmark.store.config.settings import load_config
from earmark.store.paths import SHIPPED_CONFIG
from earmark.store.sounds import saving
from earmark.store.sounds.folders import RecordingList, recordings_in
from earmark.store.sounds.recordings import find_recordings, write_wav
from earmark.store.sounds.removal import list_removals, purge_removals, remove_class, remove_recording
from earmark.store.sounds.undo import undo_removal

BEEP = (0.3 * np.sin(np.arange(1600) * np.pi / 4)).astype(np.float32)
SERIALS = count()
BELL = RecordingList("event", "bell")


@pytest.fixture
def config(tmp_path):
    return Path(shutil.copy(SHIPPED_CONFIG, tmp_path))


def taught(config, listed=BELL):
    return recordings_in(load_config(config), listed)


def save(config, kind, name):
    """A take like no other, even in a forked child."""
    samples = np.append(BEEP[:-1], (os.getpid() * 100 + next(SERIALS)) % 2**15 / 2**15)
    return saving.save_recording(config, kind, name, saving.NewRecording(lambda: [wav_bytes(samples)]))[0]


def in_child(work):
    """The child's exit code, or minus the signal that killed it."""
    if not (pid := os.fork()):
        code = 1
        try:
            work()
            code = 0
        finally:
            os._exit(code)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def test_each_kind_is_saved_and_listed_with_every_comment_kept(config):
    comments = [line for line in config.read_text().splitlines() if line.lstrip().startswith("#")]
    lists = [
        BELL,
        RecordingList("counter_example", "bell"),
        RecordingList("scene", "café"),
        RecordingList("background"),
    ]
    files = [save(config, listed.kind, listed.name) for listed in lists]
    assert [taught(config, listed) for listed in lists] == [{file} for file in files]
    assert [line for line in config.read_text().splitlines() if line.lstrip().startswith("#")] == comments
    np.testing.assert_allclose(read_recording(files[0])[:-1], BEEP[:-1], atol=1e-4)


def test_a_further_take_leaves_the_config_alone_whatever_the_case_of_its_name(config):
    first = save(config, "event", "bell")
    text = config.read_text()
    assert taught(config) == {first}
    assert {first, save(config, "event", "Bell")} == taught(config)
    assert config.read_text() == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_from_notepad_stays_as_it_was_saved(config, encoding):
    config.write_bytes("host: café\r\n".encode(encoding))
    save(config, "background", "")
    assert config.read_bytes() == "host: café\r\n\r\nbackground: [sounds/background]\r\n".encode(encoding)


@pytest.mark.parametrize("name", ["../up", "a/b", "<b>", "", "unknown", "Cooking"])
def test_a_bad_or_taken_name_writes_nothing(config, name):
    config.write_text("scenes: {cooking: {examples: c.wav}}\n")
    with pytest.raises(ConfigError, match="name"):
        save(config, "event", name)
    assert list(config.parent.iterdir()) == [config]


def test_recordings_that_were_left_out_stay_out(config):
    kept, left_out = config.parent / "sounds/bell/a.wav", config.parent / "sounds/bell/b.wav"
    write_wav(kept, BEEP)
    write_wav(left_out, BEEP)
    config.write_text("events:\n  bell:\n    examples: sounds/bell/a.wav\n")
    assert {kept, save(config, "event", "bell")} == taught(config)


def test_a_recording_never_lands_in_another_list(config):
    config.write_text("events:\n  bell:\n    examples: [sounds/bell/**]\n")
    example = save(config, "event", "bell")
    counter_example = save(config, "counter_example", "bell")
    assert (taught(config), taught(config, RecordingList("counter_example", "bell"))) == ({example}, {counter_example})

    config.write_text("background: [sounds/**]\n")
    with pytest.raises(ConfigError, match="background takes in every recording"):
        save(config, "event", "bell")
    assert taught(config, RecordingList("background")) == {example, counter_example}


def test_removing_a_lists_last_recording_leaves_no_entry_that_names_nothing(config):
    save(config, "event", "bell")
    listed = RecordingList("counter_example", "bell")
    first, second = (save(config, listed.kind, listed.name) for _ in range(2))
    remove_recording(config, listed, first)
    assert taught(config, listed) == {second}
    remove_recording(config, listed, second)
    assert load_config(config).events["bell"].counter_examples == ()
    assert not second.exists()


def test_concurrent_edits_lose_nothing(config):
    save(config, "event", "bell")
    with ThreadPoolExecutor(8) as pool:
        changed = pool.submit(set_sensitivity, config, "bell", 0.7)
        files = list(pool.map(lambda n: save(config, "event", f"sound {n % 8}"), range(16)))
    changed.result()
    assert len(set(files)) == 16
    assert set(files) == {file for n in range(8) for file in taught(config, RecordingList("event", f"sound {n}"))}
    assert load_config(config).events["bell"].sensitivity == 0.7


def test_an_editors_save_during_an_edit_is_kept(config, monkeypatch):
    save(config, "event", "bell")
    saves = [config.read_text() + "# typed meanwhile\n"]
    monkeypatch.setattr(os, "fsync", lambda _: saves and config.write_text(saves.pop()))
    set_sensitivity(config, "bell", 0.7)
    assert "# typed meanwhile" in config.read_text()
    assert load_config(config).events["bell"].sensitivity == 0.7


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_death_at_any_step_leaves_a_config_whose_recordings_all_read(config):
    def save_but_die_at(step):
        steps = count()
        os.fsync = lambda _: next(steps) == step and os.kill(os.getpid(), signal.SIGKILL)
        save(config, "event", f"sound {step}")

    for step in count():
        code = in_child(lambda step=step: save_but_die_at(step))
        for event in load_config(config).events.values():
            assert [len(read_recording(file)) for file in find_recordings(event.examples)] == [len(BEEP)]
        assert not list(config.parent.rglob("*.partial"))
        if code != -signal.SIGKILL:
            break
    assert code == 0
    assert step >= 4


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_death_at_any_step_of_a_removal_or_its_undo_loses_nothing(config):
    def die_at(step):
        steps = count()
        os.fsync = lambda _: next(steps) == step and os.kill(os.getpid(), signal.SIGKILL)
        remove_class(config, "bell")
        undo_removal(config)

    config.write_text("events: {bell: {label: Bell}}\nactions: [{when: bell, run: [/bin/true]}]\n")
    files = {save(config, "event", "bell") for _ in range(2)}
    for step in count():
        code = in_child(lambda step=step: die_at(step))
        assert all(find_recordings(event.examples) for event in load_config(config).events.values())
        if list_removals(config):
            undo_removal(config)
        purge_removals(config)
        assert taught(config) == set(config.parent.rglob("*.wav")) == files
        assert len(load_config(config).actions) == 1
        if code != -signal.SIGKILL:
            break
    assert code == 0
    assert step >= 10


def test_a_full_card_is_reported_and_damages_nothing(config, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(EarmarkError, match="No space left"):
        save(config, "event", "bell")
    assert config.read_bytes() == SHIPPED_CONFIG.read_bytes()
    assert [path for path in config.parent.rglob("*") if path.is_file()] == [config]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_what_one_account_writes_the_group_can_replace():
    def save_as(account, name):
        if os.geteuid() == 0:  # without root, one account has to play both parts
            os.setgroups([group])
            os.setgid(account)
            os.setuid(account)
        os.umask(0o077)
        save(config, "event", name)

    with tempfile.TemporaryDirectory() as folder:
        group = 64000 if os.geteuid() == 0 else os.getgid()
        os.chown(folder, -1, group)
        Path(folder).chmod(0o2770)
        config = Path(folder, "config.yaml")
        config.touch()
        config.chmod(0o660)
        turns = [(64001, "bell"), (64002, "bell"), (64002, "dog"), (64001, "dog")]
        assert [in_child(lambda turn=turn: save_as(*turn)) for turn in turns] == [0] * 4
        assert {(path.stat().st_gid, path.stat().st_mode & 0o060) for path in Path(folder).rglob("*")} == {
            (group, 0o060)
        }
        assert len(taught(config) | taught(config, RecordingList("event", "dog"))) == 4


def test_recordings_are_private_under_any_umask(config):
    umask = os.umask(0)
    try:
        file = save(config, "event", "bell")
    finally:
        os.umask(umask)
    assert [path.stat().st_mode & 0o777 for path in (file, *file.parents[:2])] == [0o600, 0o700, 0o700]


@pytest.mark.parametrize("has_unnamed_files", [True, False])
def test_takes_are_saved_without_links_or_modes_as_on_fat(config, monkeypatch, has_unnamed_files):
    def refuse(*_, **__):
        raise PermissionError(errno.EPERM, os.strerror(errno.EPERM))

    for call in ("link", "fchmod", "fchown"):
        monkeypatch.setattr(os, call, refuse)
    if not has_unnamed_files:
        monkeypatch.setattr(os, "O_TMPFILE", os.O_DIRECTORY)  # which cannot be opened for writing
    left_by_a_kill = config.parent / "sounds/bell/.0123456789abcdef.partial"
    write_wav(left_by_a_kill, BEEP)
    files = {save(config, "event", "bell") for _ in range(2)}
    assert set(left_by_a_kill.parent.iterdir()) == taught(config) == files
    assert [len(read_recording(file)) for file in files] == [len(BEEP)] * 2


def test_a_take_saved_through_a_symlinked_config_is_found_from_either_end(config, tmp_path_factory):
    link = tmp_path_factory.mktemp("elsewhere") / "config.yaml"
    link.symlink_to(config)
    file = save(link, "event", "bell")
    assert taught(link) == taught(config) == {file}
    assert link.is_symlink()
