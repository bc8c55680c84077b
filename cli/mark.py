"""`earmark mark`: tell the daemon which of its detections were wrong, and which right."""

from pathlib import Path
from typing import Literal

import click
from rich.console import Console

from ..audio.decoding import read_recording
from ..clients.control import Control, apply_changes
from ..clients.teaching import terminal
from ..clients.teaching.detections import MOST_LISTED, Detection, mark_detection, marks_of, recent_detections
from ..errors import ConfigError, EarmarkError
from ..models.events.finding import find_taught
from ..store.config import Config, find_config, load_config
from ..store.sounds import find_shelf
from .options import config_option


@click.command()
@config_option
@click.argument("verdict", type=click.Choice(["wrong", "right", "undo"]), required=False)
@click.argument("which", nargs=-1)
def command(
    config_path: Path | None, verdict: Literal["wrong", "right", "undo"] | None, which: tuple[str, ...]
) -> None:
    """Mark a recent detection as wrong or right. Its audio becomes a counter-example or an example at once.

    \b
      earmark mark                  list the recent detections
      earmark mark wrong            the latest was a false alarm
      earmark mark wrong doorbell   the latest doorbell was
      earmark mark right 17         by its number in the list, or by a message's id
      earmark mark undo 17          take a mark back
    """
    config = load_config(find_config(config_path))
    console = terminal.plain_console()
    detections = recent_detections(Control(config.path))
    if verdict is None:
        _list(console, config, detections[:MOST_LISTED])
        return
    if verdict == "undo":
        marks = _verdicts(config, detections)
        detections = [detection for detection in detections if detection.id in marks]
    detection = _choose(config, detections, " ".join(which), "marked " * (verdict == "undo"))
    file = mark_detection(config.path, detection, None if verdict == "undo" else verdict)
    title = f"{detection.name} at {detection.time.astimezone():%H:%M:%S} (number {detection.number})"
    if file:
        samples = read_recording(file)
        console.print(terminal.spectrogram(samples, find_taught(samples) if verdict == "right" else [], console.width))
        console.print(f"Marked {title} as {verdict}, and saved it as {file}")
    else:
        console.print(f"Took back the mark of {title}.")
    with console.status("Learning…"):
        outcome = apply_changes(config.path)
    console.print(outcome)


def _list(console: Console, config: Config, detections: list[Detection]) -> None:
    control = Control(config.path)
    now_s, verdicts = control.live().position_s, _verdicts(config, detections)
    for detection in reversed(detections):
        try:
            shape = terminal.outline(control.audio(*detection.clip_s), 12)
        except EarmarkError:
            shape = "(audio gone)"
        when = f"{detection.time.astimezone():%H:%M:%S}  {terminal.ago(now_s - detection.start_s):>9}"
        mark = f"  (marked {verdicts[detection.id]})" if detection.id in verdicts else ""
        console.print(f"{detection.number:5}  {when}  {shape}  {detection.confidence:4.0%}  {detection.name}{mark}")
    console.print(
        "Mark one: earmark mark wrong NUMBER" if detections else "Nothing was detected since the daemon began."
    )


def _verdicts(config: Config, detections: list[Detection]) -> dict[str, str]:
    names = {detection.name for detection in detections}
    return {id_: verdict for name in names for id_, (verdict, _) in marks_of(config, name).items()}


def _choose(config: Config, detections: list[Detection], which: str, adjective: str) -> Detection:
    try:
        name = find_shelf(config, "event", which).name
    except ConfigError:
        name = ""
    by_name = next((found for found in detections if not which or found.name == name), None)
    by_number = next((found for found in detections if which in (found.id, str(found.number))), None)
    if by_name and by_number and by_name != by_number:
        raise ConfigError(f"{which} is a name and a number. Give the id: {by_name.id} or {by_number.id}.")
    if chosen := by_name or by_number:
        return chosen
    raise EarmarkError(f"There is no recent {adjective}detection{f' {which!r}' * bool(which)}. List them: earmark mark")
