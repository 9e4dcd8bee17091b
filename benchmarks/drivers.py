"""Which channel drives which, on simulated networks with known links. --peers needs pyEDM and tigramite, not phasecast.

A method gives a p-value, or any score that falls with the evidence, for each ordered pair. `ranking` is the area under
the ROC curve against the direct links. `false` and `found` are the shares of absent and of true links with p < 0.05.
Everything runs on one thread.
"""

import argparse
import os
import time
import warnings
from collections.abc import Callable, Mapping
from itertools import permutations

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")  # read on import

import numpy as np
import pandas as pd
from driver_cases import OTHERS, STANDARD, Network
from scipy import stats

LAGS = 3  # of PCMCI and the baselines


def phasecast(x: np.ndarray) -> np.ndarray:
    import phasecast as pc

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


def cross_mapping(x: np.ndarray) -> np.ndarray:
    """One minus the skill of convergent cross mapping at the full library, at the best of three embeddings."""
    import pyEDM

    table, span, score = pd.DataFrame(x).add_prefix("x").reset_index(), f"1 {len(x)}", np.ones((x.shape[1],) * 2)
    lag, radius = (4, 15) if len(x) > 1000 else (1, 0)
    for cause, effect in permutations(range(x.shape[1]), 2):
        for dimension in (2, 3, 5):
            where = {"columns": f"x{effect}", "target": f"x{cause}", "lib": span, "pred": span}
            fit = pyEDM.Simplex(dataFrame=table, **where, E=dimension, tau=-lag, Tp=-1, exclusionRadius=radius)
            score[cause, effect] = min(score[cause, effect], 1 - fit["Observations"].corr(fit["Predictions"]))
    return score


def pcmci(x: np.ndarray) -> np.ndarray:
    """PCMCI with partial correlation, corrected for its lags."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    result = PCMCI(DataFrame(x), ParCorr()).run_pcmci(tau_min=1, tau_max=LAGS, pc_alpha=0.2)
    return LAGS * result["p_matrix"][:, :, 1:].min(axis=2)


def run(method: Callable[[np.ndarray], np.ndarray], kinds: Mapping[str, list[Network]]) -> None:
    rows = {}
    method(STANDARD["populations"](np.random.default_rng(0))[0])  # its imports are not timed
    for name, networks in kinds.items():
        pairs, start = ~np.eye(len(networks[0][1]), dtype=bool), time.process_time()
        p = np.nan_to_num(np.concatenate([method(x)[pairs] for x, _ in networks]), nan=1.0)
        true = np.concatenate([links[pairs] > 0 for _, links in networks])
        rows[name] = {
            "ranking": stats.mannwhitneyu(p[~true], p[true]).statistic / true.sum() / (~true).sum(),
            "false": np.mean(p[~true] < 0.05),
            "found": np.mean(p[true] < 0.05),
            "seconds": (time.process_time() - start) / len(networks),
        }
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print(f"\n{method.__name__}\n{table.round(2).to_string()}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=12, help="networks of each kind")
    parser.add_argument("--others", action="store_true", help="the further kinds, in place of the five standard ones")
    parser.add_argument("--peers", action="store_true", help="cross mapping gives no p-value: read its ranking alone")
    args = parser.parse_args()
    simulated = {
        name: [kind(np.random.default_rng([args.seed, repeat])) for repeat in range(args.repeats)]
        for name, kind in (OTHERS if args.others else STANDARD).items()
    }
    with warnings.catch_warnings(action="ignore"):
        for each in (cross_mapping, pcmci) if args.peers else (phasecast, granger, correlation):
            run(each, simulated)
