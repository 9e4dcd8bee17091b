"""How right and how fast `analyze` is. `speed` needs the `bench` extra, and runs on one thread."""

import argparse
import time
import tracemalloc
import warnings
from collections import Counter
from functools import partial

import numpy as np
from scipy.signal import butter, lfilter, sawtooth
from threadpoolctl import threadpool_limits

import phasecast as pc

# name: (sampling step, largest exponent, correlation dimension)
KNOWN = {
    "lorenz": (0.01, 0.906, 2.06),
    "lorenz16": (0.01, 1.50, 2.06),
    "rossler": (0.1, 0.0714, 1.99),
    "mackey-glass": (1.0, 0.0052, 1.95),
    "henon": (1.0, 0.419, 1.22),
    "logistic": (1.0, np.log(2), 1.0),
}


def first_coordinate(name, samples, seed):
    return pc.systems.SYSTEMS[name](samples, random_state=seed).reshape(samples, -1)[:, 0]


# Other sampling steps and coordinates: (name, step, columns)
OTHERS = [
    ("lorenz", 0.05, [0]), ("lorenz16", 0.05, [0]), ("rossler", 0.05, [0]), ("rossler", 0.2, [0]),
    ("mackey-glass", 3.0, [0]), ("lorenz", 0.01, [1]), ("lorenz", 0.01, [2]), ("rossler", 0.1, [2]),
    ("lorenz", 0.01, [0, 1, 2]), ("rossler", 0.1, [0, 1, 2]),
]  # fmt: skip


def accuracy(samples, seeds, settings):
    print("| system | exponent, error | within 15% | dimension, error | within 0.15 | intervals that hold the truth |")
    for name, dt, columns in settings:
        (usual, exponent, dimension), system = KNOWN[name], pc.systems.SYSTEMS[name]
        system = system if dt == usual else partial(system, dt=dt)
        signals = [system(samples, random_state=seed).reshape(samples, -1)[:, columns] for seed in seeds]
        results = [pc.analyze(x, dt).evidence for x in signals]
        rates, sizes = [each.exponent for each in results], [each.correlation for each in results]
        relative = np.array([each.value or np.nan for each in rates]) / exponent - 1
        absolute = np.array([each.value or np.nan for each in sizes]) - dimension
        held = [
            sum(bool(each.interval and each.interval[0] <= truth <= each.interval[1]) for each in estimates)
            for estimates, truth in ((rates, exponent), (sizes, dimension))
        ]
        print(
            f"| {name}, {''.join('xyz'[column] for column in columns)}, step {dt} "
            f"| {np.nanmean(relative):+.1%} ± {np.nanstd(relative):.1%} | {np.sum(abs(relative) <= 0.15)} "
            f"| {np.nanmean(absolute):+.2f} ± {np.nanstd(absolute):.2f} | {np.sum(abs(absolute) <= 0.15)} "
            f"| {held[0]} and {held[1]} |",
            flush=True,
        )


def cases(samples, seed):
    random, t = np.random.default_rng(seed), np.arange(samples)

    def filtered(numerator, denominator):
        return lfilter(numerator, denominator, random.standard_normal(samples + 2000))[2000:]

    def noisy(x, share):
        return x + share * x.std() * random.standard_normal(samples)

    period = random.uniform(15, 150)
    yield "white noise", random.standard_normal(samples)
    yield "coloured noise", filtered([1], [1, -0.95])
    yield "coloured noise", filtered([1], [1, -1.97, 0.998])
    yield "coloured noise", filtered(*butter(4, [0.05, 0.06], "band"))
    yield "distorted noise", filtered([1], [1, -1.9, 0.95]) ** 3
    yield "distorted noise", np.exp(filtered(*butter(4, 0.05)) * 5)
    yield "random walk", np.cumsum(random.standard_normal(samples))
    yield "trend", noisy(np.exp(3 * t / samples), random.choice([0, 0.01, 0.3]))
    yield "noisy periodic wave", noisy(np.sin(2 * np.pi * t / period), random.choice([0.01, 0.1, 0.5]))
    yield "noisy periodic wave", noisy(sawtooth(2 * np.pi * t / period), 0.05)
    yield "noise with 5% gaps", np.where(random.random(samples) < 0.05, np.nan, filtered(*butter(4, 0.05)))
    for name in KNOWN:
        x = first_coordinate(name, samples, seed)
        yield "chaos in 8 bits", np.round(255 * (x - x.min()) / np.ptp(x))
        yield "chaos with 2% noise", noisy(x, 0.02)
        yield "chaos with an outlier", np.where(t == random.integers(samples), 1000 * x.std(), x)
        yield "chaos with 5% gaps", np.where(random.random(samples) < 0.05, np.nan, x)


def verdicts(samples, seeds):
    counts = {}
    for seed in seeds:
        for kind, x in cases(samples, seed):
            counts.setdefault(kind, Counter())[pc.analyze(x).verdict] += 1
    for kind, count in counts.items():
        print(f"| {kind} | {', '.join(f'{number} {verdict}' for verdict, number in count.most_common())} |")


def seconds(work, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def speed():
    """Every tool is given the delay and the dimension. The N × N matrices of two peers limit them to 10,000 points."""
    import neurokit2
    import nolds
    from nolitisea.dimension.d2 import d2
    from nolitisea.lyapunov.lyap_r import lyap_r

    x, given = first_coordinate("lorenz", 50_000, 7), {"delay": 17, "dimension": 3}
    short, radii = x[:10_000], np.geomspace(0.02, 0.5, 12) * x.std()
    work = {
        "exponent": {
            "phasecast": partial(pc.estimate_lyapunov, x, **given),
            "phasecast, finding the embedding too": partial(pc.estimate_lyapunov, x),
            "nolitisea": partial(lyap_r, x, 5, 17, 300, theiler=160),
            "nolds, 10,000 points": partial(nolds.lyap_r, short, 5, lag=17, min_tsep=160, fit="poly"),
            "neurokit2, 10,000 points": partial(neurokit2.complexity_lyapunov, short, 17, 5, separation=160),
        },
        "dimension": {
            "phasecast": partial(pc.estimate_correlation_dimension, x, **given),
            "phasecast, finding the embedding too": partial(pc.estimate_correlation_dimension, x),
            "nolitisea": partial(d2, x, 5, 17, 160, eps=radii),
            "nolds, 10,000 points": partial(nolds.corr_dim, short, 5, lag=17, rvals=radii, fit="poly"),
            "neurokit2, 10,000 points": partial(neurokit2.fractal_correlation, short, 17, 5, radius=len(radii)),
        },
    }
    for estimate, tools in work.items():
        for tool, run in tools.items():
            print(f"| {estimate} | {tool} | {seconds(run, 4 if 'phasecast' in tool else 1):.3f} s |", flush=True)


def scaling():
    pc.analyze(first_coordinate("lorenz", 3000, 7))
    for samples in (10_000, 100_000, 1_000_000):
        run = partial(pc.analyze, first_coordinate("lorenz", samples, 7), 0.01)
        took = seconds(run)
        tracemalloc.start()
        run()
        print(f"| {samples:,} | {took:.1f} s | {tracemalloc.get_traced_memory()[1] / 2**20:.0f} MiB |", flush=True)
        tracemalloc.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["accuracy", "others", "verdicts", "speed", "scaling"])
    parser.add_argument("--samples", type=int, default=10_000)
    parser.add_argument(
        "--seeds", type=int, help="how many series of each kind: 20 for accuracy, 10 for others, 4 for verdicts"
    )
    options = parser.parse_args()
    seeds = range(100, 100 + (options.seeds or {"accuracy": 20, "others": 10}.get(options.part, 4)))
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        if options.part in ("speed", "scaling"):
            (speed if options.part == "speed" else scaling)()
        elif options.part == "verdicts":
            verdicts(options.samples, seeds)
        else:
            usual = [(name, known[0], [0]) for name, known in KNOWN.items()]
            accuracy(options.samples, seeds, usual if options.part == "accuracy" else OTHERS)


if __name__ == "__main__":
    main()
