"""`earmark sounds`: add, list, play, change, export and import what was taught."""

import shlex
from pathlib import Path

import click

from ..clients.teaching.advice import warnings_without_daemon
from ..clients.teaching.managing import (
    SavedRecording,
    inspect_saved,
    keep_take,
    rename_class,
    rename_in_history,
    saved_recordings,
    set_part,
)
from ..clients.teaching.pcm import read_pcm
from ..clients.teaching.playback import play_pcm
from ..clients.teaching.takes import MAX_SECONDS, TakeKind, inspect_take
from ..errors import ConfigError, EarmarkError, RecordingError
from ..kernels.timing import RATE
from ..models.events.audioset import resolve_label
from ..models.events.offers import offer
from ..store.atomic import write_atomically
from ..store.config.settings import Config, find_config, load_config
from ..store.config.values import find_name
from ..store.sounds import removal
from ..store.sounds.archive import export_sounds, import_sounds
from ..store.sounds.class_edits import add_starter_set, remove_label, save_label
from ..store.sounds.folders import all_lists, find_list, recordings_in, unused_folders
from ..store.sounds.parts import read_part
from ..store.sounds.recordings import find_recordings
from ..store.sounds.undo import undo_removal
from . import terminal
from .options import PathType, config_option
from .text import printable

_NOUNS = {"event": "take", "scene": "take", "counter_example": "counter-example", "background": "recording"}


@click.group(invoke_without_command=True)
@config_option
@click.pass_context
def command(context: click.Context, config_path: Path | None) -> None:
    """Add, list, play, change, export and import what was taught.

    NAME is a class or `background`. WHICH is a number from `earmark sounds list NAME`, or a file's name.
    """
    context.obj = config_path
    if not context.invoked_subcommand:
        _list_classes(_load(None))


@command.command("list")
@config_option
@click.argument("name", nargs=-1)
def list_(config_path: Path | None, name: tuple[str, ...]) -> None:
    """List the classes, or the recordings of one."""
    config = _load(config_path)
    if not name:
        _list_classes(config)
        return
    recordings = saved_recordings(config, " ".join(name))
    for number, recording in enumerate(recordings, 1):
        try:
            take = inspect_saved(recording)
            chosen = f" (set: {take.part[0] / RATE:g} to {take.part[1] / RATE:g} s)" if take.part else ""
            summary = f"{terminal.outline(take.pcm, 12)}  {take.description}{chosen}"
        except RecordingError as error:
            summary = str(error)
        _say(f"{number:3}  {recording.noun:15}  {recording.file.name}  {summary}")
    if not recordings:
        _say("It has no recordings.")


@command.command()
@config_option
@click.argument("name")
@click.argument("files", nargs=-1, required=True, type=PathType(), metavar="FILE...")
@click.option("--scene", is_flag=True, help="The class is new, and a scene. Without this, a new class is an event.")
def add(config_path: Path | None, name: str, files: tuple[Path, ...], scene: bool) -> None:
    """Teach a class, which may be new, from audio files or folders of them."""
    config = _load(config_path)
    kind: TakeKind = "scene" if scene or find_name(name.strip(), config.scenes) else "event"
    kind = "background" if name.strip().casefold() == "background" else kind
    listed = find_list(config, kind, name)
    if missing := next((file for file in files if not file.exists()), None):
        raise RecordingError(f"Nothing is at {missing}. Check the path.")
    known, refused, n_new = recordings_in(config, listed), [], 0
    for file in find_recordings(files):
        try:
            take = inspect_take(kind, read_pcm(file, MAX_SECONDS[kind]), part=read_part(file), is_file=True)
            saved, is_new = (file, False) if file.resolve() in known else keep_take(config.path, name, take, file.name)
            _say(f"Saved {saved}: {take.description}." if is_new else f"{listed.name} has {file} already.")
            n_new += is_new
        except RecordingError as error:
            refused.append(str(error) if str(file) in str(error) else f"{file}: {error}")
    if n_new:
        _apply(config, listed.name)
        for warning in warnings_without_daemon(config, listed.name):
            _say(warning)
    if refused:
        raise RecordingError("\n".join(refused))


@command.command()
@config_option
@click.argument("name")
@click.argument("which", default="1")
def play(config_path: Path | None, name: str, which: str) -> None:
    """Draw a recording, and play it on this machine's speaker."""
    recording = _find(_load(config_path), name, which)
    take = inspect_saved(recording)
    terminal.show_take(terminal.plain_console(), take)
    _say(str(recording.file))
    play_pcm(take.pcm[:])


@command.command()
@config_option
@click.argument("name")
@click.argument("which")
@click.argument("seconds", nargs=-1, type=float, metavar="[START END]")
def part(config_path: Path | None, name: str, which: str, seconds: tuple[float, ...]) -> None:
    """Set the seconds of a take that are learnt. With none, earmark chooses."""
    if len(seconds) not in (0, 2):
        raise click.UsageError("Give the start and the end in seconds, such as 1.5 3, or neither.")
    config = _load(config_path)
    recording = _find(config, name, which)
    take = set_part(config.path, recording, (seconds[0], seconds[1]) if seconds else None)
    terminal.show_take(terminal.plain_console(), take)
    _apply(config, recording.listed.name)


@command.command()
@config_option
@click.argument("name")
@click.argument("label", nargs=-1, required=True)
@click.option("--remove", is_flag=True, help="Take the label away.")
def label(config_path: Path | None, name: str, label: tuple[str, ...], remove: bool) -> None:
    """Give a sound, which may be new, one of `earmark labels`."""
    config = _load(config_path)
    (remove_label if remove else save_label)(config.path, name, " ".join(label))
    _apply(config, name)
    for warning in warnings_without_daemon(config, name):
        _say(warning)
    if not remove and offer(resolve_label(" ".join(label))).state == "needs takes":
        _say(f"This label needs takes of your own sound beside it: earmark record event {shlex.quote(name)}")


@command.command()
@config_option
def starter(config_path: Path | None) -> None:
    """Add the ready-made sounds that most households want, such as a smoke alarm and a baby's cry."""
    config = _load(config_path)
    if not (names := add_starter_set(config.path)):
        _say("The config has the starter set already.")
        return
    _say(f"Added {', '.join(names)}.")
    _apply(config)
    for warning in warnings_without_daemon(config, names[0]):
        _say(warning)


@command.command()
@config_option
@click.argument("name")
@click.argument("new_name")
def rename(config_path: Path | None, name: str, new_name: str) -> None:
    """Rename a class, in its actions and the history too."""
    config = _load(config_path)
    old, new = rename_class(config.path, name, new_name)
    _say(f"Renamed {old} to {new}. Messages and Home Assistant's entities now use that name.")
    try:
        _apply(config)
    finally:
        rename_in_history(config.path, old, new)


@command.command()
@config_option
@click.argument("name")
@click.argument("which", nargs=-1)
def remove(config_path: Path | None, name: str, which: tuple[str, ...]) -> None:
    """Remove these recordings, or with none given the whole class and its actions."""
    config = _load(config_path)
    if not which and name.casefold() == "background":
        raise click.UsageError("Say which recordings, by their numbers in: earmark sounds list background")
    chosen = dict.fromkeys(_find(config, name, one) for one in which)
    done = []
    try:
        for recording in chosen:
            done.append(removal.remove_recording(config.path, recording.listed, recording.file))
        if not which:
            done.append(removal.remove_class(config.path, name))
    finally:
        for removed in done:
            _say(f"Removed {removed.description}. To bring it back: earmark sounds undo {removed.number}")
        if done:
            _apply(config)


@command.command()
@config_option
@click.argument("number", type=int, required=False)
def undo(config_path: Path | None, number: int | None) -> None:
    """Bring back what was removed last, or by its number in `removed`."""
    config = _load(config_path)
    _say(f"Brought back {undo_removal(config.path, number).description}.")
    _apply(config)


@command.command()
@config_option
@click.option("--purge", is_flag=True, help="Delete all of it for good.")
def removed(config_path: Path | None, purge: bool) -> None:
    """List what was removed, and can be brought back."""
    config = _load(config_path)
    removals = removal.list_removals(config.path)
    if purge:
        removal.purge_removals(config.path)
    for one in reversed(removals):
        _say(f"{one.number:3}  {one.time.astimezone():%Y-%m-%d %H:%M}  {one.description}{': deleted' * purge}")
    if not removals:
        _say("Nothing is removed.")


@command.command()
@config_option
@click.argument("file", type=click.Path(path_type=Path))
@click.argument("names", nargs=-1)
def export(config_path: Path | None, file: Path, names: tuple[str, ...]) -> None:
    """Write these classes, or all with the background, to a zip file."""
    try:
        write_atomically(file, export_sounds(_load(config_path), names), overwrite=False)
    except OSError as error:
        raise EarmarkError(f"Cannot export to {file}: {error.strerror}. Choose another name or folder.") from None
    _say(f"Wrote {file}. On the other Pi, run: earmark sounds import {file.name}")


@command.command("import")
@config_option
@click.argument("file", type=click.Path(path_type=Path))
def import_(config_path: Path | None, file: Path) -> None:
    """Add the classes and recordings of an exported zip file."""
    config = _load(config_path)
    _say(import_sounds(config.path, file).description)
    _apply(config)


def _load(config_path: Path | None) -> Config:
    return load_config(find_config(config_path or click.get_current_context().obj))


def _say(text: str) -> None:
    click.echo(printable(text))


def _apply(config: Config, name: str = "") -> None:
    terminal.apply_and_report(terminal.plain_console(), config.path, name)


def _list_classes(config: Config) -> None:
    contents = {name: [f"label {label!r}" for label in event.labels] for name, event in config.events.items()}
    for listed in all_lists(config):
        items = contents.setdefault(listed.name, [])
        if (n := len(recordings_in(config, listed))) or not items:
            items.append(f"{n} {_NOUNS[listed.kind]}{'s' * (n != 1)}")
    width = max(map(len, contents))
    for name, items in contents.items():
        kind = "event" if name in config.events else "scene" if name in config.scenes else ""
        _say(f"{name:{width}}  {kind:5}  {', '.join(items)}")
    for folder in unused_folders(config):
        _say(f"No class uses {folder}.")
    _say("List the recordings of one: earmark sounds list NAME")


def _find(config: Config, name: str, which: str) -> SavedRecording:
    for number, recording in enumerate(saved_recordings(config, name), 1):
        if which in (str(number), recording.file.name) or Path(which).resolve() == recording.file:
            return recording
    raise ConfigError(f"{name} has no recording {which!r}. List them: earmark sounds list {shlex.quote(name)}")
