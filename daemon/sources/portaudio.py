"""The capture process of a microphone: the only place where PortAudio is loaded."""

from typing import Any

from ...errors import EarmarkError
from ...kernels.timing import RATE, TICK
from .devices import Device, busy, pick_device
from .feed import Feed, serve, tick_frames
from .pacing import copy_ticks

_USUAL_CHANNELS = 8  # at most, unless a higher one is asked for
_ANY_CHANNELS = 32  # ALSA's plugins claim this many or more, and copy or pad to fill them
_DEVICE_UNAVAILABLE = -9985
_LATENCY_S = 3 * TICK / RATE  # PortAudio then makes four periods of one tick each


def _capture(feed: Feed) -> None:
    sounddevice = _load_sounddevice()
    devices = _inputs(sounddevice)
    if feed.request.get("list"):
        feed.report(devices=devices)
        return
    device = pick_device(devices, feed.request["wanted"], feed.request.get("pinned"))
    channels = 2 if device.channels >= _ANY_CHANNELS else _USUAL_CHANNELS
    channels = min(max(channels, feed.request["highest_channel"]), device.channels)
    settings = {"device": device.number, "channels": channels, "dtype": "float32"}
    try:
        rate = _own_rate(sounddevice, device, settings)
        ring = feed.open(device.name, rate, channels)
        settings |= {"samplerate": rate, "blocksize": tick_frames(rate), "latency": _LATENCY_S}
        while True:
            with sounddevice.RawInputStream(**settings) as stream:
                copy_ticks(stream, tick_frames(rate), ring, until=feed.reopen_asked)
            feed.reopen_asked.clear()
    except sounddevice.PortAudioError as error:
        if _DEVICE_UNAVAILABLE in error.args:
            raise EarmarkError(busy(device.config_name)) from None
        raise EarmarkError(
            f"{error.args[0]}. Plug {device.config_name!r} in again, or choose another from `earmark devices`."
        ) from None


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
