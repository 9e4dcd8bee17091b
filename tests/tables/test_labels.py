"""A first column of labels, some of which look like numbers or comments."""

import pandas as pd
import pytest

import phasecast as pc


def write(path, ids, dated=True, rows=30):
    days = pd.date_range("2024-01-01", periods=rows * len(ids)).strftime("%Y-%m-%d")
    table = pd.DataFrame({"id": pd.Index(ids).repeat(rows), "date": days, "value": range(len(days))})
    (table if dated else table.drop(columns="date")).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize(
    "ids", [["101", "102", "102b"], ["A", "7"], ["Zürich", "north", "007"], ["x", *map(str, range(300)), "y"]]
)
def test_every_id_keeps_its_rows(tmp_path, ids, dated):
    found = pc.read_long_table(write(tmp_path / "long.csv", ids, dated), "id")
    assert {name: len(frame) for name, frame in found.items()} == dict.fromkeys(ids, 30)


def test_one_series_keeps_the_rows_of_its_last_label(tmp_path):
    assert len(pc.read_series(write(tmp_path / "runs.csv", ["1", "1", "1b"]), "value")) == 90


def test_a_label_that_may_be_a_comment_is_refused_unless_quoted(tmp_path):
    path = write(tmp_path / "long.csv", ["A", "#2"])
    with pytest.raises(ValueError, match="'#2' may be samples or comments"):
        pc.read_long_table(path, "id")
    path.write_text(path.read_text().replace("#2", '"#2"'))
    assert list(pc.read_long_table(path, "id")) == ["A", "#2"]
