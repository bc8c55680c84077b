"""Dynamic time warping: the baseline that the scene paper measures itself against."""

import numpy as np

from earmark.kernels.jit import kernel

_ROWS_IN_CACHE = 128


def dtw_distance(first: np.ndarray, second: np.ndarray) -> float:
    """The least sum of Euclidean distances along an alignment of two (n_frames, n_dims) sequences.

    An alignment joins the first frames and the last, and steps on in either sequence or in both.
    """
    if first.ndim != 2 or first.shape[1:] != second.shape[1:] or not (len(first) and len(second)):
        raise ValueError(f"cannot align sequences of shapes {first.shape} and {second.shape}")
    centre = second.mean(0)  # distances come from products, which lose digits far from the origin
    first, second = first - centre, second - centre
    first_norms, second_norms = (np.einsum("ti,ti->t", x, x) for x in (first, second))
    costs = np.full(len(second) + 1, np.inf)
    costs[0] = 0
    for start in range(0, len(first), _ROWS_IN_CACHE):
        rows = slice(start, start + _ROWS_IN_CACHE)
        _extend(costs, first[rows] @ second.T, first_norms[rows], second_norms)
    return float(costs[-1])


@kernel(fastmath={"nnan", "nsz"})
def _extend(costs: np.ndarray, products: np.ndarray, row_norms: np.ndarray, column_norms: np.ndarray) -> None:
    """Overwrite costs, one row of the table of best alignments, with the row that is len(products) further down."""
    steps, from_above = np.empty(len(column_norms)), np.empty(len(column_norms))
    for i in range(len(products)):
        for j in range(len(steps)):  # what does not depend on the cell to the left can be vectorised
            steps[j] = np.sqrt(abs(row_norms[i] + column_norms[j] - products[i, j] - products[i, j]))
            from_above[j] = min(costs[j], costs[j + 1])
        costs[0] = cost = np.inf
        for j in range(len(steps)):
            cost = steps[j] + min(cost, from_above[j])
            costs[j + 1] = cost
