"""Work on one thread changes nothing that the others see."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import phasecast as pc
from phasecast.base.parallel import one_blas_thread
from phasecast.plots.charts import Chart, as_svg


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_the_blas_limit_lasts_until_the_last_of_overlapping_fits_and_no_longer():
    def on_a_passing_thread(work):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(work).result()

    def first_fit():
        with one_blas_thread():
            entered.set()
            overlapping.wait()

    entered, overlapping = threading.Event(), threading.Event()
    limit = on_a_passing_thread(lambda: threadpool_limits(2, "blas"))
    try:
        with ThreadPoolExecutor(1) as pool:  # its thread outlives the fit
            first = pool.submit(first_fit)
            entered.wait()
            with one_blas_thread():
                overlapping.set()
                first.result()
                assert blas_threads() == {1}
            assert blas_threads() == {2}
    finally:
        on_a_passing_thread(limit.restore_original_limits)


@pytest.mark.filterwarnings("error:Glyph")
def test_a_chart_is_drawn_under_the_users_settings_and_always_alike():
    def draw(axes):
        axes.semilogy([1, 10, 100], "o", label="温度")
        axes.imshow(np.eye(2), aspect="auto", extent=(0, 1, 1, 10))
        axes.legend()
        axes.figure.canvas.mpl_connect("draw_event", lambda _: seen.append(state()))

    def state():
        return [matplotlib.rcParams[key] for key in ("svg.fonttype", "svg.hashsalt")], list(warnings.filters)

    seen, before = [], state()
    first, second = (as_svg(Chart("", "", draw), (4, 3)) for _ in range(2))
    assert first == second
    assert "温度</text>" in first.decode()
    assert seen
    assert all(each == before for each in seen)


def test_reading_on_threads_turns_no_warning_into_an_error(tmp_path):
    path, before = tmp_path / "series.csv", list(warnings.filters)
    pd.DataFrame({"y": range(5000)}, pd.date_range("2020", periods=5000, freq="h", name="time")).to_csv(path)
    with ThreadPoolExecutor(4) as pool:
        assert {len(series) for series in pool.map(pc.read_series, [path] * 40)} == {5000}
    assert [entry for entry in warnings.filters if entry[0] == "error" and entry not in before] == []


@pytest.mark.filterwarnings("error::UserWarning", "error::pandas.errors.DtypeWarning")
def test_reading_needs_no_warning_to_be_silenced(tmp_path):
    path = tmp_path / "series.csv"
    path.write_text("y\n" + "1.5\n" * 600_000 + "ERR\n2.5\n")
    assert int(pc.read_series(path, missing=["ERR"]).isna().to_numpy().sum()) == 1
    for zone in ("Z", "+01", "-01:00"):
        path.write_text(f"time,y\n2020-01-01T00:00,1\n2020-01-01T01:00,2\n2020-01-01T02:00{zone},3\n")
        with pytest.raises(pc.InputError):
            pc.read_series(path)
