"""How alike two stretches of audio are in their mean ripples, which tell one room and one machine from another."""

import numpy as np

from ...kernels.products import row_products, unit_rows

_NOISE_ENERGY = 14  # of one hop's ripples in featureless noise
_SIZES = 1, 5  # smaller ones are sampling noise, and larger ones a synthesiser's
_SIZE_WEIGHT = 1 / 6


class Ripples:
    """Means, (n, N_RIPPLES), each of `n_hops`, (n,)."""

    def __init__(self, means: np.ndarray, n_hops: np.ndarray) -> None:
        sizes = np.linalg.norm(means, axis=1)
        self._allowances = _SIZE_WEIGHT * np.log(sizes.clip(*_SIZES))
        self._noise_shares = _NOISE_ENERGY / np.maximum(n_hops * sizes**2, _NOISE_ENERGY)
        # Ripples that are all sampling noise point anywhere, and would now and then match a scene by chance.
        self._directions = unit_rows(means) * (1 - self._noise_shares[:, None] ** 4)

    def match(self, others: "Ripples") -> np.ndarray:
        """(n, n_others): the cosine, with an allowance for large ripples, since a near source varies more by day."""
        return row_products(self._directions, others._directions) + self._allowances[:, None] + others._allowances

    def absence(self, others: "Ripples") -> np.ndarray:
        """(n, n_others): 1 if both are featureless noise, so that their cosine says nothing, and otherwise near 0."""
        return self._noise_shares[:, None] * others._noise_shares
