"""The questions of all inputs, and how long their audio is held."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ..errors import EarmarkError
from ..kernels.timing import RATE
from ..messages import Event
from ..models.events.asking.question import GONE, Moment, Question
from ..models.model_set import ModelSet

if TYPE_CHECKING:
    from ..models.events.asking.questions import Questions
    from ..models.events.asking.sounds import Sound

KEPT_S = 48 * 3600
_SWEEP_S = 600
_EARLY_S = 1.0  # a class may place its start this long before a sound's


class LiveQuestions:
    """Moments are held by the monotonic clock, so that setting the time changes no sound's age."""

    def __init__(self) -> None:
        self._questions: Questions | None = None
        self._sweep_due = 0.0

    def __len__(self) -> int:
        return len(self._questions or ())

    def configure(self, model_set: ModelSet) -> None:
        if not model_set.asking:
            self._questions = None
        elif self._questions is not None:
            self._questions.configure(model_set)
        else:
            from ..models.events.asking.questions import Questions  # loads Numba

            self._questions = Questions(model_set, is_live=True)

    def add(self, input_name: str | None, sounds: Iterable["Sound"], position: int, events: Sequence[Event]) -> None:
        """`position` is the input's present sample, and `events` are the latest of any input."""
        if self._questions is None:
            return
        for sound in sounds:
            start_s, end_s = sound.start / RATE, sound.stop / RATE
            starts = (one for one in reversed(events) if one.state == "start" and one.input == input_name)
            own = (one for one in starts if one.name in sound.detected and start_s - _EARLY_S <= one.offset_s < end_s)
            moment = Moment(input_name, start_s, end_s, time.monotonic() - (position - sound.start) / RATE)
            self._questions.add(sound, moment, {one.name: one.id for one in own} if sound.detected else {})

    def questions(self) -> list[Question]:
        ahead = time.time() - time.monotonic()
        return [
            replace(question, moments=tuple(moment._replace(time=moment.time + ahead) for moment in question.moments))
            for question in (self._questions.questions() if self._questions else ())
        ]

    def audio(self, clip_id: str) -> bytes:
        if not self._questions:
            raise EarmarkError(GONE)
        return self._questions.question_audio(clip_id).tobytes()

    def dismiss(self, question_id: str) -> None:
        if self._questions:
            self._questions.dismiss(question_id)

    def drop_input(self, input_name: str | None) -> None:
        if self._questions is not None:
            self._questions.forget(lambda moment: moment.source == input_name)

    def drop_old(self) -> None:
        """Call it at least once a minute."""
        if self._questions is not None and (now := time.monotonic()) >= self._sweep_due:
            self._sweep_due = now + _SWEEP_S
            self._questions.forget(lambda moment: moment.time < now - KEPT_S + 2 * _SWEEP_S)
