import shutil
from unittest import mock

import numpy as np
import pytest

from earmark import Detector
from earmark.evaluation.demo_sounds import doorbell, fan, rain, take
from earmark.kernels.timing import RATE
from earmark.models.events.encoding import encoders, views
from earmark.models.events.encoding.manifest import BUILTIN


def detector(**options):
    rng = np.random.default_rng(0)
    scenes = {"rain": (rain(rng, 10), RATE), "fan": (fan(rng, 10), RATE)}
    return Detector({"doorbell": (take(doorbell, rng), RATE)}, scenes, **options)


def scenes_heard(detector):
    rng = np.random.default_rng(1)
    messages = detector.analyze(np.concatenate([rain(rng, 10), fan(rng, 10), take(doorbell, rng)]), RATE)
    return [message.name for message in messages if message.name != "doorbell"]


@pytest.mark.parametrize(("listed", "n_yamnets"), [(None, 1), (["builtin"], 0)])
def test_events_and_scenes_open_each_model_once(yamnet, listed, n_yamnets):
    with (
        mock.patch.object(encoders, "open_model", wraps=encoders.open_model) as open_model,
        mock.patch.object(views, "Yamnet", wraps=views.Yamnet) as open_yamnet,
    ):
        both = detector(encoders=listed)
        assert scenes_heard(both) == scenes_heard(both) == ["rain", "fan"]
    assert sorted(call.args[0].name for call in open_model.call_args_list) == ["bert.onnx", "stem.onnx"]
    assert open_yamnet.call_count == n_yamnets


def test_scenes_are_heard_when_the_events_have_another_encoder(tmp_path):
    assert scenes_heard(detector(encoders=shutil.copytree(BUILTIN, tmp_path / "other"))) == ["rain", "fan"]
