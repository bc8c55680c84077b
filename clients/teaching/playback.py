"""Playing a recording for people."""

import numpy as np

from ...audio.stderr import muted_stderr
from ...errors import EarmarkError
from ...kernels.timing import RATE

_PEAK = 0.7 * 2**15
_MOST_GAIN = 30.0
_LATENCY_S = 0.3  # a busy machine would run a shorter buffer dry


def amplified(pcm: np.ndarray) -> np.ndarray:
    """A room's own level is too low for a small speaker."""
    peak = max(int(pcm.max(initial=0)), -int(pcm.min(initial=0)))
    gain = np.float32(_PEAK / max(peak, _PEAK / _MOST_GAIN))
    return np.multiply(pcm, gain, out=np.empty_like(pcm), casting="unsafe")


@muted_stderr()
def play_pcm(pcm: np.ndarray) -> None:
    """On the default output, to its end."""
    try:
        import sounddevice
    except OSError:
        raise EarmarkError("Playing needs PortAudio: sudo apt install libportaudio2") from None
    try:
        sounddevice.play(amplified(pcm), RATE, blocking=True, latency=_LATENCY_S)
    except sounddevice.PortAudioError:
        raise EarmarkError("This machine has no speaker that can play it. Play it on the page: earmark web") from None
