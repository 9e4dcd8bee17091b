"""Figures 2 to 10 of Xu, Zhong and Zhang (2019), drawn from the tables of `conceptor_paper.reproduce`."""

from collections.abc import Iterator, Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from phasecast.experiments.conceptor_networks import UNITS
from phasecast.experiments.conceptor_paper import PAPER
from phasecast.plots import conceptors
from phasecast.plots.style import GREY, panels

_JAEGER = "NRMSE, Jaeger's metric"


def draw(tables: Mapping[str, pd.DataFrame]) -> dict[str, Figure]:
    """Each figure, under the name of its table."""
    figures: dict[str, Figure] = {}

    def facets(
        name: str, by: list[str], columns: int, size: tuple[float, float], labels: tuple[str, str]
    ) -> Iterator[tuple[Axes, pd.DataFrame]]:
        groups = list(tables[name].groupby(by, sort=False))
        figures[name], grid = panels(len(groups) // columns, columns, size=size)
        figures[name].supxlabel(labels[0])
        figures[name].supylabel(labels[1])
        for axes, (keys, rows) in zip(grid, groups, strict=True):
            axes.set_title(", ".join(key if isinstance(key, str) else f"pattern {key}" for key in keys), size="medium")
            yield axes, rows

    for axes, rows in facets("figure2", ["source"], 2, (5, 2.4), ("step", "value")):
        axes.plot(rows["step"], rows["value"], linewidth=0.8)
    for axes, rows in facets("figure3", ["source"], 2, (3.8, 3.8), ("node, by rising degree",) * 2):
        conceptors.adjacency(axes, rows["node"].to_numpy(), rows["other"].to_numpy(), UNITS)
    for axes, rows in facets("figure4", ["source"], 2, (5, 2.6), ("degree", "nodes")):
        axes.bar(rows["degree"], rows["nodes"], width=1)
    for axes, rows in facets("figure5", ["pattern"], 3, (3.3, 1.8), ("step", "value")):
        axes.plot(rows["step"], rows["value"], ".-")
    for axes, rows in facets("figure6", ["reservoir"], 2, (5, 2.8), ("threshold", _JAEGER)):
        axes.errorbar(rows["threshold"], rows["recall_jaeger"], rows["recall_jaeger_se"], marker="o", label="ours")
        axes.plot(rows["paper_threshold"].iloc[0], PAPER[rows["reservoir"].iloc[0]][0], "D", label="paper")
        axes.set_ylim(0)
    for axes, rows in facets("figure7", ["reservoir", "pattern"], 3, (3.6, 1.5), ("step", "value")):
        conceptors.reconstruction(axes, rows["target"].to_numpy(), rows["output"].to_numpy())
    for name in ("figure6", "figure7"):
        figures[name].legend(*figures[name].axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figures | {
        "figure8": _errors(tables["figure8"]),
        "figure9": _cue_and_recall(tables["figure9"]),
        "figure10": _load(tables["figure10"]),
    }


def _errors(table: pd.DataFrame) -> Figure:
    figure, (jaeger, exact) = panels(1, 2, size=(6.2, 4), sharey=True)
    groups = list(table.groupby("reservoir", sort=False))
    means = {name: mean for name, (mean, _) in PAPER.items()}
    for axes, metric, marks in ((jaeger, "recall_jaeger", means), (exact, "recall_exact", {})):
        conceptors.distributions(axes, {name: rows[metric].to_numpy() for name, rows in groups}, marks)
    jaeger.set(ylabel="NRMSE after recall", title="Jaeger's metric")
    exact.set(title="exact metric")
    return figure


def _cue_and_recall(table: pd.DataFrame) -> Figure:
    figure, grid = panels(1, 2, size=(4.6, 4.2), sharex=True, sharey=True)
    for axes, metric, title in zip(grid, ("jaeger", "exact"), ("Jaeger's metric", "exact metric"), strict=True):
        axes.loglog(table[f"cue_{metric}"], table[f"recall_{metric}"], ".")
        axes.plot([0.01, 2], [0.01, 2], color=GREY, linewidth=1)
        axes.set(xlabel="NRMSE after the cue", ylabel="NRMSE after recall", title=f"Lorenz reservoir, {title}")
    return figure


def _load(table: pd.DataFrame) -> Figure:
    figure, grid = panels(1, 2, size=(5.5, 4), sharey=True)
    for axes, stage, title in zip(grid, ("cue", "recall"), ("after the cue", "after recall"), strict=True):
        for name, rows in table.groupby("reservoir", sort=False):
            axes.errorbar(rows["load"], rows[f"{stage}_jaeger"], rows[f"{stage}_jaeger_se"], marker=".", label=name)
        axes.set(xscale="log", yscale="log", xlabel="patterns loaded", title=title)
    grid[0].set_ylabel(_JAEGER)
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure
