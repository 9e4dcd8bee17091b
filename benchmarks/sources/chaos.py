"""Trajectories of 21 systems of William Gilpin's `dysts` catalogue, with its parameters, starts and periods."""

from importlib.metadata import version
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline

SAMPLES, TRANSIENT, SAMPLES_PER_PERIOD = 12_000, 400, 40
STEPS_PER_DELAY = 1024

COMMON = (
    *("Chua", "Dadras", "Finance", "GenesioTesi", "Halvorsen", "HyperCai", "ItikBanksTumor", "Lorenz"),
    *("NewtonLiepnik", "Rossler", "Rucklidge", "SprottQ"),
)
# Rational, piecewise, trigonometric or exponential, or forced, or delayed.
BEYOND = (
    *("CaTwoPlus", "CellularNeuralNetwork", "Colpitts", "Duffing", "ForcedBrusselator", "HastingsPowell"),
    *("IkedaDelay", "Thomas", "YuWang"),
)
FORCED = "Duffing", "ForcedBrusselator"  # their last coordinate is the forcing's phase, which is not observed


def system(name: str):
    from dysts import flows

    return getattr(flows, name)()


def step(name: str) -> float:
    return system(name).period / SAMPLES_PER_PERIOD


def delayed(rate, delay, start, times):
    """Solves dx/dt = rate(x, x(t - delay)) by the classical Runge-Kutta scheme, with Hermite's cubic between steps."""
    h = delay / STEPS_PER_DELAY
    grid = h * np.arange(-STEPS_PER_DELAY, times[-1] / h + 2)
    x, slopes = [start] * len(grid), [0.0] * len(grid)
    for then, now in enumerate(range(STEPS_PER_DELAY, len(x) - 1)):
        middle = (x[then] + x[then + 1]) / 2 + h * (slopes[then] - slopes[then + 1]) / 8
        a = slopes[now] = rate(x[now], x[then])
        b = rate(x[now] + h / 2 * a, middle)
        c = rate(x[now] + h / 2 * b, middle)
        x[now + 1] = x[now] + h / 6 * (a + 2 * b + 2 * c + rate(x[now] + h * c, x[then + 1]))
    return CubicSpline(grid, x)(times)[:, None]


def integrated(name: str) -> np.ndarray:
    flow, times = system(name), step(name) * np.arange(TRANSIENT + SAMPLES)
    if flow.delay:  # the catalogue's own solver takes Euler steps
        return delayed(lambda x, past: flow._rhs(x, past, 0.0, *flow.param_list), flow.tau, flow.ic[0], times)
    method = "LSODA" if name in BEYOND else "DOP853"
    path = solve_ivp(lambda t, x: flow.rhs(x, t), times[[0, -1]], flow.ic, method, times, rtol=1e-11, atol=1e-13).y.T
    return path[:, :-1] if name in FORCED else path


def trajectory(name: str, folder: Path) -> np.ndarray:
    """Of shape (samples, coordinates). It is integrated once, and kept in the folder."""
    path = folder / f"dysts-{version('dysts')}" / f"{name}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, integrated(name)[TRANSIENT:])
    return np.load(path)
