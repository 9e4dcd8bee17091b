"""`analyze` at uneven times: false periods in noise, true periods found, and speed beside astropy's."""

import argparse
import time
import tracemalloc
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd

import phasecast as pc
from phasecast.analysis.uneven.periodogram import Periodogram

SIZES = (12, 20, 50, 200, 1000)
FIRST_SEED = 100_000  # the limits were set on seeds below this


def nightly(rng, count):
    nights = np.flatnonzero(np.arange(8 * count) % 365 < 240)
    return rng.choice(nights, count, replace=False) + rng.uniform(-0.15, 0.15, count)


TIMES = {
    "random": lambda rng, count: rng.uniform(0, 1000, count),
    "nightly": nightly,
    "visits": lambda rng, count: rng.choice(rng.uniform(0, 1000, count // 3 + 4), count) + rng.uniform(0, 0.5, count),
    "thinning": lambda rng, count: np.cumsum(rng.gamma(3, np.linspace(1, 15, count))),
    "whole days": lambda rng, count: rng.choice(15 * count, count, replace=False).astype(float),
}


def red(rng, times, memory):
    values = rng.standard_normal(len(times))
    for i, decay in enumerate(np.exp(-np.diff(times) / memory), 1):
        values[i] = decay * values[i - 1] + np.sqrt(1 - decay**2) * values[i]
    return values


def walk(rng, times):
    return np.cumsum(rng.standard_normal(len(times)) * np.sqrt(np.diff(times, prepend=0)))


def power_law(rng, times, exponent):
    """The first quarter of a long even series, so that it does not end where it starts."""
    spectrum = rng.standard_normal(2**16).view(complex) * np.arange(1, 2**15 + 1) ** (-exponent / 2)
    return np.interp(times, np.arange(2**16) / 2**14, np.fft.irfft(np.append(0, spectrum)))


def smooth(rng, times):
    cycles = rng.normal(0, rng.uniform(1, 10), 300)
    return np.cos(2 * np.pi * (np.outer(times, cycles) + rng.random(300))).sum(axis=1)


def noisy(rng, values, level):
    return values + level * values.std() * rng.standard_normal(len(values))


# Functions of times from 0 to 1.
NOISES = {
    "white": lambda rng, t: rng.standard_normal(len(t)),
    "heavy tails": lambda rng, t: rng.standard_t(2, len(t)),
    "rare counts": lambda rng, t: rng.poisson(0.3, len(t)) + (np.arange(len(t)) == 5),
    "red": lambda rng, t: red(rng, t, 10 ** rng.uniform(-2.5, -0.5)),
    "red and white": lambda rng, t: noisy(rng, red(rng, t, 10 ** rng.uniform(-2, -0.5)), 0.5),
    "skewed red": lambda rng, t: np.exp(red(rng, t, 10 ** rng.uniform(-2, -0.5))),
    "random walk": walk,
    "1/f": partial(power_law, exponent=1),
    "1/f³": partial(power_law, exponent=3),
    "smooth": lambda rng, t: noisy(rng, smooth(rng, t), 0.1),
    "curved trend": lambda rng, t: noisy(rng, np.exp(rng.uniform(-6, 6) * t), 10 ** rng.uniform(-2, 0)),
    "step": lambda rng, t: noisy(rng, 1.0 * (t > rng.choice(t[2:-3])), 0.2),
}


def eclipses(phase):
    return -sum(depth * np.exp(-(((phase - at + 0.5) % 1 - 0.5) ** 2) / 0.0018) for at, depth in ((0, 1), (0.5, 0.6)))


SIGNALS = {
    "sine": lambda rng, t, phase: noisy(rng, np.sin(2 * np.pi * phase), 0.2),
    "sine in as much noise": lambda rng, t, phase: noisy(rng, np.sin(2 * np.pi * phase), 1),
    "sine on a random walk": lambda rng, t, phase: noisy(rng, np.sin(2 * np.pi * phase), 0.2) + 3 * walk(rng, t),
    "sawtooth": lambda rng, t, phase: noisy(rng, np.interp(phase % 1, [0, 0.15, 1], [0, 1, 0]), 0.2),
    "unequal eclipses": lambda rng, t, phase: noisy(rng, eclipses(phase), 0.2),
    "dips of 6% of the cycle": lambda rng, t, phase: -(phase % 1 < 0.06).astype(float) + rng.normal(0, 0.1, len(t)),
}


def draws(count, seeds):
    """A generator, times, and the same times from 0 to 1, for each seed."""
    for seed in seeds:
        rng = np.random.default_rng([seed, count])
        times = np.sort(list(TIMES.values())[seed % len(TIMES)](rng, count))
        yield rng, times, (times - times[0]) / np.ptp(times)


def false_period(noise, rng, times, scaled):
    return "periodic" * (pc.analyze(pd.Series(noise(rng, scaled), times)).verdict == "periodic")


def outcome(signal, rng, times, scaled):
    """The record holds from 5 cycles to as many as twice its samples."""
    cycles = np.exp(rng.uniform(np.log(5), np.log(2 * len(times))))
    result = pc.analyze(pd.Series(signal(rng, scaled, cycles * scaled + rng.random()), times))
    if result.period is None:
        return "undecided"
    close = [abs(np.ptp(times) / period - cycles) < 0.5 for period in (result.period, *result.aliases)]
    return "right" if close[0] else "alias" if any(close) else "wrong"


def tabulate(families, judge, outcomes, seeds):
    print(f"{' / '.join(outcomes)} of {len(seeds)}\n| samples | {' | '.join(map(str, SIZES))} |")
    for name, family in families.items():
        counts = [Counter(judge(family, *drawn) for drawn in draws(size, seeds)) for size in SIZES]
        cells = (" / ".join(str(count[each]) for each in outcomes) for count in counts)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def seconds(work):
    """The least CPU time of several runs."""
    spent = []
    while len(spent) < 3 or sum(spent) < 0.5:
        start = time.process_time()
        work()
        spent.append(time.process_time() - start)
    return min(spent)


def compare_speed(samples, cycles):
    from astropy.timeseries import LombScargle

    rng = np.random.default_rng(0)
    times = np.concatenate([[0], np.sort(rng.random(samples - 2)), [1]])
    series = pd.Series(noisy(rng, np.sin(0.7 * cycles * times), 0.3), times)
    values, grid = series.to_numpy(), Periodogram(times, cycles).frequencies

    def ours():
        return Periodogram(times, cycles).power(values)

    def theirs(**options):
        return LombScargle(times, values).power(grid, assume_regular_frequency=True, **options)

    rough = partial(theirs, method="fast", method_kwds={"algorithm": "fasper"})
    spent = " | ".join(f"{1000 * seconds(work):.3g}" for work in (ours, theirs, rough, partial(pc.analyze, series)))
    tracemalloc.start()
    pc.analyze(series)
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    print(f"| {samples:,} | {len(grid):,} | {spent} | {peak:.0f} | {np.abs(ours() - theirs()).max():.0e} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["noise", "periods", "speed"])
    parser.add_argument("--seeds", type=int, default=50, help="how many series of each family and size")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    if options.part == "noise":
        tabulate(NOISES, false_period, ["periodic"], seeds)
    elif options.part == "periods":
        tabulate(SIGNALS, outcome, ["right", "alias", "wrong"], seeds)
    else:
        print("| samples | frequencies | phasecast, ms | astropy | astropy, fasper | analyze | MiB | difference |")
        for samples, cycles in ((20, 50), (500, 2000), (10_000, 50_000), (1_000_000, 200_000)):
            compare_speed(samples, cycles)


if __name__ == "__main__":
    main()
