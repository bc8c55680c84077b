"""Writing private files so that a power cut or a full card leaves either the old one or the new one."""

import errno
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PARTIAL_SUFFIX = ".partial"


def make_folder(folder: Path) -> None:
    """Create it and its parents, for the owner only. Inside a setgid folder they are open to the group too."""
    if folder.is_dir():
        return
    make_folder(folder.parent)
    folder.mkdir(0o700, exist_ok=True)
    if _is_shared(folder.parent):
        folder.chmod(stat.S_IMODE(folder.parent.stat().st_mode) & ~stat.S_IRWXO)
    _sync_folder(folder.parent)


def write_atomically(
    path: Path,
    data: bytes | Iterable[bytes],
    *,
    mode: int | None = None,
    overwrite: bool = True,
    replacing: bytes | None = None,
    durable: bool = True,
) -> None:
    """Write the whole file or nothing, making its folder. Raises OSError; FileExistsError if it may not overwrite.

    With no `mode`, a replaced file keeps its own, and a new one is as private as `make_folder` makes a folder.
    With `replacing`, it overwrites only that content, so an edit that somebody saved meanwhile is not lost.
    Unless `durable`, it does not wait for the card, so a power cut may leave the file damaged.
    """
    path = path.resolve()  # replace a link's target, not the link
    make_folder(path.parent)
    old = path.stat() if path.exists() else None
    if mode is None:
        mode = stat.S_IMODE(old.st_mode) if old else 0o660 if _is_shared(path.parent) else 0o600
    partial = path.with_name(f".{os.urandom(8).hex()}{PARTIAL_SUFFIX}")
    try:
        with _open_unnamed(path.parent) or _open_named(partial) as file:
            file.writelines([data] if isinstance(data, bytes) else data)
            _finish(file, mode, old, durable)
            if not partial.exists() and not _link(file, partial if overwrite else path):
                with _open_named(partial) as copy:
                    file.seek(0)
                    shutil.copyfileobj(file, copy)
                    _finish(copy, mode, old, durable)
        if partial.exists():
            is_changed = replacing is not None and path.read_bytes() != replacing
            if is_changed or (not overwrite and os.path.lexists(path)):
                raise FileExistsError(errno.EEXIST, "It was changed meanwhile", str(path))
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    if durable:
        _sync_folder(path.parent)


def move_file(source: Path, target: Path) -> None:
    """Raises OSError; FileExistsError if the target exists."""
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, "A file has that name", str(target))
    make_folder(target.parent)
    source.rename(target)
    _sync_folder(target.parent)


def _open_unnamed(folder: Path) -> BinaryIO | None:
    """A file that the kernel frees if the process dies. None where the file system has none, as on FAT."""
    try:
        return os.fdopen(os.open(folder, os.O_RDWR | os.O_TMPFILE, 0o600), "r+b")
    except OSError:
        return None


def _open_named(path: Path) -> BinaryIO:
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")


def _finish(file: BinaryIO, mode: int, old: os.stat_result | None, durable: bool) -> None:
    with suppress(PermissionError):  # FAT has no modes; only root may change the owner, and only root needs to
        os.fchmod(file.fileno(), mode)
        if old:
            os.fchown(file.fileno(), old.st_uid, old.st_gid)
    file.flush()
    if durable:
        os.fsync(file.fileno())


def _link(file: BinaryIO, path: Path) -> bool:
    """Give an unnamed file a name. False if the system cannot."""
    with _open_folder(path.parent) as folder:
        try:
            # With a folder's descriptor Python calls linkat, which follows the link in /proc.
            os.link(f"/proc/self/fd/{file.fileno()}", path.name, dst_dir_fd=folder)
        except OSError:
            return False
    return True


def _is_shared(folder: Path) -> bool:
    return bool(folder.stat().st_mode & stat.S_ISGID)


def _sync_folder(folder: Path) -> None:
    with _open_folder(folder) as descriptor:
        os.fsync(descriptor)


@contextmanager
def _open_folder(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
