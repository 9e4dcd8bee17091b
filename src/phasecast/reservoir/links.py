"""A reservoir's recurrent weights."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from phasecast.base.arrays import Array, Indices
from phasecast.base.errors import InputError
from phasecast.base.model_file import require_shapes, storable
from phasecast.reservoir.update import Sparse, growth_rate

_POWER_STEPS = 300


@storable("links", "starts sources weights")
@dataclass(frozen=True, eq=False)
class Links:
    """A square matrix in compressed rows: unit i hears `sources[starts[i]:starts[i + 1]]` with those `weights`."""

    starts: Indices
    sources: Indices
    weights: Array

    def __post_init__(self) -> None:
        count = int(self.starts[-1])
        require_shapes("the links", sources=(self.sources, (count,)), weights=(self.weights, (count,)))
        in_order = self.units > 0 and self.starts[0] == 0 and (np.diff(self.starts) >= 0).all()
        if not in_order or ((self.sources < 0) | (self.sources >= self.units)).any():
            raise InputError("A link refers to a unit that does not exist.")

    @classmethod
    def from_matrix(cls, matrix: Array | sparse.sparray) -> Links:
        """From a dense or sparse square matrix, whose row i holds the weights into unit i."""
        rows = sparse.csr_array(matrix, dtype=np.float64)
        if rows.shape[0] != rows.shape[1]:
            raise InputError(f"The recurrent weights must be a square matrix, not one of shape {rows.shape}.")
        return cls(rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data.copy())

    @property
    def units(self) -> int:
        return len(self.starts) - 1

    @property
    def matrix(self) -> sparse.csr_array:
        return sparse.csr_array((self.weights, self.sources, self.starts), shape=(self.units, self.units))

    @cached_property
    def packed(self) -> Sparse:
        """The form that kernels take. Only a pure ring uses the cycle: rows of equal length predict better."""
        weights, units = self.weights.astype(np.float64), np.arange(self.units)
        if np.array_equal(self.starts[:-1], units) and np.array_equal(self.sources, np.roll(units, 1)):
            return Sparse(weights, np.zeros(1, np.uint32), np.zeros(0, np.uint32), np.zeros(0))
        return Sparse(np.zeros(self.units), self.starts.astype(np.uint32), self.sources.astype(np.uint32), weights)

    def scaled(self, factor: float) -> Links:
        return replace(self, weights=self.weights * factor)

    def spectral_radius(self) -> float:
        """The largest eigenvalue's modulus, to about 1%.

        Power iteration is used because the eigenvalues of a random matrix crowd the rim of a disc, where ARPACK
        takes longer than the rest of a fit.
        """
        return growth_rate(self.packed, np.random.default_rng(0).standard_normal(self.units), _POWER_STEPS)
