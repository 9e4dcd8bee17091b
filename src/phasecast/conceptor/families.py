"""Similar waveforms in one regression, which then holds the waveforms between them too."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array
from phasecast.conceptor.algebra import principal_axes, strengths_at
from phasecast.conceptor.drives import WindowDrive
from phasecast.conceptor.loop import Loop
from phasecast.conceptor.network import LoadedNetwork
from phasecast.conceptor.pattern import WASHOUT, Family, Frame, Pattern
from phasecast.conceptor.signals import Signal
from phasecast.conceptor.training import ROWS, driven_axes, learnable_times, next_step_rows, output_errors, regress
from phasecast.numerics import Ridge

_SMALLEST_FAMILY = 5  # fewer say too little of what lies between them
HELD = 0.03  # the NRMSE within which a waveform counts as reproduced
_AXES_A_PATTERN, _MAX_AXES = 12, 100
_MAX_SAMPLES = 3000
_GAIN, _COMPONENTS = 0.2, 4
_STEADY_STEPS = 10_000
# Energies against the largest, of which each is tried as the inverse square of a member's aperture.
_APERTURES = 10.0 ** -np.array([10, 9, 11, 8, 7, 6, 9.5, 8.5, 7.5, 6.5, 5.5, 5])
_WEAKEST = 1e-3  # the strength below which an axis is left out
# Floors and perturbations for a steadied conceptor, from those for a clean cue to those for a noisy one.
_STEADYINGS = ((1e-9, 1e-3), (1e-8, 1e-2), (1e-6, 1e-3), (1e-5, 3e-2), (1e-4, 1e-2))
_STEADYING_ROWS, _MAX_STEADYING_STEPS = 320, 1500
_STEADYING_RIDGE = 1e-9
_WATCHED_STEPS = 3000


class CuedRun(NamedTuple):
    """The first steps after a cue, the NRMSE between the last of them and the cue, and the loop that goes on."""

    distance: float
    output: Array
    loop: Loop
    frame: Frame
    axes: Array  # the conceptor is axesᵀ reads
    reads: Array
    start: Array

    def samples(self, steps: int) -> Array:
        further = self.loop.run(max(steps - len(self.output), 0))
        return self.frame.restore(np.concatenate([self.output[:steps], further]))


def similar_groups(signals: Iterable[Signal]) -> list[list[Signal]]:
    """Groups of signals of like size and level."""
    groups: list[list[Signal]] = []
    for signal in signals:
        for group in groups:
            first = group[0]
            apart = np.abs(signal.values.mean(axis=0) - first.values.mean(axis=0)).max()
            if 1 / 3 < signal.spread / first.spread < 3 and apart < 2 * first.spread:
                group.append(signal)
                break
        else:
            groups.append([signal])
    return groups


def load_family(network: LoadedNetwork, signals: Sequence[Signal], seed: int) -> tuple[LoadedNetwork, Family] | None:
    """The network with one regression for all signals, if that recalls most of them."""
    size = min(_AXES_A_PATTERN * len(signals), _MAX_AXES, network.units // 2, network.free)
    if size < 2 or len(signals) < _SMALLEST_FAMILY:
        return None
    network, signals = network.with_offset(seed), [signal.fullest(_MAX_SAMPLES) for signal in signals]
    frame = Frame.of(np.concatenate([signal.values for signal in signals]), margin=0.5)
    scaled = [frame.scale(signal) for signal in signals]
    span = min(float(np.median([signal.period for signal in signals])) / 2, WASHOUT)
    drive = WindowDrive.of_windows(network, np.concatenate([each.values for each in scaled]), span, _COMPONENTS, _GAIN)
    family = Family(driven_axes(network, drive, scaled)[1][:size].copy(), frame, drive)
    rows = [
        next_step_rows(family.follow(network.unloaded, each), drive, each, max(ROWS // len(scaled), 200))
        for each in scaled
    ]
    wanted = regress(np.concatenate(rows), len(family.axes))
    errors = [
        output_errors(own, wanted, network.channels).std() / each.spread for own, each in zip(rows, scaled, strict=True)
    ]
    tolerance = float(np.clip(4 * np.median(errors), 2 * HELD, 0.25))  # noise in the patterns is no fault of the memory
    if not (loaded := network.loaded(family.axes, drive.inputs, wanted)):
        return None
    recalled = 0
    for each in scaled[:_SMALLEST_FAMILY]:
        if (fitted := adapted(loaded, family, each)) and fitted.distance < tolerance:
            # One cycle of a chaotic signal is easily matched, and many in a row are not.
            recalled += each.shape_distance(fitted.output, cycles=16) < 1.5 * tolerance
    return (loaded, family) if 2 * recalled > _SMALLEST_FAMILY else None


def member(network: LoadedNetwork, family: Family, signal: Signal) -> Pattern | None:
    """A conceptor on the family's axes under which the waveform is still there after a long run.

    The neighbouring waveforms are nearly as stable, and the aperture decides which way the network drifts.
    """
    scaled = family.frame.scale(signal.fullest(_MAX_SAMPLES))
    if not family.frame.reaches(scaled):
        return None
    states = family.follow(network, scaled)
    rows = next_step_rows(states, family.drive, scaled, _MAX_STEADYING_STEPS)
    if (
        not len(rows)
        or output_errors(rows, network.readout @ family.axes.T, network.channels).std() > HELD * scaled.spread
    ):
        return None
    energies, directions = principal_axes(rows[:, : len(family.axes)])
    best, least = None, 2 * HELD
    for share in _APERTURES:
        strengths = strengths_at(energies, (share * energies[0]) ** -0.5)
        kept = directions[strengths > _WEAKEST]
        pattern = Pattern(
            kept @ family.axes, strengths[: len(kept)], kept @ states[-1], family.frame, family.drive, "waveform"
        )
        output = pattern.run(network, _STEADY_STEPS, 0)
        if (distance := scaled.shape_distance(output, cycles=4)) < least:
            errors = scaled.spectral_distance(output), scaled.peak_error(output), distance / 3
            best, least = replace(pattern, errors=errors), distance
        if least < HELD:
            break
    return best


def adapted(network: LoadedNetwork, family: Family, scaled: Signal, steps: int = 0) -> CuedRun | None:
    """How the network goes on from a cue, with a conceptor that is learned from it and tested for `steps`."""
    times = learnable_times(scaled, family.drive)[-_MAX_STEADYING_STEPS:]
    if not len(times):
        return None
    states, tried = family.follow(network, scaled), []
    energies, directions = principal_axes(states[times])
    times = np.resize(times, max(len(times), _STEADYING_ROWS))
    for floor, perturbation in _STEADYINGS:
        kept = directions[energies > floor * energies[0]]
        path = states @ kept.T
        axes = kept @ family.axes
        loop = network.loop(axes, reads := _steadied(network, family, axes, path[times], path[times + 1], perturbation))
        output = family.frame.clip(loop.start(path[-1]).run(int(np.clip(steps, _WATCHED_STEPS, _STEADY_STEPS))))
        tried.append(CuedRun(scaled.shape_distance(output), output, loop, family.frame, axes, reads, path[-1]))
        if tried[-1].distance < HELD:
            break
    return min(tried, key=lambda continuation: continuation.distance)


def _steadied(
    network: LoadedNetwork, family: Family, axes: Array, states: Array, following: Array, perturbation: float
) -> Array:
    """What a conceptor with the range `axes` reads, to hold the loop on the path from `states` to their `following`.

    A conceptor is the regression of states on noisy copies of themselves. With equal noise in all directions it is
    R (R + α⁻² I)⁻¹, which lets the loop drift to neighbouring patterns. Here the noise is what a small error in the
    loop's own state has become one step later, so the regression undoes just such errors. It is not symmetric.
    """
    errors = np.random.default_rng(0).standard_normal(states.shape) * np.sqrt(np.mean(states**2, axis=0))
    received = network.loop(axes, axes).ungated(states + perturbation * errors) @ family.axes.T
    regression = Ridge(len(family.axes), len(axes), "cholesky").add(np.column_stack([received, following]))
    return regression.solve(_STEADYING_RIDGE * len(states)).T @ family.axes
