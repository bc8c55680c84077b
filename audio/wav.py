"""16-bit PCM and WAV."""

import io
import wave

import numpy as np

from ..kernels.timing import RATE


def to_pcm16(samples: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(np.rint(samples * 32768), -32768), 32767).astype("<i2")  # `clip` is slower


def wav_bytes(samples: np.ndarray) -> bytes:
    """16 kHz mono samples as a 16-bit WAV file."""
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as wav:
        wav.setparams((1, 2, RATE, len(samples), "NONE", ""))
        wav.writeframes(to_pcm16(samples).tobytes())
    return buffer.getvalue()
