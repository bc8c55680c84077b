"""Learn an HSMM by blocked Gibbs sampling: whole segmentations given the parameters, then the reverse."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .hsmm import ForwardFilter, Hsmm

Segments = tuple[np.ndarray, np.ndarray]  # the states of one sequence's segments, and their durations


@dataclass(frozen=True, kw_only=True)
class HsmmPrior:
    """Gamma priors are (shape, rate). Exactly one of mean_variance and mean_strength is given."""

    n_states: int
    mean: np.ndarray  # (n_dims,)
    scale: np.ndarray  # (n_dims, n_dims): a state's covariance is inverse Wishart with this scale
    freedom: float  # and these degrees of freedom
    mean_variance: float | None = None  # a state's mean is N(mean, mean_variance * I)
    mean_strength: float | None = None  # or N(mean, its covariance / mean_strength)
    duration_rate: tuple[float, float]
    transition_weight: tuple[float, float]  # each weight of the Dirichlet that all rows of transitions share


def learn_hsmm(
    sequences: Sequence[np.ndarray],
    prior: HsmmPrior,
    n_sweeps: int,
    rng: np.random.Generator,
    *,
    of_precisions: bool = False,
) -> Hsmm:
    """The expected parameters, given the last sweep's segmentation of the (n_frames, n_dims) sequences."""
    sampler = GibbsSampler(sequences, prior, rng)
    for _ in range(n_sweeps):
        sampler.sweep()
    return sampler.expected_model(of_precisions)


class GibbsSampler:
    """A Markov chain over `segments`, the Dirichlet's `weights` and the model's parameters."""

    def __init__(self, sequences: Sequence[np.ndarray], prior: HsmmPrior, rng: np.random.Generator) -> None:
        if prior.n_states < 2:
            raise ValueError("without self-transitions, an HSMM needs two states or more")
        self._sequences, self._prior, self._rng = sequences, prior, rng
        self._frames = np.concatenate(sequences, dtype=np.float64)
        self._others = 1 - np.eye(prior.n_states)
        self._rates = np.full(prior.n_states, np.divide(*prior.duration_rate))
        self.weights = np.full(prior.n_states, np.divide(*prior.transition_weight))
        self._adopt(self._first_segments())
        self._means = self._centres

    def sweep(self) -> None:
        self._means, precisions = self._draw_gaussians()
        self._rates = self._draw_rates()
        model = Hsmm(self._means, precisions, self._rates, self._draw_transitions())
        forward = ForwardFilter(model)
        self._adopt([forward.sample_segments(frames, self._rng) for frames in self._sequences])

    def expected_model(self, of_precisions: bool = False) -> Hsmm:
        """Takes each covariance's expectation, or its inverse's. Under a weak prior, the first is far too wide for a
        state with few frames.
        """
        prior = self._prior
        scales = self._scales(self._centres)
        freedoms = prior.freedom + self._counts - (0 if of_precisions else len(prior.mean) + 1)
        precisions = np.linalg.inv(scales / freedoms[:, None, None])
        shape, rate = self._rate_posterior(with_last=False)
        rows = (self.weights + self._moves) * self._others
        return Hsmm(self._mean_posterior(precisions)[0], precisions, shape / rate, rows / rows.sum(1, keepdims=True))

    def _first_segments(self) -> list[Segments]:
        """Cut the sequences into pieces of the expected duration, and group the pieces by their means."""
        length = round(self._rates[0]) + 1
        pieces = [np.split(frames, range(length, len(frames), length)) for frames in self._sequences]
        centres = np.array([piece.mean(0) for sequence in pieces for piece in sequence])
        distances = [((centres - centres.mean(0)) ** 2).sum(1)]
        for _ in range(self._prior.n_states - 1):  # seeds far from each other, as k-means++ picks them
            gaps = np.min(distances, axis=0) + 1e-12
            distances.append(((centres - self._rng.choice(centres, p=gaps / gaps.sum(dtype=float))) ** 2).sum(1))
        states = iter(np.argmin(distances, axis=0))
        return [(np.array([next(states) for _ in cut]), np.array([len(piece) for piece in cut])) for cut in pieces]

    def _adopt(self, segments: list[Segments]) -> None:
        """Take these segments, and gather the statistics that the parameters depend on."""
        self.segments = segments
        n_states, n_dims = self._prior.n_states, len(self._prior.mean)
        labels = np.concatenate([states.repeat(durations) for states, durations in segments])
        self._counts = np.bincount(labels, minlength=n_states)
        self._centres = np.tile(self._prior.mean.astype(float), (n_states, 1))
        self._scatters = np.zeros((n_states, n_dims, n_dims))
        for state in np.flatnonzero(self._counts):
            frames = self._frames[labels == state]
            self._centres[state] = frames.mean(0)
            frames -= self._centres[state]
            self._scatters[state] = frames.T @ frames
        self._moves = np.zeros((n_states, n_states), int)
        for states, _ in segments:
            np.add.at(self._moves, (states[:-1], states[1:]), 1)
        np.fill_diagonal(self._moves, 0)  # only the first grouping has any

    def _scales(self, means: np.ndarray) -> np.ndarray:
        """The inverse Wishart's posterior scales: given the means or, under a conjugate prior, without them."""
        prior, counts = self._prior, self._counts
        if prior.mean_strength is None:
            offsets, weights = self._centres - means, counts
        else:
            offsets, weights = self._centres - prior.mean, counts * prior.mean_strength / (counts + prior.mean_strength)
        return prior.scale + self._scatters + weights[:, None, None] * offsets[:, :, None] * offsets[:, None, :]

    def _mean_posterior(self, precisions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The centres and precisions of the states' means, given the states' precisions."""
        prior = self._prior
        heard = self._counts[:, None, None] * precisions
        if prior.mean_variance is None:
            joint = heard + precisions * prior.mean_strength
        else:
            joint = heard + np.eye(len(prior.mean)) / prior.mean_variance
        return prior.mean + np.linalg.solve(joint, heard @ (self._centres - prior.mean)[..., None])[..., 0], joint

    def _draw_gaussians(self) -> tuple[np.ndarray, np.ndarray]:
        rng, n_dims = self._rng, len(self._prior.mean)
        # Bartlett's decomposition of a Wishart draw.
        bartlett = np.tril(rng.standard_normal(self._scatters.shape), -1)
        freedoms = (self._prior.freedom + self._counts)[:, None] - np.arange(n_dims)
        bartlett[:, range(n_dims), range(n_dims)] = np.sqrt(rng.chisquare(freedoms))
        roots = np.linalg.solve(np.linalg.cholesky(self._scales(self._means)).mT, bartlett)
        precisions = roots @ roots.mT
        centres, joint = self._mean_posterior(precisions)
        noise = np.linalg.solve(np.linalg.cholesky(joint).mT, rng.standard_normal((*centres.shape, 1)))
        return centres + noise[..., 0], precisions

    def _rate_posterior(self, with_last: bool) -> tuple[np.ndarray, np.ndarray]:
        """A sequence cuts its last segment short, so that one counts only once its full duration is drawn."""
        shapes, rates = (np.full(self._prior.n_states, value, float) for value in self._prior.duration_rate)
        for states, durations in self.segments:
            np.add.at(shapes, states[:-1], durations[:-1] - 1)
            np.add.at(rates, states[:-1], 1)
            if with_last:
                shapes[states[-1]] += self._draw_poisson_from(durations[-1] - 1, self._rates[states[-1]])
                rates[states[-1]] += 1
        return shapes, rates

    def _draw_poisson_from(self, least: int, rate: float) -> int:
        counts = np.arange(least, least + int(3 * rate) + 20)
        log_chances = np.log(rate / counts.clip(1)).cumsum()
        return counts[np.argmax(log_chances + self._rng.gumbel(size=len(counts)))]

    def _draw_rates(self) -> np.ndarray:
        shapes, rates = self._rate_posterior(with_last=True)
        return self._rng.gamma(shapes, 1 / rates)

    def _draw_transitions(self) -> np.ndarray:
        """First the Dirichlet's weights, with the rows integrated out; then the rows.

        Two auxiliary variables make the weights' Gamma prior conjugate: a Beta variable for each row, and the number
        of tables that each cell's moves would occupy in a Chinese restaurant.
        """
        rng, moves = self._rng, self._moves
        shape, rate = self._prior.transition_weight
        cells = moves.ravel()
        targets = (np.arange(cells.size) % len(moves)).repeat(cells)
        earlier = np.arange(cells.sum()) - (cells.cumsum() - cells).repeat(cells)
        new_table = rng.random(len(targets)) * (self.weights[targets] + earlier) < self.weights[targets]
        tables = np.bincount(targets, new_table, len(moves))
        used = moves.any(1)
        log_betas = np.log(rng.beta(self._others[used] @ self.weights, moves[used].sum(1)).clip(1e-300))
        self.weights = rng.gamma(shape + tables, 1 / (rate - log_betas @ self._others[used]))
        rows = rng.gamma(self.weights + moves).clip(1e-300) * self._others
        return rows / rows.sum(1, keepdims=True)
