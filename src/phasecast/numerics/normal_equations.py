"""Small least-squares problems whose columns are in any units. Column 0 is what the others are to cancel."""

import numpy as np

from phasecast.base.arrays import Array, Indices

_RIDGE = 1e-13  # of each column's own square


def inverse_of(normal: Array, ridge: float = _RIDGE) -> Array:
    scales = 1 / np.sqrt(np.abs(np.diag(normal)) + 1e-300)
    return scales[:, None] * np.linalg.inv(normal * scales * scales[:, None] + ridge * np.eye(len(normal))) * scales


def least_change(normal: Array, ridge: float = _RIDGE) -> tuple[Array, float]:
    """The best weights of the other columns, and the sum of squares that is left."""
    change = -inverse_of(normal[1:, 1:], ridge) @ normal[1:, 0]
    return change, float(normal[0, 0] + change @ normal[1:, 0])


def subset_gains(normal: Array, pulls: Array, subsets: Indices) -> Array:
    """The fall in the sum of squares for each row of `subsets`, from the columns' products with the target."""
    weights = np.linalg.solve(normal[subsets[:, :, None], subsets[:, None, :]], pulls[subsets][:, :, None])
    return (pulls[subsets] * weights[:, :, 0]).sum(axis=1)


def residuals(columns: Array) -> Array:
    return columns @ np.append(1.0, least_change(columns.T @ columns)[0])


def without_overflow(columns: Array) -> Array:
    """The same array, with zeros in each column whose sum of squares is no number."""
    columns[:, ~(np.einsum("ij,ij->j", columns, columns) < 1e250)] = 0.0
    return columns
