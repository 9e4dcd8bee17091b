"""The links between channels, as a result for people."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from phasecast.analysis.drivers.clock import SharedClock
from phasecast.analysis.drivers.notes import Pair, finding, named_pairs
from phasecast.analysis.drivers.panel import Panel
from phasecast.analysis.drivers.s_map import s_map
from phasecast.base.arrays import spread_evenly
from phasecast.base.errors import InputError
from phasecast.base.parallel import one_blas_thread
from phasecast.plots.notebook import html_summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from phasecast.plots.charts import Chart

_PRINTED, _DRAWN = 40, 3
_OTHER_DRIVERS = 3  # beside the cause, in the state of an S-map
_SECOND_LAG_ROWS = 50  # with fewer, the effect's state is its last value alone
_DRAWN_STATES = 2000


@dataclass(frozen=True, eq=False, repr=False)
class Drivers:
    """What `find_drivers` returns. In each of its matrices a row is a cause, and a column an effect.

    Attributes
    ----------
    p_values : DataFrame
        The chance of so much evidence where there is no direct link. It is NaN on the diagonal, for a constant channel,
        and for a pair that is too synchronised to tell.
    strengths : DataFrame
        From -1 to 1, like a partial correlation: its square is the share of the effect's remaining variance that the
        cause explains. It is negative where more of the cause brings less of the effect.
    lags : DataFrame
        The samples from a cause to its effect.
    pairs : DataFrame
        A row for each pair, the surest first. `sign` is "+", "-" or "varies". `q_value` is the p-value adjusted for the
        number of pairs, by Benjamini and Hochberg's method.
    links : DataFrame
        The rows of `pairs` whose `q_value` is below the level.
    synchronised, simultaneous : list of tuple
        The pairs that are too synchronised to tell, and the others whose surprises go together within a step.
    periods : tuple of float
        The seasons that were allowed for, in samples.
    signal : DataFrame
        The recordings, with any outliers as gaps.
    level : float
        The expected share of false links among `links`.
    finding : str
        The result in a sentence.
    notes : list of str
        What was allowed for, what was left out, and what cannot be told.

    Examples
    --------
    >>> pc.find_drivers(np.random.default_rng(0).standard_normal((100, 3))).finding
    'No channel was found to drive another.'
    """

    pairs: pd.DataFrame
    synchronised: list[Pair]
    simultaneous: list[Pair]
    notes: list[str]
    signal: pd.DataFrame
    level: float
    _panel: Panel
    _clock: SharedClock
    _closed: list[Hashable]  # the effects whose present state is all there is to know

    @property
    def p_values(self) -> pd.DataFrame:
        return self._matrix("p_value", np.nan)

    @property
    def strengths(self) -> pd.DataFrame:
        return self._matrix("strength", 0.0)

    @property
    def lags(self) -> pd.DataFrame:
        return self._matrix("lag", 0)

    @property
    def links(self) -> pd.DataFrame:
        return self.pairs[self.pairs["q_value"] < self.level]

    @property
    def periods(self) -> tuple[float, ...]:
        return self._clock.periods

    @property
    def finding(self) -> str:
        return finding(self.pairs, self.level)

    def coefficients(self, cause: Hashable, effect: Hashable) -> pd.Series:
        """How a link's strength varies with the state: the coefficients of an S-map.

        Parameters
        ----------
        cause, effect : column name
            Any two channels. The state is the effect's last values, the cause at its lag, and the other drivers.

        Returns
        -------
        Series
            At each time, the change in the effect for one more unit of the cause a lag earlier, in the user's units.
            `attrs["theta"]` says how local the regressions are: at 0 the link is the same in every state.

        References
        ----------
        Deyle, May, Munch and Sugihara (2016), Tracking and forecasting ecosystem interactions in real time,
        Proceedings of the Royal Society B 283.
        """
        return self._s_map(cause, effect)[0]

    def charts(self, links: int = _DRAWN) -> list["Chart"]:  # noqa: UP037
        """The charts of `plot`, one by one.

        Parameters
        ----------
        links : int
            How many of the surest links get a chart of how they vary with the state.

        Returns
        -------
        list of Chart
        """
        from phasecast.plots.drivers import coefficient_chart, network_chart

        charts = [network_chart(self.signal.columns.tolist(), self.links, self.synchronised)]
        for pair in named_pairs(self.links.head(links)):
            with suppress(InputError):  # the gaps may leave too few complete states
                charts.append(coefficient_chart(*pair, *self._s_map(*pair, _DRAWN_STATES)))
        return charts

    def plot(self) -> "Figure":  # noqa: UP037
        """The network, and how its surest links vary with the state."""
        from phasecast.plots.charts import as_figure

        return as_figure(self.charts())

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values for JSON, with None for NaN."""
        pairs = self.pairs.assign(is_link=self.pairs["q_value"] < self.level).astype(object)
        return {
            "finding": self.finding,
            "pairs": pairs.where(pairs.notna(), None).to_dict("records"),
            **{name: getattr(self, name) for name in ("synchronised", "simultaneous", "periods", "level", "notes")},
        }

    def _s_map(self, cause: Hashable, effect: Hashable, most: int | None = None) -> tuple[pd.Series, pd.DataFrame]:
        """The coefficients, and the states at which they hold: all, or the `most` that are evenly spread."""
        towards = self.pairs[self.pairs["effect"] == effect]
        if not (is_cause := towards["cause"] == cause).any():
            raise InputError(
                f"No link from {cause!r} to {effect!r} was tested. The channels are {self.signal.columns.tolist()}."
            )
        others = towards[~is_cause & (towards["q_value"] < self.level)].head(_OTHER_DRIVERS)
        has_memory = len(self.signal) >= _SECOND_LAG_ROWS and effect not in self._closed
        own = [(effect, 1), *[(effect, 2)] * has_memory]
        terms = [*pd.concat([towards[is_cause], others])[["cause", "lag"]].itertuples(index=False), *own]
        states = pd.concat([self.signal[name].shift(lag) for name, lag in terms], axis=1)
        is_inside = self._panel.ages >= max(lag for _, lag in terms)
        is_known = states.notna().all(axis=1) & self.signal[effect].notna() & is_inside
        if (rows := np.flatnonzero(is_known)).size < 2 * len(terms) + 4:
            raise InputError(f"The gaps leave too few complete states to follow the link from {cause!r} to {effect!r}.")
        courses = np.hstack([np.empty((len(rows), 0)), *self._clock.terms(rows)[: bool(self.periods)]])
        wanted = spread_evenly(np.arange(len(rows)), most or len(rows))
        with one_blas_thread():
            slopes, theta = s_map(states.to_numpy()[rows], courses, self.signal[effect].to_numpy()[rows], wanted)
        rows = rows[wanted]
        coefficients = pd.Series(slopes[:, 0], self.signal.index[rows], name=f"{cause} on {effect}")
        coefficients.attrs["theta"] = theta
        return coefficients, states.iloc[rows, : len(terms) - has_memory]

    def _matrix(self, column: str, otherwise: float) -> pd.DataFrame:
        names = self.signal.columns
        values = np.full((len(names), len(names)), otherwise)
        causes, effects = (names.get_indexer(pd.Index(self.pairs[each])) for each in ("cause", "effect"))
        values[causes, effects] = self.pairs[column]
        return pd.DataFrame(values, names.rename("cause"), names.rename("effect"))

    def _rows(self, pairs: pd.DataFrame) -> pd.DataFrame:
        chances = {name: pairs[name].map("{:.2g}".format).replace("nan", "") for name in ("p_value", "q_value")}
        return pairs.assign(strength=pairs["strength"].map("{:.2f}".format), **chances).astype(str)

    def __repr__(self) -> str:
        table = [self._rows(self.links.head(_PRINTED)).to_string(index=False)] if len(self.links) else []
        cut = [f"The surest {_PRINTED} are listed."] * (len(self.links) > _PRINTED)
        return "\n".join([self.finding, *table, *cut, *self.notes])

    def _repr_html_(self) -> str:
        return html_summary(self.finding, self.notes, self.pairs.columns, self._rows(self.links).to_numpy())
