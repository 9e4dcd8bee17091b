"""The plain forecast that any other must beat: level, trend and season, on the scale that suits the series."""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array
from phasecast.models.log_scale import LogScalePredictor
from phasecast.models.protocol import MAX_CONTEXT, Model, Predictor, Profile
from phasecast.models.recordings import Recordings
from phasecast.models.trend.filters import CONTEXT
from phasecast.models.trend.seasons import SeasonallyAdjusted
from phasecast.models.trend.structural import Posterior, Structural

_LOG_ODDS = 2.0  # that a log scale must have over the plain one, since it extrapolates more boldly
_SOFTNESS = 1e-6  # of the lowest value: the scale is logarithmic down to there
# The log scale forecasts the median, which is far from the mean only where most of the variance is noise.
_MOST_NOISE = 0.5


@dataclass(frozen=True, eq=False)
class Trend(Model):
    """It learns only its period and its scale, so all folds share one predictor."""

    family, role, variation_weight = "trend", "baseline", 0.0
    takes_exog = True  # and ignores them
    predictor: Predictor | None = None  # None until `of` has read the data
    period: int | None = None
    is_random_walk: bool = False

    @classmethod
    def of(cls, data: Recordings) -> Trend:
        values, period = data.values[data.longest][-MAX_CONTEXT:], data.period
        plain = SeasonallyAdjusted(Structural(), period) if period else Structural()

        def posterior(samples: Array) -> Posterior:
            samples = plain.adjust(samples[None])[0][0] if isinstance(plain, SeasonallyAdjusted) else samples
            return Posterior.of(samples[-CONTEXT:, : data.signals].T)

        best: Predictor = plain
        found, lowest = posterior(values), data.values.min(axis=0)
        if data.zero is not None and (lowest > data.zero).all():
            log = LogScalePredictor(plain, data.zero, _SOFTNESS * (lowest - data.zero))
            warped = log.warp(values)
            on_log, stretch = posterior(warped), np.log(values[-CONTEXT:][1:] - data.zero)[:, : data.signals].sum()
            is_calm = np.diff(warped, axis=0).var(axis=0).max() < 2 * _MOST_NOISE * warped.var(axis=0).max()
            if (is_calm or period) and (on_log.log_evidence - found.log_evidence).sum() - stretch > _LOG_ODDS:
                best, found = log, on_log
        return cls(best, period, not period and bool((found.weights[:, 0] > 0.5).all()))

    def cost(self, samples: int, channels: int) -> float:
        return 0.0  # it is always tried, and takes nothing from the others

    def fit(self, data: Recordings) -> list[Predictor]:
        return [self.predictor] if self.predictor else self.of(data).fit(data)

    def candidates(self, profile: Profile) -> list[Model]:
        """The reference and, in case its season is not worth having, the same without."""
        return [profile.reference, *([Trend(Structural())] if profile.season else [])]

    def _by_stage(self, profile: Profile) -> dict[str, list[Model]]:
        return {"trend": self.candidates(profile)}
