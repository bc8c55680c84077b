"""Follows a stream and says when its scene changes."""

from collections.abc import Mapping

import numpy as np

from ...kernels.stays import HISTORY_HOPS, LASTING_HOPS, Reports, Stays
from ...kernels.texture import TextureStream
from ...kernels.timing import HOP, HOP_FRAMES
from ..decisions import SceneChange
from .evidence import Witness, log_chances
from .fitting import UNKNOWN
from .model import SceneModel
from .priors import shipped_priors
from .space import N_BANDS, band_levels, is_silent

# The log odds by which another scene must beat the current one within a stay. At the start of a new stay it is
# less, in proportion to how much the sound changed.
_LOYALTY = 3.0
_MOSTLY = 0.9


class SceneStage:
    """`confidences`, (n_hops, n_scenes), holds each scene's probability at each hop of the last push.

    After a reset or a rewatch, the first scene that is decided is announced, even if it is "unknown".
    """

    def __init__(self, models: Mapping[str, SceneModel]) -> None:
        self._priors = shipped_priors()
        self._texture = TextureStream(N_BANDS)
        self._adopt(models)
        self.reset()

    def reset(self) -> None:
        self._texture.reset()
        self._n_hops = 0
        self._recent: list[np.ndarray] = []
        self._forget()

    def rewatch(self, models: Mapping[str, SceneModel]) -> None:
        """Judge by other models from now on, starting with the audio that was last heard."""
        self._adopt(models)
        self._forget()
        for textures in self._recent if models else ():
            self._decide(self._judge(textures), first_hop=0)
        self._announced = None

    def push(self, power: np.ndarray) -> list[SceneChange]:
        """Whole hops of spectra, (n_hops * HOP_FRAMES, BINS)."""
        first_hop = self._n_hops
        self._n_hops += len(power) // HOP_FRAMES
        if not self._witness:
            self._recent = []
            self.confidences = np.empty((self._n_hops - first_hop, 0), np.float32)
            return []
        return self.push_textures(self._texture.push(band_levels(power)), first_hop)

    def push_textures(self, textures: np.ndarray, first_hop: int) -> list[SceneChange]:
        self._recent = [np.concatenate([*self._recent, textures])[-HISTORY_HOPS:]]
        return self._decide(self._judge(textures), first_hop)

    def _adopt(self, models: Mapping[str, SceneModel]) -> None:
        self._names = [*models, UNKNOWN]
        self._witness = Witness(list(models.values()), self._priors.space, self._priors.anywhere) if models else None

    def _forget(self) -> None:
        if self._witness:
            self._witness.reset()
        self._stays = Stays(self._priors.space.basis.shape[1])
        self._current: int | None = None
        self._announced: int | None = None
        self._chances = np.zeros(len(self._names) - 1, np.float32)
        self.confidences = np.empty((0, len(self._chances)), np.float32)

    def _judge(self, textures: np.ndarray) -> tuple[Reports, np.ndarray]:
        """The reports that these hops lead to, and the log probabilities of the scenes in each."""
        assert self._witness
        self.confidences = self._chances[None].repeat(len(textures), 0)
        reports = self._stays.push(np.column_stack([self._witness.observe(textures), is_silent(textures)]))
        if not len(reports.hops):
            return reports, np.empty((0, len(self._names)))
        ratios = self._priors.verdict(self._witness.evidence(reports.means[:, :-1], reports.counts))
        ratios[reports.means[:, -1] > _MOSTLY] = -np.inf
        return reports, log_chances(ratios)

    def _decide(self, judged: tuple[Reports, np.ndarray], first_hop: int) -> list[SceneChange]:
        reports, logs = judged
        changes = []
        for hop, likeness, log, chances in zip(
            reports.hops.tolist(), reports.likeness, logs.tolist(), np.exp(logs), strict=True
        ):
            best = log.index(max(log))
            if self._current is None or log[best] > log[self._current] + _LOYALTY * max(0, likeness):
                self._current = best
            self.confidences[hop:] = self._chances = chances[:-1].astype(np.float32)
            if self._current != self._announced:
                self._announced, heard = self._current, first_hop + hop + 1
                changes.append(
                    SceneChange(
                        name=self._names[self._current],
                        confidence=float(chances[self._current]),
                        at_sample=(heard - LASTING_HOPS) * HOP,
                        decided_sample=heard * HOP,
                    )
                )
        return changes
