"""The one short-time power spectrum that every feature starts from."""

import numpy as np

from .jit import kernel
from .timing import FRAME

WINDOW = 2 * FRAME
BINS = WINDOW // 2 + 1

# A periodic Hann window. The factor undoes norm="forward", the only norm that keeps NumPy's FFT in float32.
_TAPER = (np.hanning(WINDOW + 1)[:-1] * WINDOW).astype(np.float32)
_FRAMES_IN_CACHE = 96


class SpectrumStream:
    """Power spectra of 40 ms windows, 20 ms apart. Frame k ends at sample (k + 1) * FRAME."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._tail = np.zeros(WINDOW - FRAME, np.float32)

    def push(self, samples: np.ndarray) -> np.ndarray:
        """(n_samples,) at 16 kHz -> (n_frames, BINS), one row for each frame that is now complete."""
        audio = np.concatenate([self._tail, samples], dtype=np.float32)
        power = np.empty((len(audio) // FRAME - 1, BINS), np.float32)
        self._tail = audio[len(power) * FRAME :].copy()
        for first in range(0, len(power), _FRAMES_IN_CACHE):
            rows = power[first : first + _FRAMES_IN_CACHE]
            spectra = np.fft.rfft(tapered_frames(audio[first * FRAME :], _TAPER, FRAME, len(rows)), norm="forward")
            _squared_magnitude(spectra.view(np.float32).ravel(), rows.ravel())
        return power


def power_spectrum(samples: np.ndarray) -> np.ndarray:
    """The frames of a whole recording, exactly as a stream gives them."""
    return SpectrumStream().push(samples)


@kernel
def tapered_frames(audio: np.ndarray, taper: np.ndarray, step: int, n_frames: int) -> np.ndarray:
    """`audio` must cover the last frame."""
    frames = np.empty((n_frames, len(taper)), np.float32)
    for k in range(n_frames):
        window = audio[k * step :]
        for i in range(len(taper)):
            frames[k, i] = window[i] * taper[i]
    return frames


@kernel
def _squared_magnitude(real_imag_pairs: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = real_imag_pairs[2 * i] ** 2 + real_imag_pairs[2 * i + 1] ** 2
