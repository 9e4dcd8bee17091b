"""A sparse differential equation, as `discover` finds them: with any of its terms, forcing, a delay or inputs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.base.checks import check_count
from phasecast.base.errors import InputError
from phasecast.base.model_file import require_shapes, storable
from phasecast.dynamics.fit import Fit
from phasecast.dynamics.fitting import improve, sharpened
from phasecast.dynamics.integrator import ESCAPED
from phasecast.dynamics.record import Record, drives_of
from phasecast.dynamics.simulation import Simulator
from phasecast.laws.clock import forcing_period
from phasecast.laws.following import followed
from phasecast.laws.outline import Outline
from phasecast.laws.scouting import Scout
from phasecast.laws.stored import StoredFit
from phasecast.laws.tracking import futures, track, weights_at
from phasecast.models.protocol import Model, Predictor, Profile
from phasecast.models.recordings import Recordings

MIN_SAMPLES, _MOST_CHANNELS = 150, 5
_SEARCHED, _SEARCHED_IF_CLEAN, _FITTED = 3000, 2100, 9000  # values
_MOST_SEARCHED = 1200  # samples
_FEWEST_BY_DEFAULT = 1000  # values. On fewer, the search would take most of the time of a fit
_CONTEXT, _CLEAN_CONTEXT, _LEAST_HISTORY = 200, 50, 20
_SAMPLES_A_PERIOD = 60  # finer sampling is thinned
_FAR_ZERO = 1e3  # standard deviations: a zero so far off is no part of the law


@storable("law predictor", "stored zero spread period stride is_exact")
@dataclass(frozen=True, eq=False)
class LawPredictor(Predictor):
    """The law is in the user's units, `(values - zero) * spread`, and reads every `stride`-th sample."""

    stored: StoredFit
    zero: Array
    spread: Array
    period: float
    stride: int
    is_exact: bool  # it leaves only noise

    def __post_init__(self) -> None:
        shape = (self._fit.record.channels + self._fit.law.variables.inputs,)
        check_count("stride", self.stride)
        require_shapes("the law", zero=(self.zero, shape), spread=(self.spread, shape))

    @property
    def _fit(self) -> Fit:
        return self.stored.fit

    @cached_property
    def _sees_state(self) -> bool:
        law = self._fit.law
        return self._fit.is_clean and law.states == self._fit.record.channels and not forcing_period(law)

    @property
    def _leaves_only_noise(self) -> bool:
        return self.is_exact

    @property
    def _run_cost(self) -> float:
        return 4.0

    @property
    def _memory(self) -> int:
        return self._fit.simulator.memory(1.0)

    @property
    def context(self) -> int:
        return self._memory + (
            0 if self._sees_state else (_CLEAN_CONTEXT if self._fit.is_clean else _CONTEXT) * self.stride
        )

    @property
    def min_history(self) -> int:
        return self._memory + (0 if self._sees_state else _LEAST_HISTORY * self.stride - 1)

    def forecast(self, histories: Array, horizon: int) -> Array:
        return self.forecast_with_exog(histories, np.empty((len(histories), horizon, 0)))

    @np.errstate(all="ignore")
    def forecast_with_exog(self, histories: Array, exog: Array) -> Array:
        fit, ages, drives = self._followed(histories, exog)
        states = fit.path.reshape(len(histories), len(ages), -1)
        paths = Simulator(fit.law, self._fit.substeps).run(states, drives, ages.astype(np.float64))
        return np.concatenate([self._scaled(paths), exog], axis=2)

    @np.errstate(all="ignore")
    def _runs(self, histories: Array, exog: Array, count: int, rng: np.random.Generator) -> Array | None:
        if self._sees_state:  # it has no filter
            return None
        fit, ages, drives = self._followed(histories, exog)
        ends, known = range(len(ages) - 1, len(fit.path), len(ages)), np.zeros((len(fit.law.parameters),) * 2)
        each = [drives[number % len(drives)] for number in range(len(histories))]
        runs = np.concatenate(list(futures(fit, known, ends, each, count, rng)))[:, :, : len(fit.noise)]
        runs += np.sqrt(self._fit.noise * weights_at(self._fit, runs)) * rng.standard_normal(runs.shape)
        return self._scaled(runs).reshape(len(histories), count, *runs.shape[1:])

    def _followed(self, histories: Array, exog: Array) -> tuple[Fit, Indices, Array]:
        """The law's path through the histories, the ages of a history's nodes, and the drives of the horizon."""
        fit, signals, (count, known, _) = self._fit, self._fit.record.channels, histories.shape
        values = (histories[:, :, :signals] - self.zero[:signals]) * self.spread[:signals]
        inputs = (np.hstack([histories[:, :, signals:], exog]) - self.zero[signals:]) * self.spread[signals:]
        cubics = _cubics(inputs)
        ages = np.arange(known)[:: 1 if self._sees_state else self.stride][::-1]
        nodes, size = known - 1 - ages, count * len(ages)
        times, firsts = np.tile(nodes * 1.0, count), np.tile(nodes == nodes[0], count)
        seen, drives = values[:, nodes].reshape(size, signals), cubics[:, nodes].reshape(size, exog.shape[2], 4)
        record = Record(times, seen, drives, firsts, np.ones(seen.shape), fit.record.spread)
        fit = replace(fit, record=record, path=seen) if self._sees_state else followed(fit, record, self.period)
        steps = np.arange(exog.shape[1], dtype=np.float64)
        return fit, ages, drives_of(steps, np.ones(len(steps)), cubics[: count if exog.size else 1, known - 1 : -1])

    def _scaled(self, paths: Array) -> Array:
        signals = self._fit.record.channels
        paths = paths[:, :, :signals] / self.spread[:signals] + self.zero[:signals]
        paths[np.logical_or.accumulate(~(np.abs(paths) < ESCAPED).all(axis=2), axis=1)] = np.nan
        return paths

    def __str__(self) -> str:
        law = self._fit.law
        traits = [", forced"] * bool(forcing_period(law)) + [f", delay {law.delay:.1f}"] * law.is_delayed
        return f"law of {len(law.entries)} terms" + "".join(traits)


@dataclass(frozen=True)
class SparseLaw(Model):
    """Searches the start of the longest recording for the terms, and fits them to more of it."""

    family, takes_exog, variation_weight = "law", True, 0.0
    period: float = 40.0
    is_clean: bool = False
    budget: float = 1.0

    def cost(self, samples: int, channels: int) -> float:
        return 400.0

    @np.errstate(all="ignore")
    def fit(self, data: Recordings) -> list[Predictor]:
        zero, spread = _units(data)
        stride = 1 if data.exog else max(min(int(self.period / _SAMPLES_A_PERIOD), data.length // _MOST_SEARCHED), 1)
        nodes = min((_SEARCHED_IF_CLEAN if self.is_clean else _SEARCHED) // data.signals, _MOST_SEARCHED)
        record = _record(data, zero, spread, stride, nodes)
        if record.count < MIN_SAMPLES * data.signals or data.channels > _MOST_CHANNELS or not record.spread.all():
            raise InputError(
                f"A law needs one recording of {MIN_SAMPLES * 4 // 3 + 1} samples, of at most {_MOST_CHANNELS} "
                "channels that all vary."
            )
        scout = Scout(Outline.of(record).without_long_gaps(), self.budget)
        search = scout.explore()
        if not (search.best.law.entries and search.score < scout.outline.loss):
            raise InputError("No equations describe the record better than a smooth random curve does.")
        return [LawPredictor(_stored(search.best), zero, spread, scout.outline.period, stride, scout.is_exact)]

    def candidates(self, profile: Profile) -> list[Model]:
        return [SparseLaw(profile.period, profile.is_clean, profile.budget)]

    def _by_stage(self, profile: Profile) -> dict[str, list[Model]]:
        noisy = "noisy law" if profile.channels > 1 else "noisy law of one channel"
        stages = ["driven law"] if profile.has_exog else ["law", noisy]
        is_offered = (profile.is_flow or profile.has_exog) and profile.length * profile.channels >= _FEWEST_BY_DEFAULT
        return dict.fromkeys(
            stages if is_offered and profile.channels <= _MOST_CHANNELS else [], self.candidates(profile)
        )

    @np.errstate(all="ignore")
    def _refit(self, data: Recordings, validated: dict[int, Any]) -> dict[int, Predictor]:
        known: LawPredictor = validated[0]
        if known.stored.fit.is_clean:  # more samples would add no digit
            return {0: known}
        record = _record(data, known.zero, known.spread, known.stride, _FITTED // data.signals)
        fit = improve(track(known.stored.fit, record, known.period)[0])
        return {0: replace(known, stored=_stored(fit)) if np.isfinite(fit.loss) else known}


def _stored(fit: Fit) -> StoredFit:
    return StoredFit.of(sharpened(fit) if fit.is_clean else fit)


def _units(data: Recordings) -> tuple[Array, Array]:
    """A law is sparse in the user's own coordinates, since centring turns one product into four terms."""
    if data.zero is None or data.spread is None:
        return np.zeros(data.channels), np.ones(data.channels)
    is_usual = (data.spread > 1e-6) & (data.spread < 1e6)
    return np.where(np.abs(data.zero) < _FAR_ZERO, data.zero, 0.0), np.where(is_usual, data.spread, 1.0)


def _cubics(inputs: Array) -> Array:
    """Of inputs (..., inputs) that are one step early. Each is held through the step that leads to its sample."""
    return np.pad(inputs[..., None], [(0, 0)] * inputs.ndim + [(0, 3)])


def _record(data: Recordings, zero: Array, spread: Array, stride: int, nodes: int) -> Record:
    """The first nodes of the longest recording, so that a fold and all of the data share their clock."""
    part = data.longest
    values = (data.values[part] - zero) * spread
    signals = np.where(data.observed[part, None], values[:, : data.signals], np.nan)
    kept = np.arange(data.observed[part].argmax(), len(values), stride)[:nodes]
    return Record.of(kept.astype(np.float64), signals[kept], _cubics(values[kept, data.signals :])).measured()
