"""The kernels of window regressions: nonlinear features, and the closed loop."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phasecast.base.arrays import Array
from phasecast.numerics import kernel
from phasecast.numerics.activations import decay


class Basis(NamedTuple):
    """Functions of a point: monomials if `factors` has rows, and otherwise a bump at each centre."""

    factors: NDArray[np.uint32]
    centres: Array  # (coordinates, centres)
    gaussian: bool  # the bumps are Gaussian, or else Matérn 3/2


@kernel(inline=True)
def _expand(basis: Basis, point: Array, out: Array) -> None:
    factors, centres, gaussian = basis
    if len(factors):
        out[0] = 1.0
        for m in range(1, len(factors)):
            out[m] = out[factors[m, 0]] * point[factors[m, 1]]
        return
    count = centres.shape[1]
    for m in range(count):
        out[m] = 0.0
    for axis in range(len(point)):
        coordinate = point[axis]
        for m in range(count):
            out[m] += (centres[axis, m] - coordinate) ** 2
    if gaussian:
        for m in range(count):
            out[m] = decay(out[m])
    else:
        for m in range(count):
            distance = np.sqrt(out[m])
            out[m] = (1.0 + distance) * decay(distance)


@kernel
def expand(basis: Basis, points: Array, rows: Array) -> None:
    """Write each point's features into the first columns of its row."""
    for row in range(len(points)):
        _expand(basis, points[row], rows[row])


@kernel(reorder=True)
def _multiply(matrix: Array, vector: Array, out: Array) -> None:
    """out += matrix @ vector."""
    for i in range(len(out)):
        total = 0.0
        for j in range(len(vector)):
            total += matrix[i, j] * vector[j]
        out[i] += total


@kernel
def iterate(
    linear: Array,
    intercept: Array,
    axes: Array,
    shift: Array,
    basis: Basis,
    weights: Array,
    limits: Array,
    paths: Array,
) -> None:
    """Extend each row of `paths`, which starts with a flattened window, a block of leads at a time.

    A block is intercept + linear @ window + weights @ basis(axes @ window + shift). A path ends in NaN from the first
    value outside `limits`.
    """
    block, width = linear.shape
    point, features = np.empty(len(shift)), np.empty(weights.shape[1])
    for origin in range(len(paths)):
        path, inside = paths[origin], True
        for now in range(width, len(path), block):
            window, ahead = path[now - width : now], path[now : now + block]
            if inside:
                for i in range(len(ahead)):
                    ahead[i] = intercept[i]
                if len(features):
                    for axis in range(len(point)):
                        point[axis] = shift[axis]
                    _multiply(axes, window, point)
                    _expand(basis, point, features)
                    _multiply(weights, features, ahead)
                _multiply(linear, window, ahead)
            for i in range(len(ahead)):
                channel = i % limits.shape[1]
                inside = inside and limits[0, channel] <= ahead[i] <= limits[1, channel]
                if not inside:
                    ahead[i] = np.nan
