"""Which stored pattern a stretch belongs to, judged by the conceptors of a small probing reservoir's states.

Each stretch is standardised by itself and all drive the same probe, so patterns in any units compete on equal terms.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from phasecast.base.arrays import HUGE, ROUNDING, Array, Indices, centre_and_spread, complete_rows, spread_evenly
from phasecast.base.model_file import require_shapes, storable
from phasecast.conceptor.signals import Signal
from phasecast.conceptor.wiring import normal_reservoir
from phasecast.reservoir import Reservoir, recurrent_weights

MIN_WINDOW = 32  # signatures are taken at this length and its doubles
_LEVELS = 7
_PROBE_UNITS, _PROBE_LEAKS = 16, (1.0, 0.15)
_APERTURE = 15.0
_TRAINING_WINDOWS, _QUERY_WINDOWS = 48, 16
_MARGIN, _SLACK = 1.5, 1.0  # a limit is this multiple of a pattern's own larger distances, plus this
_LEAST_LIMIT = 3.0  # a measured signal changes more over time than one stretch of it shows
_NOISES = (0.12, 0.3)  # of the spread: each covers noise from about half to one and a half times as strong
_SCALE_WEIGHT, _MAX_SCALE_DISTANCE = 0.5, 4.0


@storable("signature", "negations limits centre spread noisy")
@dataclass(frozen=True, eq=False)
class Signature:
    """For each window length, NOT of the pattern's conceptor, and the distance beyond which a window is foreign."""

    negations: Array  # (levels, states, states)
    limits: Array
    centre: Array
    spread: float
    noisy: tuple[Signature, ...] = ()  # the same for copies of the pattern with noise added

    def __post_init__(self) -> None:
        require_shapes("a signature", limits=(self.limits, (len(self.negations),)))

    @cached_property
    def log_determinants(self) -> Array:
        return np.linalg.slogdet(self.negations)[1]


@storable("recogniser", "probes aperture signatures")
@dataclass(frozen=True, eq=False)
class Recogniser:
    probes: tuple[Reservoir, ...]
    aperture: float
    signatures: tuple[Signature, ...] = ()

    @classmethod
    def empty(cls, channels: int, seed: int) -> Recogniser:
        links = recurrent_weights("random", _PROBE_UNITS + 2 * min(channels - 1, 12), random_state=seed)
        probe = normal_reservoir(links, channels, 0.9, 0.5 / np.sqrt(channels), 0.4, seed)
        return cls(tuple(replace(probe, leak=leak) for leak in _PROBE_LEAKS), _APERTURE)

    def knowing(self, signals: Sequence[Signal]) -> Recogniser:
        return replace(self, signatures=(*self.signatures, *map(self._with_noisy_copies, signals)))

    def _with_noisy_copies(self, signal: Signal) -> Signature:
        noise = signal.values.std(axis=0) * np.random.default_rng(0).standard_normal(signal.values.shape)
        copies = (Signal(signal.values + share * noise, signal.observed) for share in _NOISES)
        return replace(self._signature(signal), noisy=tuple(map(self._signature, copies)))

    def _signature(self, signal: Signal) -> Signature:
        negations, limits = [], []
        for level in range(_level(len(signal) // 3) + 1):
            widened = self._widened(signal, level, _TRAINING_WINDOWS)
            negations.append(np.linalg.inv(widened.mean(axis=0)))
            own = _divergences(widened, negations[-1]) - np.linalg.slogdet(negations[-1])[1] - _log_sizes(widened)
            limits.append(max(_MARGIN * np.quantile(own, 0.95) + _SLACK, _LEAST_LIMIT))
        return Signature(np.array(negations), np.array(limits), signal.values.mean(axis=0), signal.spread)

    def nearest(self, stretches: Sequence[Array], fewest: int) -> tuple[Indices, Array]:
        """Each stretch's nearest pattern and novelty: −1 and NaN if it is constant or lacks `fewest` complete rows."""
        indices, novelties = np.full(len(stretches), -1), np.full(len(stretches), np.nan)
        for row, stretch in enumerate(stretches):
            if complete_rows(stretch).sum() >= fewest and centre_and_spread(stretch)[1].max() > 1 / HUGE:
                indices[row], novelties[row] = next(iter(self.novelties(Signal.of(stretch, "the series", 1)).items()))
        return indices, novelties

    def novelties(self, signal: Signal) -> dict[int, float]:
        """A stretch's novelty against each pattern, the nearest first. Above 1, it is not that pattern.

        The distance between conceptors is tr(Q) − log det Q − n, with Q = ¬C(pattern) ¬C(stretch)⁻¹. It grows both
        where the stretch has activity that the pattern lacks and where it lacks the pattern's. Size and level only
        settle which of two like shapes is nearer.
        """
        distances, novelties = np.empty((2, len(self.signatures)))
        seen: dict[int, tuple[Array, Array]] = {}
        for index, signature in enumerate(self.signatures):
            level = min(_level(len(signal)), len(signature.limits) - 1)
            if level not in seen:
                widened = self._widened(signal, level, _QUERY_WINDOWS)
                seen[level] = widened, _log_sizes(widened)
            widened, sizes = seen[level]
            shapes = [
                np.mean(_divergences(widened, each.negations[level]) - sizes) - each.log_determinants[level]
                for each in (signature, *signature.noisy)
            ]
            nearest = (signature, *signature.noisy)[int(np.argmin(shapes))]
            shift = np.abs(signal.values.mean(axis=0) - signature.centre).max() / signature.spread
            scale = min(abs(np.log(signal.spread / signature.spread)) + shift, _MAX_SCALE_DISTANCE)
            distances[index], novelties[index] = (
                min(shapes) + _SCALE_WEIGHT * scale,
                min(shapes) / nearest.limits[level],
            )
        return {int(index): float(novelties[index]) for index in distances.argsort(kind="stable")}

    def _widened(self, signal: Signal, level: int, count: int) -> Array:
        """¬C⁻¹ = I + aperture² R for each of up to `count` windows, those with the fewest gaps."""
        length = MIN_WINDOW << level
        gaps = np.cumsum(np.concatenate([[0], ~signal.observed]))
        gaps = gaps[length:] - gaps[:-length]
        starts = np.flatnonzero(gaps <= np.quantile(gaps, 0.25))
        starts = spread_evenly(starts, min(count, -(-4 * len(signal) // length) - 3))
        windows = signal.values[starts[:, None] + np.arange(length)]
        centred = windows - windows.mean(axis=1, keepdims=True)
        spreads = np.sqrt(np.mean(centred**2, axis=1, keepdims=True))
        scaled = centred / np.where(spreads > ROUNDING * np.abs(windows).max(axis=1, keepdims=True), spreads, np.inf)
        states = np.concatenate([probe._drive_each(scaled) for probe in self.probes], axis=2)[:, MIN_WINDOW // 4 :]
        return np.eye(states.shape[2]) + self.aperture**2 * (states.mT @ states) / states.shape[1]


def _level(length: int) -> int:
    return int(np.clip(np.log2(length / MIN_WINDOW), 0, _LEVELS - 1))


def _log_sizes(widened: Array) -> Array:
    return np.linalg.slogdet(widened)[1]


def _divergences(widened: Array, negation: Array) -> Array:
    return np.tensordot(widened, negation, 2) - len(negation)
