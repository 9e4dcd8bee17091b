import numpy as np
import pandas as pd
import pytest

from phasecast import InputError, read_series
from phasecast.tables import read_long_table

VALUES = (5 + 2 * np.sin(np.arange(60) / 3)).round(2)
NAMES = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
YEARS = list(range(1980, 2020))


def by_year(header, separator, fill, width=0, total=False):
    cells = np.append(VALUES[:55], [fill] * 5).reshape(5, 12)
    rows = [
        [2001 + i, *row, *([VALUES[12 * i : 12 * i + 12].sum().round(2)] if total else [])]
        for i, row in enumerate(cells)
    ]
    return "".join(
        separator.join(f"{cell:>{width}}" for cell in row) + "\n" for row in [*filter(None, [header]), *rows]
    )


BY_YEAR = {
    "names": by_year(["Year", *NAMES], ",", "***"),
    "title, total and note": "Index, 1951 = 100\n"
    + by_year(["Year", *NAMES, "J-D"], ",", "", total=True)
    + "Source: us\n",
    "german": by_year(
        ["Jahr", "Jan", "Feb", "Mär", "Apr", "Mai", "Jun", "Jul", "Aug", "Sep", "Okt", "Nov", "Dez"], ";", ""
    ).replace(".", ","),
    "numbers": by_year(["year", *range(1, 13)], "\t", "NA"),
    "initials": by_year(["YR", *"JFMAMJJASOND"], " ", "-99.9", 6),
    "three months each": by_year(
        ["Year", "DJF", "JFM", "FMA", "MAM", "AMJ", "MJJ", "JJA", "JAS", "ASO", "SON", "OND", "NDJ"], ",", ""
    ),
    "unheaded years": by_year(["", *NAMES], " ", "---", 6),
    "blanks before a total": by_year(["year", *NAMES, "ann"], " ", "", 6, total=True),
    "no header": "  2001  2005\n" + by_year(None, " ", "-9.9", 6) + "  -9.9\n  Lake index\n",
    "fills that touch": by_year(["YEAR", *NAMES], "", "-999.9", 6),
    "years across": pd.DataFrame(
        np.append(VALUES[:55], [np.nan] * 5).reshape(5, 12).T, NAMES, range(2001, 2006)
    ).to_csv(),
}


@pytest.mark.parametrize("form", BY_YEAR)
def test_a_row_of_months_for_each_year(save, form):
    frame = read_series(save(BY_YEAR[form]))
    np.testing.assert_array_equal(frame["value"], VALUES[:55])
    assert list(frame.index) == list(pd.date_range("2001-01-01", periods=55, freq="MS"))


def test_quarters(save):
    frame = read_series(save(pd.DataFrame(VALUES.reshape(15, 4), YEARS[:15], ["Q1", "Q2", "Q3", "Q4"]).to_csv()))
    np.testing.assert_array_equal(frame["value"], VALUES)
    assert frame.index[-1] == pd.Timestamp("1994-10-01")


def test_one_month_can_still_be_asked_for(save):
    for column in ("Mar", 4):
        np.testing.assert_array_equal(read_series(save(BY_YEAR["names"]), column)["Mar"], VALUES[2::12])


def test_twelve_named_signals_are_no_months(save):
    path = save(by_year(["year", *"abcdefghijkl"], ",", ""))
    with pytest.raises(InputError, match="several columns"):
        read_series(path)


@pytest.mark.parametrize(
    ("headings", "times"),
    [
        (YEARS, YEARS),
        ([f"{year} [YR{year}]" for year in YEARS], YEARS),
        ([f"Y{year}" for year in YEARS], YEARS),
        (pd.date_range("2020-01-22", periods=40).strftime("%m/%d/%y"), pd.date_range("2020-01-22", periods=40)),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_row_for_each_series(save, headings, times, order):
    labels = pd.MultiIndex.from_tuples([("Northland", "NOR"), ("Eastmark", "EAS")], names=["Region", "Code"])
    table = pd.DataFrame([2 * VALUES[:40], VALUES[:40]], labels, headings).iloc[:, ::order]
    path = save('"Source","A bank",\n\n' + table.to_csv())
    for frame in (read_series(path, "Eastmark"), read_series(path, "EAS"), read_long_table(path, "Code")["EAS"]):
        np.testing.assert_array_equal(frame.iloc[:, 0], VALUES[:40])
        assert list(frame.index) == list(times)
    with pytest.raises(InputError, match="'Northland', 'Eastmark'"):
        read_series(path)


def test_years_that_head_columns_of_days_stay(save):
    days = pd.date_range("2020-01-01", periods=10, name="date")
    path = save(pd.DataFrame(VALUES.reshape(10, 6), days, YEARS[:6]).to_csv())
    np.testing.assert_array_equal(read_series(path, "1981")["1981"], VALUES[1::6])
