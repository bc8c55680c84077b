"""Small trained models that turn the heads' scores, and facts about the class and the moment, into log-odds.

Each is shifted so that 0 is the default threshold. `earmark.training.calibration` makes them.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ....kernels.perceptron import check_layers, perceptron
from ..encoding.bank import read_arrays


@dataclass(frozen=True)
class Calibrator:
    layers: tuple[np.ndarray, ...]

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        check_layers(inputs.shape[1], *self.layers)
        return perceptron(inputs, *self.layers)


@dataclass(frozen=True)
class Calibrators:
    first: Calibrator  # of the first stage alone
    second: Calibrator  # of both stages
    label: Calibrator
    doubt: tuple[float, float]  # between these log-odds of the first stage, YAMNet is asked

    def save(self, path: Path) -> None:
        layers = [layer for one in (self.first, self.second, self.label) for layer in one.layers]
        np.savez(path, *layers, doubt=np.array(self.doubt))


@cache
def read_calibrators(path: Path) -> Calibrators:
    *layers, doubt = read_arrays(path, *(f"arr_{k}" for k in range(9)), "doubt")
    first, second, label = (Calibrator(tuple(layers[k : k + 3])) for k in (0, 3, 6))
    return Calibrators(first, second, label, tuple(doubt.tolist()))
