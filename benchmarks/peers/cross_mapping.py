"""pyEDM's convergent cross mapping at the full library, at the best of three embeddings."""

from itertools import permutations

import numpy as np
import pandas as pd
import pyEDM


def run(x):
    """One minus the skill, for each cause and effect. It is no p-value, but falls with the evidence too."""
    table, span, score = pd.DataFrame(x).add_prefix("x").reset_index(), f"1 {len(x)}", np.ones((x.shape[1],) * 2)
    lag, radius = (4, 15) if len(x) > 1000 else (1, 0)
    for cause, effect in permutations(range(x.shape[1]), 2):
        for dimension in (2, 3, 5):
            where = {"columns": f"x{effect}", "target": f"x{cause}", "lib": span, "pred": span}
            fit = pyEDM.Simplex(dataFrame=table, **where, E=dimension, tau=-lag, Tp=-1, exclusionRadius=radius)
            score[cause, effect] = min(score[cause, effect], 1 - fit["Observations"].corr(fit["Predictions"]))
    return {"p": score}
