"""The phase-space network (Xu, Zhong and Zhang 2019): delay vectors, linked where they are close."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import scipy
from scipy import sparse

from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.base.checks import check_count, check_real, is_auto
from phasecast.base.errors import InputError
from phasecast.base.series import Series, as_samples
from phasecast.phase_space.delay import estimate_delay
from phasecast.phase_space.dimension import estimate_dimension
from phasecast.phase_space.embedding import embed
from phasecast.phase_space.signal import autocorrelation, standardised_signal

Threshold = float | Literal["auto"]
_DEFAULT_DIMENSION = 3
_QUANTILE_NODES = 2000


@dataclass(frozen=True)
class PhaseSpaceNetwork:
    """The result of `phase_space_network`.

    Attributes
    ----------
    weights : sparse array of shape (nodes, nodes)
        For i > j, the L1 distance between points i and j, where that is at most the threshold.
    points : ndarray of shape (nodes, coordinates)
        The delay vectors.
    threshold, delay, dimension
        The settings that were used.

    Examples
    --------
    >>> pc.phase_space_network([0, 1, 2, 9], 4, threshold=1.5, delay=1, dimension=1).degrees.tolist()
    [1, 2, 1, 0]
    """

    weights: sparse.csr_array = field(repr=False)
    points: Array = field(repr=False)
    threshold: float
    delay: int
    dimension: int

    @property
    def degrees(self) -> Indices:
        """The number of links at each node."""
        return np.diff((self.weights + self.weights.T).tocsr().indptr).astype(np.int64)


def phase_space_network(
    series: Series,
    nodes: int,
    *,
    threshold: Threshold = "auto",
    delay: int | None = None,
    dimension: int | None = None,
    links: float = 10,
) -> PhaseSpaceNetwork:
    """The network that links delay vectors where they are close.

    Parameters
    ----------
    series : series
        Several channels are taken as the coordinates themselves.
    nodes : int
        The number of vectors, which are spread evenly over the series.
    threshold, links : float
        The greatest distance of a link, in the series' units. "auto" gives a node `links` links on average.
    delay, dimension : int, optional
        The delay defaults to the C-C estimate or, without one, the first lag at which the autocorrelation is below 1/e.
        The dimension defaults to that of false nearest neighbours or, where they never vanish, 3.

    Returns
    -------
    PhaseSpaceNetwork

    References
    ----------
    Xu, Zhong and Zhang (2019), Phase space reconstruction-based conceptor network for time series prediction, IEEE
    Access 7.

    Examples
    --------
    >>> round(pc.phase_space_network(pc.systems.lorenz(2000), 200, links=10).degrees.mean())
    10
    """
    samples, nodes = as_samples(series, "the network's source"), check_count("nodes", nodes, minimum=2)
    if samples.shape[1] > 1:
        delay, dimension = delay or 1, dimension or 1
    if delay is None:
        delay = estimate_delay(samples).delay or _decorrelation_lag(samples)
    if dimension is None:
        dimension = estimate_dimension(samples, delay).dimension or _DEFAULT_DIMENSION
    vectors = embed(samples, dimension, delay)
    if len(vectors) < nodes:
        raise InputError(
            f"A network of {nodes} nodes needs at least {nodes + (dimension - 1) * delay} consecutive samples, and "
            f"its source gives only {len(vectors)} delay vectors. Use a longer series or fewer units."
        )
    points = vectors[spread_evenly(np.arange(len(vectors)), nodes)]
    if is_auto(threshold):
        radius = _quantile_threshold(points, check_real("links", links, above=0) / (nodes - 1))
    else:
        radius = check_real("threshold", threshold, above=0)

    earlier, later = scipy.spatial.KDTree(points).query_pairs(radius, p=1, output_type="ndarray").T
    distances = np.abs(points[earlier] - points[later]).sum(axis=1)
    weights = sparse.csr_array((distances, (later, earlier)), shape=(nodes, nodes))
    weights.eliminate_zeros()
    if not weights.nnz:
        raise InputError(
            f"The network is empty: no two different points lie within the threshold {radius:g}. "
            'Raise it, or use threshold="auto" on a series that is not constant.'
        )
    return PhaseSpaceNetwork(weights, points, radius, delay, dimension)


def _decorrelation_lag(samples: Array) -> int:
    correlation = autocorrelation(standardised_signal(samples), len(samples) // 20)
    below = np.flatnonzero(correlation < 1 / np.e)
    return int(below[0]) if len(below) else len(correlation) - 1


def _quantile_threshold(points: Array, share: float) -> float:
    distances = scipy.spatial.distance.pdist(
        points[spread_evenly(np.arange(len(points)), _QUANTILE_NODES)], "cityblock"
    )
    distances = distances[distances > 1e-9 * distances.max()]  # the repeats of a periodic signal make no links
    return float(np.quantile(distances, min(share, 1.0))) * (1 + 1e-12) if len(distances) else 0.0
