import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.signal import butter, sosfilt

import phasecast as pc
from phasecast.analysis.long_runs import twin_exponent
from phasecast.analysis.models import fit_models
from phasecast.analysis.reconstruction import checked_signal, reconstruct

TIME = np.arange(6000)
NOISE = pc.systems.white_noise(6000)
LORENZ = pc.systems.lorenz(6000, 0.02)


def models_of(x):
    return list(fit_models(reconstruct(checked_signal(x))))


def test_a_noisy_flow_gets_its_exponent_and_dimension_from_its_equations():
    clean = pc.systems.rossler(4000, 0.15)
    result = pc.analyze(clean + 0.05 * clean.std(axis=0) * np.random.default_rng(0).standard_normal(clean.shape), 0.15)
    assert "fitted equations" in result.notes["lyapunov"]
    assert result.lyapunov == pytest.approx(0.0714, rel=0.1)  # the record's own neighbours give half of that
    assert result.correlation_dimension == pytest.approx(1.9, abs=0.1)


def test_a_flow_with_other_equations_and_another_integrator():
    """The exponent is checked against the flow's own tangent equations."""

    def flow(_, state):
        (x, y, z), (u, v, w) = state[:3], state[3:6]
        tangent = np.array([v, w, -2.017 * w + 2 * y * v - u])
        rate = tangent @ state[3:6] / (state[3:6] @ state[3:6])
        return [y, z, -2.017 * z + y * y - x, *(tangent - rate * state[3:6]), rate]

    times = 200 + 0.4 * TIME
    run = solve_ivp(flow, (0, times[-1]), [-0.9, 0, 0.5, 1, 0, 0, 0], "DOP853", times, rtol=1e-8, atol=1e-10).y
    estimate = pc.estimate_lyapunov(run[0], 0.4)
    assert estimate.modelled
    assert estimate.value == pytest.approx((run[6, -1] - run[6, 0]) / np.ptp(times), rel=0.1)


def test_all_coordinates_at_once():
    result = pc.analyze(np.column_stack([LORENZ, np.ones(6000)]), 0.02)
    assert result.lyapunov == pytest.approx(0.906, rel=0.03)
    assert result.correlation_dimension == pytest.approx(2.06, abs=0.06)
    assert "first of 4 columns" in result.footnote
    assert any("twin runs" in chart.caption for chart in result.charts())


def test_an_unrelated_column_does_no_harm():
    assert pc.estimate_lyapunov(np.column_stack([LORENZ[:, 0], NOISE])) == pc.estimate_lyapunov(LORENZ[:, 0])


@pytest.mark.parametrize(
    "x",
    [sosfilt(butter(8, [0.05, 0.06], "band", output="sos"), NOISE), LORENZ[:, 0] + 0.3 * NOISE, LORENZ[:500, 0]],
    ids=["narrow-band noise", "noisy chaos", "short chaos"],
)
def test_no_model_is_trusted_without_near_exact_forecasts(x):
    assert not models_of(x)


def test_twins_on_a_torus_do_not_part():
    found = models_of(np.exp(0.5 * np.sin(TIME / 9) + 0.3 * np.sin(TIME / (1.7 * np.pi))))
    assert found
    assert all(twin_exponent(models, 1.0) is None for models in found)
