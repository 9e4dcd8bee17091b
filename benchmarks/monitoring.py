"""Anomalies, change points and classes on labelled public records, beside baselines and peers, on one thread."""

import argparse
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from peer_runner import CLASP, MATRIX_PROFILE, MINIROCKET, Peer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sources import labelled
from threadpoolctl import threadpool_limits
from workspace import Workspace

import phasecast as pc

ORDER = 16  # of the linear baseline for anomalies


def is_near(record, first, last):
    """The archive's rule: within the anomaly's length, or 100 samples, of it. Positions count from the normal's end."""
    slack, split = max(record["end"] - record["start"] + 1, 100), record["train_end"]
    return (split + first <= record["end"] + slack) & (split + last >= record["start"] - slack)


def anomaly(record, seed):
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
    x, start = record["x"].astype(float), time.process_time()
    points, seconds = pc.segment(x, seed).change_points, time.process_time() - start
    found = {"phasecast": points, "linear": linear_change_points(x), "naive": []}
    return {name: covering(record, each) for name, each in found.items()} | {"seconds": seconds}


def classify(record, seed):
    (train, test), start = (record[name].astype(float) for name in ("X_train", "X_test")), time.process_time()
    model = pc.ConceptorClassifier(random_state=seed).fit(list(train), record["y_train"])
    probabilities, seconds = model.predict_proba(list(test)), time.process_time() - start
    row = {"phasecast": np.mean(model.classes_[probabilities.argmax(axis=1)] == record["y_test"])}
    linear = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(-2, 4, 13)))
    for name, baseline in {"linear": linear, "naive": DummyClassifier()}.items():
        baseline.fit(train.reshape(len(train), -1), record["y_train"])
        row[name] = baseline.score(test.reshape(len(test), -1), record["y_test"])
    return row | {"seconds": seconds, "confidence": probabilities.max(axis=1).mean()}


class Task(NamedTuple):
    records: Callable  # of the workspace
    own_scores: Callable  # of a record and a seed
    peer: Peer
    job: Callable  # what the peer is told of a record
    peer_score: Callable  # of a record and the peer's result


TASKS = {
    "anomaly": Task(
        lambda workspace: workspace.load(labelled.ANOMALIES),
        anomaly,
        MATRIX_PROFILE,
        lambda record: {"x": record["x"].astype(float), "period": record["period"], "train_end": record["train_end"]},
        lambda record, result: is_near(record, result["peak"], result["peak"]),
    ),
    "segment": Task(
        lambda workspace: dict(item for source in labelled.SEGMENTS for item in workspace.load(source).items()),
        segment,
        CLASP,
        lambda record: {"x": record["x"].astype(float)},
        lambda record, result: covering(record, result["change_points"]),
    ),
    "classify": Task(
        lambda workspace: {name: workspace.load(source) for name, source in labelled.CLASSES.items()},
        classify,
        MINIROCKET,
        lambda record: {"train": record["X_train"], "labels": record["y_train"], "test": record["X_test"]},
        lambda record, result: np.mean(result["labels"] == record["y_test"]),
    ),
}


def run(kind, workspace, seed=0):
    """Print a row for each record, and the means: for segments, of each source. Return the means of all."""
    task = TASKS[kind]
    records, own = task.records(workspace), workspace.kept(task.own_scores)
    # The smallest record of each number of axes and channels compiles what the others need.
    ordered = sorted(records.values(), key=lambda record: -sum(map(np.size, record.values())))
    for record in {min(record.get("x", record.get("X_train")).T.shape[0], 2): record for record in ordered}.values():
        task.own_scores(record, seed)
    table = pd.DataFrame({name: own(record, seed) for name, record in records.items()}).T.astype(float)
    results = workspace.peer_results(task.peer, {name: task.job(record) for name, record in records.items()})
    table[task.peer.name] = pd.Series({name: float(task.peer_score(records[name], results[name])) for name in results})
    table["peer's seconds"] = pd.Series({name: result["seconds"] for name, result in results.items()})
    means = table.groupby(lambda name: name.split("_")[0] if kind == "segment" else kind).mean()
    seconds = table[["seconds", "peer's seconds"]].sum(min_count=1).to_frame("in all").T
    for part in (table, means, seconds):
        print(f"\n{part.round(3).to_string(na_rep='missing')}")
    return table.mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", choices=TASKS, action="append", help="default: all")
    parser.add_argument("--seed", type=int, default=0)
    workspace, args = Workspace.parse(parser)
    with threadpool_limits(1):
        for each in args.task or TASKS:
            run(each, workspace, args.seed)
