"""Sound for the eyes, so that no step of teaching needs hearing."""

import numpy as np

from ...kernels.spectrum import BINS, WINDOW, power_spectrum
from ...kernels.timing import FRAME, RATE
from ...models.events.hearing import band_power

_FULL_SCALE_POWER = WINDOW**2 * 3 / 16  # of one frame's spectrum, for samples of RMS 1
_LIVE_RANGE_DB = (-88.0, -22.0)
_LEAST_RANGE_DB = 30.0  # or an empty room's noise would be stretched to look like a sound
_MOST_RANGE_DB = 60.0
_TONE_SHARE = 0.35  # of the power, within two bins of the peak


def level_dbfs(samples: np.ndarray) -> float:
    return float(10 * np.log10(np.square(samples).sum() / max(len(samples), 1) + 1e-12))


def picture(samples: np.ndarray, most_columns: int) -> np.ndarray:
    """(n_columns, n_bands) uint8, lowest band first, from black for the room to white for the loudest moment."""
    decibels = _decibels(np.pad(samples, (0, max(0, 2 * FRAME - len(samples)))))
    n_columns = min(most_columns, len(decibels))
    columns = np.maximum.reduceat(decibels, np.arange(n_columns) * len(decibels) // n_columns)
    darkest = max(float(np.quantile(columns, 0.1)), float(columns.max()) - _MOST_RANGE_DB)
    return _shades(columns, darkest, max(float(columns.max()), darkest + _LEAST_RANGE_DB))


def live_picture(samples: np.ndarray, frames_per_column: int) -> np.ndarray:
    """As `picture`, but on a fixed scale, so that pieces join. The first FRAME samples only lead in."""
    decibels = _decibels(samples)
    n_columns = len(decibels) // frames_per_column
    columns = decibels[: n_columns * frames_per_column].reshape(n_columns, frames_per_column, decibels.shape[1])
    return _shades(columns.mean(1), *_LIVE_RANGE_DB)


def describe_pitch(samples: np.ndarray, spans: list[tuple[int, int]]) -> str:
    """What these parts add to the room, such as "tone at 740 Hz"."""
    power = power_spectrum(samples)
    sounding = np.concatenate([power[start // FRAME : stop // FRAME + 1] for start, stop in spans])
    added = (sounding.mean(0) - np.quantile(power, 0.2, 0)).clip(1e-20)
    added[:3] = 0  # rumble
    peak = int(added.argmax())
    is_tone = peak > 8 and added[peak - 2 : peak + 3].sum() > _TONE_SHARE * added.sum()
    hz = (peak if is_tone else np.searchsorted(added.cumsum(), added.sum() / 2)) * RATE / 2 / (BINS - 1)
    return f"{'tone at' if is_tone else 'noise around'} {f'{hz / 1000:.1f} kHz' if hz >= 1000 else f'{hz:.0f} Hz'}"


def _decibels(samples: np.ndarray) -> np.ndarray:
    return 10 * np.log10(band_power(power_spectrum(samples)[1:]) / _FULL_SCALE_POWER + 1e-12)


def _shades(decibels: np.ndarray, darkest: float, brightest: float) -> np.ndarray:
    return np.interp(decibels, (darkest, brightest), (0, 255)).astype(np.uint8)
