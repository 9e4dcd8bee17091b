"""Time `read_series` on large files, beside a bare `pandas.read_csv` that is told what the columns are."""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import phasecast as pc

BLOCK = 500_000


def lines(form, first, count):
    values = map(repr, np.random.default_rng(first).standard_normal(count).tolist())
    steps = np.arange(first, first + count)
    if form == "one column":
        return values
    if form == "seconds":
        times = map(str, (steps / 100).tolist())
    else:
        times = np.datetime_as_string(np.datetime64("2020-01-01T00:00:00") + steps).tolist()
        if form == "day-first dates":
            times = (f"{t[8:10]}/{t[5:7]}/{t[:4]} {t[11:]}" for t in times)
    return map(",".join, zip(times, values, strict=True))


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    rows = parser.parse_args().rows
    forms = {"one column": None, "seconds": None, "ISO dates": "ISO8601", "day-first dates": "%d/%m/%Y %H:%M:%S"}
    print("| file | MB | phasecast, s | pandas, s |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "series.csv"
        for form, date_format in forms.items():
            with path.open("w") as file:
                file.write("x\n" if form == "one column" else "time,x\n")
                for first in range(0, rows, BLOCK):
                    file.write("\n".join(lines(form, first, min(BLOCK, rows - first))) + "\n")
            dates = {"parse_dates": ["time"], "date_format": date_format} if date_format else {}
            ours = seconds(partial(pc.read_series, path, date_format="%d/%m/%Y" if "day" in form else None))
            bare = seconds(partial(pd.read_csv, path, **dates))
            print(f"| {form} | {path.stat().st_size / 1e6:.0f} | {ours:.1f} | {bare:.1f} |", flush=True)


if __name__ == "__main__":
    main()
