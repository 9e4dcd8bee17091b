"""Simulated networks with known links. Each kind maps a generator to samples (time, node) and links[cause, effect]."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.integrate import odeint

Network = tuple[np.ndarray, np.ndarray]
Kind = Callable[[np.random.Generator], Network]


def random_links(rng: np.random.Generator, nodes: int = 4, count: int = 3) -> np.ndarray:
    pairs = np.argwhere(~np.eye(nodes, dtype=bool))
    links = np.zeros((nodes, nodes))
    links[tuple(pairs[rng.choice(len(pairs), count, replace=False)].T)] = 1
    return links


def noisy(x: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    return x + share * x.std(axis=0) * rng.standard_normal(x.shape)


def populations(rng: np.random.Generator, samples: int = 80, season: float = 0.0, period: float = 12) -> Network:
    links, growth, x, path = random_links(rng), rng.uniform(2.7, 3.1, 4), rng.uniform(0.3, 1.2, 4), []
    for t in range(samples + 100):
        shocks = season * np.sin(2 * np.pi * t / period) + 0.03 * rng.standard_normal(4)
        path.append(x := x * np.exp(growth * (1 - x) - 0.15 * x @ links + shocks))
    return np.array(path[100:]) * np.exp(0.05 * rng.standard_normal((samples, 4))), links


def oscillators(rng: np.random.Generator, coupling: float = 0.04, noise: float = 0.03, dt: float = 0.4) -> Network:
    """Rössler oscillators, of which only x is seen."""
    links, speed = random_links(rng), rng.permutation(np.linspace(0.8, 1.16, 4))

    def velocity(state: np.ndarray, _: float) -> np.ndarray:
        x, y, z = state.reshape(3, 4)
        pull = coupling * (x @ links - x * links.sum(axis=0))
        return np.r_[-speed * y - z + pull, speed * x + 0.15 * y, 0.2 + z * (x - 10)]

    return noisy(odeint(velocity, rng.uniform(0, 3, 12), np.arange(2400) * dt)[400:, :4], noise, rng), links


def red_noise(
    rng: np.random.Generator,
    push: Callable[[np.ndarray], np.ndarray] = lambda x: 0.18 * x,
    samples: int = 300,
    memory: float = 0.7,
    lag: int = 1,
    size: tuple[int, int] = (4, 3),
    shocks: Callable[[np.random.Generator, int], np.ndarray] = np.random.Generator.standard_normal,
) -> Network:
    links, path = random_links(rng, *size), [np.zeros(size[0])] * lag
    for _ in range(samples + 100):
        path.append(memory * path[-1] + push(path[-lag]) @ links + shocks(rng, size[0]))
    return np.array(path[-samples:]), links


def seen_through(change: Callable[[np.ndarray, np.random.Generator], np.ndarray], kind: Kind = red_noise) -> Kind:
    def changed(rng: np.random.Generator) -> Network:
        x, links = kind(rng)
        return change(x, rng), links

    return changed


def with_gaps(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(x.shape) < 0.15, np.nan, x)


def with_season(x: np.ndarray, rng: np.random.Generator, period: float = 52.18) -> np.ndarray:
    angles = 2 * np.pi * np.arange(len(x))[:, None] / period + rng.uniform(0, 1.5, x.shape[1])
    return x + 2 * np.exp(np.sin(angles))


def with_trend(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return x + rng.uniform(5, 15, x.shape[1]) * np.tanh(np.linspace(-2, 3, len(x)))[:, None]


def logistic_maps(rng: np.random.Generator, noise: float = 0.0) -> Network:
    links, growth, x, path = random_links(rng), rng.uniform(3.6, 3.85, 4), rng.uniform(0.2, 0.8, 4), []
    for _ in range(400):
        path.append(x := x * (growth * (1 - x) - 0.08 * x @ links))
    return noisy(np.array(path[100:]), noise, rng), links


def henon_maps(rng: np.random.Generator) -> Network:
    links, path = random_links(rng), list(rng.uniform(0, 0.3, (2, 4)))
    for _ in range(600):
        mixed = path[-1] + 0.1 * (path[-1] @ links - path[-1] * links.sum(axis=0))
        path.append(1.4 - mixed * path[-1] + 0.25 * path[-2])
    return noisy(np.array(path[100:]), 0.03, rng), links


def lorenz_systems(rng: np.random.Generator, noise: float = 0.02) -> Network:
    links, heat = random_links(rng), rng.uniform(26, 36, 4)

    def velocity(state: np.ndarray, _: float) -> np.ndarray:
        x, y, z = state.reshape(3, 4)
        return np.r_[10 * (y - x) + x @ links - x * links.sum(axis=0), x * (heat - z) - y, x * y - 8 / 3 * z]

    return noisy(odeint(velocity, rng.uniform(1, 9, 12), np.arange(1700) * 0.05)[200:, :4], noise, rng), links


def outbreaks(rng: np.random.Generator) -> Network:
    links, x, path = random_links(rng), np.ones(4), []
    for t in range(400):
        path.append(x := rng.poisson(0.5 * np.exp(np.sin(t / 4)) + 0.45 * x + 0.2 * x @ links))
    return np.array(path[100:], float), links


def products(rng: np.random.Generator) -> Network:
    """A cause changes how long its effect remembers."""
    links, x, path = random_links(rng), np.zeros(4), []
    for _ in range(500):
        path.append(x := (0.2 + 0.5 * np.tanh(x @ links)) * x + rng.standard_normal(4))
    return np.array(path[100:]), links


def returns(rng: np.random.Generator) -> Network:
    """All share their volatility and a part of each shock."""
    links, x, level, path = random_links(rng), np.zeros(4), 0.0, []
    for _ in range(800):
        level = 0.95 * level + 0.2 * rng.standard_normal()
        path.append(x := 0.15 * x @ links + np.exp(level) * (rng.standard_normal(4) + 0.7 * rng.standard_normal()))
    return np.array(path), links


def resonators(rng: np.random.Generator) -> Network:
    links, angles, path = np.triu(random_links(rng, 5, 9)), rng.uniform(0.3, 1.2, 5), [np.zeros(5)] * 2
    for _ in range(1100):
        path.append(1.8 * np.cos(angles) * path[-1] - 0.81 * path[-2] + 0.1 * path[-1] @ links + rng.standard_normal(5))
    return noisy(np.array(path[100:]), 0.1, rng), links


def joint_causes(rng: np.random.Generator) -> Network:
    """Two causes act only as their product."""
    order, x, links = rng.permutation(4), red_noise(rng, lambda x: 0 * x, memory=0.4)[0], np.zeros((4, 4))
    x[1:, order[2]] += 0.4 * x[:-1, order[0]] * x[:-1, order[1]]
    links[order[:2], order[2]] = 1
    return x, links


def food_chain(rng: np.random.Generator, noise: float = 0.0) -> Network:
    """Hastings and Powell's three species, and a plant of another such chain."""

    def velocity(state: np.ndarray, _: float) -> np.ndarray:
        x, y, z = state.reshape(3, 2)
        grazing, hunting = 5 * x / (1 + 3 * x) * y, 0.1 * y / (1 + 2 * y) * z
        return np.r_[x * (1 - x) - grazing, grazing - hunting - 0.4 * y, hunting - 0.01 * z]

    start = np.repeat([0.8, 0.2, 8], 2) * rng.uniform(0.9, 1.1, 6)
    links = np.pad(np.eye(3, k=1) + np.eye(3, k=-1), (0, 1))
    return noisy(odeint(velocity, start, np.arange(3000.0))[1000:, [0, 2, 4, 1]], noise, rng), links


def whole_flow(rng: np.random.Generator, noise: float = 0.0) -> Network:
    """All of Lorenz's and Rössler's variables."""

    def velocity(state: np.ndarray, _: float) -> np.ndarray:
        x, y, z, u, v, w = state
        return np.array(
            [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z, -5 * (v + w), 5 * u + v, 1 + 5 * w * (u - 5.7)]
        )

    links = np.zeros((6, 6))
    links[[1, 0, 2, 0, 1, 4, 5, 3, 3], [0, 1, 1, 2, 2, 3, 3, 4, 5]] = 1
    return noisy(odeint(velocity, rng.uniform(1, 3, 6), np.arange(2500) * 0.02)[500:], noise, rng), links


def weakly_coupled_flows(rng: np.random.Generator) -> Network:
    """All variables of two Rössler oscillators, the first of which pulls a little at the second."""

    def velocity(state: np.ndarray, _: float) -> np.ndarray:
        x, y, z = state.reshape(3, 2)
        speed, pull = np.array([0.85, 1.1]), np.array([0, 0.02 * (x[0] - x[1])])
        return np.r_[-speed * y - z + pull, speed * x + 0.15 * y, 0.2 + z * (x - 10)]

    links = np.zeros((6, 6))
    links[[2, 4, 0, 0, 3, 5, 1, 1, 0], [0, 0, 2, 4, 1, 1, 3, 5, 1]] = 1
    return noisy(odeint(velocity, rng.uniform(1, 3, 6), np.arange(2500) * 0.1)[500:], 0.03, rng), links


def ring(rng: np.random.Generator) -> Network:
    """Seven sites of Lorenz's 1996 model."""
    x = odeint(
        lambda x, _: (np.roll(x, -1) - np.roll(x, 2)) * np.roll(x, 1) - x + 8, rng.random(7), np.arange(1200) * 0.05
    )
    return noisy(x[200:], 0.05, rng), sum(np.roll(np.eye(7), shift, axis=1) for shift in (-1, 1, 2))


def tanks(rng: np.random.Generator) -> Network:
    """A random inflow passes through three tanks in turn."""
    x, path = np.ones(4), []
    for _ in range(1100):
        outflow = np.sqrt(x[1:])
        x = np.r_[
            x[0] ** 0.95 * np.exp(0.1 * rng.standard_normal()), x[1:] + 0.2 * (np.r_[x[0], outflow[:2]] - outflow)
        ]
        path.append(x)
    return noisy(np.array(path[100:]), 0.02, rng), np.eye(4, k=1)


def predators(rng: np.random.Generator) -> Network:
    """Two pairs of predator and prey that do not meet, in a changing environment."""
    prey, hunters, path = np.zeros(2), np.zeros(2), []
    for _ in range(200):
        prey = prey + 0.6 * (1 - np.exp(hunters)) - 0.1 * (np.exp(prey) - 1) + 0.1 * rng.standard_normal(2)
        hunters = hunters + 0.5 * (np.exp(prey) - 1) + 0.1 * rng.standard_normal(2)
        path.append(np.exp(np.r_[prey, hunters] + 0.05 * rng.standard_normal(4)))
    return np.array(path[100:]), np.eye(4, k=2) + np.eye(4, k=-2)


STANDARD: dict[str, Kind] = {
    "populations": populations,
    "seasonal populations": partial(populations, samples=240, season=0.4),
    "oscillators": oscillators,
    "red noise": red_noise,
    "squared noise": partial(red_noise, push=lambda x: 0.8 * (np.tanh(x) ** 2 - 0.5)),
}
_strong = partial(red_noise, push=lambda x: 0.45 * x, memory=0.45)
OTHERS: dict[str, Kind] = {
    "30 samples": partial(_strong, samples=30),
    "30 samples of populations": partial(populations, samples=30),
    "a season of 17.3": partial(populations, samples=300, season=0.3, period=17.3),
    "added season": seen_through(with_season),
    "added trend": seen_through(with_trend),
    "gaps": seen_through(with_gaps, _strong),
    "populations with gaps": seen_through(with_gaps, partial(populations, samples=200)),
    "sensor noise": seen_through(lambda x, rng: noisy(x, 0.4, rng), partial(_strong, samples=1000)),
    "random walks": seen_through(lambda x, rng: x.cumsum(axis=0), partial(red_noise, memory=0.0)),
    "lognormal": seen_through(lambda x, rng: np.exp(0.7 * x)),
    "heavy tails": partial(red_noise, shocks=lambda rng, size: rng.standard_t(2.5, size)),
    "lag 9": partial(red_noise, lag=9, samples=500),
    "threshold": partial(red_noise, push=lambda x: 0.8 * (x > 1)),
    "15 nodes": partial(red_noise, memory=0.5, samples=500, size=(15, 20)),
    "5,000 samples": partial(_strong, samples=5000),
    "products": products,
    "joint causes": joint_causes,
    "predators": predators,
    "weakly coupled flows": weakly_coupled_flows,
    "ring": ring,
    "tanks": tanks,
    "clean food chain": food_chain,
    "food chain": partial(food_chain, noise=0.02),
    "clean whole flows": whole_flow,
    "whole flows": partial(whole_flow, noise=0.02),
    "outbreaks": outbreaks,
    "returns": returns,
    "resonators": resonators,
    "clean logistic maps": logistic_maps,
    "logistic maps": partial(logistic_maps, noise=0.1),
    "Hénon maps": henon_maps,
    "Lorenz systems": lorenz_systems,
    "clean Lorenz systems": partial(lorenz_systems, noise=0.0),
    "clean oscillators": partial(oscillators, noise=0.0),
    "noisy, fine oscillators": partial(oscillators, noise=0.1, dt=0.15),
}
