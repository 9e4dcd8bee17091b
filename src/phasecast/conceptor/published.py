"""The memory of Jaeger (2014, sections 3.11 and 3.13) and of Xu, Zhong and Zhang (2019), with their settings."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from phasecast.base.arrays import Array
from phasecast.base.checks import check_count, check_real
from phasecast.base.model_file import require_shapes, storable
from phasecast.base.seeds import stream
from phasecast.conceptor.algebra import Conceptor
from phasecast.conceptor.loop import Adaptation, LoadedWeights, Loop
from phasecast.conceptor.signals import Signal
from phasecast.conceptor.wiring import normal_reservoir
from phasecast.numerics import Ridge
from phasecast.reservoir import Links, Reservoir

_RATE_TIMES_UNITS = 2.0  # adaptation diverges unless rate × ‖x‖² < 2
_ALREADY_HELD = 0.01  # as a one-step NRMSE, and as a rise in quota
_BLOCK_STEPS = 4096


@storable(
    "published recipe",
    "spectral_radius input_scale bias_scale aperture washout ridge readout_ridge cue_steps adaptation_steps rate noise",
)
@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The settings of the published memory, which `ConceptorMemory.as_published` takes as keywords.

    Parameters
    ----------
    spectral_radius, input_scale, bias_scale : float
        The reservoir's spectral radius, and the standard deviations of its input weights and biases.
    aperture : float
        The aperture of every conceptor.
    washout : int
        The steps at the start of each pattern that are not learned.
    ridge, readout_ridge : float
        The ridges of the input simulation and of the readout, against sums of squared errors.
    cue_steps, adaptation_steps : int
        In recall, the cue's last steps, from which a conceptor is learned, and the free steps in which it then adapts.
    rate, noise : float
        The learning rate, which is capped at 2 / units, and the variance of the noise during adaptation, as a
        multiple of that of the loaded states.

    References
    ----------
    Jaeger (2014), "Controlling recurrent neural networks by conceptors", arXiv:1403.3369, sections 3.11 and 3.13.

    Examples
    --------
    >>> from phasecast.conceptor import Recipe
    >>> pc.ConceptorMemory.as_published(aperture=10).recipe == Recipe(aperture=10)
    True
    """

    spectral_radius: float = 1.5
    input_scale: float = 1.5
    bias_scale: float = 0.5
    aperture: float = 100.0
    washout: int = 100
    ridge: float = 1e-3
    readout_ridge: float = 1e-2
    cue_steps: int = 30
    adaptation_steps: int = 10_000
    rate: float = 0.01
    noise: float = 1.0

    def __post_init__(self) -> None:
        for name in ("spectral_radius", "input_scale", "bias_scale", "ridge", "readout_ridge", "noise"):
            check_real(name, getattr(self, name), at_least=0)
        check_real("aperture", self.aperture, at_least=1e-3, at_most=1e8)
        check_real("rate", self.rate, above=0)
        check_count("cue_steps", self.cue_steps)
        for name in ("washout", "adaptation_steps"):
            check_count(name, getattr(self, name), minimum=0)


@storable("published pattern", "correlation variance start")
@dataclass(frozen=True, eq=False)
class LoadedPattern:
    """The mean of x xᵀ over a pattern's states, their mean variance, and the last of them."""

    correlation: Array
    variance: float
    start: Array

    def __post_init__(self) -> None:
        require_shapes("a pattern", correlation=(self.correlation, (len(self.start),) * 2))


@storable("published store", "reservoir recipe seed feedback readout claimed patterns")
@dataclass(frozen=True, eq=False)
class PublishedStore:
    """`feedback` is d, with D = W_in d. `claimed` sums the correlation matrices, so its conceptor is their OR."""

    reservoir: Reservoir
    recipe: Recipe
    seed: int
    feedback: Array
    readout: Array
    claimed: Array
    patterns: tuple[LoadedPattern, ...] = ()

    @classmethod
    def empty(cls, links: Links, channels: int, recipe: Recipe, seed: int) -> PublishedStore:
        scales = recipe.spectral_radius, recipe.input_scale, recipe.bias_scale
        reservoir = normal_reservoir(links, channels, *scales, seed)
        weights = np.zeros((reservoir.channels, reservoir.units))
        return cls(reservoir, recipe, seed, weights, weights, np.zeros((reservoir.units,) * 2))

    @property
    def quota(self) -> float:
        return self._conceptor(self.claimed).quota

    @property
    def weights(self) -> LoadedWeights:
        return LoadedWeights(self.feedback, self.readout, is_ungated=True)

    @property
    def channels(self) -> int:
        return self.reservoir.channels

    @property
    def starts(self) -> Array:
        return np.array([pattern.start for pattern in self.patterns])

    def describe(self, index: int) -> tuple[str, float, float, float]:
        return "unchecked", self.conceptor(index).quota, np.nan, np.nan

    def conceptor(self, index: int) -> Conceptor:
        return self._conceptor(self.patterns[index].correlation)

    def _conceptor(self, correlation: Array) -> Conceptor:
        return Conceptor.from_correlation(correlation, self.recipe.aperture)

    def _driven(self, values: Array) -> Iterator[tuple[int, Array]]:
        """The states in blocks, each with the time of its first, so that memory does not grow with the samples."""
        state = np.zeros(self.reservoir.units)
        for first in range(0, len(values), _BLOCK_STEPS):
            states = self.reservoir.drive(values[first : first + _BLOCK_STEPS], state)
            state = states[-1].copy()
            yield first, states

    def _harvest(self, signal: Signal, learn: Callable[[Array], object]) -> LoadedPattern:
        """Gives `learn` blocks of rows: a state, the input that follows it and the input that led to it."""
        values, settled = signal.values, signal.settled(min(self.recipe.washout, len(signal) // 2))
        products, total = np.zeros_like(self.claimed), np.zeros(self.reservoir.units)
        for first, states in self._driven(values):
            times = settled[slice(*settled.searchsorted([first, first + len(states)]))]
            kept = states[times - first]
            products += kept.T @ kept
            total += kept.sum(axis=0)
            learn(np.column_stack([kept, values[times + 1], values[times]]))
        correlation, mean = products / len(settled), total / len(settled)
        variance = max(float(np.mean(np.diag(correlation) - mean**2)), 0.0)
        return LoadedPattern(correlation, variance, states[-1].copy())

    def loaded(self, signals: Mapping[str, Signal], n_jobs: int | None = 1) -> PublishedStore:
        """A store with these signals: several in one regression, which replaces all else, or one by an increment."""
        if len(signals) == 1:
            return self._incremented(*signals.values())
        channels = self.reservoir.channels
        regression = Ridge(self.reservoir.units, 2 * channels, "cholesky")
        patterns = [self._harvest(signal, regression.add) for signal in signals.values()]
        return replace(
            self,
            feedback=regression.solve(self.recipe.ridge).T[:channels],
            readout=regression.solve(self.recipe.readout_ridge).T[channels:],
            claimed=sum((pattern.correlation for pattern in patterns), np.zeros_like(self.claimed)),
            patterns=tuple(patterns),
        )

    def _incremented(self, signal: Signal) -> PublishedStore:
        """Learns what the weights still get wrong, from the part of the states that no pattern has claimed."""
        units, channels = self.reservoir.units, self.reservoir.channels
        weights, free = np.concatenate([self.feedback, self.readout]), ~self._conceptor(self.claimed)
        regression, misses = Ridge(units, 2 * channels), []

        def learn(rows: Array) -> None:
            misses.append(rows[:, units:] - rows[:, :units] @ weights.T)
            regression.add(np.column_stack([rows[:, :units] @ free.matrix, misses[-1]]))

        pattern = self._harvest(signal, learn)
        listed = replace(self, patterns=(*self.patterns, pattern))
        grown = replace(listed, claimed=self.claimed + pattern.correlation)
        predicted = np.concatenate(misses).std() < _ALREADY_HELD * signal.spread
        if predicted and grown.quota - (1 - free.quota) < _ALREADY_HELD:
            return listed
        weights = weights + regression.solve(regression.rows / self.recipe.aperture**2).T
        return replace(grown, feedback=weights[:channels], readout=weights[channels:])

    def gated(self, axes: Array, reads: Array, start: Array, steps: int) -> Array:
        """The output under the conceptor axesᵀ reads."""
        return Loop(self.reservoir, axes, self.weights.on(axes), reads=reads).start(start).run(steps)

    def generate(self, weights: Mapping[int, float], steps: int) -> Array:
        gate = sum((weight * self.conceptor(index).matrix for index, weight in weights.items()), 0 * self.claimed)
        return self.gated(np.eye(len(gate)), gate, self.starts[max(weights, key=weights.__getitem__)], steps)

    def cued(self, cue: Array) -> Loop:
        """The network after the cue, with the conceptor that it has learned from the last `cue_steps` states.

        That conceptor starts at 0, so it stays in the span of those states, now and in all later adaptation.
        """
        states = np.empty((0, self.reservoir.units))
        for _, block in self._driven(cue):
            states = np.concatenate([states, block[-self.recipe.cue_steps :]])[-self.recipe.cue_steps :]
        basis, coordinates = linalg.qr(states.T, mode="economic", check_finite=False)
        gate, rate = np.zeros((len(coordinates),) * 2), self._rate
        for state in coordinates.T:
            gate += rate * (np.outer(state - gate @ state, state) - gate / self.recipe.aperture**2)
        loop = Loop(self.reservoir, basis.T, self.weights.on(basis.T), gate=gate)
        return loop.start(coordinates[:, -1])

    def adapt(self, loop: Loop) -> Loop:
        """Lets the network run in noise while its conceptor adapts."""
        noise = np.sqrt(self.recipe.noise * np.mean([pattern.variance for pattern in self.patterns]))
        adaptation = Adaptation(self._rate, self.recipe.aperture, float(noise), stream(self.seed, "recall noise"))
        loop.adapt(self.recipe.adaptation_steps, adaptation)
        return loop

    def recall(self, cue: Signal, steps: int) -> Array:
        return self.adapt(self.cued(cue.values)).run(steps)

    @property
    def _rate(self) -> float:
        return min(self.recipe.rate, _RATE_TIMES_UNITS / self.reservoir.units)
