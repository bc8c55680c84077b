"""The sounds that are most worth asking about, in bounded memory."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain

import numpy as np

from ....errors import EarmarkError
from ...model_set import Asking, ModelSet
from ..audioset import BACKGROUNDS, CO_ALARM, HOUSEHOLD, LABELS, SMOKE_ALARM
from ..encoding.yamnet import N_LABELS, WINDOW
from ..listening.label_heads import LabelHeads
from ..listening.occurrences import confidence_of
from .checks import Check, Checks, doubt_of
from .groups import Group, Groups
from .question import GONE, Moment, Question
from .sounds import Sound

# With the groups' thirty clips that is sixty, of at most 8 s: under 16 MB.
_LIVE_CHECKS = partial(Checks, most_for_a_class=5, most_in_all=30, least_doubt=-3)
_FILE_CHECKS = partial(Checks, most_for_a_class=10, most_in_all=math.inf, least_doubt=-math.inf)
# Of the talk head's score: a far murmur passes the first, and a cry or a bark the second.
_NO_TALK = 0.2  # a new sound's audio is kept only under this
_HARDLY_TALK = 0.3  # it is still counted as an occurrence
_PLAIN_TALK = 0.7  # a near miss is kept only under this
_LEAST_SALIENCE = 1.3, 0.7  # of a noise, which if fainter may be a word; and of a tone, which fills few bands
_SURE = 3  # log-odds over the threshold
_IGNORED = 0.66  # the cosine to one ignored sound
_SPEECH = LABELS.index("Speech")
# An alarm is known by its rhythm, which one window does not show.
_GUESSES = np.array([LABELS.index(label) for label in HOUSEHOLD if label not in (*BACKGROUNDS, SMOKE_ALARM, CO_ALARM)])


class Questions:
    """If it `is_live`, it keeps a sound only for the class most in doubt, and keeps no talk that was not detected.

    Otherwise each class gets its ten best, however poor.
    """

    def __init__(self, model_set: ModelSet, is_live: bool) -> None:
        self._is_live, self._model_set, self._asking = is_live, model_set, model_set.asking or Asking()
        self._checks, self._groups = _LIVE_CHECKS() if is_live else _FILE_CHECKS(), Groups(self._label)

    def __len__(self) -> int:
        return len(self._checks) + len(self._groups.best_first())

    def configure(self, model_set: ModelSet) -> None:
        old, new = self._model_set.views, model_set.views
        if not (old and new and old.fingerprint == new.fingerprint):
            self._checks.drop(lambda check: True)
            self._groups = Groups(self._label)
        self._model_set, self._asking = model_set, model_set.asking or Asking()
        self._checks.drop(lambda check: check.name not in model_set.events or check.id in self._asking.answered)

    def add(self, sound: Sound, moment: Moment, detections: Mapping[str, str] | None = None) -> None:
        """`detections` are the ids of the events that began in it, by class."""
        if sound.id in self._asking.answered:
            return
        doubts = {name: doubt_of(sound, name) for name in sound.odds if name in self._model_set.events}
        if self._is_live:
            names = [name for name in doubts if _is_doubtful(sound, name)]
            doubts = {name: doubts[name] for name in sorted(names, key=doubts.__getitem__)[-1:]}
        for name, doubt in doubts.items():
            if self._checks.wants(name, doubt):
                self._checks.add(Check((detections or {}).get(name, sound.id), name, sound, moment, doubt))
        is_clear = sound.talk < _HARDLY_TALK and sound.salience > np.interp(sound.tonality, (0, 1), _LEAST_SALIENCE)
        if is_clear and all(sound.embedding @ one < _IGNORED for one in chain(*self._asking.ignored.values())):
            self._groups.add(sound, moment)

    def questions(self) -> list[Question]:
        """Best first within each kind. One answer about a new sound teaches a whole class, so those come first."""
        return [*map(_new_question, self._groups.best_first()), *map(self._check_question, self._checks.best_first())]

    def question_audio(self, clip_id: str) -> np.ndarray:
        """16-bit."""
        sounds = {clip.sound.id: clip.sound for group in self._groups.best_first() for clip in group.clips}
        sounds |= {check.id: check.sound for check in self._checks.best_first()}
        if clip_id not in sounds:
            raise EarmarkError(GONE)
        return sounds[clip_id].pcm

    def dismiss(self, question_id: str) -> None:
        self._checks.drop(lambda check: check.id == question_id)
        if group := next((group for group in self._groups.best_first() if group.id == question_id), None):
            self._groups.remove(group)
            self._checks.drop(lambda check: check.moment in group.moments)

    def forget(self, chosen: Callable[[Moment], bool]) -> None:
        """The sounds that were heard at these moments."""
        self._checks.drop(lambda check: chosen(check.moment))
        self._groups.forget(chosen)

    def _check_question(self, check: Check) -> Question:
        odds = check.sound.odds[check.name] + self._model_set.events[check.name].threshold_odds
        return Question(
            id=check.id,
            clips=(check.id,),
            moments=(check.moment,),
            name=check.name,
            confidence=confidence_of(odds),
            was_detected=check.name in check.sound.detected,
        )

    def _label(self, sound: Sound) -> np.ndarray | None:
        """The odds of _GUESSES, from one window. None if it may be talk."""
        if sound.talk >= _NO_TALK:
            return None
        if not (views := self._model_set.views) or not views.yamnet:
            return np.full(len(_GUESSES), -np.inf)
        first = max(0, min(sound.peak - WINDOW // 4, len(sound.pcm) - WINDOW))
        window = np.resize(sound.pcm[first : first + WINDOW], (1, WINDOW)).astype(np.float32)
        row = views.second_stage(window)
        return None if row[0, _SPEECH - N_LABELS] > 0 else LabelHeads(_GUESSES, views.builtin)(row)[0]


def _is_doubtful(sound: Sound, name: str) -> bool:
    if sound.detected:
        return name in sound.detected and 0 <= sound.odds[name] < _SURE
    return sound.talk < _PLAIN_TALK


def _new_question(group: Group) -> Question:
    odds = np.mean([clip.label_odds for clip in group.clips], 0)
    return Question(
        id=group.id,
        clips=tuple(clip.sound.id for clip in group.clips),
        moments=tuple(group.moments),
        count=group.count,
        guess=LABELS[_GUESSES[odds.argmax()]] if odds.max() > 0 else None,
    )
