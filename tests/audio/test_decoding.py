import audio_files
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from earmark.audio.decoding import read_recording
from earmark.audio.wav import wav_bytes
from earmark.errors import RecordingError
from earmark.evaluation.demo_sounds import doorbell, take
from earmark.store.sounds.recordings import find_recordings, write_wav

TAKE = take(doorbell, np.random.default_rng(0))
WAV = wav_bytes(TAKE)

pytestmark = pytest.mark.filterwarnings("error")  # a user would see each on the terminal


@pytest.mark.parametrize(
    ("name", "codec", "rate", "channels"),
    [*audio_files.FORMATS, ("u8.wav", "pcm_u8", 16_000, 1), ("mulaw.wav", "pcm_mulaw", 16_000, 2)],
)
def test_every_format_gives_the_same_samples_at_the_same_time(tmp_path, name, codec, rate, channels):
    read = read_recording(audio_files.save(tmp_path / name, TAKE, codec, rate, channels))
    assert abs(len(read) - len(TAKE)) < 800
    n = min(len(read), len(TAKE))
    assert np.std(read[:n] - TAKE[:n]) < 0.15 * np.std(TAKE)


def test_what_is_written_reads_back_exactly(tmp_path):
    path = tmp_path / "new folder/12:30 Tür%20.wav"
    write_wav(path, TAKE)
    first = read_recording(path)
    assert_allclose(first, TAKE, atol=2**-16)
    write_wav(path, first)
    assert_array_equal(read_recording(path), first)


def test_a_recorder_that_was_killed_before_it_wrote_the_length_is_read(tmp_path):
    (tmp_path / "a.wav").write_bytes(WAV[:40] + (2**31).to_bytes(4, "little") + WAV[44:-1])
    assert len(read_recording(tmp_path / "a.wav")) == len(TAKE) - 1


@pytest.mark.parametrize(
    "content", [b"", WAV[:30], WAV[:44], b"my notes", bytes(9000), b"ffconcat version 1.0\nfile ok.wav\n"]
)
def test_a_damaged_file_is_named(tmp_path, content):
    (tmp_path / "ok.wav").write_bytes(WAV)
    (tmp_path / "bad.wav").write_bytes(content)
    with pytest.raises(RecordingError, match=r"bad\.wav is damaged"):
        read_recording(tmp_path / "bad.wav")


@pytest.mark.parametrize(
    ("name", "codec", "edit", "takes"),
    [
        ("padded.mp3", "libmp3lame", lambda data: data + bytes(4096), 1),
        ("joined.mp3", "libmp3lame", lambda data: data + data, 2),
        ("cut.aac", "aac", lambda data: data[:-20], 1),
        ("cut.flac", "flac", lambda data: data[:-20], 1),
    ],
)
def test_one_bad_packet_does_not_cost_the_file(tmp_path, name, codec, edit, takes):
    path = audio_files.save(tmp_path / name, TAKE, codec, 44_100, 1)
    path.write_bytes(edit(path.read_bytes()))
    assert len(read_recording(path)) == pytest.approx(takes * len(TAKE), abs=2000)


def test_a_file_that_is_half_garbage_is_damaged(tmp_path):
    """Among so many, some make the decoder return EPERM."""
    path = audio_files.save(tmp_path / "a.m4a", TAKE, "aac", 44_100, 1)
    data = path.read_bytes()
    for seed in range(200):
        path.write_bytes(data[:2000] + np.random.default_rng(seed).bytes(10_000) + data[12_000:])
        with pytest.raises(RecordingError, match=r"a\.m4a is damaged"):
            read_recording(path)


def test_a_title_that_is_not_utf8_does_no_harm(tmp_path):
    tags = b"LIST\x10\0\0\0INFOINAM\4\0\0\0" + "Tür\0".encode("cp1252")
    (tmp_path / "a.wav").write_bytes(WAV[:36] + tags + WAV[36:])
    assert len(read_recording(tmp_path / "a.wav")) == len(TAKE)


def test_an_unknown_codec_is_named(tmp_path):
    (tmp_path / "a.wav").write_bytes(WAV[:20] + b"\x77\x77" + WAV[22:])
    with pytest.raises(RecordingError, match=r"a\.wav is in an unknown format"):
        read_recording(tmp_path / "a.wav")


def test_missing_and_long_files_are_refused(tmp_path):
    with pytest.raises(RecordingError, match=r"a\.wav: No such file"):
        read_recording(tmp_path / "a.wav")
    write_wav(tmp_path / "a.wav", np.zeros(61 * 16_000))
    with pytest.raises(RecordingError, match="longer than the limit of 1 minutes"):
        read_recording(tmp_path / "a.wav", max_s=60)


@pytest.fixture
def sounds(tmp_path):
    folder = tmp_path / "house [old]" / "Tu\u0308r"
    (folder / "wrong").mkdir(parents=True)
    for name in ("b 1.WAV", "a.wav", "c.m4a", "._a.wav", ".DS_Store", "notes.txt", "wrong/d.wav"):
        (folder / name).touch()
    return folder.parent


@pytest.mark.parametrize(
    ("patterns", "names"),
    [
        (["Tür"], ["a.wav", "b 1.WAV", "c.m4a"]),
        (["*/*.wav"], ["a.wav", "b 1.WAV"]),
        (["Tür/**"], ["a.wav", "b 1.WAV", "c.m4a", "d.wav"]),
        (["**/d.wav"], ["d.wav"]),
        (["Tür/c.m4a", "Tür/wrong/../../Tür"], ["c.m4a", "a.wav", "b 1.WAV"]),
    ],
)
def test_finding(sounds, patterns, names):
    assert [path.name for path in find_recordings(sounds / pattern for pattern in patterns)] == names


@pytest.mark.parametrize(("pattern", "cause"), [("nowhere", "Nothing is at"), ("Tür/*.txt", "no audio files")])
def test_a_pattern_that_finds_nothing_is_named(sounds, pattern, cause):
    with pytest.raises(RecordingError, match=cause) as caught:
        find_recordings([sounds / pattern])
    assert pattern in str(caught.value)


def test_too_many_recordings_are_refused(tmp_path):
    for k in range(1001):
        (tmp_path / f"{k}.wav").touch()
    with pytest.raises(RecordingError, match="limit of 1000"):
        find_recordings([tmp_path])
