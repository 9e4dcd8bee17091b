"""Putting the network in the state in which a cue ends."""

from dataclasses import replace

import numpy as np
from scipy import optimize

from phasecast.base.arrays import Array
from phasecast.conceptor.drives import CircleDrive, WindowDrive
from phasecast.conceptor.network import LoadedNetwork
from phasecast.conceptor.pattern import WASHOUT, Pattern
from phasecast.conceptor.signals import Signal, window_errors

_SEARCHED = 4000  # steps of a run, unless its period is known
_SHORTEST_END, _LONGEST_END = 130, 500


def followed(network: LoadedNetwork, pattern: Pattern, cue: Signal) -> Array:
    """The state after the cue has driven the network."""
    assert isinstance(pattern.drive, WindowDrive)
    return pattern.driven(network).follow(pattern.drive(pattern.frame.scale(cue).values))[-1]


def aligned(network: LoadedNetwork, pattern: Pattern, cue: Signal) -> tuple[Pattern, float]:
    """The pattern that starts where it is most like the cue's end, and its NRMSE from that end."""
    scaled, drive = pattern.frame.scale(cue), pattern.drive
    cycle = drive.period if isinstance(drive, CircleDrive) else 0.0
    end = scaled.values[-max(min(max(int(3 * cue.period), _SHORTEST_END), _LONGEST_END), int(2 * cycle)) :]
    # The last cycle decides the phase, and the earlier ones which of several like cycles it is.
    emphasis = np.exp(-np.arange(len(end))[::-1] / max(cue.period, cycle / 2, 5)) + 0.1
    output, states = pattern.loop(network).trace(len(end) + (int(cycle) + 1 if cycle else _SEARCHED))
    output = pattern.frame.clip(output)
    best = int(window_errors(end.T[None], output, emphasis).argmin())
    error, start = float(window_errors(end.T[None], output).min()), states[best + len(end) - 1]
    if isinstance(drive, CircleDrive) and pattern.kind == "waveform" and not drive.is_locked:
        # The circle's coordinates, as the network predicts them, give the time at which the best stretch starts.
        cosine, sine, _ = network.feedback[drive.inputs] @ (states[best] @ pattern.axes)
        first, loop = np.arctan2(sine, cosine) / (2 * np.pi) * cycle - 1, pattern.driven(network)
        readout = network.readout @ pattern.axes.T

        def miss(shift: float) -> float:
            path = loop.follow(drive(first + shift + np.arange(-WASHOUT, len(end))))[WASHOUT - 1 : -1]
            return float(np.mean((path @ readout.T - end) ** 2))

        shift = optimize.minimize_scalar(miss, bounds=(-1, 1), method="bounded", options={"xatol": 1e-4}).x
        error, start = miss(shift), loop.state
    return replace(pattern, start=start.copy()), float(np.sqrt(error)) / scaled.spread
