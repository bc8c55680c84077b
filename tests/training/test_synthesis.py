import numpy as np
import pytest
from numpy.testing import assert_array_equal

from earmark.training.synthesis import LONGEST, MAKERS, synthesise
from earmark.training.whitening import fit_whitening


@pytest.mark.parametrize("maker", range(len(MAKERS)))
def test_takes_are_repeatable_bounded_and_not_silent(maker):
    for family in range(maker, 6 * len(MAKERS), len(MAKERS)):
        samples = synthesise(family, 0)
        assert 0 < len(samples) <= LONGEST
        assert np.abs(samples).max() == pytest.approx(1)
    assert_array_equal(samples, synthesise(family, 0))
    assert not np.array_equal(samples, synthesise(family, 1))


def test_whitening_keeps_what_differs_between_sounds_and_drops_what_differs_between_rooms():
    rng = np.random.default_rng(0)
    sounds = rng.normal(size=(2000, 3)) * [1, 0, 0]
    first, second = (sounds + rng.normal(size=(2000, 3)) * [0.1, 5, 5] for _ in range(2))
    mean, axes = fit_whitening(first, second, 1)
    assert abs(np.corrcoef((first - mean) @ axes[0], sounds[:, 0])[0, 1]) > 0.98
