import io
import json
import subprocess
import sys
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from forecasters import cycle

import phasecast as pc
from phasecast.cli.simulate import SystemName

EXAMPLE = Path(__file__).parents[2] / "examples" / "el_nino.csv"
QUICK = "--model", "linear"


@pytest.fixture
def file(tmp_path):
    pd.DataFrame({"value": cycle(300)}).to_csv(tmp_path / "series.csv", index=False)
    return tmp_path / "series.csv"


def test_the_command_gives_the_librarys_forecast(cli):
    run = cli("forecast", EXAMPLE, "--horizon", 3, "--budget", 0.2)
    model = pc.AutoForecaster(3, budget=0.2).fit(pc.read_series(EXAMPLE))
    expected = np.hstack([model.predict(3), *model.predict_interval(3)])
    assert list(run.table()) == ["date", "forecast", "lower", "upper"]
    assert list(run.table()["date"]) == ["2011-01-01", "2011-02-01", "2011-03-01"]
    assert np.array_equal(run.table().iloc[:, 1:], expected)
    assert all(words in run.err for words in ("'temperature'", "732 rows", "last value", "linear", "beats the naive"))


def test_quantiles_chances_and_paths_are_the_librarys(cli, file, tmp_path):
    asked = "--quantile", 0.1, "--quantile", 0.5, "--above", 0.9, "--below", -0.5, "--paths", 2, "--seed", 3
    run = cli("forecast", file, "--horizon", 20, *asked, *QUICK, "--save", tmp_path / "model")
    model = pc.LinearForecaster().fit(pc.read_series(file))
    expected = {
        "quantile_0.1": model.predict_quantiles(20, [0.1]),
        "quantile_0.5": model.predict_quantiles(20, [0.5]),
        "chance_above_0.9": model.predict_crossing(20, above=0.9, random_state=3),
        "chance_below_-0.5": model.predict_crossing(20, below=-0.5, random_state=3),
        "path_1": model.sample(20, 2, random_state=3)[0],
        "path_2": model.sample(20, 2, random_state=3)[1],
    }
    assert list(run.table())[4:] == list(expected)
    for name, values in expected.items():
        np.testing.assert_allclose(run.table()[name], np.ravel(values), atol=1e-12)
    assert cli("forecast", file, "--horizon", 20, *asked, "--load", tmp_path / "model").out == run.out


def test_six_rows_give_a_forecast_and_a_report(cli, tmp_path):
    (tmp_path / "sales.csv").write_text("year,sales\n2015,3\n2016,4\n2017,6\n2018,5\n2019,8\n2020,9\n")
    table = cli("forecast", tmp_path / "sales.csv", "--horizon", 2, "--report", tmp_path / "page.html").table()
    assert list(table["year"]) == [2021, 2022]
    assert 9 < table["forecast"][0] < table["forecast"][1] < 12
    assert "possible futures" in (tmp_path / "page.html").read_text("utf-8")


def test_several_signals_come_in_long_form_and_names_stay_text(cli, tmp_path):
    pd.DataFrame({"=1+1": cycle(200), "b": cycle(203)[3:]}).to_csv(tmp_path / "two.csv", index=False)
    result = cli("forecast", tmp_path / "two.csv", "--horizon", 2, "--column", 1, "--column", "b", *QUICK).table()
    assert result[["time", "column"]].to_numpy().tolist() == [[200, "'=1+1"], [200, "b"], [201, "'=1+1"], [201, "b"]]


def test_a_loaded_model_continues_the_file_without_refitting(cli, file, tmp_path, monkeypatch):
    saved = cli("forecast", file, "--horizon", 5, "--budget", 0.1, "--save", tmp_path / "model")
    monkeypatch.setattr(pc.Forecaster, "fit", None)
    monkeypatch.setattr(pc.numerics.Ridge, "add", None)
    assert cli("forecast", file, "--horizon", 5, "--load", tmp_path / "model").out == saved.out
    pd.DataFrame({"value": cycle(350)}).to_csv(file, index=False)
    later = cli("forecast", file, "--horizon", 5, "--load", tmp_path / "model").table()
    np.testing.assert_allclose(later["forecast"], cycle(355, 0)[350:], atol=0.1)


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        (None, [], ["series.csv", "No such file"]),
        ("", [], ["empty"]),
        ("value\n" + "1\n2\n" * 30 + "oops\n3\n", [], ["oops"]),
        ("value\n" + "1\n2\n" * 2, [], ["minimum is 6"]),
        ("value\n" + "1\n2\n" * 30, ["--column", "volts"], ["volts", "value"]),
        ("value\n" + "1\n2\n" * 30, ["--horizon", 0], ["--horizon", "at least 1"]),
        ("value\n" + "1\n2\n" * 30, ["--level", 90], ["--level"]),
        ("value\n" + "1\n2\n" * 30, ["--quantile", 90], ["--quantile", "below 1"]),
        ("value\n" + "1\n2\n" * 30, ["--load", EXAMPLE], ["not a phasecast model"]),
        ("value\n" + "1\n2\n" * 30, ["--load", EXAMPLE, *QUICK], ["refits nothing"]),
        ("value\n" + "1\n2\n" * 30, ["--save", "no/such/folder/model"], ["folder"]),
        ("value\n" + "1\n2\n" * 30, ["--colour", "red"], ["--colour"]),
    ],
)
def test_bad_input_gets_one_message_and_leaves_the_output(cli, tmp_path, content, options, words):
    if content is not None:
        (tmp_path / "series.csv").write_text(content)
    (tmp_path / "out.csv").write_text("earlier")
    horizon = [] if "--horizon" in options else ["--horizon", 3]
    assert cli("forecast", tmp_path / "series.csv", *horizon, *options, "-o", tmp_path / "out.csv").refused(*words)
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_the_input_is_never_overwritten(cli, file):
    assert cli("forecast", file, "--horizon", 3, "-o", file).refused("also an input")


def test_backtest_writes_errors_by_lead_or_json(cli, file):
    by_lead = cli("backtest", file, "--horizon", 4, *QUICK).table()
    result = json.loads(cli("backtest", file, "--horizon", 4, "--json", *QUICK).out)
    assert by_lead.to_dict("list") == result["errors"]
    assert list(by_lead) == ["lead", "model", "last value", "linear"]
    assert result["nrmse"]["model"] < 0.2 * result["nrmse"]["last value"]
    assert result["valid_steps"] == result["steps_better_than_naive"] == 4


def test_simulate_writes_each_system_exactly(cli):
    assert set(get_args(SystemName)) == set(pc.systems.SYSTEMS)
    for name, simulate in pc.systems.SYSTEMS.items():
        written = cli("simulate", name, "--samples", 5, "--seed", 3).table()
        assert np.array_equal(written.iloc[:, 1:], simulate(5, random_state=3).reshape(5, -1))
    assert list(cli("simulate", "rossler", "--samples", 4).table()["time"]) == [0, 0.1, 0.2, 0.3]
    assert cli("simulate", "henon", "--samples", 4, "--dt", 2).refused("no sampling step")


def test_standard_input_in_a_real_process(file):
    command = [sys.executable, "-m", "phasecast", "forecast", "-", "--horizon", "2", "--model", "last-value"]
    done = subprocess.run(command, input=file.read_bytes(), capture_output=True, check=True)
    assert pd.read_csv(io.BytesIO(done.stdout))["forecast"].tolist() == pytest.approx([cycle(300)[-1]] * 2)


def test_a_forecast_leaves_the_heavy_imports_until_they_are_used(tmp_path):
    (tmp_path / "y.csv").write_text("\n".join(map(str, range(50))))
    script = (
        "import sys; from phasecast.cli import run; assert run() == 0; "
        "heavy = {'scipy.stats._stats_py', 'scipy.signal', 'numba.np.linalg', 'sympy', 'matplotlib'}; "
        "print(heavy & set(sys.modules)); "
        "from scipy import stats; from scipy.stats.qmc import Sobol; print(stats.norm.cdf(0))"
    )
    command = [sys.executable, "-c", script, "forecast", "y.csv", "--horizon", "2", "--model", "linear"]
    for _ in range(2):  # the first run may have to compile
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        if "Compiling" not in done.stderr:
            break
    assert done.stdout.endswith("set()\n0.5\n")


def test_help_imports_no_numerical_library():
    script = (
        "import sys; from phasecast.cli import app, main; main(['--help']); "
        "[main([name, '--help']) for name in app if name[0] != '-']; "
        "print({'numpy', 'scipy', 'pandas', 'numba', 'sklearn', 'matplotlib'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "--horizon" in done.stdout
    assert done.stdout.endswith("set()\n")
