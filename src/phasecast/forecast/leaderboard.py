"""What a search tried, as a table and in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from phasecast.base.model_file import storable

COLUMNS = ["model", "family", "NRMSE", "valid steps", "weight"]


@storable("leaderboard", "objective rows options unread left_out")
@dataclass(frozen=True)
class Leaderboard:
    objective: str
    rows: Sequence[Sequence[str | float]]  # one of `COLUMNS` for each candidate, the best first
    options: Sequence[dict[str, Any] | None]  # for each, those with which its family's own forecaster fits it
    unread: int = 0  # early samples that the search did not read
    left_out: Sequence[str] = ()  # a note for each of the user's models that could not be fitted

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(list(self.rows), columns=COLUMNS)

    def by_family(self) -> pd.DataFrame:
        """The best candidate of each family, with the whole family's weight."""
        table = self.table().drop(columns="model")
        return table.assign(weight=table.groupby("family")["weight"].transform("sum")).drop_duplicates("family")

    def __str__(self) -> str:
        formats = {"NRMSE": "{:.3g}".format, "valid steps": "{:,.0f}".format, "weight": "{:.0%}".format}
        table = self.by_family().set_index("family").rename_axis(None).to_string(formatters=formats, col_space=8)
        goal = "the least error" if self.objective == "error" else "the longest valid time"
        heading = (
            f"Tried {len(self.rows)} models for {goal}. The best of each family, on the data that chose among them:"
        )
        return "\n  ".join([heading, *table.splitlines()])
