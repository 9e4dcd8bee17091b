"""The states that a law keeps, and whether it returns to them."""

import numpy as np

from phasecast.base.arrays import Array
from phasecast.dynamics.expression import derivative, evaluate, variable
from phasecast.dynamics.law import Law

_STARTS, _STEPS = 400, 80
_REACH = 3.0  # Newton's method starts up to this many ranges from the middle of the path
_SAME, _FAR = 1e-4, 100.0  # in ranges
_DELAY_NODES = 60


class Equilibria:
    """The fixed points of a law under constant `inputs`, around a `path`. Time stands still, so forcing has no part."""

    def __init__(self, law: Law, inputs: Array, path: Array) -> None:
        self.law, self.inputs = law, inputs
        self.middle, self.range = (path.max(axis=0) + path.min(axis=0)) / 2, np.ptp(path, axis=0) + 1e-300

    def _values(self, points: Array, by: range | None = None) -> Array:
        """The right-hand sides (points, states), or their derivatives (points, states, states) `by` some variables."""
        variables, parameters = [*points.T, 0.0, 0.0, *self.inputs, *points.T], self.law.parameters
        formulas = [derivative(f, variable(at)) for f in self.law.formulas for at in by] if by else self.law.formulas
        values = np.array([evaluate(each, variables, parameters) + 0 * points[:, 0] for each in formulas]).T
        return values.reshape(len(points), self.law.states, -1) if by else values

    @np.errstate(all="ignore")
    def points(self) -> Array:
        """Those that Newton's method finds from many starts, in order."""
        law, rng = self.law, np.random.default_rng(0)
        reach = _REACH * rng.random((_STARTS, 1)) * self.range
        points = np.vstack([np.zeros(law.states), self.middle + reach * rng.uniform(-1, 1, (_STARTS, law.states))])
        for _ in range(_STEPS):
            errors = (self._values(points) - law.is_map * points) / self.range
            jacobian = self._values(points, range(law.states)) + self._values(points, law.variables.delayed)
            jacobian = (jacobian - law.is_map * np.eye(law.states)) * self.range / self.range[:, None]
            is_sound = np.isfinite(jacobian).all(axis=(1, 2)) & np.isfinite(errors).all(axis=1)
            points, errors, jacobian = points[is_sound], errors[is_sound], jacobian[is_sound]
            steps = (np.linalg.pinv(jacobian) @ errors[:, :, None])[:, :, 0]
            points = points - self.range * steps / np.maximum(np.abs(steps).max(axis=1, keepdims=True), 1)
        is_still = np.abs(errors).max(axis=1) <= 1e-9 * np.abs(jacobian).max(axis=(1, 2)) + 1e-30
        is_near = (np.abs(points - self.middle) < _FAR * self.range).all(axis=1)
        distinct: list[Array] = []
        for point in points[is_still & is_near & (np.abs(steps).max(axis=1) < _SAME / 100)]:
            if all((np.abs(point - other) > _SAME * self.range).any() for other in distinct):
                distinct.append(np.where(np.abs(point) < 1e-10 * self.range, 0.0, point))
        return np.array(sorted(distinct, key=tuple)).reshape(-1, law.states)

    @np.errstate(all="ignore")
    def eigenvalues(self, point: Array) -> Array:
        """Of the linearised law, the least stable first. With a delay, they are its leading characteristic roots."""
        law, states = self.law, self.law.states
        matrix = self._values(point[None], range(states))[0]
        if law.is_delayed:
            # The past as a polynomial through Chebyshev's nodes (Breda, Maset and Vermiglio 2005).
            nodes = np.cos(np.linspace(0, np.pi, _DELAY_NODES))
            basis = np.polynomial.chebyshev.chebvander(nodes, _DELAY_NODES - 1)
            slopes = basis[:, :-1] @ np.polynomial.chebyshev.chebder(np.eye(_DELAY_NODES)) @ np.linalg.inv(basis)
            present, matrix = matrix, np.kron(2 * slopes / law.delay, np.eye(states))
            matrix[:states] = 0.0
            matrix[:states, :states], matrix[:states, -states:] = (
                present,
                self._values(point[None], law.variables.delayed)[0],
            )
        values = np.linalg.eigvals(matrix).astype(complex)
        values.real[np.abs(values.real) < 1e-13 * np.abs(values)] = 0.0
        return values[np.argsort(-(np.abs(values) if law.is_map else values.real), kind="stable")][
            : states + law.is_delayed
        ]
