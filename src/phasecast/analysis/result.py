"""What `analyze` returns."""

import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from phasecast.analysis.evidence import Evidence
from phasecast.analysis.uneven.account import period_row
from phasecast.analysis.verdict import Account, Verdict
from phasecast.analysis.wording import Clock, counted, rounded
from phasecast.plots.notebook import html_summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from phasecast.plots.charts import Chart


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """The diagnosis that `analyze` returns. Each estimate is a plain number, or None with the reason in `notes`.

    The properties hold the `verdict` and the estimates, such as `lyapunov`, `period` and `horizon`.

    Attributes
    ----------
    samples, gaps, wild, columns : int
        The numbers of samples, of gaps, of outliers that were left out, and of columns in the series.
    dt : float or None
        The time between samples, or None at uneven times.
    time_unit : str
        The unit of `dt` and of all times and rates in the result.
    delay, dimension : int or None
        The embedding delay in samples, and the embedding dimension.
    account, evidence : object
        The verdict with its grounds, and the curves and tests behind it. The properties read them.

    Examples
    --------
    >>> result = pc.analyze(np.sin(2 * np.pi * np.arange(500) / 12.5))
    >>> print(result.verdict, round(result.period, 1))
    periodic 12.5
    """

    account: Account
    samples: int
    gaps: int
    dt: float | None
    time_unit: str
    evidence: Evidence
    delay: int | None = None
    dimension: int | None = None
    wild: int = 0
    columns: int = 1

    @property
    def verdict(self) -> Verdict:
        """One of "chaotic", "periodic", "stochastic" and "undecided"."""
        return self.account.verdict

    @property
    def reason(self) -> str:
        """The grounds for the verdict."""
        return self.account.reason

    @property
    def period(self) -> float | None:
        """The main period of a periodic signal."""
        return self.account.period

    @property
    def other_periods(self) -> list[float]:
        """At uneven times, the further periods that are no harmonics of the main one, the strongest first."""
        return self.evidence.periods.others if self.evidence.periods else []

    @property
    def aliases(self) -> list[float]:
        """At uneven times, the periods that would fit nearly as well in place of the main one."""
        return self.evidence.periods.aliases if self.evidence.periods else []

    @property
    def false_alarm_p(self) -> float | None:
        """At uneven times, the chance that white or red noise gives a period as good as the best one."""
        return self.evidence.periods.line.local_p if self.evidence.periods else None

    @property
    def lyapunov(self) -> float | None:
        """The largest Lyapunov exponent, in natural logarithms per time unit."""
        return self.evidence.exponent.value

    @property
    def correlation_dimension(self) -> float | None:
        """The attractor's correlation dimension."""
        return self.evidence.correlation.value

    @property
    def nonlinearity_p(self) -> float | None:
        """The chance that linear noise, however monotonically distorted, is as predictable as this signal."""
        return self.evidence.test.p

    @property
    def horizon(self) -> float | None:
        """The time in which the most similar states in the record part to half the signal's standard deviation."""
        return None if self.lyapunov is None else self._growth / self.lyapunov

    @property
    def _growth(self) -> float:
        # Where neighbours start far apart, the exponent itself was measured over a growth by e.
        return max(float(np.log(0.5) - self.evidence.exponent.closest), 1.0)

    @property
    def intervals(self) -> dict[str, tuple[float, float] | None]:
        """The 95% intervals of the exponent, the correlation dimension, the horizon and an uneven series' period."""
        rates = self.evidence.exponent.interval
        horizons = rates and (self._growth / rates[1], self._growth / rates[0])
        found = {"lyapunov": rates, "correlation_dimension": self.evidence.correlation.interval, "horizon": horizons}
        if periods := self.evidence.periods:
            found["period"] = periods.interval if self.period else None
        return found

    @property
    def notes(self) -> dict[str, str]:
        """For each estimate, how it was found or why there is none."""
        return self.evidence.embedding_notes | {
            "lyapunov": self.evidence.exponent.note,
            "correlation_dimension": self.evidence.correlation.note,
            "nonlinearity_p": self.evidence.test.note,
            "horizon": self.account.horizon,
        }

    @property
    def finding(self) -> str:
        """The verdict in one sentence."""
        if self.account.finding:
            return self.account.finding
        horizon = Clock(self.dt or 1.0, self.time_unit).duration(self.horizon or 0)
        return f"The signal is chaotic, and predictable for about {horizon}."

    def rows(self) -> list[tuple[str, str, str]]:
        """For each estimate, its name, its value with unit and interval, and its note."""
        quantities = {
            "delay": ("Delay", " sample" if self.delay == 1 else " samples"),
            "dimension": ("Embedding dimension", ""),
            "lyapunov": ("Largest Lyapunov exponent", f" per {self.time_unit}"),
            "correlation_dimension": ("Correlation dimension", ""),
            "nonlinearity_p": ("Nonlinearity test, p", ""),
            "horizon": ("Predictability horizon", f" {self.time_unit}s"),
        }
        rows = [period_row(self.evidence.periods)] if self.evidence.periods else []
        for name, (label, unit) in quantities.items():
            value, interval = getattr(self, name), self.intervals.get(name)
            text = "none" if value is None else f"{value if isinstance(value, int) else rounded(value)}{unit}"
            text += f" ({rounded(interval[0])} to {rounded(interval[1])})" if interval else ""
            rows.append((label, text, self.notes[name]))
        return rows

    def to_dict(self) -> dict[str, Any]:
        """The results as plain values, ready for JSON."""
        names = ["verdict", "finding", "reason", *self.notes, "period", "intervals", "notes", "footnote"]
        names += ["other_periods", "aliases", "false_alarm_p"]
        return {name: getattr(self, name) for name in [*names, "dt", "time_unit", "samples", "gaps", "wild"]}

    def __repr__(self) -> str:
        lines = [self.finding, *textwrap.wrap(self.reason, 100), ""]
        for label, text, note in self.rows():
            shown = f"none. {note}" if text == "none" else text
            lines += textwrap.wrap(shown, 100, initial_indent=f"{label:27}", subsequent_indent=" " * 27)
        return "\n".join([*lines, "", *textwrap.wrap(self.footnote, 100)])

    @property
    def footnote(self) -> str:
        """What was read, and every way in which the data was changed or passed over."""
        outliers = f", leaving out {counted(self.wild, 'outlier')}" if self.wild else ""
        first = f" of the first of {self.columns} columns" if self.columns > 1 else ""
        read = f"From {self.samples:,} samples{first} with {counted(self.gaps, 'gap')}{outliers}."
        return " ".join([read, *self.evidence.handling, "Brackets hold 95% intervals."])

    def _repr_html_(self) -> str:
        return html_summary(self.finding, [self.reason, self.footnote], ["", "Value", "Note"], self.rows())

    def charts(self) -> "list[Chart]":  # noqa: UP037  (unquoted, it would break inspect.signature)
        """The attractor, a recurrence plot, and the curve behind each estimate; at uneven times, the period's."""
        return self.evidence.charts(self.dt, self.time_unit)

    def plot(self) -> "Figure":  # noqa: UP037  (unquoted, it would break inspect.signature)
        """The charts as one matplotlib figure."""
        from phasecast.plots.charts import as_figure

        return as_figure(self.charts())
