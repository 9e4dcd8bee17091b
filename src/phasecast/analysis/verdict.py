"""From the evidence to a verdict, and its account in plain words."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from phasecast.analysis.cycle import Cycle, backtest_cycle
from phasecast.analysis.estimate import SlopeEstimate
from phasecast.analysis.reconstruction import Reconstruction
from phasecast.analysis.surrogates import SurrogateTest
from phasecast.analysis.wording import Clock
from phasecast.base.arrays import Array
from phasecast.phase_space.drift import slow_period
from phasecast.phase_space.periods import MIN_CYCLES, Lines, find_lines

Verdict = Literal["chaotic", "periodic", "stochastic", "undecided"]

_SIGNIFICANCE = 0.05
# Surrogates are never perfect, so a significant test also needs an effect that their flaws cannot explain.
_CLEAR_GAIN, _SLIGHT_GAIN = 0.45, 0.1
_MIN_SAMPLES, _MIN_DELAYS = 250, 40  # in a shorter record, failing to find a law says nothing
_EVENT = 0.9  # the share of the variance in one tenth of the record that makes it a single event
_CERTAIN_CYCLES = 30
_MIN_LINES = 0.2  # the share of the variance from which a cycle is the signal's main feature
_MIN_LASTING = 0.5  # of the lines' share, which they must also explain in their backtest
_EXACT = 0.99  # the share beyond which the rest is not worth a word
_MAX_EQUAL = 0.95  # the share of equal samples beyond which no method sees more than that value
DRIFT = "Most of the variance is in changes too slow to repeat often within the record."
CONSTANT = "The signal is all but constant."
_NO_HORIZON = "It needs an exponent. A backtest measures how far a forecast holds."
_NOISE_HORIZON = "Only chaos has a horizon of its own. A backtest shows how far correlations carry a forecast."


@dataclass(frozen=True)
class Account:
    """A verdict with its grounds, and the note on the horizon. The `finding` is None where the estimates give it."""

    verdict: Verdict
    reason: str
    horizon: str = _NO_HORIZON
    finding: str | None = "It is undecided whether the signal is chaotic."
    period: float | None = None


def judge_constant(values: Array) -> Account | None:
    """The account of a signal that seldom leaves one value, unless it does so at regular times."""
    present = values[~np.isnan(values)]
    level = np.partition(present, len(present) // 2)[len(present) // 2]
    equal = np.count_nonzero(present == level)
    if equal < _MAX_EQUAL * len(present):
        return None
    if find_lines(np.where(np.isnan(values), np.nan, values != level)).share > _MIN_LINES:
        return None
    reason = f"{equal:,} of its {len(present):,} values are {level:g}, which leaves too little to analyze."
    return Account("undecided", reason, CONSTANT, CONSTANT)


def judge_drift(signal: Array, test: SurrogateTest, lines: Lines | None, clock: Clock) -> Account:
    """The account of a drifting signal. The test and the spectrum are of its increments."""
    if period := slow_period(signal, MIN_CYCLES):
        finding = f"The signal may be periodic, with a period of about {clock.duration(period * clock.dt)}."
        reason = f"The record holds only {len(signal) / period:.1f} such cycles, too few to tell how they repeat."
        return Account("undecided", reason, finding=finding)
    if test.p is not None and lines and lines.period is None and not _beats_noise(test, _SLIGHT_GAIN):
        return _stochastic(
            f"{DRIFT} Its increments are hardly more predictable than noise: "
            "it is a random walk, or a slow change with noise."
        )
    return Account("undecided", f"{DRIFT} Remove the trend, or take differences, and analyze what is left.")


def judge(space: Reconstruction, exponent: SlopeEstimate, test: SurrogateTest, clock: Clock) -> Account:
    """The account of a signal whose level does not drift."""
    stretches_and_folds = exponent.value is not None and exponent.recurrent and not exponent.doubt
    if stretches_and_folds and _beats_noise(test, _CLEAR_GAIN):
        reason = (
            "Similar states part at a steady exponential rate, and the signal is far more predictable than noise "
            "with the same spectrum."
        )
        horizon = "The time in which the most similar states in the record part to half a standard deviation."
        return Account("chaotic", reason, horizon, None)
    lines, nonlinear = find_lines(space.signal), _beats_noise(test, _SLIGHT_GAIN)
    period = (lines.period or 0) * space.stride * clock.dt
    # Weak chaos and narrow-band noise have sharp lines too, but their neighbours go on parting.
    parting = exponent.rise > (0.55 if lines.share > 0.5 else 0.25)
    if lines.share > _MIN_LINES and not (nonlinear and parting):
        cycle = backtest_cycle(space.signal, lines)
        if cycle.share > _MIN_LASTING * lines.share:
            return _periodic(space, lines, cycle, period, clock)
        if not parting:
            return _unsteady(lines, cycle, clock.duration(period))
    if not exponent.recurrent:
        reason = (
            "Each state resembles only those near it in time, as in a sweep or a decay, so there is no attractor to "
            "measure. Analyze a stretch in which the signal is steady."
        )
        finding = "The signal changes through the record, and shows no sign of chaos."
        return Account("undecided", reason, finding=finding)
    if test.p is None:
        return Account("undecided", test.note)
    if nonlinear:
        lacking = "The gain over noise is small." if stretches_and_folds else exponent.doubt or exponent.note
        reason = "The signal is more predictable than linear noise, but the evidence falls short of chaos."
        return Account("undecided", f"{reason} {lacking}")
    return _judge_noise(space, clock.duration(period, 3) if period else None)


def _judge_noise(space: Reconstruction, period: str | None) -> Account:
    samples = int(np.count_nonzero(~np.isnan(space.signal)))
    if samples < max(_MIN_SAMPLES, _MIN_DELAYS * space.delay):
        reason = f"Nothing tells the signal from noise, but {samples:,} samples are too few to be sure."
        return Account("undecided", reason)
    if _is_one_event(space.signal):
        reason = "Nearly all of the variance lies in one short stretch. Analyze that stretch, or the rest without it."
        return Account("undecided", reason)
    subject = f"Apart from a weak or unsteady cycle of about {period}, it" if period else "It"
    return _stochastic(
        "The signal is hardly more predictable than linear noise with the same spectrum. "
        f"{subject} is noise, or has too many degrees of freedom to tell from noise."
    )


def _periodic(space: Reconstruction, lines: Lines, cycle: Cycle, period: float, clock: Clock) -> Account:
    step, error = space.stride * clock.dt, f"{cycle.error:.2f} standard deviations"
    finding = f"The signal is periodic, with a main period of {clock.duration(period, 4)}."
    reason = f"Sharp lines of the spectrum hold {lines.share:.0%} of the variance, and they keep time"
    if cycle.share > _EXACT:
        reason += " through the record: the signal is periodic or quasi-periodic."
        return Account("periodic", reason, "Nothing in the record limits a forecast of the cycle.", finding, period)
    reason += (
        f": continued from the first two thirds of the record, they forecast the last third to {error}. "
        "The rest shows no sign of chaos."
    )
    if len(space.signal) * step < _CERTAIN_CYCLES * period:
        reason += " The record holds too few cycles to rule out weak chaos."
    horizon = (
        f"The rest loses its correlation within about {clock.duration(max(cycle.memory, 1) * step)}. "
        f"Further ahead, the lines alone forecast to {error}."
    )
    return Account("periodic", reason, horizon, finding, period)


def _unsteady(lines: Lines, cycle: Cycle, period: str) -> Account:
    reason = (
        f"Sharp lines of the spectrum hold {lines.share:.0%} of the variance, but the cycle does not keep "
        "its timing or its size: continued from the first two thirds of the record, it misses the last third by "
        f"{cycle.error:.2f} standard deviations. Nothing shows chaos either."
    )
    horizon = "The cycle cannot be continued far. A backtest measures how far a forecast holds."
    return Account("undecided", reason, horizon, f"The signal has an unsteady cycle of about {period}.")


def _is_one_event(signal: Array) -> bool:
    totals, tenth = np.nancumsum((signal - np.nanmedian(signal)) ** 2), len(signal) // 10
    return bool(np.max(totals[tenth:] - np.append(0, totals[1:-tenth])) > _EVENT * totals[-1])


def _stochastic(reason: str) -> Account:
    return Account("stochastic", reason, _NOISE_HORIZON, "The signal is stochastic: there is no sign of chaos.")


def _beats_noise(test: SurrogateTest, gain: float) -> bool:
    return test.p is not None and test.p <= _SIGNIFICANCE and test.gain > gain
