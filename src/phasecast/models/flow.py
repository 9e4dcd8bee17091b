"""A polynomial differential equation, with hidden variables where needed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.errors import InputError
from phasecast.base.model_file import storable
from phasecast.dynamics.flow import Filtered, Flow
from phasecast.dynamics.identification import MAX_COEFFICIENTS, MIN_SAMPLES, Identification
from phasecast.models.protocol import Model, Predictor, Profile
from phasecast.models.recordings import Recordings
from phasecast.numerics.draws import correlated_normals
from phasecast.numerics.monomials import monomial_count

_CONTEXT = 300
_DEGREES, _PLAIN_DEGREES = (2, 3, 5), 2  # the others are tried after sparse laws, which cost less and often end it
# The variables and the degree of flows with hidden variables. One more than the system has opens a way out of many
# local minima, and so does another seed.
_HIDDEN_SHAPES = ((3, 2), (3, 2), (4, 2), (4, 2), (3, 3), (4, 2), (5, 2), (3, 2))
_FIELDS = ("coefficients", "degree", "channels", "disturbance", "noise", "stride", "precision")


@storable("flow", **{name: f"flow.{name}" for name in _FIELDS})
@dataclass(frozen=True, eq=False)
class FlowPredictor(Predictor):
    """Integrates a flow from the state that its filter finds in each history."""

    flow: Flow
    _leaves_only_noise: bool = False

    @classmethod
    def from_record(cls, **fields: Any) -> FlowPredictor:
        return cls(Flow(**fields))

    @property
    def context(self) -> int:
        return 1 if self.flow.sees_whole_state else _CONTEXT * self.flow.stride

    @property
    def min_history(self) -> int:
        return max(self.context // 6, 1)

    def forecast(self, histories: Array, horizon: int) -> Array:
        if self.flow.sees_whole_state:
            return self._by_sample.run(histories[:, -1], horizon)
        return self._by_sample.run(np.array([each.path[-1] for each in self._filtered(histories)]), horizon)

    def _runs(self, histories: Array, exog: Array, count: int, rng: np.random.Generator) -> Array:
        if self.flow.sees_whole_state:
            starts = histories[:, -1].repeat(count, axis=0)
        else:
            filtered = self._filtered(histories)
            starts = np.vstack([each.path[-1] + correlated_normals(each.covariance, count, rng) for each in filtered])
        runs = self._by_sample.disturbed_runs(starts, exog.shape[1], rng)
        runs += np.sqrt(self.flow.noise) * rng.standard_normal(runs.shape)
        return runs.reshape(len(histories), count, *runs.shape[1:])

    def _filtered(self, histories: Array) -> list[Filtered]:
        return [self.flow.filter(each) for each in histories[:, :: -self.flow.stride][:, :_CONTEXT][:, ::-1]]

    @cached_property
    def _by_sample(self) -> Flow:
        flow = self.flow
        return replace(
            flow, coefficients=flow.coefficients / flow.stride, disturbance=flow.disturbance / flow.stride, stride=1
        )

    def __str__(self) -> str:
        hidden = self.flow.states - self.flow.channels
        words = f"differential equation of degree {self.flow.degree} in {self.flow.states} variables"
        return words + (f", {hidden} hidden" if hidden else "")


@dataclass(frozen=True)
class FlowModel(Identification, Model):
    """Identifies a flow in the longest recording."""

    family, variation_weight = "flow", 0.0

    def cost(self, samples: int, channels: int) -> float:
        size = self.states**2 * monomial_count(self.states, self.degree)
        if self.states == channels:
            return 110 + size
        return (190 + 2.4 * size) * (0.7 + 0.3 * channels) * (1.6 if self.noise else 1.0)

    def fit(self, data: Recordings) -> list[Predictor]:
        stride = self.stride(data.longest.stop - data.longest.start)
        record = _longest_record(data, stride)
        # Where all variables are observed, a sparse law is still to be tried, and may do better than a close likeness.
        is_last = self.states > data.channels
        flows = self.identify(record, stride)
        return [FlowPredictor(flow, is_last and self.leaves_only_noise(flow, record)) for flow in flows]

    def candidates(self, profile: Profile) -> list[Model]:
        return _observed_flows(profile) + _hidden_flows(profile)

    def _by_stage(self, profile: Profile) -> dict[str, list[Model]]:
        observed, hidden = (_observed_flows(profile), _hidden_flows(profile)) if profile.is_flow else ([], [])
        plain, rich = observed[:_PLAIN_DEGREES], observed[_PLAIN_DEGREES:]
        return {
            **dict.fromkeys(["equations", "noisy equations"], plain),
            **dict.fromkeys(["higher equations", "noisy higher equations"], rich),
            **dict.fromkeys(["hidden equations", "noisy hidden equations"], hidden),
        }

    def _refit(self, data: Recordings, validated: dict[int, Any]) -> dict[int, Predictor]:
        return {
            variant: FlowPredictor(self.polish(each.flow, _longest_record(data, each.flow.stride), variant > 0))
            for variant, each in validated.items()
        }


def _observed_flows(profile: Profile) -> list[Model]:
    """Flows in the observed variables alone, by rising degree."""
    states = profile.channels
    degrees = [degree for degree in _DEGREES if states * monomial_count(states, degree) <= MAX_COEFFICIENTS]
    return [_flow(profile, states, degree, 0) for degree in degrees if states > 1]


def _hidden_flows(profile: Profile) -> list[Model]:
    shapes = enumerate(_HIDDEN_SHAPES)
    return [
        _flow(profile, states, degree, attempt) for attempt, (states, degree) in shapes if states > profile.channels
    ]


def _flow(profile: Profile, states: int, degree: int, attempt: int) -> Model:
    noise = 0.0 if profile.is_clean else max(profile.noise, 1e-4)
    return FlowModel(states, degree, profile.period, noise, attempt % 2 == 1, profile.seed + attempt)


def _longest_record(data: Recordings, stride: int) -> Array:
    """Every `stride`-th sample of the longest recording, with NaN in its gaps."""
    part = data.longest
    record = np.where(data.observed[part, None], data.values[part], np.nan)
    if np.count_nonzero(data.observed[part]) < MIN_SAMPLES:
        raise InputError(f"A differential equation needs one recording of at least {MIN_SAMPLES * 4 // 3 + 1} samples.")
    return record[::stride]
