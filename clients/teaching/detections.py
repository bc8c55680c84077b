"""Detections, from the daemon's memory and from the history, and marking them right or wrong."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from ...audio.decoding import read_recording
from ...audio.wav import wav_bytes
from ...errors import ConfigError, EarmarkError, RecordingError
from ...store.config.editing import editing
from ...store.config.settings import Config, load_config
from ...store.history.reader import Filter, History, Occurrence
from ...store.sounds.folders import RecordingList, find_list, recordings_in
from ...store.sounds.marks import KINDS, WAS, Verdict, detection_id, marks_of
from ...store.sounds.parts import read_part
from ...store.sounds.removal import (
    Removal,
    discard,
    held_file,
    remove_class,
    remove_recording,
    removed_recordings,
    set_aside,
)
from ...store.sounds.saving import NewRecording, Saving, timed_name
from ..control import Control
from .advice import conflict_with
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


def marking_conflict(control: Control, detections: Sequence[Occurrence]) -> str | None:
    """What the user must be told before these are marked wrong."""
    config = load_config(control.config_path)
    for name in dict.fromkeys(detection.name for detection in detections):
        marks, clips = marks_of(config, name), []
        for one in detections:
            verdict, file = marks.get(one.id, (None, None))
            if one.name == name and verdict is None:  # one that was marked right is itself a take
                clips.append((_audio(config, name, one.id, file, partial(control.clip, one.id)), one.confidence or 0))
        if conflict := conflict_with(config, name, clips):
            return conflict
    return None


def mark_detection(control: Control, detection: Occurrence, verdict: Verdict | None, was: str = "") -> Path | None:
    return save_mark(
        control.config_path, detection.name, detection.id, partial(control.clip, detection.id), verdict, was
    )


def save_mark(
    config_path: Path, name: str, id_: str, clip: Callable[[], np.ndarray], verdict: Verdict | None, was: str = ""
) -> Path | None:
    """Save a sound's audio under this verdict in place of any earlier one. Returns the file.

    A wrong one also becomes a take of the class that it `was`, which may be new.
    None takes the mark back. Its recording then waits among the removals, since it may be the only copy of the audio.
    """
    with editing(config_path) as config:
        name = find_list(config, "counter_example", name).name  # refuses an event that was removed
        if was and (was := find_list(config, "event", was).name) == name:
            raise ConfigError(f"It was heard as {name!r}. If that is so, mark it right.")
        old_verdict, file = marks_of(config, name).get(id_, (None, None))
        if verdict == old_verdict and (not was or WAS + id_ in marks_of(config, was)):
            return file
        samples = _audio(config, name, id_, file, clip) if verdict else np.empty(0)
        if verdict == "right" or was:
            fit_takes({id_: samples})
        if verdict != old_verdict:
            if old_verdict and file:
                set_aside(config, RecordingList(KINDS[old_verdict], name), file)
            file = _add_mark(config_path, RecordingList(KINDS[verdict], name), id_, samples) if verdict else None
        if was:
            _add_mark(config_path, RecordingList("event", was), WAS + id_, samples)
    for other in config.events.keys() - {was} if old_verdict == "wrong" else ():
        if mark := marks_of(config, other).get(WAS + id_):
            _remove_take(config, RecordingList("event", other), mark[1])
    return file


def fit_takes(clips: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Those that are fit to teach an event. Raises RecordingError if none is."""
    problems = {id_: inspect_take("event", samples).problem for id_, samples in clips.items()}
    if all(problems.values()):
        raise RecordingError(f"It would make a poor example, so it is not saved. {next(iter(problems.values()))}")
    return {id_: samples for id_, samples in clips.items() if not problems[id_]}


def _add_mark(config_path: Path, listed: RecordingList, id_: str, samples: np.ndarray) -> Path:
    config = load_config(config_path)
    saving, removals = Saving(config), _removed_marks(config, listed.name, id_)
    part = next((read_part(held) for removal, held in removals if removal.kind == listed.kind), None)
    file = saving.add(listed, NewRecording(lambda: [wav_bytes(samples)], part, timed_name(id_)))
    saving.commit(listed.keys)
    for removal, _ in removals:
        discard(config, removal)
    return file


def _remove_take(config: Config, listed: RecordingList, file: Path) -> None:
    """A class that has nothing else goes with it."""
    if config.events[listed.name].labels or recordings_in(config, listed) != {file}:
        remove_recording(config.path, listed, file)
    else:
        remove_class(config.path, listed.name)


def _audio(config: Config, name: str, id_: str, file: Path | None, clip: Callable[[], np.ndarray]) -> np.ndarray:
    """From its mark, or from one that was taken back, since the daemon may have forgotten it."""
    file = file or next((held for _, held in _removed_marks(config, name, id_)), None)
    return read_recording(file) if file else clip()


def _removed_marks(config: Config, name: str, id_: str) -> list[tuple[Removal, Path]]:
    removals = (one for one in removed_recordings(config, name) if one.files and detection_id(one.files[0]) == id_)
    return [(removal, held_file(config, removal, removal.files[0])) for removal in removals]
