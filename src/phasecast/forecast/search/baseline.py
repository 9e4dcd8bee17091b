"""The plain forecast that a search falls back on, and the evidence that a blend needs to replace it."""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.forecast.models.last_value import LastValue
from phasecast.forecast.reference import Reference
from phasecast.forecast.search.contest import Contest, Entry

_HEDGE = 0.6  # the most weight for a blend whose gain may hang on one block
_ENOUGH_CYCLES, _MOST_SEASONAL = 5, 0.8  # for the seasonal model to share the baseline's weight, and its greatest share
_CLEARLY = 1.25  # times less error
# Gains are logs of ratios of squared errors. A blend starts to count at the least, and is sure that much further on.
_LEAST_GAIN, _SURE_GAIN = 0.02, 0.2
# The best of many models gains this much by luck, divided by the number of independent errors. On a drifting series it
# gains more, since the inner folds train on both sides of what they forecast.
_LUCK, _DRIFTING_LUCK = 6.0, 10.5
# A mean cycle is tested on the few cycles before an origin, and will have them all. This is divided by their number.
_CYCLES_HANDICAP = 1.5


@dataclass(frozen=True, eq=False)
class Baseline:
    """The entry to fall back on, and how far a blend may beat it in cross-validation without being better."""

    entry: Entry
    is_drifting: bool
    handicap: float
    shares: dict[Entry, float]  # of the forecast that stands where the blend does not

    @classmethod
    def of(cls, contest: Contest, reference: Reference) -> Baseline | None:
        """The reference was chosen on all the data, so another plain entry must be clearly better to replace it."""
        plain = [entry for entry in contest.entries if entry.recipe.family in ("last value", "trend")]
        if not plain:
            return None
        favoured = LastValue() if reference.is_random_walk else reference
        entry = min(plain, key=lambda entry: entry.error * (1 if entry.recipe == favoured else _CLEARLY))
        cycles = contest.data.length / reference.period if reference.period and entry.recipe is reference else np.inf
        shares = {entry: 1.0}
        # A mean cycle cannot follow a season that changes. The seasonal model can, and was not picked from many either.
        rivals = [each for each in contest.entries if each.recipe.family == "seasonal"]
        if rivals and _ENOUGH_CYCLES <= cycles < np.inf:
            rival = min(rivals, key=lambda each: each.error)
            lead = np.log((entry.error + 1e-30) / (rival.error + 1e-30))
            shares[rival] = float(np.clip(0.5 + lead / _SURE_GAIN / 2, 0, _MOST_SEASONAL))
            shares[entry] -= shares[rival]
        return cls(entry, contest.data.is_drifting or reference.is_random_walk, _CYCLES_HANDICAP / cycles, shares)

    def confidences(self, plain: Array, blended: Array, edges: Indices, samples: int) -> Array:
        """The blend's weight beside the baseline's in each band of leads, from their squared errors (blocks, bands).

        Skill comes first and fades, so a band counts as won if all the leads up to it, or up to a later one, are.
        """
        # Errors that pile up over the leads are shared by neighbouring origins, and the fewer are left to choose by.
        by_lead = plain.sum(axis=0) / np.diff(edges)
        shared = np.clip(by_lead / by_lead[0], 1, edges[1:])
        # The noise in a mean cycle does not pile up, so its handicap shrinks beside errors that do.
        luck = _DRIFTING_LUCK if self.is_drifting else _LUCK
        needed = _LEAST_GAIN + luck * shared / samples + self.handicap / shared
        plain, blended = plain.cumsum(axis=1), blended.cumsum(axis=1)
        # Blocks count by their size, so that one where nothing moved cannot outvote the rest.
        scatter = (2 * (plain - blended) / (plain + blended).mean(axis=0)).std(axis=0) / np.sqrt(len(plain))
        if not self.is_drifting:  # the blocks are then all but independent, and winning all but one is evidence itself
            scatter *= (blended >= plain).sum(axis=0) > 1
        # The gain must survive the loss of any one block, which may hold one freak event.
        others = [errors.sum(axis=0) - errors * (len(errors) > 1) + 1e-30 for errors in (plain, blended)]
        gains = np.log(np.abs(others[0] / others[1])).min(axis=0) - scatter / 2 - needed
        confidences = gains / _SURE_GAIN
        if not self.is_drifting:  # an average then has most of a gain that is only likely, and little of a loss
            likely = np.log(plain.sum(axis=0) / blended.sum(axis=0)) - needed
            confidences = np.maximum(confidences, np.minimum(likely / _SURE_GAIN, _HEDGE))
        return np.maximum.accumulate(confidences[::-1])[::-1].clip(0, 1)
