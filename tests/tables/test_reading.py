import bz2
import gzip
import io
import sys
import zipfile
from compression import zstd

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phasecast import InputError, read_series
from phasecast.tables import read_long_table, table

VALUES = [1.5, -2.25, 1234.5, 4.0, 0.125, 6.5]
DAYS = pd.date_range("2021-03-10", periods=6)
NAN = np.nan


def rows(form="{day:%Y-%m-%d},{value}", values=VALUES, days=DAYS):
    lines = (form.format(day=d, value=v, comma=str(v).replace(".", ",")) for d, v in zip(days, values, strict=True))
    return "\n".join(lines) + "\n"


def column(values):
    return "x\n" + "\n".join(map(str, values)) + "\n"


def assert_values(frame, expected):
    np.testing.assert_array_equal(frame.iloc[:, 0], expected)


PLAIN = "date,level\n" + rows()
FORMS = {
    "plain": PLAIN,
    "windows": ("\ufeff" + PLAIN.replace("\n", "\r\n")).encode(),
    "old mac": PLAIN.replace("\n", "\r"),
    "utf-16": PLAIN.encode("utf-16"),
    "cp1252": ("Température à Orléans\ndate,level\n,°C\n" + rows()).encode("cp1252"),
    "comments": "# by 3 gauges, 2021\n#\n" + PLAIN.replace("2021-03-12", "# serviced\n2021-03-12") + "# end\n",
    "commented header": "# date level\n" + rows("{day:%Y-%m-%d} {value}"),
    "title and units": "River gauge,\n\nStation,12\nOffset,0.5\ndate,level\nyyyy-mm-dd,m\n" + rows(),
    "quoted": '"date","level"\n' + rows('"{day:%Y-%m-%d}","{value:,}"'),
    "single quotes": "'date','level'\n" + rows("'{day:%Y-%m-%d}','{value}'"),
    "decimal commas": "sep=;\ndate;level\n" + rows("{day:%d.%m.%Y};{comma}").replace("1234", "1.234"),
    "tabs and decimal commas": "date\tlevel\n" + rows("{day:%Y/%m/%d}\t{comma}"),
    "bars": "date|level\n" + rows("{day:%Y%m%d}|{value}"),
    "aligned": "date           level\n---------- -------\n" + rows("{day:%Y-%m-%d} {value:9}"),
    "totals": PLAIN + "Total,1244.375\n\nSource: the river authority\n",
    "unlabelled total": PLAIN + ",1244.375\n",
    "empty rows": PLAIN.replace("2021-03-12", ",\n\n2021-03-12") + ",\n,\n",
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "repeated header": PLAIN.replace("2021-03-13", "date,level\n2021-03-13"),
    "newest first": "date, level\n" + rows("{day:%m/%d/%Y}, ${value}", VALUES[::-1], DAYS[::-1]),
    "month names": "date,level\n" + rows('"{day:%B %d, %Y}",{value}'),
    "two-digit years": "date,level\n" + rows("{day:%d-%b-%y},{value}"),
    "parts": "year,month,day,level\n" + rows("{day:%Y,%m,%d},{value}"),
    "date and time apart": "date time level\n" + rows("{day:%Y-%m-%d %H:%M} {value}"),
    "midnights": "date,level\n" + rows("{day:%m/%d/%Y %I:%M %p},{value}"),
    "row numbers": ",date,level\n" + "".join(f"{i},{line}\n" for i, line in enumerate(rows().split())),
    "units in cells": "\ufeffdate,level\n" + rows("{day:%Y-%m-%d},{value} m").replace("-2.25", "−2.25"),
    "excel's day numbers": "date,level\n" + rows("{day},{value}", days=range(44265, 44271)),
    "notes": "date,level,note\n" + rows("{day:%Y-%m-%d},{value},ok").replace("5,ok", '5,"two\nlines"', 2),
    "a lone minus sign": PLAIN.replace("-2.25", "−2.25"),
    "euros in cp1252": ("date;level\n" + rows("{day:%Y-%m-%d};{value} €")).encode("cp1252"),
    "german months": "date;level\n" + rows("{day:%d}. März 2021;{value}"),
    "french months": "date;level\n" + rows("{day:%d} mars 2021;{value}"),
    "a footnote under a column": PLAIN + ",the last is provisional\n",
    "quick bzip2": bz2.compress(PLAIN.encode(), 1),
    "zstandard": zstd.compress(PLAIN.encode()),
    "gzip": gzip.compress(PLAIN.encode()),
    "bzip2": bz2.compress(PLAIN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_users_save_it_reads_like_a_clean_one(save, form):
    frame = read_series(save(FORMS[form]))
    assert (list(frame), frame.index.name, list(frame.index)) == (["level"], "date", list(DAYS))
    assert_values(frame, VALUES)


def test_binary_formats(tmp_path, save):
    frame = pd.DataFrame({"level": VALUES}, DAYS.rename("date"))
    frame.to_parquet(tmp_path / "a.parquet")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["A gauge"]}).to_excel(book, sheet_name="About", index=False)
        frame.to_excel(book, sheet_name="Data", startrow=2, startcol=1)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", PLAIN)
    for name in ("a.parquet", "a.xlsx", "a.zip"):
        pd.testing.assert_frame_equal(read_series(tmp_path / name), frame, check_freq=False, check_index_type=False)
    np.save(tmp_path / "a.npy", np.column_stack([VALUES, VALUES[::-1]]).astype(">f4"))
    assert_values(read_series(tmp_path / "a.npy", 2), VALUES[::-1])


def test_several_sheets_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for sign, name in ((1, "Up"), (-1, "Down")):
            pd.DataFrame({"x": sign * np.array(VALUES)}).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(InputError, match=r"'Up', 'Down'.*--sheet"):
        read_series(tmp_path / "a.xlsx")
    assert_values(read_series(tmp_path / "a.xlsx", sheet="Down"), -np.array(VALUES))


@given(st.lists(st.floats(-90, 900), min_size=2, max_size=30), st.booleans())
def test_numbers_round_trip_exactly(tmp_path_factory, values, commas):
    path = tmp_path_factory.mktemp("exact") / "x.csv"
    text = "t;x\n" + "".join(f"{i};{value:.16e}\n" for i, value in enumerate(values))
    path.write_text(text.replace(".", ",") if commas else text)
    assert_values(read_series(path, missing="none"), values)


def test_settings_beside_the_first_rows(save):
    settings = ["Record Length,4.0e+01", "Source,CH1", ",", "Units,V", *[","] * 36]
    text = "".join(f"{cells},,  {0.004 * i:.6f},  {i % 7}.5,\n" for i, cells in enumerate(settings))
    frame = read_series(save(text), 5)
    assert_values(frame, np.arange(40) % 7 + 0.5)
    assert frame.index[-1] == 0.156


def test_fixed_width_with_a_blank_cell(save):
    text = "year   rain   snow\n2001   1.50  10.25\n2002         11.25\n2003   3.50  12.25\n2004   2.50   9.25\n"
    assert_values(read_series(save(text), "rain"), [1.5, NAN, 3.5, 2.5])
    assert_values(read_series(save(text), "snow"), [10.25, 11.25, 12.25, 9.25])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1,5\n2,25\n3\n7,5\n", [1.5, 2.25, 3, 7.5]),
        ("1.5\n\n2.5\n3.5\n4.5\n", [1.5, NAN, 2.5, 3.5, 4.5]),
        ("1.5\n\n2.5\n\n3.5\n", [1.5, 2.5, 3.5]),
        ("x\nnull\n#N/A\n2\nNA\n3\n", [NAN, NAN, 2, NAN, 3]),
        (",0\n0,1.5\n1,2.5\n2,0.5\n", [1.5, 2.5, 0.5]),
        ("1.5,2.5,0.5,4.5,3.5,2.5\n", [1.5, 2.5, 0.5, 4.5, 3.5, 2.5]),
        ("x\n1.0D+02\n(2.5)\n3\n", [100, -2.5, 3]),
        ("time\n1\n2\n3\n", [1, 2, 3]),
    ],
)
def test_single_signals(save, text, expected):
    assert_values(read_series(save(text)), expected)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty"),
        (" \n\n", "empty"),
        ("date,level\n", "No rows"),
        (bytes(range(256)) * 4, "not text"),
        ('{"x": [1, 2', "JSON"),
        ("<html><body>1</body></html>", "web page"),
        (gzip.compress(PLAIN.encode())[:-9], "archive"),
        (b"PAR1 and no more", "Parquet"),
        (b"\x93NUMPY\x01", "npy"),
        ("x\n1\n2\nabc\n4\n5\n", "Line 4 has 'abc' in column 'x'"),
        ("x\n1\n2\n3\nabc\n", "Line 5 has 'abc'"),
        ("x\n1\ninf\n3\n", "Line 3 has 'inf'"),
        (PLAIN.replace("1.5", "abc"), "Line 2 has 'abc'"),
        (PLAIN.replace("6.5", "6.5.1"), "Line 7 has '6.5.1'"),
        (PLAIN.replace("2021-03-10", "about 2021"), "Line 2 has 'about 2021'"),
        (PLAIN.replace("4.0", "4,5"), "Line 5 has 3 cells"),
        (PLAIN.replace("4.0", '"4.0'), "quotation mark"),
        (PLAIN.replace("4.0", "4 kg"), "Line 5 has '4 kg'"),
        (PLAIN.replace("03-12", "02-30"), "Line 4 has '2021-02-30'"),
        (PLAIN.replace("2021-03-12", ""), "Line 4 has a value but no time"),
        (PLAIN.replace("03-12", "03-11"), "more than once"),
        ("a,b\n1,5\n2,3\n3,4\n", r"'a', 'b'\. Choose with --column"),
        ('d,x\n2020-01-01,"1,234"\n2020-01-02,"2,345"\n', "--decimal"),
        ("date,x\n01/02/2020,1\n01/03/2020,2\n", "'%d/%m/%Y' for day-first, or '%m/%d/%Y' for month-first"),
        ("when,x\n2020-01-01 10:00 EST,1\n2020-01-01 12:00 EST,2\n", "--date-format"),
        ("site,x\nA,1\nA,2\nA,5\nB,oops\n", "Line 5 has 'oops'"),
        ("date,x\n3 Sau 2020,1\n4 Sau 2020,2\n", "--date-format"),
    ],
)
def test_bad_or_ambiguous_files_name_the_cause(save, content, words):
    with pytest.raises(InputError, match=f"data.csv: .*{words}"):
        read_series(save(content))


def test_options_settle_what_is_ambiguous(save):
    path = save('date,x\n01/02/2020 10:00,"1,234"\n01/03/2020 10:00,"2,345"\n')
    frame = read_series(path, date_format="%d/%m/%Y", decimal=",")
    assert (frame.index[1], frame["x"].iloc[1]) == (pd.Timestamp("2020-03-01 10:00"), 2.345)
    frame = read_series(path, date_format="%m/%d/%Y %H:%M", decimal=".")
    assert (frame.index[1], frame["x"].iloc[1]) == (pd.Timestamp("2020-01-03 10:00"), 2345)
    assert read_series(save("s,x\n86400,1\n86460,5\n"), date_format="unix").index[0] == pd.Timestamp("1970-01-02")


def test_columns_by_name_and_position(save):
    path = save("Time (s),Volts (V),3,<b>\n0.0,5,6,7\n0.5,3,2,1\n1.0,4,4,9\n")
    assert list(read_series(path, ["volts", "3", 4])) == ["Volts (V)", "3", "<b>"]
    assert list(read_series(path, 2).index) == [0, 0.5, 1]
    with pytest.raises(InputError, match=r"no column 'Vols \(V\)'.*Did you mean 'Volts \(V\)'"):
        read_series(path, "Vols (V)")
    with pytest.raises(InputError, match="Columns 1 and 2 are each named 'x'"):
        read_series(save("x,x\n1,2\n5,3\n"), "x")


def test_an_unnamed_first_column_is_the_time_only_if_it_rises_throughout(save):
    wave = np.sin(np.arange(5000) / 1000)
    assert list(read_series(save(rows("{day} {value}", wave, wave)), 2).index) == list(range(5000))
    path = save(rows("{day} {value}", wave, np.random.default_rng(0).exponential(1, 5000).cumsum()))
    with pytest.raises(InputError, match="uneven"):
        read_series(path, 2)
    assert_values(read_series(path, 2, time="none"), wave)


def test_a_temperature_called_t_is_no_time(save):
    assert list(read_series(save("T,x\n20.5,1\n19.1,2\n22.4,4\n20.9,3\n"), "x").index) == [0, 1, 2, 3]


@pytest.mark.parametrize("fill", [-999.99, -9999, 99999, 9.96921e36, float(np.float32(-999.9))])
def test_a_fill_value_far_from_the_rest_is_a_gap(save, fill):
    frame = read_series(save(column([350.5, fill, 352.1, 349.0, fill, 351.0])))
    assert_values(frame, [350.5, NAN, 352.1, 349, NAN, 351])
    assert "2 gaps" in frame.attrs["notes"][0]


def test_a_fill_value_in_doubt_is_named(save):
    path = save(column([3, -1, 0, 12, 7, -1, 5]))
    with pytest.raises(InputError, match="--missing -1"):
        read_series(path)
    assert_values(read_series(path, missing=-1), [3, NAN, 0, 12, 7, NAN, 5])
    assert_values(read_series(path, missing="none"), [3, -1, 0, 12, 7, -1, 5])
    wide = np.random.default_rng(0).normal(0, 2000, 3000).round(2)
    wide[17] = -999.99
    with pytest.raises(InputError, match=r"--missing -999\.99"):
        read_series(save(column(wide)))


@pytest.mark.parametrize("values", [[449] * 40 + [999] * 40, [0, 0, 65535, 65535] * 20, [0, -32768] * 20])
def test_a_level_that_looks_like_a_fill_value_is_asked_about(save, values):
    with pytest.raises(InputError, match="--missing none"):
        read_series(save(column(values)))
    assert_values(read_series(save(column(values)), missing="none"), values)


def test_none_keeps_even_a_plain_fill_value(save):
    values = [350.5, -9999, 352.1, 349.0, 99999, 351.0]
    assert_values(read_series(save(column(values)), missing="none"), values)


def test_measurements_that_look_like_fill_values_stay(save):
    noise = np.random.default_rng(0).normal(0, 800, 20_000).round()
    for values in (noise, np.arange(1000), np.tile([-1, 1], 20), np.sin(np.arange(400) / 4).round(2), [99, 80, 91]):
        assert_values(read_series(save(column(values))), values)


def test_a_common_whole_number_is_no_fill_value_unless_it_stands_out(save):
    values = np.tile(np.arange(-103, -94), 2500)
    assert_values(read_series(save(column(values))), values)
    with pytest.raises(InputError, match="--missing -99"):
        read_series(save(column([*values, *[-99] * 30_000])))


def test_absent_dates_are_gaps_but_holidays_are_not(save):
    assert_values(read_series(save(PLAIN.replace("2021-03-12,1234.5\n", ""))), [1.5, -2.25, NAN, 4, 0.125, 6.5])
    days = pd.bdate_range("2020-12-01", periods=60)
    trading = days.delete([18, 23, *range(40, 50)])
    frame = read_series(save(rows(values=range(48), days=trading)))
    assert list(frame.index) == list(days.delete([18, 23]))
    assert frame.iloc[:, 0].isna().sum() == 10


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        (["2020-11", "2020-12", "2021-01"], "2021-01-01"),
        (["202011", "202012", "202101"], "2021-01-01"),
        (["Nov 2020", "Dec 2020", "Jan 2021"], "2021-01-01"),
        (["2020Q3", "2020Q4", "2021Q1"], "2021-01-01"),
        (["2020-W52", "2020-W53", "2021-W01"], "2021-01-04"),
        (["12/30/68", "12/31/68", "01/01/69"], "1969-01-01"),
        (["2021-03-28T00:00+01:00", "2021-03-28T01:00+01:00", "2021-03-28T03:00+02:00"], "2021-03-28 03:00+02:00"),
        (["2021-03-13 00:00-05:00", "2021-03-14 00:00-05:00", "2021-03-15 00:00-04:00"], "2021-03-15 00:00-04:00"),
        (["2021-01-01T00:00:00Z", "2021-01-01T00:00:00.5Z", "2021-01-01T00:00:01Z"], "2021-01-01 00:00:01Z"),
    ],
)
def test_forms_of_time(save, cells, last):
    frame = read_series(save("date,x\n" + "".join(f"{cell},{i}\n" for i, cell in enumerate(cells))))
    assert_values(frame, [0, 1, 2])
    assert str(frame.index[-1]) == str(pd.Timestamp(last))


@pytest.mark.parametrize(
    ("form", "given"),
    [
        ("%d.%m.%Y %H:%M:%S.%f", None),
        ("%m/%d/%Y %I:%M:%S %p", None),
        ("%d %b %Y %H:%M:%S", None),
        ("%Y%m%dT%H%M%S", None),
        ("%d%m%Y%H%M%S", "%d%m%Y%H%M%S"),
        ("%H:%M:%S %d/%m/%y", "%H:%M:%S %d/%m/%y"),
    ],
)
def test_times_of_day(save, form, given):
    stamps = pd.date_range("2021-01-30 19:58:57", periods=300, freq="1013s")
    frame = read_series(save("when,x\n" + rows(f"{{day:{form}}},{{value}}", range(300), stamps)), date_format=given)
    assert list(frame.index) == list(stamps)


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("Year,Month,x\n2020,Nov,0\n2020,Dec,1\n2021,Jan,2\n", pd.Timestamp("2021-01-01")),
        ("date,hour,x\n2020-01-01,22,0\n2020-01-01,23,1\n2020-01-02,0,2\n", pd.Timestamp("2020-01-02")),
        ("1818;01;30;0\n1818;01;31;1\n1818;02;01;2\n", pd.Timestamp("1818-02-01")),
        ("name,t,x\nMax,5,0\nMax,6,1\nMax,7,2\n", 7),
        ('"x"\n"1" 0\n"2" 1\n"3" 2\n', 3),
    ],
)
def test_times_in_several_columns_and_row_labels(save, text, last):
    frame = read_series(save(text))
    assert_values(frame, [0, 1, 2])
    assert frame.index[-1] == last


def test_zeros_at_the_end_of_a_time_may_be_left_out(save):
    stamps = pd.date_range("2021-01-30 23:59:58", periods=3000, freq="250ms")
    for first in (0, 1):
        cells = [str(stamp).removesuffix(" 00:00:00").removesuffix("000") for stamp in stamps[first:]]
        assert list(read_series(save(rows("{day},{value}", range(len(cells)), cells))).index) == list(stamps[first:])


@pytest.mark.parametrize("clock", ["%H:%M", "%I:%M %p"])
def test_a_few_readings_a_day_show_which_days_follow_each_other(save, clock):
    stamps = pd.date_range("2020-01-01", periods=20, freq="6h")
    assert list(read_series(save(rows(f"{{day:%d/%m/%Y {clock}}},{{value}}", range(20), stamps))).index) == list(stamps)


def test_a_time_that_lacks_a_digit_is_not_completed(save):
    text = rows("{day},{value}", range(20), pd.date_range("2020-01-01", periods=20, freq="s"))
    with pytest.raises(InputError, match="Line 11 has '2020-01-01 00:00:1' where a time"):
        read_series(save(text.replace("00:00:10", "00:00:1")))


def test_a_clock_runs_past_midnight(save):
    frame = read_series(save("time,x\n23:59:58,1\n23:59:59,5\n00:00:00,2\n"))
    assert_values(frame, [1, 5, 2])
    assert frame.index[-1] == pd.Timedelta(days=1)


def test_a_coarse_clock_on_an_even_signal(save):
    stamps = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(2000) * 10 // 15.6 * 15.6, "ms").round("ms")
    frame = read_series(save(rows("{day},{value}", range(2000), stamps)))
    assert_values(frame, range(2000))
    assert (np.diff(frame.index) == np.timedelta64(10, "ms")).all()


def test_uneven_sampling_is_refused_and_resampling_mends_it(save):
    seconds = np.cumsum(np.random.default_rng(0).exponential(10, 300)).round(3)
    stamps = pd.Timestamp("2020-01-01") + pd.to_timedelta(seconds, "s").round("ms")
    path = save(rows("{day},{value}", range(300), stamps))
    with pytest.raises(InputError, match=r"uneven.*--resample \d+s"):
        read_series(path)
    assert_values(read_series(path, resample="1 minute"), pd.Series(range(300), stamps).resample("1min").mean())
    for step in ("soon", "1ms", "0s", "15m"):
        with pytest.raises(InputError, match="--resample"):
            read_series(path, resample=step)
    assert_values(read_series(save("t,x\n0,1\n0.1,3\n0.3,5\n0.95,7\n"), resample=0.3), [2, 5, NAN, 7])


def test_start_and_stop(save):
    assert_values(read_series(save(PLAIN.replace("1.5", "abc")), start="2021-03-12", stop="2021-03"), VALUES[2:])
    assert_values(read_series(save(column(VALUES)), start="1", stop=3), VALUES[1:4])
    for bounds, words in (({"start": "2030"}, "No row lies"), ({"stop": "11/03/2021"}, "--stop must be")):
        with pytest.raises(InputError, match=words):
            read_series(save(PLAIN), **bounds)


@pytest.mark.parametrize("what", ["bytes", "rows", "columns"])
def test_limits(save, monkeypatch, what):
    monkeypatch.setitem(table._LIMITS, what, 1)
    with pytest.raises(InputError, match=f"more {what} than the limit"):
        read_series(save(PLAIN))


def test_one_bad_series_does_not_stop_the_others(save):
    lines = [f"{key},{line}" for line in rows().split() for key in ("007", "NA", "text", "date", "twice")]
    text = "\n".join(["site,day,level", *lines, "twice,2021-03-10,1", ",2021-03-10,1", ",,"])
    text = text.replace("text,2021-03-11,-2.25", "text,2021-03-11,x").replace("date,2021-03-12", "date,soon")
    found = read_long_table(save(text), "site")
    assert list(found) == ["007", "NA", "text", "date", "twice", ""]
    for key in ("007", "NA"):
        assert_values(found[key], VALUES)
        assert list(found[key].index) == list(DAYS)
    for key, words in {"text": "Line 9", "date": "'soon'", "twice": "more than once", "": "no id"}.items():
        assert isinstance(found[key], InputError)
        assert words in str(found[key])


def test_long_table_with_numbers_for_ids_and_times(save):
    found = read_long_table(save("id,t,y\n1,0,5\n2,0,6\n1,1,7\n2,1,8\n1,3,9\n"), 1)
    assert_values(found["1"], [5, 7, NAN, 9])
    assert_values(found["2"], [6, 8])


def test_commands_share_the_options_and_say_what_was_read(cli, monkeypatch):
    days = pd.date_range("2020-01-31", periods=60, freq="ME")
    text = "month;count\n" + rows("{day:%d.%m.%Y};{value}", [-1 if i == 30 else i % 12 for i in range(60)], days)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    run = cli("forecast", "-", "--horizon", 2, "--model", "last-value", "--missing", -1, "--start", 2021)
    assert "Read 'count': 48 rows from 2021-01-31 to 2024-12-31, step 1 month, 1 gap." in run.err
    assert [line[:10] for line in run.out.split()[1:]] == ["2025-01-31", "2025-02-28"]
