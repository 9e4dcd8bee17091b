from dataclasses import replace

import numpy as np
import pytest

from phasecast.forecast.flows.flow import Flow
from phasecast.forecast.windows.regression import Features, WindowRegression
from reference import forecast as plain

RNG = np.random.default_rng(0)
FLOW = Flow(0.05 * RNG.standard_normal((3, 10)), 2, 1, np.array([0.01, 0.02, 0.03]), 0.1, precision=1)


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


@pytest.mark.parametrize(("precision", "tolerance"), [(0, 1e-6), (1, 1e-11), (2, 1e-13)])
def test_a_flow_is_integrated_to_its_precision(precision, tolerance):
    flow, state = replace(FLOW, channels=3, precision=precision), np.array([0.5, -1.0, 0.3])
    np.testing.assert_allclose(flow.run(state[None], 1)[0, 0], plain.flow_step(flow, state), atol=tolerance, rtol=0)


def test_the_filter_equals_its_twin_and_skips_gaps():
    observed = np.sin(np.arange(8.0) / 3)[:, None]
    observed[4] = np.nan
    path, innovations = plain.kalman_filter(FLOW, observed)
    filtered = FLOW.filter(observed)
    np.testing.assert_allclose(filtered.path, path, atol=1e-7)
    np.testing.assert_allclose(filtered.innovations[:, 0], innovations, atol=1e-7)


def test_the_filters_gradients_are_exact_where_the_flow_is():
    # With no innovations, the gain's own dependence on the coefficients drops out.
    observed = np.vstack([[0.0], FLOW.run(np.zeros((1, 3)), 9)[0]])
    direction = RNG.standard_normal(FLOW.coefficients.shape)
    nudged = [replace(FLOW, coefficients=FLOW.coefficients + h * direction).filter(observed) for h in (1e-6, -1e-6)]
    slope = (nudged[1].innovations - nudged[0].innovations) / 2e-6
    np.testing.assert_allclose(FLOW.filter(observed, gradients=True).gradients @ direction.ravel(), slope, atol=1e-6)
