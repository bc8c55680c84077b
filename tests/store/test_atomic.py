import errno
import os

import pytest

from earmark.store.atomic import write_atomically


def test_a_full_card_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_atomically(tmp_path / "a", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        write_atomically(tmp_path / "a", b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("guard", [{"overwrite": False}, {"replacing": b"older"}])
def test_a_guarded_write_loses_nothing(tmp_path, guard):
    write_atomically(tmp_path / "a", b"old")
    with pytest.raises(FileExistsError):
        write_atomically(tmp_path / "a", b"new", **guard)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_a_link_and_a_mode_survive(tmp_path):
    write_atomically(tmp_path / "a", b"old", mode=0o640)
    (tmp_path / "link").symlink_to("a")
    write_atomically(tmp_path / "link", b"new")
    assert ((tmp_path / "a").read_bytes(), (tmp_path / "a").stat().st_mode & 0o777) == (b"new", 0o640)


def test_a_shared_folder_stays_shared_under_any_umask(tmp_path):
    tmp_path.chmod(0o2770)
    umask = os.umask(0o077)
    try:
        write_atomically(tmp_path / "sounds/bell/1.wav", b"")
    finally:
        os.umask(umask)
    modes = [(tmp_path / name).stat().st_mode & 0o7777 for name in ("sounds/bell", "sounds/bell/1.wav")]
    assert modes == [0o2770, 0o660]
