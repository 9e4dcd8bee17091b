"""In words: whatever a forecast assumed about the user's data, changed in it or left out of it."""

from collections.abc import Hashable, Sequence

import numpy as np

from phasecast.base.arrays import Array, Mask
from phasecast.base.series import Layout
from phasecast.forecast.continuation import Continuation
from phasecast.forecast.leaderboard import Leaderboard
from phasecast.forecast.screening.calendar_peaks import CalendarPeak, daily_dates
from phasecast.forecast.screening.outliers import outlier_note
from phasecast.models.protocol import Predictor

_NAMED_PEAKS = 4


def training_notes(gaps: int, outliers: int, search: Leaderboard | None) -> list[str]:
    unread, left_out = (search.unread, search.left_out) if search else (0, [])
    notes = [
        (gaps, f"Gaps in the training data: {gaps:,}."),
        (outliers, outlier_note(outliers)),
        (unread, f"The search read the latest samples, and left out {unread:,} earlier ones."),
    ]
    return [*left_out, *(words for count, words in notes if count)]


def forecast_notes(made: Continuation, name: Hashable, fitted: Predictor, gaps: int, outliers: int) -> list[str]:
    """On the forecast of one recording. So many `gaps` and `outliers` were reported for the training data."""
    preprocessing, origin = made.preprocessing, made.origin
    own = _history_notes(made, fitted, gaps, outliers)
    return [
        *_constant_notes(preprocessing.scaling.constant, preprocessing.plain(origin), preprocessing.signals),
        *_calendar_notes(preprocessing.calendar_peaks, origin.layout),
        *(note if name is None else f"Recording {name!r}: {note}" for note in own),
    ]


def _history_notes(made: Continuation, fitted: Predictor, gaps: int, outliers: int) -> list[str]:
    notes = []
    if count := np.count_nonzero(np.isnan(made.origin.recent) & ~np.isnan(made.origin.interpolated)):
        notes.append(f"Values in short gaps of single channels, interpolated in the history: {count:,}.")
    if made.gaps > gaps:
        notes.append(f"Gaps in the history, filled by the model: {made.gaps:,}.")
    if made.outliers > outliers:
        notes.append(f"Outliers in the history, left out as gaps: {made.outliers:,}.")
    if made.trailing_gap:
        notes.append(
            f"The series ends in a gap of {_samples(made.trailing_gap)}, and the forecast starts after it. "
            "To forecast those rows, remove them from the end of the series."
        )
    if made.flat_run:
        notes.append(
            f"The series ends in a flat run of {_samples(made.flat_run)}, which may be padding or a stuck sensor. "
            "It was read as data. If it is not, remove those rows."
        )
    if made.jump_age:
        subject = "The last sample departs" if made.jump_age == 1 else f"The last {made.jump_age} samples depart"
        notes.append(
            f"{subject} from the earlier ones, which may be a glitch or a new level. "
            "The intervals hold both the old level and the new."
        )
    notes += stand_in_note(made, fitted)
    if made.contained_from:
        notes.append(
            f"From step {made.contained_from:,} the model runs away or leaves the range that the series keeps to, "
            "so the forecast is clipped."
        )
    return notes


def _calendar_notes(peaks: Sequence[CalendarPeak], layout: Layout) -> list[str]:
    if not peaks:
        return []
    others = f", and {len(peaks) - _NAMED_PEAKS} more" if len(peaks) > _NAMED_PEAKS else ""
    largest = sorted(peaks, key=lambda peak: -abs(peak.height))[:_NAMED_PEAKS]
    is_dated = daily_dates(layout, 0, 1) is not None
    return [
        f"Some days stand out each time: {', '.join(map(str, largest))}{others}. "
        + (
            "The forecast adds them by date, and is tested without them."
            if is_dated
            else "The history has no dates, so the forecast lacks them."
        )
    ]


def _constant_notes(is_constant: Mask, recent: Array, signals: int) -> list[str]:
    """On the channels of a history that were constant in training, from which nothing could be learned."""
    has_moved = is_constant & (np.nanmin(recent, axis=0) < np.nanmax(recent, axis=0) - 1e-12 * np.abs(recent[0]))
    notes = [
        (has_moved[:signals], "A signal that was constant in training has moved. It is forecast as its last value."),
        (is_constant[signals:], "A covariate was constant in training, so its values are ignored."),
    ]
    return [words for applies, words in notes if applies.any()]


def stand_in_note(made: Continuation, fitted: Predictor) -> list[str]:
    if made.predictor is fitted:
        return []
    return [
        f"The history has {_samples(len(made.origin.recent))}, and the whole model needs {fitted.min_history:,}. "
        f"This forecast is by a stand-in, which may be far less accurate: {made.predictor}."
    ]


def bound_notes(made: Continuation, names: Sequence[object]) -> list[str]:
    sides: dict[str, list[str]] = {}
    for channel, (low, high) in enumerate(made.bounds_for(np.array([[-np.inf], [np.inf]])).T):
        words = [f"at or {side} {level:g}" for side, level in (("above", low), ("below", high)) if np.isfinite(level)]
        if words:
            sides.setdefault(" and ".join(words), []).append(str(names[channel] if names else f"channel {channel}"))
    reason = (
        "as bounds says."
        if made.limits.source == "given"
        else "a bound that the data shows. Set bounds to overrule it."
    )
    several = made.limits.bounds.shape[1] > 1
    return [
        f"The forecast{' of ' + ', '.join(channels) if several else ''} and its intervals stay {words}, {reason}"
        for words, channels in sides.items()
    ]


def _samples(count: int) -> str:
    return f"{count:,} sample{'s' if count != 1 else ''}"
