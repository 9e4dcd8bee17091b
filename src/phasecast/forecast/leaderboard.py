"""The models that a search tried, as a table and in words."""

from collections.abc import Sequence

import pandas as pd

# A row for each model, the best first: its name, family, error, valid steps and weight.
Standings = Sequence[Sequence[str | float]]


def leaderboard(standings: Standings) -> pd.DataFrame:
    return pd.DataFrame(list(standings), columns=["model", "family", "NRMSE", "valid steps", "weight"])


def describe_search(standings: Standings, objective: str) -> str:
    board = leaderboard(standings)
    best = board.drop_duplicates("family").set_index("family")
    best["weight"] = board.groupby("family")["weight"].sum()
    formats = {"NRMSE": "{:.3g}".format, "valid steps": "{:,.0f}".format, "weight": "{:.0%}".format}
    table = best.drop(columns="model").rename_axis(None).to_string(formatters=formats, col_space=8)
    goal = "the least error" if objective == "error" else "the longest valid time"
    heading = f"Tried {len(board)} models for {goal}. The best of each family, on the data that chose among them:"
    return "\n  ".join([heading, *table.splitlines()])
