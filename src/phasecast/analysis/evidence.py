"""The estimates behind an analysis, and their charts."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from phasecast.analysis.estimate import SlopeEstimate
from phasecast.analysis.reconstruction import Reconstruction, typical_stretch
from phasecast.analysis.surrogates import SurrogateTest
from phasecast.analysis.uneven.periods import Periods

if TYPE_CHECKING:
    from phasecast.plots.charts import Chart

_TWINS = "How twin runs of fitted models part, had they never been drawn together again. The slope is the exponent."


@dataclass(frozen=True, eq=False)
class Evidence:
    space: Reconstruction | None  # uneven times have `periods` instead
    exponent: SlopeEstimate
    correlation: SlopeEstimate
    test: SurrogateTest
    embedding_notes: dict[str, str]
    handling: tuple[str, ...] = ()  # a sentence for each way in which the data was changed or passed over
    periods: Periods | None = None

    def charts(self, dt: float | None, unit: str) -> list[Chart]:
        """A chart for each curve that could be computed."""
        from phasecast.plots import analysis as draw

        space, exponent, correlation, test = self.space, self.exponent, self.correlation, self.test
        if space is None or dt is None:
            return self.periods.charts() if self.periods else []
        cycles = min(max(3 * space.theiler, 600), 4000) if space.theiler else len(space.signal)
        charts = [
            draw.attractor(typical_stretch(space.signal, max(cycles, 10_000)), space.delay, space.stride, space.smooth),
            draw.recurrences(
                typical_stretch(space.signal, cycles), space.delay, space.dimension, dt * space.stride, unit
            ),
        ]
        if len(exponent.x):
            chart = draw.divergence(exponent.x, exponent.curves[0], exponent.fit_range, exponent.value, unit)
            charts.append(replace(chart, caption=_TWINS) if exponent.modelled and exponent.value else chart)
        if len(correlation.x) > 4:
            curves = dict(zip(correlation.dimensions, correlation.curves, strict=True))
            charts.append(draw.local_slopes(correlation.x, curves, correlation.fit_range, correlation.value))
        if (search := space.delay_search) and np.isfinite(search.curve).sum() > 1:
            charts.append(draw.delay_curve(search.curve, search.delay or 0, space.stride))
        if space.dimension_search and len(space.dimension_search.false_share):
            charts.append(draw.false_neighbours(space.dimension_search.false_share))
        if test.error is not None:
            charts.append(draw.surrogates(test.error, test.surrogate_errors))
        return charts
