"""Fields and networks of many channels: how long AutoForecaster stays valid. It is told nothing of the geometry.

By default, Lorenz-96 and Kuramoto-Sivashinsky in Lyapunov times. Everything runs on one thread, unless --jobs is given.
"""

import argparse
import resource
import time

import numpy as np
from chaos_cases import valid_steps
from field_cases import ORDINARY, Step, kuramoto_sivashinsky, lorenz96, noisy, path
from threadpoolctl import threadpool_limits

import phasecast as pc

TRAIN, TEST, HISTORY, ORIGINS = 10_000, 6000, 400, 6


def lyapunov_time(step: Step, state: np.ndarray, rng: np.random.Generator) -> float:
    """In samples, from a twin that is kept close."""
    offset, growth = 1e-8 * rng.standard_normal(len(state)), []
    for _ in range(6000):
        twin, state = step(state + offset), step(state)
        growth.append(np.linalg.norm(twin - state) / np.linalg.norm(offset))
        offset = (twin - state) / growth[-1]
    return 1 / float(np.mean(np.log(growth[1000:])))


def scores(truth: np.ndarray, observed: np.ndarray, train: int, horizon: int) -> tuple[np.ndarray, np.ndarray, float]:
    """The valid steps and the first step's error of the search and of both baselines; and the search's seconds."""
    start = time.process_time()
    models = [pc.AutoForecaster().fit(observed[:train])]
    seconds, scale = time.process_time() - start, np.nanstd(truth, axis=0) + 1e-12
    models += [each().fit(observed[:train]) for each in (pc.LinearForecaster, pc.LastValueForecaster)]
    steps, errors = np.empty((2, len(models), ORIGINS))
    for origin, t in enumerate(np.linspace(train + min(HISTORY, horizon), len(truth) - horizon, ORIGINS).astype(int)):
        for number, model in enumerate(models):
            forecast = model.predict(horizon, history=observed[max(t - HISTORY, 0) : t])
            steps[number, origin] = valid_steps(forecast, truth[t : t + horizon], scale)
            errors[number, origin] = np.sqrt(np.mean(((forecast[0] - truth[t]) / scale) ** 2))
    return steps.mean(axis=1), errors.mean(axis=1), seconds


def chaos() -> None:
    print(f"{'':36}{'phasecast':>10}{'linear':>8}{'last':>8}{'seconds':>9}")
    fields = {"Lorenz-96": (lorenz96(), 40), "Kuramoto-Sivashinsky": (kuramoto_sivashinsky(64, 22), 64)}
    for name, (step, sites) in fields.items():
        rng = np.random.default_rng(0)
        state = rng.standard_normal(sites)
        truth, unit = path(step, state, TRAIN + TEST, 1000), lyapunov_time(step, state, rng)
        for noise in (0.0, 0.02):
            steps, _, seconds = scores(truth, noisy(truth, noise, np.random.default_rng(1)), TRAIN, int(30 * unit))
            ours, linear, last = steps / unit
            print(f"{name:24}noise {noise:<6}{ours:10.2f}{linear:8.2f}{last:8.2f}{seconds:9.0f}", flush=True)


def ordinary() -> None:
    print("Valid steps and the first step's error of phasecast, the linear model and the last value; seconds")
    for name, make in ORDINARY.items():
        y = make(np.random.default_rng(0))
        steps, errors, seconds = scores(y, y, len(y) * 3 // 4, min(400, len(y) // 9))
        print(
            f"{name:30}", *map("{:6.0f}".format, steps), *map("{:9.2g}".format, errors), f"{seconds:5.0f}", flush=True
        )


def scaling(sites: int, jobs: int) -> None:
    y = path(lorenz96(), np.random.default_rng(0).standard_normal(sites), 5000)
    start = time.perf_counter()
    model = pc.AutoForecaster(n_jobs=jobs).fit(y)
    seconds, megabytes = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"{sites} sites: {seconds:.0f} s, {megabytes} MB; {model.describe()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ordinary", action="store_true", help="many other kinds of field and network, in steps")
    parser.add_argument("--sites", type=int, help="the time and memory of a fit to so many sites of Lorenz-96")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    with threadpool_limits(1):
        if args.sites:
            scaling(args.sites, args.jobs)
        else:
            ordinary() if args.ordinary else chaos()
