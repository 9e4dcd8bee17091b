import numpy as np
import pandas as pd
import pytest

import phasecast as pc
from phasecast.base.series import unpack


def open_hours(first, last, freq, weekdays=range(5), zone=None):
    times = pd.date_range("2022-02-28", "2022-04-10", freq=freq, tz=zone)
    times = times[times.indexer_between_time(first, last)]
    return times[times.day_of_week.isin(weekdays)]


def days_of_month(*days):
    times = pd.date_range("2019-01-01", "2022-12-31")
    return times[times.day.isin(days) | (times.is_month_end & (31 in days))]


DAYS = pd.date_range("2018-01-01", "2022-12-31")
TIMETABLES = {
    "a shop": open_hours("09:00", "16:00", "h"),
    "every day": open_hours("06:00", "22:00", "h", range(7)),
    "prices": open_hours("09:30", "15:55", "5min", zone="America/New_York"),
    "a lunch break": open_hours("09:00", "11:30", "30min").union(open_hours("13:00", "15:00", "30min")),
    "short saturdays": open_hours("09:00", "17:00", "h").union(open_hours("09:00", "12:00", "h", [5])),
    "three days a week": DAYS[DAYS.day_of_week.isin([0, 2, 4])],
    "closed on sundays": DAYS[DAYS.day_of_week < 6],
    "the 1st and the 15th": days_of_month(1, 15),
    "the 15th and the last": days_of_month(15, 31),
    "ten-day periods": days_of_month(1, 11, 21),
    "satellite composites": DAYS[DAYS.day_of_year % 16 == 1],
}


def signal(times):
    return pd.Series(np.sin(np.arange(len(times)) / 3), times)


@pytest.mark.parametrize("kind", TIMETABLES)
def test_a_timetable_has_no_gaps_and_is_continued(kind):
    times = TIMETABLES[kind]
    known = signal(times[:-25])
    assert len(unpack(known)[0]) == len(known)
    assert list(pc.LastValueForecaster().fit(known).predict(25).index) == list(times[-25:])


def test_an_absent_slot_is_a_gap_but_a_holiday_is_none():
    times = TIMETABLES["a shop"]
    samples = unpack(signal(times.delete([19, *range(80, 88)])))[0]
    assert (len(samples), np.flatnonzero(np.isnan(samples)).tolist()) == (len(times) - 8, [19])


def test_random_absences_are_no_timetable():
    hours = pd.date_range("2022-01-01", periods=2000, freq="h")
    kept = np.r_[True, np.random.default_rng(0).random(1998) > 0.3, True]
    assert len(unpack(signal(hours[kept]))[0]) == 2000


def test_a_timetable_is_saved_and_updated(tmp_path):
    series = signal(TIMETABLES["a shop"])
    pc.LastValueForecaster().fit(series[:-30]).save(tmp_path / "model.npz")
    model = pc.load(tmp_path / "model.npz").update(series[-30:-10])
    assert list(model.predict(10).index) == list(series.index[-10:])
