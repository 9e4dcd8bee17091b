"""Finding the stretches of a signal that are unlike its normal behaviour."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from phasecast.base.arrays import Array, centre_and_spread
from phasecast.base.checks import check_count, check_real
from phasecast.base.errors import InputError
from phasecast.base.files import PathLike
from phasecast.base.model_file import require_shapes, storable, write_model
from phasecast.base.parallel import one_blas_thread
from phasecast.base.seeds import Seed, as_seed
from phasecast.base.series import Layout, Series, check_same_step, in_order, unpack
from phasecast.monitoring.alarms import oddest, stretches_above, suspects, threshold_for
from phasecast.monitoring.findings import Findings, stretch_table
from phasecast.monitoring.scoring import Normal, Scores

MIN_SAMPLES = 100
MAX_CHANNELS = 50
_APART, _APART_UNCHECKED = 20, 6  # the part of a record around a window that is left out when it is scored
_USUAL_UNCHECKED = 0.8  # for the first look at a record that may hold anomalies
_FAR = 1e6  # standard deviations, beyond which values are all alike in being far off


@storable("AnomalyDetector", "normal centre spread layout threshold")
@dataclass(repr=False, eq=False, kw_only=True)
class AnomalyDetector(BaseEstimator):
    """Scores each sample by how far the signal around it is from all of a normal record, in phase space.

    Windows of 12 samples up to 768, or up to a few cycles, are compared by their values, shape, slopes and activity,
    and channels by their relation. A change of level or gain counts, and noise of a tenth of the spread does not.

    Parameters
    ----------
    false_alarm_rate : float
        The expected number of false alarms for each sample of a signal that goes on like the normal record.
    random_state : int, Generator or None
        The seed of the choice of normal windows to keep.
    n_jobs : int or None
        The number of threads. The result does not depend on it.

    Attributes
    ----------
    threshold_ : float
        The score above which a stretch is an anomaly.

    Examples
    --------
    >>> y = np.sin(np.arange(3000) / 5) + 0.05 * pc.systems.white_noise(3000)
    >>> y[2400:2460] *= 0.5
    >>> found = pc.AnomalyDetector().fit(y[:2000]).anomalies(y[2000:])
    >>> print(len(found), 400 <= found["peak"][0] < 460)
    1 True
    """

    false_alarm_rate: float = 1e-5
    random_state: Seed = 0
    n_jobs: int | None = 1

    def fit(self, normal: Series, y: Any = None) -> Self:
        """Learn what is normal.

        Parameters
        ----------
        normal : series
            At least 100 samples, and best twenty cycles or more. It may have gaps and several channels.
        y
            Accepted for scikit-learn's sake, and unused.

        Returns
        -------
        self
        """
        samples, layout = unpack(normal, "the normal record")
        centre, spread = _units(samples)
        self.normal_, _, self.threshold_ = self._learned(_scaled(samples, centre, spread), len(samples) // _APART)
        self.centre_, self.spread_, self.layout_ = centre, spread, layout
        return self

    def scores(self, y: Series, history: Series | None = None) -> Array | pd.Series:
        """Score each sample: 0 is ordinary, and higher is odder.

        Parameters
        ----------
        y : series
            The signal, with the normal record's channels and step. If the detector is not fitted, or was fitted to
            this very signal, each stretch is compared with the rest, and no normal record is needed.
        history : series, optional
            What came just before `y` in a stream. The windows across the border are then scored too.

        Returns
        -------
        ndarray or Series of shape (samples,)
            A Series on the signal's times if `y` is a pandas object. A sample that is missing scores NaN.
        """
        findings = self.findings(y, history)
        return findings.scores if isinstance(y, pd.Series | pd.DataFrame) else findings.scores.to_numpy(copy=True)

    def anomalies(self, y: Series, history: Series | None = None, *, top: int | None = None) -> pd.DataFrame:
        """List the stretches whose score passes the threshold, the oddest first.

        Parameters
        ----------
        y, history
            As in `scores`.
        top : int, optional
            List up to so many of the oddest stretches instead, whether they pass the threshold or not.

        Returns
        -------
        DataFrame
            `start`, `end` (the last sample) and `peak`, as times or else as positions; the peak's `score`; and the
            `channel` and the `aspect`, such as "shape", that are the oddest there.
        """
        return self.findings(y, history, top=top).stretches

    def findings(self, y: Series, history: Series | None = None, *, top: int | None = None) -> Findings:
        """Compute the scores and the anomalies at once, as a result that prints and plots.

        Parameters
        ----------
        y, history, top
            As in `anomalies`.

        Returns
        -------
        Findings
        """
        top, is_fitted = None if top is None else check_count("top", top), hasattr(self, "normal_")
        if not is_fitted and history is not None:
            raise InputError("A stream needs a normal record. Fit the detector first.")
        samples, layout = self._read(y, "the signal") if is_fitted else unpack(y, "the signal")
        values = _scaled(samples, *((self.centre_, self.spread_) if is_fitted else _units(samples)))
        is_own = not is_fitted or (history is None and np.array_equal(values, self.normal_.record, equal_nan=True))
        with one_blas_thread():
            normal, scores, threshold = (
                self._against_itself(values) if is_own else self._against_normal(values, history)
            )
        names = (self.layout_ if is_fitted else layout).columns
        signal = pd.DataFrame(samples, layout.times(len(samples)), list(names) or None)
        total = pd.Series(np.where(np.isnan(samples).all(axis=1), np.nan, scores.total), signal.index, name="score")
        found = stretches_above(scores.total, threshold) if top is None else oddest(scores.total, threshold, top)
        stretches = stretch_table(signal, total, found, [normal.lenses[index] for index in scores.leading[found[:, 2]]])
        return Findings(signal, total, stretches, threshold, normal.rate, 0 if is_own else len(normal.record))

    def save(self, path: PathLike) -> None:
        """Write the detector, with its normal record, for `phasecast.load`.

        Parameters
        ----------
        path : str or Path
            The file to write or replace.
        """
        check_is_fitted(self)
        write_model(self, path)

    def _check_learned(self) -> None:
        shape = self.normal_.record.shape[1:]
        require_shapes("a detector", centre=(self.centre_, shape), spread=(self.spread_, shape))

    def _learned(self, record: Array, apart: int, **options: float) -> tuple[Normal, Scores, float]:
        rate = check_real("false_alarm_rate", self.false_alarm_rate, at_least=1e-12, at_most=0.01)
        with one_blas_thread():
            learned = Normal.learned(record, apart, as_seed(self.random_state), self.n_jobs, **options)
        if not learned:
            raise InputError("Gaps break nearly every window of the record. Give a fuller stretch, or resample it.")
        normal, own = learned
        threshold = threshold_for(own.total[~np.isnan(record).all(axis=1)], rate)
        return replace(normal, rate=rate), own, max(threshold, normal.noise_score)

    def _against_normal(self, values: Array, history: Series | None) -> tuple[Normal, Scores, float]:
        past, context = values[:0], self.normal_.context
        if history is not None and len(history):
            past = self._read(history, "the history")[0]
            past = _scaled(past[max(len(past) // context - 1, 0) * context :], self.centre_, self.spread_)
        return (
            self.normal_,
            self.normal_.scores(np.concatenate([past, values]), self.n_jobs, len(past)),
            self.threshold_,
        )

    def _against_itself(self, values: Array) -> tuple[Normal, Scores, float]:
        """A first look finds the odd stretches. The rest is then the normal record for a second."""
        apart = len(values) // _APART_UNCHECKED
        is_suspect = suspects(self._learned(values, apart, usual=_USUAL_UNCHECKED)[1].total)
        normal, own, threshold = self._learned(np.where(is_suspect[:, None], np.nan, values), apart)
        return normal, normal.completed(own, values, apart, self.n_jobs), threshold

    def _read(self, series: Series, name: str) -> tuple[Array, Layout]:
        samples, layout = unpack(series, name, self.layout_)
        check_same_step(layout, self.layout_, len(samples), name)
        return in_order(samples, layout.columns, self.layout_.columns, len(self.centre_), name), layout


def _units(samples: Array) -> tuple[Array, Array]:
    """The centre and the spread of a record that can be learned."""
    check_count("The number of channels", samples.shape[1], maximum=MAX_CHANNELS)
    if (count := min(np.count_nonzero(~np.isnan(samples), axis=0))) < MIN_SAMPLES:
        raise InputError(f"The record has {count} samples in a channel, and the minimum is {MIN_SAMPLES}.")
    centre, spread = centre_and_spread(samples)
    # A constant channel has no scale of its own, and any change of it is odd.
    return centre, np.where(spread > 0, spread, 1e-6 * np.where(centre == 0, 1, np.abs(centre)))


def _scaled(samples: Array, centre: Array, spread: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.clip((samples - centre) / spread, -_FAR, _FAR)
