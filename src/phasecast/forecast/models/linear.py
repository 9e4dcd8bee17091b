"""The linear baseline: a vector autoregression."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from phasecast.base.arrays import Array, spread_evenly
from phasecast.base.checks import check_count, is_auto
from phasecast.base.errors import InputError
from phasecast.base.model_file import require_shapes, storable
from phasecast.forecast.contract import Forecaster
from phasecast.forecast.predictor import Predictor
from phasecast.forecast.recordings import Recordings
from phasecast.numerics import Ridge, kernel

_MAX_FEATURES = 200
_MAX_ROWS = 20_000
_RIDGE_A_ROW = 1e-16  # only settles the weights that an exact sine or trend leaves open


@storable("autoregression")
@dataclass(frozen=True, eq=False)
class Autoregression(Predictor):
    """The next increment is `drift` plus `weights` times the last samples, oldest first."""

    weights: Array  # (channels, order × channels)
    drift: Array

    def __post_init__(self) -> None:
        channels = len(self.drift)
        require_shapes("the autoregression", weights=(self.weights, (channels, max(self.context, 1) * channels)))

    @property
    def context(self) -> int:
        return self.weights.shape[1] // len(self.drift)

    def forecast(self, histories: Array, horizon: int) -> Array:
        paths = np.empty((len(histories), self.context + horizon, len(self.drift)))
        paths[:, : self.context] = histories[:, -self.context :]
        _recur(self.weights, self.drift, paths.reshape(len(paths), -1))
        return paths[:, self.context :]

    def __str__(self) -> str:
        return f"linear, order {self.context}"


@kernel(reorder=True)
def _recur(weights: Array, drift: Array, paths: Array) -> None:
    channels, width = weights.shape
    for origin in range(len(paths)):
        path = paths[origin]
        for now in range(width, len(path), channels):
            window = path[now - width : now]
            for channel in range(channels):
                increment = drift[channel]
                for i in range(width):
                    increment += weights[channel, i] * window[i]
                path[now + channel] = path[now + channel - channels] + increment


def train_autoregression(data: Recordings, order: int | None = None) -> Autoregression:
    """Least squares of the given order or, from the same factorisation, of the one with the least corrected AIC."""
    channels = data.channels
    longest = order or max(min(_MAX_FEATURES // channels, data.length // 5, len(data.rows(1)) // (5 * channels)), 1)
    times = spread_evenly(data.rows(longest), _MAX_ROWS)
    if not len(times):
        raise InputError(f"An order of {longest} needs a longer recording than these. Lower the order.")
    regression = Ridge(1 + longest * channels, channels)
    for block in np.array_split(times, len(times) // 2048 + 1):
        newest_first = data.windows(block, longest)[:, ::-1].reshape(len(block), -1)
        regression.add(
            np.column_stack([np.ones(len(block)), newest_first, data.values[block + 1] - data.values[block]])
        )
    if order is None:
        rows, sizes = len(times), 1 + channels * np.arange(1, longest + 1)
        variances = regression.nested_residuals()[sizes] / rows + 1e-20
        order = 1 + int(np.argmin(np.log(variances).mean(axis=1) + 2 * sizes / np.maximum(rows - sizes - 1, 1e-9)))
    solution = regression.leading(1 + order * channels).solve(_RIDGE_A_ROW * len(times))
    oldest_first = solution[1:].reshape(order, channels, channels)[::-1].reshape(-1, channels)
    return Autoregression(np.array(oldest_first.T, order="C"), solution[0].copy())


@storable("LinearForecaster")
class LinearForecaster(Forecaster):
    """A linear autoregression with an intercept, iterated. `order="auto"` is chosen by the corrected AIC."""

    def __init__(self, order: int | Literal["auto"] = "auto") -> None:
        self.order = order

    def _check_options(self) -> None:
        if not is_auto(self.order):
            check_count("order", self.order, maximum=2000)

    def _train(self, data: Recordings) -> Autoregression:
        return train_autoregression(data, None if isinstance(self.order, str) else int(self.order))
