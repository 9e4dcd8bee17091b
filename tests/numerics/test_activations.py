import numba
import numpy as np
import pytest
from scipy.special import expit

from phasecast.numerics.activations import decay, logistic, tanh


def applied(function, values):
    @numba.njit(error_model="numpy")
    def loop(values, out):
        for i in range(len(values)):
            out[i] = function(values[i])

    out = np.empty_like(values)
    loop(values, out)
    return out, loop


SIZES = np.concatenate([np.geomspace(1e-300, 690, 3000), np.linspace(0, 30, 30_001)])


@pytest.mark.parametrize(
    ("function", "exact", "signs"),
    [(tanh, np.tanh, [1, -1]), (logistic, expit, [1, -1]), (decay, lambda x: np.exp(-x), [1])],
)
def test_is_accurate_and_vectorised(function, exact, signs):
    values = np.outer(signs, SIZES).ravel()
    out, loop = applied(function, values)
    np.testing.assert_allclose(out, exact(values), rtol=1e-15, atol=0)
    assert " x double>" in loop.inspect_llvm(loop.signatures[0])


def test_extremes():
    assert [tanh(x) for x in (np.inf, -np.inf, 1e308)] == [1, -1, 1]
    assert logistic(np.inf) == 1
    assert 0 <= logistic(-np.inf) < 1e-300
    assert np.isnan([tanh(np.nan), logistic(np.nan), decay(np.nan)]).all()
