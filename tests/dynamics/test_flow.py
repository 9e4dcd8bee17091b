from dataclasses import replace

import numpy as np
import pytest

from phasecast.dynamics.flow import Flow
from phasecast.dynamics.integrator import midpoint_sensitivities
from reference import forecast as plain

RNG = np.random.default_rng(0)
FLOW = Flow(0.05 * RNG.standard_normal((3, 10)), 2, 1, np.array([0.01, 0.02, 0.03]), 0.1, precision=1)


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


def test_the_midpoint_sensitivities_equal_their_twin():
    bundle = np.random.default_rng(1).standard_normal((3, 34))
    transition, forcing = plain.midpoint_sensitivities(FLOW, bundle[:, 0])
    state = plain.flow_step(FLOW, bundle[:, 0])
    expected = np.column_stack([state, transition, transition @ bundle[:, 4:] + forcing])
    midpoint_sensitivities(FLOW.field, np.array(state), bundle, np.empty_like(bundle), np.ones((1, 10)))
    np.testing.assert_allclose(bundle, expected, atol=1e-8)


def test_a_rough_filter_is_near_the_exact_one():
    observed = np.sin(np.arange(12.0) / 3)[:, None]
    exact, rough = (FLOW.filter(observed, True, is_rough) for is_rough in (False, True))
    assert 0 < np.abs(rough.path - exact.path).max() < 1e-2
    assert np.abs(rough.gradients - exact.gradients).max() < 0.02 * np.abs(exact.gradients).max()
