import json

import event_sounds as sounds
import household
import pytest
import yaml
from rigs import needs

from earmark.store.sounds.recordings import write_wav


@pytest.fixture
def audio(tmp_path):
    for hz in (500, 1300, 3000):
        (tmp_path / f"audio/{hz}").mkdir(parents=True)
        for seed in range(3):
            write_wav(tmp_path / f"audio/{hz}/{seed}.wav", sounds.take(sounds.beeps(hz, count=2 + seed), seed))
    return tmp_path / "audio"


def test_the_papers_bert_runs_beside_the_built_in_encoder(tmp_path, audio):
    needs.torch()
    for command in (
        ["train", "bert", audio, "--preset", "tiny", "-o", tmp_path / "runs"],
        ["encoder", tmp_path / "runs/bert", tmp_path / "mine", "--audio", audio, "--synthesised", 50],
    ):
        done = household.earmark(*command)
        assert done.returncode == 0, done.stderr
    home = household.make(tmp_path)

    def heard(encoders):
        home.config.write_text(yaml.safe_dump(yaml.safe_load(home.config.read_text()) | {"encoders": encoders}))
        lines = household.earmark("analyze", "-c", home.config, "--json", home.stream).stdout.splitlines()
        return [(m["name"], m["confidence"]) for m in map(json.loads, lines) if m.get("state") == "start"]

    alone, joined = heard(["builtin"]), heard(["builtin", "mine"])
    assert [name for name, _ in joined] == [event.name for event in home.events]
    assert joined != alone


@pytest.mark.parametrize(("name", "message"), [("model.tflite", "Cannot load the model"), ("model.txt", "is no model")])
def test_a_file_that_is_no_model_leaves_nothing_behind(tmp_path, name, message):
    (tmp_path / name).write_text("nothing")
    done = household.earmark("encoder", tmp_path / name, tmp_path / "mine")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert [file.name for file in tmp_path.iterdir()] == [name]


def test_an_existing_folder_is_kept(tmp_path, audio):
    done = household.earmark("encoder", audio / "500/0.wav", audio)
    assert (done.returncode, "already exists" in done.stderr) == (2, True)
