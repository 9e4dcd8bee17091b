"""The plain forecast that any other must beat: level, trend and season, on the scale that suits the series."""

from dataclasses import dataclass

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.base.arrays import Array
from phasecast.base.checks import check_real
from phasecast.base.model_file import storable
from phasecast.models.log_scale import LogScalePredictor
from phasecast.models.protocol import MAX_CHANNELS, MAX_CONTEXT, Model, Predictor, Profile
from phasecast.models.recordings import Recordings
from phasecast.models.trend.classical import Classical, continued_as, hedged_leads
from phasecast.models.trend.filters import CONTEXT
from phasecast.models.trend.seasons import SeasonallyAdjusted, best_memory, mean_cycle
from phasecast.models.trend.structural import Posterior

_LOG_TEMPERATURE = 3.0  # log odds of the log scale over the plain one that count for a factor of e
# The log scale extrapolates boldly, so it earns its weight over this many samples, unless each of them speaks for it.
_LOG_SAMPLES = 35
_NEGLIGIBLE = 0.05  # of the weight
_SOFTNESS = 1e-6  # of the lowest value: the scale is logarithmic down to there
# The log scale forecasts the median, which is far from the mean only where most of the variance is noise.
_MOST_NOISE = 0.5
_FEW_CYCLES, _LIKELY_SEASON = 25, 0.15  # in which a calendar's season may hide, and the share of it that must be signal


@storable("two scales", "plain log log_share")
@dataclass(frozen=True, eq=False)
class TwoScales(Predictor):
    """The weighted mean of one model's forecasts on the plain scale and on the log scale."""

    plain: Predictor
    log: Predictor
    log_share: float

    def __post_init__(self) -> None:
        check_real("The log scale's share", self.log_share, at_least=0, at_most=1)

    @property
    def context(self) -> int:
        return self.plain.context

    @property
    def min_history(self) -> int:
        return self.plain.min_history

    def forecast(self, histories: Array, horizon: int) -> Array:
        return self._mixed(
            self.plain.forecast(histories, horizon), self.log.forecast(histories, horizon), histories.shape[1]
        )

    def forecast_with_exog(self, histories: Array, exog: Array) -> Array:
        return self.forecast(histories, exog.shape[1])

    def _standard_errors(self, history: Array, horizon: int) -> Array:
        return self._mixed(
            self.plain._standard_errors(history, horizon), self.log._standard_errors(history, horizon), len(history)
        )

    def _mixed(self, plain: Array, log: Array, samples: int) -> Array:
        hedged = (plain + self.log_share * (log - plain))[..., : hedged_leads(samples), :]
        return continued_as(hedged, log if self.log_share > 0.5 else plain)

    def __str__(self) -> str:
        return f"{self.plain}, {self.log_share:.0%} on a log scale"


@dataclass(frozen=True, eq=False)
class Trend(Model):
    """It learns only its period and its scale, so all folds share one predictor."""

    family, role, variation_weight = "trend", "baseline", 0.0
    takes_exog = True  # and ignores them
    max_channels = MAX_CHANNELS
    predictor: Predictor | None = None  # None until `of` has read the data
    period: int | None = None
    is_random_walk: bool = False

    @classmethod
    def of(cls, data: Recordings) -> Trend:
        values = data.values[data.longest][-MAX_CONTEXT:]
        period, plain = _season(data, values[:, : data.signals]), Classical()
        seasonal = period and SeasonallyAdjusted(plain, period, best_memory(values, period), shrinks=True)

        def posterior(samples: Array) -> Posterior:
            samples = seasonal.adjust(samples[None])[0][0] if seasonal else samples
            return Posterior.of(samples[-CONTEXT:, : data.signals].T)

        best: Predictor = seasonal or plain
        found, lowest = posterior(values), data.values.min(axis=0)
        if data.zero is not None and (lowest > data.zero).all():
            log = LogScalePredictor(best, data.zero, _SOFTNESS * (lowest - data.zero))
            warped = log.warp(values)
            on_log, stretch = posterior(warped), np.log(values[-CONTEXT:][1:] - data.zero)[:, : data.signals].sum()
            is_calm = np.diff(warped, axis=0).var(axis=0).max() < 2 * _MOST_NOISE * warped.var(axis=0).max()
            evidence = float((on_log.log_evidence - found.log_evidence).sum() - stretch)
            share = _log_share(evidence, found.samples) if is_calm or period else 0.0
            if share > _NEGLIGIBLE:
                best = log if share > 1 - _NEGLIGIBLE else TwoScales(best, log, share)
                found = on_log if share > 0.5 else found
        return cls(best, period, not data.period and bool((found.weights[:, 0] > 0.5).all()))

    def cost(self, samples: int, channels: int) -> float:
        return 0.0  # it is always tried, and takes nothing from the others

    def fit(self, data: Recordings) -> list[Predictor]:
        return [self.predictor] if self.predictor else self.of(data).fit(data)

    def candidates(self, profile: Profile) -> list[Model]:
        """The reference and, in case its season is not worth having, the same without."""
        return [profile.reference, *([Trend(Classical())] if profile.season else [])]

    def _by_stage(self, profile: Profile) -> dict[str, list[Model]]:
        return {"trend": self.candidates(profile)}


def _season(data: Recordings, signals: Array) -> int | None:
    """The season that the data shows or, on much less evidence, the one that its dates suggest."""
    found, usual = data.period, data.calendar_period
    if not usual or not 2 <= len(signals) / usual <= _FEW_CYCLES or (found and usual % found and found % usual):
        return found
    if found:  # a part of a short record's year, or two years of few, is found by chance as the year itself
        return usual if found < usual or len(signals) < 4 * found else found
    return usual if mean_cycle(signals[None], usual, 1.0)[1].max() > _LIKELY_SEASON else None


def _log_share(evidence: float, samples: int) -> float:
    earned = 1 - np.exp(-samples / _LOG_SAMPLES - (max(evidence, 0) / samples) ** 2)
    return float(earned * scipy.special.expit(evidence / _LOG_TEMPERATURE))
