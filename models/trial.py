"""What the real pipeline makes of one recording."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..kernels.timing import RATE
from .decisions import Decision, EventStart, SceneChange
from .model_set import ModelSet

_SHORTEST_SCENE_S = 20  # shorter audio is repeated, since a scene takes some seconds to decide


@dataclass(frozen=True, slots=True)
class Trial:
    starts: int  # how many times the event started
    span_s: float  # from its first start to its last
    peak: float  # its highest confidence
    is_like_takes: bool = False  # of a counter-example
    is_common: bool = False  # of a take: hearing it needs a threshold that everyday sounds pass too


def _decide(model_set: ModelSet, blocks: Iterable[np.ndarray]) -> tuple[list[Decision], dict[str, float]]:
    """All decisions, and each class's highest confidence."""
    from .pipeline import Pipeline  # loads Numba

    pipeline, decisions = Pipeline(model_set), []
    peaks = np.zeros(len(pipeline.names))
    for block in blocks:
        decisions += pipeline.push(block)
        peaks = np.maximum(peaks, pipeline.confidences.max(0, initial=0))
    return decisions + pipeline.finish(), dict(zip(pipeline.names, peaks.tolist(), strict=True))


def try_out(model_set: ModelSet, blocks: Iterable[np.ndarray]) -> dict[str, Trial]:
    """For each event."""
    decisions, peaks = _decide(model_set, blocks)
    trials = {}
    for name in model_set.events:
        own = [decision for decision in decisions if decision.name == name and not isinstance(decision, SceneChange)]
        starts = [decision.at_sample / RATE for decision in own if isinstance(decision, EventStart)]
        peak = max([peaks[name], *(float(decision.confidence) for decision in own)])
        trials[name] = Trial(len(starts), starts[-1] - starts[0] if starts else 0.0, peak)
    return trials


def scene_shares(model_set: ModelSet, samples: np.ndarray) -> dict[str, float]:
    """The share of the time after the first decision for which each scene is named."""
    samples = np.resize(samples, max(len(samples), _SHORTEST_SCENE_S * RATE))
    decisions, _ = _decide(model_set, [samples])
    changes = [(one.decided_sample, one.name) for one in decisions if isinstance(one, SceneChange)]
    shares: dict[str, float] = defaultdict(float)
    for (start, name), (stop, _) in pairwise([*changes, (len(samples) + 1, "")]):
        shares[name] += (stop - start) / (len(samples) + 1 - changes[0][0])
    return shares
