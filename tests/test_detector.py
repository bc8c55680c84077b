import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import household
import numpy as np
import pytest
import soxr

import earmark
from earmark.audio.decoding import read_recording


@pytest.fixture(scope="module")
def house(tmp_path_factory):
    return household.make(tmp_path_factory.mktemp("house"))


@pytest.fixture(scope="module")
def detector(house):
    return earmark.Detector.from_config(house.config)


def starts(messages):
    return [(m.name, m.offset_s) for m in messages if isinstance(m, earmark.Event) and m.state == "start"]


def test_the_manuals_examples_run(house, monkeypatch, capsys):
    monkeypatch.chdir(house.config.parent)
    manual = (Path(__file__).parents[1] / "docs/library.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), {})
    assert capsys.readouterr().out.splitlines() == [
        "doorbell at 4 s",
        "['event/beep/start', 'event/beep/end']",
        "event/beep/start",
        "event/beep/end",
        "doorbell microwave rain fan",
    ]


@pytest.mark.parametrize(
    ("rate", "convert"),
    [
        (16_000, lambda x: x.astype(np.float64)),
        (48_000, lambda x: np.column_stack([x, -x])),
        (44_100.0, lambda x: (x * 2**31).astype(np.int32)[:, None]),
        (22_050, lambda x: np.column_stack([0 * x, x * 2**15]).astype(">i2")),
        (16_000, lambda x: (x * 2**15).astype(int).tolist()),
    ],
)
def test_any_rate_type_and_layout_gives_the_files_decisions(house, detector, rate, convert):
    names, times = zip(
        *starts(detector.analyze(convert(soxr.resample(house.samples, 16_000, rate)), rate)), strict=True
    )
    assert names == ("doorbell", "microwave")
    assert times == pytest.approx([at for _, at in starts(detector.analyze(house.stream))], abs=0.25)


def test_blocks_change_no_decision(house, detector):
    samples, stream = soxr.resample(house.samples, 16_000, 44_100), detector.stream(44_100)
    cuts = np.sort(np.random.default_rng(0).integers(0, len(samples), 200).repeat(2))
    pushed = [message for block in np.split(samples, cuts) for message in stream.push(block)] + stream.finish()
    whole = detector.analyze(samples, 44_100)
    assert [(m.topic, m.offset_s, m.confidence) for m in pushed] == [(m.topic, m.offset_s, m.confidence) for m in whole]
    with pytest.raises(earmark.EarmarkError, match="finished"):
        stream.push(samples)


def test_threads_share_a_detector(house, yamnet):
    def heard(_):
        return [(m.topic, m.offset_s, m.confidence) for m in shared.analyze(house.samples, 16_000)]

    shared = earmark.Detector(events={"bell": {"examples": house.config.parent / "sounds/doorbell", "label": "Bell"}})
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(heard, range(6)))
    assert results[0] and results == [heard(0)] * 6


def test_arrays_teach_as_their_files_do_and_nothing_is_written(house, detector, tmp_path, monkeypatch):
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    first, *others = sorted(house.config.parent.glob("sounds/doorbell/*"))
    takes = [first, *((soxr.resample(read_recording(path), 16_000, 48_000), 48_000) for path in others)]
    heard = earmark.Detector(events={"doorbell": takes}).analyze(house.stream)
    assert starts(heard) == starts(detector.analyze(house.stream))[:1]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("audio", "rate", "remedy"),
    [
        (np.zeros((2, 9000)), 16_000, r"\.T"),
        (np.zeros(9000), None, "needs its rate"),
        (np.zeros(9000), 44.1, "in hertz"),
        (np.zeros((9, 9, 9)), 16_000, "floats or integers"),
        (bytes(9000), 16_000, "frombuffer"),
        (bytearray(9000), 16_000, "frombuffer"),
        (memoryview(bytes(9000)), 16_000, "frombuffer"),
        (np.full(9000, 3000.0), 16_000, "between -1 and 1"),
    ],
)
def test_what_is_not_audio_is_refused_with_a_remedy(detector, audio, rate, remedy):
    with pytest.raises(earmark.RecordingError, match=remedy):
        detector.analyze(audio, rate)


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ({}, "at least one class"),
        ({"bell": np.zeros(9000)}, "its rate"),
        ({"bell": [(np.zeros(32_000), 16_000)]}, "<recording 1 of bell>: .*silent"),
        ({"bell": "nowhere.wav"}, "Nothing is at"),
        ({"bell": {"example": "a.wav"}}, "not one of examples"),
        ({"bell": {"label": "Dog", "sensitivity": 70}}, "from 0 to 1"),
        ({"dog": {"label": "Dog"}}, "earmark download"),
        ({"a/b": []}, "not a class name"),
    ],
)
def test_what_cannot_be_learnt_is_refused(events, cause):
    with pytest.raises(earmark.EarmarkError, match=cause):
        earmark.Detector(events)


def test_importing_loads_no_library():
    code = "import sys, earmark; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "msgspec", "yaml", "numba"} & set(loaded)
