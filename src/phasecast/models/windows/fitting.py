"""Regress the next leads on the features of a window."""

import numpy as np

from phasecast.base.arrays import Indices
from phasecast.models.protocol import Predictor
from phasecast.models.recordings import Recordings
from phasecast.models.windows.regression import Features, WindowRegression
from phasecast.models.windows.view import View, examples
from phasecast.numerics import Ridge

MAX_ROWS = 12_000
# Ridges for each row of the regression.
NOISY_RIDGES = 10.0 ** np.arange(-2.0, -8.0, -1.0)
CLEAN_RIDGES = 10.0 ** np.arange(-8.0, -29.0, -3.0)


def regression_cost(samples: int, features: int, targets: int, clean: bool) -> float:
    """The cost of the rows, of the path of ridges, and of the validation."""
    rows, width = 0.75 * min(samples, MAX_ROWS), features + targets
    solving = (rows * width**2 * 6e-8 + features**3 * 4e-7) * (1 if clean else 0.5)
    return 4 + solving + rows * width * 5e-6 + features * 0.03


def describe_regression(model: str, view: View, leads: int) -> str:
    return f"{model}, {view}" + (f", {leads} leads at once" if leads > 1 else "")


def regress_on_features(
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
