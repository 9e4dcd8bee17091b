"""Coevolved networks on a delay embedding, one for each channel, run in closed loop."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from phasecast.base.arrays import Array, spread_evenly
from phasecast.base.checks import check_count, is_auto
from phasecast.base.model_file import require_shapes, storable
from phasecast.evolution.network import LINEAR, Architecture, Network, respond
from phasecast.evolution.pool import ThreadPool, thread_pool
from phasecast.evolution.recipes import MIN_ROWS, train_on_residual
from phasecast.evolution.search import IslandSearch
from phasecast.models.linear import Autoregression
from phasecast.models.protocol import MAX_CONTEXT, Model, Predictor, Profile
from phasecast.models.recordings import Recordings
from phasecast.models.validation import Validation, clipped_errors, training_part
from phasecast.numerics import kernel
from phasecast.phase_space.embedding import delay_windows

MAX_CHANNELS = 20
_DIMENSIONS = (1, 2, 3, 4, 6, 8, 12, 16)
_SPACED_DIMENSIONS, _DELAYS = (4, 8), (2, 4, 8, 16)
_MAX_INPUTS = 24
_ROWS_AN_INPUT = 6
_MAX_ROWS, _MAX_TRIAL_ROWS = 10_000, 1500
_TRIAL_SHARE = 10  # an embedding is tried with the budget divided by this
_FULL_BUDGETS = 3  # more channels share this many
_ORIGINS, _MAX_LEADS, _DEFAULT_LEADS = 400, 1000, 64
_UNSTABLE = 1.5  # times the linear model's error. A lost forecast on the attractor has √2 times that of the mean
_MARGIN = 0.05  # in log error: what a network must gain on validation data to replace the linear model


@storable("delay networks", "networks dimension delay limits")
@dataclass(frozen=True, eq=False)
class DelayNetworks(Predictor):
    """Each channel's network gives its next increment from the last `dimension` samples, `delay` apart, oldest first.

    A trajectory has run away once it leaves `limits`, which move out with a history that is beyond the training data.
    """

    networks: tuple[Network, ...]
    dimension: int
    delay: int
    limits: Array

    def __post_init__(self) -> None:
        check_count("dimension", self.dimension)
        check_count("delay", self.delay)
        channels = len(self.networks)
        shape = (len(self.networks[0].inner), self.dimension * channels + 1)
        require_shapes("the networks", limits=(self.limits, (2, channels)))
        for network in self.networks:
            require_shapes("a network", inner=(network.inner, shape))

    @property
    def context(self) -> int:
        return _span(self.dimension, self.delay)

    def forecast(self, histories: Array, horizon: int) -> Array:
        paths = np.empty((len(histories), self.context + horizon, len(self.networks)))
        paths[:, : self.context] = histories[:, -self.context :]
        centre, spread, linear, inner, outer, bounds = (
            np.array([getattr(network, part) for network in self.networks], np.float64)
            for part in ("centre", "spread", "linear", "inner", "outer", "bounds")
        )
        parts = centre, 1 / spread, linear, inner, outer, bounds
        margin = np.ptp(self.limits, axis=0) / 4
        low = np.minimum(self.limits[0], histories[:, -1] - margin)
        high = np.maximum(self.limits[1], histories[:, -1] + margin)
        _iterate(paths, self.context, self.delay, parts, np.stack([low, high]), np.ones(linear.shape[1]))
        return paths[:, self.context :]

    def __str__(self) -> str:
        hidden = len(self.networks[0].inner)
        return f"coevolved network of {hidden} units, dimension {self.dimension}, delay {self.delay}"


@kernel(borrow=True)
def _iterate(
    paths: Array,
    context: int,
    delay: int,
    parts: tuple[Array, Array, Array, Array, Array, Array],
    limits: Array,
    x: Array,
) -> None:
    centre, gain, linear, inner, outer, bounds = parts
    origins, length, channels = paths.shape
    for origin in range(origins):
        for now in range(context, length):
            for net in range(channels):
                i = 0
                for then in range(now - context, now, delay):
                    for channel in range(channels):
                        x[i] = (paths[origin, then, channel] - centre[net, i]) * gain[net, i]
                        i += 1
                value = paths[origin, now - 1, net] + respond(
                    x, linear[net], inner[net], outer[net], bounds[net], LINEAR
                )
                paths[origin, now, net] = value if limits[0, origin, net] <= value <= limits[1, origin, net] else np.nan


def _span(dimension: int, delay: int) -> int:
    return (dimension - 1) * delay + 1


def _train_networks(
    data: Recordings, embedding: tuple[int, int], rows: int, search: IslandSearch, pool: ThreadPool
) -> DelayNetworks:
    dimension, delay = embedding
    times = spread_evenly(data.rows(_span(*embedding)), rows)
    inputs = delay_windows(data.values, times, dimension, delay).reshape(len(times), -1)
    increments = list((data.values[times + 1] - data.values[times]).T)
    networks = pool.map(
        lambda targets, threads: train_on_residual(inputs, targets, search, threads).network, increments
    )
    return DelayNetworks(tuple(networks), dimension, delay, data.limits)


def _train_linear(data: Recordings) -> Predictor:
    return Autoregression().fit(data)[0]


def _log_errors(validation: Validation, predictor: Predictor) -> tuple[float, float]:
    """The log RMSE over all leads, and a mean of it with half on the first lead and the rest even on each doubling."""
    squares = clipped_errors(validation.forecasts(predictor), validation.futures) ** 2
    counts = np.isfinite(squares).sum(axis=(0, 2))
    by_lead = np.nansum(squares, axis=(0, 2))[counts > 0] / counts[counts > 0] + 1e-26
    logs = np.log(by_lead) / 2
    return np.log(by_lead.mean()) / 2, (logs[0] + np.average(logs, weights=1 / np.arange(1, len(logs) + 1))) / 2


@dataclass(frozen=True)
class Coevolution(Model):
    """See `CoevolvedForecaster` for the settings. It tunes itself, at the cost of dozens of other candidates."""

    family, variation_weight = "coevolved", 0.0
    search: IslandSearch = field(default_factory=lambda: IslandSearch(8, ("gradient",), evaluations=60_000))
    dimension: int | Literal["auto"] = "auto"
    delay: int | Literal["auto"] = "auto"
    horizon: int | None = None
    n_jobs: int | None = 1

    def cost(self, samples: int, channels: int) -> float:
        return channels * (300 + 0.5 * min(samples, 4000))

    def candidates(self, profile: Profile) -> list[Model]:
        return [replace(self, search=replace(self.search, seed=profile.seed))]

    def _by_stage(self, profile: Profile) -> dict[str, list[Model]]:
        return {"self-tuning": self.candidates(profile)}

    def fit(self, data: Recordings) -> list[Predictor]:
        check_count("For a coevolved model, the number of channels", data.channels, maximum=MAX_CHANNELS)
        return [self._best_predictor(data)]

    @property
    def least_span(self) -> int:
        return _span(*self._least_embedding)

    @property
    def _least_embedding(self) -> tuple[int, int]:
        """What the options fix, and 1 for the rest."""
        dimension, delay = (1 if isinstance(value, str) else int(value) for value in (self.dimension, self.delay))
        return dimension, delay

    def _best_predictor(self, data: Recordings) -> Predictor:
        search = self.search
        fixed = not (is_auto(self.dimension) or is_auto(self.delay))
        if fixed and len(data.rows(self.least_span)) >= MIN_ROWS:
            with thread_pool(self.n_jobs, data.channels * search.evaluations) as pool:
                return _train_networks(data, self._least_embedding, _MAX_ROWS, search, pool)

        training = training_part(data)
        embeddings = [] if fixed else self._embeddings(training)
        leads = max(min(self.horizon or _DEFAULT_LEADS, _MAX_LEADS, data.validation_length // 2), 1)
        validation = Validation.of(data, _ORIGINS, leads)
        if not embeddings or not len(validation.origins):
            return _train_linear(data)
        widest = Architecture(max(embeddings)[0] * data.channels, search.hidden, shortcuts=True)
        share = min(max(search.evaluations // _TRIAL_SHARE, search.least_budget(widest)), search.evaluations)
        shared = search.evaluations * _FULL_BUDGETS // max(data.channels, _FULL_BUDGETS)
        search = replace(search, evaluations=max(shared, share))
        brief = replace(search, evaluations=share)
        linear = _train_linear(training)
        unstable = _log_errors(validation, linear)[0] + np.log(_UNSTABLE)

        def judge(predictor: Predictor) -> float:
            overall, early = _log_errors(validation, predictor)
            return np.inf if overall > unstable else early if self.horizon is None else overall

        with thread_pool(self.n_jobs, data.channels * (search.evaluations + len(embeddings) * share)) as pool:
            tried = pool.map(
                lambda each, threads: _train_networks(training, each, _MAX_TRIAL_ROWS, brief, threads), embeddings
            )
            best = min(tried, key=judge)
            if judge(best) > judge(linear) - _MARGIN:
                return _train_linear(data)
            final = _train_networks(data, (best.dimension, best.delay), _MAX_ROWS, search, pool)
        # A network that has learned from the validation part and still forecasts it worse is unstable in closed loop.
        return min(final, best, key=judge)

    def _embeddings(self, data: Recordings) -> list[tuple[int, int]]:
        """The (dimension, delay) pairs that the options allow and the data can support."""
        if not isinstance(self.dimension, str):
            pairs = [(int(self.dimension), delay) for delay in ((1, *_DELAYS) if self.dimension > 1 else (1,))]
        else:
            most = max(min(_MAX_INPUTS, len(data.rows(1)) // _ROWS_AN_INPUT) // data.channels, 1)
            if isinstance(self.delay, str):
                pairs = [(dimension, 1) for dimension in _DIMENSIONS]
                pairs += [(dimension, delay) for dimension in _SPACED_DIMENSIONS for delay in _DELAYS]
            else:
                pairs = [(dimension, int(self.delay)) for dimension in _DIMENSIONS]
            pairs = [pair for pair in pairs if pair[0] <= most]
        longest = min(data.length // 2, MAX_CONTEXT)
        return [pair for pair in pairs if _span(*pair) <= longest and len(data.rows(_span(*pair))) >= MIN_ROWS]
