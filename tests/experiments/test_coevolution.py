import pickle

import numpy as np
import pandas as pd
import pytest

from phasecast.experiments import coevolution as study
from phasecast.experiments.coevolution_report import compare, tables
from phasecast.experiments.coevolution_series import Benchmark, generate_benchmarks, read_benchmarks


@pytest.fixture
def folder(tmp_path):
    for name in ("mackey", "lorenz", "sunspot", "aci"):
        np.savetxt(tmp_path / f"{name}.txt", 0.5 + 0.4 * np.sin(0.3 * np.arange(100) ** 1.1))
    return tmp_path


def test_rows_are_the_papers():
    series = Benchmark("mackey", "", 3, "logistic", np.arange(1000.0))
    (train, train_targets), (test, test_targets) = series.rows(series.train_times), series.rows(series.test_times)
    assert (train[:2].tolist(), train_targets[:2].tolist()) == ([[0, 1, 2], [2, 3, 4]], [3, 5])
    assert (len(train), len(test), train_targets[-1], test[0, 0], test_targets[-1]) == (249, 249, 499, 500, 999)


def test_the_papers_tables_take_1800_runs(folder):
    runs = study.plan_runs(read_benchmarks(folder), 50, seed=0)
    assert len({run.seed for run in runs if run.method in study.PAPER_METHODS}) == 1800


def test_runs_can_be_pickled_and_do_not_depend_on_the_jobs():
    runs = [study.Run(generate_benchmarks()[0], method, 3, 1) for method in (*study.PAPER_METHODS, study.LINEAR)]
    assert pickle.loads(pickle.dumps(study.perform)) is study.perform
    pd.testing.assert_frame_equal(study.perform_all(runs, 1), study.perform_all(pickle.loads(pickle.dumps(runs)), 2))


def test_tables_hold_students_interval_beside_the_papers_value(folder):
    benchmarks = read_benchmarks(folder)
    rows = [(run.benchmark.name, run.method, run.hidden) for run in study.plan_runs(benchmarks, 3, seed=0)]
    results = pd.DataFrame(rows, columns=["series", "method", "hidden"])
    results["train"] = results["test"] = 0.01 * (1 + results.groupby(["series", "method", "hidden"]).cumcount())
    text = tables(results, benchmarks)
    assert "| neuron | 3 | 2.00e-2 ± 2.5e-2 | 1.07e-2 ± 1.3e-3 | 2.00e-2 ± 2.5e-2 | 1.07e-2 ± 1.3e-3 | 1.87 |" in text
    assert all(f"## Table {number}:" in text for number in range(1, 6))
    assert "better in 0 of 12 cells" in text


def test_compare():
    errors = np.linspace(1, 2, 20)
    assert [compare(errors, errors + shift) for shift in (1, 0.1, -1)] == ["better", "no clear difference", "worse"]


def test_the_command_without_data(cli, tmp_path):
    run = cli("reproduce", "coevolution", "--out", tmp_path / "new", "--quick", "--jobs", 1)
    assert run.status == 0
    assert run.out == (tmp_path / "new" / "tables.md").read_text(encoding="utf-8")
    assert "SILSO" in run.out
    assert "Table 3" not in run.out
    assert len(list((tmp_path / "new").glob("*.png"))) == 4
    means = pd.read_csv(tmp_path / "new" / "runs.csv").groupby(["series", "method"]).test.mean()
    for series in ("mackey", "lorenz"):
        order = [study.FORECASTER, study.DEFAULT, study.LINEAR, study.TWO_ISLANDS]
        assert means[series][order].is_monotonic_increasing


def test_the_command_refuses_before_any_work(cli, folder):
    def reproduce(out="out"):
        return cli("reproduce", "coevolution", "--out", folder / out, "--data", folder)

    assert reproduce("aci.txt").refused("is a file")
    np.savetxt(folder / "aci.txt", np.linspace(10, 37, 800))
    assert reproduce().refused("aci.txt", "scaled to [0, 1]")
    (folder / "aci.txt").unlink()
    assert reproduce().refused("lacks aci.txt")
    assert not (folder / "out").exists()
