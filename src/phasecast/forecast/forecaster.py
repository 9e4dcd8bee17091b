"""The forecaster contract: all that forecasters share, written once."""

import warnings
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from phasecast.base.arrays import Array, complete_rows
from phasecast.base.checks import check_count
from phasecast.base.errors import InputError, ShortHistoryWarning
from phasecast.base.files import PathLike
from phasecast.base.model_file import write_model
from phasecast.forecast import exogenous
from phasecast.forecast.continuation import Continuation, continue_series
from phasecast.forecast.display import fan_of, forecast_figure
from phasecast.forecast.distribution.calibrating import calibrate
from phasecast.forecast.distribution.calibration import Calibration
from phasecast.forecast.distribution.multiscale import MultiscaleCalibration
from phasecast.forecast.distribution.trust import Trust
from phasecast.forecast.distribution.volatility import MEMORY
from phasecast.forecast.inputs import (
    Data,
    by_name,
    check_channels,
    check_length,
    unpack_like,
    unpack_recordings,
    unwrap,
    with_exog,
)
from phasecast.forecast.leaderboard import Leaderboard
from phasecast.forecast.notes import bound_notes, forecast_notes, stand_in_note, training_notes
from phasecast.forecast.origin import Origin, as_rows
from phasecast.forecast.outlook import ForecastOutlook
from phasecast.forecast.preprocessing import preprocess
from phasecast.forecast.probabilistic import Probabilistic
from phasecast.forecast.screening.limits import Bounds
from phasecast.forecast.screening.scattered_gaps import interpolate_scattered_gaps
from phasecast.models.last_value import Persistence
from phasecast.models.protocol import MAX_CONTEXT, Model, Predictor
from phasecast.models.recordings import Recordings
from phasecast.models.trend.model import Trend
from phasecast.models.validation import LAST_QUARTER, training_part

MAX_HORIZON = 1_000_000
# The fields of every forecaster in a model file.
STORED = "predictor calibration fallback_calibration search preprocessing origins columns exog_columns gaps outliers"


class Learned(NamedTuple):
    """The result of training. A search also brings the backtests that it has made."""

    predictor: Predictor
    calibration: Calibration | MultiscaleCalibration | None = None
    fallback_calibration: Calibration | None = None  # of the stand-in for short histories
    search: Leaderboard | None = None


@dataclass(repr=False, eq=False, kw_only=True)
class Forecaster(BaseEstimator, Probabilistic):
    """Learns a system from one series, or from a dict of recordings, and continues it. All forecasters derive from it.

    A series is a list, an array of shape (T,) or (T, channels), a pandas Series or a DataFrame, with NaN for gaps. A
    forecast has the kind of its input and the future's index. It is always finite. A lone outlier counts as a gap.

    Parameters
    ----------
    bounds : "auto", (low, high) or None
        What neither the forecast nor its paths and quantiles may pass. "auto" takes the bounds that the data shows.

    Attributes
    ----------
    gaps_, outliers_ : int
        How many training samples were missing, and how many were left out.

    Examples
    --------
    >>> model = pc.LinearForecaster().fit(np.arange(50.0))
    >>> model.predict(2).round(), model.update([50, 51]).predict(2).round()
    (array([50., 51.]), array([52., 53.]))
    """

    min_samples: ClassVar[int] = 6
    drops_outliers: ClassVar[bool] = True
    takes_exog: ClassVar[bool] = False
    # A baseline owes nothing to analogues, and the naive one nothing to a simulation either.
    has_ensembles: ClassVar[bool] = True
    resamples: ClassVar[bool] = True
    longest_context: ClassVar[int] = MAX_CONTEXT

    bounds: Bounds = "auto"

    @abstractmethod
    def _models(self) -> Sequence[Model]:
        """The one model that the options describe, or those that a search is to try. It refuses bad options."""

    def _learn(self, models: Sequence[Model], data: Recordings) -> Learned:
        """Learn from scaled data, without changing `self`."""
        return Learned(models[0].fit(data)[0])

    def fit(self, y: Data, exog: Data | None = None) -> Self:
        """Learn from a series, and put the origin of forecasts at its end.

        Parameters
        ----------
        y : series or dict of series
            One recording of the system, or several by name.
        exog : series or dict of series, optional
            Covariates that drive the system and will be known in advance, with a row for each sample.

        Returns
        -------
        self
        """
        models = self._models()
        if exog is not None and not self.takes_exog:
            raise InputError(
                f"{type(self).__name__} cannot use covariates. AutoForecaster and ReservoirForecaster can."
            )
        unpacked, exog_columns = unpack_recordings(y, exog)
        recordings = [samples for samples, _ in unpacked.values()]
        check_channels(models, recordings[0].shape[1])
        gaps = sum(int(np.count_nonzero(~complete_rows(samples))) for samples in recordings)
        filled = [(interpolate_scattered_gaps(samples), layout) for samples, layout in unpacked.values()]
        check_length([samples for samples, _ in filled], self.min_samples)
        ends = {name: Origin.at_end_of(*each, self.longest_context) for name, each in unpacked.items()}
        preprocessing, data, outliers = preprocess(
            filled, ends.values(), len(exog_columns), self.bounds, self.drops_outliers
        )
        learned = Learned(Persistence()) if preprocessing.is_constant else self._learn(models, data)
        if learned.calibration:  # a search has chosen the model, so it answers for it
            limits = replace(preprocessing.limits, free_leads=learned.calibration.trust.precise_steps)
            preprocessing = replace(preprocessing, limits=limits)

        self.predictor_, self.calibration_, self.fallback_calibration_, self.search_ = learned
        self.preprocessing_, self.gaps_, self.outliers_ = preprocessing, gaps, outliers
        self.columns_, self.exog_columns_ = next(iter(ends.values())).layout.columns, exog_columns
        self.origins_ = {name: Origin.at_end_of(end.recent, end.layout, self._context) for name, end in ends.items()}
        self._uncalibrated = None if learned.calibration else (models, data)
        return self

    def predict(self, horizon: int, history: Data | None = None, exog: Data | None = None) -> Any:
        """Forecast the samples after the origin, or after another history. The model is not changed.

        Parameters
        ----------
        horizon : int
            The number of steps.
        history : series or dict of series, optional
            The stretch to continue.
        exog : series or dict of series, optional
            The covariates of the horizon or, with a history, of that history and then the horizon.

        Returns
        -------
        series or dict of series
            Of the same kind as the data that it continues.
        """
        forecasts = {}
        for name, made in self._continuations(horizon, history, exog):
            self._warn_of_stand_in(made)
            forecasts[name] = made.origin.continued_by(made.forecast(), self.columns_)
        return unwrap(forecasts)

    def plot(self, horizon: int, level: float = 0.9, history: Data | None = None, exog: Data | None = None) -> Any:
        """Draw the forecast with a fan of intervals and a few paths, and the validation error against lead.

        More than 12 channels are drawn as an image, beside that of their expected error.

        Parameters
        ----------
        horizon, level, history, exog
            As for `predict_interval`.

        Returns
        -------
        matplotlib.figure.Figure
        """
        _, made = next(self._continuations(horizon, history, exog))
        return forecast_figure(self, made.origin, fan_of(self, horizon, level, history, exog))

    def update(self, new_samples: Data, exog: Data | None = None) -> Self:
        """Move the origin on. No weight changes.

        Parameters
        ----------
        new_samples, exog : series or dict of series
            The samples that follow the origin, and their covariates.

        Returns
        -------
        self
        """
        self._check_exog(exog)
        named, moved = by_name(new_samples), {}
        if not named.keys() <= self.origins_.keys():
            wanted = "one series" if None in self.origins_ else f"a dict with keys among {list(self.origins_)}"
            raise InputError(f"update takes {wanted}, as fit did.")
        for name, new, drivers in with_exog(named, exog):
            new, drivers = exogenous.timed(new, drivers, self.origins_[name].layout)
            rows = as_rows(new, self.columns_, self.preprocessing_.signals)
            if self.exog_columns_:
                both = [rows, exogenous.beside(rows, drivers, self.exog_columns_)]
                rows = pd.concat(both, axis=1) if isinstance(rows, pd.DataFrame) else np.hstack(both)
            moved[name] = self.origins_[name].extended(rows, self._context)
        self.origins_ = self.origins_ | moved
        return self

    def describe(self) -> str:
        """What was fitted, in a few words."""
        check_is_fitted(self)
        if self.preprocessing_.is_constant:
            return "the series is constant" + (" but for fixed days" if self.preprocessing_.calendar_peaks else "")
        return str(self.predictor_)

    def summary(self, horizon: int | None = None, history: Data | None = None, exog: Data | None = None) -> str:
        """A few lines on the model, the best of those that it was chosen from, its `notes`, and how far to trust it.

        Parameters
        ----------
        horizon, history, exog
            As for `notes`.

        Returns
        -------
        str
        """
        lines = [f"Model: {self.describe()}.", *([str(self.search_)] if self.search_ else [])]
        lines += self.notes(horizon, history, exog)
        return "\n".join(lines if self.preprocessing_.is_constant else [*lines, str(self.trust())])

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
        check_is_fitted(self)
        notes = training_notes(self.gaps_, self.outliers_, self.search_)
        is_default = horizon is None and history is None and exog is None
        continuations = self._from_origins() if is_default else self._continuations(horizon or 1, history, exog)
        for name, made in continuations:
            notes += forecast_notes(made, name, self.predictor_, self.gaps_, self.outliers_)
            notes += bound_notes(made, self.columns_)
        return list(dict.fromkeys(notes))

    def trust(self) -> Trust:
        """How many steps ahead the forecast beats the naive baselines on validation data. Print it for a sentence."""
        check_is_fitted(self)
        return self._calibration_for(self.predictor_).trust

    def save(self, path: PathLike) -> None:
        """Write the model, with its intervals and its origin, for `phasecast.load`.

        Parameters
        ----------
        path : str or Path
            The file, which is replaced whole or not at all.
        """
        self.trust()  # the file holds the backtest's results, and not the data that it needs
        write_model(self, path)

    @property
    def _context(self) -> int:
        return max(self.predictor_.context, MEMORY)

    def _outlooks(
        self, horizon: int, history: Data | None, exog: Data | None
    ) -> Iterator[tuple[Hashable, ForecastOutlook]]:
        for name, made in self._continuations(horizon, history, exog):
            self._warn_of_stand_in(made)
            yield name, ForecastOutlook(made, self._calibration_for(made.predictor), self.columns_)

    def _warn_of_stand_in(self, made: Continuation) -> None:
        for note in stand_in_note(made, self.predictor_):
            warnings.warn(note, ShortHistoryWarning, skip_file_prefixes=(str(Path(__file__).parent),))

    def _continuations(
        self, horizon: int, history: Data | None, exog: Data | None
    ) -> Iterator[tuple[Hashable, Continuation]]:
        self._check_exog(exog)
        horizon, names = check_count("horizon", horizon, maximum=MAX_HORIZON), self.exog_columns_
        for name, start, drivers in with_exog(self.origins_ if history is None else by_name(history), exog):
            if history is None:
                series, origin, timeline = None, start, start.layout.timeline
                drivers = exogenous.own_times(drivers, timeline and timeline.name)
            else:
                like = next(iter(self.origins_.values())).layout
                series, drivers = exogenous.timed(start, drivers, like)
                samples, layout = unpack_like(
                    series, drivers, like, self.preprocessing_.signals, names, "the history", spare_rows=True
                )
                origin = Origin.at_end_of(samples, layout, self._context)
            known = (
                exogenous.future(drivers, names, origin.layout, series, horizon) if names else np.empty((horizon, 0))
            )
            yield self._continue(name, origin, known)

    def _from_origins(self) -> Iterator[tuple[Hashable, Continuation]]:
        """One step from each origin. The covariates' future is not known, and one step needs little of it."""
        for name, origin in self.origins_.items():
            yield self._continue(name, origin, np.nan_to_num(origin.recent[-1:, self.preprocessing_.signals :]))

    def _continue(self, name: Hashable, origin: Origin, known: Array) -> tuple[Hashable, Continuation]:
        return name, continue_series(self.predictor_, self.preprocessing_, origin, known, name)

    def _calibration_for(self, predictor: Predictor) -> Calibration | MultiscaleCalibration:
        if pending := getattr(self, "_uncalibrated", None):
            models, data = pending
            training = training_part(data)
            try:
                is_trivial = self.preprocessing_.is_constant or len(training.rows(1)) <= 3
                tested = Persistence() if is_trivial else models[0].fit(training)[0]
            except InputError:  # the options need all of the data, so only the naive model's errors can be had
                tested = Persistence()
            folds, options = {LAST_QUARTER: tested}, {"has_ensembles": self.has_ensembles, "resamples": self.resamples}
            self.calibration_, self._uncalibrated = calibrate(data, folds, Trend.of(data), **options), None
        is_stand_in = predictor is getattr(self.predictor_, "fallback", None)
        calibration = self.fallback_calibration_ if is_stand_in else self.calibration_
        assert calibration is not None
        return calibration

    def _check_exog(self, exog: Data | None) -> None:
        check_is_fitted(self)
        if exog is None and self.exog_columns_:
            raise InputError("This model was fitted with covariates, so it needs their values in exog (--exog).")
        if exog is not None and not self.exog_columns_:
            raise InputError("This model was fitted without covariates, so it cannot use exog (--exog).")

    def _check_learned(self) -> None:
        signals, channels = self.preprocessing_.signals, self.preprocessing_.scaling.channels
        widths = {origin.recent.shape[1] for origin in self.origins_.values()} | {signals + len(self.exog_columns_)}
        if widths != {channels} or self._calibration_for(self.predictor_).bands.spread.shape[1] != signals:
            raise InputError("Its parts disagree on the number of channels.")
