"""Fit a law and the path of its states together, by Gauss-Newton steps through a Kalman smoother.

The variances of the noise and of the disturbances are fitted too. A wrong equation needs a large disturbance, which
costs it likelihood.
"""

from dataclasses import replace
from typing import Literal

import numpy as np

from phasecast.base.arrays import Array
from phasecast.dynamics.fit import RESOLUTION, Fit
from phasecast.dynamics.linearisation import Linearisation
from phasecast.numerics.normal_equations import least_change

_LEAST_DISTURBANCE = 1e-8  # of the noise's variance: the state is then remembered for 10,000 samples
_LEAST_WITH_DELAY = 0.01  # the delayed state is read from the path, whose own errors then disturb the law
_LEAST_MAP_NOISE = 0.03  # of the disturbance: far below it, the data could no longer call the noise back
_ROUNDS, _FAILURES, _STALLS, _LOOSENINGS = 30, 4, 3, 5
# Changes in the log likelihood. The steps leave out its determinant, so it may suffer a small setback on the way.
_SETTLED, _SETBACK = 0.1, 2.0
_FAR_OFF = 1.5  # the mean square of the innovations, in their variances
_DAMPINGS = 1e-11, 1e-7  # Marquardt's: the least, and that after a first failure
_SHORTENING = 0.4  # of a step, for each recent failure
_MOST_EARLY = 0.4  # of the record may precede its delay; one that grew longer would escape being tested
_MOST_EFFORT = 40  # for each state and node, on a law that is still behind: one that takes more is stiff
_SETTLING = 1.0, 1e-2, 0.0, 0.0  # the disturbance of each round, as a share of the noise
_SHARPENINGS, _SHARPER, _SHARPENING_ROUNDS = 2, 0.03, 4
_REACH = 10.0  # standard deviations that a state may move in one step

Learns = Literal["path", "variances", "parameters", "law"]


@np.errstate(all="ignore")
def improve(fit: Fit, rounds: int = _ROUNDS, bar: float = np.inf, learns: Learns = "law") -> Fit:
    """The fit at the nearest optimum, or sooner if its loss will not come below `bar`.

    It `learns` the path alone, the variances too, the law's parameters too, or the whole law with both.
    """
    pace, damping = _Pace(len(fit.disturbance) + len(fit.noise), learns), _DAMPINGS[0]
    is_frozen = learns in ("path", "variances")
    here = _Position.first(Linearisation(fit, is_frozen=is_frozen), pace)
    effort, failures, stalls = here.effort, 0.0, 0
    for done in range(1, rounds if np.isfinite(here.fit.loss) else 0):
        ahead, promise = here.step(damping, pace)
        ahead = here.fit.moved(_SHORTENING ** np.ceil(failures), ahead) if failures else ahead
        there = _Position(Linearisation(ahead, is_frozen=is_frozen), ahead)
        gain, effort = here.fit.loss - there.fit.loss, effort + there.effort
        if effort > _MOST_EFFORT * (fit.path.size + 1000) and min(here.fit.loss, there.fit.loss) > bar:
            break
        if not gain > -_SETBACK:
            failures, damping = failures + 1, max(100 * damping, _DAMPINGS[1])
            pace.directions[:] = 0.0
            if failures > (_FAILURES if here.fit.loss - promise < bar else 1):
                break
            continue
        here, failures, damping = there, max(failures - 1, 0), max(damping / 10, _DAMPINGS[0])
        # Where the law is only an approximation, the last digits of the loss are not worth their rounds.
        roughness = min(100 * np.max(here.fit.disturbance / here.fit.noise_of_states), 1.0)
        settled = max(_SETTLED, 1e-4 * fit.record.count * roughness)
        stalls = stalls + 1 if gain < settled else 0
        is_hopeless = done > 1 and here.fit.loss - 3 * here.promise - 6 * abs(gain) > bar
        if (here.promise < settled and abs(gain) < settled and not failures) or stalls > _STALLS or is_hopeless:
            break
    return replace(here.fit, effort=effort)


def settled(fit: Fit) -> Fit:
    """The most likely path near a rough one. No step is refused, so no stretch depends on another."""
    for share in _SETTLING:
        linear = Linearisation(loose := fit.loosened(share), is_frozen=True)
        moves = linear.smoother(loose).smooth(linear.forcing[:, :, 0], linear.misfit).states
        fit = replace(fit, path=fit.path + np.nan_to_num(moves).clip(-fit.spread, fit.spread))
    return fit


def sharpened(fit: Fit) -> Fit:
    """A fit to clean data, beyond the resolution of a search. Each digit is worth two more Lyapunov times."""
    for _ in range(_SHARPENINGS):
        finer = replace(fit, noise=fit.noise * _SHARPER**2, disturbance=fit.disturbance * _SHARPER**2)
        finer = improve(finer, _SHARPENING_ROUNDS, learns="parameters")
        innovations = Linearisation(finer, is_frozen=True).innovations()
        if not np.median(np.abs(innovations)) < 1:
            break
        fit = finer
    return fit


class _Position:
    """A fit with its loss, and the normal equations for a step from it."""

    def __init__(self, linear: Linearisation, fit: Fit) -> None:
        self.linear, self.smoother = linear, linear.smoother(fit)
        self.effort = linear.effort + fit.path.size / 2
        innovations = self.smoother.whiten(linear.forcing, linear.misfit)
        self.normal, self.squares, loss = innovations.T @ innovations, np.inf, np.inf
        is_sound = np.isfinite(fit.law.parameters).all() and not (
            len(self.normal) > 1 and linear.is_early.mean() > _MOST_EARLY
        )
        if is_sound and np.isfinite(self.normal).all():
            self.squares = least_change(self.normal, _DAMPINGS[0])[1]
            loss = (
                float(np.nan_to_num(self.normal[0, 0] + self.smoother.log_determinant, nan=np.inf, posinf=np.inf)) / 2
            )
        self.fit = replace(fit, substeps=linear.substeps, loss=loss)

    @classmethod
    def first(cls, linear: Linearisation, pace: _Pace) -> _Position:
        """With more disturbance if the law is far off: to force the path on to it would throw it from the data."""
        position = cls(linear, linear.fit)
        for _ in range(0 if pace.is_still else _LOOSENINGS):
            if not _FAR_OFF * linear.fit.record.count < position.squares < np.inf:
                break
            disturbance = np.maximum(position.step(_DAMPINGS[0], pace)[0].disturbance, position.fit.disturbance)
            position = cls(linear, replace(position.fit, disturbance=disturbance))
        return position

    @property
    def promise(self) -> float:
        """The gain that a full step in the parameters should bring."""
        return float(self.normal[0, 0] - self.squares) / 2

    def step(self, damping: float, pace: _Pace) -> tuple[Fit, float]:
        change, squares = least_change(self.normal, damping)
        smoothed = self.smoother.smooth(self.linear.forcing @ np.append(1.0, change), self.linear.misfit)
        law = self.fit.law.with_parameters(self.fit.law.parameters + change) if len(change) else self.fit.law
        path = self.fit.path + np.nan_to_num(smoothed.states).clip(-_REACH * self.fit.spread, _REACH * self.fit.spread)
        return replace(pace.adjusted(self.fit, smoothed.excess), law=law, path=path), (self.normal[0, 0] - squares) / 2


class _Pace:
    """The variances move by their excess to a power, which doubles for as long as they keep their direction."""

    def __init__(self, count: int, learns: Learns) -> None:
        self.powers, self.directions, self.is_still = np.ones(count), np.zeros(count), learns in ("path", "parameters")

    def adjusted(self, fit: Fit, excess: Array) -> Fit:
        if self.is_still:
            return fit
        wishes, states = np.log(np.nan_to_num(excess, nan=1.0).clip(1e-6, 1e6)), len(fit.disturbance)
        self.powers = np.where(wishes * self.directions > 0, 2 * self.powers, self.powers / 4).clip(1, 16)
        self.directions = np.sign(wishes)
        factors = np.exp(np.clip(self.powers * wishes, np.minimum(wishes, -3), np.maximum(wishes, 2)))
        fit = replace(fit, noise=np.maximum(fit.noise * factors[states:], (RESOLUTION * fit.record.spread) ** 2))
        fit = replace(fit, disturbance=fit.disturbance * factors[:states])
        if fit.law.is_map:
            fit = replace(fit, noise=np.maximum(fit.noise, _LEAST_MAP_NOISE * fit.disturbance[: len(fit.noise)]))
        return fit.loosened(_LEAST_WITH_DELAY if fit.law.is_delayed else _LEAST_DISTURBANCE)
