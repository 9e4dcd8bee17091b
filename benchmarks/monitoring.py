"""Anomalies, change points and classes on labelled public records, beside baselines and peers.

The folder holds monitoring/{anomaly,segment,classify}/*.npz, from the UCR anomaly archive; TSSB, CMU motion capture and
SKAB; and the UCR and UEA archives; and monitoring/peer_scores.json. With --peers, it times stumpy, ClaSP and MiniRocket
instead, which needs stumpy, claspy and aeon, and not phasecast. Everything runs on one thread.
"""

import argparse
import json
import os
import time
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")  # read on import

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

ORDER = 16  # of the linear baseline for anomalies


def is_near(record, first, last):
    """The archive's rule: within the anomaly's length, or 100 samples, of it. Positions count from the normal's end."""
    slack, split = max(record["end"] - record["start"] + 1, 100), record["train_end"]
    return (split + first <= record["end"] + slack) & (split + last >= record["start"] - slack)


def anomaly(record, seed):
    import phasecast as pc

    normal, later = np.split(record["x"].astype(float), [record["train_end"]])
    start = time.process_time()
    findings = pc.AnomalyDetector(random_state=seed).fit(normal).findings(later)
    seconds, near = time.process_time() - start, is_near(record, findings.stretches["start"], findings.stretches["end"])
    known, rows = (sliding_window_view(x - normal.mean(), ORDER + 1) for x in (normal, np.r_[normal[-ORDER:], later]))
    errors = rows[:, :-1] @ np.linalg.lstsq(known[:, :-1], known[:, -1])[0] - rows[:, -1]
    scores = {"phasecast": findings.scores, "linear": np.abs(errors), "naive": np.abs(later - normal.mean())}
    row = {name: is_near(record, *[np.argmax(each)] * 2) for name, each in scores.items()}
    return row | {"seconds": seconds, "alarmed": near.any(), "other alarms": (~near).sum(), "samples": len(later)}


def covering(record, change_points):
    """Van den Burg and Williams (2020), with the number of segments unknown."""
    true, found = (np.unique(np.r_[0, points, len(record["x"])]) for points in (record["cps"], change_points))
    shared = np.clip(np.minimum(true[1:, None], found[1:]) - np.maximum(true[:-1, None], found[:-1]), 0, None)
    overlap = shared / (np.diff(true)[:, None] + np.diff(found) - shared)
    return np.diff(true) @ overlap.max(axis=1) / len(record["x"])


def linear_change_points(x):
    """Binary segmentation by the BIC of a Gaussian autoregression of order 2, with a level, for each channel."""
    rows = sliding_window_view((x - x.mean(axis=0)) / (x.std(axis=0) + 1e-12), 3, axis=0)
    rows = np.concatenate([np.ones_like(rows[..., :1]), rows], axis=2)
    sums = np.cumsum(np.r_[np.zeros((1, x.shape[1], 4, 4)), rows[..., None] * rows[..., None, :]], axis=0)

    def cost(first, stop):
        count = np.reshape(stop - first, (-1, 1))
        precision = np.linalg.inv(sums[stop] - sums[first] + 1e-6 * np.eye(4))[..., -1, -1]
        return (-count * np.log(precision * count)).sum(axis=1)

    def split(first, stop):
        if not len(places := np.arange(first + 50, stop - 50, 5)):
            return []
        gains = cost(first, stop) - cost(first, places) - cost(places, stop)
        best = places[gains.argmax()]
        is_real = gains.max() > (4 * x.shape[1] + 2) * np.log(len(x))
        return [*split(first, best), best, *split(best, stop)] if is_real else []

    return split(0, len(rows))


def segment(record, seed):
    import phasecast as pc

    x, start = record["x"].astype(float), time.process_time()
    points, seconds = pc.segment(x, seed).change_points, time.process_time() - start
    found = {"phasecast": points, "linear": linear_change_points(x), "naive": []}
    return {name: covering(record, each) for name, each in found.items()} | {"seconds": seconds}


def classify(record, seed):
    import phasecast as pc

    (train, test), start = (record[name].astype(float) for name in ("X_train", "X_test")), time.process_time()
    model = pc.ConceptorClassifier(random_state=seed).fit(list(train), record["y_train"])
    probabilities, seconds = model.predict_proba(list(test)), time.process_time() - start
    row = {"phasecast": np.mean(model.classes_[probabilities.argmax(axis=1)] == record["y_test"])}
    linear = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(-2, 4, 13)))
    for name, baseline in {"linear": linear, "naive": DummyClassifier()}.items():
        baseline.fit(train.reshape(len(train), -1), record["y_train"])
        row[name] = baseline.score(test.reshape(len(test), -1), record["y_test"])
    return row | {"seconds": seconds, "confidence": probabilities.max(axis=1).mean()}


def run_peer(task, record):
    if task == "anomaly":
        from stumpy import stump

        stump(record["x"].astype(float), int(record["period"]))
    elif task == "segment":
        from claspy.segmentation import BinaryClaSPSegmentation

        BinaryClaSPSegmentation(n_jobs=1).fit_predict(record["x"].astype(float).squeeze())
    else:
        from aeon.classification.convolution_based import MiniRocketClassifier

        train, test = (np.ascontiguousarray(record[name].transpose(0, 2, 1), float) for name in ("X_train", "X_test"))
        MiniRocketClassifier(random_state=0).fit(train, record["y_train"]).predict(test)


def timed_peer(task, record):
    start = time.process_time()
    run_peer(task, record)
    return {"seconds": time.process_time() - start}


TASKS = {"anomaly": anomaly, "segment": segment, "classify": classify}


def run(task, options):
    """Print a row for each record, and then the means: for segments, of each source."""
    folder = options.data / "monitoring"
    peers = json.loads((folder / "peer_scores.json").read_text())[task]
    records = {name: dict(np.load(folder / task / f"{name}.npz")) for name in peers}

    def measure(record):
        return timed_peer(task, record) if options.peers else TASKS[task](record, options.seed)

    # The smallest record of each number of axes and channels compiles what the others need.
    ordered = sorted(records.values(), key=lambda record: -sum(map(np.size, record.values())))
    for record in {min(record.get("x", record.get("X_train")).T.shape[0], 2): record for record in ordered}.values():
        measure(record)
    table = pd.DataFrame({name: measure(record) | {"peer": peers[name]} for name, record in records.items()}).T.astype(
        float
    )
    means = table.groupby(lambda name: name.split("_")[0] if task == "segment" else task).mean()
    print(f"{table.round(3).to_string()}\n\n{means.round(3).to_string()}\nIn all {table['seconds'].sum():.1f} s\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--task", choices=TASKS, action="append", help="default: all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--peers", action="store_true", help="time the peers")
    arguments = parser.parse_args()
    for each in arguments.task or TASKS:
        run(each, arguments)
