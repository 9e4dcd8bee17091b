"""What a fit leaves over, and how sure that makes its parameters."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import scipy

from phasecast.base.arrays import Array
from phasecast.dynamics.fit import Fit
from phasecast.dynamics.linearisation import Linearisation
from phasecast.numerics.normal_equations import inverse_of, least_change

LAGS = 20
_SIGNIFICANCE = 0.001  # a search that goes on in vain is cheap only if it is rare
_NEGLIGIBLE = 0.3  # of the variance that the limit of resolution allows
_FAINT_DISTURBANCE = 3e-6  # of the noise's variance: the state is then remembered for 600 samples
_DELAYED_DISTURBANCE = 3.0  # a delayed state is read from the smoothed path, whose errors then disturb the law
_DISTURBANCE_EVIDENCE = 3.0
_BLOCKS = 25


@dataclass(frozen=True, eq=False)
class Residuals:
    """`innovations` (nodes, channels) are the errors one sample ahead in standard deviations, with NaN in gaps.

    `p_value` is that of Ljung and Box's test of their autocorrelations, for the worst channel.
    """

    innovations: Array
    p_value: float
    covariance: Array

    @property
    def is_noise(self) -> bool:
        return self.p_value > _SIGNIFICANCE

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, fit: Fit) -> Residuals:
        record, rows = fit.record, Linearisation(fit).innovations()
        innovations = np.where(record.observed, rows[:, 0].reshape(record.values.shape), np.nan)
        squares, inverse = rows[:, 0] @ rows[:, 0], inverse_of(rows[:, 1:].T @ rows[:, 1:])
        p_value = min(1.0, record.channels * min(_ljung_box(each[~np.isnan(each)]) for each in innovations.T))
        freedom = max(record.count - len(inverse) - fit.law.states * len(record.stretches), record.count / 4)
        plain = cls(innovations, 1.0 if squares < _NEGLIGIBLE * freedom else p_value, inverse * squares / freedom)
        if p_value > _SIGNIFICANCE or not len(inverse):
            return plain
        # Errors that persist tell less than their number suggests, which the spread of the blocks' pulls shows.
        pulls = np.array([block[:, 0] @ block[:, 1:] for block in np.array_split(rows, _BLOCKS)]) @ inverse
        inflation = np.sqrt(np.maximum((pulls**2).sum(axis=0) / (np.diag(plain.covariance) + 1e-300), 1.0))
        return replace(plain, covariance=plain.covariance * inflation * inflation[:, None])


def autocorrelations(values: Array, lags: int) -> Array:
    centred = values - values.mean()
    return np.array([centred[lag:] @ centred[:-lag] for lag in range(1, lags + 1)]) / (centred @ centred + 1e-300)


def _ljung_box(values: Array) -> float:
    count, lags = len(values), max(min(LAGS, len(values) // 4), 1)
    statistic = count * (count + 2) * np.sum(autocorrelations(values, lags) ** 2 / (count - np.arange(1, lags + 1)))
    return float(np.nan_to_num(scipy.special.chdtrc(lags, statistic)))


@lru_cache(maxsize=1)
@np.errstate(all="ignore")
def is_deterministic(fit: Fit) -> bool:
    """Whether the record is about as likely with next to no disturbance of the law."""
    faint = (_DELAYED_DISTURBANCE if fit.law.is_delayed else _FAINT_DISTURBANCE) * fit.noise_of_states
    linear, calm = Linearisation(fit), replace(fit, disturbance=np.minimum(fit.disturbance, faint))
    smoother = linear.smoother(calm)
    rows, count = smoother.whiten(linear.forcing, linear.misfit), fit.record.count
    squares = least_change(rows.T @ rows)[1]
    misfit = count * (1 + np.log(squares / count)) if squares > count else squares  # the noise may grow to make up
    return bool((misfit + smoother.log_determinant) / 2 < fit.loss + _DISTURBANCE_EVIDENCE)
