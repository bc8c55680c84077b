"""The capture process of a URL, which keeps PyAV out of the listener. FFmpeg's own errors quote the password."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import av

from ...audio.container import open_container
from ...errors import EarmarkError
from ...store.config.address import without_secrets
from .feed import CAMERA_REMEDY, LOGIN_REFUSED, Feed, serve, tick_frames

_OPEN_S = 12.0
_LEAD_S = 1.0  # how far ahead of the clock a server may start
_FASTEST = 1.05  # times real time: a file is paced, yet a camera whose clock runs fast builds up no delay
_EARLY_S = 0.05  # before a tick is due, packets are read as they come
_OPTIONS = {
    "protocol_whitelist": "http,https,httpproxy,tcp,tls,rtp,udp,srtp,crypto",  # no playlist may name a local file
    "rtsp_flags": "prefer_tcp",  # UDP loses audio on Wi-Fi
    "allowed_media_types": "audio+video",  # some RTSP cameras send their sound only with their video
    "analyzeduration": "1000000",  # microseconds
    "max_probe_packets": "1",  # else FFmpeg first reads seconds of a WAV stream, looking for Dolby in it
}


def open_stream(url: str, verify_certificate: bool) -> av.container.InputContainer:
    """No video is decoded, not even by FFmpeg's probing, and its packets are dropped as they arrive."""
    options = _OPTIONS | {"tls_verify": str(int(verify_certificate)), "codec_whitelist": ",".join(_audio_decoders())}
    if not url.startswith("rtsp:"):
        import ssl  # 2 MiB for each input

        if ca_file := ssl.get_default_verify_paths().cafile:  # the wheel's FFmpeg was built on another distribution
            options["ca_file"] = ca_file
    container = open_container(url, options, timeout=(_OPEN_S, None))
    for stream in container.streams.video:
        stream.discard = av.stream.Discard.all
    return container


def _audio_decoders() -> Iterator[str]:
    for name in av.codecs_available:
        with suppress(ValueError):  # it is only an encoder
            if av.Codec(name).type == "audio":
                yield name


def _capture(feed: Feed) -> None:
    url = feed.request["url"]
    name, started = without_secrets(url), time.monotonic()
    try:
        container = open_stream(url, feed.request["verify_certificate"])
    except av.FFmpegError as error:
        has_timed_out = time.monotonic() > started + _OPEN_S  # which RTSP reports as invalid data
        raise EarmarkError(_why_not_open(name, TimeoutError() if has_timed_out else error)) from None
    if container.format.name == "hls":  # seconds late, and each new connection would hear the same sounds again
        raise EarmarkError(f"{name} is an HLS playlist, which is not live enough. Use the camera's RTSP address.")
    if not container.streams.audio:
        raise EarmarkError(f"{name} has no sound track. Turn audio on in the camera's settings.")
    with suppress(av.FFmpegError):
        _copy(_frames(container), feed, name, started)
    raise EarmarkError(f"The stream from {name} has ended. {CAMERA_REMEDY}")


def _frames(container: av.container.InputContainer) -> Iterator[av.AudioFrame]:
    stream = container.streams.audio[0]
    if stream.codec_context is None:
        raise EarmarkError("The stream's sound is in an unknown format. Choose AAC or G.711 in the camera's settings.")
    stream.codec_context.thread_count = 1
    for packet in container.demux(stream):
        with suppress(av.FFmpegError):  # one damaged packet is no reason to hang up
            yield from packet.decode()


def _copy(frames: Iterator[av.AudioFrame], feed: Feed, name: str, started: float) -> None:
    """Returns when the stream ends or changes its format."""
    if not (first := next(frames, None)):
        return
    rate, channels = first.sample_rate, first.layout.nb_channels
    ring, tick = feed.open(name, rate, channels), tick_frames(rate)
    pending, to_floats = av.AudioFifo(), av.AudioResampler("flt")
    n_written, woke = 0, time.monotonic()

    def write(frame: av.AudioFrame | None) -> None:
        for floats in to_floats.resample(frame):
            ring.write(memoryview(floats.planes[0])[: 4 * channels * floats.samples])

    for frame in chain([first], frames):
        frame.pts = None  # the queue refuses a gap in the time stamps
        try:
            pending.write(frame)
        except ValueError:
            break
        while pending.samples >= tick:
            has_caught_up = time.monotonic() > woke + _EARLY_S / 2
            time.sleep(max(0.0, started - _LEAD_S + n_written / rate / _FASTEST - time.monotonic()))
            write(pending.read(tick))
            n_written += tick
            if has_caught_up:  # let the next tick's packets gather, since a wake-up for each costs more than decoding
                time.sleep(max(0.0, (tick - pending.samples) / rate - _EARLY_S))
            woke = time.monotonic()
    write(pending.read())


def _why_not_open(name: str, error: av.FFmpegError | TimeoutError) -> str:
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return (
            f"{name} {LOGIN_REFUSED}. Check the user and password in the URL; "
            "a % in them is written %25. It is tried again each minute."
        )
    if isinstance(error, av.HTTPNotFoundError):
        return f"{name} has no such stream. Look up the URL's path in the camera's manual."
    if isinstance(error, av.ExitError | TimeoutError):
        return f"{name} does not answer. {CAMERA_REMEDY}"
    if isinstance(error, av.InvalidDataError | av.EOFError | av.HTTPOtherClientError):  # RTSP with no track to play
        return f"{name} sends no audio. Check the URL's port and path, and that the camera's audio is on."
    if name.startswith(("https", "rtsps")) and not isinstance(error, ConnectionError):
        return (
            f"Cannot open {name}: the host is unknown, or its certificate is not trusted. "
            "If the camera signs its own, set `input.verify_certificate: false`."
        )
    return f"Cannot open {name}: {error.strerror}. Check the URL's host and port, the camera and the network."


if __name__ == "__main__":
    serve(_capture, attempts=100)
