"""One forecast from one history that may have gaps, outliers, or an ending that can be read in two ways."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array, Indices, Mask, bridge_gaps, complete_rows
from phasecast.base.errors import InputError
from phasecast.forecast.exogenous import bring_forward
from phasecast.forecast.origin import Origin
from phasecast.forecast.preprocessing import Preprocessing
from phasecast.forecast.screening.calendar_peaks import effects
from phasecast.forecast.screening.departures import flat_run, recent_jumps
from phasecast.forecast.screening.limits import Limits, contain
from phasecast.forecast.screening.outliers import drop_outliers, outlier_jumps
from phasecast.models.protocol import Predictor, forecast_signals

_FILLED_GAPS = 20
_FARTHEST = 1e60  # squares and sums of squares must stay finite
_NUDGE = 1e-3  # of a jump: small enough to keep a nonlinear model on its attractor
_LONGEST_PADDING = 1 / 3  # of the history: a series that has been flat for longer has stopped


@dataclass(frozen=True, eq=False)
class Continuation:
    """A scaled forecast, and what had to be assumed to make it."""

    origin: Origin
    preprocessing: Preprocessing
    ahead: Array
    plain: Array  # the forecast without an undecided jump
    readings: list[Array]  # the forecasts under each reading of the ending, if it has several
    values: Array  # scaled: the history with its gaps filled and without that jump, then the covariates' future
    observed: int  # how many of its samples come before a gap or padding at its end
    predictor: Predictor  # the one that made it
    limits: Limits  # as far as the history bears them out
    gaps: int
    outliers: int
    trailing_gap: int
    jump_age: int  # how many samples ago an undecided jump began, or 0
    flat_run: int
    contained_from: int  # the first lead that was brought back into the series' range, or 0

    @property
    def history(self) -> Array:
        return self.values[: -len(self.ahead)]

    def forecast(self) -> Array:
        """In the user's units."""
        return self.restored(self.ahead)

    def bounds_for(self, values: Array) -> Array:
        # Covariates may take a system anywhere, so the course of one history shows no bound.
        is_driven = self.origin.recent.shape[1] > self.preprocessing.signals
        return self.limits.bounds if is_driven else self.limits.bounds_for(values, self.origin.recent)

    def restored(self, scaled: Array) -> Array:
        values = self.preprocessing.scaling.restore(scaled, self.preprocessing.plain(self.origin))
        values += effects(self.preprocessing.calendar_peaks, self.origin.layout, 1, values.shape)[0]
        return np.clip(values, *self.bounds_for(values))


def continue_series(
    predictor: Predictor, preprocessing: Preprocessing, origin: Origin, known: Array, name: Hashable
) -> Continuation:
    """Forecast from the origin of the recording `name`, a step for each row of covariates (steps, none or some)."""
    label = "The history" if name is None else f"The history {name!r}"
    scaling, jumps, recent = preprocessing.scaling, preprocessing.outlier_jumps, preprocessing.plain(origin)
    horizon, signals = len(known), preprocessing.signals
    complete = complete_rows(recent)
    trailing_gap = int(complete[::-1].argmax())
    screened, last = recent.copy(), len(recent) - trailing_gap - 1
    # A history may be livelier than the training data, or too short to show its own range.
    own = outlier_jumps(screened) if (jumps > 0).any() else jumps
    outliers = drop_outliers(screened, np.where(jumps > 0, np.maximum(jumps, own), 0.0))
    limits = preprocessing.limits.after(screened[:, :signals])
    values = np.vstack([screened, np.hstack([np.zeros((horizon, signals)), known])])
    with np.errstate(over="ignore"):
        bring_forward(scaling.standardise(values), known.shape[1])
    if (np.abs(values) > _FARTHEST).any():
        raise InputError(
            f"{label} lies over {_FARTHEST:g} standard deviations from the training data. Check its units."
        )
    predictor = predictor._for_history(len(recent))
    if len(recent) < predictor.min_history:
        raise InputError(
            f"{label} is too short: this model needs {predictor.min_history} samples, and it has {len(recent)}."
        )
    path = _Path(predictor, values, len(recent), scaling.scaled(limits.envelope), limits.free_leads)
    history, end = path.history, len(recent)

    # Nothing follows the last sample to show that it is a glitch, so it is a jump, which the forecast does not follow.
    is_glitch = np.isnan(screened[last, :signals])
    offsets, ages = path.remove_jumps(last + 1, preprocessing.period)
    if is_glitch.any():
        measured = scaling.scaled(recent[last, :signals]).clip(-_FARTHEST, _FARTHEST)
        offsets, ages = np.where(is_glitch, measured - history[last, :signals], offsets), np.where(is_glitch, 1, ages)
    free = path.free_run(end, horizon)
    ahead = plain = path.contained(free, end)
    changed = (ahead != free).any(axis=1)
    readings = [ahead, ahead + offsets] if ages.any() else []
    if readings:
        followed = path.response(last, np.where((ages == 1) & ~is_glitch, _NUDGE * offsets, 0.0), free)
        ahead = ahead + offsets * np.where(ages == 1, followed, 1.0)

    observed, run = last + 1, max(flat_run(values[~np.isnan(values)]) for values in screened[:, :signals].T)
    if run and run < _LONGEST_PADDING * end and observed - run >= predictor.min_history:
        observed -= run
        readings = [*(readings or [ahead]), path.forecast(observed, end - observed + horizon)[-horizon:]]
    return Continuation(
        origin,
        preprocessing,
        ahead,
        plain,
        readings,
        values,
        observed,
        predictor,
        limits,
        gaps=int(np.count_nonzero(~complete)) - trailing_gap,
        outliers=outliers - int(is_glitch.sum()),
        trailing_gap=trailing_gap,
        jump_age=int(ages.max()),
        flat_run=run,
        contained_from=int(changed.argmax()) + 1 if changed.any() else 0,
    )


class _Path:
    """A scaled history, followed by the rows that hold the covariates' future."""

    def __init__(self, predictor: Predictor, values: Array, length: int, envelope: Array, free_leads: float) -> None:
        self.predictor, self.values, self.signals = predictor, values, envelope.shape[1]
        self.envelope, self.free_leads = envelope, free_leads
        self.history = values[:length]
        self.missing: Mask = np.isnan(self.history)
        bridge_gaps(self.history)
        self._fill_gaps(0)

    def free_run(self, end: int, steps: int) -> Array:
        window = self.history[None, max(end - self.predictor.context, 0) : end]
        return forecast_signals(self.predictor, window, self.values[None, end : end + steps, self.signals :])[0]

    def contained(self, ahead: Array, end: int) -> Array:
        return contain(ahead[None], self.envelope, self.history[None, :end, : self.signals], self.free_leads)[0]

    def forecast(self, end: int, steps: int) -> Array:
        return self.contained(self.free_run(end, steps), end)

    def remove_jumps(self, end: int, period: int | None) -> tuple[Array, Indices]:
        """Take out each signal's recent jump that the model did not foresee and that has held. Its size and age."""
        offsets, ages = np.zeros(self.signals), np.zeros(self.signals, np.int64)
        for channel, signal in enumerate(self.history.T[: self.signals]):
            for age, height in recent_jumps(signal[:end], period):
                if end - age < self.predictor.min_history:
                    continue
                misses = signal[end - age : end] - self.forecast(end - age, age)[:, channel]
                # Misses that grow are a change of course, and no change of level.
                if (misses / height > 0.5).all() and (misses / height < 2).all():
                    offsets[channel], ages[channel] = misses.mean(), age
                    signal[end - age :] -= misses.mean()
                    self._fill_gaps(end - age)
                    break
        return offsets, ages

    def response(self, time: int, nudge: Array, free: Array) -> Array:
        """The share of a small change from `time` on that the model carries to each lead: on a walk, all of it."""
        if not nudge.any():
            return np.zeros_like(free)
        signals = self.history[time:, : self.signals]
        kept = signals.copy()
        signals += nudge
        moved = self.free_run(len(self.history), len(free)) - free
        signals[:] = kept
        return np.minimum.accumulate(np.nan_to_num(moved / np.where(nudge, nudge, np.inf)).clip(0, 1).round(6))

    def _fill_gaps(self, first: int) -> None:
        """A straight line through a gap is off the attractor, so the model fills the latest gaps itself."""
        if not self.missing[first:].any():
            return
        gaps = np.flatnonzero(np.diff(self.missing.any(axis=1), prepend=False, append=False)).reshape(-1, 2)
        for start, end in gaps[-_FILLED_GAPS:]:
            if start >= max(self.predictor.min_history, first) and end > len(self.history) - self.predictor.context:
                rows = slice(start, end), slice(self.signals)
                np.copyto(self.history[rows], self.forecast(start, end - start), where=self.missing[rows])
