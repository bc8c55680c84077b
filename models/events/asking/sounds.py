"""Cutting a stream into single sounds, each with its audio, its embedding and what the classes made of it."""

import zlib
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np

from ....audio.wav import to_pcm16
from ....kernels.bands import N_BANDS
from ....kernels.jit import kernel
from ....kernels.products import unit_rows
from ....kernels.timing import HOP, RATE, TICK, TICK_HOPS
from ..encoding.front_end import LOOK_BACK, FrontEnd
from ..encoding.views import Views, ViewStream
from ..listening.stage import SILENT, EventStage
from ..listening.ticks import Ticks
from ..model import ClassSettings

LONGEST_CLIP_S = 8
_BEFORE, _AFTER = 4, 2  # hops of the room around a sound, which teaching needs
_LONGEST = LONGEST_CLIP_S * RATE // HOP - _BEFORE - _AFTER
_PAUSE = 6  # hops; a longer one separates two sounds
_WINDOW = 6  # hops that one tick's scores rest on
_OVER_FLOOR = 3  # times the floor, which steady noise seldom reaches
_EDGE = 0.5  # the least salience of a sound's hop
_FAINT = 0.42  # of a sound's highest salience
_CLEAR_TALK = 0.8
_PITCH_SPAN = np.full(15, 1 / 15, np.float32)
# The contrast of steady pitches that a voice reaches, and that a machine does: at one peak, and over all of them.
_TONAL_PEAK, _TONAL_NORM = (0.17, 0.27), (0.42, 0.6)
_LEAST_PITCH_WEIGHT = 0.4
_TONAL_ALLOWANCE = 0.18  # of the talk head's score, which is higher for a tone than for a noise
_NEAR = -2.0  # log-odds


@dataclass(eq=False)
class Sound:
    """Positions are samples."""

    start: int
    stop: int
    pcm: np.ndarray  # 16-bit, with some of the room on either side
    peak: int  # in `pcm`
    salience: float
    tonality: float  # from 0 to 1
    embedding: np.ndarray  # of unit length
    talk: float  # the highest of its windows, about 1 for speech or music; infinite if the encoders cannot tell
    odds: dict[str, float]  # each class's highest log-odds, less its threshold
    detected: frozenset[str]

    @cached_property
    def id(self) -> str:
        """The same whenever the same recording is heard."""
        return f"{zlib.crc32(self.pcm.data):08x}{len(self.pcm) // HOP:02x}"


class _Tick(NamedTuple):
    samples: np.ndarray
    scores: np.ndarray  # (2, n_classes), as in EventStage
    row: np.ndarray | None = None  # the first stage's views, while a sound is under way
    talk: float = 0.0


class _Hop(NamedTuple):
    number: int
    salience: float
    added: np.ndarray  # (N_BANDS,): its power above the floor


@kernel(fastmath=True)
def _saliences(levels: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """(n_hops, N_BANDS) -> (n_hops,): the root mean square of each band's log height above its floor."""
    squares = np.zeros(len(levels), np.float32)
    for hop in range(len(levels)):
        for band in range(N_BANDS):
            height = levels[hop, band] / (_OVER_FLOOR * floors[hop, band])
            if height > 1:
                squares[hop] += np.log(height) ** 2
    return np.sqrt(squares / np.float32(N_BANDS))


class SoundCutter:
    """A sound begins with an onset, and is a run of hops that stand out and are not faint beside its highest."""

    def __init__(self, views: Views, classes: Mapping[str, ClassSettings], origin: int, sounds: list[Sound]) -> None:
        """It appends to `sounds`. `origin` is the position of its first sample."""
        self._views, self._classes, self._origin, self._sounds = views, classes, origin, sounds
        self._front_end, self._stream = FrontEnd(), ViewStream(views)
        self._thresholds = np.array([settings.threshold_odds for settings in classes.values()])
        self._talk_weights, self._talk_bias = views.talk_head
        self._talk_bias += 0 if self._talk_weights.any() else np.inf
        self._recent: deque[_Tick] = deque(maxlen=(_BEFORE + _LONGEST + _AFTER) // TICK_HOPS + 2)
        self._hops = self._last_stop = 0
        self._run: list[_Hop] = []
        self._is_talk = False  # the run, whose views then matter only to a class

    def hear(self, stage: EventStage | None, audio: np.ndarray, power: np.ndarray) -> None:
        """Whole ticks, which the stage has just heard. With no stage, it computes the views itself."""
        if stage:
            ticks, scores = stage.ticks, stage.scores
        else:
            self._stream.push(features := self._front_end.push(audio, power))
            ticks = Ticks(features, self._stream, eager=False)
            scores = np.empty((len(features.awake), 2, 0), np.float32)
        for tick, is_awake in enumerate(ticks.features.awake.tolist()):
            samples = audio[tick * TICK : (tick + 1) * TICK]
            if is_awake:
                self._extend(ticks, tick)
            if is_awake and self._run and (stage or not self._is_talk):
                row = ticks.first_stage(tick)[0]
                talk = float(row @ self._talk_weights) + self._talk_bias
                self._is_talk |= talk > _CLEAR_TALK
                self._recent.append(_Tick(samples, scores[tick], row, talk))
            else:
                self._recent.append(_Tick(samples, scores[tick]))
            self._hops += TICK_HOPS
            run = self._run
            if run and (self._hops - run[-1].number > _PAUSE or self._hops - run[0].number >= _LONGEST + _AFTER):
                self._cut()

    def finish(self) -> None:
        """The input is over."""
        while self._run:
            self._cut()

    def _extend(self, ticks: Ticks, tick: int) -> None:
        features, hops = ticks.features, slice(tick * TICK_HOPS, (tick + 1) * TICK_HOPS)
        levels, floors = features.levels[LOOK_BACK:][hops], features.long_floors[hops]
        for k, salience in enumerate(_saliences(levels, floors).tolist()):
            if salience > _EDGE and (self._run or _saliences(levels, features.short_floors[hops])[k] > _EDGE):
                self._run.append(_Hop(self._hops + k, salience, levels[k] - 2 * floors[k]))
                least = _FAINT * max(hop.salience for hop in self._run)
                self._run = [hop for hop in self._run if hop.salience >= least]

    def _cut(self) -> None:
        """End the sound that is under way at its longest pause, which may be the present one."""
        numbers = [*(hop.number for hop in self._run), self._hops]
        _, n_hops = max(
            (following - number, k + 1)
            for k, (number, following) in enumerate(pairwise(numbers))
            if number - numbers[0] < _LONGEST
        )
        run, self._run = self._run[:n_hops], self._run[n_hops:]
        if self._classes or not self._is_talk:
            self._sounds.append(self._describe(run))
        self._last_stop, self._is_talk = run[-1].number + 1, self._is_talk and bool(self._run) and not self._classes

    def _describe(self, run: list[_Hop]) -> Sound:
        recent, oldest = list(self._recent), self._hops // TICK_HOPS - len(self._recent)
        weights: dict[int, float] = {}  # a hop is in the windows of its own tick and the next
        for hop in run:
            for tick in (hop.number // TICK_HOPS, hop.number // TICK_HOPS + 1):
                if tick - oldest < len(recent) and recent[tick - oldest].row is not None:
                    weights[tick] = max(weights.get(tick, 0), hop.salience)
        rows, since = np.array([recent[tick - oldest].row for tick in weights]), recent[min(weights) - oldest :]
        shares = np.array([*weights.values()], np.float32) / sum(weights.values())
        embedding, tonality = self._embed(shares @ rows, run)
        talk = max(tick.talk for tick in since) - _TONAL_ALLOWANCE * tonality
        scores = np.array([tick.scores for tick in since])
        last, is_open = max(weights) - min(weights), scores[:, 1] > 0
        odds = scores[: last + 2, 0].clip(SILENT, -SILENT) - self._thresholds  # of each window that holds some of it
        is_detected = is_open[last:].any(0) | (is_open.any(0) & (odds.max(0) >= 0))  # not by the last sound's event
        if talk > _CLEAR_TALK and odds.size and odds.max() > _NEAR:
            best_tick, best_class = divmod(int(odds.argmax()), len(self._classes))
            run = self._around(min(weights) + best_tick, [*self._classes.values()][best_class], run)
        start, stop, peak = run[0].number, run[-1].number + 1, max(run, key=lambda hop: hop.salience)
        first = max(start - _BEFORE, oldest * TICK_HOPS, self._last_stop)
        audio = np.concatenate([tick.samples for tick in recent])[first * HOP - oldest * TICK :]
        return Sound(
            start=self._origin + start * HOP,
            stop=self._origin + stop * HOP,
            pcm=to_pcm16(audio[: (stop + _AFTER - first) * HOP]),
            peak=(peak.number - first) * HOP,
            salience=peak.salience,
            tonality=tonality,
            embedding=embedding,
            talk=talk,
            odds=dict(zip(self._classes, odds.max(0).tolist(), strict=True)),
            detected=frozenset(compress(self._classes, is_detected)),
        )

    @staticmethod
    def _around(tick: int, settings: ClassSettings, run: list[_Hop]) -> list[_Hop]:
        """Talk has no pauses to cut at, so a class's sound lies where that scored highest."""
        end, length = (tick + 1) * TICK_HOPS, float(settings.model.duration_s) * RATE / HOP
        return [hop for hop in run if end - max(_WINDOW, length) <= hop.number < end + length - TICK_HOPS] or run

    def _embed(self, row: np.ndarray, run: list[_Hop]) -> tuple[np.ndarray, float]:
        """The encoders' views, the spectrum, and the pitch as far as it is steady. Also the tonality, from 0 to 1."""
        *views, pitch = (row[columns] for columns in self._views.columns[: self._views.pitch + 1])
        spectrum = np.maximum([hop.added for hop in run], 0).sum(0) ** np.float32(0.3)
        contrast = pitch - np.convolve(pitch, _PITCH_SPAN, "same")
        tonality = float(
            max(
                np.interp(contrast.max(), _TONAL_PEAK, (0, 1)), np.interp(np.linalg.norm(contrast), _TONAL_NORM, (0, 1))
            )
        )
        parts = [*map(unit_rows, [*views, spectrum - spectrum.mean(), contrast])]
        parts[-1] *= max(tonality, _LEAST_PITCH_WEIGHT)
        return unit_rows(np.concatenate(parts)), tonality
