"""Normal draws, in pairs of opposite sign so that chance does not move their mean."""

import numpy as np

from phasecast.base.arrays import Array


def paired_normals(count: int, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """`count` arrays of standard normal values."""
    half = rng.standard_normal((-(-count // 2), *shape))
    return np.concatenate([half, -half])[:count]


def correlated_normals(covariance: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` rows with this covariance, which may be singular or badly scaled."""
    scales = np.sqrt(np.abs(np.diag(covariance))) + 1e-150
    variances, directions = np.linalg.eigh(np.nan_to_num(covariance / scales / scales[:, None]))
    return paired_normals(count, scales.shape, rng) * np.sqrt(variances.clip(0)) @ directions.T * scales
