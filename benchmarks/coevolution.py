"""Time island coevolution: beside its peers, on two cores, against the number of rows, and while compiling."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import differential_evolution
from scipy.special import expit
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import phasecast as pc
from phasecast.evolution import minimise
from phasecast.experiments.coevolution import PAPER_METHODS, Run, perform_all, plan_runs
from phasecast.experiments.coevolution_series import generate_benchmarks, read_benchmarks

INPUTS, HIDDEN = 3, 5
published = pc.CoevolvedRegressor.as_published


def timed(work, clock=time.process_time, repeats=3):
    """The least time of some runs, and the result."""
    times = []
    for _ in range(repeats):
        start = clock()
        result = work()
        times.append(clock() - start)
    return min(times), result


def mackey_rows(count, seed=7):
    windows = np.lib.stride_tricks.sliding_window_view(pc.systems.mackey_glass(2 * count + 2, random_state=seed), 4)
    return windows[::2, :-1] / 1.35, windows[::2, -1] / 1.35


def evolve_differentially(X, y):
    """The same network, with the whole population in each NumPy call. Returns the evaluations and the best RMSE."""
    signals, split, calls = np.vstack([X.T, np.ones(len(X))]), HIDDEN * (INPUTS + 1), []

    def errors(weights):
        members = np.ascontiguousarray(weights.T)
        calls.append(len(members))
        hidden = expit(members[:, :split].reshape(-1, INPUTS + 1) @ signals).reshape(len(members), HIDDEN, -1)
        outputs = expit((members[:, None, split + 1 :] @ hidden)[:, 0] + members[:, split, None])
        return np.sqrt(np.mean((outputs - y) ** 2, axis=1))

    bounds = [(-5, 5)] * (split + 1 + HIDDEN)
    options = {"vectorized": True, "updating": "deferred", "polish": False, "tol": 0, "maxiter": 100, "rng": 0}
    best = differential_evolution(errors, bounds, **options).fun
    return sum(calls), best


def show_rate():
    X, y = mackey_rows(249)
    print("\n| 249 rows | computed evaluations a CPU second | lead | training RMSE |\n| --- | --- | --- | --- |")
    seconds, (count, error) = timed(partial(evolve_differentially, X, y))
    peer = count / seconds
    print(f"| SciPy's differential evolution | {peer:,.0f} | | {error:.1e} |")
    for islands in (("synapse",), ("neuron",), ("synapse", "neuron"), ("network",)):
        seconds, model = timed(partial(published(HIDDEN, islands=islands).fit, X, y), repeats=9)
        rate, error = model.computed_ / seconds, model.history_.fitness[-1].min()
        print(f"| {' + '.join(islands)} | {rate:,.0f} | {rate / peer:.0f}x | {error:.1e} |", flush=True)


def perceptron():
    network = MLPRegressor(
        hidden_layer_sizes=HIDDEN, activation="logistic", solver="lbfgs", alpha=0, tol=0, max_iter=5000, random_state=0
    )
    return TransformedTargetRegressor(make_pipeline(StandardScaler(), network), transformer=StandardScaler())


def show_default():
    print("\n| rows | model | CPU seconds | test RMSE |\n| --- | --- | --- | --- |")
    X_test, y_test = mackey_rows(2000, seed=8)
    models = {
        "linear regression": LinearRegression(),
        "scikit-learn's MLP, L-BFGS": perceptron(),
        "CoevolvedRegressor(evaluations=3000)": pc.CoevolvedRegressor(HIDDEN, evaluations=3000),
        "CoevolvedRegressor": pc.CoevolvedRegressor(HIDDEN),
    }
    for rows in (250, 10_000):
        print(f"| {rows:,} | last value | | {np.sqrt(np.mean((X_test[:, -1] - y_test) ** 2)):.1e} |")
        for name, model in models.items():
            with warnings.catch_warnings(action="ignore"):
                seconds, _ = timed(partial(model.fit, *mackey_rows(rows)), repeats=1)
            error = np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2))
            print(f"| {rows:,} | {name} | {seconds:.3f} | {error:.1e} |", flush=True)


def show_cores():
    def fit(model, rows):
        X, y = mackey_rows(rows)
        return lambda jobs: model.set_params(n_jobs=jobs).fit(X, y)

    runs = [Run(generate_benchmarks()[0], method, HIDDEN, seed) for method in PAPER_METHODS for seed in range(20)]
    works = {
        "60 repeated runs": partial(perform_all, runs),
        "two islands, 249 rows": fit(published(), 249),
        "two islands, 10,000 rows": fit(published(), 10_000),
        "default, 249 rows": fit(pc.CoevolvedRegressor(), 249),
        "default, 10,000 rows": fit(pc.CoevolvedRegressor(), 10_000),
    }
    print("\n| work | one core, s | two cores, s | gain |\n| --- | --- | --- | --- |")
    for name, work in works.items():
        one, two = (timed(partial(work, jobs), time.perf_counter, 2)[0] for jobs in (1, 2))
        print(f"| {name} | {one:.3f} | {two:.3f} | {one / two:.2f}x |", flush=True)


def show_tables(data):
    runs = [run for run in plan_runs(read_benchmarks(data), 50, seed=0) if run.method in PAPER_METHODS]
    seconds = timed(partial(perform_all, runs, 2), time.perf_counter, 1)[0]
    print(f"\nThe {len(runs):,} runs of Tables 1 to 4 take {seconds:.0f} s on two cores.")


def show_rows():
    print("\n| rows | CPU seconds | ns a row and evaluation |\n| --- | --- | --- |")
    for rows in (1000, 10_000, 100_000):
        seconds, model = timed(partial(published(evaluations=20_000).fit, *mackey_rows(rows)), repeats=1)
        print(f"| {rows:,} | {seconds:.2f} | {seconds / model.computed_ / rows * 1e9:.2f} |", flush=True)


def show_deb():
    """Deb, Anand and Joshi's (2002) medians, in 20 variables from [−10, −5] to 1e-20."""
    functions = {
        "ellipsoid": (lambda x: np.arange(1, 21) @ x**2, 6624),
        "Schwefel": (lambda x: np.sum(np.cumsum(x) ** 2), 16_326),
        "Rosenbrock": (lambda x: np.sum(100 * (x[:-1] ** 2 - x[1:]) ** 2 + (x[:-1] - 1) ** 2), 22_368),
    }
    print("\n| function | median evaluations | Deb's | successful runs of 20 |\n| --- | --- | --- | --- |")
    for name, (function, theirs) in functions.items():
        search = partial(minimise, function, [-10] * 20, [-5] * 20, target=1e-20, evaluations=50_000)
        counts = [run.evaluations for run in (search(random_state=seed) for seed in range(20)) if run.value <= 1e-20]
        print(f"| {name} | {np.median(counts):,.0f} | {theirs:,} | {len(counts)} |", flush=True)


FIRST_FIT = """
import time, numpy as np, phasecast as pc
X, model = np.random.default_rng(0).random((50, 3)), pc.CoevolvedRegressor{}(evaluations=2000)
start = time.process_time()
model.fit(X, X[:, 0]).predict(X)
print(f"{{time.process_time() - start:.1f}} |")
"""


def show_compiling():
    print("\n| first fit, with an empty cache | CPU seconds |\n| --- | --- |")
    for name, constructor in {"default": "", "as published": ".as_published"}.items():
        print(f"| {name} | ", end="", flush=True)
        with tempfile.TemporaryDirectory() as cache:
            command, environment = [sys.executable, "-c", FIRST_FIT.format(constructor)], {"NUMBA_CACHE_DIR": cache}
            subprocess.run(command, env=os.environ | environment, check=True, stderr=subprocess.DEVNULL)


def main():
    parts = {"rate": show_rate, "default": show_default, "cores": show_cores, "rows": show_rows}
    parts |= {"deb": show_deb, "compiling": show_compiling}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=parts, action="append", help="default: all")
    parser.add_argument("--data", type=Path, help="the folder of the paper's series: also time its Tables 1 to 4")
    args = parser.parse_args()
    for model in (published(evaluations=2000), pc.CoevolvedRegressor(evaluations=2000)):
        model.fit(*mackey_rows(50))  # compile, or load the compiled kernels
    with threadpool_limits(1):
        for part in args.part or parts:
            parts[part]()
        if args.data:
            show_tables(args.data)


if __name__ == "__main__":
    main()
