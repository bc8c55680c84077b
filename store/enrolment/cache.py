"""Learnt things on disk, named by a hash of all that they were learnt from."""

import dataclasses
import hashlib
import io
import os
import re
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..atomic import PARTIAL_SUFFIX, write_atomically

T = TypeVar("T")
_OUR_FILE = re.compile(rf"[0-9a-f]{{32}}\.npz|\.[0-9a-f]+{re.escape(PARTIAL_SUFFIX)}")


def cache_key(*parts: object) -> str:
    """The parts are strings, bytes, integers and None, or lists of them."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


class Cache:
    """An entry is a list of dataclasses whose fields are arrays, kept as .npz. No method raises for a bad disk."""

    def __init__(self, state_dir: Path) -> None:
        self.folder = state_dir / "enrolment"

    def __contains__(self, key: str) -> bool:
        return os.access(self.folder / f"{key}.npz", os.R_OK)

    def load(self, key: str, kind: type[T]) -> list[T] | None:
        """None if the entry is absent or damaged."""
        try:
            with zipfile.ZipFile(self.folder / f"{key}.npz") as archive:

                def array(name: str) -> np.ndarray:
                    # Reading the whole member first is what checks its CRC.
                    return np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)

                return [kind(**{name: array(f"{k}.{name}") for name in _fields(kind)}) for k in range(array("count"))]
        except Exception:  # damage to a zip file shows as many kinds of error
            return None

    def store(self, key: str, things: Sequence[Any], durable: bool = True) -> None:
        arrays = {f"{k}.{name}": getattr(thing, name) for k, thing in enumerate(things) for name in _fields(thing)}
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, count=len(things), **arrays)
        with suppress(OSError):
            write_atomically(self.folder / f"{key}.npz", buffer.getvalue(), durable=durable)

    def prune(self, keep: Iterable[str]) -> None:
        """Remove every other entry, and what a killed writer left."""
        names = {f"{key}.npz" for key in keep}
        with suppress(OSError):
            for file in self.folder.iterdir():
                if file.name not in names and _OUR_FILE.fullmatch(file.name):
                    file.unlink(missing_ok=True)


class MemoryCache(Cache):
    """Writes nothing."""

    def __init__(self) -> None:
        self._entries: dict[str, list[Any]] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def load(self, key: str, kind: type[T]) -> list[T] | None:
        return self._entries.get(key)

    def store(self, key: str, things: Sequence[Any], durable: bool = True) -> None:
        self._entries[key] = list(things)

    def prune(self, keep: Iterable[str]) -> None:
        self._entries = {key: self._entries[key] for key in keep if key in self._entries}


def size_of(things: Iterable[Any]) -> int:
    """Of an entry, in bytes."""
    return sum(np.asarray(getattr(thing, name)).nbytes for thing in things for name in _fields(thing))


def _fields(thing: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(thing)]
