"""Follows a stream and says when its scene changes."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import pairwise

import numpy as np

from ...kernels.change_points import ChangePoints, window_means
from ...kernels.spectrum import BINS
from ...kernels.timing import HOP, HOP_FRAMES
from ..decisions import UNKNOWN_SCENE, SceneChange
from .embeddings import WINDOW_HOPS, SceneEncoder
from .features import MFCC, FeatureStream, Hops
from .model import SceneModel
from .priors import shipped_priors
from .sampling import SegmentEmbedding, most_typical
from .scorer import SceneScorer
from .tracker import MEMORY_HOPS, SHORTEST_HOPS, SceneTracker
from .views import LDA, N_LDA

_STEP_HOPS = 4  # between judgements: 0.96 s
_SEGMENT_PENALTY = 2.0


class SceneStage:
    """Once a second, scores the audio since the last change point, and lets a SceneTracker decide.

    `confidences`, (n_hops, n_scenes), holds each scene's probability at each hop of the last push. After a reset, the
    first scene that is decided is announced, even if it is "unknown".
    """

    def __init__(self, models: Mapping[str, SceneModel], encoder: SceneEncoder) -> None:
        self._encoder = encoder
        self._forget()
        self.set_classes(models)

    def reset(self) -> None:
        self._forget()
        self._rescore()

    def _forget(self) -> None:
        self._features = FeatureStream()
        self._waiting: list[tuple[np.ndarray, np.ndarray]] = []
        self._n_hops = self._n_heard = 0
        # An open segment may be shorter than is judged, so that a window is not judged while it straddles a change.
        self._change_points = ChangePoints(N_LDA, _SEGMENT_PENALTY, SHORTEST_HOPS, SHORTEST_HOPS - _STEP_HOPS)
        self._tracker, self._embedding = SceneTracker(), SegmentEmbedding(self._encoder)
        self._last_audio = [np.empty((0, HOP), np.float32), np.empty((0, HOP_FRAMES, BINS), np.float32)]
        # Of the latest hops that were heard: their features, their indices, and the lengths of their segments.
        self._recent: deque[np.ndarray] = deque(maxlen=MEMORY_HOPS)
        self._hops: list[int] = []
        self._run_lengths: list[int] = []

    @property
    def _n_waiting(self) -> int:
        return sum(len(samples) for samples, _ in self._waiting) // HOP

    def _rescore(self) -> None:
        self._scorer.reset()
        self._observations = self._scorer.observe(np.array(self._recent, np.float32).reshape(-1, MFCC.stop))
        self._latest = np.zeros(len(self._names) - 1, np.float32)
        self.confidences = np.empty((0, len(self._latest)), np.float32)

    def set_classes(self, models: Mapping[str, SceneModel]) -> None:
        """Judge by other models from now on, starting with the audio that was last heard."""
        self._names = [*models, UNKNOWN_SCENE]
        self._scorer = SceneScorer(list(models.values()), shipped_priors(), self._encoder)
        if self._tracker.current and self._tracker.current not in self._names:
            self._tracker = SceneTracker(self._n_hops + self._n_waiting)
        self._rescore()

    def push(self, samples: np.ndarray, power: np.ndarray) -> list[SceneChange]:
        """Whole hops of samples, and their spectra, (n_hops * HOP_FRAMES, BINS)."""
        n_waiting, n_new = self._n_waiting, len(samples) // HOP
        self._waiting.append((samples, power))
        if self._n_hops % _STEP_HOPS + n_waiting + n_new < _STEP_HOPS:  # a call costs more than a hop does
            self.confidences = self._latest[None].repeat(n_new, 0)
            return []
        if n_waiting:
            samples, power = map(np.concatenate, zip(*self._waiting, strict=True))
        self._waiting = []
        changes = self.push_hops(self._features.push(samples, power))
        self.confidences = self.confidences[n_waiting:]
        return changes

    def push_hops(self, hops: Hops) -> list[SceneChange]:
        first, self._n_hops = self._n_hops, self._n_hops + len(hops.heard)
        self.confidences = self._latest[None].repeat(len(hops.heard), 0)
        self._observe(hops.features, [hop for hop, is_heard in enumerate(hops.heard.tolist(), first) if is_heard])
        steps = range(first - first % _STEP_HOPS + _STEP_HOPS, self._n_hops + 1, _STEP_HOPS)
        stops = {now: bisect_left(self._hops, now) for now in steps}
        silences = {now: now - (self._hops[stop - 1] + 1 if stop else 0) for now, stop in stops.items()}
        counts = {
            now: min(self._run_lengths[stop - 1], MEMORY_HOPS)
            for now, stop in stops.items()
            if silences[now] < _STEP_HOPS and stop and self._run_lengths[stop - 1] >= SHORTEST_HOPS
        }
        logs, changes = self._judge(hops, [stops[now] for now in counts], list(counts.values())), []
        for now in steps:
            if now in counts:
                if (log := next(logs)) is None:
                    continue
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
        self._observations, self._last_audio = self._observations[-MEMORY_HOPS:], self._audio(hops, len(hops.audio))
        return changes

    def _observe(self, features: np.ndarray, hops: list[int]) -> None:
        new = self._scorer.observe(features)
        restarts = [later - hop > SHORTEST_HOPS for hop, later in pairwise((self._hops[-1:] or [0]) + hops)]
        self._run_lengths += self._change_points.push(new[:, LDA], np.array(restarts, np.bool_)).tolist()
        self._hops += hops
        self._n_heard += len(hops)
        self._observations = np.concatenate([self._observations, new])
        self._recent.extend(features[-MEMORY_HOPS:])

    def _audio(self, hops: Hops, stop: int) -> list[np.ndarray]:
        """The samples and the spectra of the SHORTEST_HOPS before this heard hop of a push."""
        parts = zip(self._last_audio, (hops.audio, hops.power), strict=True)
        return [np.concatenate([old, new[:stop][-SHORTEST_HOPS:]])[-SHORTEST_HOPS:] for old, new in parts]

    def _window(self, hops: Hops, stop: int, mean: np.ndarray) -> list[np.ndarray]:
        """The encoder's window for the segment that has this mean, and ends before this observation."""
        first = most_typical(self._observations[stop - SHORTEST_HOPS : stop, LDA], mean[LDA])
        return [part[first:][:WINDOW_HOPS] for part in self._audio(hops, len(hops.audio) - len(self._hops) + stop)]

    def _judge(self, hops: Hops, stops: list[int], counts: list[int]) -> Iterator[np.ndarray | None]:
        """The log probabilities of the windows of these many observations, which end before these; None to wait."""
        ends, lengths = np.array([stops, counts], np.int64)
        means, embedding = window_means(self._observations, ends, lengths), self._embedding
        logs, is_rated = np.empty((len(stops), len(self._names))), False

        def rate_from(k: int) -> None:
            evidence = self._scorer.evidence(means[k:], lengths[k:], embedding.mean, embedding.n_windows)
            logs[k:] = self._scorer.log_probabilities(evidence)

        for k, stop in enumerate(stops):
            window, now = partial(self._window, hops, stop, means[k]), self._n_heard - len(self._hops) + stop
            if embedding.must_wait(start := now - self._run_lengths[stop - 1], now):
                yield None
                continue
            if embedding.follow(window, start, now) or not is_rated:
                rate_from(k)
                is_rated = True
            current = self._names.index(self._tracker.current) if self._tracker.current else logs[k].argmax()
            if embedding.refine(window, now, math.exp(logs[k, current])):
                rate_from(k)
            yield logs[k]
