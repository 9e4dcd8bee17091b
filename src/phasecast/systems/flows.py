"""Chaotic flows, integrated by classical Runge-Kutta steps much shorter than the sampling step."""

import math
from collections.abc import Sequence

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.checks import check_count, check_real
from phasecast.base.errors import InputError
from phasecast.base.seeds import Seed, stream
from phasecast.numerics import kernel
from phasecast.systems.limits import check_bounded, check_samples

_LORENZ, _ROSSLER = 0, 1
# For each flow: the longest integration step, and the time that it takes to settle on the attractor.
_TIME_SCALES = {_LORENZ: (0.001, 30.0), _ROSSLER: (0.005, 300.0)}
_MAX_STEPS = 2_000_000_000

Point = tuple[float, float, float]


def lorenz(
    samples: int,
    dt: float = 0.01,
    *,
    sigma: float = 10.0,
    rho: float = 28.0,
    beta: float = 8 / 3,
    start: Sequence[float] | None = None,
    random_state: Seed = 0,
) -> Array:
    """Simulate the Lorenz system, x' = σ(y − x), y' = x(ρ − z) − y, z' = xy − βz.

    Parameters
    ----------
    samples : int
        The length of the series.
    dt, sigma, rho, beta : float
        The time between samples, and the system's parameters.
    start : sequence of 3 floats, optional
        The first sample. By default it is a random point of the attractor.
    random_state : int, Generator or None
        The seed of that point.

    Returns
    -------
    ndarray of shape (samples, 3)

    References
    ----------
    Lorenz (1963), "Deterministic nonperiodic flow", Journal of the Atmospheric Sciences.

    Examples
    --------
    >>> x, y, z = pc.systems.lorenz(20_000).T
    >>> print(f"{np.mean(x * y) / np.mean(z):.1f}")  # β, since z' averages to 0
    2.7
    """
    return _flow(_LORENZ, {"sigma": sigma, "rho": rho, "beta": beta}, samples, dt, start, random_state)


def lorenz16(samples: int, dt: float = 0.01, *, random_state: Seed = 0) -> Array:
    """Simulate `lorenz` with its other standard parameters: σ = 16, ρ = 45.92, β = 4.

    Parameters
    ----------
    samples, dt, random_state
        As in `lorenz`.

    Returns
    -------
    ndarray of shape (samples, 3)

    Examples
    --------
    >>> x, y, z = pc.systems.lorenz16(20_000).T
    >>> print(f"{np.mean(x * y) / np.mean(z):.1f}")  # β, since z' averages to 0
    4.0
    """
    return lorenz(samples, dt, sigma=16.0, rho=45.92, beta=4.0, random_state=random_state)


def rossler(
    samples: int,
    dt: float = 0.1,
    *,
    a: float = 0.2,
    b: float = 0.2,
    c: float = 5.7,
    start: Sequence[float] | None = None,
    random_state: Seed = 0,
) -> Array:
    """Simulate the Rössler system, x' = −y − z, y' = x + ay, z' = b + z(x − c).

    Parameters
    ----------
    samples, dt, start, random_state
        As in `lorenz`.
    a, b, c : float
        The system's parameters.

    Returns
    -------
    ndarray of shape (samples, 3)

    References
    ----------
    Rössler (1976), "An equation for continuous chaos", Physics Letters A.

    Examples
    --------
    >>> x, y, z = pc.systems.rossler(1000, dt=0.01).T
    >>> np.allclose(np.gradient(y, 0.01, edge_order=2), x + 0.2 * y, atol=0.01)
    True
    """
    return _flow(_ROSSLER, {"a": a, "b": b, "c": c}, samples, dt, start, random_state)


def mackey_glass(samples: int, dt: float = 1.0, *, delay: float = 17.0, random_state: Seed = 0) -> Array:
    """Simulate the Mackey-Glass equation, x' = 0.2 u / (1 + u¹⁰) − 0.1 x with u = x(t − delay).

    Parameters
    ----------
    samples : int
        The length of the series.
    dt, delay : float
        The time between samples, and the delay of the feedback, from 1 to 1,000. The default delay gives chaos.
    random_state : int, Generator or None
        The seed of the start. The transient from there is left out.

    Returns
    -------
    ndarray of shape (samples,)

    References
    ----------
    Mackey and Glass (1977), "Oscillation and chaos in physiological control systems", Science.

    Examples
    --------
    >>> pc.systems.mackey_glass(3, delay=2).round(3)  # a short delay settles on the fixed point
    array([1., 1., 1.])
    """
    delay = check_real("delay", delay, at_least=1, at_most=1000)
    substeps, step = _substeps(samples, dt, longest=0.1)
    start = stream(random_state, "start").uniform(0.5, 1.3)
    series, past = np.empty(samples), np.zeros((math.ceil(delay / step) + 2, 2))
    past[:, 0] = start
    _integrate_delayed(series, past, delay / step, step, substeps, math.ceil(60 * delay / step))
    return series


def _substeps(samples: int, dt: float, longest: float) -> tuple[int, float]:
    dt = check_real("dt", dt, at_least=longest / 1000)
    substeps = math.ceil(dt / longest - 1e-9)
    check_count("samples × integration steps in dt", check_samples(samples) * substeps, maximum=_MAX_STEPS)
    return substeps, dt / substeps


def _flow(
    flow: int, parameters: dict[str, float], samples: int, dt: float, start: Sequence[float] | None, random_state: Seed
) -> Array:
    longest, settling = _TIME_SCALES[flow]
    values = tuple(check_real(name, value) for name, value in parameters.items())
    substeps, step = _substeps(samples, dt, longest)
    if start is None:
        transient = np.tile(stream(random_state, "start").uniform(0.5, 1.5, 3), (2, 1))
        _integrate(flow, values, transient, longest, round(settling / longest))
        start = check_bounded(transient)[1].tolist()
    if np.shape(start) != (3,):
        raise InputError(f"start must be three numbers, not {start!r}.")
    trajectory = np.empty((samples, 3))
    trajectory[0] = start
    _integrate(flow, values, trajectory, step, substeps)
    return check_bounded(trajectory)


@kernel(inline=True)
def _velocity(flow: int, p: tuple[float, ...], point: Point, along: Point, distance: float) -> Point:
    x, y, z = point[0] + distance * along[0], point[1] + distance * along[1], point[2] + distance * along[2]
    if flow == _LORENZ:
        return p[0] * (y - x), x * (p[1] - z) - y, x * y - p[2] * z
    return -y - z, x + p[0] * y, p[1] + z * (x - p[2])


@kernel
def _integrate(flow: int, parameters: tuple[float, ...], trajectory: Array, h: float, substeps: int) -> None:
    point = trajectory[0, 0], trajectory[0, 1], trajectory[0, 2]
    for sample in range(1, len(trajectory)):
        for _ in range(substeps):
            k1 = _velocity(flow, parameters, point, point, 0.0)
            k2 = _velocity(flow, parameters, point, k1, h / 2)
            k3 = _velocity(flow, parameters, point, k2, h / 2)
            k4 = _velocity(flow, parameters, point, k3, h)
            point = (
                point[0] + h / 6 * (k1[0] + 2 * (k2[0] + k3[0]) + k4[0]),
                point[1] + h / 6 * (k1[1] + 2 * (k2[1] + k3[1]) + k4[1]),
                point[2] + h / 6 * (k1[2] + 2 * (k2[2] + k3[2]) + k4[2]),
            )
        trajectory[sample, 0], trajectory[sample, 1], trajectory[sample, 2] = point


@kernel(inline=True)
def _production(past: Array, now: int, back: float, h: float) -> float:
    """The delayed term, from a cubic through the stored values and slopes around `back` steps before step `now`."""
    whole = math.ceil(back)
    s = whole - back
    before, after = (now - whole) % len(past), (now - whole + 1) % len(past)
    rise = past[after, 0] - past[before, 0]
    bend = (1 - s) * (h * past[before, 1] - rise) - s * (h * past[after, 1] - rise)
    u = past[before, 0] + s * rise + s * (1 - s) * bend
    return 0.2 * u / (1 + u**10)


@kernel
def _integrate_delayed(series: Array, past: Array, lag: float, h: float, substeps: int, settling: int) -> None:
    x, now = past[0, 0], 0
    for sample in range(len(series)):
        for _ in range(substeps if sample else settling):
            k1 = _production(past, now, lag, h) - 0.1 * x
            past[now % len(past), 0], past[now % len(past), 1] = x, k1
            halfway = _production(past, now, lag - 0.5, h)
            k2 = halfway - 0.1 * (x + h / 2 * k1)
            k3 = halfway - 0.1 * (x + h / 2 * k2)
            k4 = _production(past, now, lag - 1.0, h) - 0.1 * (x + h * k3)
            x += h / 6 * (k1 + 2 * (k2 + k3) + k4)
            now += 1
        series[sample] = x
