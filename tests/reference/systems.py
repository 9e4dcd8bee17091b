"""Plain twins of the simulations."""

import numpy as np
from scipy.integrate import solve_ivp


def flow(velocity, start, times):
    solution = solve_ivp(lambda _, p: velocity(*p), (0, times[-1]), start, "DOP853", times, rtol=1e-12, atol=1e-12)
    return solution.y.T


def mackey_glass_slope(series, delay):
    """The right-hand side at each sample from `delay` on, for a unit step."""
    delayed = series[:-delay]
    return 0.2 * delayed / (1 + delayed**10) - 0.1 * series[delay:]


def henon_step(points):
    return np.column_stack([1 - 1.4 * points[:, 0] ** 2 + points[:, 1], 0.3 * points[:, 0]])
