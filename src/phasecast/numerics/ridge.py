"""Ridge regression on rows that arrive in blocks, in memory that does not grow with their number."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from phasecast.base.arrays import Array
from phasecast.base.checks import check_choice
from phasecast.numerics.lapack import extend_gram, extend_triangle

SOLVERS = ("qr", "cholesky")
BLOCK_ROWS = 512  # enough for BLAS to run at full speed, and few enough to stay in cache


class Ridge:
    """Ridge regression on rows that arrive in blocks: finds the W that minimises ‖X W − Y‖² + ridge ‖W‖².

    Parameters
    ----------
    features, targets : int
        The numbers of columns of X and of Y. For an intercept, give X a column of ones.
    solver : {"qr", "cholesky"}
        "qr" keeps the triangular factor of [X Y] and resolves singular values down to 1e-16 of the largest.
        "cholesky" keeps the Gram matrix: half the work, but it resolves them only down to 1e-8.

    Attributes
    ----------
    rows : int
        The number of rows added so far.

    Examples
    --------
    >>> x = np.arange(5.0)
    >>> pc.numerics.Ridge(2, 1).add(np.column_stack([x, np.ones(5), 3 * x + 2])).solve(1e-9).round(3).T
    array([[3., 2.]])
    """

    def __init__(self, features: int, targets: int, solver: str = "qr") -> None:
        self.features = features
        self.solver = check_choice("solver", solver, SOLVERS)
        self.rows = 0
        self._upper = np.zeros((features + targets,) * 2, order="F")

    def add(self, rows: Array) -> Ridge:
        """Add rows to the regression, also after a solve.

        Parameters
        ----------
        rows : ndarray of shape (count, features + targets)
            Rows of [X Y].

        Returns
        -------
        self
        """
        if rows.ndim != 2 or rows.shape[1] != len(self._upper):
            raise ValueError(f"Expected rows of {len(self._upper)} features and targets, not the shape {rows.shape}.")
        extend = extend_triangle if self.solver == "qr" else extend_gram
        for start in range(0, len(rows), BLOCK_ROWS):
            extend(self._upper, rows[start : start + BLOCK_ROWS])
        self.rows += len(rows)
        return self

    def solve(self, ridge: float, metric: Array | None = None) -> Array:
        """Solve for one ridge.

        Parameters
        ----------
        ridge : float
            The weight of the penalty against the sum of squared errors.
        metric : ndarray of shape (features, features), optional
            A positive definite M that makes the penalty Wᵀ M W. A ridge lost in rounding error ignores it.

        Returns
        -------
        ndarray of shape (features, targets)
        """
        n = self.features
        if ridge > 0 and self.solver == "qr":
            penalty = np.sqrt(ridge) * np.eye(n, len(self._upper))
            if metric is not None:
                penalty[:, :n] = np.sqrt(ridge) * np.linalg.cholesky(metric).T
            return self._solve_over(penalty)
        if ridge > 0:
            gram = self._upper[:n, :n].copy(order="F")
            if metric is None:
                gram.flat[:: n + 1] += ridge
            else:
                gram += ridge * metric.T
            _, weights, failed = linalg.lapack.dposv(gram, self._upper[:n, n:], overwrite_a=True)
            if not failed:  # a ridge below the rounding error needs the path's cut-off
                return np.ascontiguousarray(weights)
        return self.path([ridge])[0]

    def solve_by_noise(self, prior: float) -> Array:
        """Solve with a ridge in proportion to the share of the targets' squares that least squares leaves.

        Parameters
        ----------
        prior : float
            The targets' mean square over the variance that each weight is expected to have.

        Returns
        -------
        ndarray of shape (features, targets)
        """
        n, upper, is_qr = self.features, self._upper, self.solver == "qr"
        least = (1e-26 if is_qr else 1e-13) * self.rows
        weights = self.solve(least)
        if is_qr:
            total, left = (upper[:, n:] ** 2).sum(), ((upper[:, :n] @ weights - upper[:, n:]) ** 2).sum()
        else:
            left = (total := np.trace(upper[n:, n:])) - (upper[:n, n:] * weights).sum()
        share = min(left / (total + 1e-300) * self.rows / (self.rows - n), 1.0) if self.rows > n else 1.0
        return self.solve(max(prior * share, least))

    def solve_with(self, penalty: Ridge, weight: float) -> Array:
        """Solve with the squared errors of another regression as the penalty. Both need the solver "qr".

        Parameters
        ----------
        penalty : Ridge
            A regression of the same size, whose features are linearly independent.
        weight : float
            The factor on its squared errors.

        Returns
        -------
        ndarray of shape (features, targets)
        """
        return self._solve_over(np.sqrt(weight) * penalty._upper[: self.features])

    def _solve_over(self, triangular_rows: Array) -> Array:
        n, upper = self.features, self._upper.copy(order="F")
        extend_triangle(upper, triangular_rows, rows_are_triangular=True)
        return np.ascontiguousarray(linalg.solve_triangular(upper[:n, :n], upper[:n, n:], check_finite=False))

    def nested_residuals(self) -> Array:
        """Entry k is each target's least sum of squared errors on the first k features alone. Needs "qr"."""
        squares = self._upper[:, self.features :] ** 2
        return np.cumsum(squares[::-1], axis=0)[::-1][: self.features + 1]

    def leading(self, features: int) -> Ridge:
        """Make the same regression on the first features alone. Needs the solver "qr".

        Parameters
        ----------
        features : int
            How many features to keep.

        Returns
        -------
        Ridge
        """
        smaller = Ridge(features, len(self._upper) - self.features)
        smaller.add(np.delete(self._upper, slice(features, self.features), axis=1)).rows = self.rows
        return smaller

    def path(self, ridges: Sequence[float] | Array) -> Array:
        """Solve for several ridges from one factorisation.

        Parameters
        ----------
        ridges : sequence of float
            The weights of the penalty. Directions that the solver cannot resolve get no weight, even at a ridge of 0.

        Returns
        -------
        ndarray of shape (ridges, features, targets)
        """
        n, epsilon = self.features, np.finfo(np.float64).eps
        square, right = self._upper[:n, :n], self._upper[:n, n:]
        if self.solver == "qr":
            left, singular, basis = np.linalg.svd(square)
            basis, power, pull = basis.T, singular**2, singular[:, None] * (left.T @ right)
            resolved = singular > epsilon * singular[0]
        else:
            power, basis = np.linalg.eigh(square, UPLO="U")
            pull = basis.T @ right
            resolved = power > 4 * epsilon * power[-1]
        damped = power[resolved] + np.asarray(ridges)[:, None]
        return basis[:, resolved] @ (pull[resolved] / damped[:, :, None])
