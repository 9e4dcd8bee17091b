"""The segments and regimes of a recording, as a result for people."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from phasecast.base.arrays import Indices
from phasecast.base.checks import check_count
from phasecast.base.errors import InputError
from phasecast.base.parallel import one_blas_thread
from phasecast.base.seeds import Seed, as_seed
from phasecast.base.series import Series, unpack
from phasecast.phase_space.partition import MIN_SAMPLES, partition
from phasecast.plots.notebook import html_summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_CHANNELS = 200


@dataclass(frozen=True, eq=False, repr=False)
class Segmentation:
    """What `segment` returns.

    Attributes
    ----------
    change_points : ndarray of int
        The position of the first sample of each segment but the first. A time that a series skips counts as a sample.
    labels : ndarray of int
        The regime of each sample, numbered from 0 in the order of appearance. A regime that returns keeps its label.
    segments : DataFrame
        A row for each segment: `start` and `end` (its last sample) as times, `samples`, `regime`, and the `separation`
        from the segment before, in standard errors.
    signal : DataFrame
        The recording.
    drifts : bool
        Whether the signal also changes gradually, so far that a segment's end is unlike its start.

    Examples
    --------
    >>> pc.segment(pc.systems.white_noise(500)).finding
    'No change was found.'
    """

    change_points: Indices
    labels: Indices
    segments: pd.DataFrame
    signal: pd.DataFrame
    drifts: bool

    @property
    def finding(self) -> str:
        """The result in a sentence."""
        count, regimes = len(self.change_points), self.labels.max() + 1
        if not count:
            return "The signal drifts, and no abrupt change was found." if self.drifts else "No change was found."
        times = "once" if count == 1 else f"{count} times"
        return f"The signal {'drifts, and ' * self.drifts}changes {times}, between {regimes} regimes."

    def plot(self) -> "Figure":  # noqa: UP037
        """The first signals, coloured by regime."""
        from phasecast.plots.charts import as_figure
        from phasecast.plots.monitoring import regime_charts

        return as_figure(regime_charts(self.signal, self.labels), wide=True)

    def _rows(self) -> pd.DataFrame:
        return self.segments.assign(separation=self.segments["separation"].map("{:.0f}".format).replace("nan", ""))

    def __repr__(self) -> str:
        return f"{self.finding}\n{self._rows().to_string(index=False)}"

    def _repr_html_(self) -> str:
        return html_summary(self.finding, [], self.segments.columns, self._rows().astype(str).to_numpy())


def segment(y: Series, random_state: Seed = 0, *, regimes: int | None = None) -> Segmentation:
    """Find where a signal changes its behaviour, and which of the segments are the same regime.

    A border must part stretches whose states recur among themselves far more than in each other. A stationary signal
    gets one segment. A channel that wanders like a random walk is judged by its steps and its jumps.

    Parameters
    ----------
    y : series
        At least 60 samples, with any number of channels up to 200. Gaps are allowed.
    random_state : int, Generator or None
        The seed of the choice of states and features.
    regimes : int, optional
        The most regimes to tell apart. The most alike are joined.

    Returns
    -------
    Segmentation

    Examples
    --------
    >>> steps = np.arange(1800)
    >>> found = pc.segment(np.where(steps // 600 == 1, np.sin(steps / 2), np.sin(steps / 5)))
    >>> print(found.change_points.round(-2), found.segments["regime"].tolist())
    [ 600 1200] [0, 1, 0]
    """
    samples, layout = unpack(y)
    check_count("The number of channels", samples.shape[1], maximum=MAX_CHANNELS)
    if (count := np.count_nonzero(~np.isnan(samples).all(axis=1))) < MIN_SAMPLES:
        raise InputError(f"The series has {count} samples, and the minimum is {MIN_SAMPLES}.")
    with one_blas_thread():
        found = partition(samples, as_seed(random_state), None if regimes is None else check_count("regimes", regimes))
    times, edges = layout.times(len(samples)), np.r_[0, found.change_points, len(samples)]
    segments = {"start": times[edges[:-1]], "end": times[edges[1:] - 1], "samples": np.diff(edges)}
    segments |= {"regime": found.regimes, "separation": np.r_[np.nan, found.separations]}
    signal = pd.DataFrame(samples, times, list(layout.columns) or None)
    return Segmentation(found.change_points, found.labels(len(samples)), pd.DataFrame(segments), signal, found.drifts)
