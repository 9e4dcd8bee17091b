"""Time forecast_many: on cores, on Dask workers, at growing counts, and beside statsforecast's AutoARIMA.

statsforecast needs an older pandas, so --peer-python names the interpreter of an environment that has it.
"""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy.signal import lfilter

import phasecast as pc
from phasecast import systems

SAMPLES, HORIZON, SMALL_BUDGET = 500, 12, 0.1

PEER = """
import sys, time
import numpy as np, pandas as pd
from statsforecast import StatsForecast
from statsforecast.models import AutoARIMA
folder, horizon, jobs = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
table = pd.read_csv(folder + "/series.csv").set_axis(["unique_id", "ds", "y"], axis=1)
StatsForecast([AutoARIMA()], freq=1).forecast(df=table[table.unique_id == 0], h=horizon)
start = time.perf_counter()
result = StatsForecast([AutoARIMA()], freq=1, n_jobs=jobs).forecast(df=table, h=horizon)
print(time.perf_counter() - start)
np.save(folder + "/forecasts.npy", result["AutoARIMA"].to_numpy())
"""


def one_series(number):
    """Even numbers are chaotic with 2% noise; odd ones have a season, a trend and red noise."""
    rng, count = np.random.default_rng(number), SAMPLES + HORIZON
    if number % 2:
        steps, period = np.arange(count), rng.choice([7, 12, 24])
        season = rng.standard_normal(period)[steps % period]
        return season + rng.normal(0, 0.004) * steps + lfilter([0.3], [1, -0.6], rng.standard_normal(count))
    simulate, options = [
        (systems.lorenz, {"dt": 0.05}),
        (systems.rossler, {"dt": 0.5}),
        (systems.mackey_glass, {"dt": 3.0}),
        (systems.henon, {}),
    ][number // 2 % 4]
    signal = simulate(count, random_state=number, **options).reshape(count, -1)[:, 0]
    return signal + 0.02 * signal.std() * rng.standard_normal(count)


def make(count):
    values = np.array([one_series(number) for number in range(count)])
    ids, times = np.divmod(np.arange(count * SAMPLES), SAMPLES)
    return pd.DataFrame({"id": ids, "time": times, "value": values[:, :SAMPLES].ravel()}), values


def timed(table, **options):
    start = time.perf_counter()
    result = pc.forecast_many(table, horizon=HORIZON, **options)
    if result.failures:
        raise RuntimeError(result)
    return time.perf_counter() - start, result.forecasts["forecast"].to_numpy()


def nrmse(forecasts, values):
    errors = forecasts.reshape(len(values), -1) - values[:, SAMPLES:]
    return np.mean(np.sqrt(np.mean(errors**2, axis=1)) / values.std(axis=1))


def scaling(budget):
    from distributed import Client, LocalCluster

    table, _ = make(100)
    warm_up = table[table["id"] < 8]
    times = {}
    for n_jobs in (1, 2):
        timed(warm_up, budget=budget, n_jobs=n_jobs)
        times[f"{n_jobs} core(s)"] = timed(table, budget=budget, n_jobs=n_jobs)
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster), joblib.parallel_config(backend="dask"):
        timed(warm_up, budget=budget)
        times["2 Dask workers"] = timed(table, budget=budget)
    serial, expected = times["1 core(s)"]
    print(f"\n| 100 series, budget {budget} | s | speed-up | same result |\n| --- | --- | --- | --- |")
    for name, (seconds, forecasts) in times.items():
        print(f"| {name} | {seconds:.1f} | {serial / seconds:.2f}x | {np.array_equal(forecasts, expected)} |")


def growth(counts, peer_python, peer_count):
    print("\n| series | model | s | mean NRMSE | peak MiB of this process |\n| --- | --- | --- | --- | --- |")
    timed(make(8)[0], budget=SMALL_BUDGET)
    for count in counts:
        table, values = make(count)
        seconds, forecasts = timed(table, budget=SMALL_BUDGET)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"| {count:,} | budget {SMALL_BUDGET} | {seconds:.1f} | {nrmse(forecasts, values):.3f} | {peak:.0f} |",
            flush=True,
        )
    for name, model in {"last value": pc.LastValueForecaster(), "linear": pc.LinearForecaster()}.items():
        seconds, forecasts = timed(table, model=model)
        print(f"| {count:,} | {name} | {seconds:.1f} | {nrmse(forecasts, values):.3f} | |", flush=True)
    if peer_python:
        table, values = make(peer_count)
        seconds, forecasts = timed(table, budget=SMALL_BUDGET)
        print(
            f"| {peer_count:,} | budget {SMALL_BUDGET} | {seconds:.1f} | {nrmse(forecasts, values):.3f} | |", flush=True
        )
        with tempfile.TemporaryDirectory() as folder:
            table.to_csv(Path(folder) / "series.csv", index=False)
            command = [peer_python, "-W", "ignore", "-c", PEER, folder, str(HORIZON), str(joblib.cpu_count())]
            seconds = float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
            error = nrmse(np.load(Path(folder) / "forecasts.npy"), values)
        print(f"| {peer_count:,} | AutoARIMA | {seconds:.1f} | {error:.3f} | |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["growth", "scaling"], action="append", help="default: both")
    parser.add_argument("--counts", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--budget", type=float, default=0.3, help="for the scaling part")
    parser.add_argument("--peer-python")
    parser.add_argument("--peer-count", type=int, default=1000, help="how many series to compare with the peer on")
    args = parser.parse_args()
    if "growth" in (args.part or ["growth"]):
        growth(args.counts, args.peer_python, args.peer_count)
    if "scaling" in (args.part or ["scaling"]):
        scaling(args.budget)


if __name__ == "__main__":
    main()
