"""The forecaster contract: all that forecasters share, written once."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from phasecast.base.arrays import Array, complete_rows
from phasecast.base.errors import InputError
from phasecast.base.files import PathLike
from phasecast.base.model_file import write_model
from phasecast.forecast import covariates
from phasecast.forecast.calendar_peaks import find_peaks, without_peaks
from phasecast.forecast.calibrating import calibrate
from phasecast.forecast.calibration import Calibration
from phasecast.forecast.fitted import Fitted
from phasecast.forecast.inputs import Data, check_length, unpack_recordings
from phasecast.forecast.limits import Bounds, Limits
from phasecast.forecast.multiscale import MultiscaleCalibration
from phasecast.forecast.origin import Origin
from phasecast.forecast.outliers import drop_outliers, outlier_jumps
from phasecast.forecast.predictors.base import MAX_CONTEXT, Predictor
from phasecast.forecast.predictors.persistence import Persistence
from phasecast.forecast.recordings import Recordings
from phasecast.forecast.reference import Reference
from phasecast.forecast.scaling import Scaling


class Forecaster(Fitted, BaseEstimator, ABC):
    """Learns a system from one series, or from a dict of recordings, and continues it.

    A series is a list, an array of shape (T,) or (T, channels), a pandas Series or a DataFrame, with NaN for gaps. A
    forecast has the kind of its input and the future's index. It is always finite. A lone outlier counts as a gap.

    The option `bounds` is what neither the forecast nor its intervals may pass: a pair (low, high), None for no bounds,
    or "auto" for those that the data shows. A subclass supplies its options and `_train`.
    """

    min_samples: ClassVar[int] = 30
    drops_outliers: ClassVar[bool] = True
    takes_exog: ClassVar[bool] = False
    longest_context: ClassVar[int] = MAX_CONTEXT
    bounds: Bounds = "auto"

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
        signals = recordings[0].shape[1] - len(exog_columns)
        gaps = sum(int(np.count_nonzero(~complete_rows(samples))) for samples in recordings)
        # Screening and scaling overwrite the samples, to save a copy of a long series, so their ends are taken first.
        ends = {name: Origin.at_end_of(*each, self.longest_context) for name, each in unpacked.items()}
        peaks, jumps = [], np.zeros(recordings[0].shape[1])
        if self.drops_outliers:
            longest, layout = max(unpacked.values(), key=lambda each: len(each[0]))
            peaks = find_peaks(longest[:, :signals], layout)
            for samples, layout in unpacked.values() if peaks else []:
                samples[:] = without_peaks(peaks, samples, layout)
            jumps[:signals] = outlier_jumps(_joined(recordings)[:, :signals])
        outliers = sum(drop_outliers(samples, jumps) for samples in recordings)
        scaling = Scaling.of(joined := _joined(recordings))
        limits = Limits.of(joined[:, :signals], self.bounds, bool(exog_columns))
        for end in ends.values() if peaks else []:  # a peak may pass a bound that the other days keep to
            limits = limits.after(end.recent[:, :signals])
        for samples in recordings:
            covariates.bring_forward(scaling.standardise(samples), len(exog_columns))
        data = Recordings.join(recordings, len(exog_columns), scaling.standardise(np.zeros(scaling.channels)))
        learned = {"predictor_": Persistence()} if scaling.constant[:signals].all() else self._learn(data)

        for stale in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, stale)
        self.calibration_ = None
        self.__dict__.update(learned)
        self.scaling_, self.wild_jumps_, self.gaps_, self.outliers_ = scaling, jumps, gaps, outliers
        if self.calibration_:  # a search has chosen the model, so it answers for it
            limits = replace(limits, free_leads=self.calibration_.trust.precise_steps)
        self.limits_, self.period_, self.calendar_peaks_ = limits, data.period, peaks
        self.columns_, self.exog_columns_ = next(iter(ends.values())).layout.columns, exog_columns
        self.origins_ = {name: Origin.at_end_of(end.recent, end.layout, self._context) for name, end in ends.items()}
        self._uncalibrated: Recordings | None = data if self.calibration_ is None else None
        return self

    def save(self, path: PathLike) -> None:
        """Write the model, with its intervals and its origin, for `phasecast.load`."""
        self.trust()  # the file holds the backtest's results, and not the data that it needs
        write_model(self, path)

    def _require_fit(self) -> None:
        check_is_fitted(self)

    def _calibration_for(self, predictor: Predictor) -> Calibration | MultiscaleCalibration:
        data = getattr(self, "_uncalibrated", None)
        if data is not None:
            head = data.head()
            try:
                tested = Persistence() if self._is_constant or len(head.rows(1)) <= 3 else self._train(head)
            except InputError:  # the options need all of the data, so only the naive model's errors can be had
                tested = Persistence()
            self.calibration_ = calibrate([(tested, data)], Reference.of(data))
            self._uncalibrated = None
        return super()._calibration_for(predictor)


def _joined(recordings: list[Array]) -> Array:
    return recordings[0] if len(recordings) == 1 else np.concatenate(recordings)
