"""aeon's MiniRocket classifier, with its defaults."""

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier


def run(train, labels, test):
    """Series have the shape (samples, channels)."""
    train, test = (np.ascontiguousarray(each.transpose(0, 2, 1), float) for each in (train, test))
    return {"labels": MiniRocketClassifier(random_state=0).fit(train, labels).predict(test)}


def warm_up():
    for channels in (1, 2):
        series = np.random.default_rng(0).standard_normal((6, 30, channels))
        run(series, np.arange(6) % 2, series)
