"""The 64 mel bands in which events are heard and drawn."""

import numpy as np

from .mel import MelBands

N_BANDS = 64
_MEL = MelBands(N_BANDS, low_hz=50)  # a DC offset leaks no higher than 25 Hz
_WIDTHS = 1 / _MEL.weights.max(1)


def band_power(power: np.ndarray) -> np.ndarray:
    """(n_frames, BINS) -> (n_frames, N_BANDS). Bands are summed, not averaged, so a tone is as strong in any."""
    return _MEL(power) * _WIDTHS
