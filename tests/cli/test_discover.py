import json

import numpy as np
import pandas as pd
import pytest
from laws import lorenz, noisy, solved

import phasecast as pc


@pytest.fixture
def file(tmp_path):
    lorenz()[1].iloc[:400].rename_axis("time").to_csv(tmp_path / "lorenz.csv")
    return tmp_path / "lorenz.csv"


def test_equations_are_printed_saved_and_then_used_to_forecast_and_denoise(cli, file, tmp_path):
    clean, saved = lorenz()[0], tmp_path / "law"
    run = cli("discover", file, "--save", saved, "--report", tmp_path / "law.html")
    assert run.out == f"{pc.load(saved)}\n"
    assert [line[:7] for line in run.out.splitlines()[:3]] == ["dx/dt =", "dy/dt =", "dz/dt ="]
    assert "explains the record but for noise" in (tmp_path / "law.html").read_text("utf-8")
    forecast = cli("forecast", file, "--load", saved, "--horizon", 10, "--report", tmp_path / "next.html").table()
    np.testing.assert_allclose(forecast["forecast"], clean.iloc[400:410].to_numpy().ravel(), atol=1)
    assert "<mfrac>" in (tmp_path / "next.html").read_text("utf-8")
    np.testing.assert_allclose(
        cli("denoise", file, "--load", saved).table().set_index("time"), clean.iloc[:400], atol=0.4
    )


def test_latex_and_json_stand_alone_on_standard_output(cli, file):
    assert cli("discover", file, "--latex").out.startswith("\\begin{aligned}\n\\frac{dx}{dt} &= ")
    results = json.loads(cli("discover", file, "--json").out)
    assert results["parameters"]["y: x"]["value"] == pytest.approx(28, rel=0.03)


def test_recordings_with_a_parameter_come_from_a_long_table(cli, tmp_path):
    runs = (
        noisy(solved({"n": f"-{k}*n"}, [5], np.linspace(0, 2, 300)), 0.02, k).assign(k=k, run=f"r{k}")
        for k in (1, 2, 3)
    )
    pd.concat(runs).rename_axis("time").to_csv(tmp_path / "runs.csv")
    results = json.loads(cli("discover", tmp_path / "runs.csv", "--id", "run", "--exog", "k", "--json").out)
    assert {label: round(each["value"], 1) for label, each in results["parameters"].items()} == {"n: k*n": -1}


def test_noise_gets_an_answer_but_nothing_to_save_or_denoise(cli, tmp_path):
    pd.Series(pc.systems.white_noise(100), name="v").to_csv(file := tmp_path / "noise.csv", index=False)
    run = cli("discover", file, "--report", tmp_path / "none.html")
    assert (run.status, run.out[:17]) == (0, "No law was found.")
    assert "<h1>No law was found.</h1>" in (tmp_path / "none.html").read_text("utf-8")
    assert cli("discover", file, "--save", tmp_path / "law").status == 2
    assert not (tmp_path / "law").exists()
    assert cli("denoise", file).refused("No law was found")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--latex", "--json"], "one of"),
        (["--exog", "w"], "names none"),
        (["--dt", "-1"], "--dt"),
        (["--term", "x y"], "not a formula"),
    ],
)
def test_bad_options_are_refused(cli, file, options, words):
    assert cli("discover", file, *options).refused(words)
