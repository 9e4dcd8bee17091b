"""Every way to forecast says what it assumed about the data."""

import numpy as np
import pandas as pd
import pytest

import phasecast as pc

DATES = pd.date_range("2023-01-01", periods=200, name="date")
STEADY = pd.Series(100 + pc.systems.white_noise(200), DATES, name="v")
DROPPED = STEADY.mask(DATES[-1] == DATES, 0.0)
FALLING = STEADY - 0.48 * np.arange(200)
QUICK = "--horizon", 30, "--budget", 0.1


def test_a_loaded_model_doubts_the_last_sample_aloud(cli, tmp_path):
    pc.AutoForecaster(30, budget=0.1).fit(STEADY[:-1]).save(tmp_path / "model")
    DROPPED.to_csv(tmp_path / "new.csv")
    run = cli("forecast", tmp_path / "new.csv", "--horizon", 3, "--load", tmp_path / "model")
    assert run.table()["lower"].max() <= 0
    assert run.table()["upper"].min() >= 100
    assert "The last sample departs" in run.err


def test_each_of_many_series_has_its_notes(cli, tmp_path):
    series = {"steady": STEADY, "dropped": DROPPED, "unfinished": STEADY.mask(DATES[-31] < DATES)}
    pd.concat(series, names=["shop"]).to_csv(tmp_path / "many.csv")
    run = cli("forecast", tmp_path / "many.csv", "--id", "shop", "--jobs", 1, *QUICK)
    dropped = run.table().query("shop == 'dropped'")
    assert dropped["lower"].max() <= 0 < 100 <= dropped["upper"].min()
    assert "'dropped': The last sample departs" in run.err
    assert "'unfinished': The series ends in a gap of 30 samples" in run.err
    assert "'steady':" not in run.err


def test_empty_rows_at_the_end_are_named(cli, tmp_path):
    STEADY.mask(DATES[-31] < DATES).to_csv(tmp_path / "open.csv")
    assert "ends in a gap of 30 samples" in cli("forecast", tmp_path / "open.csv", *QUICK).err


@pytest.mark.parametrize("loaded", [False, True])
def test_bounds_settle_what_the_data_cannot(cli, tmp_path, loaded):
    FALLING.to_csv(file := tmp_path / "tank.csv")
    assert cli("forecast", file, *QUICK, "--save", tmp_path / "model").table()["forecast"].min() < -8
    model = ("--horizon", 30, "--load", tmp_path / "model") if loaded else QUICK
    assert cli("forecast", file, *model, "--bounds", -2, "inf").table()["lower"].min() == -2
    assert cli("forecast", file, *model, "--bounds", "-inf", 50).refused("beyond the bound 50")
    assert cli("forecast", file, *model, "--bounds", 9, 1).refused("low below high")
