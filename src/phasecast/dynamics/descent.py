"""Fit a flow to a stretch of observations by Levenberg-Marquardt steps on its filter's innovations.

The innovations do not depend on how the hidden variables are scaled or mixed, so the fit cannot cheat by shrinking
them.
"""

from dataclasses import dataclass, replace

import numpy as np

from phasecast.base.arrays import Array
from phasecast.dynamics.flow import MAX_PRECISION, Filtered, Flow
from phasecast.dynamics.starts import regress_field, whiten_hidden
from phasecast.numerics.monomials import monomials

_FIRST_DAMPING = 1e-2
_SETTLED, _SETTLED_IF_ROUGH = 2e-5, 2e-4  # the gain of a step after which no other is taken
_SETTLING = 120  # at most this many first samples, in which the filter finds the state, are not scored


@dataclass(frozen=True, eq=False)
class Scored:
    """A flow and its `loss`: the logarithm of a typical innovation, as a likelihood with its scale left free."""

    flow: Flow
    loss: float
    filtered: Filtered
    residuals: Array
    weights: Array


class Descent:
    """Improves one flow. `power` is 2 for Gaussian noise; clean data wants less, since a few errors dwarf the rest."""

    def __init__(self, flow: Flow, power: float, rounds: int = 0, is_rough: bool = False) -> None:
        self.flow, self.power, self.is_rough = flow, power, is_rough
        self.loss, self.damping, self.rounds = np.inf, _FIRST_DAMPING, rounds

    def improve(self, observed: Array, steps: int, tune_filter: bool = False, may_sharpen: bool = True) -> Descent:
        """Take up to `steps` steps on `observed`."""
        with np.errstate(all="ignore"):
            fit = self._score(self.flow, observed)
            if np.isfinite(fit.loss) and self.rounds:
                fit = self._whiten(fit, observed)
                fit = self._sharpen(fit, observed) if may_sharpen else fit
                fit = self._tune_filter(fit, observed) if tune_filter else fit
            self.damping, self.rounds = min(self.damping, _FIRST_DAMPING), self.rounds + 1
            for _ in range(steps if np.isfinite(fit.loss) else 0):
                earlier, fit = fit, self._step(fit, observed)
                if earlier.loss - fit.loss < (_SETTLED_IF_ROUGH if self.is_rough else _SETTLED):
                    break
        self.flow, self.loss = fit.flow, fit.loss
        return self

    def _score(self, flow: Flow, observed: Array) -> Scored:
        filtered = flow.filter(observed, is_rough=self.is_rough)
        scored = ~np.isnan(filtered.innovations)
        scored[: min(len(observed) // 5, _SETTLING)] = False
        residuals, variances = np.where(scored, filtered.innovations, 0.0).ravel(), filtered.variances.ravel()
        sizes, scored = np.abs(residuals) / np.sqrt(variances), scored.ravel()
        typical = ((sizes**self.power).sum() / scored.sum()) ** (1 / self.power)
        loss = float(np.log(typical + 1e-300) + np.log(variances) @ scored / (2 * scored.sum()))
        weights = scored / np.sqrt(variances * (sizes + 0.3 * typical) ** (2 - self.power))
        return Scored(flow, loss if np.isfinite(loss) else np.inf, filtered, residuals, weights)

    def _step(self, fit: Scored, observed: Array) -> Scored:
        flow, weights = fit.flow, fit.weights
        jacobian = flow.filter(observed, True, self.is_rough).gradients.reshape(len(weights), -1) * weights[:, None]
        normal = jacobian.T @ jacobian
        if not np.isfinite(normal).all() or not normal.any():
            return fit
        curvatures, directions = np.linalg.eigh(normal)

        def moved(change: Array) -> Scored:
            coefficients = flow.coefficients + change.reshape(flow.coefficients.shape)
            return self._score(replace(flow, coefficients=coefficients), observed)

        for _ in range(6):
            penalty = self.damping * curvatures.mean()
            inverse = directions / (np.abs(curvatures) + penalty) @ directions.T
            change = inverse @ (jacobian.T @ (fit.residuals * weights))
            trial = moved(change)
            if np.isfinite(trial.loss):
                # The valley is curved: a second step with the same Jacobian returns to its floor.
                corrected = moved(change + inverse @ (jacobian.T @ (trial.residuals * weights) - penalty * change))
                trial = min(trial, corrected, key=lambda each: each.loss)
            if trial.loss < fit.loss:
                self.damping = max(self.damping / 5, 1e-17)
                return trial
            self.damping *= 6
        return fit

    def _whiten(self, fit: Scored, observed: Array) -> Scored:
        """The same flow in whitened hidden variables, on which the damping and the disturbance act evenly."""
        flow, path = fit.flow, fit.filtered.path[len(observed) // 5 :: 3]
        if flow.states == flow.channels or not np.isfinite(path).all():
            return fit
        white = whiten_hidden(path, flow.channels)
        mixing = np.linalg.lstsq(monomials(path, 1), white)[0][1:]
        coefficients, _ = regress_field(white, monomials(path, flow.degree) @ flow.coefficients.T @ mixing, flow.degree)
        other = self._score(replace(flow, coefficients=coefficients), observed)
        return other if other.loss < fit.loss + 0.3 / self.power**4 else fit

    def _sharpen(self, fit: Scored, observed: Array) -> Scored:
        """Integrate more finely until the integrator's error is well below the model's."""
        flow, states = fit.flow, fit.filtered.path[len(observed) // 5 :: 8]
        while flow.precision < MAX_PRECISION:
            finer = replace(flow, precision=flow.precision + 1)
            error = np.mean(np.nan_to_num(np.abs(finer.run(states, 2) - flow.run(states, 2))))
            if error < max(np.exp(fit.loss - 1.5), 1e-13):
                break
            flow = finer
        return fit if flow is fit.flow else self._score(flow, observed)

    def _tune_filter(self, fit: Scored, observed: Array) -> Scored:
        """The most likely of a few disturbances: it falls as the flow comes right, and the filter trusts it more."""
        others = (replace(fit.flow, disturbance=fit.flow.disturbance * factor) for factor in (4, 1 / 4, 1 / 30))
        return min(fit, *(self._score(flow, observed) for flow in others), key=lambda each: each.loss)
