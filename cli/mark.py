"""`earmark mark`: tell the daemon which of its detections were wrong, and which right."""

import time
from datetime import datetime
from pathlib import Path
from typing import Literal

import click
from rich.console import Console

from ..audio.wav import to_pcm16
from ..clients.control import Control
from ..clients.teaching.detections import known_detections, mark_detection, marking_conflict
from ..clients.teaching.managing import SavedRecording, inspect_saved
from ..errors import ConfigError, EarmarkError
from ..store.config.settings import Config, find_config, load_config
from ..store.config.values import find_name
from ..store.history.reader import Occurrence
from ..store.sounds.folders import RecordingList
from ..store.sounds.marks import Verdict, marks_of
from . import terminal
from .options import config_option

_MOST_LISTED = 20
_RUN_DIGITS = 4  # of an earlier run's id, enough to tell it from the others


@click.command()
@config_option
@click.argument("verdict", type=click.Choice(["wrong", "right", "undo"]), required=False)
@click.argument("which", nargs=-1)
@click.option("--was", default="", metavar="NAME", help="What a wrong detection really was. It teaches that class too.")
@click.option("--input", "input_name", metavar="NAME", help="Only the detections of this input under `inputs:`.")
def command(
    config_path: Path | None,
    verdict: Literal["wrong", "right", "undo"] | None,
    which: tuple[str, ...],
    was: str,
    input_name: str | None,
) -> None:
    """Mark recent detections as wrong or right. Their audio becomes counter-examples or examples at once.

    \b
      earmark mark                  list the recent detections
      earmark mark wrong            the latest was a false alarm
      earmark mark wrong doorbell   the latest doorbell was
      earmark mark right 17 20      by their numbers in the list, or by messages' ids
      earmark mark wrong --was cat  the latest was the cat, which need not be taught yet
      earmark mark undo 17          take a mark back
    """
    if was and verdict != "wrong":
        raise click.UsageError("--was goes with: earmark mark wrong")
    config = load_config(find_config(config_path))
    console, control = terminal.plain_console(), Control(config.path)
    input_name = config.pick_input(input_name) if input_name else None
    detections = known_detections(control)
    numbers = _numbers(detections)
    detections = [detection for detection in detections if input_name in (None, detection.input)]
    names = {detection.name for detection in detections}
    marks = {id_: mark for name in names for id_, (mark, _) in marks_of(config, name).items()}
    if verdict is None:
        _list(console, control, detections[:_MOST_LISTED], numbers, marks)
        return
    if verdict == "undo":
        detections = [detection for detection in detections if detection.id in marks]
    are_numbers = len(which) > 1 and set(which) <= {*numbers, *numbers.values()}
    wanted = dict.fromkeys(which) if are_numbers else [" ".join(which)]
    chosen = [_choose(config, detections, numbers, one, "marked " * (verdict == "undo")) for one in wanted]
    if verdict == "wrong" and not terminal.confirm_conflict(console, marking_conflict(control, chosen)):
        console.print("Nothing is saved. To teach it as another sound, add: --was NAME")
        return
    names = set()
    try:
        for detection in chosen:
            file = mark_detection(control, detection, None if verdict == "undo" else verdict, was)
            names.add(detection.name)
            _show_mark(console, detection, numbers[detection.id], verdict, file)
            if was:
                console.print(f"It is also a take of {was}.")
    finally:
        if names:
            terminal.apply_and_report(console, config.path, *sorted(names))


def _show_mark(console: Console, detection: Occurrence, number: str, verdict: str, file: Path | None) -> None:
    title = f"{_named(detection)} at {_clock(detection)} (number {number})"
    if not file:
        console.print(f"Took back the mark of {title}. To bring it back: earmark sounds undo")
        return
    listed = RecordingList("event" if verdict == "right" else "counter_example", detection.name)
    take = inspect_saved(SavedRecording(listed, file))
    console.print(terminal.spectrogram(take.pcm, take.learnt if verdict == "right" else [], console.width))
    console.print(f"Marked {title} as {verdict}, and saved it as {file}")


def _numbers(detections: list[Occurrence]) -> dict[str, str]:
    """Each id's end, for people. Unlike a place in a list, it holds when another detection arrives."""
    numbers, latest_run = {}, detections[0].id.partition("-")[0] if detections else ""
    for detection in detections:
        run, _, seq = detection.id.partition("-")
        numbers[detection.id] = seq if run == latest_run else f"{run[-_RUN_DIGITS:]}-{seq}"
    return numbers


def _named(detection: Occurrence) -> str:
    return f"{detection.name} on {detection.input}" if detection.input else detection.name


def _clock(detection: Occurrence) -> str:
    return f"{datetime.fromtimestamp(detection.time):%H:%M:%S}"


def _list(
    console: Console, control: Control, detections: list[Occurrence], numbers: dict[str, str], marks: dict[str, Verdict]
) -> None:
    for detection in reversed(detections):
        try:
            shape = terminal.outline(to_pcm16(control.clip(detection.id)), 12)
        except EarmarkError:
            shape = "(audio gone)"
        when = f"{_clock(detection)}  {terminal.ago(max(0, time.time() - detection.time)):>9}"
        mark = f"  (marked {marks[detection.id]})" if detection.id in marks else ""
        score = f"{detection.confidence or 0:4.0%}"
        console.print(f"{numbers[detection.id]:>8}  {when}  {shape}  {score}  {_named(detection)}{mark}")
    console.print("Mark one: earmark mark wrong NUMBER" if detections else "Nothing has been detected.")


def _choose(
    config: Config, detections: list[Occurrence], numbers: dict[str, str], which: str, adjective: str
) -> Occurrence:
    name = find_name(which, config.events)
    by_name = next((found for found in detections if not which or found.name == name), None)
    by_number = next((found for found in detections if which in (found.id, numbers[found.id])), None)
    if by_name and by_number and by_name != by_number:
        raise ConfigError(f"{which} is a name and a number. Give the id: {by_name.id} or {by_number.id}.")
    if chosen := by_name or by_number:
        return chosen
    raise EarmarkError(f"There is no recent {adjective}detection{f' {which!r}' * bool(which)}. List them: earmark mark")
