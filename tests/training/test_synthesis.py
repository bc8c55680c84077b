import numpy as np
import pytest
from numpy.testing import assert_array_equal

from earmark.training.synthesis import LONGEST, MAKERS, synthesise


@pytest.mark.parametrize("maker", range(len(MAKERS)))
def test_takes_are_repeatable_bounded_and_not_silent(maker):
    for family in range(maker, 6 * len(MAKERS), len(MAKERS)):
        samples = synthesise(family, 0)
        assert 0 < len(samples) <= LONGEST
        assert np.abs(samples).max() == pytest.approx(1)
    assert_array_equal(samples, synthesise(family, 0))
    assert not np.array_equal(samples, synthesise(family, 1))
