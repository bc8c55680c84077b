"""The capture process of a microphone: the only place where PortAudio is loaded."""

import math
import threading
import time
from collections import deque
from typing import Any

from ...kernels.timing import HOP, RATE
from ...models.errors import EarmarkError
from .devices import Device, busy, pick_device
from .feed import Feed, hop_frames, serve
from .ring import Ring

_MAX_CHANNELS = 8
_ANY_CHANNELS = 32  # ALSA's plugins claim this many or more, and copy or pad to fill them
_DEVICE_UNAVAILABLE = -9985
_LATENCY_S = 3 * HOP / RATE  # PortAudio then makes four periods of one hop each
_EARLY_S = 0.001  # the count of frames moves in steps, so without this a late wake-up would stay late
_LONGEST_PAUSE_S = 0.008


def _capture(feed: Feed) -> None:
    sounddevice = _load_sounddevice()
    devices = _inputs(sounddevice)
    if feed.request.get("list"):
        feed.report(devices=devices)
        return
    device = pick_device(devices, feed.request["wanted"], feed.request.get("pinned"))
    channels = 2 if device.channels >= _ANY_CHANNELS else min(device.channels, _MAX_CHANNELS)
    settings = {"device": device.number, "channels": channels, "dtype": "float32"}
    try:
        rate = _own_rate(sounddevice, device, settings)
        ring = feed.open(device.name, rate, channels)
        settings |= {"samplerate": rate, "blocksize": hop_frames(rate), "latency": _LATENCY_S}
        while True:
            with sounddevice.RawInputStream(**settings) as stream:
                _copy(stream, ring, until=feed.reopen_asked)
            feed.reopen_asked.clear()
    except sounddevice.PortAudioError as error:
        if _DEVICE_UNAVAILABLE in error.args:
            raise EarmarkError(busy(device.config_name)) from None
        raise EarmarkError(
            f"{error.args[0]}. Plug {device.config_name!r} in again, or choose another from `earmark devices`."
        ) from None


def _copy(stream: Any, ring: Ring, until: threading.Event) -> None:
    """Sleeps until each hop is complete, and then reads it.

    PortAudio's own waiting, in a read or for a callback, first takes the frames that are there and then waits
    for a whole period more, which holds a hop back for up to 0.24 s.
    """
    hop, rate = stream.blocksize, stream.samplerate
    steps = deque([1], maxlen=9)  # a sound server delivers many frames at a time, and looking between is in vain
    available, seen_at = 0, time.monotonic()
    while not until.is_set():
        step, before = sorted(steps)[(len(steps) - 1) // 2], seen_at
        due = seen_at + math.ceil((hop - available) / step) * step / rate - _EARLY_S
        time.sleep(max(0, due - time.monotonic()))
        available, pause_s = stream.read_available, _EARLY_S
        while (earlier := available) < hop:
            time.sleep(pause_s)
            pause_s = min(1.5 * pause_s, _LONGEST_PAUSE_S)
            if (available := stream.read_available) > earlier:
                steps.append(available - earlier)
        seen_at, available = time.monotonic(), available - hop
        frames, overflowed = stream.read(hop)
        if overflowed:  # PortAudio does not say how much was lost
            ring.miss(max(0, round((seen_at - before) * rate) - hop))
        ring.write(frames)


def _load_sounddevice() -> Any:
    try:
        import sounddevice
    except OSError:
        raise EarmarkError("PortAudio is missing. Install it: sudo apt install libportaudio2") from None
    except Exception as error:  # its PortAudioError, which cannot be named when the import fails
        raise EarmarkError(f"{error.args[0]}. Restart the sound server, or check ~/.asoundrc.") from None
    return sounddevice


def _inputs(sounddevice: Any) -> list[Device]:
    default = sounddevice.default.device["input"]
    return [
        Device(
            found["name"], number, found["max_input_channels"], round(found["default_samplerate"]), number == default
        )
        for number, found in enumerate(sounddevice.query_devices())
        if found["max_input_channels"]
    ]


def _own_rate(sounddevice: Any, device: Device, settings: dict[str, Any]) -> int:
    """PortAudio calls 44.1 kHz the default of whatever accepts it, but most cards and sound servers run at 48."""
    try:
        sounddevice.check_input_settings(samplerate=48000, **settings)
    except sounddevice.PortAudioError:
        return device.rate
    return 48000 if device.rate == 44100 else device.rate


if __name__ == "__main__":
    serve(_capture)
