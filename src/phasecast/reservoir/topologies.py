"""The topologies of a reservoir's recurrent weights."""

import numpy as np
import scipy
from scipy import sparse

from phasecast import systems
from phasecast.base.arrays import Array
from phasecast.base.checks import check_choice, check_count
from phasecast.base.errors import InputError
from phasecast.base.seeds import Seed, as_seed, stream
from phasecast.base.series import Series
from phasecast.phase_space.network import PhaseSpaceNetwork, Threshold, phase_space_network
from phasecast.reservoir.reservoir import Links

TOPOLOGIES = ("random", "ring", "cortex", "phase-space")
NETWORK_FORMS = ("signed", "unsigned", "triangular")
MAX_UNITS = 20_000
# The delay of each named source at its default step. All are embedded in three dimensions.
SOURCE_DELAYS = {"lorenz": 10, "mackey-glass": 12, "rossler": 15, "brownian": 10, "white-noise": 1}
_SOURCE_DIMENSION = 3
_PIONEERS = 4


def recurrent_weights(
    topology: str,
    units: int,
    *,
    links: int = 10,
    source: str | Series = "lorenz",
    threshold: Threshold = "auto",
    form: str = "signed",
    random_state: Seed = 0,
) -> Links:
    """Draw a reservoir's recurrent weights, with spectral radius 1.

    Parameters
    ----------
    topology : {"random", "ring", "cortex", "phase-space"}
        Normal weights from random units; weight 1 from the unit before; clusters in the plane; or the
        `phase_space_network` of `source`.
    units, links : int
        The number of units, and the mean number of links into each. A ring has one.
    source : str or series
        A series, or "lorenz", "mackey-glass", "rossler", "brownian" or "white-noise".
    threshold : float or "auto"
        The largest distance between linked points of `source`, in its units. "auto" gives `links` links a unit.
    form : {"signed", "unsigned", "triangular"}
        The phase-space network made symmetric, with or without random signs, or triangular as published. The last is
        nilpotent, so its spectral radius is 0, and it takes the scale of "unsigned".
    random_state : int, Generator or None
        The seed.

    Returns
    -------
    Links

    References
    ----------
    Xu, Zhong and Zhang (2019), "Phase space reconstruction-based conceptor network for time series prediction",
    IEEE Access, doi:10.1109/ACCESS.2019.2952365.

    Examples
    --------
    >>> matrix = pc.reservoir.recurrent_weights("random", 100).matrix
    >>> print(matrix.nnz, abs(np.linalg.eigvals(matrix.toarray())).max().round(1))
    1000 1.0
    """
    topology = check_choice("topology", topology, TOPOLOGIES)
    units = check_count("units", units, minimum=2, maximum=MAX_UNITS)
    links, seed = min(check_count("links", links), units), as_seed(random_state)
    rng = stream(seed, "links")
    if topology == "ring":
        return Links(np.arange(units + 1), np.roll(np.arange(units), 1), np.ones(units))
    if topology == "phase-space":
        return network_weights(_source_network(source, units, threshold, links, seed), form, rng)
    weights = _random(units, links, rng) if topology == "random" else _cortex(units, links, rng)
    return weights.scaled(1 / _radius(weights))


def simulate_source(source: str, samples: int, seed: int) -> Array:
    """The first variable of a named system. "lorenz" has the parameters (16, 45.92, 4)."""
    series = systems.SYSTEMS["lorenz16" if source == "lorenz" else source](samples, random_state=seed)
    return series.reshape(samples, -1)[:, 0]


def _source_network(source: str | Series, units: int, threshold: Threshold, links: int, seed: int) -> PhaseSpaceNetwork:
    """The network of a series, or of the consecutive points of a named system."""
    delay = dimension = None
    if isinstance(source, str):
        delay, dimension = SOURCE_DELAYS[check_choice("source", source, SOURCE_DELAYS)], _SOURCE_DIMENSION
        source = simulate_source(source, units + (dimension - 1) * delay, seed)
    return phase_space_network(source, units, threshold=threshold, delay=delay, dimension=dimension, links=links)


def network_weights(network: PhaseSpaceNetwork, form: str, rng: np.random.Generator) -> Links:
    """A phase-space network as recurrent weights with spectral radius 1.

    As published the matrix is "triangular", so it is nilpotent and has no radius: it takes the scale of its symmetric,
    "unsigned" form. That one has a single dominant mode. Random signs, in "signed", spread the spectrum.
    """
    form = check_choice("form", form, NETWORK_FORMS)
    lower = network.weights / network.weights.max()
    symmetric = Links.from_matrix(lower + lower.T)
    if form == "signed":
        signs = rng.choice([-1.0, 1.0], len(symmetric.weights))
        symmetric = Links(symmetric.starts, symmetric.sources, symmetric.weights * signs)
    return (Links.from_matrix(lower) if form == "triangular" else symmetric).scaled(1 / _radius(symmetric))


def _radius(weights: Links) -> float:
    radius = weights.spectral_radius()
    if not radius:
        raise InputError("The reservoir has no closed path of links. Give it more units or more links.")
    return radius


def _random(units: int, links: int, rng: np.random.Generator) -> Links:
    # Floyd's algorithm draws distinct sources, here for all units at once.
    sources = np.empty((units, links), np.int64)
    for column, ceiling in enumerate(range(units - links, units)):
        drawn = rng.integers(0, ceiling + 1, units)
        sources[:, column] = np.where((sources[:, :column] == drawn[:, None]).any(axis=1), ceiling, drawn)
    return Links(np.arange(units + 1) * links, np.sort(sources).ravel(), rng.standard_normal(units * links))


def _cortex(units: int, links: int, rng: np.random.Generator) -> Links:
    """Units are born in turn in the unit square, and each takes the time window of the nearest of four pioneers.

    Two link with a chance proportional to exp(−6 × distance) and to how open both their windows are when the younger
    is born, so those near one pioneer form a cluster.
    """
    positions = rng.uniform(size=(units, 2))
    angles = 2 * np.pi * (np.arange(_PIONEERS) + 0.5) / _PIONEERS
    pioneers = 0.5 + 0.35 * np.column_stack([np.cos(angles), np.sin(angles)])
    pioneer = scipy.spatial.distance.cdist(positions, pioneers).argmin(axis=1)
    births, peaks = np.arange(units) / units, (np.arange(_PIONEERS) + 1) / (_PIONEERS + 1)
    openness = np.exp(-0.5 * ((births[:, None] - peaks) / 0.2) ** 2)

    def affinity(rows: np.ndarray) -> np.ndarray:
        younger = np.maximum(rows[:, None], np.arange(units))
        windows = openness[younger, pioneer[rows, None]] * openness[younger, pioneer]
        nearness = np.exp(-6 * scipy.spatial.distance.cdist(positions[rows], positions))
        return nearness * windows * (rows[:, None] != np.arange(units))

    blocks = np.array_split(np.arange(units), units // 200 + 1)  # no units × units array
    gain = links * units / sum(affinity(rows).sum() for rows in blocks)
    linked = [sparse.csr_array(rng.random((len(rows), units)) < gain * affinity(rows)) for rows in blocks]
    pattern = Links.from_matrix(sparse.vstack(linked))
    return Links(pattern.starts, pattern.sources, rng.uniform(-1, 1, len(pattern.sources)))
