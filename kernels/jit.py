"""`@kernel` is `@njit(cache=True)` with a cache that can never stop the program.

Numba's own cache raises when a power cut has emptied one of its files, when the card is full, and when no folder
is writable. Here each of those costs a compilation and nothing more. Numba has no public hook for this, so
pyproject.toml bounds its version.
"""

import contextlib
import functools
import pickle
import zlib
from collections.abc import Callable
from typing import Any

from llvmlite.binding import parse_bitcode
from numba import njit
from numba.core import caching, serialize
from numba.core.runtime import rtsys


class _CheckedFiles(caching.IndexDataCacheFile):
    """Numba writes the index first and syncs nothing, so an entry may be damaged or may be an older function's."""

    def save(self, key: Any, data: Any) -> None:
        code = serialize.dumps(data)
        super().save(key, (key, self._source_stamp, zlib.crc32(code), code))

    def load(self, key: Any) -> Any:
        try:
            *label, code = super().load(key)
        except Exception:  # absent, or damaged: unpickling can raise anything
            return None
        return pickle.loads(code) if label == [key, self._source_stamp, zlib.crc32(code)] else None

    def _load_index(self) -> dict:
        try:
            return super()._load_index()
        except Exception:
            return {}


class _FaultTolerantCache(caching.FunctionCache):
    def __init__(self, function: Callable) -> None:
        super().__init__(function)
        # Machine code holds the kernels that it calls, so a change in their files outdates it too.
        called = (getattr(function.__globals__.get(name), "_cache", None) for name in function.__code__.co_names)
        others = [cache.stamp for cache in called if isinstance(cache, _FaultTolerantCache)]
        self.stamp: tuple = self._impl.locator.get_source_stamp(), *others
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, self.stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import its whole compiler, and SciPy. Machine code needs only the allocator.
        rtsys.initialize(target_context)
        if loaded := self._load_overload(sig, target_context):
            # Parsed LLVM code takes 200 kB a kernel, and is needed only to compile another kernel that calls this one.
            library = loaded.library
            library._get_module_for_linking = functools.partial(parse_bitcode, library._shared_module.as_bitcode())
            library._shared_module = None
        return loaded

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)


def kernel(function: Callable | None = None, **options: Any) -> Any:
    """Use as `@kernel`, or with njit's options as `@kernel(fastmath=True)`."""
    if function is None:
        return functools.partial(kernel, **options)
    compiled = njit(**options)(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable
        compiled._cache = _FaultTolerantCache(function)
    return compiled
