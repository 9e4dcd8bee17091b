"""Fit a law and the path of its states together, by Gauss-Newton steps through a Kalman smoother.

Each step is integrated from the current path, so a poor law cannot lose the data. The variances of the noise and of
the disturbances are fitted too: a wrong equation needs a large disturbance, which costs it likelihood.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from phasecast.base.arrays import Array
from phasecast.dynamics.integrator import runge_kutta
from phasecast.dynamics.law import Entry, Law
from phasecast.dynamics.record import Record
from phasecast.dynamics.simulation import Simulator, advance, precise_scheme
from phasecast.dynamics.smoother import Smoother

# In standard deviations of the signal. What is fainter is the error of whoever integrated or rounded clean data.
RESOLUTION = 1e-4
_LEAST_DISTURBANCE = 1e-8  # of the noise's variance: the state is then remembered for 10,000 samples
_SENSITIVITY_ERROR = 3e-3  # of a step's change, which is ample for the direction of a Gauss-Newton step
MAX_SUBSTEPS = 32
_OVERHEAD = 1200  # the fixed cost of a step, in the unit of effort
_ROUNDS = 30
Learns = Literal["path", "variances", "law"]
_SETTLED = 0.05  # a change in the log likelihood


@dataclass(frozen=True, eq=False)
class Fit:
    """A law and its `path` through a record. `loss` is minus the log likelihood, with the path integrated out."""

    law: Law
    record: Record
    path: Array
    noise: Array  # a variance for each channel
    disturbance: Array  # a variance for each state variable, in a usual step
    substeps: int = 1
    loss: float = np.inf
    effort: float = 0.0  # the work of finding it, in steps of one variable

    @property
    def simulator(self) -> Simulator:
        return Simulator(self.law, self.substeps)

    @cached_property
    def spread(self) -> Array:
        return np.append(self.record.spread, self.path[:, self.record.channels :].std(axis=0) + 1e-150)

    @cached_property
    def drives(self) -> Array:
        drives = self.record.drives
        if self.law.delay:
            return np.concatenate([drives, self.record.delayed(self.path, self.law.delay)], axis=1)
        return drives

    def moved(self, fraction: float, towards: Fit) -> Fit:
        def between(own: Array, other: Array) -> Array:
            return own + fraction * (other - own)

        return replace(
            towards,
            law=self.law.with_parameters(between(self.law.parameters, towards.law.parameters)),
            path=between(self.path, towards.path),
            noise=self.noise * (towards.noise / self.noise) ** fraction,
            disturbance=self.disturbance * (towards.disturbance / self.disturbance) ** fraction,
        )

    def loosened(self, share: float, equation: int | None = None) -> Fit:
        """With room for one equation, or all, to be off at first by a `share` of the noise's variance a step."""
        room = share * np.mean(self.noise / self.record.spread**2) * self.spread**2
        is_loose = True if equation is None else np.arange(self.law.states) == equation
        return replace(self, disturbance=np.maximum(self.disturbance, room * is_loose))


class Linearisation:
    """How the innovations depend on the path, the parameters, and the coefficients of `trials`, near a fit."""

    def __init__(self, fit: Fit, trials: Sequence[Entry] = (), is_frozen: bool = False) -> None:
        law, path, record, states = fit.law, fit.path, fit.record, fit.law.states
        self.fit, drives = fit, fit.drives[:, None]
        bundles = np.zeros((len(path), 1, states, 1 + states + (0 if is_frozen else len(law.parameters) + len(trials))))
        coarse = runge_kutta(1) if law.is_map else runge_kutta(4, fit.substeps)
        self.bundles = advance(law, coarse, path, drives, bundles, trials=tuple(trials))[:, 0]
        ends = advance(law, precise_scheme(law, fit.substeps), path, drives, np.zeros((len(path), 1, states, 1)))[
            :, 0, :, 0
        ]
        changes = np.where(record.lasts[:, None], 0.0, np.roll(path, -1, axis=0) - path)
        self.increments = np.einsum("tk,tk->k", changes, changes) / len(path) + 1e-300
        errors = np.square(ends - self.bundles[:, :, 0]) @ (1 / self.increments)
        self.error = float(np.sqrt(np.mean(np.fmin(errors, 1.0) * ~np.isnan(drives[:, 0, -1, 0])) / states))

        self.forcing = np.array(self.bundles[:, :, states:])
        self.forcing[:, :, 0] = ends - path - changes
        size = np.abs(self.forcing[:, :, 0]) @ (1 / fit.spread)
        # A step that the law cannot take, as before a delay has passed, says nothing of the law.
        self.is_free = ~(
            (size < 1e3) & np.isfinite(np.einsum("tik->t", self.bundles[:, :, : bundles.shape[3] - len(trials)]))
        )
        self.forcing[self.is_free | record.lasts] = 0.0
        self.bundles[self.is_free, :, 1 : 1 + states] = np.eye(states)
        width = bundles.shape[3]
        self.effort = path.size * (1 + (0.5 + len(law.atoms) / states) * fit.substeps * (width + 10) / 25) + _OVERHEAD
        self.misfit = record.values - path[:, : record.channels]

    def smoother(self, fit: Fit) -> Smoother:
        """With the variances of `fit`."""
        record, disturbance = fit.record, fit.disturbance.copy()
        disturbance[fit.law.definitions] = 0.0
        disturbances = np.multiply.outer(record.steps / record.usual_step, disturbance)
        disturbances[self.is_free] = self.increments
        return Smoother(record, self.bundles, disturbances, fit.noise, self.fit.spread**2)

    def innovations(self) -> Array:
        """Column 0 plus the others times a change in the parameters gives the innovations after that change."""
        return self.smoother(self.fit).whiten(self.forcing, self.misfit)


def inverse_of(normal: Array, ridge: float = 1e-13) -> Array:
    """The inverse of a normal matrix, whatever the units of its columns."""
    scales = 1 / np.sqrt(np.diag(normal) + 1e-300)
    return scales[:, None] * np.linalg.inv(normal * scales * scales[:, None] + ridge * np.eye(len(normal))) * scales


@np.errstate(all="ignore")
def improve(fit: Fit, rounds: int = _ROUNDS, bar: float = np.inf, learns: Learns = "law") -> Fit:
    """The fit at the nearest optimum, or sooner if its loss will not come below `bar`.

    It `learns` the path alone, the variances too, or also the law's parameters.
    """
    best, trial, effort, is_frozen = replace(fit, loss=np.inf), fit, 0.0, learns != "law"
    pace, failures, stalls = _Pace(len(fit.disturbance) + len(fit.noise)), 0, 0
    for done in range(rounds):
        linear = _linearised(trial, is_frozen)
        scored, ahead, promise = _step(linear, pace, is_frozen, may_loosen=not done and learns != "path")
        if learns == "path":
            ahead = replace(ahead, noise=fit.noise, disturbance=fit.disturbance)
        gain, effort = best.loss - scored.loss, effort + linear.effort
        if not gain > -_SETBACK:
            failures += 1
            if failures > 5 or not np.isfinite(best.loss):
                break
            trial = best.moved(0.4, trial)
            pace.reset()
            continue
        best, trial, failures = scored, ahead, max(failures - 1, 0)
        stalls = stalls + 1 if gain < _SETTLED else 0
        is_settled = promise < _SETTLED and abs(gain) < _SETTLED * (1 + pace.is_arrived * 5) and done
        if is_settled or stalls > 3 or (done > 1 and best.loss - 3 * promise - 6 * abs(gain) > bar):
            break
    return replace(best, effort=effort)


_SETBACK = 2.0  # the steps leave out the determinant, so the loss may rise a little on the way


class _Pace:
    """The variances move by their excess to a power, which doubles for as long as they keep their direction."""

    def __init__(self, count: int) -> None:
        self.powers, self.directions, self.is_arrived = np.ones(count), np.zeros(count), False

    def reset(self) -> None:
        self.directions[:] = 0.0

    def adjusted(self, fit: Fit, excess: Array) -> Fit:
        wishes, states = np.log(np.nan_to_num(excess, nan=1.0).clip(1e-6, 1e6)), len(fit.disturbance)
        self.powers = np.where(
            wishes * self.directions > 0, np.minimum(2 * self.powers, 16), np.maximum(self.powers / 4, 1)
        )
        self.directions = np.sign(wishes)
        factors = np.exp(np.clip(self.powers * wishes, np.minimum(wishes, -3), np.maximum(wishes, 2)))
        noise = np.maximum(fit.noise * factors[states:], (RESOLUTION * fit.record.spread) ** 2)
        least = _LEAST_DISTURBANCE * np.mean(noise / fit.record.spread**2) * fit.spread**2
        return replace(fit, noise=noise, disturbance=np.maximum(fit.disturbance * factors[:states], least))


def _linearised(fit: Fit, is_frozen: bool) -> Linearisation:
    linear = Linearisation(fit, is_frozen=is_frozen)
    if linear.error > 10 * _SENSITIVITY_ERROR and fit.substeps < MAX_SUBSTEPS:
        return Linearisation(replace(fit, substeps=2 * fit.substeps), is_frozen=is_frozen)
    return linear


def _step(linear: Linearisation, pace: _Pace, is_frozen: bool, may_loosen: bool) -> tuple[Fit, Fit, float]:
    """The fit with its loss, the fit after one step, and the gain that the step in the parameters promises."""
    fit = linear.fit
    for attempt in range(6):
        smoother = linear.smoother(fit)
        innovations = smoother.whiten(linear.forcing, linear.misfit)
        normal = innovations.T @ innovations
        if not np.isfinite(normal).all():
            return replace(fit, loss=np.inf), fit, 0.0
        change = -inverse_of(normal[1:, 1:], 1e-11) @ normal[1:, 0]
        promise = float(-change @ normal[1:, 0])
        smoothed = smoother.smooth(linear.forcing @ np.append(1.0, change), linear.misfit)
        adjusted = pace.adjusted(fit, smoothed.excess)
        # To force the path on to a law that is far off would throw it away from the data.
        if not may_loosen or attempt == 5 or normal[0, 0] - promise < 1.5 * fit.record.count:
            break
        fit = replace(fit, disturbance=np.maximum(adjusted.disturbance, fit.disturbance))
    loss = float(normal[0, 0] + smoother.log_determinant) / 2
    if not (np.isfinite(loss) and np.abs(smoothed.states).max() < 1e100):
        return replace(fit, loss=np.inf), fit, 0.0
    substeps = fit.substeps * 2 if linear.error > _SENSITIVITY_ERROR else fit.substeps
    substeps = substeps // 2 if linear.error < _SENSITIVITY_ERROR / 40 else substeps
    law = fit.law if is_frozen else fit.law.with_parameters(fit.law.parameters + change)
    ahead = replace(adjusted, law=law, path=fit.path + smoothed.states, substeps=min(max(substeps, 1), MAX_SUBSTEPS))
    return replace(fit, loss=loss), ahead, promise / 2
