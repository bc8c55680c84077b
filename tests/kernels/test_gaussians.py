import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal

from earmark.kernels.gaussians import Gaussians


@pytest.mark.parametrize("n_dims", [1, 4, 7, 60])
def test_densities_are_scipys_however_the_frames_are_cut(n_dims):
    rng = np.random.default_rng(n_dims)
    means, roots = rng.normal(size=(3, n_dims)), rng.normal(size=(3, n_dims, 2 * n_dims))
    covariances, frames = roots @ roots.mT, rng.normal(0, 3, (300, n_dims))
    gaussians = Gaussians(means, np.linalg.inv(covariances))
    expected = [multivariate_normal(*pair).logpdf(frames) for pair in zip(means, covariances, strict=True)]
    whole = gaussians.log_densities(frames)
    assert_allclose(whole, np.transpose(expected), rtol=1e-5, atol=1e-4)
    pieces = np.split(frames, [0, 1, 3, 8, 20, 149])
    assert_array_equal(np.concatenate([gaussians.log_densities(piece) for piece in pieces]), whole)


def test_frames_of_another_width_are_refused():
    with pytest.raises(ValueError, match="frames of 2 numbers"):
        Gaussians(np.zeros((1, 2)), np.eye(2)[None]).log_densities(np.zeros((5, 3)))
