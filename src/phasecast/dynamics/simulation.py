"""Run a law forward from many states at once, with or without a delay."""

from dataclasses import dataclass

import numpy as np
import scipy

from phasecast.base.arrays import HUGE, Array
from phasecast.dynamics.integrator import Scheme, integrate_tape, runge_kutta
from phasecast.dynamics.law import Entry, Law
from phasecast.dynamics.record import cubics_of

_CHUNK = 2_000_000  # states between two chances for Ctrl-C
_PROBED = 10  # the first steps, where a start far from the record is at its stiffest
_TOLERANCE, _ROUGH = 1e-6, 0.01  # of their error, as a share of the path's size
_MOST_SUBSTEPS = 128


def precise_scheme(law: Law, substeps: int) -> Scheme:
    """Far more precise than the classical scheme with so many `substeps`, and as stable."""
    return runge_kutta(1) if law.is_map else runge_kutta(8, max(substeps // 2, 1))


def advance(
    law: Law,
    scheme: Scheme,
    starts: Array,
    drives: Array,
    paths: Array,
    parameters: Array | None = None,
    trials: tuple[Entry, ...] = (),
) -> Array:
    """`integrate_tape` for a law, with its own `parameters` unless each start has others."""
    drives = np.array(drives, np.float64, order="C", copy=law.is_map or None)
    if law.is_map:
        drives[:, :, 0, 0] = 1.0
    values = np.array(law.parameters[None] if parameters is None else parameters, order="C")
    tape = law.tape(trials)
    if paths.shape[3] <= 1 + law.states:  # there is no room for the parameters' columns
        tape = tape._replace(forcing=tape.forcing[:0])
    integrate_tape(tape, scheme, np.array(starts, np.float64, order="C"), values, drives, paths)
    return paths


@dataclass(frozen=True)
class Simulator:
    law: Law
    substeps: int

    def memory(self, step: float) -> int:
        """How many of the latest states, a `step` apart, fix the future."""
        return int(np.ceil(self.law.delay / step)) + 3 if self.law.is_delayed else 1

    def run(
        self,
        histories: Array,
        drives: Array,
        ages: Array | None = None,
        parameters: Array | None = None,
        kicks: Array | None = None,
    ) -> Array:
        """The states (runs, steps, states) after each step of `drives` (one or runs, steps, inputs, 4).

        `histories` (runs, samples, states) end with the start. `ages` says how long before it each sample was, if they
        are not one step apart. `kicks`, shaped like the result, are added after each step.
        """
        runs, known, states = histories.shape
        steps, scheme = drives[0, :, 0, 0], precise_scheme(self.law, self.substeps)
        clock = np.append(-(np.arange(known)[::-1] * steps[0] if ages is None else ages), np.cumsum(steps))
        paths = np.concatenate([histories, np.zeros((runs, len(steps), states)) if kicks is None else kicks], axis=1)
        now = known - 1
        while now < len(clock) - 1:
            stop = min(now + max(_CHUNK // (runs * self.substeps), 1), len(clock) - 1)
            if self.law.is_delayed:  # only as far as the delayed states are known
                stop = min(stop, max(int(np.searchsorted(clock, clock[now] + self.law.delay)) - 1, now + 1))
            inputs = drives[:, now + 1 - known : stop + 1 - known]
            if self.law.is_delayed:
                delayed = self._delayed(clock, paths, now, stop)
                inputs = np.concatenate([np.broadcast_to(inputs, (runs, *inputs.shape[1:])), delayed], axis=2)
            chunk = paths[:, now + 1 : stop + 1, :, None].copy()
            paths[:, now + 1 : stop + 1] = advance(self.law, scheme, paths[:, now], inputs, chunk, parameters)[..., 0]
            now = stop
        return paths[:, known:]

    def _delayed(self, clock: Array, paths: Array, now: int, stop: int) -> Array:
        """Before a history begins, its first state holds."""
        first = max(int(np.searchsorted(clock, clock[now] - self.law.delay)) - 3, 0)
        times, past = (
            clock[first : now + 1],
            np.nan_to_num(paths[:, first : now + 1]).clip(-1e150, 1e150).swapaxes(0, 1),
        )
        spline = scipy.interpolate.CubicSpline(times, past) if len(times) > 1 else None

        def read(at: Array) -> Array:
            return spline(np.maximum(at, times[0])) if spline else np.broadcast_to(past[0], (*at.shape, *past[0].shape))

        return cubics_of(read, clock[now:stop] - self.law.delay, np.diff(clock[now : stop + 1])).swapaxes(0, 1)

    @np.errstate(all="ignore")
    def run_precisely(self, histories: Array, drives: Array, parameters: Array | None = None) -> Array:
        """`run` with as many substeps as the path needs, which may go where the law is stiffer than in its record.

        A run that escapes is NaN from there on.
        """
        substeps, probe, last = max(self.substeps, 2), drives[:, :_PROBED], np.inf
        while not self.law.is_map and substeps < _MOST_SUBSTEPS:
            rough, fine = (Simulator(self.law, k * substeps).run(histories, probe, None, parameters) for k in (1, 2))
            error = np.max(
                np.abs(rough - fine) / (np.abs(histories[:, -1:]) + np.abs(fine).max(1, keepdims=True) + 1e-300)
            )
            # At a jump in the law, more substeps gain next to nothing.
            if error < _TOLERANCE or _ROUGH > error > last / 8:
                break
            substeps, last = 2 * substeps, np.nan_to_num(error, nan=np.inf)
        paths = Simulator(self.law, 2 * substeps).run(histories, drives, parameters=parameters)
        paths[np.logical_or.accumulate(~(np.abs(paths) < HUGE).all(axis=2), axis=1)] = np.nan
        return paths
