import datetime
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from phasecast import InputError, read_series
from phasecast.tables import describe_series, read_long_table


def wave(count):
    return (5 + 2 * np.sin(np.arange(count) / 3)).round(2)


def text(header, *columns, separator=","):
    lines = (separator.join(map(str, row)) for row in zip(*columns, strict=True))
    return "\n".join([*filter(None, [header]), *lines]) + "\n"


def assert_series(frame, times):
    np.testing.assert_array_equal(frame.iloc[:, 0], wave(len(times)))
    if isinstance(times, np.ndarray):
        np.testing.assert_allclose(frame.index, times, atol=1e-12)
    else:
        assert list(frame.index) == list(times)


MONTHS = pd.date_range("2001-03-01", periods=40, freq="MS")
QUARTERS = pd.date_range("2001-04-01", periods=40, freq="QS")
WEEKS = pd.date_range("2019-01-07", periods=130, freq="7D")
DAYS = pd.date_range("1999-10-01", periods=400)
HOURS = pd.date_range("2021-12-28", periods=300, freq="h")
SLOW = pd.date_range("2022-05-14 10:00:07", periods=130, freq="121s")
GERMAN = ["Jan", "Feb", "Mär", "Apr", "Mai", "Jun", "Jul", "Aug", "Sep", "Okt", "Nov", "Dez"]
CALENDARS = {
    "year.month": ("Date", MONTHS, lambda d: f"{d:%Y.%m}"),
    "year.month without its zero": ("aika", MONTHS, lambda d: float(f"{d:%Y.%m}")),
    "yyyymm": ("kuu", MONTHS, lambda d: f"{d:%Y%m}"),
    "year.quarter": ("obs", QUARTERS, lambda d: f"{d.year}.{d.quarter}"),
    "yyyyq": ("obs", QUARTERS, lambda d: f"{d.year}{d.quarter}"),
    "yyyyww": ("week", WEEKS, lambda d: f"{d:%G%V}"),
    "yyyyww by another name": ("viikko", WEEKS, lambda d: f"{d:%G%V}"),
    "yyyyddd": ("jday", DAYS, lambda d: f"{d:%Y%j}"),
    "yyyymmdd": ("pvm", DAYS, lambda d: f"{d:%Y%m%d}"),
    "yymmdd": ("pvm", DAYS, lambda d: f"{d:%y%m%d}"),
    "yyyymmddhh": ("MESS_DATUM", HOURS, lambda d: f"{d:%Y%m%d%H}"),
    "yyyymmddhhmm": ("TIMESTAMP_START", HOURS, lambda d: f"{d:%Y%m%d%H%M}"),
    "a date and an hour": ("YYYYMMDD,HH", HOURS, lambda d: f"{d:%Y%m%d},{d.hour}"),
    "a clock in another place": ("Date,site,Time", HOURS, lambda d: f"{d:%Y-%m-%d},A,{d:%H:%M}"),
    "a basic stamp": ("time", HOURS, lambda d: f"{d:%Y%m%d:%H%M}"),
    "days that could be months": ("time", HOURS[100:], lambda d: f"{d:%d/%m/%Y %H:%M}"),
    "year and month": ("vuosi,kuu", MONTHS, lambda d: f"{d.year},{d.month}"),
    "year and the month's name": ("Jahr,Monat", MONTHS, lambda d: f"{d.year},{GERMAN[d.month - 1]}"),
    "year and quarter": ("year,qtr", QUARTERS, lambda d: f"{d.year},Q{d.quarter}"),
    "year and week": ("YEAR,WEEK", WEEKS, lambda d: f"{d:%G,%V}"),
    "year and day": ("YEAR,DOY", DAYS, lambda d: f"{d:%Y,%j}"),
    "year, day and hhmm": ("Year,DOY,MST", HOURS, lambda d: f"{d:%Y,%j,%H%M}"),
    "yyyy-ww": ("year_week", WEEKS, lambda d: f"{d:%G-%V}"),
    "trimesters": ("Période", QUARTERS, lambda d: f"{d.year}-T{d.quarter}"),
    "japanese": ("年月日", DAYS, lambda d: f"{d.year}年{d.month}月{d.day}日"),
    "intervals": ("Time", HOURS, lambda d: f"{d:%d.%m.%Y %H:%M} - {d + pd.Timedelta(hours=1):%d.%m.%Y %H:%M}"),
    "a date and hhmmss": ("<DATE>,<TIME>", SLOW, lambda d: f"{d:%Y%m%d,%H%M%S}"),
    "half-years": ("year,half", QUARTERS[1::2], lambda d: f"{d.year},{(d.month + 5) // 6}"),
    "dekads": ("year,dekad", DAYS[DAYS.day.isin([1, 11, 21])], lambda d: f"{d.year},{3 * d.month - 2 + d.day // 10}"),
    "fiscal years": ("when", pd.date_range("1980-01-01", periods=30, freq="YS"), lambda d: f"FY{d.year}"),
    "day first": ("Tag,Monat,Jahr", DAYS, lambda d: f"{d:%d,%m,%Y}"),
    "parts to the second": ("a,b,c,d,e,f", SLOW, lambda d: f"{d:%Y,%m,%d,%H,%M,%S}"),
    "the day given twice": ("a,b,c,d,e", HOURS, lambda d: f"{d:%Y,%j,%m,%d,%H}"),
    "the fifties": ("date", pd.date_range("1955-03-01", periods=60), lambda d: f"{d.month}/{d.day}/{d:%y}"),
    "ninety years": ("date", pd.date_range("1925-01-31", periods=1080, freq="ME"), lambda d: f"{d:%d-%b-%y}"),
    "split years": (
        "season",
        pd.date_range("2001-01-01", periods=11, freq="YS"),
        lambda d: f"{d.year}/{d.year - 1999:02}",
    ),
}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("kind", CALENDARS)
def test_calendars_in_either_order(save, kind, order):
    header, times, written = CALENDARS[kind]
    path = save(text(f"{header},x", map(written, times[::order]), wave(len(times))[::order]))
    assert_series(read_series(path, "x" if "twice" in kind else None), times)


@pytest.mark.parametrize("name", ["Jahr", "vuosi", "年", "Year of record"])
def test_years_under_any_name_run_forward(save, name):
    assert_series(read_series(save(text(f"{name},v", range(2023, 1963, -1), wave(60)[::-1]))), range(1964, 2024))


@pytest.mark.parametrize(("form", "step"), [("%H%M", "1min"), ("%H%M%S", "1s"), ("%H:%M", "5min")])
def test_clocks_past_midnight(save, form, step):
    times = pd.date_range("2020-01-01 23:56", periods=400, freq=step)
    assert_series(read_series(save(text("UTC,x", times.strftime(form), wave(400)))), times - times[0].normalize())


def test_a_day_beside_the_time_since_its_start(save):
    for day in ("2020-03-01", "20200301"):
        seconds = np.arange(300) / 2
        assert_series(read_series(save(text("date,time,x", [day] * 300, seconds, wave(300))), "x"), seconds)


def test_minutes_and_seconds(save):
    cells = [f"{tenths // 600:02}:{tenths % 600 / 10:04.1f}" for tenths in range(900)]
    assert_series(read_series(save(text("Time,x", cells, wave(900)))), pd.timedelta_range(0, periods=900, freq="100ms"))


def test_a_year_that_stands_only_in_its_first_row(save):
    years = [date.year if date.quarter == 1 else "" for date in QUARTERS[3:]]
    assert_series(read_series(save(text("Year,Quarter,x", years, QUARTERS[3:].quarter, wave(37)))), QUARTERS[3:])


def test_flags_and_remarks_beside_values(save):
    cells = [f"{value}{'*' * (i == 7)} 62.8{' Provisional' * (i > 37)}" for i, value in enumerate(wave(40))]
    path = save(text("yyyy mm tmax rain", MONTHS.year, MONTHS.month, cells, separator=" "))
    assert_series(read_series(path, "tmax"), MONTHS)


def test_fractions_of_a_year_are_no_codes(save):
    for times in (2001 + np.arange(60) / 4, 2001 + np.arange(150) / 100, 2001.5 + np.arange(60)):
        assert_series(read_series(save(text("date,x", times.round(2), wave(len(times))))), times)


def test_a_column_that_may_be_the_time_is_asked_about(save):
    rising = np.random.default_rng(0).exponential(1, 60).cumsum().round(3)
    path = save(text("syvyys,x", rising, wave(60)))
    with pytest.raises(InputError, match=r"'syvyys' rises throughout.*--time none"):
        read_series(path, "x")
    assert_series(read_series(path, "x", "none"), range(60))
    with pytest.raises(InputError, match=r"'jakso' holds times"):
        read_series(save(text("jakso,x", [f"talvi {year}" for year in range(1990, 2020)], wave(30))))


def test_uneven_times_come_back_as_they_are(save):
    ages = np.random.default_rng(0).exponential(100, 80).cumsum().round(1)
    path = save(text("Depth,Age,x", np.arange(80) * 0.55, ages, wave(80)))
    assert_series(read_series(path, "x", uneven=True), ages)
    assert "step uneven" in describe_series(read_series(path, "x", uneven=True))
    with pytest.raises(InputError, match="uneven=True"):
        read_series(path, "x")
    before_present = save(text("Age (yr BP),x", ages, wave(80)[::-1]))
    assert_series(read_series(before_present, uneven=True), -ages[::-1])


def test_the_command_finds_a_period_that_nightly_times_hide(save, cli):
    rng = np.random.default_rng(0)
    nights = (np.arange(200) + rng.uniform(-0.1, 0.1, 200)).round(4)
    run = cli("analyze", save(text("mjd,mag", nights, np.sin(2 * np.pi * nights / 0.6173))), "--json")
    assert json.loads(run.out)["period"] == pytest.approx(0.6173, abs=1e-3)


def test_no_advice_erases_a_short_period(save):
    nights = np.sort(np.random.default_rng(0).uniform(0, 700, 300)).round(4)
    with pytest.raises(InputError, match="would erase") as caught:
        read_series(save(text("mjd,mag", nights, np.sin(2 * np.pi * nights / 0.6173))))
    assert "--resample" not in str(caught.value)


PREAMBLES = {
    "Sample rate: 500 Hz\nx": 0.002,
    "# Sampling frequency (kHz) = 2\n# Heart rate 60\nx": 0.0005,
    "Sample Interval,4.0e-06\nx": 4e-6,
    "Logging interval: 10 min\nx": 600,
    "# Abtastrate 12,5 Hz\nx": 0.08,
    "# Flow rate 20 l/s\nx": 1,
    "rec.acq\n0.5 msec/sample\nCH1\n60": 0.0005,
    "1551453311.000000\n4.000000": 0.25,
}


@pytest.mark.parametrize("preamble", PREAMBLES)
def test_a_stated_step(save, preamble):
    assert_series(read_series(save(text(preamble, wave(60)))), PREAMBLES[preamble] * np.arange(60.0))


def test_oscilloscopes(save):
    times, values = -1e-3 + 5e-5 * np.arange(60), wave(60)
    unnumbered = text("CH1,CH2,Start,Increment,\nVolt,Volt,-1.0e-03,5.0e-05", values, values, [""] * 60)
    numbered = text("X,CH1,Start,Increment,\nSequence,Volt,-1.0e-03,5.0e-05,", range(60), values, [""] * 60)
    timed = text("Points,60\nInput,CH1\nSecond,Volt", times.round(8), values)
    for content in (unnumbered, numbered, timed):
        frame = read_series(save(content), "CH1")
        assert_series(frame, times)
        assert frame.attrs["units"] == {"CH1": "Volt"}


def test_labview(save):
    header = "LabVIEW Measurement\t\nChannels\t2\t\t\nSamples\t40\t40\t\nX0\t0.0\t0.0\t\nDelta_X\t0.002\t0.002\t\n"
    header += "***End_of_Header***\t\t\t\nX_Value\tload\tstrain\tComment"
    path = save(text(header, [""] * 40, wave(40), -wave(40), separator="\t"))
    assert_series(read_series(path, "load"), 0.002 * np.arange(40))


def test_a_unit_with_a_number(save):
    path = save(text("'tick','flow'\n'0.02 sec','ml/s'", range(60), wave(60)))
    assert_series(read_series(path, "flow"), 0.02 * np.arange(60))
    path = save(text("tick,flow,site\n0.02 sec,ml/s,name", range(60), wave(60), ["A"] * 60))
    assert_series(read_series(path, "flow"), 0.02 * np.arange(60))


def test_a_header_that_is_short_of_names(save):
    header = "Year\tMonth\tDay\tHour\tMinute\tSecond\tProbes"
    path = save(text(header, SLOW.strftime("%Y\t%m\t%d\t%H\t%M\t%S"), wave(130), -wave(130), separator="\t"))
    assert_series(read_series(path, 7), SLOW)


def test_a_logger_s_events_are_no_samples(save):
    lines = text("when,temp,event", HOURS[:48], wave(48), [""] * 48).split("\n")
    lines[2:2] = ["2021-12-28 00:03:17,,opened", "2021-12-28 01:00:00,,checked"]
    assert_series(read_series(save("\n".join(lines) + "2021-12-29 23:20:10,,docked\n"), "temp"), HOURS[:48])


def test_stray_stamps_give_way_to_the_beat(save):
    early = np.append(0.55, np.arange(1.0, 60))
    assert_series(read_series(save(text("Time (s),x", early, wave(60)))), np.arange(60.0))
    late = HOURS + pd.to_timedelta(26 * (np.arange(300) % 140 == 70), "min")
    assert_series(read_series(save(text("time,x", late, wave(300)))), HOURS)


def test_a_bursty_clock_gives_way_to_the_stated_rate(save):
    count = np.arange(360)
    stamps = [f"10:00:{milliseconds / 1000:06.3f}" for milliseconds in count // 120 * 480 + count % 120 // 2]
    frame = read_series(save(text("%rate 250 per second", count % 256, wave(360), stamps)), 2)
    assert_series(frame, pd.timedelta_range("10h", periods=360, freq="4ms"))


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "Australia/Sydney"])
def test_a_local_clock_through_a_year(save, zone):
    clock = pd.date_range("2022-01-01", periods=8760, freq="h", tz=zone).tz_localize(None)
    frame = read_series(save(text("time,load", clock, wave(8760))))
    assert_series(frame, pd.date_range(end=clock[-1], periods=8760, freq="h"))


def test_a_signal_that_is_sampled_in_every_third_row(save):
    quarterly = [value for known in wave(20) for value in ("", "", known)]
    months = pd.date_range("2001-01-01", periods=60, freq="MS")
    assert_series(read_series(save(text("date,gdp,jobs", months.date, quarterly, wave(60))), "gdp"), months[2::3])


def test_dates_before_1677(save):
    path = save(text("date,x", [f"{day}/01/1600" for day in range(13, 30)], wave(17)))
    assert [str(day)[:10] for day in read_series(path).index[[0, -1]]] == ["1600-01-13", "1600-01-29"]


def test_long_tables_find_the_time_of_each_series(save):
    for order in ("C", "F"):
        sites, years = np.meshgrid(np.arange(30), np.arange(2020, 1980, -1))
        values = wave(40)[years - 1981]
        found = read_long_table(
            save(text("site,vuosi,x", *(part.ravel(order) for part in (sites, years, values)))), "site"
        )
        assert_series(found["7"], range(1981, 2021))


@pytest.mark.parametrize("name", ["t", "step"])
def test_shuffled_long_tables(save, name):
    sites, steps = np.divmod(np.random.default_rng(0).permutation(30 * 400), 400)
    assert_series(
        read_long_table(save(text(f"site,{name},x", sites, steps, wave(400)[steps])), "site")["7"], range(400)
    )


def test_long_tables_with_a_date_and_an_hour(save):
    times, sites = HOURS.repeat(30), np.tile(np.arange(30), 300)
    found = read_long_table(save(text("site,date,hour,x", sites, times.date, times.hour, wave(300).repeat(30))), "site")
    assert_series(found["7"], HOURS)


def test_a_spreadsheet_s_hours_run_past_midnight(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["t", "v"])
    for hour, value in enumerate(wave(120)):
        book.active.append([hour / 24, value])
        book.active.cell(hour + 2, 1).number_format = "h:mm"
    book.save(tmp_path / "a.xlsx")
    assert_series(read_series(tmp_path / "a.xlsx"), pd.timedelta_range("0h", periods=120, freq="h"))


def test_formulas_without_stored_values_are_named(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["date", "v"])
    for day, value in enumerate(wave(20), 1):
        book.active.append([datetime.date(2020, 1, day), "=1+1" if day == 9 else value])
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="formulas with no stored value"):
        read_series(tmp_path / "a.xlsx")
