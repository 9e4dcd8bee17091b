"""Series of the forecasting competitions: the median's error and the deciles' loss, beside baselines and peers.

Both scores are over the mean absolute seasonal step of the past, so that the first is the MASE.
"""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd
from distribution import DECILES, MODELS, pinball
from peer_runner import CHRONOS, ETS, THETA
from scipy.stats import gmean
from sources import competitions
from threadpoolctl import threadpool_limits
from workspace import Workspace


@dataclass(frozen=True)
class Sample:
    series: dict[str, np.ndarray]
    horizon: int
    period: int
    frequency: str

    @property
    def histories(self):
        return [values[: -self.horizon] for values in self.series.values()]

    def scores(self, all_deciles):
        rows = []
        for values, deciles in zip(self.series.values(), all_deciles, strict=True):
            past, future = np.split(values, [-self.horizon])
            scale = np.abs(past[self.period :] - past[: -self.period]).mean()
            rows.append([np.abs(deciles[:, 4] - future).mean() / scale, pinball(deciles, future) / scale])
        return dict(zip(("point", "spread"), np.mean(rows, axis=0), strict=True))


def samples(workspace):
    return {
        "M3 yearly": Sample(competitions.m3(competitions.M3_YEARLY), 6, 1, "YS"),
        "M3 quarterly": Sample(competitions.m3(competitions.M3_QUARTERLY), 8, 4, "QS"),
        "M3 monthly": Sample(competitions.m3(competitions.M3_MONTHLY), 18, 12, "MS"),
        "M4 hourly": Sample(workspace.load(competitions.M4), 48, 24, "h"),
    }


def own_scores(sample, model):
    dated = (pd.Series(x, pd.date_range("1950", periods=len(x), freq=sample.frequency)) for x in sample.histories)
    return sample.scores(
        [MODELS[model](sample.horizon).fit(x).predict_quantiles(sample.horizon, DECILES) for x in dated]
    )


def peer_scores(sets, workspace):
    for peer in (CHRONOS, ETS, THETA):
        jobs = {}
        for name, sample in sets.items():
            told = {"model": workspace.chronos} if peer is CHRONOS else {"model": peer.name, "period": sample.period}
            jobs[name] = {"histories": sample.histories, "horizon": sample.horizon, **told}
        results = workspace.peer_results(peer, jobs)
        yield peer.name, {name: sets[name].scores(result["deciles"]) for name, result in results.items()}


def run(workspace):
    """Print both scores of each set, and return the geometric means of the MASE."""
    sets, own, tables = samples(workspace), workspace.kept(own_scores), {}
    scores = {model: {name: own(sample, model) for name, sample in sets.items()} for model in MODELS}
    scores |= peer_scores(sets, workspace)
    for metric in ("point", "spread"):
        table = pd.DataFrame(
            {model: {name: row[metric] for name, row in rows.items()} for model, rows in scores.items()}
        )
        tables[metric] = table.loc["geometric mean"] = table.apply(gmean)
        print(f"\ncompetitions, {metric}\n{table.to_string(float_format='{:.3f}'.format, na_rep='missing')}")
    return tables["point"]


if __name__ == "__main__":
    with threadpool_limits(1):
        run(Workspace.parse(argparse.ArgumentParser(description=__doc__))[0])
