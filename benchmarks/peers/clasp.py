"""ClaSP (Ermshaus, Schäfer and Leser), with its defaults."""

import numpy as np
from claspy.segmentation import BinaryClaSPSegmentation


def run(x):
    return {"change_points": np.array(BinaryClaSPSegmentation(n_jobs=1).fit_predict(x.squeeze()), int)}


def warm_up():
    waves = np.sin(np.r_[np.arange(400) / 3, np.arange(400) / 2])[:, None]
    for channels in (1, 2):
        run(waves + 0.1 * np.random.default_rng(0).standard_normal((800, channels)))
