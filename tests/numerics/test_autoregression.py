import numpy as np
import pytest
from scipy.signal import lfilter

from phasecast.numerics.autoregression import autoregress


@pytest.mark.parametrize("weights", [0.9, [2.0, -1.0], [0.5, 0.1, -0.3], []])
@pytest.mark.parametrize("shape", [(1,), (2,), (3, 40)])
def test_it_is_scipys_recursive_filter(weights, shape):
    inputs = np.random.default_rng(0).standard_normal(shape)
    kept, expected = inputs.copy(), lfilter([1.0], np.append(1.0, np.negative(weights)), inputs)
    np.testing.assert_allclose(autoregress(weights, inputs), expected, atol=1e-10)
    np.testing.assert_array_equal(inputs, kept)
