import household
import numpy as np

from earmark.clients.teaching.advice import _take_warning, warning_about
from earmark.clients.teaching.takes import inspect_take
from earmark.evaluation.demo_sounds import doorbell, microwave, rain, take
from earmark.store.config.settings import load_config


def test_a_new_take_is_compared_with_what_is_taught(tmp_path):
    config, rng = load_config(household.make(tmp_path).config), np.random.default_rng(0)
    assert "sounds like 'microwave'" in warning_about(config, "doorbell", inspect_take("event", take(microwave, rng)))
    assert "unlike the other" in _take_warning(config, "event", "doorbell", take(lambda rng: doorbell(rng)[::3], rng))
    assert _take_warning(config, "event", "doorbell", take(doorbell, rng)) is None
    assert "sounds like 'rain'" in _take_warning(config, "scene", "shower", rain(rng, 10))
