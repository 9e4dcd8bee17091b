"""A series of any length as one vector of reservoir states."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.base.arrays import Array, centre_and_spread
from phasecast.base.model_file import storable
from phasecast.conceptor.wiring import normal_reservoir
from phasecast.reservoir import Reservoir, recurrent_weights

_COURSE_INPUTS, _COURSE_STATES, _FEWEST_POINTS = 48, 40, 4
_RHYTHM_UNITS, _RHYTHM_LEAKS = 12, (1.0, 0.15)
_LONGEST_FITTED = 4096
_DURATION_WEIGHT = 6.0
_EVENT_LENGTH = 40  # shorter series are whole events, whose duration means something; longer ones may be cut anywhere


@storable("series encoder", "centre spread points length course rhythms")
@dataclass(frozen=True, eq=False)
class Encoder:
    """Gives a series' course and then its rhythm.

    The course is the series smoothed to `points` samples, with the states that these drive. It tells gestures and
    utterances apart. The rhythm is the mean, size and speed of each unit that the whole series drives. It tells
    oscillations apart, wherever they start. `length` is that of a typical series.
    """

    centre: Array
    spread: Array
    points: int
    length: float
    course: Reservoir
    rhythms: tuple[Reservoir, ...]

    @classmethod
    def suited_to(cls, series: Sequence[Array], seed: int) -> Encoder:
        centre, spread = centre_and_spread(np.concatenate(series))
        channels, length = len(centre), float(np.median([len(samples) for samples in series]))
        points = max(min(_COURSE_INPUTS // channels, int(length)), _FEWEST_POINTS)

        def reservoir(units: int, radius: float, inputs: float, bias: float) -> Reservoir:
            links = recurrent_weights("random", units, random_state=seed)
            return normal_reservoir(links, channels, radius, inputs / np.sqrt(channels), bias, seed)

        rhythm = reservoir(_RHYTHM_UNITS, 0.9, 1.0, 0.7)
        rhythms = tuple(replace(rhythm, leak=leak) for leak in _RHYTHM_LEAKS)
        course = reservoir(max(_COURSE_STATES // points, 2), 1.0, 0.3, 1.0)
        return cls(centre, np.where(spread > 0, spread, 1.0), points, length, course, rhythms)

    @property
    def course_size(self) -> int:
        return self.points * (self.course.units + self.course.channels) + 1

    def steps(self, samples: Array) -> Array:
        """A row for each sample: its scaled values and their slopes."""
        scaled = (samples - self.centre) / self.spread
        return np.hstack([scaled, np.gradient(scaled, axis=0)])

    def encode(self, samples: Array) -> Array:
        scaled = (samples - self.centre) / self.spread
        course, sizes = _smoothed(scaled, self.points), scaled.std(axis=0)
        shape = (scaled - scaled.mean(axis=0)) / (sizes + 1e-9)
        states = np.hstack([reservoir.drive(shape) for reservoir in self.rhythms])
        speeds = np.diff(states, axis=0).std(axis=0)
        logarithms = np.log(np.concatenate([states.std(axis=0) + 0.01, speeds + 1e-3, sizes + 1e-3]))
        duration = _DURATION_WEIGHT * np.log(len(samples)) * (self.length < _EVENT_LENGTH)
        parts = self.course.drive(course), course, duration, 3 * states.mean(axis=0), logarithms
        return np.concatenate([np.ravel(part) for part in parts])


def _smoothed(samples: Array, points: int) -> Array:
    """The least-squares cubic spline with `points` coefficients, at as many evenly spaced times."""
    stride = -(-len(samples) // _LONGEST_FITTED)
    if stride > 1:
        samples = samples[: len(samples) // stride * stride].reshape(-1, stride, samples.shape[1]).mean(axis=1)
    if len(samples) < 2 * points:  # too few to pin the spline down
        times = np.linspace(0, len(samples) - 1, 4 * points)
        samples = np.column_stack([np.interp(times, np.arange(len(samples)), channel) for channel in samples.T])
    return _smoother(len(samples), points) @ samples


@lru_cache(64)
def _smoother(length: int, points: int) -> Array:
    knots = np.pad(np.linspace(0, 1, points - 2), 3, mode="edge")
    fitted, wanted = (
        scipy.interpolate.BSpline.design_matrix(np.linspace(0, 1, n), knots, 3).toarray() for n in (length, points)
    )
    return wanted @ np.linalg.solve(fitted.T @ fitted, fitted.T)
