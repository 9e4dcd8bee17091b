"""Ridge regression that finds a ridge for each group of columns: automatic relevance determination (MacKay 1992)."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from phasecast.base.arrays import Array, Indices

_ROUNDS = 14
_FIRST_RIDGE, _PRUNED_RIDGE, _LEAST_RIDGE = 0.3, 30.0, 1e-11  # over the number of rows, for columns of variance 1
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
        """Each group's ridge maximises the evidence. Group 0 has none, and one that needs a huge one is dropped."""
        rows, whole, pulls, total = len(target), columns.T @ columns, columns.T @ target, target @ target
        ridges, kept = np.full(groups.max() + 1, _FIRST_RIDGE), np.arange(len(groups))
        for number in range(_ROUNDS + 1):
            ridges[0] = _LEAST_RIDGE * rows
            kept = kept[ridges[groups[kept]] < _PRUNED_RIDGE * rows]
            own, gram = ridges[groups[kept]], whole[np.ix_(kept, kept)]
            gram.flat[:: len(kept) + 1] += own
            root = linalg.lapack.dtrtri(np.linalg.cholesky(gram), lower=True)[0]
            weights = root.T @ (root @ pulls[kept])
            used = 1 - own * (root**2).sum(axis=0)
            variance = max(total - weights @ pulls[kept], _LEAST_NOISE * total + 1e-300) / (rows - (groups == 0).sum())
            if number < _ROUNDS:
                squares = np.bincount(groups[kept], weights**2, len(ridges))
                ridges = np.bincount(groups[kept], used, len(ridges)) * variance / (squares + 1e-300)
                ridges = np.maximum(ridges, _LEAST_RIDGE * rows)
        evidence = np.log(np.diag(root)).sum() + np.log(own).sum() / 2 - rows * np.log(variance) / 2
        columns = columns[:, kept]
        return cls(columns, root.T @ root, target - columns @ weights, variance, rows - used.sum(), float(evidence))

    def unexplained(self, others: Array) -> Array:
        """What the same regression leaves of other targets."""
        return others - self.columns @ (self.inverse @ (self.columns.T @ others))
