"""The runs behind the coevolution paper's tables, and those that put them in perspective."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array
from phasecast.base.parallel import map_runs
from phasecast.base.seeds import as_seed, stream
from phasecast.evolution import CoevolvedRegressor
from phasecast.evolution.search import DEFAULT_ISLANDS
from phasecast.experiments.coevolution_paper import HIDDEN
from phasecast.experiments.coevolution_series import Benchmark
from phasecast.forecast.networks import CoevolvedForecaster
from phasecast.numerics import Ridge

USUAL_HIDDEN = 5
TWO_ISLANDS, EQUAL_BUDGET, DEFAULT = "two islands", "two islands, equal budget", "default"
FORECASTER, LAST_VALUE, LINEAR = "CoevolvedForecaster", "last value", "linear regression"

_published = CoevolvedRegressor.as_published
PAPER_METHODS: dict[str, Callable[..., CoevolvedRegressor]] = {
    "neuron": partial(_published, islands=("neuron",)),
    "synapse": partial(_published, islands=("synapse",)),
    TWO_ISLANDS: _published,
}
_AT_EVERY_SIZE = PAPER_METHODS | {EQUAL_BUDGET: partial(_published, evaluations=50_000)}
# Each has the 100,000 evaluations of the paper's two islands.
VARIANTS: dict[str, Callable[..., CoevolvedRegressor]] = {
    "two islands and the gradient island": partial(_published, islands=DEFAULT_ISLANDS, evaluations=100_000),
    "default without the gradient island": partial(CoevolvedRegressor, islands=("synapse", "neuron")),
    "default with the gradient island alone": partial(CoevolvedRegressor, islands=("gradient",)),
    DEFAULT: CoevolvedRegressor,
}


@dataclass(frozen=True)
class Run:
    benchmark: Benchmark
    method: str
    hidden: int
    seed: int


def fit_regressor(run: Run) -> CoevolvedRegressor:
    model = (_AT_EVERY_SIZE | VARIANTS)[run.method](run.hidden, random_state=run.seed)
    if model.recipe == "published":
        model.set_params(output=run.benchmark.output)
    return model.fit(*run.benchmark.rows(run.benchmark.train_times))


def _rule(run: Run) -> Callable[[Array], Array]:
    """What a method that reads the paper's rows learns from the training half."""
    if run.method == LAST_VALUE:
        return lambda inputs: inputs[:, -1]
    if run.method == LINEAR:
        inputs, targets = run.benchmark.rows(run.benchmark.train_times)
        table = np.column_stack([np.ones(len(targets)), inputs, targets])
        weights = Ridge(table.shape[1] - 1, 1).add(table).solve(0)[:, 0]
        return lambda inputs: weights[0] + inputs @ weights[1:]
    return fit_regressor(run).predict


def _rmse(errors: Array) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def perform(run: Run) -> tuple[float, float]:
    """The training and test RMSE. The forecaster reads its own window, and so has no error on the training rows."""
    series = run.benchmark
    if run.method == FORECASTER:
        model = CoevolvedForecaster(run.hidden, random_state=run.seed).fit(series.values[: series.half])
        forecasts = np.concatenate([model.predict(1, series.values[:time]) for time in series.test_times])
        return np.nan, _rmse(forecasts - series.values[series.test_times])
    rule = _rule(run)
    train, test = (series.rows(times) for times in (series.train_times, series.test_times))
    return _rmse(rule(train[0]) - train[1]), _rmse(rule(test[0]) - test[1])


def plan_runs(benchmarks: Sequence[Benchmark], repeats: int, seed: int) -> list[Run]:
    """`repeats` runs a cell; a fifth as many of the forecaster, which tries many windows; one of each baseline."""
    cells = [(method, hidden, repeats) for method in _AT_EVERY_SIZE for hidden in HIDDEN]
    cells += [(FORECASTER, USUAL_HIDDEN, max(repeats // 5, 1))]
    cells += [(method, USUAL_HIDDEN, repeats) for method in VARIANTS]
    cells += [(LAST_VALUE, 0, 1), (LINEAR, 0, 1)]
    runs = []
    for benchmark in benchmarks:
        for method, hidden, count in cells:
            seeds = stream(seed, f"{benchmark.name} {method} {hidden}")
            runs += [Run(benchmark, method, hidden, as_seed(seeds)) for _ in range(count)]
    return runs


def perform_all(runs: Sequence[Run], n_jobs: int | None = -1) -> pd.DataFrame:
    """A row for each run: series, method, hidden, seed, train and test. It is the same for any `n_jobs`."""
    errors = dict(map_runs(perform, runs, n_jobs, "Reproducing"))
    rows = [(run.benchmark.name, run.method, run.hidden, run.seed, *errors[i]) for i, run in enumerate(runs)]
    return pd.DataFrame(rows, columns=["series", "method", "hidden", "seed", "train", "test"])
