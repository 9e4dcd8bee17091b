"""Fields and networks of many channels, each a function from a generator to its samples."""

from collections.abc import Callable
from functools import partial

import numpy as np

from phasecast import systems

Step = Callable[[np.ndarray], np.ndarray]


def runge_kutta(velocity: Step, dt: float, substeps: int) -> Step:
    def step(x: np.ndarray, h: float = dt / substeps) -> np.ndarray:
        for _ in range(substeps):
            a = velocity(x)
            b = velocity(x + h / 2 * a)
            c = velocity(x + h / 2 * b)
            x = x + h / 6 * (a + 2 * b + 2 * c + velocity(x + h * c))
        return x

    return step


def lorenz96(forcing: float | np.ndarray = 8.0, dt: float = 0.02) -> Step:
    return runge_kutta(lambda x: (np.roll(x, -1) - np.roll(x, 2)) * np.roll(x, 1) - x + forcing, dt, round(dt / 0.005))


def kuramoto_sivashinsky(points: int, length: float) -> Step:
    """A step of 0.25, by five of Runge-Kutta with an integrating factor."""
    k, h = 2 * np.pi * np.fft.rfftfreq(points, length / points), 0.05
    half = np.exp(h / 2 * (k**2 - k**4))

    def push(v: np.ndarray) -> np.ndarray:
        return -0.5j * h * k * np.fft.rfft(np.fft.irfft(v) ** 2)

    def step(u: np.ndarray) -> np.ndarray:
        v = np.fft.rfft(u - u.mean())
        for _ in range(5):
            a = push(v)
            b = push(half * (v + a / 2))
            c = push(half * v + b / 2)
            v = half**2 * v + (half**2 * a + 2 * half * (b + c) + push(half**2 * v + half * c)) / 6
        return np.fft.irfft(v)

    return step


def path(step: Step, state: np.ndarray, samples: int = 4000, transient: int = 500) -> np.ndarray:
    return np.array([(state := step(state)).ravel() for _ in range(transient + samples)])[transient:]


def noisy(values: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    return values + share * values.std(axis=0) * rng.standard_normal(values.shape)


def laplacian(u: np.ndarray, axes: tuple[int, ...] = (-1,)) -> np.ndarray:
    return sum(np.roll(u, 1, axis) + np.roll(u, -1, axis) - 2 * u for axis in axes)


def logistic_lattice(rng: np.random.Generator, shape: tuple[int, ...] = (60,)) -> np.ndarray:
    def step(x: np.ndarray) -> np.ndarray:
        grown = 3.9 * x * (1 - x)
        return grown + 0.05 * laplacian(grown, tuple(range(x.ndim)))

    return path(step, rng.uniform(0.1, 0.9, shape), 1500)


def ginzburg_landau(rng: np.random.Generator, shape: tuple[int, ...] = (48,), is_stacked: bool = True) -> np.ndarray:
    def velocity(a: np.ndarray) -> np.ndarray:
        return a + (1 + 2j) * laplacian(a, tuple(range(a.ndim))) / a.ndim - (1 - 1.5j) * np.abs(a) ** 2 * a

    a = path(runge_kutta(velocity, 0.1, 4), rng.standard_normal(shape) * (0.3 + 0.2j))
    return np.stack([a.real, a.imag], axis=1 if is_stacked else 2).reshape(len(a), -1)


def ricker_network(rng: np.random.Generator, nodes: int = 30) -> np.ndarray:
    rivals, growth = (
        (np.arange(nodes)[:, None] + rng.integers(1, nodes, (nodes, 2))) % nodes,
        rng.uniform(2.8, 3.2, nodes),
    )
    return noisy(
        path(lambda x: x * np.exp(growth * (1 - x) - 0.1 * x[rivals].sum(axis=1)), rng.random(nodes)), 0.01, rng
    )


def neurons(rng: np.random.Generator, nodes: int = 50) -> np.ndarray:
    inputs, weights = rng.integers(nodes, size=(nodes, 3)), 2.5 * rng.standard_normal((nodes, 3))
    step = runge_kutta(lambda x: (weights * np.tanh(x[inputs])).sum(axis=1) - x, 0.2, 2)
    return path(lambda x: step(x) + 0.02 * rng.standard_normal(nodes), rng.standard_normal(nodes))


def stirred_channel(rng: np.random.Generator) -> np.ndarray:
    """A tracer that drifts and spreads between two walls, from random sources."""

    def step(u: np.ndarray) -> np.ndarray:
        padded = np.pad(u, 1)
        return 0.6 * padded[:-2] + 0.3 * u + 0.09 * padded[2:] + rng.standard_normal(len(u))

    return path(step, np.zeros(50))


def chain_of_masses(rng: np.random.Generator) -> np.ndarray:
    """Fermi, Pasta, Ulam and Tsingou's, of which only the positions are seen."""

    def velocity(state: np.ndarray) -> np.ndarray:
        stretch = np.roll(state[0], -1) - state[0]
        return np.array([state[1], (force := stretch + stretch**3) - np.roll(force, 1) - 0.2 * state[0]])

    return path(runge_kutta(velocity, 0.1, 4), 0.5 * rng.standard_normal((2, 32)))[:, :32]


def meters(rng: np.random.Generator, count: int = 300) -> np.ndarray:
    """Hourly loads, each with a daily shape of its own, and a common weather."""
    hours = np.arange(2000)[:, None] * 2 * np.pi / 24
    shapes = sum(rng.standard_normal(count) / k * np.cos(k * hours + rng.uniform(0, 6, count)) for k in (1, 2, 3))
    weather = path(lambda x: 0.97 * x + 0.1 * rng.standard_normal(count + 1), np.zeros(count + 1), 2000)
    return rng.lognormal(0, 1, count) * (8 + noisy(shapes + weather[:, 1:] + weather[:, :1], 0.2, rng))


def with_holes(rng: np.random.Generator) -> np.ndarray:
    values = noisy(path(lorenz96(), rng.standard_normal(100)), 0.02, rng)
    values[:3000][rng.random((3000, 100)) < 0.03] = np.nan
    return values


def with_land(rng: np.random.Generator) -> np.ndarray:
    values = path(lorenz96(), rng.standard_normal(30))
    return np.hstack([values, np.zeros((len(values), 5))])


ORDINARY: dict[str, Callable[[np.random.Generator], np.ndarray]] = {
    "Lorenz-96, coarse": lambda rng: path(lorenz96(dt=0.1), rng.standard_normal(36)),
    "Lorenz-96, uneven forcing": lambda rng: path(lorenz96(rng.uniform(6, 11, 30)), rng.standard_normal(30)),
    "Lorenz-96, 8 sites": lambda rng: noisy(path(lorenz96(), rng.standard_normal(8)), 0.02, rng),
    "Lorenz-96, 20% noise": lambda rng: noisy(path(lorenz96(dt=0.05), rng.standard_normal(40)), 0.2, rng),
    "Lorenz-96, 200 samples": lambda rng: noisy(path(lorenz96(dt=0.05), rng.standard_normal(40), 270), 0.02, rng),
    "Lorenz-96, a stretch of it": lambda rng: path(lorenz96(), rng.standard_normal(80))[:, :50],
    "Lorenz-96, own gains": lambda rng: (
        noisy(path(lorenz96(), rng.standard_normal(40)), 0.02, rng) * rng.lognormal(0, 2, 40)
    ),
    "Lorenz-96, holes": with_holes,
    "Lorenz-96 and land": with_land,
    "Kuramoto-Sivashinsky, fine": lambda rng: path(kuramoto_sivashinsky(128, 30), rng.standard_normal(128)),
    "Kuramoto-Sivashinsky, sparse": lambda rng: path(kuramoto_sivashinsky(128, 60), rng.standard_normal(128))[::4, ::3],
    "logistic ring": logistic_lattice,
    "logistic grid": partial(logistic_lattice, shape=(12, 20)),
    "Ginzburg-Landau": ginzburg_landau,
    "Ginzburg-Landau grid": partial(ginzburg_landau, shape=(12, 12), is_stacked=False),
    "Ricker network": ricker_network,
    "neurons": neurons,
    "stirred channel": stirred_channel,
    "chain of masses": chain_of_masses,
    "meters": meters,
    "random walks": lambda rng: rng.standard_normal((1000, 250)).cumsum(axis=0),
    "white noise": lambda rng: rng.standard_normal((600, 40)),
    "sensors on one attractor": lambda rng: noisy(systems.lorenz(4000) @ rng.standard_normal((3, 300)), 0.02, rng),
}
