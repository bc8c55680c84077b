"""Takes as 16-bit samples, which need half the memory of floats and are what is saved."""

import io
import os
import wave
import weakref
import zlib
from bisect import bisect_left, bisect_right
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
_STEP_BIAS = 128


class CompressedPcm:
    """16-bit samples that are read by slices. Each second is compressed without loss, to about half its size.

    They lie in a memory file, which grows without copying and gives its memory back as soon as it is closed.
    """

    def __init__(self, blocks: Iterable[np.ndarray]) -> None:
        self._descriptor = memory_file("take")
        weakref.finalize(self, os.close, self._descriptor)
        self._starts, self._offsets = [0], [0]  # of each piece and of the end, in samples and in bytes
        for block in blocks:
            for start in range(0, len(block), RATE):
                piece = to_pcm16(block[start : start + RATE])
                self._starts.append(self._starts[-1] + len(piece))
                self._offsets.append(self._offsets[-1] + os.write(self._descriptor, _compress(piece)))

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, span: slice) -> np.ndarray:
        start, stop, _ = span.indices(len(self))
        samples = np.empty(max(0, stop - start), "<i2")
        for k in range(bisect_right(self._starts, start) - 1, bisect_left(self._starts, stop)):
            piece = _decompress(os.pread(self._descriptor, self._offsets[k + 1] - self._offsets[k], self._offsets[k]))
            piece = piece[max(0, start - self._starts[k]) : stop - self._starts[k]]
            samples[max(0, self._starts[k] - start) :][: len(piece)] = piece
        return samples


def _compress(pcm: np.ndarray) -> bytes:
    """Delta coding, then Deflate of the low bytes and the high bytes. The bias makes a small step's high byte zero."""
    steps = np.diff(pcm, prepend=np.int16(0)) + _STEP_BIAS
    compressor = zlib.compressobj(strategy=zlib.Z_RLE)
    return compressor.compress(steps.view(np.uint8).reshape(-1, 2).T.tobytes()) + compressor.flush()


def _decompress(data: bytes) -> np.ndarray:
    low, high = np.frombuffer(zlib.decompress(data), np.uint8).reshape(2, -1)
    return np.cumsum((high.astype(np.int16) << 8 | low) - _STEP_BIAS, dtype=np.int16)


Pcm = np.ndarray | CompressedPcm


class _FloatView:
    def __init__(self, pcm: Pcm) -> None:
        self._pcm = pcm

    def __len__(self) -> int:
        return len(self._pcm)

    def __getitem__(self, span: slice) -> np.ndarray:
        return to_float(self._pcm[span])


def read_pcm(path: Path, max_s: float) -> CompressedPcm:
    return CompressedPcm(stream_recording(path, max_s))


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
