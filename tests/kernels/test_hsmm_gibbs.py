from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from earmark.kernels.hsmm import ForwardFilter, Hsmm
from earmark.kernels.hsmm_gibbs import GibbsSampler, HsmmPrior, learn_hsmm

COVARIANCES = np.array([[[1, 0.6], [0.6, 1]], [[0.5, -0.3], [-0.3, 1.5]], [[2, 0], [0, 0.4]]])
TRUTH = Hsmm(
    means=np.array([[-2.0, 0], [0.5, 2], [2, -1]]),
    precisions=np.linalg.inv(COVARIANCES),
    rates=np.array([5.0, 10, 15]),
    transitions=np.array([[0, 0.8, 0.2], [0.3, 0, 0.7], [0.5, 0.5, 0]]),
)
PRIOR = HsmmPrior(
    n_states=3,
    mean=np.zeros(2),
    scale=0.25 * np.eye(2),
    freedom=4,
    mean_variance=100,
    duration_rate=(2, 0.2),
    transition_weight=(1, 0.25),
)
CONJUGATE = replace(PRIOR, mean_variance=None, mean_strength=0.25)


def play(model, n_frames, rng):
    segments, state, covariances = [], rng.integers(len(model.rates)), np.linalg.inv(model.precisions)
    while sum(map(len, segments)) < n_frames:
        duration = 1 + rng.poisson(model.rates[state])
        segments.append(rng.multivariate_normal(model.means[state], covariances[state], duration))
        state = rng.choice(len(model.rates), p=model.transitions[state])
    return np.concatenate(segments)[:n_frames]


@pytest.mark.parametrize("prior", [PRIOR, CONJUGATE], ids=["independent", "conjugate"])
def test_a_known_model_is_recovered(prior):
    rng = np.random.default_rng(0)
    learnt = learn_hsmm([play(TRUTH, 1000, rng) for _ in range(8)], prior, 30, rng, of_precisions=prior is PRIOR)
    order = learnt.means[:, 0].argsort()
    assert_allclose(learnt.means[order], TRUTH.means, atol=0.1)
    assert_allclose(np.linalg.inv(learnt.precisions[order]), COVARIANCES, atol=0.15)
    assert_allclose(learnt.rates[order], TRUTH.rates, rtol=0.08)
    assert_allclose(learnt.transitions[order][:, order], TRUTH.transitions, atol=0.08)


def test_spare_states_cost_little_likelihood():
    rng = np.random.default_rng(1)
    learnt = learn_hsmm([play(TRUTH, 4000, rng)], replace(PRIOR, n_states=20), 20, rng)
    ours, best = ForwardFilter(learnt, TRUTH).push(play(TRUTH, 3000, rng)).mean(0)
    assert best - 0.1 < ours < best
    assert not learnt.transitions.diagonal().any()


def test_with_no_transitions_heard_the_weights_follow_their_gamma_prior():
    sampler = GibbsSampler([np.zeros((1, 2))], PRIOR, np.random.default_rng(0))
    weights = []
    for _ in range(500):
        sampler.sweep()
        weights += list(sampler.weights)
    assert (np.mean(weights), np.std(weights)) == pytest.approx((4, 4), rel=0.12)


def test_a_state_that_all_others_lead_to_gets_the_largest_weight():
    rng = np.random.default_rng(0)
    means = np.array([[0.0, 0], [9, 0], [0, 9], [9, 9]])
    rows = np.array([[0, 1 / 3, 1 / 3, 1 / 3], [1, 0, 0, 0], [1, 0, 0, 0], [1, 0, 0, 0]])
    hub = Hsmm(means, np.tile(np.eye(2), (4, 1, 1)), np.full(4, 10.0), rows)
    sampler = GibbsSampler([play(hub, 1500, rng)], replace(PRIOR, n_states=4), rng)
    weights = 0
    for _ in range(60):
        sampler.sweep()
        weights += sampler.weights
    assert_allclose(sampler.expected_model().means[np.argmax(weights)], [0, 0], atol=0.2)
    assert weights.max() > 3 * np.median(weights)


def test_one_state_is_refused():
    with pytest.raises(ValueError, match="two states"):
        GibbsSampler([np.zeros((5, 2))], replace(PRIOR, n_states=1), np.random.default_rng(0))
