import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from phasecast.numerics.lanes import aligned, multiply


@pytest.mark.parametrize(("kind", "width"), [(np.float64, 24), (np.float32, 32)])
def test_an_aligned_copy_starts_on_a_cache_line_and_is_filled_up_with_zeros(kind, width):
    values = np.arange(1, 35, dtype=kind).reshape(17, 2).T
    copy = aligned(values)
    assert copy.ctypes.data % 64 == 0
    assert_array_equal(copy, np.pad(values, ((0, 0), (0, width - 17))))


@pytest.mark.parametrize("rows", range(6))
def test_a_product_fills_its_rows_and_no_more(rows):
    rng, out = np.random.default_rng(0), np.full(8, np.nan)
    matrix, vector = rng.standard_normal((rows, 19)), rng.standard_normal(19)
    multiply(aligned(matrix), aligned(vector), out)
    assert_allclose(out, np.r_[matrix @ vector, np.full(8 - rows, np.nan)])
