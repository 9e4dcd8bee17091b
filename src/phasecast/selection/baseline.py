"""The plain forecast that a search falls back on, and the evidence that a blend needs to replace it."""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.models.last_value import LastValue
from phasecast.models.linear import Autoregression
from phasecast.models.state_space import StateSpace
from phasecast.models.trend.model import Trend
from phasecast.selection import tuning
from phasecast.selection.cross_validation import Candidate, CrossValidation


@dataclass(frozen=True, eq=False)
class Baseline:
    """The candidate to fall back on, and how far a blend may beat it in cross-validation without being better."""

    candidate: Candidate
    is_drifting: bool
    handicap: float
    shares: dict[Candidate, float]  # of the forecast that stands where the blend does not
    least_gain: float

    @classmethod
    def of(cls, scores: CrossValidation) -> Baseline | None:
        """The best of the baselines, if any was tried. With covariates, the linear model and the committee of
        state-space models count too.
        """
        reference = scores.profile.reference
        assert isinstance(reference, Trend)
        plain = [candidate for candidate in scores.candidates if candidate.model.role == "baseline"]
        if not plain:
            return None
        is_brief = scores.profile.samples <= tuning.BRIEF_RECORD
        favoured = LastValue() if reference.is_random_walk and not is_brief else reference
        lead = tuning.BRIEF_MARGIN if is_brief else tuning.REFERENCE_MARGIN
        candidate = min(
            plain,
            key=lambda candidate: candidate.error * (1 if candidate.model == favoured else lead),
        )
        if scores.data.exog:
            responsive = [each for each in scores.candidates if each.model == Autoregression() or _is_committee(each)]
            candidate = min([candidate, *responsive], key=lambda each: each.error)
        cycles = scores.data.length / reference.period if reference.period and candidate.model is reference else np.inf
        shares = {candidate: 1.0}
        # A mean cycle cannot follow a season that changes. A hedge can, and was not picked from many either.
        rivals = [each for each in scores.candidates if each.model.role == "hedge"]
        if rivals and tuning.HEDGE_CYCLES <= cycles < np.inf:
            rival = min(rivals, key=lambda each: each.error)
            lead = np.log((candidate.error + 1e-30) / (rival.error + 1e-30))
            shares[rival] = float(np.clip(0.5 + lead / tuning.SURE_GAIN / 2, 0, tuning.HEDGE_BASELINE_SHARE))
            shares[candidate] -= shares[rival]
        is_drifting = scores.data.is_drifting or reference.is_random_walk
        margin = tuning.LEAST_GAIN
        if candidate.model.role != "baseline":
            margin = tuning.COMMITTEE_GAIN if _is_committee(candidate) else tuning.LINEAR_GAIN
        return cls(candidate, is_drifting, tuning.CYCLES_HANDICAP / cycles, shares, margin)

    def confidences(self, plain: Array, blended: Array, edges: Indices, samples: float) -> Array:
        """The blend's weight beside the baseline's in each band of leads, from their squared errors (blocks, bands).

        Skill comes first and fades, so a band counts as won if all the leads up to it, or up to a later one, are.
        """
        # Errors that pile up over the leads are shared by neighbouring origins, and the fewer are left to choose by.
        by_lead = plain.sum(axis=0) / np.diff(edges)
        shared = np.clip(by_lead / by_lead[0], 1, edges[1:])
        # The noise in a mean cycle does not pile up, so its handicap shrinks beside errors that do.
        luck = tuning.DRIFTING_LUCK if self.is_drifting else tuning.LUCK
        needed = self.least_gain + luck * shared / samples + self.handicap / shared
        plain, blended = plain.cumsum(axis=1), blended.cumsum(axis=1)
        # Blocks count by their size, so that one where nothing moved cannot outvote the rest.
        scatter = (2 * (plain - blended) / (plain + blended).mean(axis=0)).std(axis=0) / np.sqrt(len(plain))
        if not self.is_drifting:  # the blocks are then all but independent, and winning all but one is evidence itself
            scatter *= (blended >= plain).sum(axis=0) > 1
        # The gain must survive the loss of any one block, which may hold one freak event.
        others = [errors.sum(axis=0) - errors * (len(errors) > 1) + 1e-30 for errors in (plain, blended)]
        gains = np.log(np.abs(others[0] / others[1])).min(axis=0) - scatter / 2 - needed
        confidences = gains / tuning.SURE_GAIN
        if not self.is_drifting:  # an average then has most of a gain that is only likely, and little of a loss
            likely = np.log(plain.sum(axis=0) / blended.sum(axis=0)) - needed
            confidences = np.maximum(confidences, np.minimum(likely / tuning.SURE_GAIN, tuning.LIKELY_SHARE))
        return np.maximum.accumulate(confidences[::-1])[::-1].clip(0, 1)


def _is_committee(candidate: Candidate) -> bool:
    return isinstance(candidate.model, StateSpace) and candidate.variant == 0
