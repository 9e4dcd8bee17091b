"""Which channel drives which, on simulated networks with known links.

A method gives a p-value, or any score that falls with the evidence, for each ordered pair. `ranking` is the area under
the ROC curve against the direct links. `false` and `found` are the shares of absent and of true links with p < 0.05.
Cross mapping gives no p-value: read its ranking alone. Everything runs on one thread.
"""

import argparse
import time
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from driver_cases import OTHERS, STANDARD, Network
from peer_runner import CROSS_MAPPING, PCMCI
from scipy import stats
from threadpoolctl import threadpool_limits
from workspace import Workspace

import phasecast as pc

LAGS = 3  # of the linear baseline


def phasecast(x: np.ndarray) -> np.ndarray:
    return pc.find_drivers(x).p_values.to_numpy()


def correlation(x: np.ndarray) -> np.ndarray:
    """The naive baseline: the usual test of the correlation at a lag of one sample."""
    x = pd.DataFrame(x).interpolate(limit_direction="both").to_numpy()
    return stats.pearsonr(x[:-1, :, None], x[1:, None, :], axis=0).pvalue


def granger(x: np.ndarray) -> np.ndarray:
    """The linear baseline: the F test of a cause's lags in a vector autoregression."""
    x = pd.DataFrame(x).interpolate(limit_direction="both").to_numpy()
    past = np.stack([x[LAGS - lag : -lag] for lag in range(1, LAGS + 1)], axis=2)

    def squares(kept: np.ndarray) -> np.ndarray:
        design = np.column_stack([np.ones(len(past)), kept.reshape(len(past), -1)])
        return ((x[LAGS:] - design @ np.linalg.lstsq(design, x[LAGS:])[0]) ** 2).sum(axis=0)

    whole, freedom = squares(past), len(past) - past[0].size - 1
    ratios = np.array([squares(np.delete(past, cause, axis=1)) / whole - 1 for cause in range(x.shape[1])])
    return stats.f.sf(ratios * freedom / LAGS, LAGS, freedom)


def timed(method: Callable[[np.ndarray], np.ndarray], x: np.ndarray) -> dict:
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        return {"p": method(x), "seconds": time.process_time() - start}


def summary(results: list[dict], networks: list[Network]) -> dict[str, float]:
    pairs = ~np.eye(len(networks[0][1]), dtype=bool)
    p = np.nan_to_num(np.concatenate([result["p"][pairs] for result in results]), nan=1.0)
    true = np.concatenate([links[pairs] > 0 for _, links in networks])
    return {
        "ranking": stats.mannwhitneyu(p[~true], p[true]).statistic / true.sum() / (~true).sum(),
        "false": np.mean(p[~true] < 0.05),
        "found": np.mean(p[true] < 0.05),
        "seconds": np.mean([result["seconds"] for result in results]),
    }


def run(workspace: Workspace, others: bool = False, seed: int = 0, repeats: int = 12) -> pd.Series:
    """Print a table for each method, and return the mean rankings."""
    kinds = {
        name: [kind(np.random.default_rng([seed, repeat])) for repeat in range(repeats)]
        for name, kind in (OTHERS if others else STANDARD).items()
    }
    jobs = {(name, repeat): {"x": x} for name in kinds for repeat, (x, _) in enumerate(kinds[name])}
    phasecast(STANDARD["populations"](np.random.default_rng(0))[0])  # compile before anything is timed
    own, methods = workspace.kept(timed), {"phasecast": phasecast, "linear": granger, "naive": correlation}
    results = {label: {key: own(method, **job) for key, job in jobs.items()} for label, method in methods.items()}
    results |= {} if others else {peer.name: workspace.peer_results(peer, jobs) for peer in (CROSS_MAPPING, PCMCI)}
    rankings = pd.Series(np.nan, list(results))
    for label in filter(results.get, results):
        rows = {name: summary([results[label][name, each] for each in range(repeats)], kinds[name]) for name in kinds}
        table = pd.DataFrame(rows).T
        table.loc["mean"] = table.mean()
        rankings[label] = table.loc["mean", "ranking"]
        print(f"\ndrivers, {label}\n{table.round(2).to_string()}", flush=True)
    return rankings


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=12, help="networks of each kind")
    parser.add_argument(
        "--others", action="store_true", help="further kinds without peers, in place of the standard five"
    )
    workspace, args = Workspace.parse(parser)
    with threadpool_limits(1):
        run(workspace, args.others, args.seed, args.repeats)
