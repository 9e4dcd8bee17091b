"""Conceptors and their logic (Jaeger 2014, sections 3.4 to 3.9)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import linalg

from phasecast.base.arrays import Array
from phasecast.base.checks import check_real, is_auto
from phasecast.base.errors import InputError
from phasecast.base.model_file import storable
from phasecast.base.series import Series, numbers

Aperture = float | Literal["auto"]
_ROUNDING = 1e-13  # a strength this near to 0 or 1 is 0 or 1
_TOLERANCE = 1e-6
_BLOCK_ROWS = 8192


@storable("conceptor", "matrix")
@dataclass(frozen=True, eq=False, repr=False)
class Conceptor:
    """A soft projection on the region of a reservoir's state space that a signal occupies.

    `~c`, `c & d` and `c | d` are NOT, AND and OR, for singular conceptors too. They are commutative and associative
    and obey de Morgan's laws. They are not idempotent: `c | c` is `c.with_aperture(√2)`.

    Parameters
    ----------
    matrix : ndarray of shape (units, units)
        A symmetric matrix whose eigenvalues, its strengths, lie between 0 and 1. `from_states` makes one from data.

    References
    ----------
    Jaeger (2014), "Controlling recurrent neural networks by conceptors", arXiv:1403.3369, sections 3.4 to 3.9.

    Examples
    --------
    >>> c = pc.Conceptor.from_states([[1, 0], [-1, 0]], aperture=3)  # states along the first axis
    >>> print(c.matrix.diagonal().round(3), (~c).matrix.diagonal().round(3))
    [0.9 0. ] [0.1 1. ]
    """

    matrix: Array

    def __post_init__(self) -> None:
        matrix = numbers(self.matrix, "a conceptor")
        if matrix.shape != (len(matrix),) * 2 or not np.allclose(matrix, matrix.T, rtol=0, atol=_TOLERANCE):
            raise InputError("A conceptor must be a square, symmetric matrix. Make one with Conceptor.from_states.")
        object.__setattr__(self, "matrix", (matrix + matrix.T) / 2)
        if np.abs(self._spectrum[0] - 0.5).max() > 0.5 + _TOLERANCE:
            raise InputError("A conceptor's eigenvalues must lie between 0 and 1. Make one with Conceptor.from_states.")

    @classmethod
    def from_states(cls, states: Series, aperture: Aperture = "auto") -> Conceptor:
        """Make the conceptor R (R + aperture⁻² I)⁻¹, where R is the mean of x xᵀ over the states x.

        Parameters
        ----------
        states : array-like of shape (steps, units)
            The states, without gaps.
        aperture : float or "auto"
            A direction passes where the states' amplitude along it is above 1 / aperture. "auto" is the aperture at
            which ‖C‖² grows fastest with its logarithm.

        Returns
        -------
        Conceptor
        """
        rows = numbers(states, "the states")
        if rows.ndim != 2 or np.isnan(rows).any():
            raise InputError("The states must have the shape (steps, units), and no gaps.")
        energies, axes = principal_axes(rows)
        width = best_aperture(energies) if is_auto(aperture) else check_real("aperture", aperture, above=0)
        return cls._from_axes(axes, strengths_at(energies, width))

    @classmethod
    def from_correlation(cls, correlation: Array, aperture: float) -> Conceptor:
        """Make the conceptor of a correlation matrix. That of a sum of such matrices is the OR of theirs.

        Parameters
        ----------
        correlation : ndarray of shape (units, units)
            The mean of x xᵀ over the states x.
        aperture : float
            As in `from_states`.

        Returns
        -------
        Conceptor
        """
        energies, vectors = np.linalg.eigh(correlation)
        return cls._from_axes(vectors.T, strengths_at(np.maximum(energies, 0), aperture))

    @classmethod
    def _from_axes(cls, axes: Array, strengths: Array) -> Conceptor:
        """The conceptor with these strengths along the orthonormal rows `axes`. All other directions are blocked."""
        return cls((axes.T * strengths) @ axes)

    @property
    def units(self) -> int:
        return len(self.matrix)

    @property
    def quota(self) -> float:
        """The share of the state space that it claims: the mean strength."""
        return float(self.strengths.mean())

    @cached_property
    def _spectrum(self) -> tuple[Array, Array]:
        values, vectors = np.linalg.eigh(self.matrix)
        return values[::-1], vectors.T[::-1]

    @property
    def strengths(self) -> Array:
        """The eigenvalues, largest first."""
        values = self._spectrum[0]
        return np.where(np.abs(values - 0.5) > 0.5 - _ROUNDING, values > 0.5, values)

    @property
    def axes(self) -> Array:
        """The eigenvectors, a row for each of `strengths`."""
        return self._spectrum[1]

    def with_aperture(self, factor: float) -> Conceptor:
        """Make the conceptor of the same states at another aperture: C (C + factor⁻² (I − C))⁻¹.

        Parameters
        ----------
        factor : float
            The new aperture divided by the present one.

        Returns
        -------
        Conceptor
        """
        factor, strengths = check_real("The aperture's factor", factor, at_least=1e-100, at_most=1e100), self.strengths
        return Conceptor._from_axes(self.axes, strengths / (strengths + (1 - strengths) / factor**2))

    def __invert__(self) -> Conceptor:
        return Conceptor(np.eye(self.units) - self.matrix)

    def __and__(self, other: Conceptor) -> Conceptor:
        if not isinstance(other, Conceptor):
            return NotImplemented
        if other.units != self.units:
            raise InputError(f"Conceptors of {self.units} and {other.units} units cannot be combined.")
        # (C⁻¹ + B⁻¹ − I)⁻¹ with no inverse of either. The middle factor is singular only where both vanish.
        first, second = self.matrix, other.matrix
        both = second @ linalg.pinv(first + second - first @ second, atol=_ROUNDING, rtol=0) @ first
        strengths, vectors = np.linalg.eigh((both + both.T) / 2)
        return Conceptor._from_axes(vectors.T, np.clip(strengths, 0, 1))

    def __or__(self, other: Conceptor) -> Conceptor:
        return ~(~self & ~other) if isinstance(other, Conceptor) else NotImplemented

    def __repr__(self) -> str:
        return f"Conceptor(units={self.units}, quota={self.quota:.3f})"


def principal_axes(states: Array) -> tuple[Array, Array]:
    """The eigenvalues of the mean of x xᵀ that are not rounding error, largest first, and their vectors as rows."""
    factor = states
    if len(states) > 2 * states.shape[1]:
        factor = states[:0]
        for start in range(0, len(states), _BLOCK_ROWS):  # one factorisation of all rows would copy them twice
            factor = np.asarray(np.linalg.qr(np.concatenate([factor, states[start : start + _BLOCK_ROWS]]), "r"))
    _, singular, axes = np.linalg.svd(factor, full_matrices=False)
    resolved = singular > _ROUNDING * singular[0]
    return singular[resolved] ** 2 / len(states), axes[resolved]


def strengths_at(energies: Array, aperture: float | Array) -> Array:
    """The eigenvalues of a conceptor from those of its correlation matrix."""
    return energies / (energies + np.float64(1) / aperture / aperture)


def best_aperture(energies: Array) -> float:
    """The aperture at which ‖C‖² grows fastest with its logarithm: there C is most sensitive to the states."""
    if not len(energies):
        return 1.0
    apertures = energies.max() ** -0.5 * 2 ** np.arange(-1, 16, 0.05)
    strengths = strengths_at(energies, apertures[:, None])
    return float(apertures[(strengths**2 * (1 - strengths)).sum(axis=1).argmax()])
