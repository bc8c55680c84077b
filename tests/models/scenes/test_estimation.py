from collections.abc import Sequence

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scene_sounds import example, probabilities

from earmark.errors import RecordingError
from earmark.evaluation.demo_sounds import fan, quiet_room, rain
from earmark.kernels.timing import HOP, RATE
from earmark.models.scenes.estimation import SceneFeatures, fit_scene, usable_hops
from earmark.models.scenes.priors import SHIPPED, shipped_priors


def rate_scene(encoder, models, heard):
    rating = probabilities(encoder, list(models.values()), heard, shipped_priors())
    return dict(zip([*models, "unknown"], rating, strict=True))


def test_ratings_are_probabilities_that_name_the_place(encoder):
    models = {"rain": fit_scene([example(encoder, rain)]), "fan": fit_scene([example(encoder, fan, 4)])}
    for name, place in {"rain": rain, "fan": fan, "unknown": quiet_room}.items():
        rating = rate_scene(encoder, models, example(encoder, place, seed=1))
        assert sum(rating.values()) == pytest.approx(1)
        assert rating[name] > 0.7


def test_the_same_examples_give_the_same_model(encoder):
    first, second = (vars(fit_scene([example(encoder, rain)])) for _ in range(2))
    for name in first:
        assert_array_equal(first[name], second[name])


def test_an_hour_gives_a_model_no_larger_than_ten_minutes_and_as_good(encoder):
    minute = example(encoder, fan, 60).features
    ten, sixty = (fit_scene([SceneFeatures(np.tile(minute, (n, 1)))]) for n in (10, 60))
    assert sixty.precisions.shape == ten.precisions.shape
    assert sixty.prototypes.shape == ten.prototypes.shape
    assert sixty.n_hops.sum() <= 1.05 * ten.n_hops.sum()
    assert rate_scene(encoder, {"fan": sixty}, example(encoder, fan, seed=1))["fan"] > 0.9
    assert rate_scene(encoder, {"fan": sixty}, example(encoder, rain, seed=1))["fan"] < 0.1


def test_of_thousands_of_examples_few_are_loaded(encoder):
    loaded, piece = [], example(encoder, fan, 4)

    class OnDemand(Sequence):
        def __len__(self):
            return 5000

        def __getitem__(self, k):
            loaded.append(k)
            return piece

    fit_scene(OnDemand())
    assert (len(loaded), loaded[0], loaded[-1]) == (60, 0, 4999)


def test_a_scene_may_sound_several_ways(encoder):
    models = {"away": fit_scene([example(encoder, rain), example(encoder, fan, 60)])}
    assert rate_scene(encoder, models, example(encoder, rain, seed=1))["away"] > 0.5
    assert rate_scene(encoder, models, example(encoder, fan, seed=1))["away"] > 0.5
    assert rate_scene(encoder, models, example(encoder, quiet_room, seed=1))["away"] < 0.5


def test_digital_silence_at_the_ends_is_not_learnt():
    samples = rain(np.random.default_rng(0), 6)
    assert len(usable_hops(np.pad(samples, 20 * HOP)).features) == pytest.approx(len(samples) / HOP, abs=1)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [(np.zeros(10 * RATE), "silent"), (np.zeros(0), "too short"), (rain(np.random.default_rng(0), 2), "too short")],
)
def test_a_useless_example_is_refused_with_its_cause(samples, cause):
    with pytest.raises(RecordingError, match=cause):
        usable_hops(samples.astype(np.float32))


def test_the_shipped_priors_are_small():
    assert SHIPPED.stat().st_size < 500_000
