"""A mark is a recording whose name ends in a detection's id, among the examples or the counter-examples."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from ..config.settings import Config
from .folders import Kind, RecordingList, recordings_in

Verdict = Literal["right", "wrong"]
Marks = dict[str, tuple[Verdict, Path]]  # by the detection's id

KINDS: dict[Verdict, Kind] = {"right": "event", "wrong": "counter_example"}
IGNORED = "ignored"
WAS = "was-"  # before the id of a wrong detection, in the name of its take in the class that it really was


def marks_of(config: Config, name: str) -> Marks:
    return {
        detection_id(file.name): (verdict, file)
        for verdict, kind in KINDS.items()
        for file in recordings_in(config, RecordingList(kind, name))
    }


def verdicts_of(config: Config, names: Iterable[str]) -> dict[str, Verdict]:
    """By the detection's id. A name that is no event has none."""
    events = config.events.keys() & names
    return {id_: verdict for name in events for id_, (verdict, _) in marks_of(config, name).items()}


def is_ignored(file: Path) -> bool:
    """Whether this recording of the background is a new sound that the user chose to ignore."""
    return f"_{IGNORED}_" in file.name


def detection_id(file_name: str) -> str:
    return Path(file_name).stem.rpartition("_")[2]
