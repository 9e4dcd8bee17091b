"""Score the distribution of the default forecast, on one thread: its deciles, its intervals and its long paths."""

import argparse

import chaos_cases
import measured_cases
import numpy as np
import pandas as pd
from peer_runner import CHRONOS
from scipy.signal import welch
from scipy.stats import gmean
from skill import chronos_job
from threadpoolctl import threadpool_limits
from workspace import Workspace

import phasecast as pc

DECILES = np.arange(1, 10) / 10
LEVELS = np.array([0.5, 0.8, 0.95])
MODELS = {
    "phasecast": pc.AutoForecaster,
    "linear": lambda horizon: pc.LinearForecaster(),
    "naive": lambda horizon: pc.LastValueForecaster(),
}
CHAOS_HORIZON, CHAOS_ORIGINS = 160, range(4400, 11_800, 124)  # four periods
LONG_PATH = 20_000


def pinball(deciles, future):
    miss = future[..., None] - deciles
    return 2 * np.maximum(DECILES * miss, (DECILES - 1) * miss).mean()


def calibration(model, histories, futures):
    """The coverage of intervals, also in the thirds of the origins with the narrowest and the widest, and of paths."""
    horizon, shares = futures.shape[1], np.append(1 - LEVELS, 1 + LEVELS) / 2
    lower, upper = np.split(np.array([model.predict_quantiles(horizon, shares, each) for each in histories]), 2, axis=2)
    inside = ((lower <= futures[..., None]) & (futures[..., None] <= upper)).mean(axis=1)
    calm, _, wild = np.array_split(np.argsort((upper - lower)[..., 1].mean(axis=1)), 3)
    parts = {"": inside, "calm ": inside[calm], "wild ": inside[wild]}
    row = {f"{name}{level:.0%}": each[:, at].mean() for name, each in parts.items() for at, level in enumerate(LEVELS)}
    paths = np.array([model.sample(horizon, history=each) for each in histories])
    for name, of in (("sums", np.sum), ("maxima", np.max)):
        ranks = (of(paths, axis=2) < of(futures, axis=1)[:, None]).mean(axis=1)
        row[f"{name} 80%"] = np.mean(np.abs(ranks - 0.5) <= 0.4)
    return row


def long_path(model, train):
    """Its standard deviation over the record's, the share of misplaced power, and how far it passes the range."""
    (path,) = model.sample(LONG_PATH, 1)
    own, true = (welch(each, nperseg=min(1024, len(train) // 4))[1] for each in (path, train))
    beyond = max(path.max() - train.max(), train.min() - path.min()) / np.ptp(train)
    misplaced = np.abs(own / own.sum() - true / true.sum()).sum() / 2
    return {"long std": path.std() / train.std(), "long spectrum": misplaced, "long range": beyond}


def score(train, histories, futures, horizon, spread):
    losses, models = {}, {name: make(horizon).fit(train) for name, make in MODELS.items()}
    for name, model in models.items():
        deciles = np.array([model.predict_quantiles(futures.shape[1], DECILES, each) for each in histories])
        losses[name] = pinball(deciles, futures) / spread
    return losses, calibration(models["phasecast"], histories, futures) | long_path(models["phasecast"], train)


def noisy_chaos(workspace):
    for case in chaos_cases.cases("noisy", workspace.cache):
        values = case.observed[:, 0]
        futures = np.array([values[time : time + CHAOS_HORIZON] for time in CHAOS_ORIGINS])
        histories = [values[time - chaos_cases.HISTORY : time] for time in CHAOS_ORIGINS]
        yield case.name, workspace.kept(score)(case.train[:, 0], histories, futures, None, values.std())


def measured(suite, workspace):
    cases = measured_cases.cases(suite, workspace)
    peer = workspace.peer_results(CHRONOS, {case.name: chronos_job(case, workspace) for case in cases})
    for case in cases:
        histories, futures, spread = [each[:, 0] for each in case.histories], case.futures[..., 0], case.values.std()
        losses, row = workspace.kept(score)(case.train[:, 0], histories, futures, case.horizon, spread)
        losses[CHRONOS.name] = pinball(peer[case.name]["deciles"], futures) / spread if peer else np.nan
        yield case.name, (losses, row)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", choices=["measured", "public", "noisy"], default="measured")
    workspace, args = Workspace.parse(parser)
    with threadpool_limits(1):
        results = dict(noisy_chaos(workspace) if args.suite == "noisy" else measured(args.suite, workspace))
    table, others = (pd.DataFrame(list(part), list(results)) for part in zip(*results.values(), strict=True))
    table.loc["geometric mean"], others.loc["mean"] = gmean(table), others.mean()
    print(f"pinball loss, in standard deviations\n{table.round(4).to_string(na_rep='missing')}\n")
    print(others.round(3).to_string())


if __name__ == "__main__":
    main()
