"""Random choices that stay close to each other across the takes of one family."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")


class Sampler:
    """`family` draws the same for every take, so how often it is used must never depend on `take`."""

    def __init__(self, family: int, take: int) -> None:
        self.family = np.random.default_rng([1, family])
        self.take = np.random.default_rng([2, family, take])
        # Some families are one object heard again, and others a broad kind of sound.
        self.variability = self.family.uniform(0.3, 1.6)

    def between(self, low: float, high: float, jitter: float = 0.08) -> float:
        """Uniform over families; takes differ by about `jitter` of the range."""
        return float(self.several(1, low, high, jitter)[0])

    def scale(self, low: float, high: float, jitter: float = 0.06) -> float:
        """As `between`, on a logarithmic scale."""
        return float(np.exp(self.between(np.log(low), np.log(high), jitter)))

    def several(self, count: int, low: float, high: float, jitter: float = 0.08) -> np.ndarray:
        place = self.family.random(count) + self.take.normal(0, jitter * self.variability, count)
        return low + (high - low) * place.clip(0, 1)

    def chance(self, probability: float) -> bool:
        return bool(self.family.random() < probability)

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.family.integers(len(options)))]

    def noise(self, n_samples: int) -> np.ndarray:
        return self.take.standard_normal(n_samples, np.float32)
