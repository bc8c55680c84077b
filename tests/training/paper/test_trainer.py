"""Training, resuming and exporting, at the tiny preset."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from household import earmark
from labelled_clips import write_classes
from rigs import needs

torch = needs.torch()

from earmark.audio.decoding import read_recording  # noqa: E402
from earmark.errors import ConfigError, EarmarkError, RecordingError  # noqa: E402
from earmark.models.events.encoding.runtime import open_model  # noqa: E402
from earmark.training.dataset import read_dataset, split_for_training  # noqa: E402
from earmark.training.paper import loop  # noqa: E402
from earmark.training.paper.clip_cache import ClipCache  # noqa: E402
from earmark.training.paper.export import export_onnx  # noqa: E402
from earmark.training.paper.presets import PRESETS, SYSTEMS  # noqa: E402
from earmark.training.paper.runs import load_model  # noqa: E402
from earmark.training.paper.trainer import Trainer  # noqa: E402


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


def trainer(data, folder, on_step=lambda *_: None, preset="tiny"):
    return Trainer(split_for_training(read_dataset(data)), PRESETS[preset], folder, torch.device("cpu"), on_step)


def assert_same_weights(one, other):
    torch.testing.assert_close(one.state_dict(), other.state_dict(), rtol=0, atol=0)


def stop_at(step):
    def on_step(name, state, loss):
        if state.step == step:
            raise KeyboardInterrupt

    return on_step


@pytest.mark.parametrize("system", SYSTEMS)
def test_every_system_learns(data, tmp_path, system):
    losses = {}
    trainer(data, tmp_path, lambda name, _, loss: losses.setdefault(name, []).append(loss)).train(system, 80)
    assert np.mean(losses[system][-10:]) < 0.9 * np.mean(losses[system][:10])


@pytest.mark.parametrize("system", ["bert", "bert-linear", "wav2vec", "protonet-spectrogram"])
def test_the_onnx_model_gives_what_pytorch_does_at_any_batch_size(data, runs, tmp_path, system):
    model = trainer(data, runs).train(system)
    exported = export_onnx(runs / system, tmp_path / "model.onnx")
    assert (exported.input, exported.n_bands) == (("log_mel", 64) if "spectrogram" in system else ("waveform", None))
    windows = model.front_end(read_recording(path)[: exported.window_samples] for path in sorted(data.glob("*/0.wav")))
    expected, run = model.network(windows).detach().numpy(), open_model(tmp_path / "model.onnx")
    assert np.ptp(expected, axis=0).max() > 0.01
    for count in (1, len(windows)):
        np.testing.assert_allclose(run(windows[:count].numpy()), expected[:count], atol=1e-3)


@pytest.mark.parametrize("system", ["wav2vec", "bert"])
def test_an_unsupervised_embedding_is_standardised_over_the_training_clips(data, runs, system):
    model = trainer(data, runs).train(system)
    rows = np.array([model.embed_clip(read_recording(clip.path)) for clip in trainer(data, runs).split.train])
    np.testing.assert_allclose(rows.mean(0), 0, atol=0.01)
    assert np.median(rows.std(0)) == pytest.approx(1, abs=0.15)


def test_what_a_system_builds_on_stays_frozen(data, runs):
    network = trainer(data, runs).train("bert-linear").network
    assert_same_weights(network.base, load_model(runs / "bert").network)
    assert_same_weights(network.base.tokeniser, load_model(runs / "vq-wav2vec").network)


@pytest.mark.parametrize("system", ["vq-wav2vec", "protonet-spectrogram"])
def test_a_resumed_run_ends_as_an_unbroken_one_does(data, tmp_path, monkeypatch, system):
    whole = trainer(data, tmp_path / "whole").train(system, 8, 0.02)
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    with pytest.raises(KeyboardInterrupt):
        trainer(data, tmp_path, stop_at(5)).train(system, 8, 0.02)
    with pytest.raises(ConfigError, match="has not finished"):
        load_model(tmp_path / system)
    with pytest.raises(ConfigError, match="other sizes"):
        trainer(data, tmp_path, preset="small").train(system)
    steps = []
    resumed = trainer(data, tmp_path, lambda name, state, loss: steps.append(state.step)).train(system)
    assert steps == [6, 7, 8]
    assert_same_weights(resumed.network, whole.network)


def test_training_stops_when_validation_no_longer_improves_and_keeps_the_best_weights(data, tmp_path):
    class Drifting(torch.nn.Linear):
        def forward(self, inputs, targets, progress):
            return self.weight.sum()

    objective, seen = Drifting(1, 1, bias=False), []

    def validate():
        seen.append(objective.weight.item())
        return -abs(len(seen) - 3)

    schedule = replace(PRESETS["tiny"].schedules["bert-linear"], steps=100)
    job = loop.Job(objective, [(torch.zeros(1), torch.zeros(1))] * 100, schedule, validate, validate_every=2)
    running = loop.Loop(job, torch.device("cpu"), tmp_path / "checkpoint.pt", {})
    running.run(0, lambda *_: None)
    assert running.state.step == 2 * (3 + 10)
    assert objective.weight.item() == seen[2] != seen[-1]


@pytest.mark.parametrize("system", ["bert", "pretrain-waveform", "protonet-spectrogram"])
def test_training_works_in_bfloat16_with_loader_processes_as_on_a_gpu(data, tmp_path, monkeypatch, system):
    run = loop.Loop.run
    monkeypatch.setattr(loop, "_has_bfloat16", lambda device: True)
    monkeypatch.setattr(loop.Loop, "run", lambda self, workers, on_step: run(self, 1, on_step))
    model = trainer(data, tmp_path).train(system, 2)
    assert np.isfinite(model.embed_clip(read_recording(data / "class0/0.wav"))).all()


def test_a_finished_run_is_neither_overwritten_nor_passed_off_as_another(data, runs, tmp_path):
    trainer(data, runs).train("wav2vec")
    before = (runs / "wav2vec/model.pt").read_bytes()
    for attempt, cause in [
        (lambda: trainer(data / "class0", runs).train("wav2vec"), "other data"),
        (lambda: trainer(data, runs, preset="small").train("wav2vec"), "another preset"),
        (lambda: trainer(data, runs).train("wav2vec", steps=3), "10 steps"),
        (lambda: trainer(data, runs).train("wav2vec", learning_rate=0.5), "learning rate of 0.003"),
        (lambda: load_model(runs), "Choose one of: .*wav2vec"),
    ]:
        with pytest.raises(ConfigError, match=cause):
            attempt()
    assert (runs / "wav2vec/model.pt").read_bytes() == before
    (tmp_path / "model.pt").write_bytes(before[: len(before) // 2])
    with pytest.raises(EarmarkError, match="damaged"):
        load_model(tmp_path)


def test_a_damaged_clip_is_named_and_the_run_goes_on_once_it_is_removed(data, tmp_path):
    clips = shutil.copytree(data / "class0", tmp_path / "clips")
    (clips / "bad.wav").write_text("not audio")
    with pytest.raises(RecordingError, match=r"bad\.wav is damaged"):
        trainer(clips, tmp_path).train("wav2vec")
    (clips / "bad.wav").unlink()
    assert trainer(clips, tmp_path).train("wav2vec").report.steps == 10


def test_only_the_latest_clips_stay_in_memory(data):
    first, second, third = sorted(data.glob("class0/*"))[:3]
    read = ClipCache(most_bytes=2 * read_recording(first).nbytes)
    kept, dropped = read(first), read(second)
    read(first), read(third)
    assert read(first) is kept
    assert read(second) is not dropped


def test_the_command_trains_a_system_after_those_that_it_builds_on(data, tmp_path):
    set_aside = ["--validate-on", "class0", "--validate-on", "class3"]
    done = earmark("train", "bert-linear", data, "--preset", "tiny", *set_aside, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "24 of the 36 clips, in 4 classes" in done.stdout
    assert "validation: class0, class3." in done.stdout
    assert {path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("runs/*/*")} == {
        f"runs/{name}/model.pt" for name in ("vq-wav2vec", "bert", "bert-linear")
    }


def test_the_command_refuses_unlabelled_audio_before_training_anything(data, tmp_path):
    done = earmark("train", "bert-linear", data / "class0", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.startswith("Error: This system learns from labels")
    assert not list(tmp_path.iterdir())
