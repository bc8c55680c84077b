from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal, poisson

from earmark.kernels.hsmm import ForwardFilter, Hsmm, duration_hazards


def random_model(rng, n_states):
    roots = rng.normal(size=(n_states, 2, 5)) / 2
    rows = rng.uniform(0.1, 1, (n_states, n_states)) * (1 - np.eye(n_states))
    means, rates = rng.normal(size=(n_states, 2)), rng.uniform(0.5, 3, n_states)
    return Hsmm(means, roots @ roots.mT, rates, rows / rows.sum(1, keepdims=True))


def every_segmentation(model, frames):
    """{((state, duration), ...): its joint probability with the frames}. The last segment may go on."""
    gaussians = map(multivariate_normal, model.means, np.linalg.inv(model.precisions))
    densities = [np.atleast_1d(gaussian.pdf(frames)) for gaussian in gaussians]
    counts = np.arange(len(frames))
    exactly, at_least = poisson.pmf(counts, model.rates[:, None]), poisson.sf(counts - 1, model.rates[:, None])

    def extend(segments, start, chance, entries):
        for state in np.flatnonzero(entries):
            for duration in range(1, len(frames) - start + 1):
                longer = (*segments, (state, duration))
                heard = chance * entries[state] * densities[state][start : start + duration].prod()
                if start + duration == len(frames):
                    yield longer, heard * at_least[state, duration - 1]
                else:
                    ended = heard * exactly[state, duration - 1]
                    yield from extend(longer, start + duration, ended, model.transitions[state])

    return dict(extend((), 0, 1.0, np.full(len(model.rates), 1 / len(model.rates))))


@pytest.mark.parametrize("seed", range(3))
def test_likelihoods_are_the_sums_over_every_segmentation(seed):
    rng = np.random.default_rng(seed)
    models, frames = [random_model(rng, 2), random_model(rng, 3)], rng.normal(size=(7, 2))
    expected = [[sum(every_segmentation(model, frames[:n]).values()) for model in models] for n in range(1, 8)]
    assert_allclose(ForwardFilter(*models).push(frames).cumsum(0), np.log(expected), rtol=1e-5)


def test_segmentations_are_drawn_from_their_posterior():
    rng = np.random.default_rng(0)
    model, frames = random_model(rng, 3), rng.normal(size=(4, 2))
    joint, forward, n_draws = every_segmentation(model, frames), ForwardFilter(model), 6000
    drawn = Counter(tuple(zip(*forward.sample_segments(frames, rng), strict=True)) for _ in range(n_draws))
    assert set(drawn) <= set(joint)
    expected = np.array(list(joint.values())) / sum(joint.values()) * n_draws
    assert (abs([drawn[segments] for segments in joint] - expected) < 4 * np.sqrt(expected) + 2).all()


def test_hazards_make_poisson_durations():
    hazards = duration_hazards(np.array([30.0]))[0]
    chances = hazards * np.r_[1, (1 - hazards[:-1]).cumprod()]
    assert_allclose(chances, poisson.pmf(range(len(hazards)), 30), atol=1e-12)
    assert chances.sum() > 1 - 1e-5


@given(cuts=st.lists(st.integers(0, 200), max_size=6))
def test_cutting_the_stream_changes_nothing(cuts):
    rng = np.random.default_rng(0)
    forward, frames = ForwardFilter(random_model(rng, 3), random_model(rng, 5)), rng.normal(size=(200, 2))
    pieces = np.concatenate([forward.push(piece) for piece in np.split(frames, sorted(cuts))])
    forward.reset()
    assert_array_equal(pieces, forward.push(frames))


def test_a_week_of_frames_and_wild_ones_leave_no_trace():
    rng = np.random.default_rng(0)
    forward, hour = ForwardFilter(random_model(rng, 3)), rng.normal(size=(15_000, 2))
    fresh = forward.push(hour)
    assert np.isfinite(forward.push(np.r_[np.full((500, 2), 1e6), rng.normal(0, 1e3, (500, 2))])).all()
    for _ in range(7 * 24):
        worn = forward.push(hour)
    assert_allclose(worn[200:], fresh[200:], rtol=1e-9)
