"""Files are searched, parsed and written in blocks. Here those are tiny, so that every row lies near an edge."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phasecast import InputError, read_series
from phasecast.tables import delimited, lines, stamps, write_csv, writing

ROWS = 30


@pytest.fixture(autouse=True, scope="module")
def tiny_blocks():
    with pytest.MonkeyPatch.context() as patch:
        for module in (lines, stamps, writing):
            patch.setattr(module, "_BLOCK", 16)
        patch.setattr(delimited, "_CELLS_A_PIECE", 1)
        patch.setattr(delimited, "_LEAST_ROWS_A_PIECE", 10)
        yield


def counting(changes):
    """A time and a value that both count, with some rows written otherwise."""
    return "t,x\n" + "".join(f"{changes.get(row, f'{row},{row}')}\n" for row in range(ROWS))


@given(st.text("ab\n", max_size=80), st.integers(0, 20), st.integers(0, 80))
def test_marks_are_counted_across_blocks(text, start, end):
    data, marks = text.encode(), [b"a", b"ab", b"\n\n", b"c"]
    counts = lines.count_marks(data, marks, start, end)
    for mark in marks:
        assert counts[mark] == sum(data[:end].startswith(mark, at) for at in range(start, end))


@pytest.mark.parametrize("row", [0, 1, 9, 10, 11, ROWS - 1])
@pytest.mark.parametrize(("cells", "words"), [("1,2", "3 cells"), ("abc", "'abc'"), ("inf", "'inf'")])
def test_a_fault_is_found_in_any_row(save, row, cells, words):
    with pytest.raises(InputError, match=f"Line {row + 2} has {words}"):
        read_series(save(counting({row: f"{row},{cells}"})))


def test_a_whole_piece_of_truth_values_is_no_number(save):
    with pytest.raises(InputError, match="Line 12 has 'True'"):
        read_series(save(counting({row: f"{row},True" for row in range(10, 20)})), "x")


@pytest.mark.parametrize(("cell", "value"), [("0.1", 0.1), ("NA", np.nan), ("(2.5)", -2.5), ("1" + "0" * 19, 1e19)])
def test_a_late_cell_of_another_type_keeps_its_value_and_the_others(save, cell, value):
    frame = read_series(save(counting({25: f"25,{cell}"})))
    np.testing.assert_array_equal(frame["x"], [*range(25), value, *range(26, ROWS)])


def test_numbers_among_words_keep_all_their_digits(save):
    values = np.random.default_rng(0).normal(size=ROWS) * 10.0 ** np.arange(-15, 15)
    cells = {row: f"{row},{'broken' if row % 5 == 4 else value}" for row, value in enumerate(values.tolist())}
    values[4::5] = np.nan
    np.testing.assert_array_equal(read_series(save(counting(cells)), "x", missing="broken")["x"], values)


def test_lines_keep_their_numbers_below_those_that_are_left_out(save):
    text = counting({3: "# serviced\n\nt,x\n3,3", 20: "20,abc"})
    with pytest.raises(InputError, match="Line 25 has 'abc'"):
        read_series(save(text))


def test_a_long_row_is_quoted_below_a_cell_of_two_lines(save):
    text = counting({20: "20,20,ok"}).replace("\n", ",note\n").replace("2,note", '2,"two\nlines"', 1)
    with pytest.raises(InputError, match="Line 23 has 4 cells where the others have 3: '20,20,ok,note'"):
        read_series(save(text))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("last", ["29", "29 €"])
def test_a_sign_in_the_header_or_far_below_it(save, encoding, last):
    text = counting({}).replace("x", "x °C") + f"# {last}\n"
    assert read_series(save(text.encode(encoding)))["x °C"].tolist() == list(range(ROWS))


@pytest.mark.parametrize(
    ("step", "written"),
    [
        ("50min", lambda t: f"{t.month}/{t.day}/{t.year} {t.hour}:{t:%M}"),
        ("50min", lambda t: f"{t:%d %B %Y} {t.hour % 12 or 12}:{t:%M %p}"),
        ("125ms", lambda t: t.isoformat().removesuffix("000") + "Z"),
        ("125ms", lambda t: f"{t:%Y-%m-%d %H:%M:%S.%f}".rstrip("0").rstrip(".")),
        ("1001ns", str),
        ("125ms", lambda t: f"{t:%Y-%m-%d},{t.time()}"),
    ],
)
def test_times_of_day_whose_digits_move(save, step, written):
    times = pd.date_range(pd.Timestamp("2021-10-01") - 30 * pd.Timedelta(step), periods=100, freq=step)
    frame = read_series(save("".join(f"{written(time)},{row % 7}\n" for row, time in enumerate(times))))
    assert list(frame.index.tz_localize(None)) == list(times)


def test_a_time_that_is_longer_than_any_in_the_sample_is_not_cut(save):
    times = pd.date_range("2021-01-01", periods=1000, freq="s").astype(str).tolist()
    times[502] += ".0 or so"
    with pytest.raises(InputError, match=f"Line 503 has '{times[502]}'"):
        read_series(save("".join(f"{time},1\n" for time in times)))


def test_a_series_can_be_changed_in_place(save):
    frame = read_series(save(counting({0: "0,0.5"})))
    frame.iloc[0, 0] = 7
    assert frame["x"].iloc[0] == 7


@given(st.lists(st.tuples(st.integers(-(2**63), 2**63 - 1), st.floats()), min_size=1, max_size=40))
def test_numbers_are_written_as_pandas_writes_them(rows):
    table, file = pd.DataFrame(rows, columns=["n", "x, y"]), io.BytesIO()
    write_csv(table, file)
    assert file.getvalue().decode() == table.to_csv(index=False, lineterminator="\n")
