"""The figures in docs/conceptors.md and docs/reproduce-conceptors.md. Run it from a checkout.

recall: the default memory on the paper's task. speed: recall and generation beside dense NumPy loops.
measured: two memories for ten oscillating signals. vowels: errors on the .ts files in --data, which sktime ships.
cores: the wall time of storing a chaotic pattern on one core and on two.
"""

import argparse
import sys
import time
import timeit
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import measured_cases
import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sources.labelled import read_ts
from workspace import Workspace

import phasecast as pc
from phasecast.base.parallel import map_threads, one_blas_thread
from phasecast.conceptor.families import adapted
from phasecast.conceptor.signals import Signal
from phasecast.experiments.conceptor_metrics import PERIOD, draw_mixtures

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from reference.conceptor import published_recall, published_run, run_loop

FREE_STEPS, MEASURED_STEPS, CUE, LOADED = 10_000, 500, 130, 600
OSCILLATING = "santafe_laser ecg_mitbih100 tide_hourly speech_vowel chua_circuit geyser_temp electricity_demand santafe_b_breath sunspots_monthly measles_biweekly"  # noqa: E501


def without_conceptor(memory, cue, steps):
    """The same network from the same state, with C = I."""
    network, family = memory.store_.network, memory.store_.families[0]
    state = family.follow(network, family.frame.scale(Signal.of(cue[:, None], "the cue", CUE)))[-1] @ family.axes
    everything = np.eye(network.units)
    return family.frame.restore(network.loop(everything, everything).start(state).run(steps))[:, 0]


def recall_trial(period, count, seed):
    loaded, strangers = draw_mixtures(30, seed, period), draw_mixtures(count, seed + 10_000, period)
    memory = pc.ConceptorMemory(random_state=seed).fit({i: mixture.samples(LOADED) for i, mixture in enumerate(loaded)})
    cases = {
        "loaded": (loaded[:count], memory.recall),
        "never loaded": (strangers, memory.recall),
        "C = I": (loaded[:3], partial(without_conceptor, memory)),
        "linear": (loaded[:3], lambda cue, steps: pc.LinearForecaster().fit(cue).predict(steps)),
        "last value": (loaded[:3], lambda cue, steps: np.full(steps, cue[-1])),
    }
    for case, (mixtures, continuation) in cases.items():
        for mixture in mixtures:
            output = continuation(mixture.samples(CUE), FREE_STEPS + MEASURED_STEPS)[FREE_STEPS:]
            yield period, case, mixture.jaeger_error(output), mixture.exact_error(output), mixture.period_error(output)


def recall(options):
    trials = [
        (period, 10 if period == PERIOD else 5, seed)
        for period in options.periods
        for seed in range(100, 100 + options.seeds)
    ]
    rows = sum(map_threads(lambda trial: list(recall_trial(*trial)), trials, options.jobs), [])  # noqa: RUF017
    groups = pd.DataFrame(rows, columns=["period", "cue", "jaeger", "exact", "slip"]).groupby(
        ["period", "cue"], sort=False
    )
    table = groups.agg(
        jaeger=("jaeger", "mean"), exact=("exact", "mean"), worst=("exact", "max"), period_error=("slip", "median")
    )
    print(table.to_string(float_format="{:.2g}".format))


def timed(work, repeats):
    """The least CPU time, and the result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def published_rows(patterns, cue, units):
    """The work, its time, that of the dense loop, and the largest difference between their outputs."""
    memory = pc.ConceptorMemory.as_published(units).fit(patterns)
    store, steps = memory.store_, FREE_STEPS if units <= 200 else FREE_STEPS // 10

    def adapting(steps, **settings):
        return replace(store, recipe=replace(store.recipe, adaptation_steps=steps, **settings))

    def dense(steps):
        return timed(partial(published_recall, adapting(steps), cue[:, None], 1, np.random.default_rng(0)), 3)[0]

    # The dense loop costs the same at every step, so a large one is timed on fewer and scaled up.
    cueing, quiet = dense(0), adapting(steps, noise=0.0)
    gap = quiet.recall(Signal.of(cue[:, None], "the cue", CUE), 100) - published_recall(quiet, cue[:, None], 100)
    ours = timed(partial(memory.recall, cue, 1), 21)[0]
    yield "published recall", ours, cueing + (dense(steps) - cueing) * FREE_STEPS / steps, np.abs(gap).max()

    ours, output = timed(partial(memory.generate, 0, FREE_STEPS), 3)
    plain, wanted = timed(partial(published_run, store, memory.conceptor(0).matrix, store.starts[0], steps), 3)
    yield "published generate", ours, plain * FREE_STEPS / steps, np.abs(output[:100] - wanted[:100, 0]).max()


def default_rows(patterns, cue, units):
    """The same for the default memory. Only phasecast's time for recall includes learning a conceptor from the cue."""
    memory = pc.ConceptorMemory(units).fit(patterns)
    network, family, held = memory.store_.network, memory.store_.families[0], memory.store_.patterns[0]
    scaled = family.frame.scale(Signal.of(cue[:, None], "the cue", CUE))
    cued, steps = adapted(network, family, scaled, FREE_STEPS), FREE_STEPS if units <= 200 else FREE_STEPS // 10
    for work, call, (axes, reads, start), frame in (
        ("default recall", partial(memory.recall, cue), (cued.axes, cued.reads, cued.start), family.frame),
        ("default generate", partial(memory.generate, 0), (held.axes, held.reads, held.start), held.frame),
    ):
        ours, output = timed(partial(call, FREE_STEPS), 7)
        plain, wanted = timed(
            partial(run_loop, network.reservoir, axes.T @ reads, network.weights, start @ axes, steps), 3
        )
        yield work, ours, plain * FREE_STEPS / steps, np.abs(output[:100] - frame.restore(wanted)[:100, 0]).max()


def speed(options):
    mixtures = draw_mixtures(30, 0)
    patterns, cue = {i: mixture.samples(LOADED) for i, mixture in enumerate(mixtures)}, mixtures[0].samples(CUE)
    print(
        "| 10,000 steps | units | phasecast, ms | dense loop, ms | ratio | largest difference |\n" + "| --- " * 6 + "|"
    )
    for units in options.units:
        for work, ours, dense, gap in chain(published_rows(patterns, cue, units), default_rows(patterns, cue, units)):
            cells = work, units, f"{1e3 * ours:.1f}", f"{1e3 * dense:,.0f}", f"{dense / ours:.0f}", f"{gap:.0e}"
            print(f"| {' | '.join(map(str, cells))} |", flush=True)


def cores(_):
    pattern = pc.systems.lorenz(10_000, dt=0.04, random_state=7)[:, 0]
    one, two = (
        min(timeit.repeat(partial(pc.ConceptorMemory(n_jobs=jobs).fit, {"chaos": pattern}), number=1, repeat=3))
        for jobs in (1, 2)
    )
    print(f"{one:.2f} s on one core and {two:.2f} s on two: {one / two:.2f}x")


def measured(options):
    series = {name: measured_cases.signal(name, options.workspace)[:, None] for name in OSCILLATING.split()}
    rows, rng = [], np.random.default_rng(0)
    for names in (list(series)[:5], list(series)[5:]):
        parts = {name: np.split(series[name], [2 * len(series[name]) // 3]) for name in names}
        memory = pc.ConceptorMemory(random_state=options.seed)
        seconds, _ = timed(partial(memory.fit, {name: learned for name, (learned, _) in parts.items()}), 1)
        print(f"Five patterns took {seconds:.1f} s, to a quota of {memory.quota:.2f}.")
        outputs, opened = {name: memory.generate(name, 16_000) for name in names}, pc.Conceptor(np.eye(memory.units))
        for row, (name, (learned, unseen)) in zip(memory.summary().to_dict("records"), parts.items(), strict=True):
            signal, linear = Signal.of(learned, name, 1), pc.LinearForecaster().fit(learned).predict(16_000)
            row |= {
                "misplaced": signal.spectral_distance(outputs[name]),
                "peak_error": signal.peak_error(outputs[name]),
            }
            row["C = I"] = signal.spectral_distance(memory.generate(opened, 16_000))
            row["nearest_other"] = min(signal.spectral_distance(outputs[other]) for other in names if other != name)
            row["linear"] = (
                signal.spectral_distance(linear) if linear[-len(learned) :].std() > 0.01 * learned.std() else np.nan
            )
            for noise in (0, 0.3):
                cues = unseen + noise * learned.std() * rng.standard_normal(unseen.shape)
                row[f"recognised at {noise}"] = (memory.regimes(cues, 300)["pattern"] == name).mean()
            rows.append(row)
    print(
        pd.DataFrame(rows)
        .drop(columns="fidelity")
        .to_string(index=False, na_rep="dies out", float_format="{:.2f}".format)
    )


def resampled(series, length):
    return [
        np.ravel([np.interp(np.linspace(0, len(x) - 1, length), np.arange(len(x)), c) for c in x.T]) for x in series
    ]


def vowels(options):
    (train, labels), (test, truth) = (
        read_ts((options.data / f"JapaneseVowels_{part}.ts").read_text()) for part in ("TRAIN", "TEST")
    )
    for method, settings in {"default": {}, "class conceptors": {"aperture": 1.5}}.items():
        models = (pc.ConceptorClassifier(random_state=100 + seed, **settings) for seed in range(options.seeds))
        print(f"{method}: {np.mean([(model.fit(train, labels).predict(test) != truth).sum() for model in models]):.2f}")
    length = int(np.median([len(x) for x in train]))
    linear = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(-2, 4, 13)))
    for name, model in {"linear": linear, "naive": DummyClassifier()}.items():
        print(
            f"{name}: {(model.fit(resampled(train, length), labels).predict(resampled(test, length)) != truth).sum()}"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (recall, speed, cores, measured, vowels)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", type=Path, help="the folder that vowels reads")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0, help="of the memory in measured")
    parser.add_argument("--periods", type=float, nargs="+", default=[PERIOD])
    parser.add_argument("--units", type=int, nargs="+", default=[200, 1000], help="of the memories in speed")
    parser.add_argument("--jobs", type=int, default=-1)
    workspace, arguments = Workspace.parse(parser)
    arguments.workspace = workspace
    if arguments.part == "vowels" and not arguments.data:
        parser.error(f"{arguments.part} needs --data")
    with one_blas_thread():
        parts[arguments.part](arguments)
