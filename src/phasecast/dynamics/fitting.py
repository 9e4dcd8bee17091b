"""Fit a law and the path of its states together, by Gauss-Newton steps through a Kalman smoother.

The variances of the noise and of the disturbances are fitted too. A wrong equation needs a large disturbance, which
costs it likelihood.
"""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from phasecast.base.arrays import Array
from phasecast.dynamics.fit import RESOLUTION, Fit
from phasecast.dynamics.linearisation import Linearisation
from phasecast.numerics.normal_equations import least_change

_LEAST_DISTURBANCE = 1e-8  # of the noise's variance: the state is then remembered for 10,000 samples
_ROUNDS, _FAILURES, _STALLS, _LOOSENINGS = 30, 4, 3, 6
# Changes in the log likelihood. The steps leave out its determinant, so it may suffer a small setback on the way.
_SETTLED, _SETBACK = 0.1, 2.0
_FAR_OFF = 1.5  # the mean square of the innovations, in their variances
_DAMPING = 1e-11

Learns = Literal["path", "variances", "law"]


class _Step(NamedTuple):
    scored: Fit  # the fit with its loss
    ahead: Fit
    promise: float  # the gain that the change in the parameters should bring


@np.errstate(all="ignore")
def improve(fit: Fit, rounds: int = _ROUNDS, bar: float = np.inf, learns: Learns = "law") -> Fit:
    """The fit at the nearest optimum, or sooner if its loss will not come below `bar`.

    It `learns` the path alone, the variances too, or also the law's parameters.
    """
    best, trial, effort = replace(fit, loss=np.inf), fit, 0.0
    pace, failures, stalls = _Pace(len(fit.disturbance) + len(fit.noise)), 0, 0
    for done in range(rounds):
        linear = Linearisation(trial, is_frozen=learns != "law")
        scored, ahead, promise = _step(linear, pace, learns, may_loosen=not done and learns != "path")
        gain, effort = best.loss - scored.loss, effort + linear.effort + trial.path.size / 2
        if not gain > -_SETBACK:
            failures += 1 if best.loss < bar else 2
            if failures > _FAILURES or not np.isfinite(best.loss):
                break
            trial = best.moved(0.3, trial)
            pace.directions[:] = 0.0
            continue
        best, trial, failures = scored, ahead, max(failures - 0.5, 0)
        # Where the law is only an approximation, the last digits of the loss are not worth their rounds.
        settled = max(_SETTLED, 1e-4 * fit.record.count * min(np.max(best.disturbance / best.noise_of_states) * 100, 1))
        stalls = stalls + 1 if gain < settled else 0
        is_hopeless = done > 1 and best.loss - 3 * promise - 6 * abs(gain) > bar
        if (promise < settled and abs(gain) < settled) or stalls > _STALLS or is_hopeless:
            break
    return replace(best, effort=effort)


class _Pace:
    """The variances move by their excess to a power, which doubles for as long as they keep their direction."""

    def __init__(self, count: int) -> None:
        self.powers, self.directions = np.ones(count), np.zeros(count)

    def adjusted(self, fit: Fit, excess: Array) -> Fit:
        wishes, states = np.log(np.nan_to_num(excess, nan=1.0).clip(1e-6, 1e6)), len(fit.disturbance)
        self.powers = np.where(wishes * self.directions > 0, 2 * self.powers, self.powers / 4).clip(1, 16)
        self.directions = np.sign(wishes)
        factors = np.exp(np.clip(self.powers * wishes, np.minimum(wishes, -3), np.maximum(wishes, 2)))
        fit = replace(fit, noise=np.maximum(fit.noise * factors[states:], (RESOLUTION * fit.record.spread) ** 2))
        return replace(fit, disturbance=fit.disturbance * factors[:states]).loosened(_LEAST_DISTURBANCE)


def _step(linear: Linearisation, pace: _Pace, learns: Learns, may_loosen: bool) -> _Step:
    fit = replace(linear.fit, substeps=linear.substeps)
    failed = _Step(replace(fit, loss=np.inf), fit, 0.0)
    for attempt in range(1, _LOOSENINGS + 1):
        smoother = linear.smoother(fit)
        innovations = smoother.whiten(linear.forcing, linear.misfit)
        normal = innovations.T @ innovations
        if not np.isfinite(normal).all():
            return failed
        change, squares = least_change(normal, _DAMPING)
        smoothed = smoother.smooth(linear.forcing @ np.append(1.0, change), linear.misfit)
        ahead = fit if learns == "path" else pace.adjusted(fit, smoothed.excess)
        # To force the path on to a law that is far off would throw it away from the data.
        if not may_loosen or attempt == _LOOSENINGS or squares < _FAR_OFF * fit.record.count:
            break
        fit = replace(fit, disturbance=np.maximum(ahead.disturbance, fit.disturbance))
    loss = float(normal[0, 0] + smoother.log_determinant) / 2
    if not (np.isfinite(loss) and np.abs(smoothed.states).max() < 1e100):
        return failed
    law = fit.law.with_parameters(fit.law.parameters + change) if learns == "law" else fit.law
    return _Step(
        replace(fit, loss=loss), replace(ahead, law=law, path=fit.path + smoothed.states), (normal[0, 0] - squares) / 2
    )
