"""One taught scene: an HSMM over directions, and a summary of its examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...kernels.hsmm import Hsmm
from ...kernels.hsmm_gibbs import HsmmPrior, learn_hsmm
from .priors import Spread
from .space import Space, loudness

STRETCH_HOPS = 42  # about 10 s
_MOST_STRETCHES = 60  # more than these teach nothing more
_MOST_STATES = 8
_N_SWEEPS = 8
_SPREAD_HOPS = 150  # the usual spread of a scene weighs as much as this many hops of the examples
_CENTRE_HOPS = 3.0  # and the examples' mean as much as this many of a state's own
_DURATION_RATE = (6.0, 1.0)  # segments of a second or two
_TRANSITION_WEIGHT = (1.0, 0.25)


@dataclass(frozen=True)
class SceneModel(Hsmm):
    centre: np.ndarray  # (n_dims,), the mean direction; the shorter, the more varied the scene
    log_radius: np.ndarray  # (), how far from ordinary the scene sounds
    level_db: np.ndarray  # ()
    ripples: np.ndarray  # (n_ripples,), their mean
    n_hops: np.ndarray  # (), how much of it was learnt from


def learn_scene(examples: Sequence[np.ndarray], space: Space, spread: Spread) -> SceneModel:
    """From the examples' features, each (n_hops, n_features). Deterministic."""
    sample = _fair_sample(examples)
    directions, log_radii, ripples = zip(*map(space.place, sample), strict=True)
    n_hops = sum(map(len, directions))
    hsmm = learn_directions(directions, spread, min(_MOST_STATES, 2 + round(n_hops / STRETCH_HOPS)))
    return SceneModel(
        **vars(hsmm),
        centre=np.concatenate(directions).mean(0),
        log_radius=np.array(np.concatenate(log_radii).mean()),
        level_db=np.array(loudness(np.concatenate(sample)).mean()),
        ripples=np.concatenate(ripples).mean(0),
        n_hops=np.array(n_hops),
    )


def learn_directions(sequences: Sequence[np.ndarray], spread: Spread, n_states: int) -> Hsmm:
    prior = HsmmPrior(
        n_states=n_states,
        mean=np.concatenate(sequences).mean(0),
        mean_strength=_CENTRE_HOPS,
        scale=spread.within * _SPREAD_HOPS,
        freedom=_SPREAD_HOPS + len(spread.within) + 1,
        duration_rate=_DURATION_RATE,
        transition_weight=_TRANSITION_WEIGHT,
    )
    return learn_hsmm(sequences, prior, _N_SWEEPS, np.random.default_rng(0))


def stretches(features: np.ndarray) -> list[np.ndarray]:
    return np.array_split(features, max(1, round(len(features) / STRETCH_HOPS)))


def _fair_sample(examples: Sequence[np.ndarray]) -> list[np.ndarray]:
    """A bounded number of stretches, evenly spread, so that one long example drowns no short one."""
    share = max(1, _MOST_STRETCHES // len(examples))
    return _evenly([stretch for example in examples for stretch in _evenly(stretches(example), share)], _MOST_STRETCHES)


def _evenly(items: list[np.ndarray], most: int) -> list[np.ndarray]:
    return [items[k] for k in np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)]
