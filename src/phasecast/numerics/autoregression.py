"""A linear recursion along each row. `scipy.signal` has one too, and takes half a second to import."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from phasecast.base.arrays import Array


def autoregress(weights: ArrayLike, inputs: ArrayLike) -> Array:
    """The y with y[t] = inputs[t] + weights[0] y[t − 1] + weights[1] y[t − 2] + ..., along the last axis."""
    rows = np.asarray(inputs, np.float64)
    band = np.tile(np.append(1.0, np.negative(weights)), (rows.shape[-1], 1)).T
    return lapack.dtbtrs(band, rows.reshape(-1, rows.shape[-1]).T, uplo="L", diag="U")[0].T.reshape(rows.shape)
