"""A law together with the path of its states through a record."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from phasecast.base.arrays import Array
from phasecast.dynamics.law import Law
from phasecast.dynamics.record import Record
from phasecast.dynamics.simulation import Simulator

# In standard deviations of the signal. What is fainter is the error of whoever integrated or rounded clean data.
RESOLUTION = 1e-4


@dataclass(frozen=True, eq=False)
class Fit:
    """`loss` is minus the log likelihood, with the path integrated out."""

    law: Law
    record: Record
    path: Array
    noise: Array  # a variance for each channel
    disturbance: Array  # a variance for each state variable, in a usual step
    substeps: int = 1  # of the classical Runge-Kutta scheme, as many as nearly every step needs
    loss: float = np.inf
    effort: float = 0.0  # the work of finding it, in units of about half a microsecond
    known_spread: Array | None = None  # of every state, where this path may be too short to show it

    @property
    def simulator(self) -> Simulator:
        return Simulator(self.law, self.substeps)

    @cached_property
    def spread(self) -> Array:
        if self.known_spread is not None:
            return self.known_spread
        return np.append(self.record.spread, self.path[:, self.record.channels :].std(axis=0) + 1e-150)

    @property
    def applied_disturbance(self) -> Array:
        """With none in the equations that only define a variable."""
        return np.where(np.isin(range(self.law.states), self.law.definitions), 0.0, self.disturbance)

    @property
    def noise_of_states(self) -> Array:
        """The variance that each state variable's noise would have, were it measured as well as the channels are."""
        return np.mean(self.noise / self.record.spread**2) * self.spread**2

    @property
    def is_clean(self) -> bool:
        """Whether its noise is no more than the limit of resolution."""
        return bool((self.noise < (2 * RESOLUTION * self.record.spread) ** 2).all())

    @cached_property
    def drives(self) -> Array:
        if not self.law.delay:
            return self.record.drives
        return np.concatenate([self.record.drives, self.record.delayed(self.path, self.law.delay)], axis=1)

    def moved(self, fraction: float, towards: Fit) -> Fit:
        return replace(
            self,
            law=self.law.with_parameters((1 - fraction) * self.law.parameters + fraction * towards.law.parameters),
            path=(1 - fraction) * self.path + fraction * towards.path,
            noise=self.noise * (towards.noise / self.noise) ** fraction,
            disturbance=self.disturbance * (towards.disturbance / self.disturbance) ** fraction,
        )

    def loosened(self, share: float, equations: list[int] | None = None) -> Fit:
        """With room for some equations, or all, to be off at first by a `share` of the noise's variance a step."""
        is_loose = True if equations is None else np.isin(range(self.law.states), equations)
        return replace(self, disturbance=np.maximum(self.disturbance, share * self.noise_of_states * is_loose))
