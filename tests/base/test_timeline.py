import numpy as np
import pandas as pd
import pytest

from phasecast import InputError
from phasecast.base.placing import place

ZONE = "Europe/Berlin"
AXES = {
    "1": pd.Index(np.arange(60)),
    "0.1": pd.Index(np.arange(60) / 10),
    "1 day": pd.date_range("2021-02-01", periods=60, tz=ZONE),
    "1 hour": pd.date_range("2021-10-28 20:00", periods=60, freq="h", tz=ZONE),
    "15 minutes": pd.date_range("2021-01-01", periods=60, freq="15min", unit="s"),
    "2.5 ms": pd.date_range("2021-01-01", periods=60, freq="2500us"),
    "7 days": pd.date_range("2021-01-03", periods=60, freq="W"),
    "28 days": pd.date_range("2021-01-03", periods=60, freq="28D"),
    "1 month": pd.date_range("2019-01-31", periods=60, freq="ME"),
    "3 months": pd.date_range("2001-01-01", periods=60, freq="QS"),
    "12 months": pd.date_range("1901-01-01", periods=60, freq="YS") + pd.Timedelta(days=14),
    "1 quarter": pd.period_range("2001Q1", periods=60, freq="Q"),
    "2 seconds": pd.timedelta_range(0, periods=60, freq="2s"),
}


@pytest.mark.parametrize("step", AXES)
def test_an_axis_with_gaps_is_placed_and_continued(step):
    kept = np.delete(np.arange(50), [7, 20, 21])
    positions, timeline = place(AXES[step][kept])
    assert list(positions) == list(kept)
    assert list(timeline.labels(1, 10)) == list(AXES[step][50:])
    assert list(timeline.advanced(4).labels(1, 6)) == list(AXES[step][54:])
    assert list(timeline.steps_to(AXES[step][[3, 50, 53]], 10)) == [0, 1, 4]
    assert timeline.describe_step() == step


@pytest.mark.parametrize("frequency", ["B", "BME", "BMS"])
def test_trading_calendars_continue_on_weekdays(frequency):
    days = pd.date_range("2021-01-01", periods=60, freq=frequency)
    positions, timeline = place(pd.DatetimeIndex(list(days[:50])))
    assert list(positions) == list(range(50))
    assert list(timeline.labels(1, 10)) == list(days[50:])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("jitter", [0.05, 0.2, 0.35])
def test_jitter_hides_no_gap(seed, jitter):
    kept = np.delete(np.arange(1000), [100, 400, 401, 700])
    times = 60 * (kept + np.random.default_rng(seed).uniform(-jitter, jitter, len(kept)))
    positions, timeline = place(pd.Index(times))
    assert list(positions) == list(kept)
    assert timeline.step == 60


def test_a_drifting_logger_and_a_coarse_clock_with_a_pause_are_even():
    drifting = np.cumsum(np.random.default_rng(0).normal(1, 0.03, 5000))
    assert list(place(pd.Index(drifting))[0]) == list(range(5000))
    kept = np.r_[0:1000, 1500:2500]
    positions = place(pd.Index((kept * 10 // 15.6 * 15.6).round()))[0]
    assert np.abs(positions - kept).max() <= 2


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("count", [40, 300, 5000])
def test_uneven_times_are_refused(seed, count):
    random = np.random.default_rng(seed)
    for intervals in (random.exponential(1, count), random.uniform(0.2, 3, count), random.integers(1, 9, count)):
        with pytest.raises(InputError, match="uneven"):
            place(pd.Index(np.cumsum(intervals)))


def test_repeats_and_wild_times_are_named():
    with pytest.raises(InputError, match="time 3 occurs more than once"):
        place(pd.Index([1, 2, 3, 3, 4, 5]))
    with pytest.raises(InputError, match="between 4 and 99999"):
        place(pd.Index([1, 2, 3, 4, 99999]))


def test_step_size_names_its_unit():
    sizes = [place(AXES[step])[1].step_size() for step in ("0.1", "15 minutes", "2.5 ms", "1 month")]
    assert sizes == [(0.1, ""), (15, "minute"), (0.0025, "second"), (1, "month")]
