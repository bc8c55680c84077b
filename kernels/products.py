"""Matrix products whose rows do not depend on each other. BLAS rounds a row differently in a larger batch."""

import numpy as np

from .jit import kernel


@kernel(fastmath=True)
def dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    """For other kernels: Numba's own needs SciPy."""
    total = np.float32(0)
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


def row_products(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(n, d) and (m, d) -> rows @ columns.T, (n, m)."""
    if rows.shape[1] != columns.shape[1]:
        raise ValueError(f"cannot multiply shapes {rows.shape} and {columns.shape}")
    return _row_products(np.ascontiguousarray(rows, np.float32), np.ascontiguousarray(columns, np.float32))


@kernel(fastmath=True)
def _row_products(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    products = np.empty((len(rows), len(columns)), np.float32)
    last = len(columns) - 1
    for j in range(0, len(columns), 4):  # four columns at a time, which stay in the cache for all rows
        a, b, c, d = j, min(j + 1, last), min(j + 2, last), min(j + 3, last)
        column_a, column_b, column_c, column_d = columns[a], columns[b], columns[c], columns[d]
        for i in range(len(rows)):
            sum_a = sum_b = sum_c = sum_d = np.float32(0)
            for k in range(rows.shape[1]):
                value = rows[i, k]
                sum_a, sum_b = sum_a + value * column_a[k], sum_b + value * column_b[k]
                sum_c, sum_d = sum_c + value * column_c[k], sum_d + value * column_d[k]
            products[i, a], products[i, b], products[i, c], products[i, d] = sum_a, sum_b, sum_c, sum_d
    return products


def byte_products(rows: np.ndarray, column: np.ndarray) -> np.ndarray:
    """(n, d) int8 and (d,) -> rows @ column, without a copy of the rows as floats."""
    if rows.shape[1:] != column.shape:
        raise ValueError(f"cannot multiply shapes {rows.shape} and {column.shape}")
    return _row_products(np.ascontiguousarray(column[None], np.float32), rows)[0]


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.sqrt(np.square(rows).sum(-1, keepdims=True) + np.float32(1e-12))
