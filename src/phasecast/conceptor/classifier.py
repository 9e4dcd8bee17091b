"""Classifying series by the conceptor of each class (after Jaeger 2014, section 3.12)."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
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
from phasecast.conceptor.evidence import Gate, Moments, make_gates, pooled_covariance
from phasecast.conceptor.features import Encoder
from phasecast.conceptor.signals import Signal

MAX_CHANNELS = 200
_RHYTHM_LENGTH = 100  # samples at which a rhythm is as well measured as a course
_LEAST_VARIANCE = 1e-6
_STEP_OPTIONS = 10.0, 0.1  # aperture and sharing: a class has many more steps than series


@storable("ConceptorClassifier", "encoder columns moments")
@dataclass(repr=False, eq=False, kw_only=True)
class ConceptorClassifier(ClassifierMixin, BaseEstimator):
    """Classifies whole series, which may differ in length and have several channels.

    Each class has a conceptor for whole series and one for single steps. A series goes to the class whose conceptors
    reject the least of it, allowing for their size. Only each class's moments are kept, so `partial_fit` adds series
    and classes without the old data.

    Parameters
    ----------
    aperture : float
        The aperture, relative to the variation within a class. Raise it for many clean series, and lower it for few.
    sharing : float
        From 0 to 1, how much of each class's conceptor is the OR of all classes. It steadies small classes.
    channels_first : bool, optional
        Whether each series is (channels, samples), as in aeon and sktime, and not (samples, channels). It must be
        given where an array would otherwise have more channels than samples.
    random_state : int, Generator or None
        The seed of the reservoirs.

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

    aperture: float = 1.5
    sharing: float = 0.7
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
        return np.array(list(self.moments_))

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
        """Measure how far each series is from the nearest class: about 1 for a typical member, and more for an outlier.

        Parameters
        ----------
        X : list of series, or array
            As in `fit`.

        Returns
        -------
        ndarray of shape (series,)
        """
        vectors = self._encode(X)[1]
        return np.stack([gate.rejected(vectors) / gate.typical for gate in self._gates()[0]]).min(axis=0)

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
        labels, moments = np.asarray(y), {} if afresh else dict(self.moments_)
        if labels.shape != (len(series),) or pd.isna(labels).any():
            raise InputError(
                f"There are {len(series)} series, and each needs one label. The labels are {labels.shape}."
            )
        try:
            classes = unique_labels(labels.tolist(), *([list(moments)] if moments else [])).tolist()
        except (TypeError, ValueError) as error:
            raise InputError(f"Labels must be all text or all whole numbers: {error}") from error
        with one_blas_thread():
            encoder = Encoder.suited_to(series, as_seed(self.random_state)) if afresh else self.encoder_
            vectors = np.array([encoder.encode(samples) for samples in series])
            for label in classes:
                if (members := labels == label).any():
                    steps = np.concatenate([encoder.steps(series[index]) for index in np.flatnonzero(members)])
                    whole, step = Moments.of(vectors[members]), Moments.of(steps)
                    old = moments.get(label)
                    moments[label] = (old[0].joined(whole), old[1].joined(step)) if old else (whole, step)
        self.encoder_: Encoder = encoder
        self.columns_: tuple[Any, ...] = columns
        self.moments_: dict[Any, tuple[Moments, Moments]] = {label: moments[label] for label in classes}
        return self

    def _options(self) -> tuple[float, float]:
        aperture = check_real("aperture", self.aperture, at_least=1e-3, at_most=1e3)
        return aperture, check_real("sharing", self.sharing, at_least=0, at_most=1)

    def _read(self, X: Iterable[Series], known: bool) -> tuple[list[Array], tuple[Any, ...]]:
        """Each series' samples, without the gaps that pad its ends, and the channels' names."""
        if isinstance(X, Mapping | str) or not isinstance(X, Iterable):
            raise InputError(f"X must be a list of series, not a {type(X).__name__}.")
        channels, columns = (self.encoder_.course.channels, self.columns_) if known else (0, ())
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
        series, vectors = self._encode(X)
        steps, lengths = np.concatenate([self.encoder_.steps(x) for x in series]), np.array([len(x) for x in series])
        whole_gates, step_gates = self._gates()
        of_steps = [np.add.reduceat(gate.evidence(steps), lengths.cumsum() - lengths) / lengths for gate in step_gates]
        return np.column_stack([gate.evidence(vectors) for gate in whole_gates]) + np.column_stack(of_steps)

    def _encode(self, X: Iterable[Series]) -> tuple[list[Array], Array]:
        check_is_fitted(self)
        series = self._read(X, known=True)[0]
        return series, np.array([self.encoder_.encode(samples) for samples in series])

    def _gates(self) -> tuple[list[Gate], list[Gate]]:
        """The gates for whole series and for steps, made on first use: a new class changes what all classes share."""
        options = self._options()
        moments, known_options, gates = getattr(self, "_made", (None, None, ([], [])))
        if moments is self.moments_ and known_options == options:
            return gates
        wholes, steps = zip(*self.moments_.values(), strict=True)
        variances, split = np.maximum(np.diag(pooled_covariance(wholes)), _LEAST_VARIANCE), self.encoder_.course_size
        variances[:split] = variances[:split].mean()
        variances[split:] = variances[split:].mean() * max((_RHYTHM_LENGTH / self.encoder_.length) ** 3, 0.1)
        step_variances = np.full(len(steps[0].mean), max(np.diag(pooled_covariance(steps)).mean(), _LEAST_VARIANCE))
        gates = make_gates(wholes, variances, *options), make_gates(steps, step_variances, *_STEP_OPTIONS)
        self._made = self.moments_, options, gates
        return gates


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
