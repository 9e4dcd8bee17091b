"""Classifying series by their conceptors at several time scales, or by the conceptor of each class."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted

from phasecast.base.arrays import Array
from phasecast.base.checks import check_count, check_real
from phasecast.base.errors import InputError
from phasecast.base.files import PathLike
from phasecast.base.model_file import storable, write_model
from phasecast.base.parallel import one_blas_thread
from phasecast.base.seeds import Seed, as_seed
from phasecast.base.series import Layout, Series, in_order, unpack
from phasecast.conceptor.classes import ClassConceptors, ClassMoments, joined_moments
from phasecast.conceptor.examples import Examples
from phasecast.conceptor.features import Encoder
from phasecast.conceptor.signals import Signal

MAX_CHANNELS = 200
_APERTURE, _SHARING = 1.5, 0.7  # where only the other is given
_CLASS_TEMPERATURE = 4.0  # the classes' conceptors give a likelihood that is far too sure of itself


@storable("ConceptorClassifier", "encoder columns moments examples")
@dataclass(repr=False, eq=False, kw_only=True)
class ConceptorClassifier(ClassifierMixin, BaseEstimator):
    """Classifies whole series, which may differ in length and have several channels.

    Small layers of units read each series at several time scales. Their conceptors and firing rates, with quantiles of
    the series' parts, go to a kernel ridge regression. The features of each series are kept, so `partial_fit` adds
    series and classes without the old data.

    Parameters
    ----------
    aperture, sharing : float, optional
        Giving either selects Jaeger's method instead: a series goes to the class whose own conceptors reject the least
        of it. That is less accurate, but keeps only each class's moments. The aperture, 1.5 unless given, is relative
        to the variation within a class. The sharing, from 0 to 1 and 0.7 unless given, is how much of each class's
        conceptor is the OR of all classes.
    channels_first : bool, optional
        Whether each series is (channels, samples), as in aeon and sktime, and not (samples, channels). It must be
        given where an array would otherwise have more channels than samples.
    random_state : int, Generator or None
        The seed of the units' weights.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.

    References
    ----------
    Jaeger (2014), "Controlling recurrent neural networks by conceptors", arXiv:1403.3369, section 3.12.

    Examples
    --------
    >>> waves = [np.sin(np.arange(100) / scale) for scale in (1, 1.1, 1.2, 4, 4.4, 4.8)]
    >>> classifier = pc.ConceptorClassifier().fit(waves, ["fast"] * 3 + ["slow"] * 3)
    >>> print(classifier.predict([np.sin(np.arange(120) / 4.2)]))
    ['slow']
    """

    aperture: float | None = None
    sharing: float | None = None
    channels_first: bool | None = None
    random_state: Seed = 0

    def fit(self, X: Iterable[Series], y: Any) -> Self:
        """Learn the classes, in place of any others.

        Parameters
        ----------
        X : list of series, or array of shape (series, samples) or (series, samples, channels)
            The series. Gaps at their ends are dropped, and others are interpolated.
        y : array-like of shape (series,)
            The labels: all text or all whole numbers.

        Returns
        -------
        self
        """
        return self._learn(X, y, afresh=True)

    def partial_fit(self, X: Iterable[Series], y: Any, classes: Any = None) -> Self:
        """Learn from more series, of known or new classes. The first call fixes the scaling.

        Parameters
        ----------
        X, y, classes
            `X` and `y` are as in `fit`. `classes` is accepted for scikit-learn's sake, and unused.

        Returns
        -------
        self
        """
        return self._learn(X, y, afresh=not hasattr(self, "moments_"))

    @property
    def classes_(self) -> np.ndarray:
        return np.array(self.examples_.classes if self.examples_ else list(self.moments_))

    def predict(self, X: Iterable[Series]) -> np.ndarray:
        """Predict the class of each series.

        Parameters
        ----------
        X : list of series, or array
            As in `fit`.

        Returns
        -------
        ndarray of shape (series,)
        """
        best = self._evidence(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Iterable[Series]) -> Array:
        """Estimate the probability of each of `classes_`. By default it is calibrated on left-out training series.

        Parameters
        ----------
        X : list of series, or array
            As in `fit`.

        Returns
        -------
        ndarray of shape (series, classes)
        """
        evidence = self._evidence(X)
        return special.softmax(evidence if self.examples_ else evidence / _CLASS_TEMPERATURE, axis=1)

    def decision_function(self, X: Iterable[Series]) -> Array:
        """Compute the evidence for each of `classes_` or, with two classes, for the second over the first.

        Parameters
        ----------
        X : list of series, or array
            As in `fit`.

        Returns
        -------
        ndarray of shape (series, classes), or (series,) with two classes
        """
        evidence = self._evidence(X)
        return evidence[:, 1] - evidence[:, 0] if evidence.shape[1] == 2 else evidence

    @one_blas_thread()
    def novelty(self, X: Iterable[Series]) -> Array:
        """Measure how far each series is from the known ones: about 1 for a typical member, and more for an outlier.

        Parameters
        ----------
        X : list of series, or array
            As in `fit`.

        Returns
        -------
        ndarray of shape (series,)
        """
        return self._method().novelty(self._read(X, known=True)[0])

    def save(self, path: PathLike) -> None:
        """Write the classifier for `phasecast.load`.

        Parameters
        ----------
        path : str or Path
            The file to write or replace.
        """
        check_is_fitted(self)
        write_model(self, path)

    def _learn(self, X: Iterable[Series], y: Any, afresh: bool) -> Self:
        self._options()
        series, columns = self._read(X, known=not afresh)
        labels, known = np.asarray(y), [] if afresh else self.classes_.tolist()
        if labels.shape != (len(series),) or pd.isna(labels).any():
            raise InputError(
                f"There are {len(series)} series, and each needs one label. The labels are {labels.shape}."
            )
        try:
            classes = unique_labels(labels.tolist(), *([known] if known else [])).tolist()
        except (TypeError, ValueError) as error:
            raise InputError(f"Labels must be all text or all whole numbers: {error}") from error
        encoder, moments, examples = (None, {}, None) if afresh else (self.encoder_, self.moments_, self.examples_)
        with one_blas_thread():
            if afresh and self.aperture is None and self.sharing is None:
                examples = Examples.suited_to(series, as_seed(self.random_state))
            if examples:
                examples = examples.joined(series, labels.tolist(), classes)
            else:
                encoder = encoder or Encoder.suited_to(series, as_seed(self.random_state))
                moments = joined_moments(moments, encoder, series, labels, classes)
        self.encoder_: Encoder | None = encoder
        self.moments_: ClassMoments = moments
        self.examples_: Examples | None = examples
        self.columns_: tuple[Any, ...] = columns
        return self

    def _options(self) -> tuple[float, float]:
        aperture = check_real(
            "aperture", _APERTURE if self.aperture is None else self.aperture, at_least=1e-3, at_most=1e3
        )
        return aperture, check_real(
            "sharing", _SHARING if self.sharing is None else self.sharing, at_least=0, at_most=1
        )

    def _method(self) -> Examples | ClassConceptors:
        """The classes' conceptors are made on first use, since a new class changes what all classes share."""
        check_is_fitted(self)
        if self.examples_:
            return self.examples_
        made, options = getattr(self, "_made", None), self._options()
        if made is None or made.moments is not self.moments_ or (made.aperture, made.sharing) != options:
            assert self.encoder_
            self._made = ClassConceptors(self.encoder_, self.moments_, *options)
        return self._made

    def _read(self, X: Iterable[Series], known: bool) -> tuple[list[Array], tuple[Any, ...]]:
        """Each series' samples, without the gaps that pad its ends, and the channels' names."""
        if isinstance(X, Mapping | str) or not isinstance(X, Iterable):
            raise InputError(f"X must be a list of series, not a {type(X).__name__}.")
        channels, columns = (self._method().channels, self.columns_) if known else (0, ())
        items, series = list(X.to_numpy() if isinstance(X, pd.DataFrame) else X), []
        if self.channels_first is None and not known:
            _check_orientation(items)
        for number, item in enumerate(items, 1):
            name = f"series {number}"
            if np.isscalar(item):
                raise InputError("X must be a list of series. For one series, pass [series].")
            item = np.transpose(item) if self.channels_first else item
            samples, layout = unpack(item, name, Layout("frame", False, columns))
            if not channels:
                channels = check_count("The number of channels", samples.shape[1], maximum=MAX_CHANNELS)
                columns = layout.columns
            signal = Signal.of(in_order(samples, layout.columns, columns, channels, name), name, 2)
            first, last = np.flatnonzero(signal.observed)[[0, -1]]
            series.append(signal.values[first : last + 1])
        if not series:
            raise InputError("There are no series in X.")
        return series, columns

    @one_blas_thread()
    def _evidence(self, X: Iterable[Series]) -> Array:
        return self._method().evidence(self._read(X, known=True)[0])


def _check_orientation(items: list[Series]) -> None:
    """Refuse arrays that are all wider than they are long, unless they differ in length alone."""
    shapes: set[tuple[int, ...]] = {item.shape if isinstance(item, np.ndarray) else () for item in items}
    wide = shapes and all(len(shape) == 2 and shape[0] < shape[1] for shape in shapes)
    if wide and len({shape[0] for shape in shapes}) == 1:
        rows, columns = min(shapes)
        raise InputError(
            f"A series of shape ({rows}, {columns}) would have more channels than samples. "
            "If it is (channels, samples), as in aeon and sktime, pass channels_first=True. "
            "If not, pass channels_first=False."
        )
