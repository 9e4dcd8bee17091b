import os
from concurrent.futures import BrokenExecutor

import dask
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from many_series import FatalForecaster

import phasecast as pc
from phasecast.base.parallel import map_runs


def forecast_with_a_fatal_series():
    series = {length: np.arange(float(length)) for length in range(50, 60)}
    result = pc.forecast_many(series, horizon=1, model=FatalForecaster(), n_jobs=2)
    assert list(result.failures) == [51]
    assert "kills the worker" in result.failures[51]
    np.testing.assert_allclose(result.forecasts["forecast"], [50, *range(52, 60)])


def test_a_series_that_kills_its_process_fails_alone():
    forecast_with_a_fatal_series()


def test_a_series_that_kills_its_dask_workers_fails_alone():
    # The one worker holds two runs when it dies, so Dask gives up an innocent one too.
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        forecast_with_a_fatal_series()


def test_a_fatal_run_with_no_result_to_stand_for_it_is_an_error():
    with pytest.raises(BrokenExecutor, match="kills the process"):
        list(map_runs(os._exit, [1], 2, "Dying", prefer="processes"))
