"""Classifying series by the conceptor of each class (after Jaeger 2014, section 3.12)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from phasecast.base.arrays import Array
from phasecast.conceptor.evidence import Gate, Moments, make_gates, pooled_covariance
from phasecast.conceptor.features import Encoder

_RHYTHM_LENGTH = 100  # samples at which a rhythm is as well measured as a course
_LEAST_VARIANCE = 1e-6
_STEP_OPTIONS = 10.0, 0.1  # aperture and sharing: a class has many more steps than series

ClassMoments = dict[Any, tuple[Moments, Moments]]  # for each label, of whole series and of single steps


@dataclass(frozen=True, eq=False)
class ClassConceptors:
    """Each class has a conceptor for whole series and one for single steps, and needs only its moments for them."""

    encoder: Encoder
    moments: ClassMoments
    aperture: float
    sharing: float

    @property
    def channels(self) -> int:
        return len(self.encoder.centre)

    def evidence(self, series: Sequence[Array]) -> Array:
        """The less a class's conceptors reject of a series, allowing for their size, the higher."""
        steps, lengths = np.concatenate([self.encoder.steps(x) for x in series]), np.array([len(x) for x in series])
        (whole_gates, step_gates), vectors = self._gates, _vectors(self.encoder, series)
        of_steps = [np.add.reduceat(gate.evidence(steps), lengths.cumsum() - lengths) / lengths for gate in step_gates]
        return np.column_stack([gate.evidence(vectors) for gate in whole_gates]) + np.column_stack(of_steps)

    def novelty(self, series: Sequence[Array]) -> Array:
        vectors = _vectors(self.encoder, series)
        return np.stack([gate.rejected(vectors) / gate.typical for gate in self._gates[0]]).min(axis=0)

    @cached_property
    def _gates(self) -> tuple[list[Gate], list[Gate]]:
        """The gates for whole series and for steps."""
        wholes, steps = zip(*self.moments.values(), strict=True)
        variances, split = np.maximum(np.diag(pooled_covariance(wholes)), _LEAST_VARIANCE), self.encoder.course_size
        variances[:split] = variances[:split].mean()
        variances[split:] = variances[split:].mean() * max((_RHYTHM_LENGTH / self.encoder.length) ** 3, 0.1)
        step_variances = np.full(len(steps[0].mean), max(np.diag(pooled_covariance(steps)).mean(), _LEAST_VARIANCE))
        return make_gates(wholes, variances, self.aperture, self.sharing), make_gates(
            steps, step_variances, *_STEP_OPTIONS
        )


def joined_moments(
    old: ClassMoments, encoder: Encoder, series: Sequence[Array], labels: np.ndarray, classes: list[Any]
) -> ClassMoments:
    """The moments of all `classes`, with these series among them."""
    moments, vectors = dict(old), _vectors(encoder, series)
    for label in classes:
        if (members := labels == label).any():
            steps = np.concatenate([encoder.steps(series[index]) for index in np.flatnonzero(members).tolist()])
            whole, step = Moments.of(vectors[members]), Moments.of(steps)
            moments[label] = (
                (old[label][0].joined(whole), old[label][1].joined(step)) if label in old else (whole, step)
            )
    return {label: moments[label] for label in classes}


def _vectors(encoder: Encoder, series: Sequence[Array]) -> Array:
    return np.array([encoder.encode(samples) for samples in series])
