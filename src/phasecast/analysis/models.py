"""Models of a clean flow, which can run for far longer than the record, and from states as close as one likes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phasecast.analysis.reconstruction import Reconstruction
from phasecast.base.arrays import Array, centre_and_spread, complete_rows, spread_evenly
from phasecast.models.windows.regression import Features, WindowRegression
from phasecast.numerics import Ridge
from phasecast.phase_space.embedding import delay_windows
from phasecast.phase_space.neighbours import nearest_neighbours

# The samples in a window, and the width of the bumps in standard deviations. They err in different ways.
_SHAPES = ((8, 0.6), (6, 0.5), (7, 0.8), (11, 0.7))
_WINDOW = max(window for window, _ in _SHAPES)
STEP, _LEADS = 0.4, 10  # a step in delays, and the steps over which a model is tested
_CENTRES, _ROWS, _TESTS = 300, 3000, 300
# Data on a thin attractor says nothing of the states beside it, and an exact fit sends those off to infinity.
# Noise on the inputs teaches the model to pull them back.
_JITTER = 5e-5
_RIDGE = 1e-16
_TOLERANCE = 0.01  # in standard deviations, for three forecasts of four
_SETTLING, _TRIAL = 100, 60  # steps


@dataclass(frozen=True)
class Models:
    """Closed loops that take `step` samples at a time, the worst one's validation `error`, and starting windows."""

    loops: list[WindowRegression]
    step: int
    error: float
    starts: Array

    def run(self, loop: WindowRegression, runs: int, steps: int) -> Array:
        """Paths of shape (runs, steps, channels) on the model's own attractor. One that escapes ends in NaN."""
        starts = self.starts[spread_evenly(np.arange(len(self.starts)), runs)]
        return loop.forecast(starts, _SETTLING + steps)[:, _SETTLING:]


def fit_models(space: Reconstruction) -> Iterator[Models]:
    """Sets of models that forecast the last quarter almost exactly and stay on the data's attractor.

    Each is fitted only when it is asked for: of all channels and then of the first, at the usual step and at half.
    """
    if not space.smooth or space.measured is None:
        return
    samples, usual = _unskewed(space.measured), max(round(STEP * space.delay), 1)
    for channels in dict.fromkeys((samples.shape[1], 1)):
        for step in dict.fromkeys((usual, max(usual // 2, 1))):
            if models := _fit(samples[:, :channels], step):
                yield models


def _unskewed(samples: Array) -> Array:
    """Spiky channels on a logarithmic scale, which unfolds their quiet spells and changes no invariant."""
    samples = samples.copy()
    for values in samples.T:
        skew = pd.Series(values).skew()
        if abs(skew) > 2:
            height = np.sign(skew) * values - np.nanmin(np.sign(skew) * values)
            values[:] = np.log(height + (np.nanmedian(height) or 1.0))
    centre, spread = centre_and_spread(samples)
    return (samples - centre) / np.maximum(spread, 1e-12)


def _fit(samples: Array, step: int) -> Models | None:
    early, late = np.split(samples, [len(samples) * 3 // 4])
    training, known, tests = (
        _stretches(early, step, 1, _ROWS),
        _stretches(early, step, _LEADS, _ROWS),
        _stretches(late, step, _LEADS, _TESTS),
    )
    if min(len(training), len(known)) < 2 * _CENTRES or len(tests) < _TESTS / 3:
        return None
    # Noise in a narrow band is easy to forecast too, but a linear model does that as well as any.
    linear = np.linalg.lstsq(_with_ones(known[:, :-1]), known[:, -1])[0]
    tolerance = min(_TOLERANCE, 0.1 * _error(_with_ones(tests[:, :-1]) @ linear, tests))
    scored = []
    for seed, (window, width) in enumerate(_SHAPES):
        loop = _regress(training[:, -window - 1 :], width, np.random.default_rng(seed))
        scored.append((_error(loop.forecast(tests[:, :-1], _LEADS)[:, -1], tests), loop))
        if scored[0][0] > 5 * tolerance:
            return None
    trial = Models([], step, 0.0, tests[:, :-1])
    tolerance = min(tolerance, 5 * sorted(error for error, _ in scored)[1])
    kept = [(e, loop) for e, loop in scored if e < tolerance and _stays(trial.run(loop, 40, _TRIAL), training, tests)]
    return Models([loop for _, loop in kept], step, max(e for e, _ in kept), trial.starts) if len(kept) > 1 else None


def _stretches(samples: Array, step: int, lead: int, count: int) -> Array:
    """Up to `count` windows, each with the sample `lead` steps after it, and none of them a gap."""
    ends = np.arange((_WINDOW - 1) * step, len(samples) - lead * step)
    present = complete_rows(samples)
    for offset in (lead, *range(0, -_WINDOW, -1)):
        ends = ends[present[ends + offset * step]]
    if not len(ends := spread_evenly(ends, count)):
        return np.empty(0)
    return np.concatenate([delay_windows(samples, ends, _WINDOW, step), samples[ends + lead * step, None]], axis=1)


def _flat(windows: Array) -> Array:
    return windows.reshape(len(windows), -1)


def _with_ones(windows: Array) -> Array:
    return np.column_stack([_flat(windows), np.ones(len(windows))])


def _error(forecasts: Array, tests: Array) -> float:
    return float(np.quantile(np.nan_to_num(np.abs(forecasts - tests[:, -1]).max(axis=1), nan=10.0), 0.75))


def _regress(stretches: Array, width: float, random: np.random.Generator) -> WindowRegression:
    """The last sample of each stretch as a sum of Gaussian bumps over the samples before it."""
    windows, following = _flat(stretches[:, :-1]), stretches[:, -1]
    size, channels = windows.shape[1], following.shape[1]
    scale = 1 / (width * np.sqrt(size))
    centres = _covering(scale * random.permutation(windows))
    features = Features("gaussian", scale * np.eye(size), np.zeros(size), centres)
    rows = features.of_points(scale * (windows + _JITTER * random.standard_normal(windows.shape)), 1 + channels)
    rows[:, _CENTRES], rows[:, _CENTRES + 1 :] = 1.0, following
    weights = Ridge(_CENTRES + 1, channels).add(rows).solve(_RIDGE * len(rows))
    limits = np.array([following.min(axis=0) - 1, following.max(axis=0) + 1])
    return WindowRegression("flow", channels, np.zeros((channels, size)), weights[-1], features, weights[:-1].T, limits)


def _covering(points: Array) -> Array:
    """Centres, each the point farthest from those before it, so that rarely visited places are fitted too."""
    squares, nearest, chosen = (points**2).sum(axis=1), np.full(len(points), np.inf), [0]
    while len(chosen) < _CENTRES:
        nearest = np.minimum(nearest, squares - 2 * (points @ points[chosen[-1]]) + squares[chosen[-1]])
        chosen.append(int(nearest.argmax()))
    return points[chosen]


def _stays(paths: Array, training: Array, tests: Array) -> bool:
    """Whether free runs keep to the data, and visit all of it, about as closely as the validation quarter does."""
    if np.isnan(paths[:, -1]).any(axis=1).mean() > 0.1:
        return False
    paths = paths[~np.isnan(paths[:, -1, 0])]
    made = np.concatenate([_flat(paths[:, at : at + _WINDOW : 2]) for at in range(_TRIAL - _WINDOW)])
    seen, held = (_flat(stretches[:, :_WINDOW:2]) for stretches in (training, tests))

    def distance(points: Array, others: Array) -> float:
        return float(np.quantile(nearest_neighbours(others, points[:: len(points) // _TESTS + 1])[1], 0.9))

    return max(distance(made, seen), distance(held, made)) < 3 * max(distance(held, seen), distance(seen, held))
