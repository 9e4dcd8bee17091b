"""The S-map (Sugihara 1994): a linear regression around each state, whose slopes show how a link varies."""

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.base.arrays import Array, Indices, centre_and_spread, spread_evenly

_THETAS = (0.0, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
_LIBRARY, _TESTED, _AT_ONCE = 3000, 400, 1000
_RIDGE = 1e-6  # of the sum of the weights
_CLEAR_GAIN = 0.99  # of the squared error: a more local fit must be better than this, as its slopes are noisier


def s_map(states: Array, courses: Array, target: Array, wanted: Indices) -> tuple[Array, float]:
    """The slopes of the target on `states` at the `wanted` rows, and the θ with the least error on left-out rows.

    A row at the distance d weighs exp(−θ d / mean d). The `courses` are regressors too, and no part of the distance.
    """
    both = np.column_stack([states, target])
    centres, spreads = centre_and_spread(both)
    both = (both - centres) / (spreads := np.where(spreads > 0, spreads, 1.0))
    points, target = both[:, :-1], both[:, -1]
    design = np.column_stack([points, courses, np.ones(len(target))])
    library = spread_evenly(np.arange(len(target)), _LIBRARY)
    known, size = np.column_stack([design, target])[library], design.shape[1]
    products = (known[:, :size, None] * known[:, None, :]).reshape(len(library), -1)

    def solutions(rows: Indices, theta: float, is_tested: bool = False) -> Array:
        distances = scipy.spatial.distance.cdist(points[rows], points[library])
        weights = np.exp(-theta * distances / (distances.mean(axis=1, keepdims=True) + 1e-300))
        weights *= (rows[:, None] != library) | (not is_tested)
        sums = ((weights / weights.sum(axis=1, keepdims=True)) @ products).reshape(len(rows), size, size + 1)
        return np.linalg.solve(sums[:, :, :size] + _RIDGE * np.eye(size), sums[:, :, size:])[:, :, 0]

    tested = spread_evenly(library, _TESTED)
    errors = np.array(
        [((solutions(tested, each, True) * design[tested]).sum(axis=1) - target[tested]) for each in _THETAS]
    )
    squares = (errors**2).mean(axis=1)
    theta = _THETAS[int((_CLEAR_GAIN * squares <= squares.min()).argmax())]
    slopes = np.concatenate([solutions(each, theta) for each in np.array_split(wanted, len(wanted) // _AT_ONCE + 1)])
    return slopes[:, : points.shape[1]] / spreads[:-1] * spreads[-1], theta
