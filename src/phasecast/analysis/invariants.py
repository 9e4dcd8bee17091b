"""The exponent and the dimension, each from the best source that the data supports."""

from dataclasses import replace

from phasecast.analysis.correlation import fit_dimension
from phasecast.analysis.estimate import SlopeEstimate
from phasecast.analysis.long_runs import LongRuns, law_exponent, run_dimension, twin_exponent
from phasecast.analysis.lyapunov import MIN_RISE, fit_exponent
from phasecast.analysis.models import fit_models
from phasecast.analysis.reconstruction import Reconstruction


def find_exponent(space: Reconstruction, dt: float) -> tuple[SlopeEstimate, LongRuns | None]:
    """The exponent, and the runs if it is theirs. A model never claims chaos that the record does not show.

    Kernel models suit any clean flow. Equations take longer and fit fewer systems, but they see through noise.
    """
    seen, step = fit_exponent(space, dt), dt * space.stride
    if seen.rise >= MIN_RISE:
        by_kernels = filter(None, (twin_exponent(models, step) for models in fit_models(space)))
        is_likely = seen.value is not None and seen.recurrent and not seen.doubt
        if found := next(by_kernels, None) or (law_exponent(space, step) if is_likely else None):
            return replace(found[0], rise=seen.rise, closest=seen.closest), found[1]
    return seen, None


def find_dimension(space: Reconstruction, runs: LongRuns | None) -> SlopeEstimate:
    return (run_dimension(runs) if runs else None) or fit_dimension(space)
