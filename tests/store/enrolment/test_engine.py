import dataclasses
import os
import shutil
import subprocess
import sys
import tracemalloc

import av
import household
import numpy as np
import pytest
from numpy.testing import assert_equal

from earmark.daemon.enroller import enrol_in_child
from earmark.errors import ConfigError, RecordingError
from earmark.evaluation.demo_sounds import doorbell, microwave, quiet_room, take
from earmark.models.enrolment import EventLearner
from earmark.models.trial import try_out
from earmark.store.config.settings import load_config
from earmark.store.enrolment import catalogue, features
from earmark.store.enrolment.cache import Cache, size_of
from earmark.store.enrolment.engine import Enrolment, enrol
from earmark.store.enrolment.steps import Fitter
from earmark.store.sounds.recordings import write_wav

RNG = np.random.default_rng(7)


@pytest.fixture
def home(tmp_path):
    household.make(tmp_path)
    return tmp_path


@pytest.fixture
def decoded(monkeypatch):
    """The names of the files that get decoded."""
    names, extract = [], features._extract
    monkeypatch.setattr(features, "_extract", lambda one, *rest: names.append(one.path.name) or extract(one, *rest))
    return names


def learn(home, state="state"):
    return enrol(load_config(home / "config.yaml"), home / state)


def found(home):
    """What the cache alone gives."""
    enrolment = Enrolment(load_config(home / "config.yaml"), Cache(home / "state"))
    enrolment.find()
    return enrolment


def edit(home, old, new):
    (home / "config.yaml").write_text((home / "config.yaml").read_text().replace(old, new))


def numbers(model_set):
    models = {name: settings.model for name, settings in model_set.events.items()} | dict(model_set.scenes)
    return {name: dataclasses.asdict(model) for name, model in models.items()}


def changed(before, after):
    return [name for name in before if not all(map(np.array_equal, before[name].values(), after[name].values()))]


def entries(home, state="state"):
    return {file.name: file.stat().st_mtime_ns for file in (home / state / "enrolment").iterdir()}


def test_a_warm_start_decodes_nothing_writes_nothing_and_starts_no_child(home):
    before = entries(home)
    code = """if True:
        import pathlib, subprocess, sys
        from earmark.daemon import enroller
        from earmark.store.config.settings import load_config
        enroller._start = None
        model_set = enroller.enrol_in_child(load_config(pathlib.Path("config.yaml")))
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
    assert changed(numbers(household.model_set()), numbers(warm)) == ["doorbell"]
    assert entries(home).keys() == entries(home, "cold").keys()  # the old take's entries are pruned


def test_sensitivity_needs_no_enrolment(home):
    edit(home, "  doorbell:\n", "  doorbell:\n    sensitivity: 0.75\n")
    assert found(home).model_set().events["doorbell"].threshold == 0.25


def test_a_damaged_cache_is_rebuilt(home):
    for k, file in enumerate((home / "state/enrolment").iterdir()):
        file.write_bytes([b"", file.read_bytes()[:200], bytes(file.stat().st_size)][k % 3])
    assert_equal(numbers(learn(home)), numbers(household.model_set()))
    assert len(found(home).jobs()) == 4


def test_bad_recordings_are_named_and_silence_nothing_else(home, decoded):
    (home / "sounds/doorbell/damaged.wav").write_bytes(b"RIFF")
    write_wav(home / "sounds/microwave/silent.wav", np.zeros(32_000))
    os.mkfifo(home / "sounds/rain/pipe.wav")
    edit(home, "scenes:\n", "scenes:\n  oven: {examples: sounds/oven}\n")
    for _ in ("at first", "from the cache"):
        model_set = learn(home)
        assert_equal(numbers(model_set), numbers(household.model_set()))
        assert (len(model_set.problems), model_set.stale) == (5, ())
        for cause in ("damaged.wav is damaged", "silent.wav: ", "pipe.wav is a pipe", "sounds/oven.", "'oven' is not"):
            with pytest.raises(RecordingError, match=cause):
                model_set.complete()
    assert decoded == ["damaged.wav", "silent.wav"]


def test_with_sounds_gone_every_class_keeps_its_model_and_the_cache_stays(home, decoded):
    before = entries(home)
    (home / "sounds").rename(home / "away")
    for _ in ("a reload", "a restart"):
        model_set = learn(home)
        assert_equal(numbers(model_set), numbers(household.model_set()))
        assert model_set.stale == ("doorbell", "microwave", "rain", "fan")
        assert "'fan' keeps its last good model" in model_set.problems[-1]
    (home / "away").rename(home / "sounds")
    assert (learn(home).problems, decoded, entries(home)) == ((), [], before)


def test_missing_corrections_are_not_unlearnt_until_something_new_is_taught(home):
    write_wav(home / "wrong/1.wav", take(lambda rng: doorbell(rng)[::2], RNG))
    edit(home, "  doorbell:\n", "  doorbell:\n    counter_examples: wrong\n")
    corrected = numbers(learn(home))
    shutil.rmtree(home / "wrong")
    assert (learn(home).stale, changed(corrected, numbers(learn(home)))) == (("doorbell",), [])
    write_wav(home / "sounds/doorbell/4.wav", take(doorbell, RNG))
    model_set = learn(home)
    assert (model_set.stale, changed(corrected, numbers(model_set))) == ((), ["doorbell"])
    assert "wrong" in model_set.problems[0]


def test_a_fit_that_fails_costs_only_its_own_class(home, monkeypatch):
    for name, sound in (("doorbell", doorbell), ("microwave", microwave)):
        write_wav(home / f"sounds/{name}/4.wav", take(sound, RNG))
    fit, errors = EventLearner.fit, [MemoryError()]

    def fail_once(*arguments):
        if errors:
            raise errors.pop()
        return fit(*arguments)

    monkeypatch.setattr(EventLearner, "fit", fail_once)
    model_set = learn(home)
    assert (model_set.stale, changed(numbers(household.model_set()), numbers(model_set))) == (
        ("doorbell",),
        ["microwave"],
    )
    assert learn(home).problems == ()


def test_a_label_without_yamnet_is_named_and_the_other_classes_carry_on(home):
    edit(home, "events:\n", "events:\n  dog: {label: Dog}\n")
    model_set = learn(home).complete()
    assert (list(model_set.events), model_set.yamnet) == (["doorbell", "microwave"], False)
    (problem,) = model_set.problems
    assert "'dog' is not listened for" in problem and "earmark download" in problem


def test_the_user_is_told_of_a_take_that_is_not_heard_exactly_once(home):
    assert learn(home).warnings == {}
    twice = np.concatenate([take(doorbell, RNG), quiet_room(RNG, 5), take(doorbell, RNG)])
    write_wav(home / "sounds/doorbell/twice.wav", twice)
    for _ in ("at first", "from the cache"):
        (warning,) = learn(home).warnings["doorbell"]
        assert "heard 2 times" in warning and "twice.wav" in warning
    edit(home, "  doorbell:\n", "  doorbell:\n    cooldown_s: 20\n")
    assert learn(home).warnings == {}


def test_a_correction_that_is_the_real_sound_gets_a_warning(home):
    write_wav(home / "wrong/real.wav", take(doorbell, RNG))
    edit(home, "  doorbell:\n", "  doorbell:\n    counter_examples: wrong\n")
    write_wav(home / "wrong/other.wav", take(microwave, RNG))
    told = " ".join(learn(home).warnings["doorbell"])
    assert "real.wav, which sounds like its own takes" in told and "other.wav" not in told


def test_a_recording_that_changes_while_it_is_read_is_not_cached(home):
    path = home / "sounds/doorbell/4.wav"
    write_wav(path, take(doorbell, RNG))
    first = path.read_bytes()
    enrolment = found(home)
    write_wav(path, np.zeros(16_000))
    enrolment.learn(Fitter(enrolment.learners, enrolment.cache))
    assert "4.wav changed while it was read" in enrolment.model_set().problems[0]
    path.write_bytes(first)
    assert learn(home).problems == ()


def test_a_transient_read_error_is_not_remembered(home, monkeypatch):
    def fail(*arguments, **options):
        raise av.error.OSError(5, "Input/output error")

    write_wav(home / "sounds/doorbell/4.wav", take(doorbell, RNG))
    with monkeypatch.context() as patch:
        patch.setattr(av, "open", fail)
        assert "4.wav" in learn(home).problems[0]
    assert learn(home).problems == ()


@pytest.mark.parametrize("large_bytes", [0, 2**30], ids=["large", "small"])
def test_a_recording_is_hashed_again_only_when_it_changes(home, monkeypatch, decoded, large_bytes):
    monkeypatch.setattr(catalogue, "_QUICKLY_HASHED_BYTES", large_bytes)
    monkeypatch.setattr(catalogue, "_SETTLED_S", 0)
    learn(home)
    hashed, sha256 = [], catalogue.file_digest
    monkeypatch.setattr(catalogue, "file_digest", lambda path: hashed.append(path) or sha256(path))
    rain = home / "sounds/rain/1.wav"
    before = rain.stat()
    rain.write_bytes(rain.read_bytes()[:-100] + bytes(100))
    os.utime(rain, ns=(before.st_atime_ns, before.st_mtime_ns))
    learn(home)
    assert (hashed, decoded) == ([rain], ["1.wav"])


def test_a_counter_example_changes_its_own_class_alone(home):
    write_wav(home / "similar.wav", take(lambda rng: doorbell(rng)[:8000], RNG))
    edit(home, "  doorbell:\n", "  doorbell:\n    counter_examples: similar.wav\n")
    before, after = numbers(household.model_set()), numbers(learn(home))
    assert changed(before, after) == ["doorbell"]


def test_the_part_that_the_user_chose_is_what_is_learnt(home):
    first = take(microwave, RNG)
    write_wav(home / "both.wav", np.concatenate([first, quiet_room(RNG, 3), take(doorbell, RNG)]))
    edit(home, "events:\n", "events:\n  chosen: {examples: both.wav}\n")
    for part, sound in (("0\t3", microwave), (f"{len(first) / 16_000 + 2}\t99", doorbell)):
        (home / "both.wav.part.txt").write_text(f"{part}\tlearnt\n")
        chosen = learn(home).only(["chosen"])
        assert [one for one in (microwave, doorbell) if try_out(chosen, [take(one, RNG)])["chosen"].starts] == [sound]


def test_a_new_take_changes_its_own_class_alone(home):
    write_wav(home / "sounds/doorbell/4.wav", take(doorbell, RNG))
    assert list(found(home).jobs()) == ["microwave", "rain", "fan"]


def test_memory_does_not_grow_with_the_number_of_recordings(home, monkeypatch):
    monkeypatch.setattr(features, "_HELD_BYTES", 0)
    enrolment = found(home)
    take, store = enrolment.jobs()["doorbell"].takes[0], features.FeatureStore(enrolment.learners, enrolment.cache)
    copies = [dataclasses.replace(take, key=f"{k:032}") for k in range(50)]
    for copy in copies:
        enrolment.cache.store(copy.key, store.of(take))
    tracemalloc.start()
    assert sum(1 for _ in store.each(copies)) == sum(1 for _ in store.sequence(copies)) == 50
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * size_of(store.of(take)) + 2**17


def test_the_cache_is_private(home):
    learn(home, "cold")
    assert not any(file.stat().st_mode & 0o077 for file in (home / "cold/enrolment").iterdir())


def test_the_child_gives_the_same_models_when_the_cache_cannot_be_written(home):
    config = dataclasses.replace(load_config(home / "config.yaml"), state_dir=home / "stream.wav/state")
    steps = []
    model_set = enrol_in_child(config, lambda *step: steps.append(step))
    assert_equal(numbers(model_set), numbers(household.model_set()))
    assert model_set.views.fingerprint == household.model_set().views.fingerprint
    assert [done for done, _, _ in steps] == list(range(steps[-1][1]))


def test_a_missing_encoder_is_a_config_error(tmp_path):
    with pytest.raises(ConfigError, match="nowhere"):
        enrol_in_child(load_config(household.make(tmp_path, warm=False, encoders=["nowhere"]).config))
