"""Forks, signals, full disks and long streams."""

import multiprocessing
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from forecasters import cycle

import phasecast as pc

EXAMPLE = Path(__file__).parent.parent / "examples" / "el_nino.csv"
FORECAST = [sys.executable, "-m", "phasecast", "forecast", EXAMPLE, "--horizon", "500", "--model", "last-value"]
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /dev/full")


@linux
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_predicts_and_fits_as_its_parent_does():
    def work():
        return [model.predict(5), pc.AutoForecaster(5, budget=0.1, n_jobs=2).fit(cycle(300)).predict(5)]

    model, context = pc.ReservoirForecaster(50).fit(cycle(300)), multiprocessing.get_context("fork")
    expected, results = work(), context.Queue()
    child = context.Process(target=lambda: results.put(work()), daemon=True)
    child.start()
    assert np.array_equal(results.get(timeout=120), expected)


@linux
def test_a_full_standard_output_gets_one_message():
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run(FORECAST, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 2
    assert "No space left" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


@linux
def test_a_file_that_cannot_grow_leaves_the_old_one(tmp_path):
    import resource

    (tmp_path / "out.csv").write_text("earlier")
    done = subprocess.run(
        [*FORECAST, "-o", tmp_path / "out.csv"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 2
    assert "out.csv: File too large" in done.stderr.splitlines()[-1]
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@linux
@pytest.mark.parametrize("mode", ["ab", "wb"])
def test_an_output_that_is_a_descriptor_goes_on_where_its_file_stands(cli, tmp_path, mode):
    command = "simulate", "henon", "--samples", 3
    with (tmp_path / "log").open(mode, buffering=0) as log:
        (tmp_path / "link").symlink_to(f"/dev/fd/{log.fileno()}")
        log.write(b"before\n")
        subprocess.run([*FORECAST[:3], *map(str, command), "-o", "/dev/stdout"], stdout=log, check=True)
        assert cli(*command, "-o", tmp_path / "link").status == 0
        log.write(b"after\n")
    assert (tmp_path / "log").read_text() == f"before\n{2 * cli(*command).out}after\n"


@linux
def test_a_model_that_is_appended_through_a_descriptor_opens(tmp_path):
    model = pc.LinearForecaster().fit(cycle(100))
    with (tmp_path / "model").open("ab") as file:
        model.save(f"/dev/fd/{file.fileno()}")
    assert np.array_equal(pc.load(tmp_path / "model").predict(3), model.predict(3))


@linux
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_during_a_write_leaves_the_old_file_and_no_draft(tmp_path, name):
    number = signal.Signals[name]
    program = (
        f"import os, signal; from phasecast import cli; signal.signal({number:d}, signal.SIG_DFL);"
        f"os.fsync = lambda _: signal.raise_signal({number:d}); cli.run()"
    )
    (tmp_path / "out.csv").write_text("earlier")
    command = [sys.executable, "-c", program, "simulate", "henon", "--samples", "3", "-o", tmp_path / "out.csv"]
    assert subprocess.run(command, check=False).returncode == 128 + number
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_stream_keeps_a_bounded_history():
    series = cycle(60_000)
    model = pc.LinearForecaster().fit(series[:2000])
    kept = len(model.origins_[None].recent)
    for start in range(2000, 60_000, 500):
        model.update(series[start : start + 500])
    assert len(model.origins_[None].recent) == kept
    assert np.array_equal(model.predict(5), model.predict(5, history=series))
