"""Classes of vectors, known by their moments, and what NOT of each one's conceptor lets through of a new vector."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.model_file import require_shapes, storable
from phasecast.conceptor.algebra import Conceptor


@storable("class moments", "count mean covariance")
@dataclass(frozen=True, eq=False)
class Moments:
    """All that is kept of a class: the count, mean and covariance of its vectors."""

    count: int
    mean: Array
    covariance: Array

    def __post_init__(self) -> None:
        require_shapes("a class", covariance=(self.covariance, (len(self.mean),) * 2))

    @classmethod
    def of(cls, vectors: Array) -> Moments:
        centred = vectors - vectors.mean(axis=0)
        return cls(len(vectors), vectors.mean(axis=0), centred.T @ centred / len(vectors))

    def joined(self, other: Moments) -> Moments:
        share, shift = other.count / (self.count + other.count), other.mean - self.mean
        within = (1 - share) * self.covariance + share * other.covariance
        between = share * (1 - share) * np.outer(shift, shift)
        return Moments(self.count + other.count, self.mean + share * shift, within + between)


@dataclass(frozen=True)
class Gate:
    """A class's conceptor, ready to judge vectors."""

    mean: Array
    whitening: Array
    log_volume: float
    typical: float  # what is rejected of a new member of the class

    def rejected(self, vectors: Array) -> Array:
        """aperture² zᵀ ¬C z for each row, with z measured from the class's mean."""
        return (((vectors - self.mean) @ self.whitening) ** 2).sum(axis=1)

    def evidence(self, vectors: Array) -> Array:
        """As ¬C = (I + aperture² R)⁻¹, this is a normal log-likelihood, less a constant that all classes share."""
        return -(self.rejected(vectors) + self.log_volume) / 2


def pooled_covariance(classes: Sequence[Moments]) -> Array:
    """The covariance within the classes, whose conceptor is an OR of theirs."""
    return np.average([members.covariance for members in classes], 0, [members.count for members in classes])


def make_gates(classes: Sequence[Moments], variances: Array, aperture: float, sharing: float) -> list[Gate]:
    """Each class's conceptor, with `sharing` of the others in it, on coordinates scaled by `variances`."""
    pooled, total, unit = pooled_covariance(classes), sum(members.count for members in classes), np.sqrt(variances)
    gates = []
    for members in classes:
        blend = (1 - sharing) * members.covariance + sharing * pooled
        negation = ~Conceptor.from_correlation(blend / np.outer(unit, unit), aperture)
        strengths = np.maximum(negation.strengths, 1e-12)
        whitening = aperture * negation.axes.T * np.sqrt(strengths) / unit[:, None]
        # Members look nearer than new vectors would, by their own pull on the class. This leaves one out.
        seen = float(np.sum((members.covariance if members.count > 2 else pooled) @ whitening * whitening))
        shift = members.count / max(members.count - 1, 1)
        pull = min(shift * seen * ((1 - sharing) / members.count + sharing / total), 0.99)
        typical = max(shift**2 * seen / (1 - pull), 1.0)
        gates.append(Gate(members.mean, whitening, -np.log(strengths).sum(), typical))
    return gates
