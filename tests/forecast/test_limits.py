"""Bounds and ranges hold a forecast only where the data, or the user, says that they do."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from forecasters import MODELS, cycle

import phasecast as pc
from phasecast.forecast.screening.limits import Limits, contain, envelope_of
from phasecast.models.blend import combine
from phasecast.models.windows.regression import WindowRegression

DAYS = np.arange(260)
NOISE = pc.systems.white_noise(260)
ACCOUNT = 10_300 - 50 * DAYS + 15 * NOISE
PERCENT = np.minimum(60 + 0.13 * DAYS + 20 * np.sin(DAYS / 8.3) + 2.5 * NOISE, 100)


def auto(horizon, **options):
    return pc.AutoForecaster(horizon, budget=0.3, **options)


@pytest.mark.parametrize("account", [ACCOUNT, ACCOUNT.round()])
def test_a_steady_fall_goes_through_zero(account):
    model = auto(60).fit(account[:200])
    lower, upper = model.predict_interval(60)
    assert model.predict(60)[-1] == pytest.approx(-2650, abs=30)
    assert -2900 < lower[-1] < -2650 < upper[-1] < -2400
    assert not model.notes(60)


def test_a_percentage_that_rests_at_100_stays_there():
    model = auto(40).fit(PERCENT)
    assert model.predict(40).max() == model.predict_interval(40)[1].max() == 100
    assert "at or below 100, a bound that the data shows" in model.summary()
    assert auto(40, bounds=None).fit(PERCENT).predict_interval(40)[1].max() > 103


def test_a_history_may_show_a_bound_or_break_one():
    assert pc.LastValueForecaster().fit(PERCENT[:100]).predict_interval(30, history=PERCENT)[1].max() == 100
    assert pc.LastValueForecaster().fit(PERCENT).predict(1, history=PERCENT + 50) == pytest.approx(PERCENT[-1] + 50)


@pytest.mark.parametrize(
    ("values", "bounds"),
    [
        (np.maximum(NOISE, 0), (0, np.inf)),
        (np.clip(NOISE, -0.7, 0.9), (-0.7, 0.9)),
        (np.random.default_rng(0).poisson(200 - 0.6 * DAYS), (0, np.inf)),
        (np.exp(NOISE), (0, np.inf)),
        (500 * np.exp(-DAYS / 120) + 3 * NOISE, (0, np.inf)),
        (200 * np.exp(0.1 * NOISE.cumsum() + 0.01 * DAYS), (0, np.inf)),
        (100 / (1 + np.exp(-(DAYS - 100) / 20)), (-np.inf, 100)),
        (ACCOUNT[:200], (-np.inf, np.inf)),
        (500 * np.exp(-DAYS / 120) - 50 + 0.5 * NOISE, (-np.inf, np.inf)),
        (np.repeat(np.arange(200.5, 213), 20), (-np.inf, np.inf)),
        (np.round(NOISE), (-np.inf, np.inf)),
    ],
)
def test_a_bound_needs_evidence(values, bounds):
    assert tuple(Limits.of(values[:, None].astype(float)).bounds[:, 0]) == bounds


@pytest.mark.parametrize("name", MODELS)
def test_every_model_keeps_to_given_bounds(name):
    low, high = cycle(200).min(), cycle(200).max()
    model = MODELS[name]().set_params(bounds=(low, high)).fit(cycle(200))
    for values in (np.array(model.predict_interval(100, 0.9999)), model.sample(100, 500)):
        assert (values.min(), values.max()) == (low, high)
    assert f"at or above {low:g} and at or below {high:g}, as bounds says" in model.summary()


def test_each_channel_has_its_own_bounds():
    model = pc.LinearForecaster(bounds=([0, -1000], None)).fit(np.c_[ACCOUNT[:200], ACCOUNT[:200] + NOISE[60:]])
    assert model.predict(60)[-1].tolist() == [0, -1000]


@pytest.mark.parametrize("bounds", [(5, 1), "none", "09", 3, (0, 1, 2), (np.nan, 1), ([0, 0], 1e9), ("a", "b")])
def test_bad_bounds_are_named(bounds):
    with pytest.raises(pc.InputError, match="bounds must be"):
        pc.LinearForecaster(bounds=bounds).fit(ACCOUNT)


def test_data_beyond_given_bounds_is_refused():
    with pytest.raises(pc.InputError, match="reaches 100, which is beyond the bound 90"):
        pc.LinearForecaster(bounds=(0, 90)).fit(PERCENT)


@pytest.mark.parametrize("horizon", [None, 60])
def test_growth_is_not_clipped(horizon):
    assert auto(horizon).fit(100 * 1.05 ** DAYS[:100]).predict(60)[-1] == pytest.approx(233_937, rel=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_the_band_holds_a_curve_that_saturates(seed):
    rising = 100 / (1 + np.exp(-(DAYS[:110] - 80) / 20)) + pc.systems.white_noise(110, random_state=seed)
    lower, upper = pc.AutoForecaster(50).fit(rising).predict_interval(50)
    assert 0 < lower[-1] < 98 < upper[-1] < 220


def test_a_long_run_stays_in_the_range_that_the_series_keeps_to():
    series = cycle(1000, noise=0.5)
    model = pc.AutoForecaster(budget=0.02, models=["linear"]).fit(series)
    model.predictor_ = WindowRegression("a cycle that grows", 1, np.array([[-1.001, 1.93]]), np.zeros(1))
    assert np.abs(model.predict(20_000)).max() <= 1.05 * np.abs(series).max()
    assert "leaves the range that the series keeps to" in model.summary(20_000)


def test_a_precise_model_may_forecast_a_record():
    series = pc.systems.lorenz(1500, dt=0.02)
    model = pc.PolynomialForecaster(degree=5, window=1, budget=0.05).fit(series[:1200])
    limits = replace(model.preprocessing_.limits, envelope=np.quantile(series[1200:1400], [0.05, 0.95], axis=0))
    model.preprocessing_ = replace(model.preprocessing_, limits=limits)
    history = series[1199:1200]
    np.testing.assert_allclose(model.predict(200, history), series[1200:1400], atol=0.1)


def test_only_a_series_that_returns_has_an_envelope():
    signals = np.c_[cycle(260), cycle(260) + 0.002 * DAYS, cycle(260) * (1 + DAYS / 100), NOISE.cumsum()]
    assert np.isfinite(envelope_of(signals)).T.tolist() == [[True, True], [True, False], [False, False], [False, False]]
    assert np.isinf(envelope_of(signals, driven=True)).all()


def test_a_runaway_gives_way_to_the_mean_or_to_the_trend():
    histories, lost = np.c_[np.resize([1.0, 3.0], 100), DAYS[:100]][None], np.full((1, 3, 2), np.nan)
    envelope = np.array([[0, -np.inf], [4, np.inf]])
    np.testing.assert_allclose(contain(lost, envelope, histories)[0], [[2, 100], [2, 101], [2, 102]], atol=1e-3)


def test_one_exploding_member_does_not_decide_a_blend():
    members = np.array([[1.0, 500.0], [3.0, 520.0], [2.0, 1e12]])[:, None, :, None]
    assert combine(members, np.ones(1), np.full((1, 3), 1 / 3), False).ravel() == pytest.approx([2, 510])


def test_a_driven_history_that_falls_toward_zero_sets_no_floor():
    force = np.r_[pc.systems.white_noise(200), np.full(40, 2.0), np.zeros(30), np.full(40, -1.0)]
    level = pd.Series(force).ewm(alpha=0.1, adjust=False).mean().to_numpy()
    model = pc.LinearForecaster(1).fit(level[:200], exog=force[:200])
    np.testing.assert_allclose(model.predict(40, history=level[240:270], exog=force[240:]), level[270:], atol=1e-6)
