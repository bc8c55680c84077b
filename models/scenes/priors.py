"""What is known of scenes in general before any is taught. training/scene_priors/ learns it."""

import functools
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from ...kernels.hsmm import Hsmm
from ...kernels.products import row_products
from ..events.encoding.manifest import BUILTIN

SHIPPED = BUILTIN / "scene-priors.npz"


@dataclass(frozen=True)
class Linear:
    weights: np.ndarray  # (n_outputs, n_inputs)
    bias: np.ndarray  # (n_outputs,)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return row_products(rows, self.weights) + self.bias


@dataclass(frozen=True)
class Rules:
    """The weights of the scorer's regressions."""

    presence: np.ndarray  # whether a taught scene is heard
    builtin: np.ndarray  # which one, without YAMNet
    yamnet: np.ndarray  # and with it


@dataclass(frozen=True)
class MfccCovariances:
    within: np.ndarray  # of the frames of one recording
    between: np.ndarray  # of the means of one scene's recordings


@dataclass(frozen=True)
class ScenePriors:
    lda: Linear  # of textures: linear discriminant analysis
    covariances: MfccCovariances
    background: Hsmm  # the universal background model, against which a scene's likelihood is measured
    rules: Rules

    def save(self, path: Path) -> None:
        parts = asdict(self).items()
        arrays = {f"{part}.{name}": array for part, fields in parts for name, array in fields.items()}
        np.savez(path, allow_pickle=False, **{name: array.astype(np.float32) for name, array in arrays.items()})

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
