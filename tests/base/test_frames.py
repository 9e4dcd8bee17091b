import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
import xarray

import phasecast as pc
from phasecast.base.series import unpack

X = np.sin(np.arange(60) / 3)
DAYS = pd.date_range("2021-03-01", periods=62)
FRAME = pd.DataFrame({"day": DAYS[:60], "x": X})
FORMS = {
    "a column of dates": FRAME,
    "newest first": FRAME[::-1].reset_index(drop=True),
    "text dates": FRAME.astype({"day": str})[::-1],
    "date objects": FRAME.assign(day=DAYS[:60].date),
    "compact dates": FRAME.assign(day=DAYS[:60].strftime("%Y%m%d").astype(int)),
    "an arrow index": FRAME.astype({"day": "timestamp[us][pyarrow]", "x": "double[pyarrow]"}).set_index("day"),
    "an arrow table": pyarrow.Table.from_pandas(FRAME),
    "polars": polars.DataFrame({"day": DAYS[:60].to_numpy("M8[D]"), "x": X}),
    "lazy polars": polars.LazyFrame({"x": X, "day": DAYS[:60].to_numpy("M8[us]")}),
    "xarray": xarray.DataArray(X[::-1], {"time": DAYS[:60][::-1]}, name="x"),
    "an xarray dataset": xarray.Dataset({"x": (("lat", "time"), X[None])}, {"time": DAYS[:60], "lat": [3.0]}),
}


def last_value(series):
    return pd.DataFrame(pc.LastValueForecaster().fit(series).predict(2))


@pytest.mark.parametrize("form", FORMS)
def test_any_frame_keeps_its_times(form):
    mean = last_value(FORMS[form])
    assert (list(mean), list(mean.index)) == (["x"], list(DAYS[60:]))
    np.testing.assert_allclose(mean["x"], X[-1])


@pytest.mark.parametrize("name", ["Jahr", "vuosi", "t"])
def test_a_column_that_runs_like_a_time_is_one(name):
    mean = last_value(pd.DataFrame({name: range(2023, 1963, -1), "x": X[::-1]}))
    assert (list(mean), list(mean.index)) == (["x"], [2024, 2025])


def test_codes_in_an_index_are_dates():
    months = pd.date_range("2001-01-01", periods=62, freq="MS")
    for codes in (months.year + months.month / 100, 100 * months.year + months.month):
        assert list(last_value(pd.Series(X, codes[:60])).index) == list(months[60:])


@pytest.mark.parametrize("start", [1700, 17_000, 190_001, 2_001_001, 20_010_101, 1_801_010_100])
def test_plain_counts_are_no_codes(start):
    samples, layout = unpack(pd.Series(np.arange(500.0), np.arange(start, start + 500)))
    assert (len(samples), layout.timeline.kind) == (500, "number")


def test_signals_that_grow_stay_signals():
    frame = pd.DataFrame({"prey": 1.05 ** np.arange(60), "x": X})
    assert list(last_value(frame)) == ["prey", "x"]


@pytest.mark.parametrize("times", [DAYS[:60].astype(str), np.arange(1964, 2024)])
def test_many_series_newest_first(times):
    table = pd.concat(pd.DataFrame({"site": site, "day": times, "x": X})[::-1] for site in "AB")
    result = pc.forecast_many(table, "site", horizon=2, model=pc.LastValueForecaster(), n_jobs=1)
    np.testing.assert_allclose(result.forecasts["forecast"], X[-1])
