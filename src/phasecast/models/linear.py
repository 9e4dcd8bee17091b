"""The linear baseline: a vector autoregression."""

from dataclasses import dataclass

import numpy as np

from phasecast.models.local.coupling import Coupling
from phasecast.models.local.model import Local
from phasecast.models.protocol import MAX_CHANNELS, MAX_JOINT_CHANNELS, Model, Predictor, Profile
from phasecast.models.recordings import Recordings
from phasecast.models.windows.regression import WindowRegression
from phasecast.models.windows.view import examples, training_times
from phasecast.numerics import Ridge
from phasecast.phase_space.screening import MOST_DRIVERS

_MAX_FEATURES = 200
_MAX_ROWS = 20_000
_LOCAL_ORDER = 8
_RIDGE_A_ROW = 1e-16  # only settles the weights that an exact sine or trend leaves open


@dataclass(frozen=True)
class Autoregression(Model):
    """Least squares of the given order or, from one factorisation, of the order with the least corrected AIC.

    Of very many channels, each reads its own past and, unless the order is given, that of its drivers.
    """

    family, role, takes_exog, variation_weight = "linear", "linear", True, 0.0
    max_channels = MAX_CHANNELS
    order: int | None = None

    def cost(self, samples: int, channels: int) -> float:
        return 3 + min(samples, _MAX_ROWS) / 200

    def fit(self, data: Recordings) -> list[Predictor]:
        if (channels := data.channels) > MAX_JOINT_CHANNELS:
            window = self.order or int(np.clip(data.length // 20, 1, _LOCAL_ORDER))
            return Local(None, Coupling.apart(data) if self.order else None, MOST_DRIVERS, window).fit(data)
        longest = self.order or max(min(_MAX_FEATURES, len(data.rows(1)) // 5) // channels, 1)
        # A flat start, as before a launch, says nothing of long lags: their weights would fit a few rows, and explode.
        values = data.values[data.longest]
        flat = int((values[:_MAX_ROWS] != values[0]).any(axis=1).argmax())
        longest = self.order or max(min(longest, min(data.length, len(values) - flat + 1) // 5), 1)
        times = training_times(data, longest, 1, _MAX_ROWS)
        regression = Ridge(1 + longest * channels, channels)
        for windows, following in examples(data, times, longest, 1):
            # Newest first, so that each order's features lead the next one's.
            regression.add(
                np.column_stack([np.ones(len(windows)), windows[:, ::-1], following - windows[:, -channels:]])
            )
        order = self.order or _best_order(regression, channels)
        size = 1 + order * channels
        solution = regression.leading(size).solve(_RIDGE_A_ROW * len(times))
        linear = solution[:0:-1].T + np.eye(channels, size - 1, size - 1 - channels)
        return [WindowRegression(f"linear, order {order}", channels, linear, solution[0])]

    def _by_stage(self, profile: Profile) -> dict[str, list[Model]]:
        return {"scout": [self], "baseline": [self]} if profile.channels <= MAX_JOINT_CHANNELS else {}


def _best_order(regression: Ridge, channels: int) -> int:
    rows, sizes = regression.rows, np.arange(1 + channels, regression.features + 1, channels)
    variances = regression.nested_residuals()[sizes] / rows + 1e-20
    return 1 + int(np.argmin(np.log(variances).mean(axis=1) + 2 * sizes / np.maximum(rows - sizes - 1, 1e-9)))
