"""A hidden semi-Markov model with Gaussian states and Poisson durations, and its online forward filter."""

from dataclasses import dataclass

import numpy as np

from .gaussians import Gaussians
from .jit import kernel

# Every state stays reachable from every other, so no frame has probability zero, however strange.
_LEAST_CHANCE = 1e-40
# Far below what can come back through _LEAST_CHANCE, and far above the denormals, which are slow.
_NEGLIGIBLE = 1e-200


@dataclass(frozen=True)
class Hsmm:
    """The first state is drawn uniformly. A segment lasts one frame plus a Poisson number of them."""

    means: np.ndarray  # (n_states, n_dims)
    precisions: np.ndarray  # (n_states, n_dims, n_dims)
    rates: np.ndarray  # (n_states,), of the Poisson durations
    transitions: np.ndarray  # (n_states, n_states), [from, to], zero on the diagonal


def duration_hazards(rates: np.ndarray, n_ages: int | None = None) -> np.ndarray:
    """(n_states, n_ages): the chance that a segment ends with the frame that it hears at each age.

    The last age stands for all later ones, so the tail is geometric. By default it lies five deviations out.
    """
    n_ages = n_ages or int(rates.max() + 5 * np.sqrt(rates.max())) + 2
    counts = np.arange(2 * n_ages + int(2 * rates.max()) + 20)
    log_chances = counts * np.log(rates[:, None]) - np.log(counts.clip(1)).cumsum()
    log_tails = np.logaddexp.accumulate(log_chances[:, ::-1], axis=1)[:, ::-1]
    return np.exp(log_chances - log_tails)[:, :n_ages].clip(_LEAST_CHANCE, 1 - 1e-12)


class ForwardFilter:
    """Follows a stream under several HSMMs, at a fixed cost per frame and in fixed memory.

    It keeps the probability of each (state, age), scaled to sum to one, so nothing underflows or drifts.
    """

    def __init__(self, *models: Hsmm, n_ages: int | None = None) -> None:
        self._gaussians = Gaussians(
            np.concatenate([model.means for model in models]), np.concatenate([model.precisions for model in models])
        )
        self._bounds = np.cumsum([0, *(len(model.rates) for model in models)])
        self._hazards = duration_hazards(np.concatenate([model.rates for model in models]), n_ages)
        self._transitions = np.zeros((self._bounds[-1], np.diff(self._bounds).max()))
        for model, first in zip(models, self._bounds, strict=False):
            n_states = len(model.rates)
            reachable = np.maximum(model.transitions, _LEAST_CHANCE) * (1 - np.eye(n_states))
            self._transitions[first : first + n_states, :n_states] = reachable
        self.reset()

    def reset(self) -> None:
        sizes = np.diff(self._bounds)
        self._belief = np.zeros_like(self._hazards)
        self._belief[:, 0] = self._masses = 1 / sizes.repeat(sizes)

    def push(self, frames: np.ndarray) -> np.ndarray:
        """(n_frames, n_dims) -> (n_frames, n_models): log p(frame | all the frames before it)."""
        return self._forward(frames)[0]

    def sample_segments(self, frames: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The states and durations of one draw from a single model's posterior over segmentations.

        The last segment may go on beyond the frames: its duration is the part that was heard.
        """
        self.reset()
        _, entries, gains, exits, final = self._forward(frames)
        segments = _backward(
            entries, gains, exits, final, self._hazards, self._transitions, rng.random(exits.shape[0] * 2)
        )
        return segments[::-1, 0], segments[::-1, 1]

    def _forward(self, frames: np.ndarray) -> tuple[np.ndarray, ...]:
        log_densities = self._gaussians.log_densities(frames)
        return _forward(log_densities, self._bounds, self._hazards, self._transitions, self._belief, self._masses)


@kernel(fastmath={"reassoc", "contract"}, error_model="numpy")
def _forward(
    log_densities: np.ndarray,
    bounds: np.ndarray,
    hazards: np.ndarray,
    transitions: np.ndarray,
    belief: np.ndarray,
    masses: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """Advance belief, the (n_states, n_ages) probabilities for the coming frame, and masses, their sums, in place.

    Model m owns the states from bounds[m] to bounds[m + 1]. Returns each frame's log likelihoods, and for sampling:
    entries : (n_frames, n_states), probability that a segment starts here, before the frame is heard
    gains : (n_frames, n_states), the factor by which hearing it changes each state's probability
    exits : (n_frames, n_states), probability that a segment ends here, after the frame is heard
    final : (n_states,), probability of each state at the last frame
    """
    n_frames, n_states = log_densities.shape
    oldest = belief.shape[1] - 1
    log_likelihoods = np.empty((n_frames, len(bounds) - 1))
    shape = (n_frames, n_states)
    entries, gains, exits = np.empty(shape), np.empty(shape), np.empty(shape)
    final, staying, entering = np.empty(n_states), np.empty(oldest + 1), np.zeros(transitions.shape[1])
    for t in range(n_frames):
        for model in range(len(bounds) - 1):
            first, stop = np.uint64(bounds[model]), np.uint64(bounds[model + 1])
            best, evidence = -np.inf, 0.0
            for s in range(first, stop):
                best = max(best, log_densities[t, s])
            for s in range(first, stop):
                gains[t, s] = np.exp(log_densities[t, s] - best)
                evidence += masses[s] * gains[t, s]
            log_likelihoods[t, model] = best + np.log(evidence)
            for s in range(first, stop):
                gain, leaving, left = gains[t, s] / evidence, 0.0, 0.0
                final[s], entries[t, s] = masses[s] * gain, belief[s, 0]
                if final[s] < _NEGLIGIBLE:
                    gains[t, s] = exits[t, s] = masses[s] = 0
                    for age in range(oldest + 1):
                        belief[s, age] = 0
                    continue
                for age in range(oldest + 1):
                    heard = belief[s, age] * gain
                    leaving += heard * hazards[s, age]
                    staying[age] = rest = heard * (1 - hazards[s, age]) if heard > _NEGLIGIBLE else 0.0
                    left += rest
                gains[t, s], exits[t, s], masses[s] = gain, leaving, left
                for age in range(oldest):
                    belief[s, age + 1] = staying[age]
                belief[s, oldest] += staying[oldest]
                for to in range(len(entering)):
                    entering[to] += leaving * transitions[s, to]
            for s in range(first, stop):
                belief[s, 0] = entering[s - first]
                masses[s] += entering[s - first]
                entering[s - first] = 0
    return log_likelihoods, entries, gains, exits, final


@kernel
def _backward(
    entries: np.ndarray,
    gains: np.ndarray,
    exits: np.ndarray,
    final: np.ndarray,
    hazards: np.ndarray,
    transitions: np.ndarray,
    uniforms: np.ndarray,
) -> np.ndarray:
    """Draw (state, duration) rows from the last segment to the first, with two of the uniforms for each."""
    n_frames, n_states = exits.shape
    segments = np.empty((n_frames, 2), np.int64)
    n_segments, end, later = 0, n_frames - 1, -1
    weights = np.empty(n_states)
    while end >= 0:
        total = 0.0
        for s in range(n_states):
            total += final[s] if later < 0 else exits[end, s] * transitions[s, later]
            weights[s] = total
        state = 0
        while state < n_states - 1 and weights[state] <= uniforms[2 * n_segments] * total:
            state += 1
        remaining = uniforms[2 * n_segments + 1] * (final[state] if later < 0 else exits[end, state])
        duration, since_start = 0, 1.0
        while duration <= end and remaining >= 0 and since_start > 0:
            hazard = hazards[state, min(duration, hazards.shape[1] - 1)]
            since_start *= gains[end - duration, state]
            remaining -= entries[end - duration, state] * since_start * (1.0 if later < 0 else hazard)
            since_start *= 1 - hazard
            duration += 1
        segments[n_segments, 0], segments[n_segments, 1] = state, duration
        n_segments, end, later = n_segments + 1, end - duration, state
    return segments[:n_segments]
