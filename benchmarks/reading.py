"""Time `read_series` on large files, beside a `pandas.read_csv` that is told the format and checks nothing.

Both keep all 17 digits, as pandas does by default from 3.1, and the script checks that they do.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import phasecast as pc

DAY_FIRST = "%d/%m/%Y %H:%M:%S"


def forms(rows):
    """Each file's name and table, how it is written, and what pandas must be told to read it."""
    rng = np.random.default_rng(0)
    values = pd.DataFrame({"x": rng.standard_normal(rows)})
    seconds = values.set_axis(pd.Index(np.arange(rows) / 100, name="time"))
    dated = values.set_axis(pd.date_range("2020-01-01", periods=rows, freq="s", name="time"))
    iso = {"parse_dates": ["time"], "date_format": "ISO8601"}
    european = {"sep": ";", "decimal": ","}
    yield "one column", values, {"index": False}, {}
    yield "seconds", seconds, {}, {}
    yield "seconds, two decimals", seconds.round(2), {}, {}
    yield "seconds, with gaps", seconds[rng.random(rows) > 0.01], {}, {}
    yield "seconds, CRLF", seconds, {"lineterminator": "\r\n"}, {}
    yield "semicolons and decimal commas", seconds, european, european
    yield "three signals", seconds.assign(y=-seconds["x"], z=seconds["x"] / 3), {}, {}
    yield "ISO dates", dated, {}, iso
    yield "ISO dates in a zone", dated.tz_localize("+01:00"), {}, iso
    yield "day-first dates", dated, {"date_format": DAY_FIRST}, iso | {"date_format": DAY_FIRST}


def timed(work):
    """CPU seconds, over all threads, and the values that were read."""
    start = time.process_time()
    frame = work()
    return time.process_time() - start, frame["x"].dropna().to_numpy()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="the quickest run counts")
    options = parser.parse_args()
    print("| file | MB | `read_series`, s | pandas, s | speed beside pandas |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "series.csv"
        for name, table, writing, reading in forms(options.rows):
            table.to_csv(path, **writing)
            readers = [
                partial(pc.read_series, path, date_format=writing.get("date_format"), all_columns=True),
                partial(pd.read_csv, path, **reading),
            ]
            best = [np.inf, np.inf]
            for _ in range(options.repeats):
                for side, reader in enumerate(readers):
                    seconds, values = timed(reader)
                    np.testing.assert_array_equal(values, table["x"])
                    best[side] = min(best[side], seconds)
            size = path.stat().st_size / 1e6
            print(f"| {name} | {size:.0f} | {best[0]:.2f} | {best[1]:.2f} | {best[1] / best[0]:.2f}x |", flush=True)


if __name__ == "__main__":
    main()
