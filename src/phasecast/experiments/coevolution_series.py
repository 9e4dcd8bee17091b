"""The coevolution paper's four series, and its rows."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.base.errors import InputError
from phasecast.base.series import as_samples
from phasecast.systems import lorenz, mackey_glass
from phasecast.tables import read_series

# By file name: the title, the inputs of a row, and the output unit.
SETTINGS = {
    "mackey": ("Mackey-Glass", 3, "logistic"),
    "lorenz": ("Lorenz", 3, "tanh"),
    "sunspot": ("Sunspot", 5, "tanh"),
    "aci": ("ACI", 5, "logistic"),
}
GENERATED_NOTE = (
    "Mackey-Glass and Lorenz were generated, so their samples are not the paper's. Sunspot (the smoothed monthly "
    "number of SILSO, sidc.be/silso) and ACI (the daily close of ACI Worldwide) are left out: all four series are in "
    "Data_OneStepAhead/ of github.com/rohitash-chandra/MCMC_fnn_timeseries. Prepare them as "
    "docs/reproduce-coevolution.md says, and name their folder with --data."
)
_STRIDE = 2
_MIN_SAMPLES = 100


@dataclass(frozen=True, eq=False)
class Benchmark:
    """The first half of `values` trains and the second tests. In each, a row starts at every other sample."""

    name: str
    title: str
    dimension: int
    output: str
    values: Array

    @property
    def half(self) -> int:
        return len(self.values) // 2

    @property
    def train_times(self) -> Indices:
        """The times of the training rows' targets."""
        return np.arange(self.dimension, self.half, _STRIDE)

    @property
    def test_times(self) -> Indices:
        return np.arange(self.half + self.dimension, len(self.values), _STRIDE)

    def rows(self, times: Indices) -> tuple[Array, Array]:
        """The inputs and targets of the rows whose targets are at `times`."""
        return self.values[times[:, None] + np.arange(-self.dimension, 0)], self.values[times]


def generate_benchmarks() -> list[Benchmark]:
    """Mackey-Glass and Lorenz, of the paper's length and step, scaled by the training half."""
    series = {"mackey": mackey_glass(1000), "lorenz": lorenz(1000)[:, 0]}
    return [Benchmark(name, *SETTINGS[name], x / np.abs(x[:500]).max()) for name, x in series.items()]


def read_benchmarks(folder: Path) -> list[Benchmark]:
    """All four series, from files of one scaled value a line."""
    paths = {name: folder / f"{name}.txt" for name in SETTINGS}
    if missing := [path.name for path in paths.values() if not path.is_file()]:
        raise InputError(f"{folder} lacks {', '.join(missing)}. --data names the folder of the paper's four series.")
    benchmarks = []
    for name, path in paths.items():
        benchmark = Benchmark(name, *SETTINGS[name], as_samples(read_series(path), str(path))[:, 0])
        values, low = benchmark.values, 0 if benchmark.output == "logistic" else -1
        if len(values) < _MIN_SAMPLES or not ((values > low - 0.1) & (values < 1.1)).all():
            raise InputError(f"{path} must hold at least {_MIN_SAMPLES} values, scaled to [{low}, 1], and no gaps.")
        benchmarks.append(benchmark)
    return benchmarks
