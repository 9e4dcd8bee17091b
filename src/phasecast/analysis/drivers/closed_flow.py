"""Links in a smooth record that holds all of the variables on which a channel's rate of change depends.

There a channel's own past tells nearly all that its causes could (Takens 1981), and any channel that helps to tell the
state from the noise improves its forecast. Its causes are instead the fewest channels whose values give its rate.
"""

from functools import cache

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.analysis.drivers.panel import Panel
from phasecast.analysis.drivers.score_test import ONE_SIGN, Link
from phasecast.analysis.drivers.terms import standardised
from phasecast.base.arrays import Array, bridged, complete_rows, gap_lengths, run_lengths
from phasecast.numerics.monomials import monomial_count, monomials
from phasecast.numerics.normal_equations import least_change, residuals
from phasecast.phase_space.periods import speed_period

_WIDTHS, _WINDOWS_A_WIDTH = (9, 19, 41, 91), 4  # in samples, and how many windows overlap
_MOST_SAMPLES, _BRIDGED_GAP = 4000, 2
_ROWS_A_TERM, _MOST_TERMS, _MOST_CAUSES = 4, 130, 4
_SHORTEST_PERIOD = 8  # samples
_EARLIEST, _LATEST = -0.2, 1.0  # samples by which a rate may follow its causes: that of a map does by half of one
_DEGREES = (2, 3, 5, 7)
# Shares of the rate's variance: what a quadratic may leave if higher degrees are to be tried, what the best may leave,
# and the error of the windows themselves.
_PROMISING, _CLOSED, _FINEST = 0.3, 0.02, 1e-6
_SIMPLER = 2.0  # one more cause must divide what is left by this

Causes = frozenset[int]


def links_in_closed_flow(effect: int, panel: Panel) -> dict[int, Link] | None:
    """None unless a polynomial in a few channels leaves next to nothing of the effect's rate."""
    if not speed_period(bridged(panel.values[panel.longest][:, [effect]])) > _SHORTEST_PERIOD:
        return None
    windows = [_Rates(effect, panel, width) for width in _WIDTHS]
    windows = [each for each in windows if each.has_room(1, _DEGREES[0])]
    if min((each.share(each.causes(2), 2) for each in windows), default=1) > _PROMISING:
        return None
    fits = [
        (each.share(each.causes(degree), degree), len(each.causes(degree)), degree, number)
        for degree in _DEGREES
        for number, each in enumerate(windows)
    ]
    if (least := min(fits)[0]) > _CLOSED:
        return None
    # A needless cause may stand in for a higher power of a true one.
    _, _, degree, number = min((each for each in fits if each[0] < _SIMPLER * least), key=lambda each: (each[1], each))
    if windows[number].is_delayed(degree):
        return None
    return {cause: windows[number].link(cause, degree) for cause in windows[number].others}


class _Rates:
    """Regressions of a channel's rate on polynomials. Both are averaged over windows, so no noise is differenced."""

    def __init__(self, effect: int, panel: Panel, width: int) -> None:
        values, ages = panel.values[-_MOST_SAMPLES:], panel.ages[-_MOST_SAMPLES:]
        gaps = ~complete_rows(values)
        is_sound = gap_lengths(gaps) <= _BRIDGED_GAP
        ends = np.flatnonzero((run_lengths(is_sound) >= width) & (ages >= width - 1))[:: width // _WINDOWS_A_WIDTH]
        place, columns = np.linspace(-1, 1, width + 2)[1:-1], (ends[:, None] + np.arange(1 - width, 1)).ravel()
        means, slopes = (
            scipy.sparse.csr_array(
                (np.tile(each, len(ends)), columns, width * np.arange(len(ends) + 1)), (len(ends), len(values))
            )
            for each in ((1 - place**2) ** 5, place * (1 - place**2) ** 4)
        )
        self.effect, self.others = effect, [each for each in range(values.shape[1]) if each != effect]
        self.states, self.means = standardised(bridged(values)), means
        own = self.states[:, effect]
        rate, acceleration = slopes @ own, slopes @ np.gradient(own)
        scale = np.sqrt(np.sum(rate**2) / max(len(rate), 1)) + 1e-300
        self.rate, self.acceleration = rate / scale, acceleration / scale
        self.freedom = (
            len(ends) * (width // _WINDOWS_A_WIDTH) / width * 2
        )  # a window is about half as wide as it reaches
        self.share, self.causes = cache(self._share), cache(self._causes)

    def has_room(self, causes: int, degree: int) -> bool:
        return monomial_count(causes + 1, degree) <= min(_MOST_TERMS, self.freedom / _ROWS_A_TERM)

    def is_delayed(self, degree: int) -> bool:
        """Whether the causes tell an earlier rate far better, as a delayed copy does, or a much later one."""
        causes = self.causes(degree)
        design = np.column_stack([self.rate, self.acceleration, self._terms(causes, degree)])
        weights, left = least_change(design.T @ design)
        is_better = _SIMPLER * (left / len(design) + _FINEST) < np.mean(self._left(self.rate, causes, degree) ** 2)
        return bool(is_better and not _EARLIEST < weights[0] < _LATEST)

    def link(self, cause: int, degree: int) -> Link:
        """What is left is partly smooth misfit, so a cause has evidence only as far as it more than halves that."""
        causes = self.causes(degree)
        lacking = self.share(causes - {cause}, degree)
        ratio = min(self.share(causes | {cause}, degree) / lacking, 1.0)
        state = self.means @ self.states[:, cause]
        new, unexplained = (standardised(self._left(each, causes - {cause}, 1)) for each in (state, self.rate))
        likeness = float(np.mean(new * unexplained))
        sign = "varies" if likeness**2 < ONE_SIGN else "+" if likeness > 0 else "-"
        terms = monomial_count(len(causes | {cause}) + 1, degree) - monomial_count(len(causes - {cause}) + 1, degree)
        excess = max(1 / (_SIMPLER * ratio) - 1, 0) if cause in causes else 0.0
        p_value = scipy.special.fdtrc(terms, self.freedom / 2, excess * self.freedom / 2 / terms)
        return Link(float(p_value), float(np.copysign(np.sqrt(1 - ratio), likeness)), 0, sign, [])

    def _causes(self, degree: int) -> Causes:
        """By adding the most useful channels, and then dropping those that the others make needless."""
        causes = Causes()
        while len(causes) < min(len(self.others), _MOST_CAUSES) and self.has_room(len(causes) + 1, degree):
            causes |= {
                min((self.share(causes | {each}, degree), each) for each in self.others if each not in causes)[1]
            }
        while causes:
            share, weakest = min((self.share(causes - {each}, degree), each) for each in causes)
            if share > _SIMPLER * self.share(causes, degree):
                break
            causes -= {weakest}
        return causes

    def _left(self, target: Array, causes: Causes, degree: int) -> Array:
        return residuals(np.column_stack([target, self._terms(causes, degree)]))

    def _terms(self, causes: Causes, degree: int) -> Array:
        return self.means @ monomials(self.states[:, [self.effect, *sorted(causes)]], degree)

    def _share(self, causes: Causes, degree: int) -> float:
        """The share of the rate's variance that would be left in new data."""
        fitted = min(monomial_count(len(causes) + 1, degree) / self.freedom, 0.9)
        return float(np.mean(self._left(self.rate, causes, degree) ** 2)) / (1 - fitted) ** 2 + _FINEST
