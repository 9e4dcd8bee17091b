"""Series of the forecasting competitions: the median's error and the deciles' loss, beside baselines and peers.

Both scores are over the mean absolute seasonal step of the past (MASE). The folder holds competitions/*.json, each with
a `horizon`, a `period`, a pandas `frequency` and `series` by name, whose last `horizon` values are the test; and
peer_scores.json, with `point` and `spread` for each peer and set under "competitions".
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
from distribution import DECILES, MODELS, pinball
from scipy.stats import gmean
from threadpoolctl import threadpool_limits


def score(entry, make):
    horizon, period, rows, start = entry["horizon"], entry["period"], [], time.process_time()
    for values in entry["series"].values():
        past, future = np.array(values[:-horizon]), np.array(values[-horizon:])
        history = pd.Series(past, pd.date_range("1950", periods=len(past), freq=entry["frequency"]))
        deciles = make(horizon).fit(history).predict_quantiles(horizon, DECILES)
        scale = np.abs(past[period:] - past[:-period]).mean()
        rows.append([np.abs(deciles[:, 4] - future).mean() / scale, pinball(deciles, future) / scale])
    point, spread = np.mean(rows, axis=0)
    return {"point": point, "spread": spread, "seconds": (time.process_time() - start) / len(rows)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data
    sets = {path.stem: json.loads(path.read_text()) for path in sorted((folder / "competitions").glob("*.json"))}
    with threadpool_limits(1):
        MODELS["phasecast"](6).fit(np.sqrt(np.arange(400))).predict_quantiles(6)  # compile before anything is timed
        scores = {name: {key: score(entry, make) for key, entry in sets.items()} for name, make in MODELS.items()}
    scores |= json.loads((folder / "peer_scores.json").read_text())["competitions"]
    for metric in ("point", "spread", "seconds"):
        table = pd.DataFrame({name: {key: row[metric] for key, row in rows.items()} for name, rows in scores.items()})
        table.loc["over phasecast"] = gmean(table.div(table["phasecast"], axis=0))
        print(f"\n{metric}\n{table.round(3)}")


if __name__ == "__main__":
    main()
