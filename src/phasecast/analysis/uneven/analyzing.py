"""`analyze` for a series at uneven times."""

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
from phasecast.analysis.uneven.record import Indexed, Record, is_uneven, jittered_steps, read_record
from phasecast.analysis.uneven.search import search_waves
from phasecast.analysis.wording import counted
from phasecast.base.errors import InputError
from phasecast.base.series import Series, in_time_order

_FOLDS = 4  # times the rate of a jittered grid, up to which a first look is taken
_HIDDEN = "The times lie near an even grid, but their offsets from it show a period shorter than two of its steps."


def analyze_uneven(series: Series, unused: list[str], seed: int) -> Analysis | None:
    """The analysis of a series with its times in the index, or None if the methods for an even step suit it.

    `unused` names the options that were given and need an even step.
    """
    if not isinstance(series, Indexed) or series.empty:
        return None
    series = in_time_order(series, "the series")
    if is_uneven(series):
        periods, handling = _find_periods(read_record(series, seed)), []
    elif hidden := _hidden_by_grid(series, seed):
        periods, handling = hidden, [_HIDDEN]
    else:
        return None
    record, columns = periods.record, pd.DataFrame(series).shape[1]
    handling += [*record.handling, describe_band(periods)]
    if columns > 1:
        handling.append(f"{counted(columns - 1, 'column')} went unused.")
    if unused:
        handling.append(f"Uneven times have no step, so {' and '.join(unused)} went unused.")
    none, notes = SlopeEstimate(None, NEEDS_STEP), dict.fromkeys(("delay", "dimension"), NEEDS_STEP)
    evidence = Evidence(None, none, none, SurrogateTest(None, NEEDS_STEP), notes, tuple(handling), periods)
    account = judge_periods(periods)
    return Analysis(account, len(series), record.gaps, None, record.unit, evidence, wild=record.wild, columns=columns)


def _find_periods(record: Record) -> Periods:
    highest, on_lattice = highest_frequency(record.times, record.least_step)
    return Periods(record, search_waves(record.times, record.values, highest), on_lattice)


def _hidden_by_grid(series: Indexed, seed: int) -> Periods | None:
    """A main period under two steps of a jittered grid, which the even methods would take for its alias."""
    try:
        if not (steps := jittered_steps(series)):
            return None
        record = read_record(series, seed)
    except InputError:  # the even methods word their own refusal
        return None
    periodogram = Periodogram(record.times, min(_FOLDS * steps, MOST_CYCLES))
    if periodogram.frequencies[np.argmax(periodogram.power(record.values))] <= steps / 2:
        return None
    periods = _find_periods(record)
    return periods if periods.certain and periods.best < 2 * record.span / steps else None
