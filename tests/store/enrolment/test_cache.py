from dataclasses import dataclass

import numpy as np
from numpy.testing import assert_array_equal

from earmark.store.enrolment.cache import Cache, cache_key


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
