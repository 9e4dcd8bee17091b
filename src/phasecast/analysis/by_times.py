"""`analyze` for a series at uneven times."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from phasecast.analysis.estimate import SlopeEstimate
from phasecast.analysis.evidence import Evidence
from phasecast.analysis.result import Analysis
from phasecast.analysis.surrogates import SurrogateTest
from phasecast.analysis.uneven.account import NEEDS_STEP, describe_band, judge_periods
from phasecast.analysis.uneven.band import MOST_CYCLES, highest_frequency
from phasecast.analysis.uneven.periodogram import Periodogram
from phasecast.analysis.uneven.periods import Periods
from phasecast.analysis.uneven.record import Indexed, UnevenRecord, read_record
from phasecast.analysis.uneven.sampling import MIN_TIMES, Steps, even_steps
from phasecast.analysis.uneven.search import search_waves
from phasecast.analysis.wording import counted
from phasecast.phase_space.signal import MIN_SAMPLES

# The shares of samples that may be outliers. More than the first may be eclipses, so they go only if no period shows.
_FEW_OUTLIERS, _MANY_OUTLIERS = 0.01, 0.1
_FOLDS = 4  # times the rate of a jittered grid, up to which a first look is taken
_HIDDEN = "The times lie near an even grid, but their offsets from it show a period shorter than two of its steps."
_SPARSE = "The times lie on an even grid, but most of it is empty, so they were taken as uneven."


def analyze_by_times(series: Indexed, on_grid: Callable[[], Analysis], options: list[str], seed: int) -> Analysis:
    """The analysis that suits the times of a series in time order.

    `on_grid` gives the one for an even step, and `options` names what was given for that alone.
    """
    steps = even_steps(series.index)
    known = len(series) if isinstance(series.index, pd.RangeIndex) else pd.DataFrame(series).iloc[:, 0].count()
    if steps is None or (MIN_TIMES <= known < MIN_SAMPLES and (steps.jittered or steps.count >= known)):
        return _as_analysis(series, _find_periods(series, seed), options)
    even = on_grid()
    if even.verdict == "chaotic":
        return even
    if steps.jittered and (periods := _hidden_by_grid(series, steps, seed)):
        return _as_analysis(series, periods, options, _HIDDEN)
    sparse = even.gaps > even.samples / 2 and even.time_unit != "sample" and "dt" not in options
    if sparse and even.verdict != "periodic" and (periods := _find_periods(series, seed)).certain:
        return _as_analysis(series, periods, options, _SPARSE)
    return even


def _find_periods(series: Indexed, seed: int) -> Periods:
    periods = _searched(read_record(series, seed, _FEW_OUTLIERS))
    if not periods.certain:
        stricter = read_record(series, seed, _MANY_OUTLIERS)
        if stricter.outliers > periods.record.outliers and (second := _searched(stricter)).certain:
            return second
    return periods


def _searched(record: UnevenRecord) -> Periods:
    highest, on_lattice = highest_frequency(record.times)
    return Periods(record, search_waves(record.times, record.values, highest), on_lattice)


def _hidden_by_grid(series: Indexed, steps: Steps, seed: int) -> Periods | None:
    """A main period under two steps of a jittered grid, which the even methods take for its alias."""
    record = read_record(series, seed, _FEW_OUTLIERS)
    periodogram = Periodogram(record.times, min(_FOLDS * steps.count, MOST_CYCLES))
    if periodogram.frequencies[np.argmax(periodogram.power(record.values))] <= steps.count / 2:
        return None
    periods = _searched(record)
    return periods if periods.certain and periods.best < 2 * record.span / steps.count else None


def _as_analysis(series: Indexed, periods: Periods, unused: list[str], *remarks: str) -> Analysis:
    record, frame = periods.record, pd.DataFrame(series)
    first, columns = frame.iloc[:, 0].dropna(), frame.shape[1]
    handling = [*remarks, *record.handling, describe_band(periods)]
    if columns > 1:
        handling.append(f"{counted(columns - 1, 'column')} went unused.")
        if first.is_monotonic_increasing or first.is_monotonic_decreasing:
            handling.append(f"The first, {first.name!r}, runs one way like an axis. Choose another (--column).")
    if unused:
        handling.append(f"Uneven times have no step, so {' and '.join(unused)} went unused.")
    none, notes = SlopeEstimate(None, NEEDS_STEP), dict.fromkeys(("delay", "dimension"), NEEDS_STEP)
    evidence = Evidence(None, none, none, SurrogateTest(None, NEEDS_STEP), notes, tuple(handling), periods)
    account, outliers = judge_periods(periods), record.outliers
    return Analysis(account, len(series), record.gaps, None, record.unit, evidence, wild=outliers, columns=columns)
