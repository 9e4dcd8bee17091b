"""The coevolution paper's tables, as Markdown, and its figures, from the results of the runs."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from phasecast.base.arrays import Array
from phasecast.experiments import coevolution as study
from phasecast.experiments.coevolution_paper import HIDDEN, LITERATURE, MISPRINTS, TABLES
from phasecast.experiments.coevolution_series import SETTINGS, Benchmark
from phasecast.plots.coevolution import plot_prediction

_FIGURE_NAMES = {"sunspot": "figure3_sunspot", "aci": "figure4_aci"}


def _cell(results: pd.DataFrame, series: Benchmark, method: str, hidden: int | None = None) -> pd.DataFrame:
    chosen = (results.series == series.name) & (results.method == method)
    return results[chosen if hidden is None else chosen & (results.hidden == hidden)]


def _number(value: float | None) -> str:
    return "" if value is None else np.format_float_scientific(value, 2, unique=False, exp_digits=1)


def _interval(mean: float, half_width: float) -> str:
    return f"{_number(mean)} ± {np.format_float_scientific(half_width, 1, unique=False, exp_digits=1)}"


def _mean(errors: pd.Series) -> str:
    """With Student's 95% interval, if the runs differ."""
    if errors.nunique() == 1:
        return _number(errors.mean())
    return _interval(errors.mean(), stats.t.ppf(0.975, len(errors) - 1) * errors.sem())


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]], note: str = "") -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join([f"## {title}", "", *lines, "", note]).strip()


def _paper_table(results: pd.DataFrame, series: Benchmark) -> str:
    rows = []
    for method, hidden in product(study.PAPER_METHODS, HIDDEN):
        ours, paper = _cell(results, series, method, hidden), TABLES[series.name, method, hidden]
        training, test = (_mean(ours.train), _interval(*paper[:2])), (_mean(ours.test), _interval(*paper[2:4]))
        ratio = f"{ours.test.mean() / paper[2]:.2f}"
        rows.append([method, hidden, *training, *test, ratio, _number(ours.test.min()), _number(paper[4])])
    for method in (study.LAST_VALUE, study.LINEAR, study.DEFAULT):
        ours = _cell(results, series, method)
        hidden, best = ours.hidden.max() or "", _number(ours.test.min())
        rows.append([method, hidden, _mean(ours.train), "", _mean(ours.test), "", "", best, ""])
    header = ["method", "hidden", "training", "paper", "test", "paper", "test / paper", "best run", "paper"]
    title = f"Table {list(SETTINGS).index(series.name) + 1}: {series.title}"
    return _table(title, header, rows, MISPRINTS.get(series.name, ""))


def _literature_table(results: pd.DataFrame, benchmarks: Sequence[Benchmark]) -> str:
    rows = []
    for series in benchmarks:
        rows += [[series.title, method, *map(_number, scores)] for method, scores in LITERATURE[series.name].items()]
        ours = {"ours: two islands, best run": _cell(results, series, study.TWO_ISLANDS).test.min()}
        ours |= {f"ours: {name}": _cell(results, series, name).test.mean() for name in (study.LAST_VALUE, study.LINEAR)}
        for name in (study.DEFAULT, study.FORECASTER):
            ours[f"ours: {name}, mean"] = _cell(results, series, name).test.mean()
        variance = series.values[series.test_times].var()
        rows += [[series.title, name, _number(rmse), _number(rmse**2 / variance)] for name, rmse in ours.items()]
    note = (
        "A best run is picked by its test error, as in the paper, which flatters it. Our NMSE is the mean squared "
        "error over the variance. The paper's is not, so compare RMSE. Other authors used their own samples."
    )
    return _table("Table 5: the literature", ["series", "method", "RMSE", "NMSE"], rows, note)


def compare(errors: Array, rival: Array) -> str:
    """Whether the mean of `errors` is "better" or "worse" by Welch's test at 5%, or "no clear difference"."""
    if not stats.ttest_ind(errors, rival, equal_var=False).pvalue < 0.05:
        return "no clear difference"
    return "better" if errors.mean() < rival.mean() else "worse"


def _equal_budget_table(results: pd.DataFrame, benchmarks: Sequence[Benchmark]) -> str:
    rivals, rows = ("synapse", "neuron"), []
    for series, hidden in product(benchmarks, HIDDEN):
        both, *alone = (_cell(results, series, method, hidden).test for method in (study.EQUAL_BUDGET, *rivals))
        rows.append([series.title, hidden, *map(_mean, [both, *alone]), *(compare(both, rival) for rival in alone)])
    counts = [[sum(row[column] == word for row in rows) for word in ("better", "worse")] for column in (-2, -1)]
    note = " ".join(
        f"Against {rival} level, two islands are better in {better} of {len(rows)} cells and worse in {worse}."
        for rival, (better, worse) in zip(rivals, counts, strict=True)
    )
    header = ["series", "hidden", "two islands", *rivals, *(f"against {rival}" for rival in rivals)]
    title = "Equal budget: test RMSE after 50,000 evaluations in all"
    return _table(title, header, rows, f"{note} The test is Welch's, at 5%.")


def _gains_table(results: pd.DataFrame, benchmarks: Sequence[Benchmark]) -> str:
    cells: list[tuple[str, int | None]] = [(study.LAST_VALUE, None), (study.LINEAR, None)]
    cells += [(method, study.USUAL_HIDDEN) for method in (study.TWO_ISLANDS, *study.VARIANTS, study.FORECASTER)]
    rows = [[cell[0], *(_mean(_cell(results, series, *cell).test) for series in benchmarks)] for cell in cells]
    runs = len(_cell(results, benchmarks[0], study.FORECASTER))
    note = (
        "The regressors have 100,000 evaluations. The forecaster predicts the same test samples, but learns from every "
        f"sample of the training half and chooses its own window there. Runs of the forecaster: {runs}."
    )
    title = f"Where the gain comes from: test RMSE with {study.USUAL_HIDDEN} hidden units"
    return _table(title, ["method", *(series.title for series in benchmarks)], rows, note)


def tables(results: pd.DataFrame, benchmarks: Sequence[Benchmark], remark: str = "") -> str:
    """Tables 1 to 5, the comparison at equal budget, and what each part of the default gains."""
    runs = len(_cell(results, benchmarks[0], study.DEFAULT))
    opening = (
        f"# Island coevolution, reproduced\n\nMean RMSE of {runs} runs a cell, with 95% intervals. As in the paper, "
        f"Tables 1 to 4 give two islands 100,000 evaluations and one island 50,000. {remark}"
    )
    parts = [opening.strip(), *(_paper_table(results, series) for series in benchmarks)]
    parts += [table(results, benchmarks) for table in (_literature_table, _equal_budget_table, _gains_table)]
    return "\n\n".join(parts) + "\n"


def figures(results: pd.DataFrame, benchmarks: Sequence[Benchmark]) -> Iterator[tuple[str, Figure]]:
    """By name: the predictions of each series' median two-island run, and the course of that run."""
    for series in benchmarks:
        cell = _cell(results, series, study.TWO_ISLANDS, study.USUAL_HIDDEN).sort_values("test")
        seed = int(cell.seed.iloc[len(cell) // 2])
        model = study.fit_regressor(study.Run(series, study.TWO_ISLANDS, study.USUAL_HIDDEN, seed))
        inputs, truth = series.rows(series.test_times)
        title = f"{series.title}: the median run of two islands, as published"
        name = _FIGURE_NAMES.get(series.name, f"prediction_{series.name}")
        yield name, plot_prediction(title, truth, model.predict(inputs), inputs[:, -1])
        yield f"competition_{series.name}", model.plot_history()
