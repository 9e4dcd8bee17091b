import numpy as np
import pytest

from phasecast.models.windows.regression import Features, WindowRegression
from reference import forecast as plain

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("kind", ["polynomial", "gaussian", "matern"])
@pytest.mark.parametrize("leads", [1, 3])
def test_window_regression_equals_its_twin(kind, leads):
    def small(*shape):
        return 0.1 * RNG.standard_normal(shape)

    features = Features(kind, 3 * small(3, 8), small(3), 10 * small(37, 3), degree=3)
    block = 2 * leads
    model = WindowRegression("", 2, small(block, 8), small(block), features, small(block, features.count))
    histories = RNG.standard_normal((2, 6, 2))
    expected = [plain.iterate(model, history, 10) for history in histories]
    np.testing.assert_allclose(model.forecast(histories, 10), expected, atol=1e-12)
    window = histories[0, -4:].ravel()
    rows = features.of_points((features.axes @ window + features.shift)[None])
    np.testing.assert_allclose(rows[0], plain.features(features, window), atol=1e-14)
