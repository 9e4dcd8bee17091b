"""The experiments of Xu, Zhong and Zhang (2019) as tables: Table 2, and the data behind Figures 2 to 10."""

from dataclasses import asdict, dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from phasecast.base.arrays import Array
from phasecast.base.parallel import map_runs, one_blas_thread
from phasecast.conceptor.published import PublishedStore, Recipe
from phasecast.conceptor.signals import Signal, window_errors
from phasecast.experiments import conceptor_networks as networks
from phasecast.experiments.conceptor_metrics import Mixture, draw_mixtures
from phasecast.experiments.conceptor_networks import CONTROL, RESERVOIRS, THRESHOLDS

# Table 2 of the paper: the mean NRMSE and its standard deviation.
PAPER = {
    "lorenz": (0.0622, 0.0309),
    "mackey-glass": (0.0828, 0.0575),
    "white-noise": (0.0770, 0.0812),
    "brownian": (0.0938, 0.0788),
    "cortex": (0.1103, 0.0776),
    "random": (0.1301, 0.0934),
}
PATTERNS, LOADED_SAMPLES, CUE_SAMPLES = 30, 600, 130
_LOADS, _QUICK_LOADS = (2, 3, 5, 8, 12, 16, 25, 50, 100), (2, 12, 50)
_FACTORS, _QUICK_FACTORS = (0.7, 1.0, 1.4, 2.0, 3.0), (0.7, 1.0, 2.0)
_RUN, _DROPPED, _SHOWN = 550, 50, 30
_METRICS = ["cue_jaeger", "cue_exact", "recall_jaeger", "recall_exact"]


@dataclass(frozen=True)
class Trial:
    """One reservoir, loaded with `load` patterns, of which the first `recalled` are cued and recalled."""

    reservoir: str
    seed: int
    load: int = PATTERNS
    recalled: int = PATTERNS
    threshold_factor: float = 1.0


def run_trial(trial: Trial) -> list[dict[str, Any]]:
    """A record for each recalled pattern."""
    mixtures, records = draw_mixtures(trial.load, trial.seed), []
    with one_blas_thread():
        links = networks.reservoir_links(trial.reservoir, trial.seed, trial.threshold_factor)
        patterns = (mixture.samples(LOADED_SAMPLES)[:, None] for mixture in mixtures)
        signals = {str(number): Signal.of(pattern, "a pattern", 1) for number, pattern in enumerate(patterns)}
        store = PublishedStore.empty(links, 1, Recipe(), trial.seed).loaded(signals)
        for number, mixture in enumerate(mixtures[: trial.recalled], 1):
            loop = store.cued(mixture.samples(CUE_SAMPLES)[:, None])
            after_cue = loop.state.copy()
            outputs = {"cue": loop.run(_RUN)[_DROPPED:, 0]}
            outputs["recall"] = store.adapt(loop.start(after_cue)).run(_RUN)[_DROPPED:, 0]
            record = asdict(trial) | {"pattern": number, "period_error": mixture.period_error(outputs["recall"])}
            for stage, output in outputs.items():
                record[f"{stage}_jaeger"] = mixture.jaeger_error(output)
                record[f"{stage}_exact"] = mixture.exact_error(output)
            records.append(record | _excerpt(mixture, outputs["recall"]))
    return records


def _excerpt(mixture: Mixture, output: Array) -> dict[str, Any]:
    target = mixture.samples(_SHOWN)
    start = int(window_errors(target[None, None], output[:, None]).argmin())
    return {"step": np.arange(_SHOWN), "target": target, "output": output[start : start + _SHOWN].copy()}


def reproduce(seeds: int = 10, quick: bool = False, n_jobs: int | None = 1) -> dict[str, pd.DataFrame]:
    """Each table, by the name of its file."""
    loads, factors, few = (_QUICK_LOADS, _QUICK_FACTORS, 3) if quick else (_LOADS, _FACTORS, 10)
    recalled = 10 if quick else PATTERNS
    sweep = product(THRESHOLDS, factors, range(seeds))
    parts = {
        "table": [Trial(name, seed, recalled=recalled) for name, seed in product(RESERVOIRS, range(seeds))],
        "threshold": [Trial(name, seed, recalled=few, threshold_factor=factor) for name, factor, seed in sweep],
        "load": [Trial(name, seed, load, few) for name, load, seed in product(RESERVOIRS, loads, range(seeds))],
    }
    tables, trials = _network_tables(), [trial for part in parts.values() for trial in part]
    results = {trials[i]: records for i, records in map_runs(run_trial, trials, n_jobs, "Running the trials")}
    frames = {name: pd.DataFrame([row for trial in part for row in results[trial]]) for name, part in parts.items()}
    main, threshold = frames["table"], frames["threshold"]
    threshold["threshold"] = (threshold["threshold_factor"] * threshold["reservoir"].map(THRESHOLDS)).round(6)
    shown = main.loc[(main["seed"] == 0) & (main["pattern"] <= 3), ["reservoir", "pattern", "step", "target", "output"]]
    return tables | {
        "table2": _table2(main),
        "figure6": _means(threshold, "threshold").assign(paper_threshold=lambda t: t["reservoir"].map(THRESHOLDS)),
        "figure7": shown.explode(["step", "target", "output"]).infer_objects(),
        "figure8": main[["reservoir", "seed", "pattern", "recall_jaeger", "recall_exact", "period_error"]],
        "figure9": main.loc[main["reservoir"] == "lorenz", ["seed", "pattern", *_METRICS]],
        "figure10": _means(frames["load"], "load"),
    }


def _network_tables() -> dict[str, pd.DataFrame]:
    """Figures 2 to 5, and how each source was embedded, for the first seed."""
    series, links, degrees, embeddings = [], [], [], []
    for source in THRESHOLDS:
        built, shown = networks.network(source, 0), networks.source_series(source, 0)[:1000]
        rank, lower = built.degrees.argsort(kind="stable").argsort(), built.weights.tocoo()
        counts = np.bincount(built.degrees)
        series.append(pd.DataFrame({"source": source, "step": range(len(shown)), "value": shown}))
        links.append(pd.DataFrame({"source": source, "node": rank[lower.row], "other": rank[lower.col]}))
        degrees.append(pd.DataFrame({"source": source, "degree": range(len(counts)), "nodes": counts}))
        sizes = {"threshold": built.threshold, "mean_degree": built.degrees.mean()}
        embeddings.append({"source": source, **asdict(networks.embedding(source)), **sizes})
    patterns = [
        pd.DataFrame({"pattern": number, "step": range(_SHOWN), "value": mixture.samples(_SHOWN)})
        for number, mixture in enumerate(draw_mixtures(9, 0), 1)
    ]
    figures = {"figure2": series, "figure3": links, "figure4": degrees, "figure5": patterns}
    return {"embeddings": pd.DataFrame(embeddings)} | {name: pd.concat(parts) for name, parts in figures.items()}


def _means(records: pd.DataFrame, swept: str) -> pd.DataFrame:
    """Each metric's mean, and the standard error of Jaeger's over the seeds."""
    by_seed = records.groupby(["reservoir", swept, "seed"], sort=False)[_METRICS].mean()
    groups = by_seed.groupby(["reservoir", swept], sort=False)
    errors = groups.sem()[["cue_jaeger", "recall_jaeger"]].add_suffix("_se")
    return groups.mean().join(errors).reset_index()


def _table2(records: pd.DataFrame) -> pd.DataFrame:
    """`p_vs_random` and `p_vs_control` test, in pairs by seed, whether a reservoir's error is the lower."""
    by_seed, rows = records.pivot_table("recall_jaeger", "seed", "reservoir"), []
    for name, own in records.groupby("reservoir", sort=False):
        paper, paper_sd = PAPER.get(name, (np.nan, np.nan))
        row = {"reservoir": name, "paper": paper, "paper_sd": paper_sd, "jaeger": own["recall_jaeger"].mean()}
        row |= {"jaeger_sd": own["recall_jaeger"].std(), "jaeger_se": by_seed[name].sem()}
        row |= {"exact": own["recall_exact"].mean(), "period_error": own["period_error"].median()}
        row["recall_beats_cue"] = (own["recall_jaeger"] < own["cue_jaeger"]).mean()
        for label, rival in (("p_vs_random", "random"), ("p_vs_control", CONTROL)):
            if name != rival:
                row[label] = stats.ttest_rel(by_seed[name], by_seed[rival], alternative="less").pvalue
        rows.append(row)
    return pd.DataFrame(rows)


def verdict(table2: pd.DataFrame) -> str:
    """Whether the paper's main claim holds in this run, at the 5% level."""
    lorenz = table2.set_index("reservoir").loc["lorenz"]
    if not lorenz["p_vs_random"] < 0.05:
        return "The Lorenz reservoir is not significantly better than a random one in this run."
    if not lorenz["p_vs_control"] < 0.05:
        return "The Lorenz reservoir beats a random one, but not significantly one of the same gain."
    return "The Lorenz reservoir beats a random one, also at the same gain."
