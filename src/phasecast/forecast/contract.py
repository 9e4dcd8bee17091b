"""The forecaster contract: all that forecasters share, written once."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from phasecast.base.arrays import Array, bridge_gaps, complete_rows
from phasecast.base.checks import check_count, check_real
from phasecast.base.errors import InputError
from phasecast.base.files import PathLike
from phasecast.base.model_file import write_model
from phasecast.base.series import Layout, Series, unpack
from phasecast.forecast.intervals import ErrorBands
from phasecast.forecast.models.persistence import Persistence
from phasecast.forecast.origin import Origin, align_channels
from phasecast.forecast.predictor import MAX_CONTEXT, Predictor
from phasecast.forecast.recordings import Recordings
from phasecast.forecast.scaling import Scaling

MAX_HORIZON = 10_000_000
MAX_CHANNELS = 200
_MAX_TESTED_LEADS = 5000
_CALIBRATION_STEPS = 200_000

# Several recordings of one system, by name, or a single series.
Data = Series | Mapping[Hashable, Series]


class Forecaster(BaseEstimator, ABC):
    """Learns a system from one series, or from a dict of recordings, and continues it.

    A series is a list, an array of shape (T,) or (T, channels), a pandas Series or a DataFrame, with NaN for gaps. A
    forecast has the kind of its input and the future's index. It is always finite, and never negative in a channel
    that has never been. A subclass supplies its options and `_train`.
    """

    min_samples: ClassVar[int] = 30

    @abstractmethod
    def _train(self, data: Recordings) -> Predictor:
        """Learn from scaled data, without changing `self`. Intervals call it again, on the first three quarters."""

    def _check_options(self) -> None:
        """Refuse bad options before any work is done."""

    def _learn(self, data: Recordings) -> dict[str, Any]:
        """The learned attributes. A model that backtests as it trains overrides this to supply `bands_` too."""
        return {"predictor_": self._train(data)}

    def fit(self, y: Data) -> Self:
        """Learn from `y`, and put the origin at its end."""
        self._check_options()
        unpacked = unpack_recordings(y)
        recordings = [samples for samples, _ in unpacked.values()]
        self._check_length(recordings)
        # Scaling overwrites the samples, to save a copy of a long series, so their ends are taken first.
        ends = {name: Origin.at_end_of(samples, layout, MAX_CONTEXT) for name, (samples, layout) in unpacked.items()}
        scaling = Scaling.of(recordings[0] if len(recordings) == 1 else np.concatenate(recordings))
        data = Recordings.join([scaling.standardise(samples) for samples in recordings])
        learned = {"predictor_": Persistence()} if scaling.constant.all() else self._learn(data)

        for stale in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, stale)
        self.predictor_: Predictor = learned["predictor_"]
        self.bands_: ErrorBands | None = None
        self.__dict__.update(learned)
        self.scaling_, self.columns_, self.gaps_ = (
            scaling,
            next(iter(ends.values())).layout.columns,
            int(np.sum(~data.observed)),
        )
        context = self.predictor_.context
        self.origins_ = {name: Origin.at_end_of(end.recent, end.layout, context) for name, end in ends.items()}
        self._uncalibrated: Recordings | None = data if self.bands_ is None else None
        return self

    def predict(self, horizon: int, history: Data | None = None) -> Any:
        """The next `horizon` samples after the origin or, if given, after `history`. The model is not changed."""
        horizon = check_count("horizon", horizon, maximum=MAX_HORIZON)
        origins = self._origins(history)
        return _unwrap(
            {name: self._express(self._continue(origin, horizon), origin) for name, origin in origins.items()}
        )

    def predict_interval(self, horizon: int, level: float = 0.9, history: Data | None = None) -> tuple[Any, Any]:
        """Lower and upper bounds that hold each future sample with probability `level`.

        They come from the errors of a backtest on the last quarter of the training data, which runs on first use. Past
        the leads that it could test, they are at least as far apart as the series' own spread.
        """
        horizon = check_count("horizon", horizon, maximum=MAX_HORIZON)
        level = check_real("level", level, above=0, below=1)
        lower, upper = {}, {}
        for name, origin in self._origins(history).items():
            bounds = self._bands(origin).around(self._continue(origin, horizon), level, 1 + origin.trailing_gap)
            lower[name], upper[name] = (self._express(bound, origin) for bound in bounds)
        return _unwrap(lower), _unwrap(upper)

    def update(self, new_samples: Data) -> Self:
        """Move the origin on over samples that follow it. No weight changes."""
        check_is_fitted(self)
        named = _by_name(new_samples)
        if not named.keys() <= self.origins_.keys():
            wanted = "one series" if None in self.origins_ else f"a dict with keys among {list(self.origins_)}"
            raise InputError(f"update takes {wanted}, as fit did.")
        context = self.predictor_.context
        self.origins_ |= {
            name: self.origins_[name].extended(series, self.columns_, context) for name, series in named.items()
        }
        return self

    def save(self, path: PathLike) -> None:
        """Write the model, with its intervals and its origin, for `phasecast.load`."""
        check_is_fitted(self)
        self._calibrate()
        write_model(self, path)

    def describe(self) -> str:
        """What was fitted, in a few words."""
        check_is_fitted(self)
        return "the series is constant" if self.scaling_.constant.all() else str(self.predictor_)

    def _check_length(self, recordings: list[Array]) -> None:
        complete = [complete_rows(samples) for samples in recordings]
        count = sum(map(np.count_nonzero, complete))
        if count < self.min_samples:
            raise InputError(
                f"The series is too short: it has {count} complete samples, and the minimum is {self.min_samples}."
            )
        steps = sum(int(np.count_nonzero(flags[1:] & flags[:-1])) for flags in complete)
        if steps < self.min_samples // 2:
            raise InputError(
                f"Only {steps} samples directly follow another, and the minimum is {self.min_samples // 2}. "
                "Resample the series to a longer step, so that fewer samples are gaps."
            )

    def _origins(self, history: Data | None) -> Mapping[Hashable, Origin]:
        check_is_fitted(self)
        if history is None:
            return self.origins_
        origins = {}
        for name, series in _by_name(history).items():
            samples, layout = unpack(series, "the history")
            samples = align_channels(samples, layout.columns, self.columns_, self.scaling_.channels, "the history")
            origins[name] = Origin.at_end_of(samples, layout, self.predictor_.context)
        return origins

    def _continue(self, origin: Origin, horizon: int) -> Array:
        """The scaled forecast from one origin."""
        history = self.scaling_.standardise(origin.recent.copy())
        predictor = self.predictor_.for_history(len(history))
        if len(history) < predictor.min_history:
            raise InputError(
                f"The history is too short: it has {len(history)} samples, "
                f"and this model needs {predictor.min_history}."
            )

        def forecast(end: int, steps: int) -> Array:
            window = history[None, max(end - predictor.context, 0) : end]
            return self.scaling_.guard(predictor.forecast(window, steps), window)[0]

        # A straight line through a gap is off the attractor, so the model fills the gaps that it will read.
        missing = np.isnan(history)
        bridge_gaps(history)
        for start, end in np.flatnonzero(np.diff(missing.any(axis=1), prepend=False, append=False)).reshape(-1, 2):
            if start >= predictor.min_history:
                np.copyto(history[start:end], forecast(start, int(end - start)), where=missing[start:end])
        return forecast(len(history), horizon)

    def _express(self, scaled: Array, origin: Origin) -> Series:
        """Scaled values in the units, kind and column order of the series behind `origin`."""
        values = self.scaling_.restore(scaled, origin.recent)
        layout = origin.layout
        return layout.continuation(align_channels(values, self.columns_, layout.columns, values.shape[1], "the model"))

    def _bands(self, origin: Origin) -> ErrorBands:
        return self._calibrate()

    def _calibrate(self) -> ErrorBands:
        data = getattr(self, "_uncalibrated", None)
        if data is not None:
            head = data.head()
            trainable = not self.scaling_.constant.all() and len(head.rows(1)) > 3
            self.bands_ = backtest_bands(self._train(head) if trainable else Persistence(), data, self.scaling_)
            self._uncalibrated = None
        assert self.bands_ is not None
        return self.bands_


def backtest_bands(predictor: Predictor, data: Recordings, scaling: Scaling) -> ErrorBands:
    """The error bands of a predictor that has not seen the held-back part of `data`."""
    leads = min(max(data.held_back_length // 2, 1), _MAX_TESTED_LEADS)
    origins = data.origins(min(_CALIBRATION_STEPS // leads, 200), 1, predictor.context)
    if not len(origins):
        return ErrorBands.from_errors(np.empty((0, 0, data.channels)), data)
    histories = data.windows(origins, predictor.context)
    forecasts = scaling.guard(predictor.forecast(histories, leads), histories)
    return ErrorBands.from_errors(forecasts - data.futures(origins, leads), data)


def _by_name(data: Data) -> Mapping[Hashable, Series]:
    """Recordings by name; a single series has the name None."""
    if isinstance(data, Mapping) and (not data or None in data):
        raise InputError("A dict of recordings needs at least one series, and a name other than None for each.")
    return data if isinstance(data, Mapping) else {None: data}


def _unwrap(results: dict[Hashable, Series]) -> Any:
    return results.get(None, results)


def unpack_recordings(data: Data) -> dict[Hashable, tuple[Array, Layout]]:
    """Each recording's samples, with the channels in the order of the first, and its layout."""
    unpacked: dict[Hashable, tuple[Array, Layout]] = {}
    for key, series in _by_name(data).items():
        name = "the series" if key is None else f"recording {key!r}"
        samples, layout = unpack(series, name)
        first, first_layout = next(iter(unpacked.values()), (samples, layout))
        channels = check_count("The number of channels (columns)", first.shape[1], maximum=MAX_CHANNELS)
        unpacked[key] = align_channels(samples, layout.columns, first_layout.columns, channels, name), layout
    return unpacked
