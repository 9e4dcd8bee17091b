"""The paper's patterns, and how far a recalled signal is from one."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.interpolate import CubicSpline

from phasecast import systems
from phasecast.base.arrays import Array
from phasecast.base.seeds import stream

PERIOD = math.sqrt(30)
_WINDOW = 20


@dataclass(frozen=True)
class Mixture:
    """weight sin(θ) + (1 − weight) sin(2θ + 4π phase), where θ turns once in `period` steps."""

    weight: float
    phase: float
    period: float = PERIOD

    def samples(self, count: int) -> Array:
        return systems.mixed_sines(count, weight=self.weight, phase=self.phase, period=self.period)

    def jaeger_error(self, output: Array) -> float:
        """Jaeger's NRMSE: the best match of one 20-step window, splined at 2×, anywhere in the output."""
        target = _doubled(self.samples(3 * _WINDOW))[2 * _WINDOW : 4 * _WINDOW]  # away from the spline's loose ends
        windows = sliding_window_view(_doubled(output), len(target))
        errors = ((windows - target) ** 2).mean(axis=1)
        best = errors.argmin()
        return math.sqrt(errors[best] / ((windows[best].var(ddof=1) + target.var(ddof=1)) / 2))

    def exact_error(self, output: Array) -> float:
        """The NRMSE over all 20-step windows, each against the formula at its own best shift."""
        variance = (self.weight**2 + (1 - self.weight) ** 2) / 2
        return math.sqrt(self._align(output)[1].mean() / variance)

    def period_error(self, output: Array) -> float:
        """The period's relative error, from the rate at which the best shift slips."""
        shifts = self._align(output)[0]
        slip = np.angle(np.exp(2j * np.diff(shifts))).mean() / 2  # a pure second harmonic repeats after half a turn
        return abs(float(slip)) / (2 * np.pi * _WINDOW / self.period)

    def _align(self, output: Array) -> tuple[Array, Array]:
        """Each window's best shift in radians, and its mean squared error there."""
        windows = output[: len(output) // _WINDOW * _WINDOW].reshape(-1, 1, _WINDOW)
        angles = 2 * np.pi / self.period * np.arange(windows.size).reshape(windows.shape)
        shifts, rows = np.zeros(len(windows)), np.arange(len(windows))
        for reach, points in ((np.pi, 49), (0.15, 13), (0.025, 13), (4e-3, 13), (7e-4, 13)):
            tried = shifts[:, None] + np.linspace(-reach, reach, points)
            theta = angles + tried[:, :, None]
            target = self.weight * np.sin(theta) + (1 - self.weight) * np.sin(2 * theta + 4 * np.pi * self.phase)
            errors = ((windows - target) ** 2).mean(axis=2)
            shifts = tried[rows, errors.argmin(axis=1)]
        return shifts, errors.min(axis=1)


def draw_mixtures(count: int, seed: int, period: float = PERIOD) -> list[Mixture]:
    """Members of the family, with weight and phase uniform on [0, 1]."""
    return [Mixture(weight, phase, period) for weight, phase in stream(seed, "mixtures").uniform(size=(count, 2))]


def _doubled(signal: Array) -> Array:
    return CubicSpline(np.arange(len(signal)), signal)(np.arange(2 * len(signal) - 1) / 2)
