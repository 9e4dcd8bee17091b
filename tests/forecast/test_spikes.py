"""A spike that comes back is forecast, and one that does not is left out, with a word."""

import numpy as np
import pandas as pd
import pytest

import phasecast as pc
from phasecast.forecast.screening.outliers import drop_outliers, outlier_jumps

STEPS = np.arange(4032)
NOISE = pc.systems.white_noise(4032)


@pytest.mark.parametrize("horizon", [None, 288])
def test_a_nightly_job_is_forecast(horizon):
    model = pc.AutoForecaster(horizon, budget=0.1).fit(21 + NOISE + 200 * (STEPS % 288 == 24))
    assert model.outliers_ == 0
    np.testing.assert_allclose(model.predict(288), 21 + 200 * (STEPS[:288] == 24), atol=3)


@pytest.mark.parametrize("years", [2, 4])
def test_a_yearly_peak_is_forecast(years):
    days = 365 * years
    model = pc.AutoForecaster(365, budget=0.2).fit(50 + NOISE[:days] + 150 * (STEPS[:days] % 365 == 200))
    np.testing.assert_allclose(model.predict(365), 50 + 150 * (STEPS[:365] == 200), atol=6)


@pytest.mark.parametrize(
    ("is_peak", "words"),
    [
        (lambda dates: (dates.month == 12) & (dates.day == 24), "24 December"),
        (lambda dates: dates.day_of_year == 300, "day 300 of the year"),
        (lambda dates: dates.day == 15, "day 15 of the month"),
        (lambda dates: dates.is_month_end, "the last day of the month"),
    ],
)
def test_a_peak_keeps_its_date_through_leap_years_and_short_months(is_peak, words, tmp_path):
    dates = pd.date_range("2015-01-01", "2020-12-31")
    truth = pd.Series(50.0 + 8 * (dates.day_of_week > 4) + 150 * is_peak(dates), dates)
    series = truth + NOISE[: len(dates)]
    pc.LinearForecaster().fit(series[:"2019-06"]).save(tmp_path / "model")
    model = pc.load(tmp_path / "model").update(series["2019-07":"2019-12"])
    np.testing.assert_allclose(model.predict(366), truth["2020":], atol=4)
    assert f"on {words}. The forecast adds them by date" in model.summary()
    assert "has no dates" in model.summary(history=series.to_numpy())


def test_a_backtest_keeps_the_dates():
    dates = pd.date_range("2015-01-01", periods=500)
    result = pc.backtest(pc.LinearForecaster(), pd.Series(NOISE[:500] + 40 * (dates.day == 1), dates), 31, origins=5)
    assert result.summary["NRMSE"]["model"] < result.summary["NRMSE"]["last value"] / 4


@pytest.mark.parametrize(
    ("is_spike", "dropped"),
    [
        (np.isin(STEPS, [300, 1100, 1250, 3000, 3900]), 5),
        (np.isin(STEPS, [500, 2900]), 2),
        ((STEPS % 288 == 24) & (STEPS // 288 % 7 < 5), 0),
        (np.isin(STEPS % 1000, [10, 170]), 0),
        (np.isin(STEPS, np.cumsum([100, 744, 672, 744, 720, 744])), 0),
        (NOISE[::-1] > 2, 0),
    ],
)
def test_only_rare_spikes_without_a_rhythm_are_outliers(is_spike, dropped):
    samples = (NOISE + 300 * is_spike)[:, None]
    assert drop_outliers(samples, outlier_jumps(samples)) == np.isnan(samples).sum() == dropped


def test_outliers_in_a_history_are_named():
    model, history = pc.LinearForecaster().fit(NOISE[:500]), NOISE[500:800] + 1e4 * (STEPS[:300] == 290)
    assert np.abs(model.predict(5, history)).max() < 1
    assert model.notes(history=history) == ["Outliers in the history, left out as gaps: 1."]


def test_spikes_that_the_training_data_lacked_stay_if_they_are_common_or_keep_a_rhythm():
    model = pc.LinearForecaster(1).fit(NOISE[:500])
    for history in (NOISE[:1100] + 1e4 * (STEPS[:1100] % 300 == 9), 1e4 * NOISE[:9]):
        assert not any("Outliers" in note for note in model.notes(history=history))
