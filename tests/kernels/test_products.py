import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from earmark.kernels.products import byte_products, row_products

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
