"""How a forecast's errors hang together over the leads and the channels."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phasecast.base.arrays import Array, spread_evenly
from phasecast.base.model_file import require_shapes, storable
from phasecast.models.protocol import MAX_JOINT_CHANNELS
from phasecast.models.validation import CHANNELS_AT_FULL_COUNT, mean_known
from phasecast.numerics.autoregression import autoregress
from phasecast.numerics.draws import paired_normals

_MAX_ORDER, _SAMPLES_A_LAG = 32, 4
_FITTED_VALUES = 20_000
_ROOT_ROWS, _POOLED_PATHS = 300, 200
_GROWN = 0.3  # of the last errors
_PRIOR_SPREAD = 0.2  # of each weight
_SMOOTH = np.array([2.0, -1.0])  # a walk of the slope


@storable("error correlation", "order memory mixing")
@dataclass(frozen=True, eq=False)
class ErrorCorrelation:
    """A Gaussian copula. Each channel's errors follow an autoregression along the lead that starts from none.

    The errors of a linear forecast do so exactly, whether they fade, oscillate or pile up.
    """

    order: int
    memory: Array  # (channels, order): the weights of the errors at earlier leads, the latest first
    mixing: Array  # a square root of the correlation between the channels

    def __post_init__(self) -> None:
        channels = len(self.mixing)
        shape, rank = (channels, self.order), channels if channels <= MAX_JOINT_CHANNELS else self.mixing.shape[-1]
        require_shapes("the correlation", memory=(self.memory, shape), mixing=(self.mixing, (channels, rank)))

    @classmethod
    def from_growth(cls, first: Array, last: Array) -> ErrorCorrelation:
        """The first-order guess for errors that grow from the size `first` to the size `last`."""
        return cls(1, np.sqrt(1 - np.minimum(first / (last + 1e-300), 1) ** 2)[:, None], np.eye(len(first)))

    def updated(self, errors: Array, samples: int) -> ErrorCorrelation:
        """With errors (origins, leads, channels) on so many samples."""
        origins, leads, channels = errors.shape
        errors = errors[spread_evenly(np.arange(origins), max(_FITTED_VALUES // (leads * channels), 24))]
        sizes = np.maximum.accumulate(np.nan_to_num(np.sqrt(mean_known(errors**2, axis=0)))) + 1e-30
        order = int(np.clip(min(leads // 2, samples // _SAMPLES_A_LAG), 1, _MAX_ORDER))
        priors = np.pad(self.memory[:, :1], ((0, 0), (0, order - 1)))
        if channels > CHANNELS_AT_FULL_COUNT:  # they have few origins each, and share one autoregression
            pooled = (errors / sizes[-1]).transpose(2, 0, 1).reshape(-1, leads)
            growth = np.sqrt(np.mean((sizes / sizes[-1]) ** 2, axis=1))
            # The first errors are the sensors' noise, whose roughness would be scaled up to the size of the later ones.
            pooled[:, : min(np.count_nonzero(growth < _GROWN), max(leads - 2 * order, 0))] = np.nan
            memory = [_memory(spread_evenly(pooled, _POOLED_PATHS), growth, priors.mean(axis=0), samples)] * channels
        else:
            memory = [_memory(*each, samples) for each in zip(errors.transpose(2, 0, 1), sizes.T, priors, strict=True)]
        rows = np.nan_to_num(errors / sizes).reshape(-1, channels)
        if channels > MAX_JOINT_CHANNELS:  # some of the errors themselves are a root, whose size grows only linearly
            root = spread_evenly(rows[rows.any(axis=1)] if rows.any() else rows, _ROOT_ROWS).T + 1e-30
            return ErrorCorrelation(order, np.array(memory), root / np.linalg.norm(root, axis=1, keepdims=True))
        moments = rows.T @ rows + np.eye(channels) * len(rows) / samples
        variances, directions = np.linalg.eigh(moments / np.sqrt(np.outer(*[np.diag(moments)] * 2)))
        return ErrorCorrelation(order, np.array(memory), directions * np.sqrt(variances.clip(0)))

    def scores(self, count: int, growth: Array, rng: np.random.Generator) -> Array:
        """Paths (count, leads, channels) of values that are each standard normal.

        `growth` (leads, channels) is 1 over the tested leads, and then the factor by which the errors grow. What the
        autoregression does not explain of that comes in smoothly, or the paths would grow ever rougher.
        """
        scores = paired_normals(count, (len(growth), self.mixing.shape[1]), rng) @ self.mixing.T
        for channel, weights in enumerate(self.memory):
            scores[:, :, channel], sizes = _standardised(scores[:, :, channel], weights)
            if (first := int((growth[:, channel] > 1).argmax())) > 0:
                kept = np.minimum(sizes[first:] / sizes[first - 1] / growth[first:, channel], 1)
                smooth = _standardised(paired_normals(count, kept.shape, rng), _SMOOTH)[0]
                scores[:, first:, channel] = kept * scores[:, first:, channel] + np.sqrt(1 - kept**2) * smooth
        return scores


def _standardised(noise: Array, weights: Array) -> tuple[Array, Array]:
    """An autoregression of white `noise` (paths, leads) over its standard deviation at each lead, and that."""
    sizes = np.sqrt(np.cumsum(autoregress(weights, np.arange(noise.shape[1]) == 0) ** 2))
    return autoregress(weights, noise) / sizes, sizes


def _memory(errors: Array, sizes: Array, prior: Array, samples: int) -> Array:
    """The weights for errors (origins, leads) of these `sizes`, of which only `samples` are independent."""
    order = len(prior)
    rows = sliding_window_view(np.pad(errors, ((0, 0), (order, 0))), order + 1, axis=1) / sizes[:, None]
    rows = rows[:, 1:, ::-1].reshape(-1, order + 1)
    rows = rows[~np.isnan(rows).any(axis=1)]
    gram, weights = rows.T @ rows / max(len(rows), 1), prior
    for _ in range(3):  # the prior counts against the residual, which smooth errors make small
        residual = np.append(1.0, -weights) @ gram @ np.append(1.0, -weights)
        doubt = max(residual, 0) / (_PRIOR_SPREAD**2 * samples) + 1e-9
        weights = np.linalg.solve(gram[1:, 1:] + doubt * np.eye(order), gram[1:, 0] + doubt * prior)
    # Chaos makes errors grow without end, and only their correlation is wanted.
    radius = np.abs(np.roots(np.append(1.0, -weights))).max(initial=0.0)
    return weights / max(radius * (1 + 1e-6), 1.0) ** np.arange(1, order + 1)
