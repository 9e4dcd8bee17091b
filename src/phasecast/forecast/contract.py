"""The forecaster contract: all that forecasters share, written once."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from phasecast.base.arrays import Array, complete_rows
from phasecast.base.checks import check_count, check_real
from phasecast.base.errors import InputError
from phasecast.base.files import PathLike
from phasecast.base.model_file import require_shapes, write_model
from phasecast.base.series import Layout, Series, unpack
from phasecast.forecast.calibration import CHECKED_SAMPLES, Calibration
from phasecast.forecast.continuation import Continuation, continue_series
from phasecast.forecast.models.persistence import Persistence
from phasecast.forecast.origin import Origin, align_channels
from phasecast.forecast.outliers import drop_wild, wild_jumps
from phasecast.forecast.predictor import MAX_CONTEXT, Predictor
from phasecast.forecast.recordings import Recordings
from phasecast.forecast.scaling import Scaling
from phasecast.forecast.trust import Trust

MAX_HORIZON = 10_000_000
MAX_CHANNELS = 200

# Several recordings of one system, by name, or a single series.
Data = Series | Mapping[Hashable, Series]


class Forecaster(BaseEstimator, ABC):
    """Learns a system from one series, or from a dict of recordings, and continues it.

    A series is a list, an array of shape (T,) or (T, channels), a pandas Series or a DataFrame, with NaN for gaps. A
    forecast has the kind of its input and the future's index. It is always finite, and never negative in a channel
    that has never been. A lone wild sample counts as a gap. A subclass supplies its options and `_train`.
    """

    min_samples: ClassVar[int] = 30
    drops_outliers: ClassVar[bool] = True

    @abstractmethod
    def _train(self, data: Recordings) -> Predictor:
        """Learn from scaled data, without changing `self`. Intervals call it again, on the first three quarters."""

    def _check_options(self) -> None:
        """Refuse bad options before any work is done."""

    def _learn(self, data: Recordings) -> dict[str, Any]:
        """The learned attributes. A model that backtests as it trains overrides this to supply `calibration_`."""
        return {"predictor_": self._train(data)}

    def fit(self, y: Data) -> Self:
        """Learn from `y`, and put the origin at its end."""
        self._check_options()
        unpacked = unpack_recordings(y)
        recordings = [samples for samples, _ in unpacked.values()]
        self._check_length(recordings)
        joined = recordings[0] if len(recordings) == 1 else np.concatenate(recordings)
        jumps = wild_jumps(joined) if self.drops_outliers else np.zeros(joined.shape[1])
        gaps = len(joined) - int(complete_rows(joined).sum())
        # Screening and scaling overwrite the samples, to save a copy of a long series, so their ends are taken first.
        ends = {name: Origin.at_end_of(samples, layout, MAX_CONTEXT) for name, (samples, layout) in unpacked.items()}
        outliers = sum(drop_wild(samples, jumps) for samples in recordings)
        scaling = Scaling.of(joined if len(recordings) == 1 else np.concatenate(recordings))
        data = Recordings.join([scaling.standardise(samples) for samples in recordings])
        learned = {"predictor_": Persistence()} if scaling.constant.all() else self._learn(data)

        for stale in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, stale)
        self.predictor_: Predictor = learned["predictor_"]
        self.calibration_: Calibration | None = None
        self.__dict__.update(learned)
        self.scaling_, self.wild_jumps_, self.gaps_, self.outliers_ = scaling, jumps, gaps, outliers
        self.columns_ = next(iter(ends.values())).layout.columns
        self.origins_ = {name: Origin.at_end_of(end.recent, end.layout, self._context) for name, end in ends.items()}
        self._uncalibrated: Recordings | None = data if self.calibration_ is None else None
        return self

    def predict(self, horizon: int, history: Data | None = None) -> Any:
        """The next `horizon` samples after the origin or, if given, after `history`. The model is not changed."""
        horizon = check_count("horizon", horizon, maximum=MAX_HORIZON)
        origins = self._origins(history).items()
        return _unwrap({name: self._express(self._continue(origin, horizon).ahead, origin) for name, origin in origins})

    def predict_interval(self, horizon: int, level: float = 0.9, history: Data | None = None) -> tuple[Any, Any]:
        """Lower and upper bounds that hold each future sample with probability `level`.

        They come from the errors of a backtest on the last quarter of the training data, which runs on first use. They
        widen where the latest samples were harder to forecast than those. Past the leads that the backtest could
        reach, they are at least as far apart as the series' own spread.
        """
        horizon = check_count("horizon", horizon, maximum=MAX_HORIZON)
        level = check_real("level", level, above=0, below=1)
        lower, upper = {}, {}
        for name, origin in self._origins(history).items():
            made = self._continue(origin, horizon)
            calibration = self._calibration_for(made.predictor)
            widening = calibration.widening(made.predictor, made.history[: len(made.history) - made.trailing_gap])
            half = calibration.bands.half_widths(horizon, level, widening, 1 + made.trailing_gap)
            lower[name], upper[name] = (
                self._express(made.ahead - half, origin),
                self._express(made.ahead + half, origin),
            )
        return _unwrap(lower), _unwrap(upper)

    def update(self, new_samples: Data) -> Self:
        """Move the origin on over samples that follow it. No weight changes."""
        check_is_fitted(self)
        named = _by_name(new_samples)
        if not named.keys() <= self.origins_.keys():
            wanted = "one series" if None in self.origins_ else f"a dict with keys among {list(self.origins_)}"
            raise InputError(f"update takes {wanted}, as fit did.")
        moved = {name: self.origins_[name].extended(new, self.columns_, self._context) for name, new in named.items()}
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
        return "the series is constant" if self.scaling_.constant.all() else str(self.predictor_)

    def summary(self) -> str:
        """A few lines on the model, the best of those it was chosen from, and how far to trust it."""
        lines = [f"Model: {self.describe()}.", *self._findings()]
        if self.outliers_:
            lines.append(f"Wild samples, left out as gaps: {self.outliers_:,}.")
        return "\n".join(lines if self.scaling_.constant.all() else [*lines, str(self.trust())])

    def _findings(self) -> list[str]:
        return []

    def trust(self) -> Trust:
        """How many steps ahead the forecast beats the naive baselines on held-back data. Print it for a sentence."""
        check_is_fitted(self)
        return self._calibration_for(self.predictor_).trust

    @property
    def _context(self) -> int:
        return max(self.predictor_.context, CHECKED_SAMPLES)

    def _check_learned(self) -> None:
        channels = self.scaling_.channels
        require_shapes("the model", jumps=(self.wild_jumps_, (channels,)))
        assert self.calibration_ is not None
        counts = {origin.recent.shape[1] for origin in self.origins_.values()}
        if counts != {channels} or self.calibration_.bands.spread.shape[1] != channels:
            raise InputError("Its parts disagree on the number of channels.")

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
            origins[name] = Origin.at_end_of(samples, layout, self._context)
        return origins

    def _continue(self, origin: Origin, horizon: int) -> Continuation:
        return continue_series(self.predictor_, self.scaling_, self.wild_jumps_, origin.recent, horizon)

    def _express(self, scaled: Array, origin: Origin) -> Series:
        """Scaled values in the units, kind and column order of the series behind `origin`."""
        values = self.scaling_.restore(scaled, origin.recent)
        layout = origin.layout
        return layout.continuation(align_channels(values, self.columns_, layout.columns, values.shape[1], "the model"))

    def _calibration_for(self, predictor: Predictor) -> Calibration:
        data = getattr(self, "_uncalibrated", None)
        if data is not None:
            head = data.head()
            trainable = not self.scaling_.constant.all() and len(head.rows(1)) > 3
            self.calibration_ = Calibration.of([(self._train(head) if trainable else Persistence(), data)])
            self._uncalibrated = None
        assert self.calibration_ is not None
        return self.calibration_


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
