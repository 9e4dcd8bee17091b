"""The exponent and the dimension, each from the best source that the data supports."""

from dataclasses import replace

from phasecast.analysis.correlation import fit_dimension
from phasecast.analysis.estimate import SlopeEstimate
from phasecast.analysis.long_runs import run_dimension, twin_exponent
from phasecast.analysis.lyapunov import MIN_RISE, fit_exponent
from phasecast.analysis.models import Models, fit_models
from phasecast.analysis.reconstruction import Reconstruction


def find_exponent(space: Reconstruction, dt: float) -> tuple[SlopeEstimate, Models | None]:
    """The exponent, and the models if it is theirs. A model never claims chaos that the record does not show."""
    seen = fit_exponent(space, dt)
    if seen.rise >= MIN_RISE:
        for models in fit_models(space):
            if found := twin_exponent(models, dt * space.stride):
                return replace(found[0], rise=seen.rise, closest=seen.closest), found[1]
    return seen, None


def find_dimension(space: Reconstruction, models: Models | None) -> SlopeEstimate:
    return (run_dimension(models) if models else None) or fit_dimension(space)
