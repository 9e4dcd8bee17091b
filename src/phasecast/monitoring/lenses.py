"""Lenses: ways to look at a window of a signal, in each of which it is more or less far from all normal ones."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import ndimage

from phasecast.base.arrays import Array, Indices, bridged, complete_rows
from phasecast.base.checks import check_choice, check_count
from phasecast.base.model_file import require_shapes, storable
from phasecast.numerics import Ridge
from phasecast.phase_space.embedding import delay_windows
from phasecast.phase_space.library import Library

# What each kind of lens compares, in the words that a result uses for it.
ASPECTS = {
    "values": "level or size",
    "shape": "shape",
    "slopes": "shape",
    "activity": "rhythm",
    "rough": "roughness",
    "smooth": "smoothness",
    "spike": "roughness",
    "joint": "relation between channels",
}
DIMENSION = 12
_JOINT_TAPS = 2
_LIBRARY = 2500, 4000  # a third of the normal windows are kept, within these limits: more would only cost time
_BLOCK = 1 << 14  # windows at a time
_BRIDGED = 3  # the longest gap that is interpolated
_REACH = 8  # samples on each side from which a linear model interpolates one
_LEAST_DISTANCE = 1e-3  # of the spread: no measurement repeats more exactly
_JOINT_FLOOR = 1e-3  # the variance that whitening takes each direction to have at least


class Traces:
    """A standardised signal, with its moving means over each scale."""

    def __init__(self, values: Array) -> None:
        self.values, self._means = values, dict[tuple[bool, int], Array]()
        self.libraries: dict[tuple[str, int, int], Library] = {}  # of a normal record, as its lenses come to need them
        self.has_gaps = bool(np.isnan(values).any())

    @cached_property
    def complete(self) -> Traces:
        """Without the rows that lack a channel, so that all means are over the same samples."""
        return Traces(np.where(complete_rows(self.values)[:, None], self.values, np.nan)) if self.has_gaps else self

    def __len__(self) -> int:
        return len(self.values)

    def means(self, scale: int, of_activity: bool = False) -> Array:
        """The mean of the `scale` samples, or of their absolute steps, up to each. NaN where gaps would distort it."""
        if scale == 1 and not of_activity:
            return self.values
        if (of_activity, scale) not in self._means:
            values = bridged(self.values) if self.has_gaps else self.values
            values = np.abs(np.diff(values, axis=0, prepend=values[:1])) if of_activity else values
            moving = partial(ndimage.uniform_filter1d, size=scale, axis=0, origin=(scale - 1) // 2, mode="nearest")
            means = moving(values)
            if self.has_gaps:
                # A long gap spoils any mean that it touches, and brief ones a mean of which they are over a quarter.
                missing = np.isnan(self.values)
                lasting = ndimage.binary_opening(missing, np.ones((_BRIDGED + 1, 1), bool))
                means[moving(missing + float(scale) * lasting) > 0.26] = np.nan
            self._means[of_activity, scale] = means
        return self._means[of_activity, scale]


@storable("lens", "kind scale channel transform library crowding")
@dataclass(frozen=True, eq=False)
class Lens:
    """Delay vectors of means over `scale` samples, and the normal ones among them.

    `library` holds the times at which those end. A distance counts against the `crowding` there, which is how far that
    vector is from its own neighbour: a rare event of the normal record repeats less exactly than a common one.
    """

    kind: str
    scale: int
    channel: int
    transform: Array  # the typical size of a vector, a linear model's weights, or a whitening
    library: Indices
    crowding: Array

    def __post_init__(self) -> None:
        check_choice("kind", self.kind, ASPECTS)
        check_count("scale", self.scale)
        require_shapes("a lens", crowding=(self.crowding, self.library.shape))

    @property
    def is_linear(self) -> bool:
        return self.kind in ("rough", "smooth", "spike")

    @property
    def taps(self) -> int:
        return 2 * _REACH + 1 if self.is_linear else _JOINT_TAPS if self.kind == "joint" else DIMENSION

    @property
    def span(self) -> int:
        return 2 * _REACH + self.scale if self.is_linear else self.taps * self.scale

    @property
    def stride(self) -> int:
        """Between the windows that are scored."""
        return max(self.scale // (4 if self.is_linear else 2), 2)

    def ends(self, length: int) -> Indices:
        """The last sample of each window that is scored. None holds the first sample, whose step is unknown."""
        return np.arange((self.span // self.stride + 1) * self.stride - 1, length, self.stride)

    @classmethod
    def learned(
        cls, kind: str, scale: int, channel: int, normal: Traces, apart: int, rng: np.random.Generator
    ) -> tuple[Lens, Array] | None:
        """The lens and the record's own `distances`, or None if the record has too few whole windows."""
        lens = cls(kind, scale, channel, np.ones((1, 1)), np.empty(0, np.int64), np.empty(0))
        ends = np.arange(lens.span, len(normal), max(scale // 4, 1) if not lens.is_linear else 1)
        count = int(np.clip(len(normal) // 3, *_LIBRARY))
        # At random, since an even stride could fall in step with the period.
        ends = rng.choice(ends, min(len(ends), count * (20 if normal.has_gaps else 1)), replace=False)
        vectors = lens._windows(normal, ends)
        kept = np.flatnonzero(~np.isnan(vectors.sum(axis=1)))[:count]
        kept = kept[np.argsort(ends[kept])]
        ends, vectors = ends[kept], vectors[kept]
        if len(ends) < (4 if lens.is_linear else 1) * vectors.shape[1] or np.ptp(ends) < 2 * max(lens.span, apart):
            return None
        if lens.is_linear:
            rows = np.column_stack([np.delete(vectors, _REACH, axis=1), np.ones(len(ends)), vectors[:, _REACH]])
            weights = Ridge(vectors.shape[1], 1).add(rows).solve(_LEAST_DISTANCE**2 * len(rows))
            lens = replace(lens, transform=np.insert(weights, _REACH, -1, axis=0))
            return lens, lens.distances(normal, normal)
        if kind == "joint":
            variances, axes = np.linalg.eigh(np.cov(vectors.T))
            lens = replace(lens, transform=axes / np.sqrt(np.maximum(variances, 0) + _JOINT_FLOOR))
        elif kind != "values":
            lens = replace(
                lens, transform=np.median(lens._centred(vectors).std(axis=1)).reshape(1, 1) + _LEAST_DISTANCE
            )
        lens, scored = replace(lens, library=ends, crowding=np.ones(len(ends))), lens.ends(len(normal))
        rows, own = lens._nearest(normal, normal, scored, apart)
        if not (known := ~np.isnan(own)).any():
            return None
        crowding = np.interp(ends, scored[known], own[known]) + np.median(own[known])
        return replace(lens, crowding=crowding), own / crowding[rows]

    def distances(self, normal: Traces, traces: Traces, apart: int = 0, ends: Indices | None = None) -> Array:
        """For each of the `ends`, how unlike the normal record its window is; NaN where it has gaps.

        With `apart`, the signal is the normal record, and no window is compared with those that near it.
        """
        ends = self.ends(len(traces)) if ends is None else ends
        if self.is_linear:
            return self._interpolation_errors(traces)[ends]
        rows, found = self._nearest(normal, traces, ends, apart)
        return found / self.crowding[rows]

    def _nearest(self, normal: Traces, traces: Traces, ends: Indices, apart: int) -> tuple[Indices, Array]:
        if (plan := (self.kind, self.scale, self.channel)) not in normal.libraries:
            normal.libraries[plan] = Library(self._coordinates(self._windows(normal, self.library)), self.library)
        library = normal.libraries[plan]
        rows, found = np.zeros(len(ends), np.int64), np.full(len(ends), np.nan)
        for first in range(0, len(ends), _BLOCK):
            vectors = self._windows(traces, ends[first : first + _BLOCK])
            whole = np.flatnonzero(~np.isnan(np.einsum("ij->i", vectors)))
            queries, whole = self._coordinates(vectors[whole]), first + whole
            rows[whole], found[whole] = library.nearest(queries, ends[whole], apart and max(apart, self.span))
        return rows, np.where(np.isinf(found), np.nan, found / np.sqrt(library.dimension) + _LEAST_DISTANCE)

    def _windows(self, traces: Traces, ends: Indices) -> Array:
        scale = 1 if self.is_linear else self.scale
        means = (traces.complete if self.kind == "joint" else traces).means(scale, self.kind == "activity")
        means = means if self.kind == "joint" else means[:, self.channel, None]
        return delay_windows(means, ends, self.taps, scale).reshape(len(ends), self.taps * means.shape[1])

    def _centred(self, vectors: Array) -> Array:
        if self.kind == "activity":  # a root tames the sharpest events, and pairs forgive a small shift in time
            vectors = np.sqrt(np.abs(vectors[:, 1:] + vectors[:, :-1]))
        vectors = np.diff(vectors) if self.kind == "slopes" else vectors
        return vectors - vectors.mean(axis=1, keepdims=True)

    def _coordinates(self, vectors: Array) -> Array:
        if self.kind in ("values", "joint"):
            return vectors @ self.transform if self.kind == "joint" else vectors
        # Half way to a unit size: a lively window may differ by more, and a quiet one is not all noise.
        centred = self._centred(vectors)
        return centred / (np.sqrt(np.einsum("ij,ij->i", centred, centred) / centred.shape[1])[:, None] + self.transform)

    def _interpolation_errors(self, traces: Traces) -> Array:
        """Up to each sample, the RMS error with which `scale` samples follow from their neighbours, or its inverse."""
        values, errors = traces.values[:, self.channel], np.full((len(traces), 1), np.nan)
        if len(values) >= self.taps:
            errors[2 * _REACH :, 0] = np.correlate(values, self.transform[:-1, 0]) + self.transform[-1]
        if self.kind == "spike":  # the largest error, which counts the more for having no other lens beside it
            largest = ndimage.maximum_filter1d(
                np.nan_to_num(np.abs(errors[:, 0]), nan=-1), self.scale, origin=(self.scale - 1) // 2
            )
            return np.where(largest < 0, np.nan, largest + _LEAST_DISTANCE) ** 2
        size = np.sqrt(np.abs(Traces(errors**2).means(self.scale)[:, 0])) + _LEAST_DISTANCE
        # Errors have a longer tail than distances, which the root evens out.
        return np.sqrt(size) if self.kind == "rough" else 1 / size
