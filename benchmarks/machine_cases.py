"""Simulated machines, each with a trait of real ones. A case gives its inputs, and its outputs without noise."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import butter, cheby1, lfilter


@dataclass(frozen=True)
class Machine:
    inputs: np.ndarray
    outputs: np.ndarray
    noise: float  # as a share of the standard deviation
    train: int
    memory: float = 0.0  # of the noise, from one sample to the next

    def measured(self, rng):
        noise = lfilter(
            [np.sqrt(1 - self.memory**2)], [1, -self.memory], rng.standard_normal(self.outputs.shape), axis=0
        )
        return self.outputs + self.noise * self.outputs.std(axis=0) * noise


def band(rng, samples, cutoff, order=4):
    values = lfilter(*butter(order, cutoff), rng.standard_normal(samples + 200))[200:]
    return values / values.std()


def steps(rng, samples, shortest, longest):
    return np.repeat(rng.uniform(-1, 1, samples), rng.integers(shortest, longest, samples))[:samples]


def solved(rates, state, inputs, step, substeps=1):
    """By the classical Runge-Kutta scheme, with each input held through its step."""
    state, path, h = np.array(state, float), [], step / substeps
    for drive in inputs:
        for _ in range(substeps):
            a = np.array(rates(*state, drive))
            b = np.array(rates(*(state + h / 2 * a), drive))
            c = np.array(rates(*(state + h / 2 * b), drive))
            state = state + h / 6 * (a + 2 * b + 2 * c + np.array(rates(*(state + h * c), drive)))
        path.append(state)
    return np.array(path)


def hysteresis(rng):
    def rates(x, v, z, u):
        return v, u - 0.06 * v - 0.5 * x - 0.5 * z, v - 0.9 * abs(v) * z + 0.5 * v * abs(z)

    force = band(rng, 12_000, 0.2)
    return Machine(force, solved(rates, [0, 0, 0], force, 0.35, 3)[:, 0], 0.01, 8000)


def friction(rng):
    """A carriage under position control. Only its force is an input, so a free run integrates twice."""
    position, speed, rows = 0.0, 0.0, []
    for target in band(rng, 16_000, 0.004, 3):
        force = 0.004 * (target - position) - 0.08 * speed
        speed += force - 0.004 * speed - 0.00012 * np.tanh(speed / 2e-4) + 2e-5
        position += speed
        rows.append((force, position))
    return Machine(*np.transpose(rows), 1e-4, 10_000)


def rectifier(rng):
    drive, poles = np.sign(steps(rng, 1000, 3, 12)) + 0.3, [0.8, *(0.85 * np.exp([0.55j, -0.55j]))]
    return Machine(drive, np.abs(lfilter([0.02, 0.05, 0.02], np.poly(poles).real, drive)), 0.03, 500)


def dead_time(rng):
    drive = steps(rng, 3000, 5, 40)
    flow = np.sign(drive) * (np.abs(drive) - 0.25).clip(0, 0.6)
    return Machine(drive, lfilter([0] * 14 + [0.02], np.poly([0.9, 0.8]), flow), 0.03, 2000)


def reactor(rng):
    def rates(x, heat, u):
        reaction = 0.072 * (1 - x) * np.exp(heat / (1 + heat / 20))
        return reaction - x, 8 * reaction - heat - 1.2 * (heat - 0.8 * u - 0.5)

    cooling = steps(rng, 3000, 10, 60)
    return Machine(cooling, solved(rates, [0.1, 0.5], cooling, 0.15, 3)[:, 1], 0.02, 2000)


def pendulum(rng):
    torque = 0.33 * band(rng, 6000, 0.15)
    angle = solved(lambda x, v, u: (v, u - 0.35 * v - np.sin(x)), [0, 0], torque, 0.3, 2)[:, 0]
    return Machine(torque, angle, 0.02, 4000)


def building(rng):
    """It is linear, and its sensor drifts."""

    def rates(air, wall, u):
        return 0.15 * (wall - air) + 0.05 * (u[0] - air) + 0.4 * u[1], 0.03 * (air - wall)

    drives = np.c_[np.sin(np.arange(3000) * np.pi / 12) + band(rng, 3000, 0.02), steps(rng, 3000, 3, 20) > 0]
    return Machine(drives, solved(rates, [2, 2], drives, 1)[:, 0], 0.1, 2000, memory=0.98)


def two_branches(rng):
    def low(cutoff, values):
        return lfilter(*cheby1(2, 1, cutoff), values)

    drive = band(rng, 14_000, 0.4)
    return Machine(drive, low(0.2, np.tanh(1.5 * low(0.15, drive))) + low(0.1, low(0.3, drive).clip(0)), 0.005, 10_000)


def backlash(rng):
    drive, stem = band(rng, 3000, 0.05), [0.0]
    for each in drive:
        stem.append(np.clip(stem[-1], each - 0.3, each + 0.3))
    return Machine(drive, lfilter([0.15], [1, -0.85], stem[1:]), 0.02, 2000)


def four_tanks(rng):
    def rates(*arguments):
        (a, b, c, d), u = np.sqrt(np.maximum(arguments[:4], 0)), arguments[4]
        return c - a + 0.3 * u[0], d - b + 0.3 * u[1], 0.7 * u[1] - c, 0.7 * u[0] - d

    pumps = 0.7 + 0.5 * np.c_[steps(rng, 3000, 10, 80), steps(rng, 3000, 10, 80)]
    return Machine(pumps, solved(rates, [0.5, 0.5, 0.2, 0.2], pumps, 0.1)[:, :2], 0.02, 2000)


MACHINES = hysteresis, friction, rectifier, dead_time, reactor, pendulum, building, two_branches, backlash, four_tanks
