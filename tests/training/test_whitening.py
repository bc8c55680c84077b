import numpy as np

from earmark.training.whitening import fit_whitening


def test_whitening_keeps_what_differs_between_sounds_and_drops_what_differs_between_rooms():
    rng = np.random.default_rng(0)
    sounds = rng.normal(size=(2000, 3)) * [1, 0, 0]
    first, second = (sounds + rng.normal(size=(2000, 3)) * [0.1, 5, 5] for _ in range(2))
    mean, axes = fit_whitening(first, second, 1)
    assert abs(np.corrcoef((first - mean) @ axes[0], sounds[:, 0])[0, 1]) > 0.98
