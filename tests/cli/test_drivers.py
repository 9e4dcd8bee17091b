import json

import numpy as np
import pandas as pd

NAME = "=<b>$rain$</b>"
RAIN, NOISE = np.random.default_rng(0).standard_normal((2, 120))
FRAME = pd.DataFrame({NAME: RAIN, "river": np.roll(RAIN, 2) + 0.5 * NOISE}, pd.RangeIndex(120, name="day"))


def test_links_are_printed_written_and_reported(cli, tmp_path):
    FRAME.to_csv(file := tmp_path / "river.csv")
    run = cli("drivers", file, "-o", tmp_path / "pairs.csv", "--report", tmp_path / "page.html")
    assert run.out.startswith(f"One link was found: {NAME} drives river.")
    assert pd.read_csv(tmp_path / "pairs.csv").iloc[0, :3].tolist() == [f"'{NAME}", "river", "'+"]
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "The network" in page
    assert "<b>" not in page
    assert cli("drivers", file, "--column", "river").refused("two or more channels")


def test_several_recordings_give_json(cli, tmp_path):
    FRAME.assign(site=np.repeat(["north", "south"], 60)).to_csv(file := tmp_path / "rivers.csv")
    first, second = json.loads(cli("drivers", file, "--id", "site", "--json", "--max-lag", 3).out)["pairs"]
    assert (first["cause"], first["lag"], first["is_link"], second["is_link"]) == (NAME, 2, True, False)


def test_all_columns_are_forecast_on_request(cli, tmp_path):
    FRAME.assign(river=FRAME["river"].mask(FRAME.index > 117), lake=FRAME["river"][:118] / 2 + NOISE[:118]).to_csv(
        file := tmp_path / "river.csv"
    )
    options = "forecast", file, "--horizon", 2, "--model", "linear"
    assert cli(*options).refused("--all-columns")
    assert set(cli(*options, "--all-columns", "--exog", NAME).table()["column"]) == {"river", "lake"}
