"""Detections, from the daemon's memory and from the history, and marking them right or wrong."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from ...audio.decoding import read_recording
from ...audio.wav import wav_bytes
from ...errors import EarmarkError, RecordingError
from ...store.config.editing import editing
from ...store.config.settings import Config, load_config
from ...store.history.reader import Filter, History, Occurrence
from ...store.sounds.folders import RecordingList, find_list
from ...store.sounds.marks import KINDS, Verdict, detection_id, marks_of
from ...store.sounds.parts import read_part
from ...store.sounds.removal import Removal, discard, held_file, removed_recordings, set_aside
from ...store.sounds.saving import NewRecording, Saving, timed_name
from ..control import Control
from .takes import inspect_take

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


def mark_detection(control: Control, detection: Occurrence, verdict: Verdict | None) -> Path | None:
    """Save its audio under this verdict in place of any earlier one. Returns the file.

    None takes the mark back. Its recording then waits among the removals, since it may be the only copy of the audio.
    """
    with editing(control.config_path) as config:
        name = find_list(config, "counter_example", detection.name).name  # refuses an event that was removed
        old_verdict, file = marks_of(config, name).get(detection.id, (None, None))
        if verdict == old_verdict:
            return file
        samples = _audio(control, config, name, detection.id, file) if verdict else np.empty(0)
        if verdict == "right" and (problem := inspect_take("event", samples).problem):
            raise RecordingError(f"This detection would make a poor example, so it is not saved. {problem}")
        if old_verdict and file:
            set_aside(config, RecordingList(KINDS[old_verdict], name), file)
        if not verdict:
            return None
        saving, listed = Saving(load_config(config.path)), RecordingList(KINDS[verdict], name)
        removals = _removed_marks(config, name, detection.id)
        part = next((read_part(held) for removal, held in removals if removal.kind == listed.kind), None)
        file = saving.add(listed, NewRecording(lambda: [wav_bytes(samples)], part, timed_name(detection.id)))
        saving.commit(listed.keys)
        for removal, _ in removals:
            discard(config, removal)
        return file


def _audio(control: Control, config: Config, name: str, id_: str, file: Path | None) -> np.ndarray:
    """From its mark, or from one that was taken back, since the daemon may have forgotten it."""
    file = file or next((held for _, held in _removed_marks(config, name, id_)), None)
    return read_recording(file) if file else control.clip(id_)


def _removed_marks(config: Config, name: str, id_: str) -> list[tuple[Removal, Path]]:
    removals = (one for one in removed_recordings(config, name) if one.files and detection_id(one.files[0]) == id_)
    return [(removal, held_file(config, removal, removal.files[0])) for removal in removals]
