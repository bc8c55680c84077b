"""Follows a stream and says when its scene changes."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from ...kernels.change_points import ChangePoints, window_means
from ...kernels.timing import HOP, HOP_FRAMES
from ..decisions import UNKNOWN_SCENE, SceneChange
from .embeddings import SceneEncoder
from .features import MFCC, FeatureStream
from .model import SceneModel
from .priors import shipped_priors
from .scorer import SceneScorer, log_probabilities
from .tracker import MEMORY_HOPS, SHORTEST_HOPS, SceneTracker
from .views import VIEWS

_STEP_HOPS = 4  # between judgements: 0.96 s
_SEGMENTED = slice(0, VIEWS["lda"].stop)
_SEGMENT_PENALTY = 2.0


class SceneStage:
    """Once a second, scores the audio since the last change point, and lets a SceneTracker decide.

    `confidences`, (n_hops, n_scenes), holds each scene's probability at each hop of the last push. After a reset, the
    first scene that is decided is announced, even if it is "unknown".
    """

    def __init__(self, models: Mapping[str, SceneModel], encoder: SceneEncoder) -> None:
        self._encoder, self._priors = encoder, shipped_priors()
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
        # Of the latest hops that were heard: their features, their indices, and the lengths of their segments.
        self._recent: deque[np.ndarray] = deque(maxlen=MEMORY_HOPS)
        self._hops: list[int] = []
        self._run_lengths: list[int] = []

    def _rescore(self) -> None:
        self._scorer.reset()
        self._observations = self._scorer.observe(np.array(self._recent, np.float32).reshape(-1, MFCC.stop))
        self._latest = np.zeros(len(self._names) - 1, np.float32)
        self.confidences = np.empty((0, len(self._latest)), np.float32)

    def set_classes(self, models: Mapping[str, SceneModel]) -> None:
        """Judge by other models from now on, starting with the audio that was last heard."""
        self._names = [*models, UNKNOWN_SCENE]
        self._scorer = SceneScorer(list(models.values()), self._priors)
        if self._tracker.current and self._tracker.current not in self._names:
            self._tracker = SceneTracker(self._n_hops + sum(map(len, self._waiting)) // HOP_FRAMES)
        self._rescore()

    def push(self, samples: np.ndarray, power: np.ndarray) -> list[SceneChange]:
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
        self._observe(features, [hop for hop, is_heard in enumerate(heard.tolist(), first) if is_heard])
        steps = range(first - first % _STEP_HOPS + _STEP_HOPS, self._n_hops + 1, _STEP_HOPS)
        stops = {now: bisect_left(self._hops, now) for now in steps}
        silences = {now: now - (self._hops[stop - 1] + 1 if stop else 0) for now, stop in stops.items()}
        counts = {
            now: min(self._run_lengths[stop - 1], MEMORY_HOPS)
            for now, stop in stops.items()
            if silences[now] < _STEP_HOPS and stop and self._run_lengths[stop - 1] >= SHORTEST_HOPS
        }
        logs, changes = self._judge([stops[now] for now in counts], list(counts.values())), []
        for now in steps:
            if now in counts:
                log = next(logs)
                by_name = dict(zip(self._names, log.tolist(), strict=True))
                self._latest = np.exp(log[:-1], dtype=np.float32)
                changed = self._tracker.update(by_name, self._hops[stops[now] - counts[now]], now)
            elif silences[now] >= SHORTEST_HOPS:
                by_name, self._latest = {UNKNOWN_SCENE: 0.0}, np.zeros_like(self._latest)
                changed = self._tracker.update_silent(now - silences[now], now)
            else:
                continue
            self.confidences[now - first - 1 :] = self._latest
            if changed and (name := self._tracker.current):
                at, confidence = self._tracker.since * HOP, math.exp(by_name[name])
                changes.append(SceneChange(name=name, confidence=confidence, at_sample=at, decided_sample=now * HOP))
        del self._hops[:-MEMORY_HOPS], self._run_lengths[:-MEMORY_HOPS]
        self._observations = self._observations[-MEMORY_HOPS:]
        return changes

    def _observe(self, features: np.ndarray, hops: list[int]) -> None:
        new = self._scorer.observe(features)
        restarts = [later - hop > SHORTEST_HOPS for hop, later in pairwise((self._hops[-1:] or [0]) + hops)]
        self._run_lengths += self._change_points.push(new[:, _SEGMENTED], np.array(restarts, np.bool_)).tolist()
        self._hops += hops
        self._observations = np.concatenate([self._observations, new])
        self._recent.extend(features[-MEMORY_HOPS:])

    def _judge(self, stops: list[int], counts: list[int]) -> Iterator[np.ndarray]:
        """The log probabilities of the windows of these many observations, which end before these."""
        ends, lengths = np.array([stops, counts], np.int64)
        evidence = self._scorer.evidence(window_means(self._observations, ends, lengths), lengths)
        yield from log_probabilities(evidence, self._priors.calibrator)
