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
from phasecast.models.trend.structural import Posterior, Structural, mean_paths, normalised, with_restarts

# The prior weights, which suit the series of the M3 competition.
PRIORS = {"likeliest": 1.0, "theta": 0.8, "drift": 1.0, "damped": 0.7}
_SHORT_RECORD = 60  # samples. On more, the likeliest models are ever less of a fluke, and the others' priors fall
_CHANCE_EVIDENCE, _TEMPERATURE = 2.0, 6.0  # log odds against a method that count for nothing, and for a factor of e
# Past this share of the record's length the forecast goes on as the likeliest models do, since a hedge's slope that
# is a little off would add up without end.
_HEDGED_SHARE, _LEAST_HEDGED = 0.2, 8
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

    def _forecasts(self, rows: Array, horizon: int) -> Array:
        posteriors = with_restarts(rows)
        reach = min(hedged_leads(rows.shape[1]), horizon) if "likeliest" in self.methods else horizon
        hedged = mean_paths(self._hedged(posteriors, rows), reach)
        if reach == horizon:
            return hedged
        return continued_as(hedged[..., None], mean_paths(posteriors, horizon)[..., None])[..., 0]

    def _posteriors(self, rows: Array) -> list[Posterior]:
        return self._hedged(with_restarts(rows), rows)

    def _hedged(self, posteriors: list[Posterior], rows: Array) -> list[Posterior]:
        whole, *ends = posteriors
        scores, share = whole.scores, whole.weights.sum(axis=1, keepdims=True)
        within, evidence = normalised(np.where([[_models_of(method)] for method in self.methods], scores, -np.inf))
        behind = np.maximum(evidence.max(axis=0) - evidence - _CHANCE_EVIDENCE, 0)
        doubt = min(_SHORT_RECORD / rows.shape[1], 1) ** 2
        priors = [PRIORS[method] * (1 if method == "likeliest" else doubt) for method in self.methods]
        odds = np.log(priors) - (behind.T / _TEMPERATURE) ** 2
        weights = dict(zip(self.methods, (share * normalised(odds)[0]).T[:, :, None] * within, strict=True))
        theta = weights.pop("theta", 0 * scores)
        drifting = whole._replace(states=_with_theta_drift(whole.states, rows), weights=theta)
        return [whole._replace(weights=sum(weights.values(), 0 * scores)), drifting, *ends]

    def __str__(self) -> str:
        return "level and trend" if len(self.methods) > 1 else f"level and trend, {self.methods[0]}"


def hedged_leads(samples: int) -> int:
    return max(int(_HEDGED_SHARE * samples), _LEAST_HEDGED)


def continued_as(hedged: Array, likeliest: Array) -> Array:
    """The first leads (..., leads, channels) of a hedged forecast, and then the steps of the likeliest."""
    later = likeliest[..., hedged.shape[-2] - 1 :, :]
    return np.concatenate([hedged, hedged[..., -1:, :] + later[..., 1:, :] - later[..., :1, :]], axis=-2)


def _with_theta_drift(states: Array, rows: Array) -> Array:
    """The Theta method is simple exponential smoothing with half the line's slope (Hyndman and Billah 2003)."""
    count, states, models = rows.shape[1], states.copy(), _models_of("theta")
    times = np.arange(count) - (count - 1) / 2
    slopes = _THETA_SHARE * (rows @ times / max(times @ times, 1e-300))[:, None]
    smoothing = bank().gains[count - 1, 0, models].clip(1 / count, 1)
    states[:, 0, models] += slopes * (1 - (1 - smoothing) ** count) / smoothing
    states[:, 1, models] = slopes
    return states
