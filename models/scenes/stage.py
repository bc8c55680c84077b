"""Follows a stream and says when its scene changes."""

from collections.abc import Mapping

import numpy as np

from ...kernels.change_points import HISTORY_HOPS, LASTING_HOPS, ChangePoints
from ...kernels.texture import floors
from ...kernels.timing import HOP, HOP_FRAMES
from ..decisions import SceneChange
from .evidence import SceneScorer, log_chances
from .fitting import UNKNOWN
from .model import SceneModel
from .priors import shipped_priors
from .space import N_BANDS, FeatureStream, is_silent

# The log odds by which another scene must beat the current one within a stay.
_LOYALTY = 3.0
# At the start of a stay a slight lead is enough. Later, what a lead exceeds it by adds up, second by second.
_SLIGHT, _PATIENCE = 0.7, 12.0
_MOSTLY = 0.9  # a stay with this share of digital silence is no scene


class SceneStage:
    """`confidences`, (n_hops, n_scenes), holds each scene's probability at each hop of the last push.

    After a reset or a rewatch, the first scene that is decided is announced, even if it is "unknown".
    """

    def __init__(self, models: Mapping[str, SceneModel]) -> None:
        self._priors = shipped_priors()
        self._adopt(models)
        self.reset()

    def reset(self) -> None:
        self._features = FeatureStream()
        self._n_hops = 0
        self._recent: list[np.ndarray] = []
        self._waiting: list[np.ndarray] = []
        self._forget()

    def rewatch(self, models: Mapping[str, SceneModel]) -> None:
        """Judge by other models from now on, starting with the audio that was last heard."""
        self._adopt(models)
        self._forget()
        for features in self._recent:
            self._decide(features, first_hop=0)
        self._announced: int | None = None

    def push(self, power: np.ndarray) -> list[SceneChange]:
        """Whole hops of spectra, (n_hops * HOP_FRAMES, BINS)."""
        self._waiting.append(power)
        if (
            sum(map(len, self._waiting)) < self._change_points.hops_to_wait * HOP_FRAMES
        ):  # a call costs more than a hop does
            self.confidences = self._chances[None].repeat(len(power) // HOP_FRAMES, 0)
            return []
        gathered, self._waiting = np.concatenate(self._waiting) if len(self._waiting) > 1 else power, []
        changes = self.push_features(self._features.push(gathered))
        self.confidences = self.confidences[(len(gathered) - len(power)) // HOP_FRAMES :]
        return changes

    def push_features(self, features: np.ndarray) -> list[SceneChange]:
        self._recent = [np.concatenate([*self._recent, features])[-HISTORY_HOPS:]]
        self._n_hops += len(features)
        return self._decide(features, self._n_hops - len(features))

    def _adopt(self, models: Mapping[str, SceneModel]) -> None:
        self._names = [*models, UNKNOWN]
        self._scorer = SceneScorer(list(models.values()), self._priors.space, self._priors.anywhere)

    def _forget(self) -> None:
        self._scorer.reset()
        self._change_points = ChangePoints(len(self._priors.space.basis))
        self._current: int | None = None
        self._doubt = 0.0
        self._announced = None
        self._chances = np.zeros(len(self._names) - 1, np.float32)
        self.confidences = np.empty((0, len(self._chances)), np.float32)

    def _decide(self, features: np.ndarray, first_hop: int) -> list[SceneChange]:
        self.confidences = self._chances[None].repeat(len(features), 0)
        rows = np.column_stack([self._scorer.observe(features), is_silent(features)])
        reports = self._change_points.push(rows, floors(features, N_BANDS))
        if not len(reports.hops):
            return []
        ratios = self._priors.verdict(self._scorer.evidence(reports.means[:, :-1], reports.counts))
        ratios[reports.means[:, -1] > _MOSTLY] = -np.inf
        logs = log_chances(ratios)
        changes = []
        for hop, fresh, log, chances in zip(
            reports.hops.tolist(), reports.fresh, logs.tolist(), np.exp(logs), strict=True
        ):
            best = log.index(max(log))
            lead = np.inf if self._current is None else log[best] - log[self._current]
            self._doubt = max(0.0, self._doubt + lead - _SLIGHT)
            if lead > (_SLIGHT if fresh else _LOYALTY) or self._doubt > _PATIENCE:
                self._current, self._doubt = best, 0.0
            self.confidences[hop:] = self._chances = chances[:-1].astype(np.float32)
            if (current := self._current) is not None and current != self._announced:
                self._announced, heard = current, first_hop + hop + 1
                changes.append(
                    SceneChange(
                        name=self._names[current],
                        confidence=float(chances[current]),
                        at_sample=(heard - LASTING_HOPS) * HOP,
                        decided_sample=heard * HOP,
                    )
                )
        return changes
