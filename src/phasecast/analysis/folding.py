"""Do neighbours part as they do in chaos? Many other signals also give a straight stretch of the exponent's curve."""

import numpy as np

from phasecast.analysis.estimate import BLOCKS, block_sums
from phasecast.base.arrays import Array

# The limits were set on `benchmarks/verdicts.py`, to keep the noisy systems of the manual with room to spare.
_MIN_FOLDING = 0.05  # in natural logarithms, beyond two standard errors
# A slow modulation has few ups and downs in a record, and by chance they are lopsided in every block alike. That
# gives a folding of up to _CHANCE / √(partings that fit in the record), but never a strong one.
_CHANCE, _STRONG = 1.8, 0.3
_MAX_SCATTER = 1.2  # the standard deviation of the pairs' growth, over its mean


def doubt_of_chaos(forward: Array, backward: Array, settled: int, partings: float) -> str | None:
    """Why the parting is not that of chaos, or None if it is.

    `forward` and `backward` are logarithms of distances, a row a pair and a column a step away from the encounter.
    From column `settled` on, the vectors hold none of the samples for which they were chosen. The record is `partings`
    times as long as the last step.
    """
    folding, error = _folding(forward[:, 1:], backward[:, 1:])
    if folding < max(_MIN_FOLDING + 2 * error, min(_CHANCE / np.sqrt(partings), _STRONG)):
        return (
            "Neighbours part, but nothing shows the folding of chaos, which brings them together faster than they "
            "part. A rhythm that slips in phase or changes in size looks like this, as can chaos without friction."
        )
    growth = forward[:, -1] - forward[:, settled]
    growth = growth[~np.isnan(growth)]
    if len(growth) < 2 or growth.std() > _MAX_SCATTER * growth.mean():
        return "Some neighbours jump apart while others stay together, as random events or bursts make them do."
    return None


def _folding(forward: Array, backward: Array) -> tuple[float, float]:
    """The logarithm of how much farther apart pairs are before their encounter than after, and its standard error.

    An attractor contracts faster than it stretches. Sweeps, jitter and modulation look the same in both directions.
    """
    both = ~np.isnan(forward + backward)
    sums = np.array([block_sums(np.where(both, np.exp(logs), 0.0)) for logs in (backward, forward)])
    sums = sums[:, :, np.count_nonzero(sums[0], axis=0) > 1]
    if not sums.size:
        return 0.0, 0.0
    totals = sums.sum(axis=1, keepdims=True)
    whole, left_out = (np.log(before / after).mean(axis=1) for before, after in (totals, totals - sums))
    return float(whole[0]), float(np.sqrt(BLOCKS - 1) * left_out.std())
