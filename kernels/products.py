"""Matrix products whose rows do not depend on each other. BLAS rounds a row differently in a larger batch."""

import numpy as np

from .jit import kernel


def row_products(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(n, d) and (m, d) -> rows @ columns.T, (n, m)."""
    if rows.shape[1] != columns.shape[1]:
        raise ValueError(f"cannot multiply shapes {rows.shape} and {columns.shape}")
    return _row_products(np.ascontiguousarray(rows, np.float32), np.ascontiguousarray(columns, np.float32))


@kernel(fastmath=True)
def _row_products(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    products = np.empty((len(rows), len(columns)), np.float32)
    for i in range(len(rows)):
        for j in range(len(columns)):
            total = np.float32(0)
            for k in range(rows.shape[1]):
                total += rows[i, k] * columns[j, k]
            products[i, j] = total
    return products


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.sqrt(np.square(rows).sum(-1, keepdims=True) + np.float32(1e-12))
