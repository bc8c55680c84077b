"""Takes as 16-bit samples, which need half the memory of floats and are what is saved."""

import io
import os
import wave
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

import numpy as np

from ...audio.decoding import stream_recording
from ...audio.wav import to_pcm16
from ...kernels.timing import RATE
from ...store.memory_file import memory_file

_BLOCK = 10 * RATE
_LONGEST_CONVERTED = 60 * RATE


class MemoryFile:
    """16-bit samples that are read by slices. It grows without copying, and its memory is freed as soon as it is."""

    def __init__(self, blocks: Iterable[np.ndarray]) -> None:
        self._descriptor, self._length = memory_file("take"), 0
        weakref.finalize(self, os.close, self._descriptor)
        for block in blocks:
            self._length += os.write(self._descriptor, to_pcm16(block).data) // 2

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, span: slice) -> np.ndarray:
        start, stop, _ = span.indices(self._length)
        return np.frombuffer(os.pread(self._descriptor, 2 * max(0, stop - start), 2 * start), "<i2")


Pcm = np.ndarray | MemoryFile


class _FloatView:
    def __init__(self, pcm: Pcm) -> None:
        self._pcm = pcm

    def __len__(self) -> int:
        return len(self._pcm)

    def __getitem__(self, span: slice) -> np.ndarray:
        return to_float(self._pcm[span])


def read_pcm(path: Path, max_s: float) -> MemoryFile:
    return MemoryFile(stream_recording(path, max_s))


def to_float(pcm: np.ndarray) -> np.ndarray:
    return pcm * np.float32(2**-15)


def sliceable_floats(pcm: Pcm) -> np.ndarray:
    """For code that reads a long take piece by piece: such a take is converted only as it is sliced."""
    return to_float(pcm[:]) if len(pcm) <= _LONGEST_CONVERTED else cast(np.ndarray, _FloatView(pcm))


def wav_blocks(pcm: Pcm) -> Iterator[bytes]:
    """A WAV file, with no second copy of the samples."""
    header = io.BytesIO()
    with wave.open(header, "wb") as wav:
        wav.setparams((1, 2, RATE, len(pcm), "NONE", ""))
        wav.writeframesraw(b"")  # writes the header for the length given above
        yield header.getvalue()
    yield from (pcm[start : start + _BLOCK].tobytes() for start in range(0, len(pcm), _BLOCK))
