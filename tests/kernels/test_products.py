import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from earmark.kernels.perceptron import perceptron
from earmark.kernels.products import byte_products, mixed_products, row_products

rng = np.random.default_rng(0)


def normal(*shape):
    return rng.normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("n_columns", [1, 4, 7])
def test_a_rows_products_do_not_depend_on_the_other_rows(n_columns):
    rows, columns = normal(5, 70), normal(n_columns, 70)
    assert_allclose(row_products(rows, columns), rows @ columns.T, atol=1e-4)
    assert_array_equal(row_products(rows, columns)[3:4], row_products(rows[3:4], columns))


def test_bytes_multiply_as_floats():
    rows, column = rng.integers(-127, 128, (9, 70)).astype(np.int8), normal(70)
    assert_allclose(byte_products(rows, column), rows @ column, rtol=1e-4)


def test_segments_are_multiplied_apart_and_mixed():
    rows, weights, mixing = normal(5, 30), normal(3, 30), normal(3, 2, 4)
    apart = np.stack([rows[:, :12] @ weights[:, :12].T, rows[:, 12:] @ weights[:, 12:].T], 2)
    mixed = mixed_products(rows, weights, np.array([0, 12, 30]), mixing)
    assert_allclose(mixed, np.einsum("rhs,hso->rho", apart, mixing), atol=1e-4)


def test_the_perceptron_reads_only_its_own_columns():
    rows, layers = normal(6, 9), (normal(8, 5), normal(6, 4), normal(5, 1))
    values = rows[:, :7] @ layers[0][:-1] + layers[0][-1]
    for layer in layers[1:]:
        values = values.clip(0) @ layer[:-1] + layer[-1]
    assert_allclose(perceptron(rows, *layers), values[:, 0], atol=1e-4)
