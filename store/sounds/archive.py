"""Taught sounds as a zip file, for another Pi: the classes and their recordings, and nothing else of the config."""

import hashlib
import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from shutil import disk_usage
from typing import IO, Annotated

import msgspec

from ...audio.decoding import AUDIO_SUFFIXES
from ...errors import ConfigError, RecordingError
from ...kernels.timing import RATE
from ...models.events.audioset import resolve_label
from ..config.classes import MAX_CLASSES, MAX_COOLDOWN_S
from ..config.editing import change_setting, editing
from ..config.settings import Config, load_config
from ..paths import home_folder
from .class_edits import add_labels, find_class
from .folders import NewRecording, RecordingList, add_recordings, find_list, recordings_in
from .parts import checked_part, read_part
from .recordings import MAX_RECORDINGS

VERSION = 1
MAX_UNPACKED_BYTES = 4 * 2**30

_MANIFEST = "earmark-sounds.json"
_MAX_MANIFEST_BYTES = 2**22
_BLOCK_BYTES = 2**18
_DAMAGE = (zipfile.BadZipFile, zlib.error, KeyError, EOFError, NotImplementedError, RuntimeError, OSError, ValueError)


class _File(msgspec.Struct, frozen=True, omit_defaults=True):
    member: str  # of the zip file; never used as a path
    part_s: tuple[float, float] | None = None


_Files = Annotated[tuple[_File, ...], msgspec.Meta(max_length=MAX_RECORDINGS)]


class _Event(msgspec.Struct, frozen=True, omit_defaults=True):
    examples: _Files = ()
    counter_examples: _Files = ()
    labels: tuple[str, ...] = ()
    sensitivity: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.5
    cooldown_s: Annotated[float, msgspec.Meta(ge=0, le=MAX_COOLDOWN_S)] = 0.0


class _Manifest(msgspec.Struct, frozen=True):
    """Anything else in an archive is ignored."""

    version: int
    events: dict[str, _Event] = {}
    scenes: dict[str, _Files] = {}
    background: _Files = ()

    def lists(self) -> Iterator[tuple[RecordingList, tuple[_File, ...]]]:
        for name, event in self.events.items():
            yield RecordingList("event", name), event.examples
            yield RecordingList("counter_example", name), event.counter_examples
        yield from ((RecordingList("scene", name), files) for name, files in self.scenes.items())
        yield RecordingList("background"), self.background


@dataclass(frozen=True, slots=True)
class Imported:
    new_classes: list[str]
    n_added: int
    n_known: int  # recordings that their list had already

    @property
    def description(self) -> str:
        classes = f" New: {', '.join(self.new_classes)}." * bool(self.new_classes)
        known = f" {self.n_known} more {'was' if self.n_known == 1 else 'were'} here already." * bool(self.n_known)
        return f"Imported {self.n_added} recording{'s' * (self.n_added != 1)}.{known}{classes}"


def export_sounds(config: Config, names: Collection[str] = ()) -> Iterator[bytes]:
    """The zip file in blocks. With no names it holds every class and the background."""
    chosen = {find_class(config, name).name for name in names} or {*config.class_names, "background"}
    sources: dict[str, Path] = {}

    def files_of(listed: RecordingList) -> tuple[_File, ...]:
        files: list[_File] = []
        for file in sorted(recordings_in(config, listed)) if listed.name in chosen else ():
            member = f"{listed.name}/{listed.kind}-{len(files) + 1}/{_safe_name(file.name)}"
            sources[member], part = file, read_part(file)
            files.append(_File(member, (part[0] / RATE, part[1] / RATE) if part else None))
        return tuple(files)

    events = {
        name: _Event(
            files_of(RecordingList("event", name)),
            files_of(RecordingList("counter_example", name)),
            event.labels,
            event.sensitivity,
            event.cooldown_s,
        )
        for name, event in config.events.items()
        if name in chosen
    }
    scenes = {name: files_of(RecordingList("scene", name)) for name in config.scenes if name in chosen}
    manifest = _Manifest(VERSION, events, scenes, files_of(RecordingList("background")))
    if empty := _without_examples(manifest):
        raise RecordingError(f"The recordings of {empty} are missing. Put them back, or remove {empty}.")
    return _zipped(msgspec.json.format(msgspec.json.encode(manifest)), sources)


def import_sounds(config_path: Path, file: Path | IO[bytes]) -> Imported:
    """Add an archive's classes and recordings. A class that is here already gains takes, and keeps its settings."""
    with _opened(file) as archive, editing(config_path) as config:
        manifest, digests = _checked(archive, config)
        known = {*config.class_names}
        n_added = n_known = 0
        for name, event in manifest.events.items():
            if event.labels and find_list(config, "event", name).name not in known:
                add_labels(load_config(config_path), name, event.labels)
        for wanted, files in manifest.lists():
            config = load_config(config_path)
            listed = find_list(config, wanted.kind, wanted.name)
            have = {_digest(_blocks(path.open("rb"))) for path in recordings_in(config, listed)} if files else set()
            new = {digests[file.member]: file for file in files if digests[file.member] not in have}
            add_recordings(config, listed, [_unpacked(archive, file) for file in new.values()])
            n_added, n_known = n_added + len(new), n_known + len(files) - len(new)
        for name, event in manifest.events.items():
            if (name := find_list(config, "event", name).name) not in known:
                _copy_settings(config_path, name, event)
        return Imported([name for name in config.class_names if name not in known], n_added, n_known)


class _Outbox(io.BytesIO):
    """A stream that zipfile takes as unseekable, so that what it has written can be sent on."""

    def seek(self, *_: int) -> int:
        raise OSError

    def tell(self) -> int:
        raise OSError

    def drain(self) -> bytes:
        written = self.getvalue()
        super().seek(0)
        self.truncate(0)
        return written


def _zipped(manifest: bytes, sources: dict[str, Path]) -> Iterator[bytes]:
    outbox = _Outbox()
    with zipfile.ZipFile(outbox, "w") as archive:
        archive.writestr(_MANIFEST, manifest)
        for member, path in sources.items():
            with archive.open(zipfile.ZipInfo.from_file(path, member, strict_timestamps=False), "w") as entry:
                for block in _blocks(path.open("rb")):
                    entry.write(block)
                    yield outbox.drain()
    yield outbox.drain()


def _opened(file: Path | IO[bytes]) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise ConfigError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    except _DAMAGE:
        raise _damaged() from None


def _checked(archive: zipfile.ZipFile, config: Config) -> tuple[_Manifest, dict[str, bytes]]:
    """The manifest and each member's digest. Whatever could fail is tried here, before anything is written."""
    try:
        with archive.open(_MANIFEST) as file:
            manifest = msgspec.json.decode(file.read(_MAX_MANIFEST_BYTES), type=_Manifest)
        if manifest.version != VERSION:
            raise ConfigError("That archive is from a later release of earmark. Upgrade this one.")
        names = [find_list(config, "event", name).name for name in manifest.events]
        names += [find_list(config, "scene", name).name for name in manifest.scenes]
        if len({*names, *config.class_names}) > MAX_CLASSES:
            raise ConfigError(f"That archive would make more classes than the limit of {MAX_CLASSES}. Export fewer.")
        files = [file for _, listed in manifest.lists() for file in listed]
        is_audio = all(PurePosixPath(file.member).suffix.lower() in AUDIO_SUFFIXES for file in files)
        if not is_audio or _without_examples(manifest) or len({name.casefold() for name in names}) < len(names):
            raise _damaged()
        n_bytes = sum(archive.getinfo(file.member).file_size for file in files)
        if n_bytes > min(MAX_UNPACKED_BYTES, disk_usage(home_folder(config.path)).free):
            raise ConfigError(
                f"That archive unpacks to {n_bytes // 2**20} MiB, over the card's free space or the limit of "
                f"{MAX_UNPACKED_BYTES // 2**30} GiB. Export fewer classes."
            )
        for label in (label for event in manifest.events.values() for label in event.labels):
            resolve_label(label)
        for one in files:
            _unpacked(archive, one)
        return manifest, {one.member: _digest(_member_blocks(archive, one.member)) for one in files}
    except _DAMAGE:
        raise _damaged() from None


def _damaged() -> ConfigError:
    return ConfigError("That file is damaged, or is not an archive of earmark's sounds. Export it again.")


def _without_examples(manifest: _Manifest) -> str | None:
    events = (name for name, event in manifest.events.items() if not event.examples and not event.labels)
    return next(events, None) or next((name for name, files in manifest.scenes.items() if not files), None)


def _unpacked(archive: zipfile.ZipFile, file: _File) -> NewRecording:
    part = checked_part(*file.part_s) if file.part_s else None
    return NewRecording(_member_blocks(archive, file.member), part, _safe_name(file.member))


def _copy_settings(config_path: Path, name: str, event: _Event) -> None:
    if event.sensitivity != _Event().sensitivity:
        change_setting(config_path, ("events", name, "sensitivity"), lambda _: event.sensitivity)
    if event.cooldown_s:
        change_setting(config_path, ("events", name, "cooldown_s"), lambda _: event.cooldown_s)


def _safe_name(name: str) -> str:
    """A visible file's name with no folder, which FAT accepts too."""
    path = PurePosixPath(name)
    suffix = path.suffix if path.suffix.lower() in AUDIO_SUFFIXES else ".wav"  # the decoder goes by the content
    return re.sub(r"[^\w -]", "_", path.stem)[:60] + suffix


def _member_blocks(archive: zipfile.ZipFile, member: str) -> Iterator[bytes]:
    yield from _blocks(archive.open(member))


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(lambda: file.read(_BLOCK_BYTES), b"")


def _digest(blocks: Iterable[bytes]) -> bytes:
    digest = hashlib.sha256()
    for block in blocks:
        digest.update(block)
    return digest.digest()
