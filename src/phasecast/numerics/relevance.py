"""Ridge regression that finds a ridge for each group of columns: automatic relevance determination (MacKay 1992)."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from phasecast.base.arrays import Array, Indices

_ROUNDS, _SETTLED = 14, 0.3  # the second is a change in the log evidence
_FIRST_RIDGE = 1.0  # for columns of variance 1
_LEAST_RIDGE, _MOST_RIDGE = 1e-11, 10.0  # over the number of rows
_LEAST_USE = 0.15  # effective weights
_LEAST_NOISE = 1e-11  # of the target's variance, which is all that a Gram matrix resolves


@dataclass(frozen=True, eq=False)
class Relevance:
    """The fit of some kept `columns`. `inverse` is that of their Gram matrix with the ridges added."""

    columns: Array
    inverse: Array
    residuals: Array
    variance: float
    freedom: float  # the rows, less the effective number of weights
    log_evidence: float

    @classmethod
    def of(cls, columns: Array, groups: Indices, target: Array) -> Relevance:
        """Each group's ridge maximises the evidence. Group 0 has none, and one that is hardly used is dropped."""
        rows, gram, pulls, total = len(target), columns.T @ columns, columns.T @ target, target @ target
        ridges, kept, evidence = np.full(groups.max() + 1, _FIRST_RIDGE), np.arange(len(groups)), -np.inf
        for number in range(_ROUNDS + 1):
            ridges[0] = _LEAST_RIDGE * rows
            own, penalised = ridges[groups], gram.copy()
            penalised.flat[:: len(own) + 1] += own
            root = linalg.lapack.dtrtri(np.linalg.cholesky(penalised).T, overwrite_c=True)[0]
            weights = root @ (pulls @ root)
            used = np.bincount(groups, 1 - own * np.einsum("ij,ij->i", root, root), len(ridges))
            variance = max(total - weights @ pulls, _LEAST_NOISE * total + 1e-300) / (rows - (groups == 0).sum())
            before, evidence = evidence, np.log(root.diagonal() ** 2 * own).sum() / 2 - rows * np.log(variance) / 2
            if number == _ROUNDS or abs(evidence - before) < _SETTLED:
                break
            ridges = used * variance / (np.bincount(groups, weights**2, len(ridges)) + 1e-300)
            ridges = np.maximum(ridges, _LEAST_RIDGE * rows)
            if not (
                is_kept := (groups == 0) | ((used[groups] > _LEAST_USE) & (ridges[groups] < _MOST_RIDGE * rows))
            ).all():
                gram, pulls, groups, kept = gram[is_kept][:, is_kept], pulls[is_kept], groups[is_kept], kept[is_kept]
        columns = columns[:, kept]
        return cls(columns, root @ root.T, target - columns @ weights, variance, rows - used.sum(), float(evidence))

    def unexplained(self, others: Array) -> Array:
        """What the same regression leaves of other targets."""
        return others - ((self.inverse @ (self.columns.T @ others)).T @ self.columns.T).T
