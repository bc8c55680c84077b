"""`@kernel` is `@njit(cache=True)` with a cache that can never stop the program.

Numba's own cache fails when a power cut has damaged one of its files, when the card is full, and when no folder
is writable. It also misses a change in a kernel that is called from another file. Here each costs one compilation.
"""

import contextlib
import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.extending import is_jitted


def kernel(function: Callable | None = None, **options: Any) -> Any:
    """Use as `@kernel`, or with njit's options as `@kernel(fastmath=True)`."""
    if function is None:
        return functools.partial(kernel, **options)
    try:
        dispatcher = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable
        return numba.njit(**options)(function)
    cache = _CheckedCache(function, Path(dispatcher.stats.cache_path))
    dispatcher.compile = functools.partial(cache.compile, dispatcher.compile)
    return dispatcher


class _CheckedCache:
    """Keeps a checksum of one kernel's cache files and of their sources, and deletes the files if it does not match."""

    def __init__(self, function: Callable, folder: Path) -> None:
        name, python = f"{Path(inspect.getfile(function)).stem}.{function.__name__}", "py{}{}".format(*sys.version_info)
        self._folder, self._pattern = folder, f"{name}-*.{python}*.nb[ic]"
        self._checksum_file = folder / f"{name}.{python}.sha256"
        self._sources = numba.__version__.encode() + b"".join(map(_digest_at_import, sorted(_source_files(function))))

    def compile(self, load_or_compile: Callable, signature: Any) -> Any:
        checksum = None
        with contextlib.suppress(OSError):
            checksum = self._checksum_file.read_bytes()
        with contextlib.suppress(OSError):
            if checksum != self._checksum():
                for file in self._files():
                    file.unlink(missing_ok=True)
        try:
            compiled = load_or_compile(signature)
        except OSError:  # it was compiled, and only saving it failed
            return load_or_compile(signature)
        with contextlib.suppress(OSError):
            if checksum != (checksum := self._checksum()):
                self._checksum_file.write_bytes(checksum)
        return compiled

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob(self._pattern))

    def _checksum(self) -> bytes:
        return hashlib.sha256(b"".join([self._sources, *(file.read_bytes() for file in self._files())])).digest()


def _source_files(function: Callable) -> set[str]:
    """Machine code holds the kernels that it calls, so their files are its sources too."""
    named: list[Any] = [function.__globals__.get(name) for name in function.__code__.co_names]
    return {inspect.getfile(function)}.union(*(_source_files(one.py_func) for one in named if is_jitted(one)))


@functools.cache
def _digest_at_import(source_file: str) -> bytes:
    return hashlib.sha256(Path(source_file).read_bytes()).digest()
