"""Putting a question into words, and saving what its answer teaches."""

from collections import Counter
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from ...audio.wav import wav_bytes
from ...errors import ConfigError
from ...models.events.asking.question import Question
from ...models.events.audioset import class_name_for
from ...store.config.editing import editing
from ...store.config.settings import Config, load_config
from ...store.sounds.folders import RecordingList, find_list
from ...store.sounds.marks import IGNORED
from ...store.sounds.saving import NewRecording, Saving, timed_name
from .advice import conflict_with
from .detections import fit_takes, save_mark

Answer = Literal["yes", "no", "named", "ignore", "skip"]  # the first two are for a check, "ignore" for a new sound

_USUAL_SHARE = 0.6  # of the occurrences, within an hour of one time of day
_APART_S = 12 * 3600  # occurrences within a shorter time show no habit


class Asker(Protocol):
    """The running daemon's Control, or the questions about recordings."""

    def questions(self) -> list[Question]: ...
    def question_audio(self, clip_id: str) -> np.ndarray: ...
    def dismiss(self, question_id: str) -> None: ...


def wording(question: Question) -> str:
    if question.name:
        return f"Was this {question.name}?"
    usual = f", mostly near {hour:02}:00" if (hour := _usual_hour(question)) is not None else ""
    return f"This has sounded {question.count} times{usual}. What is it?"


def guessed_name(question: Question) -> str:
    return class_name_for(question.guess) if question.guess else ""


def _usual_hour(question: Question) -> int | None:
    times = [moment.time for moment in question.moments]
    if max(times) - min(times) < _APART_S:
        return None
    hours = Counter(datetime.fromtimestamp(time + 1800).hour for time in times)
    near = {hour: sum(hours[(hour + away) % 24] for away in (-1, 0, 1)) for hour in hours}
    best = max(near, key=lambda hour: (near[hour], hours[hour]))
    return best if near[best] >= _USUAL_SHARE * len(times) else None


def conflict_of(config: Config, asker: Asker, question: Question, answer: Answer, name: str = "") -> str | None:
    """What the user must be told before this answer is saved."""
    is_other = answer == "named" and find_list(config, "event", name).name != question.name
    if question.name and question.was_detected and (answer == "no" or is_other):
        return conflict_with(config, question.name, [(_floats(asker, question.id), question.confidence)])
    return None


def save_answer(config_path: Path, asker: Asker, question: Question, answer: Answer, name: str = "") -> tuple[str, str]:
    """What was done, in words, and the class that learnt it. A running daemon is not told to learn."""
    name = find_list(load_config(config_path), "event", name).name if answer == "named" else ""
    if answer == "skip":
        text = "Skipped."
    elif (answer == "ignore") if question.name else (answer in ("yes", "no")):
        raise ConfigError(f"{answer!r} is no answer to that question.")
    elif question.name:
        is_right = answer == "yes" or name == question.name
        other, name = name * (not is_right), question.name
        audio = partial(_floats, asker, question.id)
        save_mark(config_path, name, question.id, audio, "right" if is_right else "wrong", other)
        text = f"Saved as {name}." if is_right else f"Saved as {f'{other}, and as ' * bool(other)}not {name}."
    else:
        clips = {id_: _floats(asker, id_) for id_ in question.clips}
        if name:
            _save(config_path, RecordingList("event", name), clips := fit_takes(clips))
            text = f"Taught {name} from {len(clips)} {'take' if len(clips) == 1 else 'takes'}."
        else:
            _save(config_path, RecordingList("background"), {f"{IGNORED}_{id_}": one for id_, one in clips.items()})
            text = "Saved as background."
    asker.dismiss(question.id)
    return text, name


def _floats(asker: Asker, clip_id: str) -> np.ndarray:
    return asker.question_audio(clip_id) * np.float32(2**-15)


def _save(config_path: Path, listed: RecordingList, clips: dict[str, np.ndarray]) -> None:
    with editing(config_path) as config:
        saving = Saving(config)
        for tag, samples in clips.items():
            recording = NewRecording(partial(list, [wav_bytes(samples)]), name=timed_name(tag))
            if not saving.find(listed, recording):
                saving.add(listed, recording)
        saving.commit(listed.keys)
