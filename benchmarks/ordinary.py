"""The default forecast on everyday series: is it ever much worse than a naive one, and do its intervals hold?

Each family is drawn afresh from each seed. A family passes if its 90% intervals cover at least 80% of the future, and
its mean RMSE is at most 1.1 times that of the naive forecast that suits the family best, chosen with hindsight.
"""

import argparse
import sys
import zlib

import joblib
import numpy as np
import pandas as pd
from ordinary_cases import FAMILIES

import phasecast as pc

LEVEL, LEAST_COVERAGE, MOST_ERROR = 0.9, 0.8, 1.1


def draw(name, seed):
    """The past, the future and the period, if there is one."""
    make, horizon, period = FAMILIES[name]
    values = np.asarray(make(np.random.default_rng([zlib.crc32(name.encode()), seed])), float)
    return values[:-horizon], values[-horizon:], period


def naive_forecasts(past, horizon, period):
    known = past[~np.isnan(past)]
    forecasts = {
        "last value": np.full(horizon, known[-1]),
        "mean": np.full(horizon, known.mean()),
        "drift": known[-1] + (known[-1] - known[0]) / (len(past) - 1) * np.arange(1, horizon + 1),
    }
    return forecasts | ({"last season": np.resize(past[-period:], horizon)} if period else {})


def score(name, seed, tell_horizon):
    past, future, period = draw(name, seed)
    horizon = len(future)
    model = pc.AutoForecaster(horizon if tell_horizon else None).fit(past)
    lower, upper = model.predict_interval(horizon, LEVEL)
    forecasts = naive_forecasts(past, horizon, period)
    forecasts |= {"model": model.predict(horizon), "linear": pc.LinearForecaster().fit(past).predict(horizon)}
    errors = {label: np.sqrt(np.nanmean((forecast - future) ** 2)) for label, forecast in forecasts.items()}
    covered = ((lower <= future) & (future <= upper))[~np.isnan(future)].mean()
    return errors | {"coverage": covered, "claims skill": model.trust().steps > 0}


def summarise(scores):
    means = pd.DataFrame(scores).mean()
    naive = means.drop(["model", "linear", "coverage", "claims skill"])
    ratios = {label: means[label] / naive.min() for label in ("model", "linear")}
    passes = ratios["model"] <= MOST_ERROR and means["coverage"] >= LEAST_COVERAGE
    return {"naive": naive.idxmin(), **ratios, **means[["coverage", "claims skill"]], "passes": passes}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help="default: all")
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--no-horizon", action="store_true", help="fit without telling the horizon")
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    seeds, failed = range(args.first_seed, args.first_seed + args.draws), []
    print("| family | best naive | error / naive | linear / naive | coverage | claims skill |\n" + "| --- " * 6 + "|")
    with joblib.Parallel(args.jobs) as parallel:
        for name in args.families or FAMILIES:
            row = summarise(parallel(joblib.delayed(score)(name, seed, not args.no_horizon) for seed in seeds))
            failed += [] if row["passes"] else [name]
            print(
                f"| {name} | {row['naive']} | {row['model']:.2f} | {row['linear']:.3g} | {row['coverage']:.0%} "
                f"| {row['claims skill']:.0%} |",
                flush=True,
            )
    sys.exit(f"Missed: {', '.join(failed)}." if failed else 0)


if __name__ == "__main__":
    main()
