"""Cutting a stream into single sounds, each with its audio, its embedding and what the classes made of it."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....audio.wav import to_pcm16
from ....kernels.products import unit_rows
from ....kernels.timing import HOP, RATE, TICK, TICK_HOPS
from ..encoding.front_end import LOOK_BACK, FrontEnd
from ..encoding.views import Views, ViewStream
from ..listening.stage import EventStage
from ..listening.ticks import Ticks
from ..model import ClassSettings

LONGEST_CLIP_S = 8
_BEFORE, _AFTER = 4, 2  # hops of the room around a sound, which teaching needs
_LONGEST = LONGEST_CLIP_S * RATE // HOP - _BEFORE - _AFTER - 1  # hops; a tick may add one too many
_PAUSE = 6  # hops that separate two sounds
_EDGE, _PEAK = 0.25, 0.8  # of a hop's salience
_FAINT = 0.2  # of a sound's highest salience
_TALK = 0.35


@dataclass(slots=True, eq=False)
class Sound:
    """Positions are samples."""

    start: int
    stop: int
    clip_start: int
    pcm: np.ndarray  # 16-bit, with some of the room on either side
    embedding: np.ndarray  # of unit length
    salience: float
    odds: dict[str, float]  # each class's highest log-odds, above its threshold
    detected: frozenset[str]
    may_be_talk: bool
    continues: bool  # it is a later part of a long sound


class _Tick(NamedTuple):
    samples: np.ndarray
    saliences: tuple[float, ...] = (0.0,) * TICK_HOPS
    row: np.ndarray | None = None
    scores: np.ndarray | None = None  # (2, n_classes): the log-odds, and whether the class is open


class SoundCutter:
    """A sound is a run of hops that stand out from the noise floor, and are not faint beside its highest."""

    def __init__(self, views: Views, classes: Mapping[str, ClassSettings], origin: int, sounds: list[Sound]) -> None:
        """It appends to `sounds`. `origin` is the position of its first sample."""
        self._views, self._classes, self._origin, self._sounds = views, classes, origin, sounds
        self._front_end, self._stream = FrontEnd(), ViewStream(views)
        self._recent: deque[_Tick] = deque(maxlen=(_BEFORE + _LONGEST + _PAUSE) // TICK_HOPS + 3)
        self._hops = self._last_stop = 0
        self._run: list[tuple[int, float]] = []  # the hops of the sound so far, with their saliences

    def hear(self, stage: EventStage | None, audio: np.ndarray, power: np.ndarray) -> None:
        """After the stage has. With no stage, it computes the views itself."""
        if stage:
            ticks, scores = stage.ticks, stage.scores
        else:
            self._stream.push(features := self._front_end.push(audio, power))
            ticks, scores = Ticks(features, self._stream, eager=True), np.empty((len(features.awake), 2, 0))
        features = ticks.features
        if features.awake.any():
            heights = np.log(np.maximum(features.levels[LOOK_BACK:] / (3 * features.long_floors), 1))
            saliences = np.sqrt(np.square(heights).mean(1)).reshape(-1, TICK_HOPS).tolist()
        for tick, is_awake in enumerate(features.awake.tolist()):
            samples = features.samples[tick * TICK : (tick + 1) * TICK]
            if is_awake:
                self._recent.append(_Tick(samples, saliences[tick], ticks.first_stage(tick)[0], scores[tick]))
                self._extend(saliences[tick])
            else:
                self._recent.append(_Tick(samples))
            self._hops += TICK_HOPS
            run = self._run
            if run and (self._hops - run[-1][0] > _PAUSE or self._hops - run[0][0] >= _LONGEST + _AFTER):
                self.cut()

    def _extend(self, saliences: list[float]) -> None:
        run = self._run + [one for one in enumerate(saliences, self._hops) if one[1] > _EDGE]
        least = _FAINT * max((salience for _, salience in run), default=0)
        self._run = [one for one in run if one[1] >= least]

    def cut(self) -> None:
        """End the sound that is under way."""
        run, self._run, classes = self._run, [], self._classes
        if not run:
            return
        start, stop = run[0][0], min(run[-1][0] + 1, run[0][0] + _LONGEST)
        salience, oldest = max(value for _, value in run), self._hops - len(self._recent) * TICK_HOPS
        recent = list(self._recent)
        own = [t for t in recent[(start - oldest) // TICK_HOPS : (stop - oldest) // TICK_HOPS + 2] if t.row is not None]
        odds, is_open = np.max([tick.scores for tick in own], 0)
        if salience < _PEAK and not (is_open > 0).any():
            return
        first = max(start - _BEFORE, oldest, min(self._last_stop, start))
        audio = np.concatenate([tick.samples for tick in recent])[
            (first - oldest) * HOP : (stop + _AFTER - oldest) * HOP
        ]
        rows, (weights, bias) = np.array([tick.row for tick in own]), self._views.talk_head
        mean = np.array([max(tick.saliences) for tick in own], np.float32) @ rows
        embedding = np.concatenate([unit_rows(mean[view]) for view in self._views.columns[: self._views.pitch + 1]])
        self._sounds.append(
            Sound(
                start=self._origin + start * HOP,
                stop=self._origin + stop * HOP,
                clip_start=self._origin + first * HOP,
                pcm=to_pcm16(audio),
                embedding=unit_rows(embedding),
                salience=salience,
                odds={name: float(one) - classes[name].threshold_odds for name, one in zip(classes, odds, strict=True)},
                detected=frozenset(name for name, one in zip(classes, is_open, strict=True) if one > 0),
                may_be_talk=not weights.any() or (rows @ weights).max() + bias > _TALK,
                continues=0 < self._last_stop > start - _PAUSE,
            )
        )
        self._last_stop = stop
