"""The capture process of a URL, which keeps PyAV out of the listener. FFmpeg's own errors quote the password."""

import ssl
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import av

from ...audio.decoding import frame_samples
from ...errors import EarmarkError
from ...store.address import without_secrets
from .feed import Feed, serve, tick_frames
from .url import LOGIN_REFUSED, UrlSource

_OPEN_S = 12.0
_LEAD_S = 1.0  # how far ahead of the clock a server may start
_FASTEST = 1.05  # times real time: a file is paced, yet a camera whose clock runs fast builds up no delay
_OPTIONS = {
    "protocol_whitelist": "http,https,httpproxy,tcp,tls,rtp,udp,srtp,crypto",  # no playlist may name a local file
    "rtsp_flags": "prefer_tcp",  # UDP loses audio on Wi-Fi
    "allowed_media_types": "audio",  # an RTSP camera then sends no video
    "analyzeduration": "1000000",  # microseconds
    "max_probe_packets": "1",  # else FFmpeg first reads seconds of a WAV stream, looking for Dolby in it
}


def _capture(feed: Feed) -> None:
    url = feed.request["url"]
    name, started = without_secrets(url), time.monotonic()
    options = _OPTIONS | {"tls_verify": str(int(feed.request["verify_certificate"]))}
    if ca_file := ssl.get_default_verify_paths().cafile:  # the wheel's FFmpeg was built on another distribution
        options["ca_file"] = ca_file
    try:
        container = av.open(url, "r", container_options=options, timeout=(_OPEN_S, None), metadata_errors="ignore")
    except av.FFmpegError as error:
        has_timed_out = time.monotonic() > started + _OPEN_S  # which RTSP reports as invalid data
        raise EarmarkError(_why_not_open(name, TimeoutError() if has_timed_out else error)) from None
    if container.format.name == "hls":  # seconds late, and each new connection would hear the same sounds again
        raise EarmarkError(f"{name} is an HLS playlist, which is not live enough. Use the camera's RTSP address.")
    if not container.streams.audio:
        raise EarmarkError(f"{name} has no sound track. Turn audio on in the camera's settings.")
    with suppress(av.FFmpegError):
        _copy(_frames(container), feed, name, started)
    raise EarmarkError(f"The stream from {name} has ended. {UrlSource.remedy}")


def _frames(container: av.container.InputContainer) -> Iterator[av.AudioFrame]:
    stream = container.streams.audio[0]
    if stream.codec_context is None:
        raise EarmarkError("The stream's sound is in an unknown format. Choose AAC or G.711 in the camera's settings.")
    stream.codec_context.thread_count = 1
    for packet in container.demux(stream):
        with suppress(av.InvalidDataError):  # one damaged packet is no reason to hang up
            yield from packet.decode()


def _copy(frames: Iterator[av.AudioFrame], feed: Feed, name: str, started: float) -> None:
    """Returns when the stream ends or changes its format."""
    if not (first := next(frames, None)):
        return
    rate, channels = first.sample_rate, first.layout.nb_channels
    ring, tick = feed.open(name, rate, channels), tick_frames(rate)
    pending, n_written = bytearray(), 0
    for frame in chain([first], frames):
        if (frame.sample_rate, frame.layout.nb_channels) != (rate, channels):
            break
        pending += frame_samples(frame).tobytes()
        while len(pending) >= (tick_bytes := 4 * channels * tick):
            time.sleep(max(0.0, started - _LEAD_S + n_written / rate / _FASTEST - time.monotonic()))
            ring.write(bytes(pending[:tick_bytes]))
            del pending[:tick_bytes]
            n_written += tick
    ring.write(bytes(pending))


def _why_not_open(name: str, error: av.FFmpegError | TimeoutError) -> str:
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return (
            f"{name} {LOGIN_REFUSED}. Check the user and password in the URL; "
            "a % in them is written %25. It is tried again each minute."
        )
    if isinstance(error, av.HTTPNotFoundError):
        return f"{name} has no such stream. Look up the URL's path in the camera's manual."
    if isinstance(error, av.ExitError | TimeoutError):
        return f"{name} does not answer. {UrlSource.remedy}"
    if isinstance(error, av.InvalidDataError | av.EOFError | av.HTTPOtherClientError):  # RTSP with no track to play
        return f"{name} sends no audio. Check the URL's port and path, and that the camera's audio is on."
    if name.startswith(("https", "rtsps")) and not isinstance(error, ConnectionError):
        return (
            f"Cannot open {name}: the host is unknown, or its certificate is not trusted. "
            "If the camera signs its own, set `input.verify_certificate: false`."
        )
    return f"Cannot open {name}: {error.strerror}. Check the URL's host and port, the camera and the network."


if __name__ == "__main__":
    serve(_capture)
