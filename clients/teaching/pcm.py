"""Takes as 16-bit samples, which need half the memory of floats and are what is saved."""

import io
import wave
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...audio.decoding import stream_recording
from ...audio.wav import to_pcm16
from ...kernels.timing import RATE

_BLOCK = 10 * RATE


def read_pcm(path: Path, max_s: float) -> np.ndarray:
    pcm = bytearray()  # grows in place, where joining blocks would need twice the memory
    for block in stream_recording(path, max_s):
        pcm += to_pcm16(block).data.cast("B")
    return np.frombuffer(pcm, "<i2")


def to_float(pcm: np.ndarray) -> np.ndarray:
    return pcm * np.float32(2**-15)


def wav_blocks(pcm: np.ndarray) -> Iterator[bytes]:
    """A WAV file, with no second copy of the samples."""
    header = io.BytesIO()
    with wave.open(header, "wb") as wav:
        wav.setparams((1, 2, RATE, len(pcm), "NONE", ""))
        wav.writeframesraw(b"")  # writes the header for the length given above
        yield header.getvalue()
    yield from (pcm[start : start + _BLOCK].tobytes() for start in range(0, len(pcm), _BLOCK))
