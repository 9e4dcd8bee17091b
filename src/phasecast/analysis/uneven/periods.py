"""The periods that a search found, in the record's own unit, and their charts."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import stats

from phasecast.analysis.uneven.fitting import Wave, is_harmonic
from phasecast.analysis.uneven.record import UnevenRecord
from phasecast.analysis.uneven.search import Detection
from phasecast.analysis.uneven.significance import Line
from phasecast.base.arrays import Array

if TYPE_CHECKING:
    from phasecast.plots.charts import Chart

_MAX_ALIASES = 3
_LATER_HARMONICS = 6  # beyond twice those of a wave; a higher multiple is more likely a coincidence
_CURVE_POINTS = 400
_BARE = 0.04  # in cycles from the nearest sample, beyond which nothing holds a curve of several harmonics


@dataclass(frozen=True, eq=False)
class Periods:
    """A search of a record. `on_lattice` says that it ended at the Nyquist frequency of the times' lattice."""

    record: UnevenRecord
    search: Detection
    on_lattice: bool

    @cached_property
    def shares(self) -> list[float]:
        """The share of the variance in each wave, as far as the whole fit explains it."""
        fit = self.search.fit
        explained = max(1 - float(fit.residual.var()), 0.0)
        return [min(float(self._whole(i, fit.times).var()), explained) for i in range(len(fit.waves))]

    @cached_property
    def certain(self) -> list[int]:
        """The waves that are established and no harmonic of another, the strongest first."""
        waves = self.search.fit.waves
        kept: list[int] = []
        for i in sorted(range(len(waves)), key=lambda i: -self.shares[i]):
            repeated = any(_continues(waves[i], waves[j]) for j in kept if j < i)
            kept += [i] * (self.search.lines[i].certain and not repeated)
        return kept

    @property
    def main(self) -> int:
        """The strongest established wave, or else the first that was found."""
        return self.certain[0] if self.certain else 0

    @property
    def line(self) -> Line:
        return self.search.lines[self.main]

    @property
    def best(self) -> float:
        """The period of the main wave, established or not."""
        return self._period(self.main)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of the main period, on its own peak."""
        fit = self.search.fit
        reach = float(stats.t.ppf(0.975, fit.freedom) * fit.errors[self.main] / fit.waves[self.main].frequency)
        return self.best / (1 + reach), self.best * (1 + reach)

    @property
    def others(self) -> list[float]:
        return [self._period(i) for i in self.certain[1:]]

    @property
    def aliases(self) -> list[float]:
        """Periods that fit nearly as well as the main one in its place. A further true period is none."""
        found = [wave.frequency for wave in self.search.fit.waves]
        rivals = [rival for rival in self.line.aliases if not any(is_harmonic(rival, each, 1) for each in found)]
        return [self.record.span / rival for rival in rivals[:_MAX_ALIASES]] if self.certain else []

    @property
    def shortest(self) -> float:
        """The shortest period that was tried."""
        return self.record.span / float(self.search.frequencies[-1])

    def _whole(self, position: int, times: Array) -> Array:
        """A wave with those of its harmonics that were found after it. One found before is a period of its own."""
        fit = self.search.fit
        own = [i for i in range(position, len(fit.waves)) if _continues(fit.waves[i], fit.waves[position])]
        return np.sum([fit.curve(i, times) for i in own], axis=0)

    def _period(self, position: int) -> float:
        return self.record.span / self.search.fit.waves[position].frequency

    def charts(self) -> list[Chart]:
        """The periodogram, and the samples folded at the main period without the trend and the other periods."""
        from phasecast.plots import analysis as draw

        record, fit, found = self.record, self.search.fit, bool(self.certain)
        wave = fit.waves[self.main]
        phases, grid = fit.times * wave.frequency % 1, np.linspace(0, 1, _CURVE_POINTS)
        values = fit.residual + self._whole(self.main, fit.times)
        curve = self._whole(self.main, (wave.frequency // 2 + grid) / wave.frequency)
        if wave.harmonics > 1:
            ring = np.sort(np.concatenate([phases - 1, phases, phases + 1]))
            after = np.searchsorted(ring, grid)
            curve[np.minimum(ring[after] - grid, grid - ring[after - 1]) > _BARE] = np.nan
        values, curve = (record.centre + record.spread * (each - values.mean()) for each in (values, curve))
        marks = {"period" if found else "best candidate": [self.best], "alias": self.aliases, "further": self.others}
        return [
            draw.periodogram(record.span / self.search.frequencies, self.search.power, marks, record.unit),
            draw.folded(phases, values, curve, f"{self.best:.6g} {record.unit}s", found),
        ]


def _continues(wave: Wave, earlier: Wave) -> bool:
    return is_harmonic(wave.frequency, earlier.frequency, 2 * earlier.harmonics + _LATER_HARMONICS)
