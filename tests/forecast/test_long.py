"""Long records, and horizons past what a backtest can reach."""

import tracemalloc

import numpy as np
import pytest
from forecasters import cycle
from scipy.signal import lfilter

import phasecast as pc
from phasecast.forecast.forecaster import MAX_HORIZON
from phasecast.models.direct import Direct
from phasecast.models.log_scale import LogScale
from phasecast.models.recordings import join
from phasecast.models.windows.view import View


@pytest.mark.parametrize("horizon", [None, 10_000])
def test_a_slow_cycle_in_a_long_record_is_found_beneath_a_fast_one(horizon):
    steps = np.arange(130_000)
    truth = np.sin(steps * np.pi / 10_000) + 0.5 * np.sin(steps * np.pi / 12)
    series = truth + 0.3 * pc.systems.white_noise(130_000)
    model = pc.AutoForecaster(horizon, budget=0.1).fit(series[:120_000])
    lower, upper = model.predict_interval(10_000)
    assert np.sqrt(np.mean((model.predict(10_000) - truth[120_000:]) ** 2)) < 0.12
    assert np.mean((lower < series[120_000:]) & (series[120_000:] < upper)) > 0.85
    assert (upper - lower).max() < 1.8
    assert model.trust().steps >= 10_000
    assert not model.notes()
    np.testing.assert_allclose(model.predict(10_000)[:200], model.predict(200), atol=1e-9)


def test_a_long_record_of_chaos_keeps_its_precision():
    series = pc.systems.lorenz(18_000, dt=0.02)
    np.testing.assert_allclose(
        pc.AutoForecaster(budget=0.2).fit(series[:17_500]).predict(500), series[17_500:], atol=0.1
    )


def test_what_went_unread_is_said():
    model = pc.AutoForecaster(5, budget=0.02).fit(pc.systems.white_noise(20_000))
    assert "left out 4,000 earlier ones" in model.summary()


def test_the_band_of_a_stable_driven_system_does_not_jump():
    drive, noise = pc.systems.white_noise(4000), 0.01 * pc.systems.white_noise(4000, random_state=1)
    response = lfilter([1], [1, -1.2, 0.6], drive + noise)
    lower, upper = pc.LinearForecaster().fit(response[:1000], drive[:1000]).predict_interval(3000, exog=drive[1000:])
    assert np.mean((lower < response[1000:]) & (response[1000:] < upper)) > 0.85
    assert (upper - lower).max() < 0.08 * response.std()  # the true width is 0.033 of it


def test_the_band_of_chaos_reaches_its_spread_before_the_forecast_is_lost():
    series = pc.systems.henon(700)[:, 0]
    model = pc.AutoForecaster(5, budget=0.3).fit(series[:400])
    widths = np.ptp(model.predict_interval(300), axis=0) / series.std()
    lost = np.argmax(np.abs(model.predict(300) - series[400:]) > series.std())
    # Rounding decides the very step at which the forecast is lost.
    assert widths[20] < 0.1 < 2 < widths[lost + 5 :].min()
    assert widths.max() < 1.05 * np.ptp(series) / series.std()


def test_a_model_on_a_log_scale_takes_covariates_in_one_run(monkeypatch):
    data = join([np.c_[np.exp(cycle(300)), cycle(305)[5:]]], exog=1)
    model = LogScale(Direct(View(6), 1)).fit(data)[-1]
    histories, known = data.values[None, :250], data.values[None, 250:, 1:]
    stepwise = super(type(model), model).forecast_with_exog(histories, known)
    monkeypatch.delattr(type(model), "forecast")  # the stepwise way, which warms a reservoir up again at each step
    np.testing.assert_allclose(model.forecast_with_exog(histories, known), stepwise, atol=1e-9)


def test_the_longest_horizon_fits_in_memory():
    model = pc.AutoForecaster(10, budget=0.05, models=["direct"]).fit(cycle(100))
    tracemalloc.start()
    forecast = model.predict(MAX_HORIZON)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (len(model.predictor_.members) + 12) * forecast.nbytes
