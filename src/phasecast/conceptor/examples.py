"""Labelled series as features, and the kernel ridge regression that classifies new ones by them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, special

from phasecast.base.arrays import Array, Indices, centre_and_spread
from phasecast.base.model_file import require_shapes, storable
from phasecast.conceptor.profiles import profiles
from phasecast.conceptor.scales import Floats, ScaleLayers

# How much each regression counts the conceptors, the rates, the extremes and the profiles. The first suits most
# classes, the second those that differ in what happens when, and the third series that start anywhere.
_MIXTURES = np.array([[2, 2, 0.7, 1], [1, 1, 0.5, 4], [1, 1, 0, 0]])
_KERNEL_WIDTH = 4.0  # of the Gaussian kernel, in mean squared differences of standardised features
_RIDGES = 10.0 ** np.arange(-4, 1, 0.5)
_PREFERENCE = 10  # a regression's weight falls with this power of its leave-one-out error
_CLIP = 3.0  # standard deviations of a feature
_LEAST_SPREAD = 0.05  # of a feature, against the mean one of its kind
_LANDMARKS = 1500  # with more examples, the kernel is approximated from so many (Nyström)
_DEPENDENT = 1e-6  # a landmark is dropped if the others leave less of its kernel unexplained
_BLOCK = 1000
_SHARPNESSES = np.geomspace(1, 60, 40)
_FAR = 1e6  # standard deviations, beyond which single precision would overflow


class _Fit(NamedTuple):
    weights: Array  # (landmarks, classes)
    left_out: Array  # the prediction for each example from the others


@storable("examples", "centre spread layers features labels classes")
@dataclass(frozen=True, eq=False)
class Examples:
    """`features` has an array for each kind of feature, with a row for each series. `labels` indexes `classes`."""

    centre: Array
    spread: Array
    layers: ScaleLayers
    features: tuple[Floats, ...] = ()
    labels: Indices = field(default_factory=lambda: np.zeros(0, np.int64))
    classes: tuple[Any, ...] = ()

    def __post_init__(self) -> None:
        require_shapes("the examples", spread=(self.spread, self.centre.shape))
        for kind, blank in zip(self.features, self.encode([np.zeros((2, len(self.centre)))]), strict=False):
            require_shapes("the examples", features=(kind, (len(self.labels), blank.shape[1])))

    @classmethod
    def suited_to(cls, series: Sequence[Array], seed: int) -> Examples:
        """No examples yet, with the scaling and the layers that suit these series."""
        centre, spread = centre_and_spread(np.concatenate(series))
        spread = np.where(spread > 0, spread, 1.0)
        return cls(centre, spread, ScaleLayers.suited_to([(each - centre) / spread for each in series], seed))

    def encode(self, series: Sequence[Array]) -> tuple[Floats, ...]:
        scaled = [((each - self.centre) / self.spread).clip(-_FAR, _FAR) for each in series]
        return *self.layers.encode(scaled), profiles(scaled)

    def joined(self, series: Sequence[Array], labels: Sequence[Any], classes: Sequence[Any]) -> Examples:
        """With more series. `classes` has their labels and the earlier ones, sorted."""
        new, numbers = self.encode(series), {label: number for number, label in enumerate(classes)}
        numbered = np.array([numbers[label] for label in (*(self.classes[index] for index in self.labels), *labels)])
        features = tuple(map(np.concatenate, zip(self.features, new, strict=True))) if self.features else new
        return replace(self, features=features, labels=numbered, classes=tuple(classes))

    def evidence(self, series: Sequence[Array]) -> Array:
        """The log of each class's probability, less a constant for each series."""
        weights, offsets = self._solution
        blocks = [
            sum(_kernel(distances, mixture) @ own for mixture, own in zip(_MIXTURES, weights, strict=True))
            for distances in (self._distances(each, _CLIP) for each in self._blocks(series))
        ]
        return np.concatenate(blocks) + offsets

    def novelty(self, series: Sequence[Array]) -> Array:
        """The squared distance from the nearest example, against that of the members of its class from each other."""
        apart = (_mixed(self._distances(each, np.inf), _MIXTURES[0]) for each in self._blocks(series))
        return np.concatenate([(each / self._typical).min(axis=1) for each in apart])

    @property
    def channels(self) -> int:
        return len(self.centre)

    def _blocks(self, series: Sequence[Array]) -> Iterator[tuple[Floats, ...]]:
        return (self.encode(series[first : first + _BLOCK]) for first in range(0, len(series), _BLOCK))

    @cached_property
    def _landmarks(self) -> Indices:
        """Examples of each class in turn, so that no small class is left out."""
        shuffled = np.random.default_rng(0).permutation(len(self.labels))
        grouped = shuffled[np.argsort(self.labels[shuffled], kind="stable")]
        turns = np.arange(len(grouped)) - self.labels[grouped].searchsorted(self.labels[grouped])
        return np.sort(grouped[np.argsort(turns, kind="stable")[:_LANDMARKS]])

    @cached_property
    def _scalings(self) -> list[tuple[Floats, Floats, Floats]]:
        """For each kind of feature, its means, its spreads, and the landmarks in those units."""
        scalings = []
        for kind in self.features:
            means, spreads = kind.mean(axis=0), kind.std(axis=0)
            spreads += _LEAST_SPREAD * spreads.mean() + 1e-6
            scalings.append((means, spreads, ((kind[self._landmarks] - means) / spreads).clip(-_CLIP, _CLIP)))
        return scalings

    def _distances(self, features: Sequence[Floats], clip: float) -> Floats:
        """The mean squared differences from the landmarks: (kinds, series, landmarks)."""
        distances = np.empty((len(features), len(features[0]), len(self._landmarks)), np.float32)
        for kind, (means, spreads, known), out in zip(features, self._scalings, distances, strict=True):
            sizes = np.einsum("ij,ij->i", known, known)
            for first in range(0, len(kind), _BLOCK):
                scaled = ((kind[first : first + _BLOCK] - means) / spreads).clip(-clip, clip)
                squares = np.einsum("ij,ij->i", scaled, scaled)[:, None] + sizes
                out[first : first + _BLOCK] = np.maximum(squares - 2 * (scaled @ known.T), 0) / kind.shape[1]
        return distances

    @cached_property
    def _typical(self) -> Array:
        """For each landmark, the median distance of those of its class from their nearest other one."""
        labels = self.labels[self._landmarks]
        apart = _mixed(self._distances([kind[self._landmarks] for kind in self.features], np.inf), _MIXTURES[0])
        nearest = (apart + np.diag(np.full(len(labels), np.inf))).min(axis=1, initial=_MIXTURES[0].sum() * 2)
        medians = [np.median(nearest[labels == label]) for label in range(labels.max() + 1)]
        return np.maximum(np.array(medians)[labels], 1e-3 * np.mean(apart) + 1e-9)

    @cached_property
    def _solution(self) -> tuple[list[Array], Array]:
        """Each regression's weights and the offsets, sharpened so that left-out examples get honest probabilities."""
        members = np.eye(self.labels.max() + 1)[self.labels]
        shares, count = members.mean(axis=0), len(members)
        distances = self._distances(self.features, _CLIP)
        fits = [_fitted(_kernel(distances, mixture), self._landmarks, members - shares) for mixture in _MIXTURES]
        errors = np.array([np.mean((fit.left_out + shares - members) ** 2) for fit in fits]) + 1e-12
        trust = special.softmax(-_PREFERENCE * np.log(errors))
        left_out = np.tensordot(trust, [fit.left_out for fit in fits], 1) + shares
        # As in Platt's scaling, few examples do not prove that the classes are never confused.
        targets = (count * members + 1 / len(shares)) / (count + 1)
        losses = [-np.vdot(targets, special.log_softmax(each * left_out, axis=1)) for each in _SHARPNESSES]
        sharpness = _SHARPNESSES[np.argmin(losses)]
        return [sharpness * share * fit.weights for share, fit in zip(trust, fits, strict=True)], sharpness * shares


def _mixed(distances: Floats, mixture: Array) -> Array:
    return np.einsum("k,kij->ij", mixture, distances)


def _kernel(distances: Floats, mixture: Array) -> Array:
    kernel = _mixed(distances, mixture / mixture.sum() / -_KERNEL_WIDTH)
    np.exp(kernel, out=kernel)
    kernel *= _KERNEL_WIDTH / 2
    kernel += 1
    return kernel


def _fitted(kernel: Array, landmarks: Indices, targets: Array) -> _Fit:
    """Ridge regression on a kernel (examples, landmarks), at the ridge with the least leave-one-out error."""
    if len(landmarks) == len(kernel):
        energies, axes = np.linalg.eigh(kernel)
        fit = _best_ridge(np.maximum(energies, 1e-9), axes, targets)
        return fit._replace(weights=axes @ fit.weights)
    # Features whose products are the kernel, from the pivoted Cholesky factor of the landmarks' own.
    factor, pivots, rank, _ = linalg.lapack.dpstrf(kernel[landmarks], tol=_DEPENDENT)
    factor, kept = factor[:rank, :rank], pivots[:rank] - 1
    features = linalg.solve_triangular(factor, kernel.take(kept, axis=1).T, "T", overwrite_b=True, check_finite=False).T
    energies, turn = np.linalg.eigh(features.T @ features)
    roots = np.sqrt(np.maximum(energies, 1e-9))
    for first in range(0, len(features), _BLOCK):
        features[first : first + _BLOCK] = features[first : first + _BLOCK] @ turn / roots
    fit, weights = _best_ridge(roots**2, features, targets), np.zeros((len(landmarks), targets.shape[1]))
    weights[kept] = linalg.solve_triangular(factor, (turn * roots) @ fit.weights, check_finite=False)
    return fit._replace(weights=weights)


def _best_ridge(energies: Array, axes: Array, targets: Array) -> _Fit:
    """For a kernel with these eigenvalues and eigenvectors, on which the weights then are."""
    projected, kept = axes.T @ targets, energies / (energies + _RIDGES[:, None])
    blocks = np.array_split(axes, len(axes) // _BLOCK + 1)
    leverages = np.hstack([kept @ (block**2).T for block in blocks])
    misses = [
        (targets - axes @ (share[:, None] * projected)) / (1 - own[:, None])
        for share, own in zip(kept, leverages, strict=True)
    ]
    best = int(np.argmin([np.sum(each**2) for each in misses]))
    return _Fit(projected / (energies + _RIDGES[best])[:, None], targets - misses[best])
