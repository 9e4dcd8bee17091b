"""The columns by which a channel's past enters a regression: as the effect's own, or as a cause's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.analysis.drivers.panel import Panel
from phasecast.base.arrays import Array, Indices
from phasecast.base.seeds import stream
from phasecast.numerics.relevance import Relevance

_LAG_BANDS = (1, 2, 4, 8, 16, 24)  # the lags between two of these share a ridge
_CURVED_LAGS = 3
_STATE_DIMENSIONS, _ROWS_A_BUMP, _MOST_BUMPS = (2, 4), 12, 50
_FEWEST_BUMPS = 10  # where fewer fall would decide the p-values
_FORGOTTEN = 0.3  # the autocorrelation at the end of a channel's memory
_FAR = 3.0  # standard deviations
_LAG_POWER = 1.5  # a link's chance beforehand falls with this power of its lag
# The chance beforehand of each form of link.
_LINEAR, _CURVED, _MODULATING, _JOINT, _SPREAD = 0.45, 0.25, 0.08, 0.04, 0.18


@dataclass(frozen=True, eq=False)
class ScaledChannel:
    """A channel without gaps, `scaled` as suits it. If that is by a logarithm, `plain` is as it was measured."""

    scaled: Array
    plain: Array | None = None


class Form(NamedTuple):
    """One way in which a cause may act: through some columns, mainly in one `cell` of lags, or -1 for several."""

    columns: Indices
    chance: float
    cell: int
    is_line: bool = False
    partner: int | None = None  # another channel, by which the cause is multiplied


def standardised(columns: Array) -> Array:
    centred = columns - columns.mean(axis=0)
    centred /= np.sqrt(np.einsum("i...,i...->...", centred, centred) / len(centred)) + 1e-9
    return centred


def side_by_side(blocks: Sequence[Array]) -> Array:
    """Each column is contiguous, since joining, picking and reducing columns would otherwise take half of the time."""
    return np.concatenate(
        blocks, axis=1, out=np.empty((len(blocks[0]), sum(each.shape[1] for each in blocks)), order="F")
    )


def fit_groups(groups: Sequence[Array], target: Array, roots: Array | None = None) -> Relevance:
    """A regression with an intercept, in which each row has the square of its root as its weight."""
    numbers = np.repeat(np.arange(len(groups) + 1), [1, *(each.shape[1] for each in groups)])
    columns = side_by_side([np.ones((len(target), 1)), *groups])
    if roots is None:
        return Relevance.of(columns, numbers, target)
    columns *= roots[:, None]
    return Relevance.of(columns, numbers, target * roots)


def lag_bands(past: Array) -> list[Array]:
    return [each for each in np.split(past, _LAG_BANDS, axis=1) if each.size]


def own_terms(panel: Panel, signal: ScaledChannel, times: Indices) -> list[Array]:
    """Groups of columns that are flexible enough to leave nothing of a channel's own law for others to explain."""
    past = np.asfortranarray(panel.past(signal.scaled, times))
    groups = lag_bands(past)
    for lag, values in enumerate(past.T[:_CURVED_LAGS]):
        inside = 2 * (values - values.min()) / (np.ptp(values) + 1e-300) - 1
        degrees = ([2], [3], [4, 5, 6]) if not lag else ([2, 3],)
        groups += [scipy.special.eval_legendre(np.array(each), inside[:, None]) for each in degrees]
    if signal.plain is not None:
        groups += lag_bands(panel.past(signal.plain, times)[:, :4])
    groups.append(past[:, :1] * past[:, 1:_CURVED_LAGS])
    count = min(len(times) // _ROWS_A_BUMP, _MOST_BUMPS)
    for dimension in _STATE_DIMENSIONS if count >= _FEWEST_BUMPS else ():
        state = _state(past, dimension)
        centres = stream(panel.seed, "centres").choice(state, count, replace=False)
        groups.append(np.exp(-scipy.spatial.distance.cdist(centres, state, "sqeuclidean")).T)
    return [standardised(each) for each in groups if each.size]


def _state(past: Array, dimension: int) -> Array:
    """The principal components of the past, in which older samples fade."""
    memory = max(int(np.append(past.T @ past[:, 0] < _FORGOTTEN * past[:, 0] @ past[:, 0], True).argmax()), 1)
    weighted = (past - past.mean(axis=0)) * np.exp(-np.arange(past.shape[1]) / (memory * dimension / 3))
    variances, directions = np.linalg.eigh(weighted.T @ weighted / len(past))
    return weighted @ directions[:, -dimension:] / np.sqrt(variances[-dimension:].sum() + 1e-300)


def cause_terms(
    panel: Panel, signal: ScaledChannel, times: Indices, effect: Array, partners: Mapping[int, Array]
) -> tuple[Array, list[Form]]:
    """The columns of a cause, and the forms among them, given the latest values of its `effect` and of `partners`."""
    past = standardised(np.asfortranarray(panel.past(signal.scaled, times)))
    cells, each_cell = np.arange(past.shape[1]), range(past.shape[1])
    chances = np.diff(panel.cells) / panel.cells[:-1] ** _LAG_POWER
    chances /= chances.sum()
    # Saturating shapes: a polynomial would hang on the few largest values.
    centred = past - np.median(past, axis=0)
    even = np.tanh(centred) ** 2
    blocks = [past, even, np.tanh(2 * centred), past[:, :_CURVED_LAGS].clip(-_FAR, _FAR) * effect[:, None]]
    linear = [cells]
    if signal.plain is not None:
        linear.append(cells + sum(each.shape[1] for each in blocks))
        blocks.append(panel.past(signal.plain, times))
    forms = [
        Form(each[[cell]], _LINEAR * chances[cell] / len(linear), cell, is_line=True)
        for each in linear
        for cell in each_cell
    ]
    forms += [Form(np.array([cell + len(cells)]), _CURVED / 2 * chances[cell], cell) for cell in each_cell]
    forms += [Form(cell + len(cells) * np.arange(3), _CURVED / 2 * chances[cell], cell) for cell in each_cell]
    forms += [
        Form(np.array([cell, cell + 3 * len(cells)]), _MODULATING * chances[cell], cell)
        for cell in each_cell[:_CURVED_LAGS]
    ]
    spans = [span for span in _LAG_BANDS[1:] if span < len(cells)] + [len(cells)]
    forms += [Form(cells[:span], _SPREAD / len(spans), -1) for span in spans]
    first = sum(each.shape[1] for each in blocks)
    forms += [Form(np.array([first + n]), _JOINT / len(partners), 0, partner=each) for n, each in enumerate(partners)]
    blocks += [np.tanh(past[:, :1] / 2) * np.tanh(each[:, None] / 2) for each in partners.values()]
    return standardised(side_by_side(blocks)), forms
