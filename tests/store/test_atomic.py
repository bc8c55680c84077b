import errno
import os
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from earmark.store.atomic import write_atomically
from earmark.store.cache import Cache, cache_key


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


@dataclass(frozen=True)
class Thing:
    weights: np.ndarray


def test_no_damage_to_a_cache_entry_gives_other_numbers(tmp_path):
    cache, key, weights = Cache(tmp_path), cache_key("a"), np.arange(12.0).reshape(3, 4)
    cache.store(key, [Thing(weights)])
    (file,) = cache.folder.iterdir()
    whole = file.read_bytes()
    assert_array_equal(cache.load(key, Thing)[0].weights, weights)
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            file.write_bytes(damaged)
            if (loaded := cache.load(key, Thing)) is not None:
                assert_array_equal([thing.weights for thing in loaded], [weights])


def test_a_pickle_in_the_cache_is_not_loaded(tmp_path):
    cache, key = Cache(tmp_path), cache_key("a")
    cache.folder.mkdir()
    np.savez(cache.folder / f"{key}.npz", count=1, **{"0.weights": np.array([{}], object)})
    assert cache.load(key, Thing) is None


def test_pruning_removes_only_our_own_stale_files(tmp_path):
    cache, kept, stale = Cache(tmp_path), cache_key("a"), cache_key("b")
    for key in (kept, stale):
        cache.store(key, [Thing(np.zeros(1))])
    for name in (".0123abcd.partial", "mine.npz"):
        (cache.folder / name).touch()
    cache.prune([kept])
    assert {file.name for file in cache.folder.iterdir()} == {f"{kept}.npz", "mine.npz"}
