import io
import json
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from many_series import long_table

import phasecast as pc

QUICK = "--horizon", 3, "--id", "id", "--jobs", 1, "--budget", 0.05


@pytest.fixture
def file(tmp_path):
    long_table(12).to_csv(tmp_path / "long.csv", index=False)
    return tmp_path / "long.csv"


def start(*arguments):
    return subprocess.Popen([sys.executable, "-m", *map(str, arguments)], stderr=subprocess.DEVNULL)


def wait_for(condition):
    for _ in range(12_000):
        with suppress(OSError, sqlite3.Error, ValueError):
            if result := condition():
                return result
        time.sleep(0.01)
    raise TimeoutError


def count_done(path):
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
        return database.execute("SELECT count(*) FROM results").fetchone()[0]


class Cluster:
    """A real scheduler on loopback, and workers of one thread that nothing restarts."""

    LOCAL = "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"

    def __init__(self, card):
        self.card, self.workers = card, []
        self.scheduler = start("dask", "scheduler", "--port", 0, "--scheduler-file", card, *self.LOCAL)

    @property
    def address(self):
        return wait_for(lambda: json.loads(self.card.read_text())["address"])

    def add_worker(self):
        self.workers.append(start("dask", "worker", self.address, "--nthreads", 1, "--no-nanny", *self.LOCAL))

    def count_runs(self):
        with Client(self.address) as client:
            return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path / "scheduler.json")
    yield cluster
    for process in [cluster.scheduler, *cluster.workers]:
        process.kill()
        process.wait()


def start_forecast(*arguments):
    """The command in a process of its own, which waits only briefly for a worker."""
    program = "from phasecast import base, cli; base.cluster._WORKER_TIMEOUT = 2; raise SystemExit(cli.run())"
    command = [sys.executable, "-c", program, "forecast", *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def test_the_exit_status_tells_partial_success(cli, file, tmp_path):
    whole = cli("forecast", file, *QUICK)
    assert whole.status == 0
    expected = pc.forecast_many(long_table(12), horizon=3, budget=0.05, n_jobs=1).forecasts
    assert np.array_equal(whole.table().iloc[:, 2:], expected.iloc[:, 2:])

    file.write_text(file.read_text() + "=bad,2024-01-01,oops\n")
    partial = cli("forecast", file, *QUICK, "-o", tmp_path / "out.csv")
    assert (partial.status, (tmp_path / "out.csv").read_text()) == (3, whole.out)
    assert all(words in partial.err for words in ("12 of 13", "'=bad'", "oops"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["long.csv", "out.csv"]

    long_table(2, samples=5).to_csv(file, index=False)
    assert cli("forecast", file, *QUICK, "-o", tmp_path / "out.csv").refused("No series")
    assert (tmp_path / "out.csv").read_text() == whole.out


def test_a_killed_run_resumes(cli, file, tmp_path):
    output = tmp_path / "out.csv"
    process = start("phasecast", "forecast", file, *QUICK, "-o", output)
    wait_for(lambda: count_done(f"{output}.progress") >= 2)
    process.kill()
    process.wait()
    assert not output.exists()
    resumed = cli("forecast", file, *QUICK, "-o", output)
    assert "were done already" in resumed.err
    assert output.read_text() == cli("forecast", file, *QUICK).out


def test_a_cluster_gives_the_serial_results_from_one_late_worker_and_when_one_is_killed(cli, file, cluster, tmp_path):
    serial, address = cli("forecast", file, *QUICK).out, cluster.address
    cluster.add_worker()
    assert cli("forecast", file, *QUICK, "--cluster", address).out == serial
    assert cluster.count_runs() == 12

    cluster.add_worker()
    with Client(address) as client, joblib.parallel_config(backend="dask"):
        on_dask = pc.forecast_many(long_table(), horizon=3, model=pc.LinearForecaster()).forecasts
        client.wait_for_workers(2, timeout=120)
    assert cluster.count_runs() >= 16
    assert on_dask.equals(pc.forecast_many(long_table(), horizon=3, model=pc.LinearForecaster(), n_jobs=1).forecasts)

    output = tmp_path / "out.csv"
    process = start("phasecast", "forecast", file, *QUICK, "--cluster", address, "-o", output)
    wait_for(lambda: count_done(f"{output}.progress") >= 2)
    cluster.workers[0].kill()
    assert process.wait(timeout=200) == 0
    assert output.read_text() == serial


@pytest.mark.parametrize(("victim", "cause"), [("scheduler", "Lost the Dask scheduler"), ("worker", "has no workers")])
def test_a_lost_cluster_gets_a_message_and_keeps_the_checkpoint(cli, file, cluster, tmp_path, victim, cause):
    cluster.add_worker()
    with Client(cluster.address) as client:
        client.wait_for_workers(1, timeout=120)
    output = tmp_path / "out.csv"
    process = start_forecast(file, *QUICK, "--cluster", cluster.address, "-o", output)
    wait_for(lambda: count_done(f"{output}.progress") >= 2)
    (cluster.scheduler if victim == "scheduler" else cluster.workers[0]).kill()
    messages = process.communicate(timeout=200)[1]
    assert process.returncode == 2
    assert cause in messages.splitlines()[-1]
    assert "out.csv.progress" in messages
    assert "Traceback" not in messages
    assert "were done already" in cli("forecast", file, *QUICK, "-o", output).err


def test_an_unreachable_scheduler_is_named(cli, file, monkeypatch):
    monkeypatch.setattr("phasecast.base.cluster._SCHEDULER_TIMEOUT", 0.5)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        assert cli("forecast", file, *QUICK, "--cluster", address).refused("Cannot reach", address)


def test_covariates_come_from_the_files_last_rows(cli, tmp_path):
    drive, path = pc.systems.white_noise(203), tmp_path / "driven.csv"
    pd.DataFrame({"site": "a", "drive": drive, "y": np.append(2 * drive[:200], [np.nan] * 3)}).to_csv(path, index=False)
    options = "--column", "y", "--exog", "drive", "--horizon"
    for more in (
        ["--model", "linear", "--save", tmp_path / "model", "--report", tmp_path / "page.html"],
        ["--load", tmp_path / "model"],
        ["--model", "linear", "--id", "site", "--jobs", 1],
    ):
        run = cli("forecast", path, *options, 3, *more)
        np.testing.assert_allclose(pd.read_csv(io.StringIO(run.out))["forecast"], 2 * drive[200:], atol=1e-6)
    assert json.loads(cli("backtest", path, *options, 3, "--model", "linear", "--json").out)["nrmse"]["model"] < 1e-6
    assert cli("forecast", path, *options, 4).refused("4 steps", "3 such rows")
    assert cli("forecast", path, "--exog", "drive", "--horizon", 3).refused("--column")
