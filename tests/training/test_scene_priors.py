import numpy as np
import pytest
from click.testing import CliRunner

from earmark.evaluation.demo_sounds import doorbell, fan, quiet_room, rain
from earmark.models.scenes.evidence import log_ratios
from earmark.models.scenes.model import learn_scene
from earmark.models.scenes.priors import ScenePriors
from earmark.models.scenes.space import features_of
from earmark.store.recordings import write_wav
from earmark.training.scene_places import read_material
from earmark.training.scene_priors import main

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
    return ambience, esc50


def test_only_freely_licensed_training_clips_are_read(folders):
    material = read_material(*folders)
    assert (len(material.ambiences), len(material.textures), len(material.kinds)) == (1, 1, 2)


def test_the_command_writes_priors_that_tell_places_apart(folders, tmp_path):
    out = tmp_path / "priors.npz"
    result = CliRunner().invoke(main, [*map(str, folders), "--houses", "3", "--out", str(out)], catch_exceptions=False)
    assert result.exit_code == 0
    priors, rng = ScenePriors.load(out), np.random.default_rng(1)
    taught, heard = ([features_of(place(rng, 10)) for place in (rain, fan, quiet_room)] for _ in range(2))
    models = [learn_scene([features], priors.space, priors.spread) for features in taught]
    assert log_ratios(models, heard, priors).argmax(1).tolist() == [0, 1, 2]
