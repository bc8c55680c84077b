import dataclasses
import os
import subprocess
import sys

import av
import household
import numpy as np
import pytest
from numpy.testing import assert_equal

from earmark.daemon.enroller import enrol_in_child
from earmark.errors import ConfigError, EarmarkError, RecordingError
from earmark.evaluation.demo_sounds import doorbell, quiet_room, take
from earmark.store import features as library
from earmark.store.config import load_config
from earmark.store.enrolment import Enrolment, enrol
from earmark.store.recordings import write_wav

RNG = np.random.default_rng(7)


@pytest.fixture
def home(tmp_path):
    household.make(tmp_path)
    return tmp_path


@pytest.fixture
def decoded(monkeypatch):
    """The names of the files that get decoded."""
    names, study = [], library._study
    monkeypatch.setattr(library, "_study", lambda path, method: names.append(path.name) or study(path, method))
    return names


def learn(home, state="state"):
    return enrol(load_config(home / "config.yaml"), home / state)


def numbers(model_set):
    models = {name: watch.detector for name, watch in model_set.events.items()} | dict(model_set.scenes)
    return {name: dataclasses.asdict(model) for name, model in models.items()}


def entries(home, state="state"):
    return {file.name: file.stat().st_mtime_ns for file in (home / state / "enrolment").iterdir()}


def test_a_warm_start_decodes_nothing_writes_nothing_and_starts_no_child(home):
    before = entries(home)
    code = """if True:
        import pathlib, subprocess, sys
        from earmark.daemon import enroller
        from earmark.store import config
        enroller._ask_child = None
        model_set = enroller.enrol_in_child(config.load_config(pathlib.Path("config.yaml")))
        print(*model_set.events, *model_set.scenes, "av" in sys.modules)
    """
    done = subprocess.run([sys.executable, "-c", code], cwd=home, capture_output=True, text=True)
    assert done.stdout.split() == ["doorbell", "microwave", "rain", "fan", "False"], done.stderr
    assert entries(home) == before


def test_only_what_changed_is_decoded_and_the_result_is_a_cold_starts(home, decoded):
    write_wav(home / "sounds/doorbell/2.wav", take(doorbell, RNG))
    (home / "sounds/fan/1.wav").rename(home / "sounds/fan/moved.wav")
    warm = learn(home)
    assert decoded == ["2.wav"]
    assert_equal(numbers(warm), numbers(learn(home, "cold")))
    assert not np.array_equal(
        *(np.concatenate([np.ravel(x) for x in numbers(t)["doorbell"].values()]) for t in (warm, household.model_set()))
    )
    assert entries(home).keys() == entries(home, "cold").keys()  # the old take's entries are pruned


def test_sensitivity_needs_no_enrolment(home):
    config = home / "config.yaml"
    config.write_text(config.read_text().replace("  doorbell:\n", "  doorbell:\n    sensitivity: 0.75\n"))
    enrolment = Enrolment(load_config(config), home / "state")
    assert enrolment.is_done
    assert enrolment.model_set().events["doorbell"].threshold == 0.25


def test_a_damaged_cache_is_rebuilt(home):
    for k, file in enumerate((home / "state/enrolment").iterdir()):
        file.write_bytes([b"", file.read_bytes()[:200], bytes(file.stat().st_size)][k % 3])
    assert_equal(numbers(learn(home)), numbers(household.model_set()))
    assert Enrolment(load_config(home / "config.yaml"), home / "state").is_done


def test_bad_recordings_are_named_and_silence_nothing_else(home, decoded):
    (home / "sounds/doorbell/damaged.wav").write_bytes(b"RIFF")
    write_wav(home / "sounds/microwave/silent.wav", np.zeros(32_000))
    (home / "sounds/fan").rename(home / "sounds/gone")
    for _ in ("at first", "from the cache"):
        model_set = learn(home)
        assert_equal(
            numbers(model_set), {name: n for name, n in numbers(household.model_set()).items() if name != "fan"}
        )
        assert len(model_set.problems) == 4
        for cause in (
            "doorbell/damaged.wav is damaged",
            "microwave/silent.wav: ",
            "sounds/fan.",
            "'fan' has no usable",
        ):
            with pytest.raises(RecordingError, match=cause):
                model_set.complete()
    assert decoded == ["damaged.wav", "silent.wav"]


def test_a_recording_that_changes_while_it_is_read_is_not_cached(home):
    config, path = load_config(home / "config.yaml"), home / "sounds/doorbell/4.wav"
    write_wav(path, take(doorbell, RNG))
    first = path.read_bytes()
    enrolment = Enrolment(config, home / "state")
    write_wav(path, np.zeros(16_000))
    enrolment.learn()
    assert "4.wav changed while it was read" in enrolment.model_set().problems[0]
    path.write_bytes(first)
    assert learn(home).problems == ()


def test_a_passing_read_error_is_not_remembered(home, monkeypatch):
    def fail(*arguments, **options):
        raise av.error.OSError(5, "Input/output error")

    write_wav(home / "sounds/doorbell/4.wav", take(doorbell, RNG))
    with monkeypatch.context() as patch:
        patch.setattr(av, "open", fail)
        assert "4.wav" in learn(home).problems[0]
    assert learn(home).problems == ()


def test_a_large_recording_is_hashed_again_only_when_it_changes(home, monkeypatch, decoded):
    monkeypatch.setattr(library, "_QUICKLY_HASHED_BYTES", 0)
    monkeypatch.setattr(library, "_SETTLED_S", 0)
    learn(home)
    hashed, sha256 = [], library._sha256
    monkeypatch.setattr(library, "_sha256", lambda path: hashed.append(path) or sha256(path))
    rain = home / "sounds/rain/1.wav"
    before = rain.stat()
    rain.write_bytes(rain.read_bytes()[:-100] + bytes(100))
    os.utime(rain, ns=(before.st_atime_ns, before.st_mtime_ns))
    learn(home)
    assert (hashed, decoded) == ([rain], ["1.wav"])


def test_a_counter_example_changes_its_own_class_alone(home):
    write_wav(home / "similar.wav", take(lambda rng: doorbell(rng)[:8000], RNG))
    config = home / "config.yaml"
    config.write_text(config.read_text().replace("  doorbell:\n", "  doorbell:\n    counter_examples: similar.wav\n"))
    before, after = numbers(household.model_set()), numbers(learn(home))
    assert not np.array_equal(before.pop("doorbell")["weights"], after.pop("doorbell")["weights"])
    assert_equal(after, before)


def test_a_long_background_is_studied_in_pieces_that_cover_it(tmp_path):
    write_wav(tmp_path / "long.wav", quiet_room(RNG, 190))
    assert [len(piece) / 16_000 for piece in library._pieces(tmp_path / "long.wav")] == [60, 60, 70]


def test_the_child_gives_the_same_models_when_the_cache_cannot_be_written(home):
    config = dataclasses.replace(load_config(home / "config.yaml"), state_dir=home / "stream.wav/state")
    steps = []
    model_set = enrol_in_child(config, lambda *step: steps.append(step))
    assert_equal(numbers(model_set), numbers(household.model_set()))
    assert model_set.encoders.fingerprint == household.model_set().encoders.fingerprint
    assert [done for done, _, _ in steps] == list(range(steps[-1][1]))


def test_a_killed_child_is_reported(home, monkeypatch):
    children, start = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *args, **options: children.append(start(*args, **options)) or children[-1]
    )
    config = dataclasses.replace(load_config(home / "config.yaml"), state_dir=home / "cold")
    with pytest.raises(EarmarkError, match="killed by signal 9"):
        enrol_in_child(config, lambda *step: children[-1].kill())


def test_a_missing_encoder_is_a_config_error(tmp_path):
    with pytest.raises(ConfigError, match="nowhere"):
        enrol_in_child(load_config(household.make(tmp_path, warm=False, encoders=["nowhere"]).config))
