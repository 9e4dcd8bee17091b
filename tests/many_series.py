"""A long table and a model for the tests of many series."""

import os

import numpy as np
import pandas as pd
from forecasters import cycle

import phasecast as pc


class FatalForecaster(pc.LinearForecaster):
    """Ends its process on a series of 51 samples."""

    def fit(self, y, exog=None):
        if len(y) == 51:
            os._exit(1)
        return super().fit(y, exog)


def long_table(count=4, samples=120):
    days = pd.date_range("2024-01-01", periods=samples)
    parts = [
        pd.DataFrame({"id": f"s{i}", "date": days, "value": 10 * i + cycle(samples + i)[i:]}) for i in range(count)
    ]
    return (
        pd.concat(parts, ignore_index=True)
        .iloc[np.random.default_rng(0).permutation(count * samples)]
        .sort_values("date", kind="stable")
    )
