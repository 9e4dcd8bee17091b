"""Time the reservoir and the C-C delay beside their peers, in CPU time on one thread. Needs the `bench` extra.

A ratio above 1 is a lead over the faster peer that has the same solver.
"""

import argparse
import os
import subprocess
import sys
import time
from functools import partial

os.environ["OMP_NUM_THREADS"] = "1"  # rclib reads it on import

import numpy as np
import rclib
from nolitisea.embedding.c_c import cc_method
from reservoirpy.nodes import Reservoir, Ridge
from threadpoolctl import threadpool_info, threadpool_limits

import phasecast as pc

STEPS, LINKS, RIDGE, RADIUS, WASHOUT = 10_000, 10, 1e-6, 0.4, 100
LYAPUNOV_TIME = 1 / (0.906 * 0.01)  # of Lorenz, in samples


def best_time(work, seconds=3.0):
    """The least of as many runs as fit in `seconds`, at most 9, and the result."""
    times = []
    while sum(times) < seconds and len(times) < 9:
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def fit_ours(y, units, solver="qr", topology="random"):
    return pc.ReservoirForecaster(units, topology=topology, ridge=RIDGE, solver=solver, links=LINKS).fit(y)


def fit_reservoirpy(y, units, solver):
    reservoir = Reservoir(units, sr=RADIUS, rc_connectivity=LINKS / units, input_connectivity=1.0, seed=0)
    return reservoir, Ridge(RIDGE, solver=solver).fit(reservoir.run(y[:-1])[WASHOUT:], y[WASHOUT + 1 :])


def fit_rclib(y, units):
    model = rclib.ESN()
    model.add_reservoir(rclib.reservoirs.RandomSparse(units, RADIUS, LINKS / units, include_bias=True))
    model.set_readout(rclib.readouts.Ridge(RIDGE, include_bias=True, solver="cholesky"))
    model.fit(y[:-1], y[1:], WASHOUT)
    return model


def generate_reservoirpy(nodes, value):
    reservoir, readout = nodes
    for _ in range(STEPS):
        value = readout.step(reservoir.step(value))


def generation_time(model):
    seconds, forecast = best_time(partial(model.predict, STEPS))
    if not np.ptp(forecast[-100:], axis=0).all():
        raise RuntimeError("The closed loop stopped early, so its time means nothing.")
    return seconds


def show(work, ours, peers):
    others = ", ".join(f"{name} {seconds * 1e3:,.1f}" for name, seconds in peers.items())
    print(f"| {work} | {ours * 1e3:,.1f} | {others} | {min(peers.values()) / ours:.1f}x |", flush=True)


def time_reservoirs(sizes):
    y = pc.systems.lorenz(STEPS, random_state=7)
    y = (y - y.mean(axis=0)) / y.std(axis=0)
    fit_ours(y, 50).predict(10)  # compile, or load the compiled kernels
    for units in sizes:
        native_time, native = best_time(partial(fit_rclib, y, units))
        for solver in ("qr", "cholesky"):
            python_time, nodes = best_time(partial(fit_reservoirpy, y, units, solver))
            peers = {"reservoirpy": python_time} | ({"rclib": native_time} if solver == "cholesky" else {})
            show(f"fit, {solver}, {units:,} units", best_time(partial(fit_ours, y, units, solver))[0], peers)
        peers = {
            "reservoirpy": best_time(partial(generate_reservoirpy, nodes, y[-1]), 1)[0],
            "rclib": best_time(partial(native.predict_generative, y[-WASHOUT:], STEPS))[0],
        }
        for topology in ("random", "ring"):
            show(
                f"generation, {topology}, {units:,} units",
                generation_time(fit_ours(y, units, "cholesky", topology)),
                peers,
            )


def time_channels(sizes):
    """The closed loop of a random reservoir beside rclib's, on a sine with another phase in each channel."""
    for channels in (1, 3, 20):
        y = np.sin(np.arange(1500)[:, None] / 3 + np.arange(channels))
        for units in sizes:
            native = best_time(partial(fit_rclib(y, units).predict_generative, y[-WASHOUT:], STEPS))[0]
            ours = generation_time(fit_ours(y, units, "cholesky"))
            show(f"generation, {units:,} units, {channels} channel{'s' * (channels > 1)}", ours, {"rclib": native})


def time_delay():
    x, lags = pc.systems.lorenz16(3000, random_state=7)[:, 0], 30
    pc.estimate_delay(x)
    ours = best_time(lambda: pc.estimate_delay(x, max_lag=lags, full_curve=True), 1)[0]
    show(f"C-C, 3,000 points, {lags} lags", ours, {"nolitisea": best_time(lambda: cc_method(x, lags, n_jobs=1))[0]})


def show_accuracy():
    """Valid time on Lorenz: 10,000 training samples, 20 origins, the mean of three series and seeds."""
    options = {topology: {"topology": topology} for topology in pc.reservoir.TOPOLOGIES}
    options["random, cholesky"] = {"solver": "cholesky"}
    print("\n| model | valid Lyapunov times |\n| --- | --- |")
    for name, option in options.items():
        results = [
            pc.backtest(
                pc.ReservoirForecaster(**option, random_state=seed),
                pc.systems.lorenz(2 * STEPS, random_state=100 + seed),
                horizon=5000,
                origins=20,
                train_share=0.5,
            ).valid_steps_by_model
            for seed in range(3)
        ]
        print(f"| {name} | {np.mean([each['model'] for each in results]) / LYAPUNOV_TIME:.1f} |", flush=True)
    for name in ("linear", "last value"):
        print(f"| {name} | {np.mean([each[name] for each in results]) / LYAPUNOV_TIME:.2f} |")


MEASURE_MEMORY = """
import re, sys
from pathlib import Path
import phasecast as pc
def mebibytes(field): return int(re.search(field + r":\\s+(\\d+)", Path("/proc/self/status").read_text())[1]) / 1024
y = pc.systems.lorenz(int(sys.argv[1]))
pc.ReservoirForecaster(20).fit(y[:500])
Path("/proc/self/clear_refs").write_text("5")
before = mebibytes("VmRSS")
pc.ReservoirForecaster(500).fit(y)
print(f"| {len(y):,} | {y.nbytes / 2**20:.0f} | {mebibytes('VmHWM') - before:.0f} |")
"""


def show_memory():
    """The peak resident memory that a default fit adds, each in a new process. Needs Linux."""
    print("\n| steps | input, MiB | added by the fit, MiB |\n| --- | --- | --- |", flush=True)
    for steps in (200_000, 2_000_000):
        subprocess.run([sys.executable, "-c", MEASURE_MEMORY, str(steps)], check=True)


def main():
    parts = ["time", "channels", "accuracy", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=parts, action="append", help="default: all")
    parser.add_argument("--units", type=int, nargs="+", default=[200, 500, 1000, 4000])
    args = parser.parse_args()
    parts = args.part or parts
    with threadpool_limits(1):
        if {"time", "channels"} & set(parts):
            print("BLAS kernels:", {library.get("architecture") for library in threadpool_info()} - {None})
            print("\n| work | phasecast, ms | peers, ms | lead |\n| --- | --- | --- | --- |")
        if "time" in parts:
            time_reservoirs(args.units)
            time_delay()
        if "channels" in parts:
            time_channels(args.units)
        if "accuracy" in parts:
            show_accuracy()
    if "memory" in parts:
        show_memory()


if __name__ == "__main__":
    main()
