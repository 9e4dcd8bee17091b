"""Where a series cannot go, as far as its data shows: its bounds, and the range that it keeps returning to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.checks import is_auto
from phasecast.base.errors import InputError
from phasecast.base.model_file import storable
from phasecast.models.trend.structural import Structural
from phasecast.phase_space.signal import rests_on

Bound = float | Sequence[float] | None
Bounds = Literal["auto"] | tuple[Bound, Bound] | None

RECENT = 100  # the samples before an origin that show its present level and liveliness
_RUNAWAY = 1e99  # standard deviations
_LOG_ODDS = 4.0  # that steps must have of being in proportion to the level
_NEAR_ZERO = 1 / 3  # of the latest level: the end of a fall is known no better
_SAMPLES = 20_000  # the latest, which are searched for evidence
_NATURAL_LOWS, _NATURAL_HIGHS = (0.0,), (0.0, 1.0, 100.0)  # of amounts, shares and percentages
_MISSED_CROSSINGS = 5.0  # a series that should have crossed a level this often fails to by chance under 1% of the time
_BLOCKS = 8  # by chance, the highs of the last four all pass the others one time in 70
_LAST_PART = 50  # and the record falls in this part of the samples one time in 50
_RETURNS = 12  # passes between the lower and the upper third of the values
_MARGIN = 0.02  # of the range: samples miss the very peaks
_OPEN = np.array([[-np.inf], [np.inf]])


@storable("limits", "bounds envelope source free_leads")
@dataclass(frozen=True, eq=False)
class Limits:
    """Each is a row of lows and a row of highs, in the user's units, and infinite where there is none."""

    bounds: Array  # hold the forecast and its intervals
    envelope: Array  # holds no interval: the future may set a record, but a model that forecasts one has drifted
    source: str  # of the bounds: "data", "given" or "none"
    free_leads: float = np.inf  # for so long the model has proved precise, and may set a record that is not far out

    def __post_init__(self) -> None:
        if self.bounds.shape != self.envelope.shape or len(self.bounds) != 2:
            raise InputError("The limits must each be a row of lows and a row of highs.")

    @classmethod
    def of(cls, samples: Array, bounds: Bounds = "auto", driven: bool = False) -> Limits:
        """From the signals, with NaN for gaps."""
        channels = [values[~np.isnan(values)] for values in samples.T]
        envelope = envelope_of(samples, driven)
        if is_auto(bounds):
            return cls(np.array([_evident_bounds(values) for values in channels]).T, envelope, "data")
        return cls(check_bounds(bounds, len(channels)), envelope, "none" if bounds is None else "given").after(samples)

    def within(self, bounds: tuple[Bound, Bound]) -> Limits:
        """These limits with the user's bounds in place of their own."""
        return replace(self, bounds=check_bounds(bounds, self.bounds.shape[1]), source="given")

    def after(self, history: Array) -> Limits:
        """These limits, as far as a history bears them out."""
        extremes = np.array([(np.nanmin(values), np.nanmax(values)) for values in history.T]).T
        crossed, left = (np.sign(_OPEN) * extremes > np.sign(_OPEN) * each for each in (self.bounds, self.envelope))
        if self.source == "given" and crossed.any():
            raise InputError(
                f"The series reaches {extremes[crossed][0]:g}, which is beyond the bound {self.bounds[crossed][0]:g}. "
                "Widen the bounds, or correct the data."
            )
        envelope = np.where(left, envelope_of(history), self.envelope) if left.any() else self.envelope
        return replace(self, bounds=np.where(crossed, _OPEN, self.bounds), envelope=envelope)

    def bounds_for(self, values: Array, history: Array) -> Array:
        """The bounds on some values that follow a history, which may show one that the training data did not."""
        bounds = self.bounds.copy()
        values = np.broadcast_to(values, (len(values), bounds.shape[1]))
        for channel, past in enumerate(history.T if self.source == "data" else []):
            past, ahead = past[~np.isnan(past)], values[:, channel]
            if ahead.min() < past.min() or ahead.max() > past.max():
                low, high = _evident_bounds(past)
                bounds[:, channel] = max(bounds[0, channel], low), min(bounds[1, channel], high)
        return bounds


def check_bounds(bounds: Bounds, channels: int) -> Array:
    """Bounds that are not "auto" as a row of lows and a row of highs."""
    try:
        low, high = (None, None) if bounds is None else bounds  # type: ignore[str-unpack]
        sides = [open_side if side is None else side for side, open_side in zip((low, high), _OPEN, strict=True)]
        table = np.array([np.broadcast_to(np.asarray(side, np.float64), channels) for side in sides])
        if not isinstance(bounds, str) and (table[0] < table[1]).all():
            return table
    except TypeError, ValueError:
        pass
    raise InputError(
        f'bounds must be "auto", None or a pair (low, high) with low below high, not {bounds!r}. '
        "Each side is a number, a number for each channel, or None."
    )


def contain(forecasts: Array, envelope: Array, histories: Array, free_leads: float = np.inf) -> Array:
    """Scaled forecasts (origins, leads, channels) that have not run away and, after `free_leads`, are in an envelope.

    One has run away once it is not finite, or is outside the envelope by as much as that is wide. From there on it is
    the recent mean or, for a series that has no envelope and so need not return, its level and trend.
    """
    width = envelope[1] - envelope[0]
    sound = (np.abs(forecasts) < _RUNAWAY) & (forecasts >= envelope[0] - width) & (forecasts <= envelope[1] + width)
    if not sound.all():
        fallback = histories[:, -RECENT:].mean(axis=1, keepdims=True)
        if np.isinf(width).any():
            fallback = np.where(np.isinf(width), Structural().forecast(histories, forecasts.shape[1]), fallback)
        forecasts = np.where(np.logical_and.accumulate(sound, axis=1), forecasts, fallback)
    if free_leads < forecasts.shape[1]:
        is_free = np.arange(forecasts.shape[1])[:, None] < free_leads
        forecasts = np.where(is_free, forecasts, np.clip(forecasts, envelope[0], envelope[1]))
    return forecasts


def envelope_of(samples: Array, driven: bool = False) -> Array:
    """The range of each channel that passes through it again and again, and is not on its way out of it.

    Covariates may take a `driven` system anywhere.
    """
    return np.array([_OPEN[:, 0] if driven else _kept_range(values[~np.isnan(values)]) for values in samples.T]).T


def _kept_range(values: Array) -> tuple[float, float]:
    if len(values) < 2 * _RETURNS:
        return -np.inf, np.inf
    low, high, values = values.min(), values.max(), values[-_SAMPLES:]
    thirds = np.searchsorted(np.quantile(values, [1 / 3, 2 / 3]), values)
    if np.count_nonzero(np.diff(thirds[thirds != 1])) < _RETURNS:
        return -np.inf, np.inf
    margin = 2 * _MARGIN * (high / 2 - low / 2)
    with np.errstate(over="ignore"):
        return (-np.inf if _is_rising(-values, margin) else low - margin), (
            np.inf if _is_rising(values, margin) else high + margin
        )


def _is_rising(values: Array, margin: float) -> bool:
    """Whether the highs of the second half all pass those of the first, or the last samples break the record."""
    earlier, later = np.split(np.array([block.max() for block in np.array_split(values, _BLOCKS)]), 2)
    end = -max(len(values) // _LAST_PART, 1)
    return bool(later.min() > earlier.max() + margin / 20 or values[end:].max() > values[:end].max() + margin)


def _evident_bounds(values: Array) -> tuple[float, float]:
    low, high, values = values.min(), values.max(), values[-_SAMPLES:]
    if low == high or len(values) < 6 or max(high, -low) > 1e150:
        return -np.inf, np.inf
    floor = _floor(values, low, _NATURAL_LOWS)
    ceiling = -_floor(-values, -high, [-level for level in _NATURAL_HIGHS if level == 0 or low >= 0])
    return max(floor, 0.0 if low >= 0 and _are_counts(values) else -np.inf), ceiling + 0.0


def _floor(values: Array, lowest: float, natural: Sequence[float]) -> float:
    if rests_on(values, lowest, lowest in natural):
        return lowest
    level = max((level for level in natural if level <= lowest), default=-np.inf)
    if level == -np.inf or _stays_above(heights := values - level):
        return level
    if (end := _end_of_fall(heights)) is not None:
        return level if abs(end) < _NEAR_ZERO else -np.inf
    return level if _scales(heights) else -np.inf


def _stays_above(values: Array) -> bool:
    """Whether the series was often so near zero that one of its usual surprises, up or down, would have crossed it."""
    means = [np.convolve(values[:-1], np.ones(span) / span, "valid") for span in (1, 4, 16) if span < len(values) / 2]
    expected = min(means, key=lambda mean: np.mean((values[-len(mean) :] - mean) ** 2))
    surprises = np.sort(np.abs(values[-len(expected) :] - expected))
    larger = len(surprises) - np.searchsorted(surprises, expected, side="right")
    return bool(larger.sum() / len(surprises) / 2 > _MISSED_CROSSINGS)


def _scales(values: Array) -> bool:
    """Whether the steps shrink with the distance from zero, as those of a price or a population do."""
    if values.min() <= 0 or values.max() < 2 * values.min():
        return False
    logs = np.log(values)
    plain, relative = (np.abs(steps - np.median(steps)).mean() for steps in (np.diff(values), np.diff(logs)))
    return bool(plain > relative * np.exp(logs[1:].mean() + max(_LOG_ODDS / len(values), 0.02)))


def _end_of_fall(values: Array) -> float | None:
    """For a series that has fallen by half, where its pace says that it ends (Aitken), over its latest level."""
    falling = values[values.argmax() :]
    if len(falling) < 6:
        return None
    first, second, third = (part.mean() for part in np.array_split(falling, 3))
    early, late = first - second, second - third
    if not 0 < third < first / 2 or late <= 0:
        return None
    return float(1 - late**2 / (early - late) / third) if late < early else -np.inf


def _are_counts(values: Array) -> bool:
    """Whether whole numbers are as noisy as counts of independent events, whose variance is their mean."""
    return bool((values == np.round(values)).all() and np.diff(values).var() / 2 > values.mean() / 4)
