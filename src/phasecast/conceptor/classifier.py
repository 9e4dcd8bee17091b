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
from phasecast.base.model_file import require_shapes, storable, write_model
from phasecast.base.parallel import one_blas_thread
from phasecast.base.seeds import Seed, as_seed
from phasecast.base.series import Series, unpack
from phasecast.conceptor.algebra import Conceptor
from phasecast.conceptor.features import Encoder
from phasecast.conceptor.signals import Signal, in_order

MAX_CHANNELS = 200
_RHYTHM_LENGTH = 100  # samples at which a rhythm is as well measured as a course
_LEAST_VARIANCE = 1e-6


@storable("class moments")
@dataclass(frozen=True, eq=False)
class Moments:
    """All that is kept of a class: the count, mean and covariance of its vectors."""

    count: int
    mean: Array
    covariance: Array

    def __post_init__(self) -> None:
        require_shapes("a class", covariance=(self.covariance, (len(self.mean),) * 2))

    @classmethod
    def of(cls, vectors: Array) -> "Moments":
        centred = vectors - vectors.mean(axis=0)
        return cls(len(vectors), vectors.mean(axis=0), centred.T @ centred / len(vectors))

    def joined(self, other: "Moments") -> "Moments":
        share, shift = other.count / (self.count + other.count), other.mean - self.mean
        within = (1 - share) * self.covariance + share * other.covariance
        between = share * (1 - share) * np.outer(shift, shift)
        return Moments(self.count + other.count, self.mean + share * shift, within + between)


@dataclass(frozen=True)
class _Gate:
    """‖(z − mean) whitening‖² is what NOT of a class's conceptor lets through of the vector z."""

    mean: Array
    whitening: Array
    log_volume: float
    typical: float  # that quantity for a new member of the class


@storable("ConceptorClassifier")
class ConceptorClassifier(ClassifierMixin, BaseEstimator):
    """Classifies whole series, which may differ in length and have several channels.

    A series goes to the class whose conceptor rejects the least of it, allowing for the conceptor's size. Only each
    class's moments are kept, so `partial_fit` adds series and classes without the old data.

    Parameters
    ----------
    aperture : against the typical variation within a class. Raise it for many clean series, and lower it for few.
    sharing : from 0 to 1, how much of each class's conceptor is the OR of all classes. It steadies small classes.
    """

    def __init__(self, *, aperture: float = 1.0, sharing: float = 0.3, random_state: Seed = 0) -> None:
        self.aperture = aperture
        self.sharing = sharing
        self.random_state = random_state

    def fit(self, X: Iterable[Series], y: Any) -> Self:
        """Learn from a list of series, or an array (series, samples) or (series, samples, channels), and labels."""
        return self._learn(X, y, afresh=True)

    def partial_fit(self, X: Iterable[Series], y: Any, classes: Any = None) -> Self:
        """Learn from more series, of known or new classes. `classes` is not needed. The first call fixes the scaling."""
        return self._learn(X, y, afresh=not hasattr(self, "moments_"))

    @property
    def classes_(self) -> np.ndarray:
        return np.array(list(self.moments_))

    def predict(self, X: Iterable[Series]) -> np.ndarray:
        """The class of each series."""
        best = self._evidence(X).argmax(axis=1)
        return self.classes_[best]

    def decision_function(self, X: Iterable[Series]) -> Array:
        """The evidence for each of `classes_` or, with two classes, for the second over the first."""
        evidence = self._evidence(X)
        return evidence[:, 1] - evidence[:, 0] if evidence.shape[1] == 2 else evidence

    def novelty(self, X: Iterable[Series]) -> Array:
        """How far each series is from the nearest class. It is about 1 for a member; above 3 it fits no class."""
        rejected, gates = self._rejected(X)
        return (rejected / [gate.typical for gate in gates]).min(axis=1)

    def save(self, path: PathLike) -> None:
        """Write the classifier for `phasecast.load`."""
        check_is_fitted(self)
        write_model(self, path)

    def _learn(self, X: Iterable[Series], y: Any, afresh: bool) -> Self:
        self._options()
        series, columns = self._read(X, known=not afresh)
        labels, moments = np.asarray(y), {} if afresh else dict(self.moments_)
        if labels.shape != (len(series),) or pd.isna(labels).any():
            raise InputError(f"There are {len(series)} series, and each needs one label. The labels are {labels.shape}.")
        try:
            classes = unique_labels(labels.tolist(), *([list(moments)] if moments else [])).tolist()
        except (TypeError, ValueError) as error:
            raise InputError(f"Labels must be all text or all whole numbers: {error}") from error
        with one_blas_thread():
            encoder = Encoder.suited_to(series, as_seed(self.random_state)) if afresh else self.encoder_
            vectors = np.array([encoder.encode(samples) for samples in series])
            for label in classes:
                if (members := labels == label).any():
                    new = Moments.of(vectors[members])
                    moments[label] = moments[label].joined(new) if label in moments else new
        self.encoder_: Encoder = encoder
        self.columns_: tuple[Any, ...] = columns
        self.moments_: dict[Any, Moments] = {label: moments[label] for label in classes}
        return self

    def _options(self) -> tuple[float, float]:
        aperture = check_real("aperture", self.aperture, at_least=1e-3, at_most=1e3)
        return aperture, check_real("sharing", self.sharing, at_least=0, at_most=1)

    def _read(self, X: Iterable[Series], known: bool) -> tuple[list[Array], tuple[Any, ...]]:
        """Each series' samples, without the gaps that pad its ends, and the channels' names."""
        if isinstance(X, Mapping | str) or not isinstance(X, Iterable):
            raise InputError(f"X must be a list of series, not a {type(X).__name__}.")
        channels, columns = (self.encoder_.course.channels, self.columns_) if known else (0, ())
        series = []
        for number, item in enumerate(X.to_numpy() if isinstance(X, pd.DataFrame) else X, 1):
            name = f"series {number}"
            if np.isscalar(item):
                raise InputError("X must be a list of series. For one series, pass [series].")
            samples, layout = unpack(item, name)
            if not channels:
                channels = check_count("The number of channels", samples.shape[1], maximum=MAX_CHANNELS)
                columns = layout.columns
            signal = Signal.of(in_order(samples, layout.columns, columns, channels, name), name, 2)
            first, last = np.flatnonzero(signal.observed)[[0, -1]]
            series.append(signal.values[first : last + 1])
        if not series:
            raise InputError("There are no series in X.")
        return series, columns

    def _evidence(self, X: Iterable[Series]) -> Array:
        rejected, gates = self._rejected(X)
        return -(rejected + np.array([gate.log_volume for gate in gates])) / 2

    def _rejected(self, X: Iterable[Series]) -> tuple[Array, list[_Gate]]:
        check_is_fitted(self)
        with one_blas_thread():
            vectors = np.array([self.encoder_.encode(samples) for samples in self._read(X, known=True)[0]])
            gates = self._gates()
            return np.array([(((vectors - gate.mean) @ gate.whitening) ** 2).sum(axis=1) for gate in gates]).T, gates

    def _gates(self) -> list[_Gate]:
        """Made on first use after learning, since a new class changes what all classes share."""
        aperture, sharing = options = self._options()
        moments, known_options, gates = getattr(self, "_made", (None, None, []))
        if moments is self.moments_ and known_options == options:
            return gates
        classes, split = list(self.moments_.values()), self.encoder_.course_size
        total = sum(members.count for members in classes)
        pooled = np.sum([members.count / total * members.covariance for members in classes], axis=0)
        course, rhythm = (max(part.mean(), _LEAST_VARIANCE) for part in np.split(np.diag(pooled), [split]))
        rhythm *= max((_RHYTHM_LENGTH / self.encoder_.length) ** 3, 0.1)
        unit = np.sqrt(np.where(np.arange(len(pooled)) < split, course, rhythm))
        gates = []
        for members in classes:
            blend = (1 - sharing) * members.covariance + sharing * pooled
            negation = ~Conceptor.from_correlation(blend / np.outer(unit, unit), aperture)
            strengths = np.maximum(negation.strengths, 1e-12)
            whitening = aperture * negation.axes.T * np.sqrt(strengths) / unit[:, None]
            # Members look nearer than new series would, by their own pull on the class.
            seen = float(np.sum((members.covariance if members.count > 2 else pooled) @ whitening * whitening))
            pull = min(seen * ((1 - sharing) / members.count + sharing / total), 0.8)
            gates.append(_Gate(members.mean, whitening, -np.log(strengths).sum(), max(seen / (1 - pull), 1.0)))
        self._made = self.moments_, options, gates
        return gates
