"""What `discover` gives beyond the equations: exponents from one coordinate, bifurcations, honesty, and its cost."""

import argparse
import time
import tracemalloc

import equations
import joblib
import measured_cases
import numpy as np
import pandas as pd
import sympy
from scipy.integrate import solve_ivp
from scipy.signal import butter, filtfilt, lfilter
from sources import chaos, signals
from workspace import Workspace

import phasecast as pc

LAWLESS = {
    "white noise": lambda noise: noise[:, 0],
    "two white noises": lambda noise: noise,
    "random walk": lambda noise: noise[:, 0].cumsum(),
    "two random walks": lambda noise: noise.cumsum(axis=0),
    "noisy random walk": lambda noise: noise[:, 0].cumsum() + 2 * noise[:, 1],
    "price": lambda noise: np.exp(0.03 * noise[:, 0].cumsum()),
    "red noise": lambda noise: lfilter([1], [1, -0.9], noise[:, 0]),
    "resonant noise": lambda noise: lfilter([1], [1, -1.8, 0.92], noise[:, 0]),
    "band of noise": lambda noise: filtfilt(*butter(2, [0.06, 0.12], "band"), noise[:, 0]) + 0.02 * noise[:, 1],
    "integrated walk": lambda noise: noise[:, 0].cumsum().cumsum() + noise[:, 1],
}


def solved(field, start, times, settling=0.0):
    return solve_ivp(field, (-settling, times[-1]), start, "DOP853", times, rtol=1e-10, atol=1e-12).y.T


def noisy(values, level, seed=0):
    return values + level * values.std(axis=0) * np.random.default_rng(seed).standard_normal(values.shape)


def in_parallel(function, items):
    return joblib.Parallel(-1)(joblib.delayed(function)(*item) for item in items)


def true_exponent(case):
    """By twin runs of the true equations, from 40 states of the record."""
    rates = sympy.lambdify(case.names, case.truth)
    states, offsets, logs = case.clean[::100].T, np.ones_like(case.clean[::100].T), []
    for _ in range(150):
        offsets *= 1e-6 / np.linalg.norm(offsets, axis=0)
        both = np.hstack([states, states + offsets])
        end = solved(lambda _, s: np.ravel(rates(*s.reshape(len(case.names), -1))), both.ravel(), [40 * case.dt])
        states, twins = np.hsplit(end.reshape(both.shape), 2)
        offsets = twins - states
        logs.append(np.log(np.linalg.norm(offsets, axis=0) / 1e-6))
    return np.mean(logs[10:]) / (40 * case.dt)


def from_one_coordinate(case):
    signal, start = case.observed.iloc[:, 0], time.process_time()
    system = pc.discover(signal, case.dt)
    row = {"system": case.name, "seconds": time.process_time() - start}
    try:
        row["noise cut"] = (signal - case.clean[:, 0]).std() / (system.smooth(signal) - case.clean[:, 0]).std()
        row["exponent over truth"] = system.lyapunov_spectrum()[0] / true_exponent(case)
    except pc.InputError:
        pass
    return row


def coordinate(workspace):
    cases = [case for case in equations.cases(workspace.cache, 0.02) if case.name in chaos.COMMON]
    return pd.DataFrame(in_parallel(from_one_coordinate, zip(cases)))


def parameter(_):
    """Rössler's system is fitted at three values of c, and run at two others."""
    times = np.arange(4000) * 0.15

    def rossler(c):
        return solved(lambda _, s: [-s[1] - s[2], s[0] + 0.2 * s[1], 0.2 + s[2] * (s[0] - c)], [1, 1, 0], times, 500)

    def levels(maxima):
        return 1 + np.count_nonzero(np.diff(np.sort(maxima)) > 0.1)

    records = {c: pd.DataFrame(noisy(rossler(c), 0.01, int(10 * c)), times, list("xyz")) for c in (4.6, 5.0, 5.7)}
    system, rows = pc.discover(records, exog={c: {"c": c} for c in records}), []
    for c in (4.0, 5.3):
        run, truth = system.simulate(8000, exog=c).to_numpy()[4000:, 0], rossler(c)[:, 0]
        tops = [x[1:-1][(x[1:-1] > x[:-2]) & (x[1:-1] > x[2:])] for x in (run, truth)]
        rows.append({"c": c, "spread": run.std(), "true spread": truth.std()})
        rows[-1] |= {"levels of maxima": levels(tops[0]), "true levels": levels(tops[1])}
    return pd.DataFrame(rows)


def is_false_discovery(kind, samples, seed):
    noise = np.random.default_rng([seed, samples]).standard_normal((samples + 500, 2))
    return {"kind": kind, "samples": samples, "law": pc.discover(LAWLESS[kind](noise)[500:]).has_law}


def lawless(_):
    items = [(kind, samples, seed) for kind in LAWLESS for samples in (25, 150, 1000) for seed in range(10, 16)]
    return (
        pd.DataFrame(in_parallel(is_false_discovery, items)).pivot_table("law", "kind", "samples", "sum").reset_index()
    )


COVERED = {
    "Lorenz, 1,000 samples, 10% noise": (
        {"x1": "10*x2 - 10*x1", "x2": "28*x1 - x2 - x1*x3", "x3": "x1*x2 - 8*x3/3"},
        ([-6, -8, 22], 0.03, 1000, 0.1),
    ),
    "Lotka-Volterra, 40 samples, 5% noise": (
        {"x1": "x1 - x1*x2/2", "x2": "x1*x2/4 - 3*x2/4"},
        ([6, 2], 0.5, 40, 0.05),
    ),
    "a pendulum, 300 samples, 5% noise": ({"x1": "x2", "x2": "-x2/5 - 4*sin(x1)"}, ([2.5, 0], 0.06, 300, 0.05)),
}


def errors_in_deviations(name, seed):
    sides, (start, step, samples, noise) = COVERED[name]
    rates = sympy.lambdify(list(sides), list(map(sympy.sympify, sides.values())))
    record = noisy(solved(lambda _, s: rates(*s), start, step * np.arange(samples)), noise, seed)
    terms = {variable: sympy.sympify(side).as_coefficients_dict() for variable, side in sides.items()}
    truth = pd.Series({f"{each}: {term}": float(value) for each in terms for term, value in terms[each].items()})
    system = pc.discover(record, step, hidden=0)
    if not system.has_law or set(system.parameters.index) != set(truth.index):
        return []
    return list((system.parameters["value"] - truth) / system.parameters["standard_error"])


def coverage(_):
    rows = []
    for name in COVERED:
        draws = in_parallel(errors_in_deviations, [(name, seed) for seed in range(60)])
        covered = np.mean(np.abs(np.concatenate(draws)) < 1.96)
        rows.append({"system": name, "true terms": np.mean(list(map(bool, draws))), "95% intervals cover": covered})
    return pd.DataFrame(rows)


def scaling(_):
    pc.discover(pc.systems.logistic(100))  # compiles
    rows = []
    for samples in (400, 4000, 40_000, 400_000):
        record, row = noisy(pc.systems.lorenz(samples, dt=0.03), 0.05), {"samples": samples}
        start = time.process_time()
        system = pc.discover(record, 0.03)
        row["discover s"], start = time.process_time() - start, time.process_time()
        system.smooth(record)
        row["smooth s"] = time.process_time() - start
        tracemalloc.start()
        pc.discover(record, 0.03).smooth(record)
        rows.append(row | {"peak MiB": tracemalloc.get_traced_memory()[1] / 2**20})
        tracemalloc.stop()
    return pd.DataFrame(rows)


def measured(workspace):
    records = {"lynx_hare": workspace.load(signals.PELTS)}
    records |= {name: {"value": measured_cases.signal(name, workspace)} for name in ("chua_circuit", "santafe_laser")}
    for name, columns in records.items():
        print(name, pc.discover(pd.DataFrame(columns), n_jobs=-1), sep="\n", end="\n\n")
    return pd.DataFrame()


if __name__ == "__main__":
    suites = {each.__name__: each for each in (coordinate, parameter, lawless, coverage, scaling, measured)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=suites)
    workspace, arguments = Workspace.parse(parser)
    if len(table := suites[arguments.suite](workspace)):
        print(table.round(3).to_string(index=False))
