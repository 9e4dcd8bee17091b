"""The forecaster contract: all that forecasters share, written once."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from phasecast.base.arrays import Array, complete_rows
from phasecast.base.checks import check_count, check_real
from phasecast.base.errors import InputError
from phasecast.base.files import PathLike
from phasecast.base.model_file import require_shapes, write_model
from phasecast.base.series import Series, unpack
from phasecast.forecast import covariates
from phasecast.forecast.calibration import CHECKED_SAMPLES, Calibration
from phasecast.forecast.continuation import Continuation, continue_series
from phasecast.forecast.inputs import Data, by_name, check_length, unpack_recordings, unwrap, with_exog
from phasecast.forecast.models.persistence import Persistence
from phasecast.forecast.origin import Origin, align_channels, as_rows
from phasecast.forecast.outliers import drop_wild, wild_jumps
from phasecast.forecast.predictor import MAX_CONTEXT, Predictor
from phasecast.forecast.recordings import Recordings
from phasecast.forecast.scaling import Scaling
from phasecast.forecast.trust import Trust

MAX_HORIZON = 10_000_000


class Forecaster(BaseEstimator, ABC):
    """Learns a system from one series, or from a dict of recordings, and continues it.

    A series is a list, an array of shape (T,) or (T, channels), a pandas Series or a DataFrame, with NaN for gaps. A
    forecast has the kind of its input and the future's index. It is always finite, and never negative in a channel
    that has never been. A lone wild sample counts as a gap. A subclass supplies its options and `_train`.
    """

    min_samples: ClassVar[int] = 30
    drops_outliers: ClassVar[bool] = True
    takes_exog: ClassVar[bool] = False

    @abstractmethod
    def _train(self, data: Recordings) -> Predictor:
        """Learn from scaled data, without changing `self`. Intervals call it again, on the first three quarters."""

    def _check_options(self) -> None:
        """Refuse bad options before any work is done."""

    def _learn(self, data: Recordings) -> dict[str, Any]:
        """The learned attributes. A model that backtests as it trains overrides this to supply `calibration_`."""
        return {"predictor_": self._train(data)}

    def fit(self, y: Data, exog: Data | None = None) -> Self:
        """Learn from `y`, and put the origin at its end.

        `exog` holds covariates that drive the system and will be known in advance, with a row for each sample.
        """
        self._check_options()
        if exog is not None and not self.takes_exog:
            raise InputError(
                f"{type(self).__name__} cannot use covariates. AutoForecaster and ReservoirForecaster can."
            )
        unpacked, exog_columns = unpack_recordings(y, exog)
        recordings = [samples for samples, _ in unpacked.values()]
        check_length(recordings, self.min_samples)
        joined = recordings[0] if len(recordings) == 1 else np.concatenate(recordings)
        signals, gaps = joined.shape[1] - len(exog_columns), len(joined) - int(complete_rows(joined).sum())
        jumps = np.zeros(joined.shape[1])
        if self.drops_outliers:
            jumps[:signals] = wild_jumps(joined[:, :signals])
        # Screening and scaling overwrite the samples, to save a copy of a long series, so their ends are taken first.
        ends = {name: Origin.at_end_of(samples, layout, MAX_CONTEXT) for name, (samples, layout) in unpacked.items()}
        outliers = sum(drop_wild(samples, jumps) for samples in recordings)
        scaling = Scaling.of(joined if len(recordings) == 1 else np.concatenate(recordings))
        for samples in recordings:
            covariates.bring_forward(scaling.standardise(samples), len(exog_columns))
        data = Recordings.join(recordings, len(exog_columns))
        learned = {"predictor_": Persistence()} if scaling.constant[:signals].all() else self._learn(data)

        for stale in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, stale)
        self.predictor_: Predictor = learned["predictor_"]
        self.calibration_: Calibration | None = None
        self.__dict__.update(learned)
        self.scaling_, self.wild_jumps_, self.gaps_, self.outliers_ = scaling, jumps, gaps, outliers
        self.columns_, self.exog_columns_ = next(iter(ends.values())).layout.columns, exog_columns
        self.origins_ = {name: Origin.at_end_of(end.recent, end.layout, self._context) for name, end in ends.items()}
        self._uncalibrated: Recordings | None = data if self.calibration_ is None else None
        return self

    def predict(self, horizon: int, history: Data | None = None, exog: Data | None = None) -> Any:
        """The next `horizon` samples after the origin or, if given, after `history`. The model is not changed.

        `exog` covers the horizon or, with a history, that history and then the horizon.
        """
        continuations = self._continuations(horizon, history, exog)
        return unwrap({name: self._express(made.ahead, origin) for name, origin, made in continuations})

    def predict_interval(
        self, horizon: int, level: float = 0.9, history: Data | None = None, exog: Data | None = None
    ) -> tuple[Any, Any]:
        """Lower and upper bounds that hold each future sample with probability `level`.

        They come from the errors of a backtest on the last quarter of the training data, which runs on first use. They
        widen where the latest samples were harder to forecast than those. Past the leads that the backtest could
        reach, they are at least as far apart as the series' own spread.
        """
        level = check_real("level", level, above=0, below=1)
        lower, upper = {}, {}
        for name, origin, made in self._continuations(horizon, history, exog):
            calibration = self._calibration_for(made.predictor)
            widening = calibration.widening(made.predictor, made.history[: len(made.history) - made.trailing_gap])
            half = calibration.bands.half_widths(horizon, level, widening, 1 + made.trailing_gap)
            lower[name], upper[name] = (self._express(made.ahead + sign * half, origin) for sign in (-1, 1))
        return unwrap(lower), unwrap(upper)

    def update(self, new_samples: Data, exog: Data | None = None) -> Self:
        """Move the origin on over samples that follow it, and their covariates. No weight changes."""
        self._check_exog(exog)
        named, moved = by_name(new_samples), {}
        if not named.keys() <= self.origins_.keys():
            wanted = "one series" if None in self.origins_ else f"a dict with keys among {list(self.origins_)}"
            raise InputError(f"update takes {wanted}, as fit did.")
        for name, new, drivers in with_exog(named, exog):
            rows = as_rows(new, self.columns_, self._signals)
            if self.exog_columns_:
                driven = covariates.beside(rows, drivers, self.exog_columns_)
                rows = (
                    pd.concat([rows, driven], axis=1) if isinstance(rows, pd.DataFrame) else np.hstack([rows, driven])
                )
            moved[name] = self.origins_[name].extended(rows, self._context)
        self.origins_ = self.origins_ | moved
        return self

    def save(self, path: PathLike) -> None:
        """Write the model, with its intervals and its origin, for `phasecast.load`."""
        check_is_fitted(self)
        self.trust()  # the file holds the backtest's results, and not the data that it needs
        write_model(self, path)

    def describe(self) -> str:
        """What was fitted, in a few words."""
        check_is_fitted(self)
        return "the series is constant" if self._is_constant else str(self.predictor_)

    def summary(self) -> str:
        """A few lines on the model, the best of those it was chosen from, and how far to trust it."""
        lines = [f"Model: {self.describe()}.", *self._findings()]
        if self.outliers_:
            lines.append(f"Wild samples, left out as gaps: {self.outliers_:,}.")
        return "\n".join(lines if self._is_constant else [*lines, str(self.trust())])

    def _findings(self) -> list[str]:
        return []

    def trust(self) -> Trust:
        """How many steps ahead the forecast beats the naive baselines on held-back data. Print it for a sentence."""
        check_is_fitted(self)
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
        counts = {origin.recent.shape[1] for origin in self.origins_.values()}
        if counts != {channels} or self.calibration_.bands.spread.shape[1] != self._signals:
            raise InputError("Its parts disagree on the number of channels.")

    def _check_exog(self, exog: Data | None) -> None:
        check_is_fitted(self)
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
            series = None if history is None else start
            origin = start if history is None else self._origin_of(series, drivers)
            known = np.empty((horizon, 0))
            if names:
                known = covariates.future(drivers, names, origin.layout, series, horizon)
            yield name, origin, continue_series(self.predictor_, self.scaling_, self.wild_jumps_, origin.recent, known)

    def _origin_of(self, history: Series, exog: Series | None) -> Origin:
        samples, layout = unpack(history, "the history")
        samples = align_channels(samples, layout.columns, self.columns_, self._signals, "the history")
        if self.exog_columns_:
            samples = np.hstack([samples, covariates.past(history, exog, self.exog_columns_, spare_rows=True)])
        return Origin.at_end_of(samples, layout, self._context)

    def _express(self, scaled: Array, origin: Origin) -> Series:
        """Scaled values in the units, kind and column order of the series behind `origin`."""
        values, layout = self.scaling_.restore(scaled, origin.recent), origin.layout
        return layout.continuation(align_channels(values, self.columns_, layout.columns, self._signals, "the model"))

    def _calibration_for(self, predictor: Predictor) -> Calibration:
        data = getattr(self, "_uncalibrated", None)
        if data is not None:
            head = data.head()
            trainable = not self._is_constant and len(head.rows(1)) > 3
            self.calibration_ = Calibration.of([(self._train(head) if trainable else Persistence(), data)])
            self._uncalibrated = None
        assert self.calibration_ is not None
        return self.calibration_
