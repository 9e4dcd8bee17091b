import numpy as np
import pytest
from scipy.integrate import solve_ivp

import phasecast as pc

TIMES = np.arange(2600) * 2 * np.pi / 40
UEDA = solve_ivp(
    lambda t, s: [s[1], 12 * np.cos(t) - 0.1 * s[1] - s[0] ** 3],
    (0, TIMES[-1]),
    [2.5, 0],
    "DOP853",
    TIMES,
    rtol=1e-10,
    atol=1e-10,
).y.T


def worst_error(model, truth, measured, origin, horizon):
    forecast = model.predict(horizon, history=measured[origin - 200 : origin])
    return np.abs((forecast - truth[origin : origin + horizon]) / truth.std(axis=0)).max()


def test_the_default_search_finds_a_forced_law_in_one_coordinate_and_its_phase_in_any_history():
    model = pc.AutoForecaster().fit(UEDA[:1300, 0])
    assert model.describe() == "law of 3 terms, forced"
    for origin in (1613, 1927, 2200):
        assert worst_error(model, UEDA[:, 0], UEDA[:, 0], origin, 400) < 0.01


def test_a_noisy_history_gives_the_same_forecast_alone_as_among_others():
    noisy = UEDA + 0.01 * UEDA.std(axis=0) * np.random.default_rng(0).standard_normal(UEDA.shape)
    model = pc.AutoForecaster(models=["law"], objective="valid-time").fit(noisy[:1100])
    assert worst_error(model, UEDA, noisy, 1927, 80) < 0.1
    histories = model.preprocessing_.scaling.scaled(noisy[1200:1800]).reshape(3, 200, 2)
    together, alone = (model.predictor_.forecast(each, 40)[-1] for each in (histories, histories[-1:]))
    np.testing.assert_allclose(together, alone, atol=1e-9)


def test_it_finds_a_delay():
    values = pc.systems.mackey_glass(1500, dt=1.0)
    model = pc.AutoForecaster(models=["law"]).fit(values[:1100])
    assert "delay 17.0" in model.describe()
    assert worst_error(model, values, values, 1300, 200) < 0.05


def test_it_takes_inputs():
    inflow, level = np.repeat(np.random.default_rng(0).uniform(0.2, 1.5, 50), 10), [1.0]
    for rate in inflow[1:]:
        level.append(solve_ivp(lambda _, h, q=rate: q - np.sqrt(h), (0, 0.2), level[-1:], rtol=1e-10).y[0, -1])
    model = pc.AutoForecaster(models=["law"]).fit(level[:400], exog=inflow[:400])
    np.testing.assert_allclose(model.predict(100, exog=inflow[400:]), level[400:], atol=1e-3)


def test_noise_has_no_law():
    with pytest.raises(pc.InputError, match="No equations describe the record"):
        pc.AutoForecaster(models=["law"], objective="valid-time").fit(pc.systems.white_noise(1100))
