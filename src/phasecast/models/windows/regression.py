"""The predictor of every regression on a window: linear, polynomial or kernel, one step or many leads at a time."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from phasecast.base.arrays import HUGE, Array
from phasecast.base.checks import check_choice, check_count
from phasecast.base.model_file import require_shapes, storable
from phasecast.models.protocol import Predictor
from phasecast.models.windows.kernels import Basis, expand, iterate
from phasecast.numerics.monomials import monomial_count, monomial_factors


@storable("window features", "kind axes shift centres degree")
@dataclass(frozen=True, eq=False)
class Features:
    """Nonlinear functions of the point `axes` @ window + `shift`: its monomials, or bumps around `centres`."""

    kind: str  # "polynomial", "gaussian" or "matern"
    axes: Array
    shift: Array
    centres: Array = field(default_factory=lambda: np.zeros((0, 0)))  # (centres, coordinates)
    degree: int = 0
    factors: NDArray[np.uint32] | None = None  # some monomials in place of all; a local model stores them itself

    def __post_init__(self) -> None:
        check_choice("kind", self.kind, ("polynomial", "gaussian", "matern"))
        require_shapes("the features", axes=(self.axes, (len(self.shift), self.axes.shape[1])))
        if self.kind != "polynomial":
            require_shapes("the features", centres=(self.centres, (len(self.centres), len(self.shift))))

    @property
    def count(self) -> int:
        if self.factors is not None:
            return len(self.factors)
        return monomial_count(len(self.shift), self.degree) if self.kind == "polynomial" else len(self.centres)

    @cached_property
    def basis(self) -> Basis:
        factors = monomial_factors(len(self.shift), self.degree) if self.kind == "polynomial" else np.zeros((0, 2))
        factors = factors if self.factors is None else self.factors
        return Basis(factors.astype(np.uint32), np.array(self.centres.T, order="C"), self.kind == "gaussian")

    def of_points(self, points: Array, spare_columns: int = 0) -> Array:
        """A row of features for each point, followed by columns for the caller to fill."""
        rows = np.empty((len(points), self.count + spare_columns))
        expand(self.basis, np.array(points, order="C"), rows)
        return rows


_NO_FEATURES = Features("matern", np.zeros((0, 0)), np.zeros(0))


@storable("window regression", "description channels linear intercept features weights limits")
@dataclass(frozen=True, eq=False)
class WindowRegression(Predictor):
    """The next block of leads is `intercept` + `linear` @ window + `weights` @ features(window).

    Windows and blocks are flattened with the oldest sample first. Later blocks are forecast from earlier ones.
    """

    description: str
    channels: int
    linear: Array
    intercept: Array
    features: Features | None = None
    weights: Array | None = None
    limits: Array | None = None

    def __post_init__(self) -> None:
        check_count("channels", self.channels)
        block, width = (max(size // self.channels, 1) * self.channels for size in self.linear.shape)
        shapes = {"linear": (self.linear, (block, width)), "intercept": (self.intercept, (block,))}
        require_shapes("the regression", **shapes)
        if self.features is not None:
            axes = self.features.axes
            require_shapes(
                "the regression", weights=(self.weights, (block, self.features.count)), axes=(axes, (len(axes), width))
            )
        if self.limits is not None:
            require_shapes("the regression", limits=(self.limits, (2, self.channels)))

    @property
    def context(self) -> int:
        return self.linear.shape[1] // self.channels

    @cached_property
    def _arguments(self) -> tuple[Array, Array, Array, Array, Basis, Array, Array]:
        features = self.features or _NO_FEATURES
        weights = np.zeros((0, 0)) if self.features is None else self.weights
        limits = np.outer([-HUGE, HUGE], np.ones(self.channels)) if self.limits is None else self.limits
        a, b, c, d, e, f = (
            np.array(array, np.float64, order="C")
            for array in (self.linear, self.intercept, features.axes, features.shift, weights, limits)
        )
        return a, b, c, d, features.basis, e, f

    def forecast(self, histories: Array, horizon: int) -> Array:
        paths = np.empty((len(histories), self.context + horizon, self.channels))
        paths[:, : self.context] = histories[:, -self.context :]
        iterate(*self._arguments, paths.reshape(len(paths), -1))
        return paths[:, self.context :]

    def __str__(self) -> str:
        return self.description
