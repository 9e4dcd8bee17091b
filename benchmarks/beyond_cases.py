"""Simulated chaos that no polynomial describes: with other functions, forcing or a delay."""

from math import cos, cosh, exp, pi, sin, tanh

import numpy as np
from scipy.integrate import solve_ivp

SAMPLES, TRANSIENT, SAMPLES_PER_PERIOD = 12_000, 1000, 40
SUBSTEPS = 20

# name: (rates, start, period)
FLOWS = {
    "Ueda": (lambda t, x, v: (v, 12 * cos(t) - 0.1 * v - x**3), [2.5, 0], 2 * pi),
    "Toda": (lambda t, x, v: (v, 3.6 * cos(1.2 * t) - 0.2 * v - exp(x) + 1), [0, 0], 2 * pi / 1.2),
    "SprungPendulum": (lambda t, x, v: (v, 1.3 * cos(0.67 * t) - 0.3 * v - sin(x) - 0.04 * x), [0, 0], 2 * pi / 0.67),
    "AbsJerk": (lambda t, x, v, a: (v, a, abs(x) - 1 - v - 0.6 * a), [0, 0, 0], 6.3),
    "TanhScroll": (lambda t, x, v, a: (v, a, 1.6 * tanh(3 * x) - 0.9 * x - v - 0.45 * a), [0.1, 0, 0], 6.3),
    "SoftLorenz": (
        lambda t, x, y, z: (10 * (y - x), x * (28 - z) - y, x * y / (1 + 0.001 * x * x) - 8 / 3 * z),
        [1, 1, 20],
        1.2,
    ),
    "SineRossler": (lambda t, x, y, z: (-y - z, x + 0.2 * y + 0.3 * sin(y), 0.2 + z * (x - 5.7)), [1, 1, 0], 6),
    "CoshRucklidge": (lambda t, x, y, z: (6.7 * y - 2 * x - y * z, x, 8 * (cosh(y / 2) - 1) - z), [1, 0, 4.5], 6),
    "PowerMorioka": (lambda t, x, y, z: (y, x * (1 - z) - 0.75 * y, abs(x) ** 1.7 - 0.45 * z), [0.1, 0.1, 0.1], 12),
}
# name: (feedback, delay, period), for dx/dt = feedback(x(t - delay)) - x
DELAYED = {
    "Blowflies": (lambda x: 25 * x * exp(-x), 7.32, 16),
    "DelayedBump": (lambda x: 7 * x * exp(-x * x), 5.175, 12),
}


def delayed(feedback, delay, period):
    """By the classical Runge-Kutta scheme, with Hermite's cubic between the steps."""
    h = period / SAMPLES_PER_PERIOD / SUBSTEPS
    lag = round(delay / h)
    x, slopes = np.full((SAMPLES + TRANSIENT) * SUBSTEPS, 0.5), np.zeros((SAMPLES + TRANSIENT) * SUBSTEPS)
    for now in range(lag, len(x) - 1):
        then = now - lag
        middle = feedback((x[then] + x[then + 1]) / 2 + h * (slopes[then] - slopes[then + 1]) / 8)
        a = slopes[now] = feedback(x[then]) - x[now]
        b = middle - x[now] - h / 2 * a
        c = middle - x[now] - h / 2 * b
        x[now + 1] = x[now] + h / 6 * (a + 2 * b + 2 * c + feedback(x[then + 1]) - x[now] - h * c)
    return x[::SUBSTEPS, None]


def generated():
    for name, (rates, start, period) in FLOWS.items():
        times = np.arange(SAMPLES + TRANSIENT) * period / SAMPLES_PER_PERIOD
        field = lambda t, state, rates=rates: rates(t, *state)  # noqa: E731
        yield name, solve_ivp(field, (0, times[-1]), start, "DOP853", times, rtol=1e-11, atol=1e-11).y.T[TRANSIENT:]
    for name, arguments in DELAYED.items():
        yield name, delayed(*arguments)[TRANSIENT:]
