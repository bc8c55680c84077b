"""YAMNet as the second stage."""

import event_sounds as sounds
import numpy as np
import pytest
from event_sounds import stream, take, teach
from rigs import needs

from earmark.kernels.timing import RATE
from earmark.models.events.encoding.tflite import open_tflite
from earmark.models.events.encoding.views import Views
from earmark.models.events.encoding.yamnet import WINDOW, Yamnet, at_window_level
from earmark.models.events.model import ClassSettings
from earmark.models.model_set import ModelSet
from earmark.models.pipeline import Pipeline


@pytest.fixture(scope="module")
def views():
    return Views(["builtin"], needs.yamnet())


def test_the_logits_are_those_behind_the_files_own_scores(capfd):
    window = sounds.take(sounds.doorbell())[None, RATE : RATE + WINDOW]
    plain = open_tflite(needs.yamnet().read_bytes())
    plain.set_tensor(0, at_window_level(window)[0])
    plain.invoke()
    scores = plain.get_tensor(plain.get_output_details()[0]["index"])
    assert 1 / (1 + np.exp(-Yamnet(needs.yamnet())(window).logits)) == pytest.approx(scores, abs=0.005)
    assert capfd.readouterr().err == ""


def test_yamnet_rests_unless_a_margin_comes_near(views):
    doorbell = ClassSettings(teach(take(sounds.doorbell()), views=views))
    pipeline, rng = Pipeline(ModelSet(events={"doorbell": doorbell}, views=views)), np.random.default_rng(0)
    assert pipeline.push(stream([sounds.hiss(RATE, rng) for _ in range(10)])[0]) == []
    assert pipeline.events.ticks_asked <= 2
    pipeline.push(stream([sounds.doorbell(pitch) for pitch in np.linspace(1, 1.06, 8)])[0])
    assert pipeline.events.ticks_asked > 2
