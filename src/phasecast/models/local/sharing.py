"""Which signals obey one law, by a small probe: a quadratic in each one's strongest drivers."""

import numpy as np

from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.numerics.monomials import monomials

_ROWS, _DRIVERS, _BLOCKS = 1200, 5, 4
_RIDGE = 1e-9  # of each term's own square
_APART = 4.0  # standard errors by which a signal's own probe must forecast it better than a shared one
_LEAST_DOUBT, _MOST_DOUBT = 0.005, 0.15  # that standard error, in the log of the squared error
_PASSES = 3  # in which a law's members and its fit are found from each other
_FAILED_SEEDS, _LEAST_SHARE = 4, 0.05  # the search for laws ends after so many that have less than this of the signals


class Probes:
    """The probes of some signals. Their errors are on blocks of time that they were not fitted to."""

    def __init__(self, values: Array, times: Indices, units: Array, signals: Indices, drivers: Indices) -> None:
        times = spread_evenly(times, _ROWS)
        present, following = ((values[each] * units[0] + units[1]).T.copy() for each in (times, times + 1))

        def by_block(signal: int, others: Indices) -> list[Array]:
            terms = monomials(present[[signal, *others[:_DRIVERS]]].T, 2)
            blocks = np.array_split(np.column_stack([terms, following[signal] - present[signal]]), _BLOCKS)
            return [block.T @ block for block in blocks]

        self.grams = np.array([by_block(*each) for each in zip(signals, drivers, strict=True)])
        self.log_errors = _log_errors(self.grams, _left_out_fits(self.grams))

    def laws(self) -> Indices:
        """A number for each signal's law."""
        laws, rng, failures = np.arange(len(self.grams)), np.random.default_rng(0), 0
        left = members = laws.copy()
        while len(left) > 1 and failures < _FAILED_SEEDS:
            for _ in range(_PASSES):
                shared = _left_out_fits(self.grams[members].sum(axis=0))
                behind = _log_errors(self.grams[left], shared) - self.log_errors[left]
                # Blocks differ in how well a wrong law does too, so the doubt is that of the signals that fit best.
                closest = behind[np.argsort(behind.mean(axis=1), kind="stable")[: max(len(left) // 4, 2)]]
                doubt = min(np.median(closest.std(axis=1, ddof=1)) / np.sqrt(_BLOCKS), _MOST_DOUBT) + _LEAST_DOUBT
                obeys = behind.mean(axis=1) < _APART * doubt
                if not len(members := left[obeys]):
                    break
            if len(members) > 1:
                laws[members], left = members[0], left[~obeys]
            failures += len(members) < max(_LEAST_SHARE * len(laws), 2)
            members = rng.permutation(left)[:1]
        return np.unique(laws, return_inverse=True)[1]


def _left_out_fits(grams: Array) -> Array:
    """For Gram matrices (..., blocks, terms + 1, terms + 1), the fit to the other blocks, and -1 for the target."""
    others = grams.sum(axis=-3, keepdims=True) - grams
    square = others[..., :-1, :-1]
    square = square + np.eye(square.shape[-1]) * (_RIDGE * np.abs(square) + 1e-30)
    weights = np.linalg.solve(square, others[..., :-1, -1:])[..., 0]
    return np.concatenate([weights, -np.ones_like(weights[..., :1])], axis=-1)


def _log_errors(grams: Array, fits: Array) -> Array:
    """The log of the squared errors (signals, blocks), down to what a Gram matrix can resolve."""
    errors = ((grams @ fits[..., None])[..., 0] * fits).sum(axis=-1)
    return np.log(np.maximum(errors, 0) + _RIDGE * grams[..., -1, -1] + 1e-20)
