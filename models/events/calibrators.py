"""Small trained models that turn the heads' scores, and facts about the class and the moment, into log-odds.

Each is shifted so that 0 is the default threshold. `earmark.training.calibration` makes them.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ...kernels.perceptron import perceptron
from ...kernels.products import row_products
from ...kernels.timing import TICK_HOPS
from .bank import read_arrays
from .front_end import LOOK_BACK, Features

N_CONTEXT = 10
_TINY = np.float32(1e-12)
_TREBLE, _PRESENCE = slice(54, 62), slice(38, 46)  # bands that a camera drops, and the last that it keeps


@dataclass(frozen=True)
class Calibrator:
    layers: tuple[np.ndarray, ...]

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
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


def context(features: Features, bands: np.ndarray) -> np.ndarray:
    """(n_ticks, n_classes, N_CONTEXT): how far the sound stands out in each class's `bands`, and what else sounds."""
    last = slice(TICK_HOPS - 1, None, TICK_HOPS)
    loudest, earlier = np.maximum(features.levels[::2], features.levels[1::2]), LOOK_BACK // TICK_HOPS
    now, floor, typical = loudest[earlier:], features.long_floors[last], features.typical
    spectra = now, loudest[earlier - 1 : -1], loudest[earlier - 2 : -2], typical, features.short_floors[last], floor
    powers = row_products(np.concatenate(spectra), bands).reshape(len(spectra), len(now), len(bands)) + _TINY
    added = np.maximum(now - floor, 0)
    out = np.empty((N_CONTEXT, len(now), len(bands)), np.float32)
    out[:5] = powers[:-1] / powers[-1]
    out[5] = (now.sum(1) / floor.sum(1))[:, None]
    out[6] = np.sqrt(typical / floor).mean(1, keepdims=True)
    out[7] = (floor[:, _PRESENCE].sum(1) / floor[:, _TREBLE].sum(1))[:, None]
    out[:8] = np.log(out[:8].clip(0.1, 3e4))
    # The cosine between the class's spectrum and what has been added to the room's.
    out[8] = row_products(np.sqrt(added / (added.sum(1, keepdims=True) + _TINY)), bands) / np.sqrt((bands**2).sum(1))
    out[9] = np.sqrt(features.pitches.sum(1, keepdims=True))
    return np.ascontiguousarray(out.transpose(1, 2, 0))
