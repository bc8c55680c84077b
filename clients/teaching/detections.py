"""Recent detections, and marking them right or wrong.

A mark is nothing but a recording whose name ends in the detection's id, among the examples or the counter-examples.
"""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

import numpy as np

from ...audio.decoding import read_recording
from ...errors import RecordingError
from ...store.config import Config
from ...store.config_editing import editing
from ...store.sounds import Kind, Shelf, add_recording, find_shelf, recordings_on, remove_recording
from ..control import Control
from .takes import inspect_take

Verdict = Literal["right", "wrong"]

MOST_LISTED = 20  # the daemon keeps the audio of this many, even once its history has moved on
_SHELVES: dict[Verdict, Kind] = {"right": "event", "wrong": "counter_example"}
_LEAD_S, _TAIL_S, _LONGEST_S = 1.5, 1.0, 11.5


@dataclass(frozen=True, slots=True, kw_only=True)
class Detection:
    id: str
    number: int  # for people; unlike a place in a list, it holds when another detection arrives
    name: str
    time: datetime
    confidence: float
    start_s: float
    end_s: float  # infinite while it lasts
    clip_s: tuple[float, float]


def clip_span(start_s: float, end_s: float) -> tuple[float, float]:
    """The audio that stands for a detection, with enough of the room before it to tell the two apart."""
    return max(0.0, start_s - _LEAD_S), min(end_s + _TAIL_S, start_s + _LONGEST_S)


def recent_detections(control: Control) -> list[Detection]:
    """Newest first."""
    events = control.recent_events()
    ends = {event.id: event for event in events if event.state == "end"}
    next_start_s: dict[str, float] = {}
    detections = []
    for start in reversed([event for event in events if event.state == "start"]):
        end = ends.get(start.id)
        end_s = end.offset_s if end else np.inf
        from_s, to_s = clip_span(start.offset_s, end_s)
        detections.append(
            Detection(
                id=start.id,
                number=start.seq,
                name=start.name,
                time=start.time,
                confidence=(end or start).confidence,
                start_s=start.offset_s,
                end_s=end_s,
                clip_s=(from_s, min(to_s, next_start_s.get(start.name, np.inf))),  # the next may be a real one
            )
        )
        next_start_s[start.name] = start.offset_s
    return detections


def marks_of(config: Config, name: str) -> dict[str, tuple[Verdict, Path]]:
    """The verdict and the recording of each marked detection of this event, by id."""
    return {
        file.stem.rpartition("_")[2]: (verdict, file)
        for verdict, kind in _SHELVES.items()
        for file in recordings_on(config, Shelf(kind, name))
    }


def mark_detection(config_path: Path, detection: Detection, verdict: Verdict | None) -> Path | None:
    """Save its audio under this verdict in place of any earlier one; None only takes that back. Returns the file."""
    with editing(config_path) as config:
        find_shelf(config, "counter_example", detection.name)  # refuses an event that was removed meanwhile
        old_verdict, old_file = marks_of(config, detection.name).get(detection.id, (None, None))
        if verdict == old_verdict:
            return old_file
        file = None
        if verdict:
            samples = read_recording(old_file) if old_file else Control(config_path).audio(*detection.clip_s)
            if verdict == "right" and (problem := inspect_take("event", samples).problem):
                raise RecordingError(f"This detection would make a poor example, so it is not saved. {problem}")
            file = add_recording(config, Shelf(_SHELVES[verdict], detection.name), samples, detection.id)
        if old_verdict and old_file:
            remove_recording(config, Shelf(_SHELVES[old_verdict], detection.name), old_file)
        return file
