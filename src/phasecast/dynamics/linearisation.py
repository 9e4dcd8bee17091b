"""A law near a path, as a linear state-space model.

Each step is integrated from the path's own state, so a poor law cannot lose the data, and all steps run side by side.
"""

from collections.abc import Sequence

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.dynamics.fit import Fit
from phasecast.dynamics.integrator import runge_kutta
from phasecast.dynamics.law import Entry
from phasecast.dynamics.simulation import advance, precise_scheme
from phasecast.dynamics.smoother import Smoother

MAX_SUBSTEPS = 32
# The sensitivities come from the classical scheme, which may be off by this share of the noise, or of a usual change.
# The states come from the eighth-order one, which is then far better.
_OF_NOISE, _OF_CHANGE = 0.3, 0.02
_FINEST = 1e-5  # standard deviations. The eighth-order scheme is then as good as any data
_RARE = 0.002  # so few steps do not set the substeps of a simulation
_EARLY = 3.0  # about e: a step with no error and this much more variance is as likely as a usual one
_LOST = 1e3  # standard deviations
_OVERHEAD = 1000  # the fixed effort of a pass


class Linearisation:
    """How the innovations depend on the path and, unless it `is_frozen`, on the parameters and on `trials`."""

    def __init__(self, fit: Fit, trials: Sequence[Entry] = (), is_frozen: bool = False) -> None:
        law, path, record, states = fit.law, fit.path, fit.record, fit.law.states
        changes = np.where(record.lasts[:, None], 0.0, np.roll(path, -1, axis=0) - path)
        self.fit, self.increments = fit, np.einsum("tk,tk->k", changes, changes) / len(path) + 1e-300
        own = 1 + states + (0 if is_frozen else len(law.parameters))
        self.bundles = np.zeros((len(path), states, own + len(trials)))
        self.effort, self.substeps = _OVERHEAD + self.bundles.size / 20, 1
        self._integrate(tuple(trials))

        self.forcing = np.array(self.bundles[:, :, states:])
        self.forcing[:, :, 0] = self.bundles[:, :, 0] - path - changes
        is_near = np.abs(self.forcing[:, :, 0]) @ (1 / fit.spread) < _LOST
        # A step that the law cannot take counts as one of a random walk.
        self.is_free = ~(is_near & np.isfinite(np.einsum("tik->t", self.bundles[:, :, :own])))
        self.forcing[self.is_free | record.lasts] = 0.0
        self.is_early = self.is_free & np.isnan(fit.drives[:, -1, 0])
        self.forcing[self.is_free & ~self.is_early, :, 0] = -changes[self.is_free & ~self.is_early]
        self.bundles[self.is_free, :, 1 : 1 + states] = np.eye(states)
        self.misfit = record.values - path[:, : record.channels]

    def _integrate(self, trials: tuple[Entry, ...]) -> None:
        """Fill the bundles. The steps that are not yet precise enough are done again with twice the substeps."""
        fit, law, width = self.fit, self.fit.law, self.bundles.shape[2]
        noise = np.maximum(fit.noise_of_states, (_FINEST * fit.spread) ** 2)
        tolerance = np.minimum(_OF_NOISE**2 * noise, _OF_CHANGE**2 * self.increments)
        pending, substeps = np.arange(len(fit.path)), 1

        def cross(nodes: Indices, is_precise: bool, columns: int) -> Array:
            scheme = precise_scheme(law, substeps) if is_precise or law.is_map else runge_kutta(4, substeps)
            paths, stages = np.zeros((len(nodes), 1, law.states, columns)), len(scheme.step_weights) * scheme.substeps
            self.effort += _OVERHEAD / 4 + len(nodes) * stages * (law.states * columns + law.weight) / 700
            return advance(law, scheme, fit.path[nodes], fit.drives[nodes, None], paths, trials=trials)[:, 0]

        while len(pending):
            ends = cross(pending, True, 1)[:, :, 0]
            errors = np.square(ends - cross(pending, False, 1)[:, :, 0]) @ (1 / tolerance)
            # A NaN that more substeps will not mend comes from a missing input, or a function outside its domain.
            is_done = (errors <= law.states) | (np.isnan(errors) & (substeps >= 4)) | (substeps == MAX_SUBSTEPS)
            if is_done.any():
                bundles = cross(pending[is_done], False, width)
                bundles[:, :, 0] = ends[is_done]
                self.bundles[pending[is_done]] = bundles
            if np.count_nonzero(~np.isnan(errors)) > _RARE * len(fit.path):
                self.substeps = substeps
            pending, substeps = pending[~is_done], 2 * substeps

    def smoother(self, fit: Fit) -> Smoother:
        """With the variances of `fit`."""
        record = fit.record
        disturbances = np.multiply.outer(record.steps / record.usual_step, fit.applied_disturbance)
        disturbances[self.is_free] = self.increments
        # Before a delay has passed, the path goes as it likes, at about what the law costs elsewhere in likelihood.
        disturbances[self.is_early] = _EARLY * (fit.noise_of_states + fit.disturbance)
        return Smoother(record, self.bundles, disturbances, fit.noise, self.fit.spread**2)

    def innovations(self) -> Array:
        """Column 0 plus the others times a change in the parameters gives the innovations after that change."""
        return self.smoother(self.fit).whiten(self.forcing, self.misfit)
