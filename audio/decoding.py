"""Decoding audio files. PyAV is imported only when one is read."""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..errors import RecordingError
from ..kernels.timing import RATE
from .arrays import full_scale_floats
from .conditioning import Conditioner
from .container import open_container

if TYPE_CHECKING:
    import av

MAX_EXAMPLE_S = 15 * 60
AUDIO_SUFFIXES = frozenset(
    f".{suffix}"
    for family in (
        ("wav", "wave", "bwf", "rf64", "w64", "aif", "aiff", "aifc", "caf", "au", "flac", "wv"),
        ("mp3", "mp2", "aac", "ogg", "oga", "opus", "amr", "wma", "ac3"),
        ("m4a", "m4b", "mp4", "mov", "qta", "3gp", "3gpp", "3ga", "webm", "weba", "mka", "mkv"),
    )
    for suffix in family
)
_OPEN_OPTIONS = {
    # No playlists: whatever its name, one could make FFmpeg open other files or the network.
    "format_whitelist": "wav,w64,aiff,caf,au,flac,wv,mp3,aac,ogg,amr,asf,ac3,mov,matroska,avi,flv,mpeg,mpegts",
    "protocol_whitelist": "file",
    "max_probe_packets": "1",  # or FFmpeg spends a third of a second looking for DTS in a WAV file
    "max_size": str(2**18),  # bytes in a WAV packet; with the default, Python's overhead outweighs the decoding
}
# FFmpeg also reports bad data with the system's codes: AAC's decoder, for one, with EPERM.
_PATH_ERRORS = {errno.ENOENT, errno.EACCES, errno.EISDIR, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG}
_DECODED_SAMPLES = 2**15  # at the file's rate; these stay in the processor's cache
_BLOCK_SAMPLES = 2**18
_LOWEST_RATE = 4000
_PACKETS_PER_BAD_PACKET = 1000


def read_recording(path: Path, max_s: float = MAX_EXAMPLE_S) -> np.ndarray:
    """The whole file as 16 kHz mono float32."""
    samples = bytearray()  # grows in place, where joining blocks would need twice the memory
    for block in stream_recording(path, max_s):
        samples += block.data.cast("B")
    return np.frombuffer(samples, np.float32)


def stream_recording(path: Path, max_s: float = np.inf) -> Iterator[np.ndarray]:
    """The file as blocks of 16 kHz mono float32, in constant memory."""
    n_samples = 0
    with _opened(path) as container:
        for block in _joined(_conditioned(_frames(container)), _BLOCK_SAMPLES):
            n_samples += len(block)
            if n_samples > max_s * RATE:
                raise RecordingError(f"{path} is longer than the limit of {max_s / 60:g} minutes. Cut it shorter.")
            yield block
    if not n_samples:
        raise RecordingError(f"{path} is damaged: it holds no samples. Record it again, or remove it.")


def stated_duration_s(path: Path) -> float | None:
    """What the file's header says, which is quick to read but may be missing or wrong."""
    with _opened(path) as container:
        return container.duration / 1e6 if container.duration else None


@contextmanager
def _opened(path: Path) -> Iterator["av.container.InputContainer"]:
    import av

    try:
        with open_container(f"file:{os.fspath(path)}", _OPEN_OPTIONS) as file:
            if not file.streams.audio:
                raise RecordingError(f"{path} has no sound track. Use a recording with sound.")
            if (decoder := file.streams.audio[0].codec_context) is None:
                raise RecordingError(f"The sound of {path} is in an unknown format. Save it as WAV, AAC or MP3.")
            decoder.thread_count = 1
            yield file
    except (av.FFmpegError, ValueError) as error:
        if isinstance(error, OSError) and error.errno in _PATH_ERRORS:
            raise RecordingError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from None
        raise RecordingError(f"{path} is damaged, or is not audio. Record or copy it again, or remove it.") from None


def _frames(container: "av.container.InputContainer") -> Iterator["av.AudioFrame"]:
    """Padding, a join or a cut leaves a packet that cannot be decoded. Only more than the odd one is damage."""
    import av

    n_bad = 0
    for n_packets, packet in enumerate(container.demux(audio=0)):
        try:
            yield from packet.decode()
        except av.FFmpegError:
            n_bad += 1
            if n_bad > 2 + n_packets // _PACKETS_PER_BAD_PACKET:
                raise


def _conditioned(frames: Iterable["av.AudioFrame"]) -> Iterator[np.ndarray]:
    """Files that were joined end to end can change their format on the way."""
    for (rate, channels), alike in groupby(frames, lambda frame: (frame.sample_rate, frame.layout.nb_channels)):
        if rate < _LOWEST_RATE:
            raise ValueError(f"no recorder samples at {rate} Hz")
        conditioner = Conditioner(rate, channels)
        yield from map(conditioner.push, _joined(map(_frame_samples, alike), _DECODED_SAMPLES))
        yield conditioner.flush()


def _joined(blocks: Iterable[np.ndarray], least: int) -> Iterator[np.ndarray]:
    """Blocks of at least this length, since each costs the same overhead. The last is shorter, but not empty."""
    pending, n_pending = [], 0
    for block in blocks:
        pending.append(block)
        n_pending += len(block)
        if n_pending >= least:
            yield block if len(pending) == 1 else np.concatenate(pending)
            pending, n_pending = [], 0
    if n_pending:
        yield np.concatenate(pending)


def _frame_samples(frame: "av.AudioFrame") -> np.ndarray:
    """A decoded frame as (n_samples, channels) float32 of full scale 1, as Conditioner takes it."""
    raw = frame.to_ndarray()
    return full_scale_floats(raw.T if frame.format.is_planar else raw.reshape(frame.samples, -1))
