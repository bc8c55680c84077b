import io
import os
import select
import signal
import time
import wave
from contextlib import ExitStack, closing

import av
import numpy as np
import pytest
from rigs.cameras import PASSWORD, HttpCamera, RtspCamera
from rigs.loopback import free_port, self_signed
from rigs.running_daemon import children_of

from earmark.audio.wav import wav_bytes
from earmark.daemon.sources.stream import open_stream
from earmark.daemon.sources.url import UrlSource
from earmark.kernels.timing import RATE
from earmark.store.config.address import checked_url
from earmark.store.sounds.recordings import write_wav

TONE = (0.25 * np.sin(2 * np.pi * 1000 / RATE * np.arange(60 * RATE))).astype(np.float32)


@pytest.fixture(scope="module")
def wav(tmp_path_factory):
    write_wav(path := tmp_path_factory.mktemp("camera") / "tone.wav", TONE)
    return path


@pytest.fixture
def keep():
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


def reads(source):
    deadline = time.monotonic() + 90
    while time.monotonic() < deadline:
        select.select(source.filenos(), [], [], min(1, source.wait_s()))
        yield source.read()
    raise AssertionError(f"it never happened: {source.problem}")


def hear(source, seconds=0.5):
    heard = np.empty(0, np.float32)
    for (block,) in filter(None, reads(source)):
        if len(heard := np.append(heard, block.samples)) >= seconds * RATE:
            return heard


def assert_hears_the_tone(source):
    samples = hear(source)[-RATE // 4 :]
    assert np.abs(np.fft.rfft(samples)).argmax() * 4 == 1000
    assert samples.std() == pytest.approx(TONE.std(), rel=0.1)
    assert source.problem is None


def problem(source):
    text = next(source.problem for _ in reads(source) if source.problem)
    assert "hunter2" not in text + source.name
    return text


def encoded(container, codec):
    with av.open(buffer := io.BytesIO(), "w", format=container) as file:
        stream = file.add_stream(codec, rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(TONE[None, : 20 * RATE], format="flt", layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return buffer.getvalue()


@pytest.mark.parametrize("codec", ["AAC", "G.711", "Opus"])
def test_rtsp_with_a_digest_login(keep, wav, codec, tmp_path):
    if codec == "AAC":
        (wav := tmp_path / "tone.aac").write_bytes(encoded("adts", "aac"))
    assert_hears_the_tone(keep(UrlSource(keep(RtspCamera(wav, codec)).url)))


def test_a_microphone_that_streams_pcm_over_rtsp_as_an_esp32_does(keep, wav):
    assert_hears_the_tone(keep(UrlSource(keep(RtspCamera(wav, "L16", has_video=False)).url)))


@pytest.mark.parametrize("length", [bytes(4), b"\xff" * 4])
def test_an_endless_wav_file_as_a_phone_app_sends(keep, wav, length):
    content = wav.read_bytes()
    assert_hears_the_tone(
        keep(UrlSource(keep(HttpCamera(content[:4] + length + content[8:40] + length + content[44:])).url))
    )


def test_the_video_is_asked_for_and_never_decoded(keep, wav):
    container = keep(open_stream(checked_url(keep(RtspCamera(wav)).url), verify_certificate=True))
    assert container.streams.video[0].codec_context.pix_fmt is None  # which only decoding a JPEG would tell
    assert container.streams.audio[0].codec_context.format.name == "s16"


@pytest.mark.parametrize(("container", "codec"), [("flv", "aac"), ("mpegts", "aac"), ("mp3", "mp3")])
def test_http_with_a_basic_login(keep, container, codec):
    assert_hears_the_tone(keep(UrlSource(keep(HttpCamera(encoded(container, codec))).url)))


@pytest.mark.parametrize("dtype", ["<i2", "<i4"])
def test_one_channel_of_six_is_heard_alone(keep, dtype):
    frames = np.zeros((5 * RATE, 6), dtype)
    frames[:, 4] = TONE[: len(frames)] * np.iinfo(dtype).max
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((6, frames.itemsize, RATE, 0, "NONE", ""))
        file.writeframes(frames.tobytes())
    assert_hears_the_tone(keep(UrlSource(keep(HttpCamera(buffer.getvalue())).url, channels=[5])))


def test_a_server_that_bursts_is_paced_and_every_sample_arrives(keep):
    noise = np.random.default_rng(0).integers(-3000, 3000, 60 * RATE) / np.float32(32768)
    started = time.monotonic()
    heard = hear(keep(UrlSource(keep(HttpCamera(wav_bytes(noise))).url)), seconds=2)
    assert time.monotonic() - started > len(heard) / RATE / 1.05 - 1.5
    np.testing.assert_allclose(heard, noise[: len(heard)], atol=1e-6)


def test_it_reconnects_to_a_camera_that_is_late_rebooted_or_frozen(keep, wav, monkeypatch):
    monkeypatch.setattr(UrlSource, "last_retry_s", 0.25)
    camera = keep(RtspCamera(wav))
    camera.close()
    source = keep(UrlSource(camera.url))
    assert f"Cannot open rtsp://localhost:{camera.port}: Connection refused" in problem(source)
    children = children_of(os.getpid())
    camera.start()
    assert_hears_the_tone(source)
    assert set(children_of(os.getpid())) == {*children, camera.process.pid}  # trying again took no new process

    camera.close()
    assert "has ended" in problem(source)
    camera.start()
    assert_hears_the_tone(source)

    camera.process.send_signal(signal.SIGSTOP)
    assert "No audio comes from" in problem(source)
    camera.process.send_signal(signal.SIGCONT)
    assert_hears_the_tone(source)


def test_each_mistake_is_named(keep, wav):
    camera = keep(RtspCamera(wav))
    assert "has no such stream" in problem(keep(UrlSource(camera.url + "2")))
    assert "has no sound track" in problem(keep(UrlSource(keep(RtspCamera(None)).url)))
    assert "Connection refused" in problem(keep(UrlSource(f"https://me:hunter2@127.0.0.1:{free_port()}")))
    refused = keep(UrlSource(camera.url.replace(PASSWORD, "hunter2")))
    assert "refused the login" in problem(refused)
    assert refused.wait_s() > 30


@pytest.mark.parametrize("scheme", ["rtsps", "https"])
def test_a_certificate_is_checked_unless_that_is_turned_off(keep, wav, tmp_path, monkeypatch, scheme):
    files = self_signed(tmp_path)
    camera = keep(RtspCamera(wav, tls_files=files) if scheme == "rtsps" else HttpCamera(wav.read_bytes(), files))
    with UrlSource(camera.url) as source:
        assert "verify_certificate" in problem(source)
    assert not getattr(camera, "logins", None)
    with UrlSource(camera.url, verify_certificate=False) as source:
        assert_hears_the_tone(source)
    monkeypatch.setenv("SSL_CERT_FILE", str(files[0]))
    assert_hears_the_tone(keep(UrlSource(camera.url)))
