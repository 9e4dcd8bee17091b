"""The best subsets of the columns of a least-squares problem, where each column has a price."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array

Subset = tuple[int, ...]
_COLLINEAR = 1e-11  # a column with less than this share of its square outside the others adds only rounding error
_MAX_MOVES = 80


class Solution(NamedTuple):
    subset: Subset
    coefficients: Array
    misfit: float
    price: float

    def score(self, strictness: float = 1.0) -> float:
        return self.misfit + strictness * self.price


class Subsets:
    """Minimises `misfit`(squares) + prices, for the residual `columns` @ (1, coefficients − `start`).

    All works on the Gram matrix. Measuring from a `start` near the answer keeps the digits of a nearly exact fit.
    """

    def __init__(
        self, gram: Array, prices: Array, misfit: Callable[[Array], Array], start: Array | None = None
    ) -> None:
        self.scales = np.sqrt(np.diag(gram)[1:]) + 1e-300
        self.gram = gram[1:, 1:] / self.scales / self.scales[:, None]
        self.cross, self.squares = gram[0, 1:] / self.scales, gram[0, 0]
        self.start = np.zeros(len(prices)) if start is None else start * self.scales
        self.prices, self.misfit = prices, misfit
        self.solutions: dict[Subset, Solution] = {}
        self._left: dict[tuple[Subset, float], Solution] = {}

    def solve(self, subset: Subset) -> Solution:
        if subset not in self.solutions:
            self._solve(subset)
        return self.solutions[subset]

    def _solve(self, subset: Subset) -> tuple[Array, Array, Array, float]:
        """The inverse Gram matrix of the subset, its coefficients, each column's pull, and the sum of squares."""
        inside, change = np.array(subset, np.int64), -self.start
        change[inside] = 0.0
        left, rows = np.flatnonzero(change), self.gram[inside]
        inverse = np.linalg.inv(rows[:, inside] + 1e-14 * np.eye(len(inside)))
        pull = self.cross + change[left] @ self.gram[left]
        change[inside] = -inverse @ pull[inside]
        pull += change[inside] @ rows
        squares, coefficients = max(self.squares + change @ (pull + self.cross), 0.0), (self.start + change)[inside]
        misfit, price = float(self.misfit(np.array(squares))), float(self.prices[inside].sum())
        self.solutions[subset] = Solution(subset, coefficients / self.scales[inside], misfit, price)
        return inverse, coefficients, pull, squares

    def neighbours(self, subset: Subset, count: int, strictness: float = 1.0) -> list[Subset]:
        """The best `count` subsets that add a column, drop one, or do both."""
        inverse, coefficients, pull, squares = self._solve(subset)
        rows, pivots = self.gram[list(subset)], np.abs(np.diag(inverse))
        loadings = inverse @ rows
        outside = 1 - np.einsum("ij,ij->j", rows, loadings)
        # Row i drops column i of the subset, and the last row none. Likewise the last column adds none.
        dropped = np.append(squares + coefficients**2 / pivots, squares)[:, None]
        pulls = np.vstack([pull - loadings * (coefficients / pivots)[:, None], pull])
        norms = np.vstack([outside + loadings**2 / pivots[:, None], outside])
        norms[norms < _COLLINEAR] = np.inf
        scores = self.misfit(np.maximum(np.hstack([dropped - pulls**2 / norms, dropped]), 0.0))
        scores += strictness * (np.append(self.prices, 0.0) - np.append(self.prices[list(subset)], 0.0)[:, None])
        scores[:, list(subset)] = scores[-1, -1] = np.inf
        best = np.argpartition(scores, min(count, scores.size - 1), axis=None)[:count]
        moves = (divmod(int(at), scores.shape[1]) for at in best if scores.flat[at] < np.inf)
        return [tuple(sorted({*subset[:i], *subset[i + 1 :], j} - {len(self.prices)})) for i, j in moves]

    def additions(self, subset: Subset, count: int) -> list[Subset]:
        """The best `count` subsets with one more column, in order."""
        inverse, _, pull, squares = self._solve(subset)
        rows = self.gram[list(subset)]
        outside = 1 - np.einsum("ij,ij->j", rows, inverse @ rows)
        scores = self.misfit(np.maximum(squares - pull**2 / np.maximum(outside, _COLLINEAR), 0.0)) + self.prices
        best = [at for at in np.argsort(scores).tolist() if outside[at] > _COLLINEAR and at not in subset]
        return [tuple(sorted((*subset, at))) for at in best[:count]]

    def descend(self, subset: Iterable[int], strictness: float = 1.0) -> Solution:
        """Move to the best neighbour for as long as that gains."""
        visited = []
        best = self.solve(tuple(sorted(subset)))
        for _ in range(_MAX_MOVES):
            if (best.subset, strictness) in self._left:  # an earlier descent went on from here
                return self._left[best.subset, strictness]
            visited.append(best.subset)
            moved = [self.solve(each) for each in self.neighbours(best.subset, 1, strictness)]
            if not moved or not moved[0].score(strictness) < best.score(strictness) - 1e-9:
                break
            best = moved[0]
        self._left |= {(each, strictness): best for each in visited}
        return best

    def beam(self, width: int, depth: int) -> list[Subset]:
        """Forward selection that keeps `width` subsets of each size. It gives the best few of every size."""
        subsets: list[Subset] = [()]
        bases, norms = np.zeros((1, 0, len(self.prices))), np.ones((1, len(self.prices)))
        pulls, squares, prices, found = self.cross[None], np.array([self.squares]), np.zeros(1), []
        for _ in range(min(depth, len(self.prices))):
            left = np.maximum(squares[:, None] - pulls**2 / np.where(norms > _COLLINEAR, norms, np.inf), 0.0)
            scores = np.where(norms > _COLLINEAR, self.misfit(left) + prices[:, None] + self.prices, np.inf)
            some = np.argpartition(scores, min(4 * width, scores.size - 1), axis=None)[: 4 * width]
            moves = [divmod(int(at), len(self.prices)) for at in some[np.argsort(scores.flat[some])]]
            grown = {tuple(sorted((*subsets[i], j))): (i, j) for i, j in moves if scores[i, j] < np.inf}
            if not grown:
                break
            subsets = list(grown)[:width]
            parents, added = np.array([grown[subset] for subset in subsets]).T
            bases, lengths = bases[parents], np.sqrt(norms[parents, added])[:, None]
            own = bases[np.arange(len(added)), :, added]
            direction = (self.gram[added] - (own[:, None] @ bases)[:, 0]) / lengths
            squares, prices = left[parents, added], prices[parents] + self.prices[added]
            pulls = pulls[parents] - direction * pulls[parents, added][:, None] / lengths
            bases, norms = np.concatenate([bases, direction[:, None]], axis=1), norms[parents] - direction**2
            norms[np.arange(len(added)), added] = 0.0
            found += subsets[:2]
        return found
