"""A forecast continues its index, whatever the calendar."""

import numpy as np
import pandas as pd
import pytest
from forecasters import cycle
from pandas.tseries.holiday import USFederalHolidayCalendar

import phasecast as pc

Y = cycle(130)
DAYS = pd.date_range("2020-01-01", periods=130)


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2000-01-15", periods=130, freq=pd.DateOffset(months=1)),
        pd.date_range("1900-03-01", periods=130, freq=pd.DateOffset(years=1)),
        pd.DatetimeIndex([pd.Timestamp("2001-03-30") + pd.DateOffset(months=k) for k in range(130)]),
        pd.bdate_range("2020-01-05", periods=130, freq="C", weekmask="Sun Mon Tue Wed Thu"),
        pd.date_range(
            "2020-07-01", periods=130, freq=pd.offsets.CustomBusinessDay(calendar=USFederalHolidayCalendar())
        ),
        pd.period_range("1990-01", periods=390, freq="M")[::3],
        pd.date_range("2020-01-01", periods=130, freq="15min").to_period("min"),
        pd.Index(range(5, 265, 2), dtype="Int64"),
    ],
)
def test_the_index_goes_on_through_saving_and_updates(index, tmp_path):
    series = pd.Series(Y, index)
    pc.LinearForecaster().fit(series.iloc[:120]).save(tmp_path / "model")
    model = pc.load(tmp_path / "model")
    assert list(model.predict(10).index) == list(index[120:])
    assert list(model.update(series.iloc[120:124]).predict(6).index) == list(index[124:])


def test_dates_as_text_are_put_in_order():
    expected = pc.LinearForecaster().fit(pd.Series(Y, DAYS)).predict(2)
    found = pc.LinearForecaster().fit(pd.Series(Y, DAYS.strftime("%Y-%m-%d"))[::-1]).predict(2)
    assert found.to_dict() == expected.to_dict()
    hours = pd.date_range("2020-03-27", periods=130, freq="h", tz="Europe/Paris")
    assert pc.LinearForecaster().fit(pd.Series(Y, hours.astype(str))).predict(1).index[0] == hours[-1] + pd.Timedelta(
        "1h"
    )


@pytest.mark.parametrize(
    ("index", "message"),
    [(DAYS.strftime("%d/%m/%Y"), "year-first"), (pd.MultiIndex.from_product([["a", "b"], DAYS[:65]]), "forecast_many")],
)
def test_an_index_that_hides_the_order_is_refused(index, message):
    with pytest.raises(ValueError, match=message):
        pc.LinearForecaster().fit(pd.Series(Y, index))


def test_another_step_is_refused():
    daily = pd.Series(Y, DAYS)
    model = pc.LinearForecaster(2).fit(daily)
    with pytest.raises(ValueError, match="history is 7 days, and it must be 1 day"):
        model.predict(1, history=daily[::7])
    with pytest.raises(ValueError, match="recording 'b' is 2 days"):
        model.fit({"a": daily, "b": daily[::2]})
    for same in (daily.to_period("D"), daily.reset_index(drop=True), Y):
        assert np.array_equal(model.predict(1, history=same), model.predict(1))
