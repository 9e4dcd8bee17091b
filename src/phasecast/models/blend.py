"""Several predictors as one."""

from dataclasses import dataclass, replace

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.base.model_file import require_shapes, storable
from phasecast.models.protocol import Predictor, forecast_signals

_LEAST_KEPT = 0.2
_NAMED = 3
_RUN_MEMBERS = 3  # their disagreement shows the error of the equations, which no one filter knows of
_RUN_SHARE = 0.05  # of the weight: equations with less do not repay their runs
_FAR = 30.0  # standard deviations
_LEADS_AT_ONCE = 20_000  # bounds the working memory


@storable("blend", "members leads weights median fallback")
@dataclass(frozen=True, eq=False)
class Blend(Predictor):
    """The weighted mean of its members' forecasts or, if `median`, their median. One that runs away drops out.

    `weights` (leads, members) holds the weights at `leads`, between which they are interpolated. A history too short
    for some members is forecast by the others, and by `fallback` if they weigh little.
    """

    members: list[Predictor]
    leads: Array
    weights: Array
    median: bool
    fallback: Predictor

    def __post_init__(self) -> None:
        require_shapes("the blend", weights=(self.weights, (len(self.leads), len(self.members))))

    @property
    def context(self) -> int:
        return max(member.context for member in self.members)

    @property
    def min_history(self) -> int:
        return max(member.min_history for member in self.members)

    @property
    def shares(self) -> Array:
        """Each member's mean weight over the leads."""
        return weights_at(np.arange(int(1.5 * self.leads[-1])), self.leads, self.weights).mean(axis=0)

    @property
    def _run_cost(self) -> float:
        return max(member._run_cost for member in self.members)

    def _for_history(self, length: int) -> Predictor:
        able = np.array([member.min_history <= length for member in self.members])
        if able.all():
            return self
        if self.shares[able].sum() < _LEAST_KEPT:
            return self.fallback
        members = [member for member, kept in zip(self.members, able, strict=True) if kept]
        return replace(self, members=members, weights=self.weights[:, able] + 1e-6)

    def forecast(self, histories: Array, horizon: int) -> Array:
        forecasts = np.empty((len(self.members), len(histories), horizon, histories.shape[2]))
        for member, forecast in zip(self.members, forecasts, strict=True):
            forecast[:] = member.forecast(histories[:, -member.context :], horizon)
        return combine(forecasts, self.leads, self.weights, self.median)

    def forecast_with_exog(self, histories: Array, exog: Array) -> Array:
        forecasts = [member.forecast_with_exog(histories[:, -member.context :], exog) for member in self.members]
        combined = combine(np.array(forecasts), self.leads, self.weights, self.median)
        if self.median or histories.shape[1] < self.fallback.min_history or not np.isnan(combined).any():
            return combined
        # Covariates far outside their record may be more than any nonlinear member can follow.
        return np.where(np.isnan(combined), self.fallback.forecast_with_exog(histories, exog), combined)

    def _runs(self, histories: Array, exog: Array, count: int, rng: np.random.Generator) -> Array | None:
        """The runs of its leading equations or, under covariates, which may lead anywhere, each member's forecast."""
        if exog.shape[2]:
            members = [each for member in self.members for each in getattr(member, "members", [member])]
            forecasts = [forecast_signals(each, histories[:, -each.context :], exog) for each in members]
            return np.stack(forecasts, axis=1) if len(members) > 1 else None
        leading = np.argsort(-self.shares, kind="stable")[: np.count_nonzero(self.shares > _RUN_SHARE)]
        members = [self.members[number] for number in leading]
        able = [member for member in members if type(member)._runs is not Predictor._runs][:_RUN_MEMBERS]
        runs = [each._runs(histories[:, -each.context :], exog, -(-count // len(able)), rng) for each in able]
        found = [each for each in runs if each is not None]
        return np.concatenate(found, axis=1) if found else None

    def __str__(self) -> str:
        if len(self.members) == 1:
            return str(self.members[0])
        leading = np.argsort(-self.shares, kind="stable")[:_NAMED]
        names = "; ".join(
            _briefly(self.members[i]) + ("" if self.median else f" ({self.shares[i]:.0%})") for i in leading
        )
        return f"{'median' if self.median else 'blend'} of {len(self.members)} models, led by {names}"


def _briefly(member: Predictor) -> str:
    """A committee within a blend goes by its first member."""
    if isinstance(member, Blend) and len(member.members) > 1:
        return f"committee of {len(member.members)}, such as a {member.members[0]}"
    return str(member)


def combine(forecasts: Array, leads: Array, weights: Array, median: bool) -> Array:
    """One forecast from the members' (members, origins, leads, channels)."""
    combined = np.empty(forecasts.shape[1:])
    for start in range(0, forecasts.shape[2], _LEADS_AT_ONCE):
        part = forecasts[:, :, start : start + _LEADS_AT_ONCE]
        ahead = np.arange(start, start + part.shape[2])
        is_median = median or len(part) == 1
        combined[:, ahead] = _median_known(part) if is_median else _mean_known(part, weights_at(ahead, leads, weights))
    return combined


def weights_at(ahead: Indices, leads: Array, weights: Array) -> Array:
    """The members' weights (len(ahead), members) at leads that are counted from 0."""
    return np.column_stack([np.interp(ahead + 1, leads, column) for column in weights.T])


def _mean_known(forecasts: Array, weights: Array) -> Array:
    """The weighted mean of the members that have not run away. However small its weight, one that has would decide."""
    sound = np.abs(forecasts) < _FAR
    if not sound.all():  # a trend goes that far too, but then most members do
        sound = np.abs(forecasts) < _FAR + 3 * np.abs(_median_known(forecasts))
    known = weights.T[:, None, :, None] * sound
    total = known.sum(axis=0)
    return (known * np.where(sound, forecasts, 0.0)).sum(axis=0) / np.where(total > 0, total, np.nan)


def _median_known(forecasts: Array) -> Array:
    """The median over the first axis of the values that are not NaN."""
    ordered, count = np.sort(forecasts, axis=0), np.count_nonzero(~np.isnan(forecasts), axis=0)[None]
    middle = np.take_along_axis(ordered, (count - 1) // 2, 0) + np.take_along_axis(ordered, count // 2, 0)
    return middle[0] / 2
