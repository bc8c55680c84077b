"""What is known of scenes in general before any is taught. training/scene_priors.py learns it."""

import functools
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from ...kernels.hsmm import Hsmm
from ...kernels.products import row_products
from .space import Space

SHIPPED = Path(__file__).with_name("priors.npz")


@dataclass(frozen=True)
class Calibrator:
    """A small network that turns evidence into the log likelihood ratio of "this scene" against "another"."""

    hidden: np.ndarray  # (n_hidden, n_evidence)
    hidden_bias: np.ndarray  # (n_hidden,)
    output: np.ndarray  # (1, n_evidence + n_hidden)
    output_bias: np.ndarray  # ()

    def __call__(self, evidence: np.ndarray) -> np.ndarray:
        """(..., n_evidence) -> (...)."""
        rows = evidence.reshape(-1, evidence.shape[-1])
        bends = np.tanh(row_products(rows, self.hidden) + self.hidden_bias)
        return (
            row_products(np.concatenate([rows, bends], 1), self.output).reshape(evidence.shape[:-1]) + self.output_bias
        )


@dataclass(frozen=True)
class Spread:
    within: np.ndarray  # (n_dims, n_dims), the covariance of directions within a scene


@dataclass(frozen=True)
class ScenePriors:
    space: Space
    spread: Spread
    anywhere: Hsmm  # of all scenes together: what a scene's likelihood is measured against
    verdict: Calibrator

    def save(self, path: Path) -> None:
        parts = asdict(self).items()
        np.savez(path, **{f"{part}.{name}": array for part, arrays in parts for name, array in arrays.items()})

    @classmethod
    def load(cls, path: Path) -> "ScenePriors":
        with np.load(path) as file:
            return cls(
                **{
                    part: kind(**{name: file[f"{part}.{name}"] for name in kind.__annotations__})
                    for part, kind in cls.__annotations__.items()
                }
            )


@functools.cache
def shipped_priors() -> ScenePriors:
    return ScenePriors.load(SHIPPED)
