"""One signal's anomalies, as a result for people."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from phasecast.base.arrays import Indices
from phasecast.monitoring.lenses import ASPECTS, Lens
from phasecast.plots.notebook import html_summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PRINTED = 20


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """What `AnomalyDetector.findings` returns.

    Attributes
    ----------
    signal : DataFrame
        The signal that was searched.
    scores, stretches : Series, DataFrame
        As `AnomalyDetector.scores` and `AnomalyDetector.anomalies` give them.
    threshold, false_alarm_rate : float
        The score above which a stretch is an anomaly, and the false alarms for each sample that it is set for.
    normal_samples : int
        The length of the normal record, or 0 if the signal was compared with itself.

    Examples
    --------
    >>> pc.AnomalyDetector().findings(pc.systems.white_noise(600)).finding
    'No anomaly was found.'
    """

    signal: pd.DataFrame
    scores: pd.Series
    stretches: pd.DataFrame
    threshold: float
    false_alarm_rate: float
    normal_samples: int

    @property
    def finding(self) -> str:
        """The result in a sentence."""
        if not (count := int((self.stretches["score"] > self.threshold).sum())):
            return "No anomaly was found."
        first = self.stretches.head(1).astype(str).iloc[0]
        found = "One anomaly is listed," if count == 1 else f"{count:,} anomalies are listed. The oddest is"
        return f"{found} from {first['start']} to {first['end']}."

    @property
    def basis(self) -> str:
        """What the signal was compared with, and how far the threshold can be trusted."""
        normal = f"a normal record of {self.normal_samples:,} samples" if self.normal_samples else "the rest of itself"
        return (
            f"The highest score is {self.scores.max():.2f}. The signal was compared with {normal}. "
            f"The threshold, {self.threshold:.2f}, is set for at most one false alarm "
            f"in {1 / self.false_alarm_rate:,.0f} samples like those."
        )

    def plot(self) -> "Figure":  # noqa: UP037
        """The signal with its anomalies shaded, its score, and the oddest stretch from close by."""
        from phasecast.plots.charts import as_figure
        from phasecast.plots.monitoring import anomaly_charts, close_ups

        charts = anomaly_charts(self.signal, self.scores, self.threshold, self.stretches)
        return as_figure([*charts, *close_ups(self.signal, self.stretches.head(1))], wide=True)

    def _rows(self) -> pd.DataFrame:
        return self.stretches.head(_PRINTED).round({"score": 2}).fillna({"channel": "several"})

    def __repr__(self) -> str:
        table = [self._rows().to_string(index=False)] if len(self.stretches) else []
        return "\n".join([self.finding, *table, self.basis])

    def _repr_html_(self) -> str:
        return html_summary(self.finding, [self.basis], self.stretches.columns, self._rows().astype(str).to_numpy())


def stretch_table(signal: pd.DataFrame, scores: pd.Series, stretches: Indices, lenses: Sequence[Lens]) -> pd.DataFrame:
    """For rows of first, last and oddest samples, their times, and what the leading one of the `lenses` looks at."""
    table = pd.DataFrame(
        {name: signal.index[places] for name, places in zip(("start", "end", "peak"), stretches.T, strict=True)}
    )
    channels = [None if lens.kind == "joint" else signal.columns[lens.channel] for lens in lenses]
    aspects = pd.Series([ASPECTS[lens.kind] for lens in lenses], dtype=str)
    return table.assign(
        score=scores.to_numpy()[stretches[:, 2]], channel=pd.Series(channels, dtype=object), aspect=aspects
    )
