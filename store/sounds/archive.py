"""Taught sounds as a zip file, for another Pi: the classes and their recordings, and nothing else of the config."""

import io
import unicodedata
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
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
from ..config.editing import editing
from ..config.settings import Config
from ..config.yaml_edit import Value
from ..paths import home_folder
from .class_edits import find_class
from .folders import RecordingList, find_list, recordings_in
from .parts import checked_part, read_part
from .recordings import MAX_RECORDINGS
from .saving import NewRecording, Saving, blocks_of, safe_name

VERSION = 1
MAX_UNPACKED_BYTES = 4 * 2**30

_MANIFEST = "earmark-sounds.json"
_MAX_MANIFEST_BYTES = 2**22
_UTF8_FLAG = 0x800  # of a member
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
    disabled: tuple[str, ...] = ()  # classes

    def lists(self) -> Iterator[tuple[RecordingList, tuple[_File, ...]]]:
        for name, event in self.events.items():
            yield RecordingList("event", name), event.examples
            yield RecordingList("counter_example", name), event.counter_examples
        yield from ((RecordingList("scene", name), files) for name, files in self.scenes.items())
        yield RecordingList("background"), self.background

    def settings(self, name: str) -> Iterator[tuple[tuple[str, ...], Value]]:
        """Those of the class that are not the default, by their keys in the config."""
        event, keys = self.events.get(name, _Event()), ("events" if name in self.events else "scenes", name)
        if event.labels:
            yield (*keys, "label"), list(event.labels)
        if event.sensitivity != _Event().sensitivity:
            yield (*keys, "sensitivity"), event.sensitivity
        if event.cooldown_s:
            yield (*keys, "cooldown_s"), event.cooldown_s
        if name in self.disabled:
            yield (*keys, "enabled"), False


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
            member = f"{listed.name}/{listed.kind}-{len(files) + 1}/{safe_name(file.name)}"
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
    disabled = tuple(name for name, spec in config.classes.items() if name in chosen and not spec.enabled)
    manifest = _Manifest(VERSION, events, scenes, files_of(RecordingList("background")), disabled)
    if empty := _without_examples(manifest):
        raise RecordingError(f"The recordings of {empty} are missing. Put them back, or remove {empty}.")
    return _zipped(msgspec.json.format(msgspec.json.encode(manifest)), sources)


def import_sounds(config_path: Path, file: Path | IO[bytes]) -> Imported:
    """Add an archive's classes and recordings. A class that is here already gains takes, and keeps its settings."""
    with _opened(file) as archive, editing(config_path) as config:
        manifest, recordings = _checked(archive, config)
        saving, n_added, n_known = Saving(config), 0, 0
        for listed, files in manifest.lists():
            for recording in (recordings[file] for file in files):
                if saving.find(listed, recording):
                    n_known += 1
                else:
                    saving.add(listed, recording)
                    n_added += 1
        new = [name for name in (*manifest.events, *manifest.scenes) if name not in config.classes]
        saving.commit(("events",), dict(setting for name in new for setting in manifest.settings(name)))
        return Imported(new, n_added, n_known)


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
                for block in blocks_of(path.open("rb")):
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


def _checked(archive: zipfile.ZipFile, config: Config) -> tuple[_Manifest, dict[_File, NewRecording]]:
    """The manifest, with names as the config spells them. Whatever could fail is tried before anything is written."""
    try:
        members = _members(archive)
        with archive.open(members[_MANIFEST]) as file:
            manifest = msgspec.json.decode(file.read(_MAX_MANIFEST_BYTES), type=_Manifest)
        if manifest.version != VERSION:
            raise ConfigError("That archive is from a later release of earmark. Upgrade this one.")
        n_classes = len(manifest.events) + len(manifest.scenes)
        events = {find_list(config, "event", name).name: event for name, event in manifest.events.items()}
        scenes = {find_list(config, "scene", name).name: files for name, files in manifest.scenes.items()}
        manifest = msgspec.structs.replace(manifest, events=events, scenes=scenes)
        if len({*events, *scenes, *config.class_names}) > MAX_CLASSES:
            raise ConfigError(f"That archive would make more classes than the limit of {MAX_CLASSES}. Export fewer.")
        files = [file for _, listed in manifest.lists() for file in listed]
        is_audio = all(PurePosixPath(file.member).suffix.lower() in AUDIO_SUFFIXES for file in files)
        if (
            not is_audio
            or _without_examples(manifest)
            or len({one.casefold() for one in (*events, *scenes)}) < n_classes
        ):
            raise _damaged()
        infos = {file: members[unicodedata.normalize("NFC", file.member)] for file in files}
        n_bytes = sum(infos[file].file_size for file in files)
        if n_bytes > min(MAX_UNPACKED_BYTES, disk_usage(home_folder(config.path)).free):
            raise ConfigError(
                f"That archive unpacks to {n_bytes // 2**20} MiB, over the card's free space or the limit of "
                f"{MAX_UNPACKED_BYTES // 2**30} GiB. Export fewer classes."
            )
        for label in (label for event in events.values() for label in event.labels):
            resolve_label(label)
        return manifest, {file: _unpacked(archive, info, file) for file, info in infos.items()}
    except _DAMAGE:
        raise _damaged() from None


def _members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """By their names from the manifest's folder on, as an export has them, even if it was unzipped and zipped again."""
    members = {}
    for info in archive.infolist():
        name = info.filename
        if not info.flag_bits & _UTF8_FLAG:  # Finder and `zip` write UTF-8, and do not say so
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        members[unicodedata.normalize("NFC", name)] = info
    top = min((name for name in members if PurePosixPath(name).name == _MANIFEST), key=len).removesuffix(_MANIFEST)
    return {name.removeprefix(top): info for name, info in members.items() if name.startswith(top)}


def _damaged() -> ConfigError:
    return ConfigError("That file is damaged, or is not an archive of earmark's sounds. Export it again.")


def _without_examples(manifest: _Manifest) -> str | None:
    events = (name for name, event in manifest.events.items() if not event.examples and not event.labels)
    return next(events, None) or next((name for name, files in manifest.scenes.items() if not files), None)


def _unpacked(archive: zipfile.ZipFile, info: zipfile.ZipInfo, file: _File) -> NewRecording:
    part = checked_part(*file.part_s) if file.part_s else None
    recording = NewRecording(lambda: blocks_of(archive.open(info)), part, safe_name(file.member))
    _ = recording.digest  # reading it checks its CRC
    return recording
