"""What a fitted forecaster can do. It needs no scikit-learn, so that a saved model starts quickly."""

import warnings
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array
from phasecast.base.checks import check_count, check_real
from phasecast.base.errors import InputError, ShortHistoryWarning
from phasecast.base.model_file import require_shapes
from phasecast.base.series import Layout, Series, check_same_step, unpack
from phasecast.forecast import covariates
from phasecast.forecast.calendar_peaks import CalendarPeak, effects, without_peaks
from phasecast.forecast.calibration import CHECKED_SAMPLES, Calibration
from phasecast.forecast.continuation import Continuation, continue_series
from phasecast.forecast.display import forecast_figure
from phasecast.forecast.inputs import Data, by_name, unwrap, with_exog
from phasecast.forecast.intervals import normal_width
from phasecast.forecast.leaderboard import Standings, describe_search
from phasecast.forecast.limits import Limits
from phasecast.forecast.multiscale import MultiscaleCalibration
from phasecast.forecast.notes import (
    bound_notes,
    calendar_notes,
    constant_notes,
    history_notes,
    stand_in_note,
    training_notes,
)
from phasecast.forecast.origin import Origin, align_channels, as_rows
from phasecast.forecast.predictors.base import Predictor
from phasecast.forecast.scaling import Scaling
from phasecast.forecast.trust import Trust

MAX_HORIZON = 1_000_000
STORED = (
    "predictor calibration scaling limits wild_jumps origins columns exog_columns gaps outliers period calendar_peaks "
    "unread standings objective fallback_calibration"
)


class Fitted:
    """The learned state of every forecaster, and the half of the contract that only reads it or moves its origin."""

    predictor_: Predictor
    calibration_: Calibration | MultiscaleCalibration | None
    scaling_: Scaling
    limits_: Limits
    wild_jumps_: Array
    origins_: dict[Hashable, Origin]
    columns_: tuple[object, ...]
    exog_columns_: covariates.Names
    gaps_: int
    outliers_: int
    period_: int | None = None
    calendar_peaks_: Sequence[CalendarPeak] = ()
    # Only a search sets these.
    unread_: int = 0
    standings_: Standings = ()
    objective_: str | None = None
    fallback_calibration_: Any = None

    def predict(self, horizon: int, history: Data | None = None, exog: Data | None = None) -> Any:
        """The next `horizon` samples after the origin or, if given, after `history`. The model is not changed.

        `exog` covers the horizon or, with a history, that history and then the horizon.
        """
        forecasts = {}
        for name, origin, made in self._continuations(horizon, history, exog):
            for note in stand_in_note(made, self.predictor_):
                warnings.warn(note, ShortHistoryWarning, stacklevel=2)
            forecasts[name] = self._express(self._bounded(made.ahead, made, origin), origin)
        return unwrap(forecasts)

    def predict_interval(
        self, horizon: int, level: float = 0.9, history: Data | None = None, exog: Data | None = None
    ) -> tuple[Any, Any]:
        """Lower and upper bounds that hold each future sample with probability `level`.

        They come from the errors of a backtest inside the training data, which runs on first use. They widen where the
        latest steps were larger or harder to forecast, and past the leads that the backtest could reach. Where the
        history's ending can be read in two ways, they hold both futures.
        """
        level = check_real("level", level, above=0, below=1)
        lower, upper = {}, {}
        for name, origin, made in self._continuations(horizon, history, exog):
            half = self._calibration_for(made.predictor).half_widths(
                made.predictor, made.history[: made.observed], made.ahead, level, 1 + len(made.history) - made.observed
            )
            # A forecast that a bound has stopped is no more certain for it.
            centres = np.array([self._bounded(each, made, origin) for each in (made.ahead, *made.readings)])
            deviations = normal_width(level)
            _, peak_errors = effects(self.calendar_peaks_, origin.layout, 1, half.shape)
            with np.errstate(over="ignore"):
                half = self.scaling_.restore_errors(half, self._plain(origin), deviations)
                half = np.hypot(half, deviations * peak_errors)
                band = np.concatenate([centres.min(axis=0) - half, centres.max(axis=0) + half])
            band = np.clip(np.nan_to_num(band), *made.limits.bounds_for(band, origin.recent[:, : self._signals]))
            lower[name], upper[name] = (self._express(side, origin) for side in np.split(band, 2))
        return unwrap(lower), unwrap(upper)

    def plot(self, horizon: int, level: float = 0.9, history: Data | None = None, exog: Data | None = None) -> Any:
        """The forecast with its band, and the validation error against lead, as a matplotlib figure."""
        forecast = [self.predict(horizon, history, exog), *self.predict_interval(horizon, level, history, exog)]
        _, origin, _ = next(self._continuations(horizon, history, exog))
        return forecast_figure(origin, forecast, level, self.trust().errors)

    def update(self, new_samples: Data, exog: Data | None = None) -> Self:
        """Move the origin on over samples that follow it, and their covariates. No weight changes."""
        self._check_exog(exog)
        named, moved = by_name(new_samples), {}
        if not named.keys() <= self.origins_.keys():
            wanted = "one series" if None in self.origins_ else f"a dict with keys among {list(self.origins_)}"
            raise InputError(f"update takes {wanted}, as fit did.")
        for name, new, drivers in with_exog(named, exog):
            new, drivers = covariates.timed(new, drivers, self.origins_[name].layout)
            rows = as_rows(new, self.columns_, self._signals)
            if self.exog_columns_:
                driven = covariates.beside(rows, drivers, self.exog_columns_)
                rows = (
                    pd.concat([rows, driven], axis=1) if isinstance(rows, pd.DataFrame) else np.hstack([rows, driven])
                )
            moved[name] = self.origins_[name].extended(rows, self._context)
        self.origins_ = self.origins_ | moved
        return self

    def describe(self) -> str:
        """What was fitted, in a few words."""
        self._require_fit()
        if self._is_constant and self.calendar_peaks_:
            return "the series is constant but for fixed days"
        return "the series is constant" if self._is_constant else str(self.predictor_)

    def summary(self, horizon: int | None = None, history: Data | None = None, exog: Data | None = None) -> str:
        """A few lines on the model, the best of those it was chosen from, how far to trust it, and its `notes`."""
        lines = [f"Model: {self.describe()}."]
        if self.objective_:
            lines.append(describe_search(self.standings_, self.objective_))
        lines += self.notes(horizon, history, exog)
        return "\n".join(lines if self._is_constant else [*lines, str(self.trust())])

    def notes(self, horizon: int | None = None, history: Data | None = None, exog: Data | None = None) -> list[str]:
        """Whatever was assumed about the data, changed in it or left out of it.

        Parameters
        ----------
        horizon, history, exog
            As for `predict`. Without them, the notes are those of the first step after the origin.

        Returns
        -------
        list of str
            A sentence or two for each gap, outlier, bound, doubtful ending and stand-in.
        """
        self._require_fit()
        notes = training_notes(self.gaps_, self.outliers_, self.unread_)
        if horizon is None and history is None and exog is None:
            # The covariates' future is not known, and one step needs little of it.
            continuations: Iterator[tuple[Hashable, Origin, Continuation]] = (
                (name, origin, self._continue(name, origin, np.nan_to_num(origin.recent[-1:, self._signals :])))
                for name, origin in self.origins_.items()
            )
        else:
            continuations = self._continuations(horizon or 1, history, exog)
        for name, origin, made in continuations:
            own = history_notes(made, self.predictor_, self.gaps_, self.outliers_)
            notes += constant_notes(self.scaling_.constant, self._plain(origin), self._signals)
            notes += calendar_notes(self.calendar_peaks_, origin.layout)
            notes += [note if name is None else f"Recording {name!r}: {note}" for note in own]
            bounds = made.limits.bounds_for(np.array([[-np.inf], [np.inf]]), origin.recent[:, : self._signals])
            notes += bound_notes(replace(made.limits, bounds=bounds), self.columns_)
        return list(dict.fromkeys(notes))

    def trust(self) -> Trust:
        """How many steps ahead the forecast beats the naive baselines on validation data. Print it for a sentence."""
        self._require_fit()
        return self._calibration_for(self.predictor_).trust

    @property
    def _signals(self) -> int:
        return self.scaling_.channels - len(self.exog_columns_)

    @property
    def _is_constant(self) -> bool:
        return bool(self.scaling_.constant[: self._signals].all())

    @property
    def _context(self) -> int:
        return max(self.predictor_.context, CHECKED_SAMPLES)

    def _check_learned(self) -> None:
        channels = self.scaling_.channels
        require_shapes("the model", jumps=(self.wild_jumps_, (channels,)))
        assert self.calibration_ is not None
        if {origin.recent.shape[1] for origin in self.origins_.values()} != {channels}:
            raise InputError("Its origins disagree with it on the number of channels.")
        if not self.calibration_.bands.spread.shape[1] == self.limits_.bounds.shape[1] == self._signals:
            raise InputError("Its parts disagree on the number of channels.")
        if any(peak.channel not in range(self._signals) for peak in self.calendar_peaks_):
            raise InputError("A calendar peak is in a channel that it lacks.")

    def _check_exog(self, exog: Data | None) -> None:
        self._require_fit()
        if exog is None and self.exog_columns_:
            raise InputError("This model was fitted with covariates, so it needs their values in exog (--exog).")
        if exog is not None and not self.exog_columns_:
            raise InputError("This model was fitted without covariates, so it cannot use exog (--exog).")

    def _continuations(
        self, horizon: int, history: Data | None, exog: Data | None
    ) -> Iterator[tuple[Hashable, Origin, Continuation]]:
        self._check_exog(exog)
        horizon, names = check_count("horizon", horizon, maximum=MAX_HORIZON), self.exog_columns_
        for name, start, drivers in with_exog(self.origins_ if history is None else by_name(history), exog):
            if history is None:
                series, origin, timeline = None, start, start.layout.timeline
                drivers = covariates.own_times(drivers, timeline and timeline.name)
            else:
                series, drivers = covariates.timed(start, drivers, self._layout)
                origin = self._origin_of(series, drivers)
            known = np.empty((horizon, 0))
            if names:
                known = covariates.future(drivers, names, origin.layout, series, horizon)
            yield name, origin, self._continue(name, origin, known)

    def _continue(self, name: Hashable, origin: Origin, known: Array) -> Continuation:
        label = "The history" if name is None else f"The history {name!r}"
        recent = self._plain(origin)
        return continue_series(
            self.predictor_, self.scaling_, self.limits_, self.wild_jumps_, self.period_, recent, known, label
        )

    @property
    def _layout(self) -> Layout:
        return next(iter(self.origins_.values())).layout

    def _origin_of(self, history: Series, exog: Series | None) -> Origin:
        samples, layout = unpack(history, "the history", self._layout)
        check_same_step(layout, self._layout, len(samples), "the history")
        samples = align_channels(samples, layout.columns, self.columns_, self._signals, "the history")
        if self.exog_columns_:
            samples = np.hstack([samples, covariates.past(history, exog, self.exog_columns_, layout, spare_rows=True)])
        return Origin.at_end_of(samples, layout, self._context)

    def _plain(self, origin: Origin) -> Array:
        """The origin's samples as the model sees them: without the calendar's peaks."""
        return without_peaks(self.calendar_peaks_, origin.recent, origin.layout)

    def _bounded(self, scaled: Array, made: Continuation, origin: Origin) -> Array:
        """Scaled values in the user's units, and within the bounds."""
        values = self.scaling_.restore(scaled, self._plain(origin))
        values += effects(self.calendar_peaks_, origin.layout, 1, values.shape)[0]
        return np.clip(values, *made.limits.bounds_for(values, origin.recent[:, : self._signals]))

    def _express(self, values: Array, origin: Origin) -> Series:
        """Values in the kind and column order of the series behind `origin`."""
        layout = origin.layout
        return layout.continuation(align_channels(values, self.columns_, layout.columns, self._signals, "the model"))

    def _require_fit(self) -> None:
        """An estimator may not be fitted yet."""

    def _calibration_for(self, predictor: Predictor) -> Calibration | MultiscaleCalibration:
        assert self.calibration_ is not None
        standing_in = predictor is getattr(self.predictor_, "fallback", None)
        return self.fallback_calibration_ if standing_in else self.calibration_
