"""The streaming stage: whole ticks in, starts and ends out."""

from collections.abc import Mapping

import numpy as np

from ...kernels.products import row_products
from ..decisions import EndReason, EventEnd, EventStart
from .detector import ClassSettings, Panel
from .encoders import Encoders, features
from .hearing import N_BANDS, Hearing, Tail
from .occurrences import LOOK_BACK, Occurrences


class EventStage:
    """`confidences` is (n_hops, n_classes), for the last push."""

    def __init__(self, encoders: Encoders, watches: Mapping[str, ClassSettings]) -> None:
        self._encoders, self._watches = encoders, watches
        self.reset()

    def reset(self) -> None:
        self._hearing, self._streams = Hearing(), self._encoders.streams()
        self._levels = Tail(LOOK_BACK, (N_BANDS,))
        self._last_levels = np.zeros(N_BANDS, np.float32)
        self._hops = 0
        self._watch(self._watches)

    def _watch(self, watches: Mapping[str, ClassSettings]) -> None:
        detectors = [watch.detector for watch in watches.values()]
        self._watches = watches
        self._classes = [Occurrences(name, watch) for name, watch in watches.items()]
        self._panel = Panel(detectors)
        self._bands = np.array([detector.bands for detector in detectors], np.float32)
        self._thresholds = np.array([one.threshold for one in self._classes])
        self._standing = np.zeros(len(watches), np.float32)
        self._busy: set[int] = set()
        self.confidences = np.zeros((0, len(watches)), np.float32)

    def rewatch(self, watches: Mapping[str, ClassSettings]) -> list[EventEnd]:
        """Change the classes without forgetting the recent audio."""
        ends, old = self.close("reload"), {one.name: one for one in self._classes}
        standing = dict(zip(old, self._standing, strict=True))
        self._watch(watches)
        for k, one in enumerate(self._classes):
            if one.name in old:
                one.carry_on_from(old[one.name], float(self._bands[k] @ self._last_levels))
                self._busy.add(k)
                self._standing[k] = standing[one.name]
        return ends

    def close(self, reason: EndReason) -> list[EventEnd]:
        return [end for one in self._classes if (end := one.close(self._hops, reason))]

    def push(self, samples: np.ndarray, power: np.ndarray) -> list[EventStart | EventEnd]:
        heard = self._hearing.push(samples, power)
        self.confidences = np.zeros((len(heard.levels), len(self._classes)), np.float32)
        if len(heard.awake):
            self.confidences[heard.awake] = self._panel.confidences(features(heard, self._streams))
        else:
            for stream in self._streams:
                stream.push(heard)
        # A tick's verdict stands until the next one's.
        self.confidences[0], self.confidences[2::2] = self._standing, self.confidences[1:-1:2]
        self._standing = self.confidences[-1]
        levels = self._levels.push(heard.levels)
        first, self._hops, self._last_levels = self._hops, self._hops + len(heard.levels), levels[-1]
        firing = self.confidences >= self._thresholds
        if not self._busy and not firing.any():
            return []
        return self._decide(first, firing, row_products(levels, self._bands), row_products(heard.floors, self._bands))

    def _decide(
        self, first: int, firing: np.ndarray, levels: np.ndarray, floors: np.ndarray
    ) -> list[EventStart | EventEnd]:
        decisions = []
        for hop, any_fires in enumerate(firing.sum(1).tolist()):
            for k in sorted(self._busy.union(firing[hop].nonzero()[0].tolist()) if any_fires else self._busy):
                one, recent = self._classes[k], levels[hop : hop + LOOK_BACK + 1, k]
                # A floor is a minimum: the room's mean power lies about half as high again.
                if decision := one.step(
                    first + hop, float(self.confidences[hop, k]), recent, 1.5 * float(floors[hop, k])
                ):
                    decisions.append(decision)
                (self._busy.add if one.is_busy else self._busy.discard)(k)
        return decisions
