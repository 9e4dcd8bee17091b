"""Recipes that regress the next leads on a window."""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.base.errors import InputError
from phasecast.base.seeds import stream
from phasecast.forecast.predictors.base import Predictor
from phasecast.forecast.recipe import Recipe
from phasecast.forecast.recordings import Recordings
from phasecast.forecast.windows.regression import Features, WindowRegression
from phasecast.forecast.windows.view import View, examples, flat_windows, training_times
from phasecast.numerics import Ridge
from phasecast.numerics.monomials import monomial_count

MAX_ROWS = 12_000
_MAX_TERMS = 3000
# Ridges for each row of the regression.
NOISY_RIDGES = 10.0 ** np.arange(-2.0, -8.0, -1.0)
CLEAN_RIDGES = 10.0 ** np.arange(-8.0, -29.0, -3.0)
_LINEAR_RIDGES = 10.0 ** np.arange(0.0, -5.0, -1.0)


def regression_work(samples: int, features: int, targets: int, clean: bool) -> float:
    """The work of the rows, of the path of ridges, and of the trials."""
    rows, width = 0.75 * min(samples, MAX_ROWS), features + targets
    solving = (rows * width**2 * 6e-8 + features**3 * 4e-7) * (1 if clean else 0.5)
    return 4 + solving + rows * width * 5e-6 + features * 0.03


def _describe(model: str, view: View, leads: int) -> str:
    return f"{model}, {view}" + (f", {leads} leads at once" if leads > 1 else "")


@dataclass(frozen=True)
class Direct(Recipe):
    """A linear regression for each lead, on every sample of the window."""

    family = "direct"
    view: View
    leads: int

    def work(self, samples: int, channels: int) -> float:
        return regression_work(samples, self.view.window * channels, self.leads * channels, clean=False)

    def variants(self, data: Recordings) -> list[Predictor]:
        view, channels = self.view, data.channels
        times = training_times(data, view.window, self.leads, MAX_ROWS)
        level, weights = view.level_matrix(channels, 1), view.weights(channels)
        regression = Ridge(view.window * channels + 1, self.leads * channels, "cholesky")
        for windows, following in examples(data, times, view.window, self.leads):
            levels = windows @ level.T
            features = (windows - np.tile(levels, view.window)) * weights
            regression.add(np.column_stack([features, np.ones(len(windows)), following - np.tile(levels, self.leads)]))
        predictors: list[Predictor] = []
        for solution in regression.path(_LINEAR_RIDGES * len(times)):
            linear = solution[:-1].T * weights
            linear += (
                np.tile(np.eye(channels), (self.leads, 1)) - linear.reshape(-1, view.window, channels).sum(1)
            ) @ level
            predictors.append(WindowRegression(_describe("direct", view, self.leads), channels, linear, solution[-1]))
        return predictors


@dataclass(frozen=True)
class Polynomial(Recipe):
    """A polynomial of the window's coordinates, fitted by QR to the change from the last sample."""

    family = "polynomial"
    view: View
    degree: int
    leads: int = 1

    def work(self, samples: int, channels: int) -> float:
        return regression_work(samples, monomial_count(self.view.size(channels), self.degree), channels, clean=True)

    def variants(self, data: Recordings) -> list[Predictor]:
        times = training_times(data, self.view.window, self.leads, MAX_ROWS)
        if monomial_count(self.view.size(data.channels), self.degree) > _MAX_TERMS:
            raise InputError(f"A polynomial is limited to {_MAX_TERMS} terms.")
        axes, shift = self.view.coordinates(data, times)
        # In the unit cube no monomial overflows or swamps the others.
        points = flat_windows(data, spread_evenly(times, 2000), self.view.window) @ axes.T + shift
        middle, reach = (points.max(axis=0) + points.min(axis=0)) / 2, np.ptp(points, axis=0) / 2 + 1e-6
        features = Features("polynomial", axes / reach[:, None], (shift - middle) / reach, degree=self.degree)
        name = _describe(f"polynomial of degree {self.degree}", self.view, self.leads)
        return _regress(name, data, times, self.view, self.leads, features, clean=True)


@dataclass(frozen=True)
class Kernel(Recipe):
    """Kernel ridge regression on a subset of centres (Nyström's method), beside a linear part.

    For `clean` data the bumps are Gaussian and the solver is QR; otherwise they are Matérn 3/2.
    """

    family = "kernel"
    view: View
    leads: int
    width: float = 1.0
    centres: int = 300
    clean: bool = False
    seed: int = 0

    def work(self, samples: int, channels: int) -> float:
        return 8 + regression_work(samples, self.centres, self.leads * channels, self.clean)

    def variants(self, data: Recordings) -> list[Predictor]:
        times = training_times(data, self.view.window, self.leads, MAX_ROWS)
        axes, shift = (array / self.width for array in self.view.coordinates(data, times))
        pool = stream(self.seed, "centres").permutation(times)[: 4 * self.centres]
        centres = _far_apart(flat_windows(data, pool, self.view.window) @ axes.T + shift, self.centres)
        features = Features("gaussian" if self.clean else "matern", axes, shift, centres)
        name = _describe("kernel", self.view, self.leads)
        return _regress(name, data, times, self.view, self.leads, features, self.clean)


def _far_apart(points: Array, count: int) -> Array:
    """Half the points as they come and half from the sparsest places, where rare events are."""
    usual, others = points[: (count + 1) // 2], points[(count + 1) // 2 :]
    gaps = ((usual**2).sum(axis=1) - 2 * others @ usual.T).min(axis=1) + (others**2).sum(axis=1)
    return np.concatenate([usual, others[np.argsort(-gaps, kind="stable")[: count // 2]]])


def _regress(
    name: str, data: Recordings, times: Indices, view: View, leads: int, features: Features, clean: bool
) -> list[Predictor]:
    channels, count, dimension = data.channels, features.count, len(features.shift)
    base = view.level_matrix(channels, leads, 1 if clean else None)
    size = count + dimension + 1
    regression = Ridge(size, leads * channels, "qr" if clean else "cholesky")
    for windows, following in examples(data, times, view.window, leads):
        points = windows @ features.axes.T + features.shift
        rows = features.of_points(points, dimension + 1 + leads * channels)
        rows[:, count : size - 1], rows[:, size - 1] = points, 1.0
        rows[:, size:] = following - np.tile(windows @ base[:channels].T, leads)
        regression.add(rows)
    if clean:
        solutions = regression.path(CLEAN_RIDGES * len(times))
    else:
        # The penalty is the function's norm under the kernel, as in exact kernel ridge regression.
        metric = np.eye(size)
        metric[:count, :count] = features.of_points(features.centres) + 1e-6 * np.eye(count)
        solutions = np.array([regression.solve(ridge * len(times), metric) for ridge in NOISY_RIDGES])
    limits = None if view.level else data.limits
    return [
        WindowRegression(
            name,
            channels,
            base + solution[count:-1].T @ features.axes,
            solution[-1] + features.shift @ solution[count:-1],
            features,
            solution[:count].T,
            limits,
        )
        for solution in solutions
    ]
