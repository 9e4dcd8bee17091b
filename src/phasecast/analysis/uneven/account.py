"""The verdict on a series at uneven times, in plain words."""

import math

from phasecast.analysis.uneven.periods import Periods
from phasecast.analysis.uneven.significance import MIN_CYCLES, SIGNIFICANCE
from phasecast.analysis.verdict import Account
from phasecast.analysis.wording import Clock, counted, rounded

NEEDS_STEP = "It needs an even step, and the times are uneven."
_UNJUDGED = "cannot be judged: the tests need samples a fixed step apart, and interpolated ones would look ordered."
_LEAST_P = 1e-6  # the probability is approximate, so a smaller figure would claim too much
_SHARP = 3  # harmonics, from which a wave may be a dip or a pulse
_DIGITS = 3, 9  # the fewest and the most with which a period is printed


def judge_periods(periods: Periods) -> Account:
    """Periodic if a wave is established, and otherwise undecided."""
    line, clock = periods.line, Clock(1.0, periods.record.unit)
    about = clock.duration(periods.best, 3)
    if periods.certain:
        return _periodic(periods, clock)
    if line.p >= SIGNIFICANCE:
        often = "more often than not" if line.p > 0.5 else f"with a probability of {line.p:.2g}"
        finding = "No period stands out from noise at these uneven times."
        reason = (
            f"The best candidate in the Lomb-Scargle periodogram is {about}, but noise gives one as good {often}. "
            "A weak cycle may need more samples to show."
        )
    elif line.cycles < MIN_CYCLES:
        finding = "The signal changes too slowly for this record to show a period."
        reason = (
            f"A wave of about {about} fits it, but the samples cover fewer than {MIN_CYCLES} such cycles, and a trend "
            "or slow noise can look the same."
        )
    else:
        finding = f"The signal may have an unsteady cycle of about {about}."
        reason = (
            "The Lomb-Scargle periodogram has a peak there, but it does not stand clear of the periods beside it. "
            "A cycle that changes its timing or its size looks like this, as does smooth noise."
        )
    return Account("undecided", f"{reason} Chaos {_UNJUDGED}", NEEDS_STEP, finding)


def _periodic(periods: Periods, clock: Clock) -> Account:
    digits, harmonics = period_digits(periods), periods.search.fit.waves[periods.main].harmonics
    finding = f"The signal is periodic, with a main period of {clock.duration(periods.best, digits)}"
    shape = "a sinusoid" if harmonics == 1 else f"a wave of {counted(harmonics, 'harmonic')}"
    share = periods.shares[periods.main]
    sentences = [
        f"The times are uneven, so the period is from a Lomb-Scargle periodogram. At that period {shape} holds "
        f"{share:.{0 if share > 0.02 else 2}%} of the variance, which white or red noise matches with a probability "
        f"{'under' if periods.line.local_p < _LEAST_P else 'of'} {max(periods.line.local_p, _LEAST_P):.1g}."
    ]
    if periods.aliases:
        finding += f" or its alias, {rounded(periods.aliases[0], digits)}"
        sentences.append(
            f"At these times {listed(periods.aliases, digits, 'or')} {clock.unit}s would fit nearly as well. "
            "More samples, above all at other hours or in other seasons, would tell which is true."
        )
    if harmonics >= _SHARP:
        sentences.append("If a cycle holds two like events, such as two eclipses, the true period is twice as long.")
    if periods.others:
        sentences.append(f"What is left also repeats every {listed(periods.others, digits, 'and')} {clock.unit}s.")
    sentences.append(f"Whether the rest is noise or chaos {_UNJUDGED}")
    return Account("periodic", " ".join(sentences), NEEDS_STEP, f"{finding}.", periods.best)


def period_digits(periods: Periods) -> int:
    """As many digits as tell the ends of the main period's interval apart, and the period from its aliases."""
    low, high = periods.interval
    finest = max(min([(high - low) / 2, *(abs(alias - periods.best) for alias in periods.aliases)]), 1e-12 * high)
    needed = math.floor(math.log10(high)) - math.floor(math.log10(finest)) + 1
    return min(max(needed, _DIGITS[0]), _DIGITS[1])


def listed(values: list[float], digits: int, word: str) -> str:
    *first, last = (rounded(value, digits) for value in values)
    return f"{', '.join(first)} {word} {last}" if first else last


def period_row(periods: Periods) -> tuple[str, str, str]:
    """The main period as a row of the table of estimates."""
    if not periods.certain:
        return "Period", "none", "No period is established."
    digits = period_digits(periods)
    value, low, high = (rounded(each, digits) for each in (periods.best, *periods.interval))
    note = "A least-squares fit at the periodogram's peak. The interval does not allow for an alias."
    return "Period", f"{value} {periods.record.unit}s ({low} to {high})", note


def describe_band(periods: Periods) -> str:
    clock = Clock(1.0, periods.record.unit)
    tried = f"Periods down to {clock.duration(periods.shortest, 3)} were tried"
    if periods.on_lattice:
        return f"{tried}: the times are multiples of half that, so a shorter one would pass for a longer one."
    return f"{tried}."
