import re

import numpy as np
import pandas as pd
import pytest

import phasecast as pc
from phasecast.report.headlines import backtest_headline, forecast_headline

MONTHS = pd.date_range("2000-01-01", periods=126, freq="MS")
WAVE = pd.DataFrame({"level": 1200 + 100 * np.sin(np.arange(126) * np.pi / 6)}, MONTHS)


@pytest.mark.parametrize(
    ("index", "end", "peak"),
    [
        (MONTHS, "on 2010-06-01, 6 months", "on 2010-04-01"),
        (pd.date_range("2000-01-01", periods=126, freq="15min"), "at 2000-01-02 07:15:00, 90 minutes", "at 2000"),
        (pd.Index(np.arange(126) / 2, name="depth"), "at depth 62.5, 6 steps", "at depth 61.5"),
    ],
)
def test_a_forecast_is_stated_in_the_users_units_and_time(index, end, peak):
    past, future = WAVE.set_axis(index).iloc[:120], WAVE.set_axis(index).iloc[120:]
    first, second = forecast_headline(past, future, future - 20, future + 20, 0.9)
    assert first == f"The forecast of level is 1,250 {end} ahead, with a 90% interval of 1,230 to 1,270."
    assert second.startswith(f"On the way it reaches a high of 1,300 {peak}")


def test_a_page_leads_with_the_forecast_and_then_says_how_it_was_tested():
    series = WAVE + pc.systems.white_noise(126)[:, None]
    page = pc.report.forecast_page(pc.LinearForecaster().fit(series), series, 12)
    assert re.search(r"<h1>The forecast of level is 1,2[45]\d.*12 months ahead.*</h1>.*On validation data", page, re.S)


def test_a_backtest_is_stated_in_the_users_units():
    ramp = pd.DataFrame({"level": 3.0 * np.arange(126)}, MONTHS)
    headline = backtest_headline(ramp, pc.backtest(pc.LastValueForecaster(), ramp, 1))
    assert headline == "Forecasts of level up to 1 month ahead were typically off by 3.0, and the last value by 3.0."
