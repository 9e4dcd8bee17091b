"""The methods that win on short records, and their average (Bates and Granger 1969).

A short record cannot say which is right, and its likeliest model is too often a fluke. So each method keeps its prior
weight unless the evidence against it is strong. All are read off one pass of the bank of filters.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from phasecast.base.arrays import Array, Mask
from phasecast.base.checks import check_choice
from phasecast.base.model_file import storable
from phasecast.models.trend.filters import TrendModel, bank, kinds
from phasecast.models.trend.structural import Posterior, Structural, normalised, with_restarts

# The prior weights, which suit the series of the M3 competition.
PRIORS = {"likeliest": 1.0, "theta": 0.8, "drift": 1.0, "damped": 0.7}
_CHANCE_EVIDENCE, _TEMPERATURE = 3.0, 7.0  # log odds against a method that count for nothing, and for a factor of e
_THETA_SHARE = 0.5  # of the slope of the line through the record


@cache
def _models_of(method: str) -> Mask:
    """Simple exponential smoothing, the same with a constant slope, and with one that fades (Gardner and McKenzie)."""
    tests: dict[str, Callable[[TrendModel], object]] = {
        "likeliest": lambda model: True,
        "theta": lambda model: not (model.slope or model.red),
        "drift": lambda model: model.slope and model.walk and not (model.red or model.is_renewed),
        "damped": lambda model: model.is_renewed and not model.bend_memory and model.slope_memory <= 0.99,
    }
    return np.array([bool(tests[method](model)) for _, kind in kinds() for model in kind])


@storable("classical", "methods")
@dataclass(frozen=True)
class Classical(Structural):
    """The average of some of the `PRIORS`. The first is that of all trend models by their likelihood."""

    methods: tuple[str, ...] = tuple(PRIORS)

    def __post_init__(self) -> None:
        for method in self.methods or [None]:
            check_choice("method", method, PRIORS)

    def _posteriors(self, rows: Array) -> list[Posterior]:
        whole, *ends = with_restarts(rows)
        scores, share = whole.scores, whole.weights.sum(axis=1, keepdims=True)
        within, evidence = zip(
            *(normalised(np.where(_models_of(method), scores, -np.inf)) for method in self.methods), strict=True
        )
        behind = np.maximum(np.max(evidence, axis=0) - evidence - _CHANCE_EVIDENCE, 0)
        odds = np.log([PRIORS[method] for method in self.methods]) - behind.T / _TEMPERATURE
        weights = dict(zip(self.methods, (share * normalised(odds)[0]).T[:, :, None] * within, strict=True))
        likeliest = weights.pop("likeliest", 0 * scores)
        # A method that was not picked for its fit has no lucky slope to be wary of.
        hedges = whole._replace(weights=sum(weights.values(), 0 * scores), is_cautious=False)
        if "theta" in weights:
            hedges = hedges._replace(states=_with_theta_drift(whole.states, rows))
        return [whole._replace(weights=likeliest), hedges, *ends]

    def __str__(self) -> str:
        return "level and trend" if len(self.methods) > 1 else f"level and trend, {self.methods[0]}"


def _with_theta_drift(states: Array, rows: Array) -> Array:
    """The Theta method is simple exponential smoothing with half the line's slope (Hyndman and Billah 2003)."""
    count, states, models = rows.shape[1], states.copy(), _models_of("theta")
    times = np.arange(count) - (count - 1) / 2
    slopes = _THETA_SHARE * (rows @ times / max(times @ times, 1e-300))[:, None]
    smoothing = bank().gains[count - 1, 0, models].clip(1 / count, 1)
    states[:, 0, models] += slopes * (1 - (1 - smoothing) ** count) / smoothing
    states[:, 1, models] = slopes
    return states
