"""A class's detector and threshold, from its takes against everything that it is not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...kernels.logistic import fit_logistic
from ...kernels.products import unit_rows
from ...kernels.salience import PITCH_BINS
from .detector import Detector, Panel
from .encoders import Encoder, Encoders
from .study import Study

# The cost of one negative window, where all the positives together cost 1, and how many of the nearest are used.
_BANK_COST, _BANK_ROWS = 1e-3, 2000
_OWN_COST, _OWN_ROWS = 2e-3, 660
_COUNTER_COST = 0.5  # of all the counter-examples together
_PENALTY, _PITCH_PENALTY, _VETO_PENALTY = 0.1, 0.3, 0.02

# Shares of the bank's sounds, from the top. The very top is left out: it may well hold the taught kind of sound.
_RARE, _COMMON = (0.008, 0.02), (0.056, 0.112)
_LOG_ODDS = 1.8  # from the common sounds to the rare ones
_LOWEST_BAR = 0.38  # log-odds above the rare sounds
_JOINED_RELIEF = 1.1  # encoders err on different sounds, so their mean needs a lower bar

# How far the bar then climbs towards the takes' own score. Heard alone, one and the same sound matches closely, and a
# high bar keeps its look-alikes out. Mixed with another it cannot match so well.
_LOOSE_CLIMB, _CROWDED_CLIMB = 0.41, 0.35
_ALONE_CLIMBS = (0.56, 0.75)  # without and with a steady pitch: beeps vary least, and have the most look-alikes
# No one window matches the whole of a long, varied sound, so a loose class's bar falls as its takes get longer.
_USUAL_TICKS, _FALL_A_DOUBLING = 3.7, 0.4
_VETO_CLIMB = 0.3  # from the score of what is vetoed
_VETO_GAP = 0.3  # any nearer to the takes' score, it is the very same sound


@dataclass(frozen=True)
class _Windows:
    rows: np.ndarray  # (n, n_features)
    costs: np.ndarray  # (n,)


def fit_detector(
    takes: Sequence[Study],
    counter_examples: Sequence[Study],
    background: Sequence[Study],
    other_classes: Sequence[Sequence[Study]],
    encoders: Encoders,
) -> Detector:
    """Throughout, a head is its weights and then its bias."""
    edges, no_rows = encoders.edges, takes[0].features[:0]
    positives, counters = _weighed(takes, no_rows), _weighed(counter_examples, no_rows)
    tonality = float(np.interp(np.linalg.norm(positives.costs @ positives.rows[:, edges[-1] : -1]), [0.7, 0.9], [0, 1]))
    # With nothing to compare one take with, a steady pitch is the best sign of a machine.
    positives, tightness = _compared(positives, takes, edges[-1]) if len(takes) > 1 else (positives, tonality)
    others = [*background, *(study for studies in other_classes for study in studies)]
    own = np.concatenate([no_rows, *(study.features[::2] for study in others)], dtype=np.float32)

    head = np.zeros(no_rows.shape[1] + 1, np.float32)
    for k, encoder in enumerate(encoders.members):
        columns = np.r_[edges[k] : edges[k + 1], edges[-1] : edges[-1] + PITCH_BINS]
        wanted, unwanted = (_Windows(part.rows[:, columns], part.costs) for part in (positives, counters))
        head[np.append(columns, -1)] += _fit_head(wanted, unwanted, own[:, columns], encoder, tightness)
    head /= len(encoders.members)
    head[-1] -= _LOWEST_BAR - _JOINED_RELIEF * (len(encoders.members) > 1)

    alone, crowded = _bars(head, takes, tightness, tonality)
    rivals = [studies[0] for studies in other_classes] if tightness > 0.5 else []
    head[-1] -= crowded
    heads = np.stack([head, _fit_veto(head, positives, [*counter_examples, *rivals], takes)])
    return Detector(
        weights=heads[:, :-1],
        biases=heads[:, -1] - [alone - crowded, 0],
        relief=np.array(alone - crowded),
        pause_s=np.array(max(take.pause_s for take in takes)),
        bands=np.sqrt(np.mean([take.bands for take in takes], 0)),
    )


def rate_study(detector: Detector, study: Study) -> np.ndarray:
    """The highest confidence in each replay."""
    return study.peaks(Panel([detector]).confidences(study.features)[:, 0])


def _weighed(studies: Sequence[Study], no_rows: np.ndarray) -> _Windows:
    """Each study counts the same, and within it the windows that hold most of the sound. The costs add up to 1."""
    rows = np.concatenate([no_rows, *(study.features for study in studies)], dtype=np.float32)
    costs = [study.shares**2 / (study.shares**2).sum() / len(studies) for study in studies if len(study.shares)]
    return _Windows(rows, np.concatenate([np.empty(0), *costs]))


def _compared(windows: _Windows, takes: Sequence[Study], width: int) -> tuple[_Windows, float]:
    """The takes' windows weighed anew, and the class's tightness: 1 for one and the same sound, 0 for a kind."""
    means = unit_rows(np.stack([take.shares @ take.features[:, :width].astype(np.float32) for take in takes]))
    others = np.repeat((means.sum(0) - means) / (len(takes) - 1), [len(take.shares) for take in takes], 0)
    # What a take shares with the others is the class. The rest is whatever else was recorded.
    agreement = (unit_rows(windows.rows[:, :width]) * others).sum(1)
    costs = windows.costs * np.exp(5 * agreement)
    likeness = (means @ means.T)[np.triu_indices(len(takes), 1)].mean()
    return _Windows(windows.rows, costs / costs.sum()), float(np.interp(likeness, [0.55, 0.9], [0, 1]))


def _separate(positives: _Windows, negatives: Sequence[_Windows], penalties: np.ndarray) -> np.ndarray:
    rows = np.concatenate([part.rows for part in (positives, *negatives)])
    costs = np.concatenate([part.costs for part in (positives, *negatives)])
    return fit_logistic(rows, np.where(np.arange(len(rows)) < len(positives.rows), 1, -1), costs, penalties)[:-1]


def _fit_head(
    positives: _Windows, counters: _Windows, own: np.ndarray, encoder: Encoder, tightness: float
) -> np.ndarray:
    """Scaled by the bank: 0 for its rare sounds, and in units of log-odds."""
    bank, firsts = encoder.bank
    # A kind of sound must not be learnt by heart; one sound may be.
    penalties = np.repeat([_PENALTY, _PITCH_PENALTY], [encoder.width, PITCH_BINS]) * 0.1**tightness
    guess = (positives.costs @ positives.rows / penalties).astype(np.float32)
    negatives = [_Windows(counters.rows, counters.costs * _COUNTER_COST)]
    for rows, most, cost in ((bank, _BANK_ROWS, _BANK_COST), (own, _OWN_ROWS, _OWN_COST)):
        nearest = rows[np.argsort(rows @ guess)[-most:]]
        negatives.append(_Windows(nearest, np.full(len(nearest), cost)))
    weights = _separate(positives, negatives, penalties)
    ranked = np.sort(np.maximum.reduceat(bank @ weights, firsts))[::-1]
    rare, common = (ranked[int(a * len(ranked)) : int(b * len(ranked)) + 1].mean() for a, b in (_RARE, _COMMON))
    return np.append(weights, -rare) * (_LOG_ODDS / (rare - common + 1e-6))


def _score(head: np.ndarray, studies: Sequence[Study], quantile: float = 0.5) -> float:
    """Of the studies' replays, each at its peak."""
    peaks = [study.peaks(study.features.astype(np.float32) @ head[:-1]) for study in studies]
    return float(np.quantile(np.concatenate(peaks), quantile) + head[-1])


def _bars(head: np.ndarray, takes: Sequence[Study], tightness: float, tonality: float) -> tuple[float, float]:
    """The score that a sound needs when it is heard alone, and when it is mixed with others."""
    typical = max(0, _score(head, takes))
    climbs = np.interp(tonality, [0, 1], _ALONE_CLIMBS), _CROWDED_CLIMB
    ticks = np.mean([len(take.replays) / len(set(take.replays)) for take in takes])
    loose_bar = typical * _LOOSE_CLIMB - _FALL_A_DOUBLING * np.log2(
        np.clip(ticks / _USUAL_TICKS, 0.5, min(len(takes), 2.5))
    )
    alone, crowded = (loose_bar + tightness * (typical * climb - loose_bar) for climb in climbs)
    return float(alone), float(min(alone, crowded))


def _fit_veto(head: np.ndarray, positives: _Windows, counters: Sequence[Study], takes: Sequence[Study]) -> np.ndarray:
    """A second head that only tells the class from the known other sounds that the first would let through.

    Pushing the first head away from them would cost the class the sounds that lie between.
    """
    passing = [study.only(study.features @ head[:-1] + head[-1] > -_LOG_ODDS / 2) for study in counters]
    passers = [replace(study, shares=np.ones_like(study.shares)) for study in passing if len(study.shares)]
    if not passers:
        return head
    penalties = np.full(len(head) - 1, _VETO_PENALTY)
    veto = np.append(_separate(positives, [_weighed(passers, positives.rows[:0])], penalties), np.float32(0))
    veto[-2] = 0  # how busy the room happened to be says nothing of the sound
    low, high = _score(veto, passers, 0.8), _score(veto, takes)
    if high - low < _VETO_GAP:
        return head
    veto[-1] = -(low + _VETO_CLIMB * (high - low))
    return veto * np.float32(max(1, _score(head, takes)) / (high + veto[-1]))  # so that it does not cap the confidence
