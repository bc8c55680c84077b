"""Follows a stream and says when its scene changes."""

import math
from collections.abc import Mapping

import numpy as np

from ...kernels.change_points import ChangePoints, window_means
from ...kernels.timing import HOP, HOP_FRAMES
from ..decisions import SceneChange
from .features import MFCC, FeatureStream
from .model import SceneModel
from .priors import ScenePriors, shipped_priors
from .scorer import SceneScorer, log_probabilities
from .tracker import MEMORY_HOPS, SHORTEST_HOPS, UNKNOWN, SceneTracker
from .views import VIEWS

_STEP_HOPS = 4  # between judgements: 0.96 s
_SEGMENTED = slice(0, VIEWS["lda"].stop)
_SEGMENT_PENALTY = 2.0


class SceneStage:
    """Once a second, scores the audio since the last change point, and lets a SceneTracker decide.

    `confidences`, (n_hops, n_scenes), holds each scene's probability at each hop of the last push. After a reset, the
    first scene that is decided is announced, even if it is "unknown".
    """

    def __init__(self, models: Mapping[str, SceneModel], priors: ScenePriors | None = None) -> None:
        self._priors = priors or shipped_priors()
        self._forget()
        self.set_classes(models)

    def reset(self) -> None:
        self._forget()
        self._rescore()

    def _forget(self) -> None:
        self._features = FeatureStream()
        self._waiting: list[np.ndarray] = []
        self._n_hops = 0
        # An open segment may be shorter than is judged, so that a window is not judged while it straddles a change.
        self._change_points = ChangePoints(_SEGMENTED.stop, _SEGMENT_PENALTY, SHORTEST_HOPS, SHORTEST_HOPS - _STEP_HOPS)
        self._tracker = SceneTracker()
        self._recent = np.empty((0, MFCC.stop), np.float32)  # the features of the latest hops that were heard
        self._recent_hops = self._run_lengths = np.empty(0, np.int64)

    def _rescore(self) -> None:
        self._scorer.reset()
        self._observations = self._scorer.observe(self._recent)
        self._latest = np.zeros(len(self._names) - 1, np.float32)
        self.confidences = np.empty((0, len(self._latest)), np.float32)

    def set_classes(self, models: Mapping[str, SceneModel]) -> None:
        """Judge by other models from now on, starting with the audio that was last heard."""
        self._names = [*models, UNKNOWN]
        self._scorer = SceneScorer(list(models.values()), self._priors)
        if self._tracker.current and self._tracker.current not in self._names:
            self._tracker = SceneTracker(self._n_hops + sum(map(len, self._waiting)) // HOP_FRAMES)
        self._rescore()

    def push(self, power: np.ndarray) -> list[SceneChange]:
        """Whole hops of spectra, (n_hops * HOP_FRAMES, BINS)."""
        n_waiting, n_new = sum(map(len, self._waiting)) // HOP_FRAMES, len(power) // HOP_FRAMES
        self._waiting.append(power)
        if self._n_hops % _STEP_HOPS + n_waiting + n_new < _STEP_HOPS:  # a call costs more than a hop does
            self.confidences = self._latest[None].repeat(n_new, 0)
            return []
        gathered, self._waiting = np.concatenate(self._waiting) if n_waiting else power, []
        changes = self.push_features(*self._features.push(gathered))
        self.confidences = self.confidences[n_waiting:]
        return changes

    def push_features(self, features: np.ndarray, heard: np.ndarray) -> list[SceneChange]:
        """What a FeatureStream gives."""
        first, self._n_hops = self._n_hops, self._n_hops + len(heard)
        self.confidences = self._latest[None].repeat(len(heard), 0)
        steps = np.arange(first - first % _STEP_HOPS + _STEP_HOPS, self._n_hops + 1, _STEP_HOPS)
        hops, observations, run_lengths = self._observe(features, first + np.flatnonzero(heard))
        stops = hops.searchsorted(steps)
        lengths = np.append(0, run_lengths)[stops]
        silences = steps - np.append(0, hops + 1)[stops]
        judged = (lengths >= SHORTEST_HOPS) & (silences < _STEP_HOPS)
        counts = np.minimum(lengths[judged], MEMORY_HOPS)
        evidence = self._scorer.evidence(window_means(observations, stops[judged], counts), counts)
        logs = log_probabilities(evidence, self._priors.calibrator)
        windows = zip(logs.tolist(), np.exp(logs[:, :-1]), hops[stops[judged] - counts].tolist(), strict=True)
        changes = []
        for now, is_judged, silence in zip(steps.tolist(), judged.tolist(), silences.tolist(), strict=True):
            if is_judged:
                log, probabilities, start = next(windows)
                by_name = dict(zip(self._names, log, strict=True))
                changed = self._tracker.update(by_name, start, now)
            elif silence >= SHORTEST_HOPS:
                by_name, probabilities = {UNKNOWN: 0.0}, np.zeros_like(self._latest)
                changed = self._tracker.update_silent(now - silence, now)
            else:
                continue
            self.confidences[now - first - 1 :] = self._latest = probabilities.astype(np.float32)
            if changed and (name := self._tracker.current):
                at, confidence = self._tracker.since * HOP, math.exp(by_name[name])
                changes.append(SceneChange(name=name, confidence=confidence, at_sample=at, decided_sample=now * HOP))
        return changes

    def _observe(self, features: np.ndarray, hops: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The indices, observations and run lengths of the recent hops that were heard, and of these."""
        new = self._scorer.observe(features)
        restarts = np.diff(hops, prepend=self._recent_hops[-1:] if len(self._recent_hops) else 0) > SHORTEST_HOPS
        run_lengths = np.concatenate([self._run_lengths, self._change_points.push(new[:, _SEGMENTED], restarts)])
        hops, observations = np.concatenate([self._recent_hops, hops]), np.concatenate([self._observations, new])
        self._recent = np.concatenate([self._recent, features[-MEMORY_HOPS:]])[-MEMORY_HOPS:]
        self._recent_hops, self._observations, self._run_lengths = (
            rows[-MEMORY_HOPS:] for rows in (hops, observations, run_lengths)
        )
        return hops, observations, run_lengths
