"""A long table for the tests of many series."""

import numpy as np
import pandas as pd
from forecasters import cycle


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
