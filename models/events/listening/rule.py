"""The scoring rule: from a head's scores to its margin. It is the same with and without YAMNet, for any encoder."""

from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from ....kernels.jit import kernel
from ....kernels.products import row_products
from ..encoding.views import RULE, Views
from .ticks import Levels

_CARRY = 0.4  # the weight of the tick before
_HYSTERESIS = 1.0  # an open event needs this much less than a new one
_TONAL_SCALE = 3.0  # a raised threshold lies among few sounds, so a margin there counts for less
_PITCH_CREDIT = _TALK_CREDIT = 0.8  # by which masking lowers a threshold, for each of the two reasons
# Where a ramp from 0 to 1 begins and ends.
_TALK = 0.1, 0.35  # the talk head's score
_STEADY_NOISE, _PASSING_NOISE = (0.14, 0.45), (0.28, 0.7)  # the share of the power outside a head's bands
_IMPURE = 0.5, 0.8  # the share of the power in its takes that was not its sound
_IN_TUNE = 0.5, 0.9  # the match of the pitch, where the takes' own is 1
# A lower match costs a penalty. A buzzer that has drifted by 1.5% has 0.37; a masked one has only its pitch to show.
_DRIFTED, _MASKED_PITCH = 0.35, 0.2

_TINY = np.float32(1e-12)  # keeps digital silence from dividing by zero
_TERMS = np.dtype(
    [(name, np.float32) for name in ("threshold", "under_talk", "tonal", "penalty", "pitch_weight", "impurity")]
)


class Rule(msgspec.Struct, frozen=True):
    """The fitted numbers, in units of a head's score. `earmark.training.rule` makes them."""

    threshold: float
    tonal_share: float  # a machine repeats itself, so its threshold lies this far on towards its self-score
    talk_gap: float  # under talk, the threshold lies this far above what talk scores
    slope: float  # log-odds for each unit of margin


@cache
def _read(path: Path) -> Rule:
    return msgspec.json.decode(path.read_bytes(), type=Rule)


def shipped_rule(views: Views) -> Rule:
    return _read(views.builtin / RULE)


@kernel
def _ramp(value: float, ends: tuple[float, float]) -> float:
    return min(max((value - ends[0]) / (ends[1] - ends[0]), 0.0), 1.0)


@kernel
def _judge(
    now: np.ndarray, before: np.ndarray, cues: np.ndarray, outside: np.ndarray, is_held: np.ndarray, terms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One tick -> each head's claim, which is its score less a penalty for another pitch, and its margin.

    now, before : (n_heads,) scores
    cues : (n_heads + 1,), each head's match of the pitch, and then the talk head's score
    outside : (2, n_heads), the share of the tick's power outside each head's bands: in the noise floor, and in all
    """
    claims, margins, talk = np.empty_like(now), np.empty_like(now), _ramp(cues[-1], _TALK)
    for k in range(len(terms)):
        own = terms[k]
        # A tick before that was unlike the sound counts as no worse than 0, so that an onset is not held back.
        score = now[k] + _CARRY * (max(before[k], 0.0) - now[k])
        # What is not in the noise floor may be a look-alike itself, so it masks only if the pitch is right.
        passing = max(talk, _ramp(outside[1, k], _PASSING_NOISE))
        passing *= 1 - own["pitch_weight"] * (1 - _ramp(cues[k], _IN_TUNE))
        steady = _ramp(outside[0, k], _STEADY_NOISE)
        masking = max(passing, steady, _ramp(own["impurity"], _IMPURE))
        claims[k] = score - own["penalty"] * (1 - _ramp(cues[k], (0.0, _DRIFTED + masking * _MASKED_PITCH)))
        # A masked machine cannot come near its self-score, and its pitch speaks for it: twice in steady noise.
        credit = (masking + steady) * _PITCH_CREDIT * own["pitch_weight"]
        margin = claims[k] - own["threshold"] - talk * own["under_talk"] + credit
        tonal = (1 - masking) * own["tonal"]
        margins[k] = margin + _HYSTERESIS if is_held[k] else (margin - tonal) / (1 + tonal / _TONAL_SCALE)
    return claims, margins


class HeadScorer:
    """Some heads side by side."""

    def __init__(self, heads: np.ndarray, views: Views, rule: Rule) -> None:
        pitch, (talk_weights, talk_bias) = views.columns[views.pitch], views.talk_head
        self._first_width, self._second = views.first_width, heads["weights"][:, views.first_width :].copy()
        self._gains, self._biases = heads["gain"].copy(), heads["bias"].T.copy()
        self._embeddings = np.vstack([heads["weights"][:, : pitch.start], talk_weights[: pitch.start]])
        self._pitches, self._talk_bias = heads["weights"][:, pitch].copy(), np.float32(talk_bias)
        self._other_bands = (~heads["bands"]).astype(np.float32)
        own, by_rule = heads["self_score"].T, ~heads["is_exemplar"]
        self._terms = terms = np.zeros(own.shape, _TERMS)
        terms["threshold"] = np.where(by_rule, rule.threshold, heads["threshold"].T)
        terms["under_talk"] = by_rule * (heads["talk_score"].T + rule.talk_gap - rule.threshold).clip(-_TALK_CREDIT)
        terms["tonal"] = by_rule * rule.tonal_share * heads["tonality"] * (own - rule.threshold).clip(0)
        terms["penalty"] = heads["pitch_weight"] * own[0].clip(0)
        terms["pitch_weight"], terms["impurity"] = by_rule * heads["pitch_weight"], 1 - heads["purity"]

    @property
    def thresholds(self) -> np.ndarray:
        """(n_heads,): of the last stage, for a start in a quiet room."""
        return self._terms["threshold"][-1] + self._terms["tonal"][-1]

    def first_stage(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The encoders' scores, (n_ticks, n_heads), and the cues that `judge` needs."""
        split = self._embeddings.shape[1]
        products = row_products(rows[:, :split], self._embeddings)
        matches = row_products(rows[:, split : self._first_width], self._pitches)
        return products[:, :-1] + self._biases[0], np.concatenate([matches, products[:, -1:] + self._talk_bias], 1)

    def second_stage(self, first: np.ndarray, yamnet: np.ndarray) -> np.ndarray:
        """The scores of all views, from the first stage's and from YAMNet's features of the same ticks."""
        products = row_products(yamnet[:, : self._second.shape[1]], self._second)
        return (first - self._biases[0]) * self._gains + products + self._biases[1]

    def outside(self, levels: Levels, is_masked: bool) -> np.ndarray:
        """For `judge`. Talk or an open event masks any other sound, whatever bands they share."""
        power = levels.hops.sum(0) / np.float32(len(levels.hops))
        shares = row_products(np.array([levels.short_floor, power]), self._other_bands) / (power.sum() + _TINY)
        shares[1] += is_masked
        return shares

    def judge(
        self,
        now: np.ndarray,
        before: np.ndarray,
        cues: np.ndarray,
        outside: np.ndarray,
        is_held: np.ndarray,
        stage: int,
    ) -> tuple[np.ndarray, np.ndarray]:
        """One tick's claims and margins."""
        return _judge(now, before, cues, outside, is_held, self._terms[stage])

    def replay(self, rows: np.ndarray, ticks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each stage's claims, (n_stages, n_ticks, n_heads), and the last one's margins for a start in a quiet room."""
        first, cues = self.first_stage(rows)
        stages = [first, self.second_stage(first, rows[:, self._first_width :])] if self._second.size else [first]
        follows = (np.diff(ticks, prepend=ticks[0]) == 1)[:, None]
        quiet, closed = np.zeros((2, len(self._gains)), np.float32), np.zeros(len(self._gains), bool)
        judged = np.array(
            [
                [self.judge(now[k], before[k], cues[k], quiet, closed, stage) for k in range(len(rows))]
                for stage, (now, before) in enumerate((now, follows * np.roll(now, 1, 0)) for now in stages)
            ]
        )
        return judged[:, :, 0], judged[-1, :, 1]
