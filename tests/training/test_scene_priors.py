import numpy as np
import pytest
from click.testing import CliRunner
from rigs import needs

from earmark.evaluation.demo_sounds import doorbell, fan, quiet_room, rain
from earmark.models.scenes.features import features_of
from earmark.models.scenes.model import learn_scene
from earmark.models.scenes.priors import ScenePriors
from earmark.models.scenes.scorer import SceneScorer, log_probabilities
from earmark.store.sounds.recordings import write_wav
from earmark.training.scene_priors.material import read_material

OPEN_INDEX = """file,type,family,seconds
talk.wav,speech,talk,3
pump1.wav,sound,pump,4
pump2.wav,sound,pump,4
absent.wav,sound,click,0.2
"""
INDEX = """file,class,split,source,licence
bell.wav,bell,base-train,1,CC0
fan.wav,fan,base-train,2,CC-BY
absent.wav,dog,novel,3,CC0
absent.wav,fan,base-test,4,CC0
absent.wav,fan,base-train,5,CC-BY-NC
"""


@pytest.fixture
def folders(tmp_path):
    rng, ambience, esc50 = np.random.default_rng(0), tmp_path / "ambience", tmp_path / "esc50"
    write_wav(ambience / "rain.wav", rain(rng, 30))
    write_wav(esc50 / "bell.wav", np.pad(doorbell(rng), 8000))
    write_wav(esc50 / "fan.wav", fan(rng, 5))
    (esc50 / "index.csv").write_text(INDEX)
    for name in ("talk", "pump1", "pump2"):
        write_wav(tmp_path / f"open/{name}.wav", fan(rng, 4))
    (tmp_path / "open/index.csv").write_text(OPEN_INDEX)
    return ambience, esc50, tmp_path / "open"


def test_only_freely_licensed_training_clips_are_read(folders):
    material = read_material(*folders)
    sizes = [[len(kind) for kind in group] for group in (material.ambiences, material.classes, material.families)]
    assert sizes == [[1], [1, 1, 1], [2]]


def test_the_command_writes_priors_that_tell_places_apart(folders, tmp_path):
    needs.torch()
    from earmark.training.scene_priors.__main__ import main

    out = tmp_path / "priors.npz"
    result = CliRunner().invoke(main, [*map(str, folders), "--houses", "3", "--out", str(out)], catch_exceptions=False)
    assert result.exit_code == 0
    priors, rng = ScenePriors.load(out), np.random.default_rng(1)
    taught, heard = ([features_of(place(rng, 10)) for place in (rain, fan, quiet_room)] for _ in range(2))
    evidence = SceneScorer([learn_scene([features], priors) for features in taught], priors).evidence_of(heard)
    assert log_probabilities(evidence, priors.calibrator)[:, :-1].argmax(1).tolist() == [0, 1, 2]
