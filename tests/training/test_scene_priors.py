import numpy as np
import pytest
from scene_sounds import example, probabilities, scene_encoder

from earmark.evaluation.demo_sounds import doorbell, fan, quiet_room, rain
from earmark.models.events.encoding.manifest import BUILTIN
from earmark.models.scenes.model import learn_scene
from earmark.models.scenes.priors import ScenePriors
from earmark.store.sounds.recordings import write_wav
from earmark.training.scene_priors.material import read_material
from earmark.training.scene_priors.recipe import learn_rules, learn_views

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
def data(tmp_path):
    rng, ambience, esc50 = np.random.default_rng(0), tmp_path / "ambience/train", tmp_path / "esc50"
    write_wav(ambience / "rain.wav", rain(rng, 30))
    write_wav(esc50 / "bell.wav", np.pad(doorbell(rng), 8000))
    write_wav(esc50 / "fan.wav", fan(rng, 5))
    (esc50 / "index.csv").write_text(INDEX)
    for name in ("talk", "pump1", "pump2"):
        write_wav(tmp_path / f"open/{name}.wav", fan(rng, 4))
    (tmp_path / "open/index.csv").write_text(OPEN_INDEX)
    return tmp_path


def test_only_freely_licensed_training_clips_are_read(data):
    material = read_material(data)
    sizes = [[len(kind) for kind in group] for group in (material.ambiences, material.classes, material.families)]
    assert sizes == [[1], [1, 1, 1], [2]]


def test_the_recipe_gives_priors_that_tell_places_apart(data, yamnet):
    material = read_material(data)
    learn_rules(material, 1, learn_views(material, 2), BUILTIN, yamnet).save(data / "priors.npz")
    priors, places = ScenePriors.load(data / "priors.npz"), (rain, fan, quiet_room)
    for encoder in (scene_encoder(), scene_encoder(yamnet)):
        models = [learn_scene([example(encoder, place).features], priors) for place in places]
        ratings = [probabilities(encoder, models, example(encoder, place, seed=1), priors) for place in places]
        assert np.array(ratings)[:, :-1].argmax(1).tolist() == [0, 1, 2]
