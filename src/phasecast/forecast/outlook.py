"""The distribution of one forecast in the user's units, with all that its history leaves open."""

from dataclasses import dataclass

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.base.arrays import Array
from phasecast.base.series import Layout
from phasecast.forecast.continuation import Continuation
from phasecast.forecast.distribution.calibration import Calibration
from phasecast.forecast.distribution.multiscale import MultiscaleCalibration
from phasecast.forecast.distribution.predictive import RUNS, Predictive
from phasecast.forecast.origin import align_channels
from phasecast.forecast.screening.calendar_peaks import effects

_MOST_RUNS = 2000


@dataclass(frozen=True, eq=False)
class ForecastOutlook:
    """The `Outlook` of a forecaster, whose own `columns` may be in another order than the history's."""

    made: Continuation
    calibration: Calibration | MultiscaleCalibration
    columns: tuple[object, ...]

    @property
    def layout(self) -> Layout:
        return self.made.origin.layout

    @property
    def channels(self) -> int:
        return self.made.preprocessing.signals

    @np.errstate(over="ignore", invalid="ignore")
    def quantiles(self, shares: Array) -> Array:
        """Where the ending has several readings, each tail is that of the one which lies furthest out in it."""
        made, scores = self.made, scipy.special.ndtri(np.append(0.5, shares))
        departures = self._in_units(self._predictive(RUNS, np.random.default_rng(0)).quantiles(scores))
        (steps, peaks), median, scores = self._other_errors(), departures[0], scores[1:, None, None]
        others = scores * np.hypot(peaks, steps * np.sqrt(np.arange(1, len(peaks) + 1))[:, None])
        centres = np.array([made.restored(each) for each in (made.ahead, *made.readings)])
        centre = np.select([scores < 0, scores > 0], [centres.min(axis=0), centres.max(axis=0)], centres[0])
        return self._bounded(centre + median + np.copysign(np.hypot(departures[1:] - median, others), scores))

    @np.errstate(over="ignore", invalid="ignore")
    def paths(self, count: int, rng: np.random.Generator) -> Array:
        made, runs = self.made, int(np.clip(count, RUNS, _MOST_RUNS))
        values, (steps, peaks) = self._in_units(self._predictive(runs, rng).paths(count, rng)), self._other_errors()
        if steps.any() or peaks.any():
            values += steps * rng.standard_normal(values.shape).cumsum(axis=1) + peaks * rng.standard_normal(
                values.shape
            )
        centres = np.array([made.restored(each) for each in made.readings or [made.ahead]])
        values += centres[rng.integers(len(centres), size=count)] if made.readings else centres
        return self._bounded(values)

    def _predictive(self, runs: int, rng: np.random.Generator) -> Predictive:
        """It starts after the last sample that counts as observed, and so before any gap at the history's end."""
        made = self.made
        history, later = made.values[: made.observed], made.values[made.observed :]
        ahead = np.vstack([later[: -len(made.plain), : self.channels], made.plain])
        # A forecast that a bound has stopped is no more certain for it.
        ahead = ahead.clip(*made.preprocessing.scaling.scaled(made.limits.bounds))
        return Predictive.of(self.calibration, made.predictor, history, ahead, later[:, self.channels :], runs, rng)

    def _in_units(self, departures: Array) -> Array:
        return departures[:, -len(self.made.ahead) :] * self.made.preprocessing.scaling.spread[: self.channels]

    def _other_errors(self) -> tuple[Array, Array]:
        """The size of the steps of each channel that was constant in training, and the errors of calendar peaks."""
        preprocessing, origin = self.made.preprocessing, self.made.origin
        peaks = effects(preprocessing.calendar_peaks, origin.layout, 1, self.made.ahead.shape)[1]
        return preprocessing.scaling.unlearned_steps(preprocessing.plain(origin)[:, : self.channels]), peaks

    def _bounded(self, values: Array) -> Array:
        rows = np.nan_to_num(values, copy=False).reshape(-1, self.channels)
        rows = np.clip(rows, *self.made.bounds_for(rows), out=rows)
        return align_channels(rows, self.columns, self.layout.columns, self.channels, "the model").reshape(values.shape)
