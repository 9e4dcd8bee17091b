"""The linear part of the default model, and the coordinates in which a network learns what it leaves."""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array, centre_and_spread
from phasecast.evolution.network import Network
from phasecast.numerics import Ridge

_UNRESOLVED = 1e-11  # a singular value below this share of the largest is rounding error
_RIDGES_A_ROW = 10.0 ** np.arange(-28, 2.1, 0.5)
_AMPLE_ROWS = 4  # for each weight. A ridge biases every extrapolation, so it is kept for fewer rows than this


@dataclass(frozen=True, eq=False)
class LinearPart:
    centre: Array
    spread: Array
    weights: Array  # of the standardised inputs, then the intercept
    whitening: Array
    scale: float  # the residual's RMS, in the targets' units
    inputs: Array  # whitened: neighbouring samples are nearly equal, and what matters is in their differences
    residual: Array  # divided by `scale`

    @classmethod
    def fit(cls, inputs: Array, targets: Array) -> LinearPart:
        """Least squares, with a ridge from generalised cross-validation where the rows are few."""
        rows, width = inputs.shape
        centre, spread = centre_and_spread(inputs)
        (level,), (size,) = centre_and_spread(targets[:, None])
        scaled, wanted = (inputs - centre) / np.where(spread > 0, spread, np.inf), (targets - level) / (size or np.inf)
        # A triangle of a few rows has the same sums of squares as the whole table.
        triangle = np.asarray(np.linalg.qr(np.column_stack([scaled, wanted]), "r"))
        _, singular, basis = np.linalg.svd(triangle[:, :-1], full_matrices=False)
        rank = np.count_nonzero(singular > _UNRESOLVED * singular[0])
        axes, lengths = np.zeros((width, width)), np.ones(width)
        axes[:, :rank], lengths[:rank] = basis[:rank].T, singular[:rank]
        whitening = axes * np.sqrt(rows) / lengths

        ridges, turned, goal = rows * _RIDGES_A_ROW, triangle[:, :-1] @ axes, triangle[:, -1]
        path = Ridge(width, 1).add(np.column_stack([turned, goal])).path(ridges)[:, :, 0]
        freedom = rows - 1 - np.sum(1 / (1 + ridges[:, None] / singular[:rank] ** 2), axis=1)
        errors = np.sum((goal - path @ turned.T) ** 2, axis=1)
        expected = np.where(freedom >= 1, errors / np.maximum(freedom, 1) ** 2, np.inf)
        slopes = axes @ path[0 if rows >= _AMPLE_ROWS * (rank + 1) else expected.argmin()]
        residual = wanted - scaled @ slopes
        left = float(residual.std())
        weights, spread = np.r_[slopes * size, level], np.where(spread > 0, spread, 1.0)
        return cls(centre, spread, weights, whitening, left * size, scaled @ whitening, residual / (left or 1.0))

    def plus(self, correction: Network, trust: float) -> Network:
        """One network, on the inputs as given, that adds `trust` times a network on the residual."""
        width, gain = len(self.centre), trust * self.scale
        inner = np.column_stack([correction.inner[:, :width] @ self.whitening.T, correction.inner[:, width]])
        outer = gain * np.r_[self.whitening @ correction.outer[:width], correction.outer[width:]]
        return Network(self.centre, self.spread, self.weights, inner, outer, gain * correction.bounds, "linear")
