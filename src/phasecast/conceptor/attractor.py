"""Keeps a free run on the attractor that it was stored for.

A network that has learned a chaotic signal has other attractors too: fixed points in the holes of the true one, and
cycles against its limits. A noisy cue can start in their basins, and a long run can stray into one at any time.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phasecast.base.arrays import Array, Indices, run_lengths
from phasecast.conceptor.loop import Loop
from phasecast.phase_space.periods import speed_period

_KNOWN_STEPS = 8000  # well within the run by which a pattern is accepted
_PERIODS_A_WINDOW = 10  # fewer would take an ordinary lull for the end
_SHORTEST_WINDOW, _LONGEST_WINDOW = 200, _KNOWN_STEPS // 8
_MARGINS = np.array([[0.6], [1.25]])  # a healthy run seldom passes the extremes of the known one by more
_LIVELY = 0.7  # of the largest amplitude: above that of a Lorenz signal that stays on one wing
_DEEPEST_LULL = 0.35  # against the deepest in the signal: long runs of the Lorenz system itself stay above 0.55
_FEWEST_ENTRIES = _KNOWN_STEPS // 8


@dataclass(frozen=True, eq=False)
class Attractor:
    """A run from the pattern's own start, and the range of its amplitude and speed over any good `window` of steps."""

    outputs: Array
    states: Array  # after each output
    entries: Indices  # the steps that two good windows follow
    window: int
    bounds: Array  # a row of lows and one of highs

    @classmethod
    def traced_by(cls, loop: Loop, limits: Array) -> Attractor:
        """The attractor of a loop that stands at the start of its pattern, and whose output stays within `limits`."""
        outputs, states = loop.trace(_KNOWN_STEPS)
        window = _window(outputs)
        starts, activity = _sliding_activity(outputs, window)
        # Another processor rounds differently, so even this run may die out. It counts until it was last lively.
        last = starts[activity[:, 0] >= _LIVELY * activity[:, 0].max()][-1]
        alive = np.arange(_KNOWN_STEPS) <= max(last + window, 2 * window)
        good = run_lengths(alive & ((limits[0] < outputs) & (outputs < limits[1])).all(axis=1))
        if np.count_nonzero(good > 2 * window) < _FEWEST_ENTRIES:  # the pattern itself rests on a limit, such as zero
            good = run_lengths(alive)
        known = activity[good[starts + window - 1] >= window]
        entries = np.flatnonzero(good > 2 * window) - 2 * window
        return cls(outputs, states, entries, window, _MARGINS * [known.min(axis=0), known.max(axis=0)])

    def run(self, loop: Loop, steps: int) -> Array:
        """The loop's output. Where it strays, it goes back a window and on from the nearest state of the known run.

        A longer run begins with a shorter one.
        """
        window, (low, high) = self.window, self.bounds
        outputs = np.empty(((-(-steps // window) + 1) * window, self.outputs.shape[1]))
        earlier = loop.state.copy()
        for start in range(0, len(outputs), window):
            state, stop = loop.state.copy(), start + window
            outputs[start:stop] = loop.run(window)
            activity = _activity(outputs[start:stop].T)
            if not ((low <= activity) & (activity <= high)).all():
                back = max(start - window, 0)
                nearest = self.entries[np.square(self.states[self.entries] - earlier).sum(axis=1).argmin()]
                end = nearest + stop - back
                outputs[back:stop] = self.outputs[nearest + 1 : end + 1]
                state = self.states[end - window]
                loop.start(self.states[end])
            earlier = state
        return outputs[:steps]


def stalls(output: Array, original: Array) -> bool:
    """Whether a run has a lull far deeper than any of the signal that it imitates."""
    window = min(_window(output), len(original))
    lull, natural = (_sliding_activity(each, window)[1][:, 0].min() for each in (output, original))
    return bool(lull < _DEEPEST_LULL * natural)


def _window(outputs: Array) -> int:
    return int(np.clip(_PERIODS_A_WINDOW * speed_period(outputs), _SHORTEST_WINDOW, _LONGEST_WINDOW))


def _sliding_activity(outputs: Array, window: int) -> tuple[Indices, Array]:
    """The starts of overlapping windows, and the activity in each."""
    stride = window // 4
    activity = _activity(sliding_window_view(outputs, window, axis=0)[::stride])
    return stride * np.arange(len(activity)), activity


def _activity(windows: Array) -> Array:
    """The standard deviation of each window (..., channels, steps), and that of its changes from step to step."""
    return np.sqrt(np.stack([part.var(axis=-1).mean(axis=-1) for part in (windows, np.diff(windows))], axis=-1))
