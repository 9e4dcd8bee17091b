"""Small fields with known laws."""

import numpy as np


def run(step, state, samples, transient=200):
    return np.array([(state := step(state)).ravel() for _ in range(transient + samples)])[transient:]


def lorenz96(sites, samples, forcing=8.0, dt=0.04):
    def velocity(x):
        return (np.roll(x, -1) - np.roll(x, 2)) * np.roll(x, 1) - x + forcing

    def step(x):
        a = velocity(x)
        b = velocity(x + dt / 2 * a)
        c = velocity(x + dt / 2 * b)
        return x + dt / 6 * (a + 2 * b + 2 * c + velocity(x + dt * c))

    return run(step, np.random.default_rng(0).standard_normal(sites), samples)


def logistic_lattice(shape, samples, growth=3.9):
    def step(x):
        grown = growth * x * (1 - x)
        around = sum(np.roll(grown, shift, axis) for shift in (1, -1) for axis in range(x.ndim))
        return 0.96 * grown + 0.02 * around / x.ndim

    return run(step, np.random.default_rng(0).uniform(0.1, 0.9, shape), samples)


def kuramoto_sivashinsky(samples, points=48, length=22):
    k, h = 2 * np.pi * np.fft.rfftfreq(points, length / points), 0.125
    half = np.exp(h / 2 * (k**2 - k**4))

    def push(v):
        return -0.5j * h * k * np.fft.rfft(np.fft.irfft(v) ** 2)

    def step(u):
        v = np.fft.rfft(u - u.mean())
        for _ in range(2):
            v = half**2 * v + half * push(half * (v + push(v) / 2))
        return np.fft.irfft(v)

    return run(step, np.random.default_rng(0).standard_normal(points), samples)


def noisy(values, share):
    return values + share * values.std(axis=0) * np.random.default_rng(1).standard_normal(values.shape)
