import numpy as np
import pandas as pd
import pytest

import phasecast as pc

STEPS = np.arange(1500)
WAVE = np.sin(STEPS / 4) + 0.05 * pc.systems.white_noise(1500)
TIMES = pd.date_range("2020-01-01", periods=1500, freq="h", name="time")
NAME = "=<b>flow</b>"


def write(path, values, times=TIMES):
    pd.DataFrame({NAME: values}, times[: len(values)]).to_csv(path)
    return path


@pytest.fixture
def file(tmp_path):
    return write(tmp_path / "pump.csv", WAVE * np.where((STEPS // 30) == 40, 0.3, 1))


def test_every_source_of_the_normal_finds_the_anomaly(cli, file, tmp_path):
    normal, saved, scores = write(tmp_path / "normal.csv", WAVE[:900]), tmp_path / "detector", tmp_path / "scores.csv"
    for options in (
        ["--normal", normal, "--start", "2020-02-10", "--save", saved],
        ["--load", saved],
        [],
        ["--normal-until", "2020-01-31", "--scores", scores, "--report", tmp_path / "page.html"],
    ):
        (found,) = cli("anomalies", file, *options).table().itertuples()
        assert TIMES[1190] < pd.Timestamp(found.peak) < TIMES[1240]
        assert found.channel == f"'{NAME}"
    assert pd.read_csv(scores)["time"].iloc[[0, -1]].tolist() == ["2020-02-01 00:00:00", str(TIMES[-1])]
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "One anomaly is listed" in page
    assert "<b>" not in page


def test_segments_are_listed_and_reported(cli, tmp_path):
    file = write(tmp_path / "pump.csv", WAVE + 3 * (STEPS // 500 == 1))
    table = cli("segment", file, "--report", tmp_path / "page.html").table()
    assert table["regime"].tolist() == [0, 1, 0]
    assert table["samples"].tolist() == pytest.approx([500] * 3, abs=15)
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "changes 2 times" in page
    assert "<b>" not in page


def test_refusals(cli, file, tmp_path):
    daily = write(tmp_path / "daily.csv", WAVE[:300], pd.date_range("2020", periods=300, name="time"))
    pc.LastValueForecaster().fit(WAVE).save(tmp_path / "other")
    assert cli("anomalies", file, "--normal", daily).refused("step")
    assert cli("anomalies", file, "--normal", daily, "--normal-until", "2020").refused("only one")
    assert cli("anomalies", file, "--normal-until", "2021").refused("--normal-until must lie inside")
    assert cli("anomalies", file, "--normal-until", "noon").refused("--normal-until must be a time")
    assert cli("anomalies", file, "--load", tmp_path / "other").refused("not a detector")
    assert cli("anomalies", file, "--scores", file).refused("also an input")
    assert cli("segment", file, "--regimes", 0).refused("regimes")
