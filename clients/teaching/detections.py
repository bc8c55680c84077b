"""Detections, from the daemon's memory and from the history, and marking them right or wrong.

A mark is nothing but a recording whose name ends in the detection's id, among the examples or the counter-examples.
"""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from ...audio.decoding import read_recording
from ...audio.wav import wav_bytes
from ...errors import EarmarkError, RecordingError
from ...store.config.editing import editing
from ...store.config.settings import Config
from ...store.history.reader import Filter, History, Occurrence
from ...store.sounds.folders import (
    Kind,
    NewRecording,
    RecordingList,
    add_recordings,
    delete_recording,
    find_list,
    recordings_in,
    timed_name,
)
from ..control import Control
from .takes import inspect_take

Verdict = Literal["right", "wrong"]
Marks = dict[str, tuple[Verdict, Path]]  # by the detection's id

_LISTS: dict[Verdict, Kind] = {"right": "event", "wrong": "counter_example"}
_MOST_FROM_HISTORY = 500


def recent_detections(control: Control) -> list[Occurrence]:
    """Those that the running daemon remembers, newest first."""
    events = control.recent_events()
    ends = {event.id: event for event in events if event.state == "end"}
    return [
        Occurrence(
            id=start.id,
            kind="event",
            name=start.name,
            input=start.input,
            time=start.time.timestamp(),
            duration_s=ends.get(start.id, start).duration_s,
            confidence=ends.get(start.id, start).confidence,
        )
        for start in reversed(events)
        if start.state == "start"
    ]


def known_detections(control: Control) -> list[Occurrence]:
    """Those of the running daemon, then the latest of earlier runs. Raises the daemon's error if there are none."""
    stored: list[Occurrence] = []
    with suppress(EarmarkError):  # the daemon reports a damaged history
        stored = History(control.config_path).occurrences(only=Filter(kinds=["event"]), limit=_MOST_FROM_HISTORY)
    try:
        recent = recent_detections(control)
    except EarmarkError:
        if not stored:
            raise
        recent = []
    # The history's entry has the class's present name.
    return list(({one.id: one for one in recent} | {one.id: one for one in stored}).values())


def marks_of(config: Config, name: str) -> Marks:
    return {
        file.stem.rpartition("_")[2]: (verdict, file)
        for verdict, kind in _LISTS.items()
        for file in recordings_in(config, RecordingList(kind, name))
    }


def mark_detection(control: Control, detection: Occurrence, verdict: Verdict | None) -> Path | None:
    """Save its audio under this verdict in place of any earlier one; None only takes that back. Returns the file."""
    with editing(control.config_path) as config:
        name = find_list(config, "counter_example", detection.name).name  # refuses an event that was removed
        old_verdict, old_file = marks_of(config, name).get(detection.id, (None, None))
        if verdict == old_verdict:
            return old_file
        file = None
        if verdict:
            samples = read_recording(old_file) if old_file else control.clip(detection.id)
            if verdict == "right" and (problem := inspect_take("event", samples).problem):
                raise RecordingError(f"This detection would make a poor example, so it is not saved. {problem}")
            recording = NewRecording(wav_bytes(samples), name=timed_name(detection.id))
            (file,) = add_recordings(config, RecordingList(_LISTS[verdict], name), [recording])
        if old_verdict and old_file:
            delete_recording(config, RecordingList(_LISTS[old_verdict], name), old_file)
        return file
