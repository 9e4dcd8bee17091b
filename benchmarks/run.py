"""Generates or downloads the data, runs phasecast, the baselines and the peers, and prints the README's table.

Each suite first prints its cases. What is finished is kept in the cache, so that a run resumes where it stopped.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import competitions
import drivers
import equations
import machines
import monitoring
import pandas as pd
import skill
from peer_runner import CHRONOS, CLASP, CROSS_MAPPING, ETS, MATRIX_PROFILE, NETWORK, PCMCI, SINDY, THETA
from sources.downloads import SourceError
from threadpoolctl import threadpool_limits
from workspace import Workspace

PUBLISHED = "best published"


class Score(NamedTuple):
    name: str
    higher_is_better: bool
    form: str = "{:#.3g}"

    def text(self, value: float) -> str:
        return self.form.format(value) if value < 100 else f"{value:,.0f}"


class Row(NamedTuple):
    data: str
    score: Score
    peers: tuple[str, ...]
    means: Callable[[Workspace], pd.Series]  # by method


def chaos(suite, data):
    return Row(data, Score("periods of valid forecast", True), (NETWORK.name,), partial(skill.run, suite))


def series(suite, data):
    return Row(data, Score("NRMSE", False), tuple(peer.name for peer in skill.PEERS[suite]), partial(skill.run, suite))


def driven(name, data):
    def means(workspace):
        scores = machines.run(machines.measured(workspace, [name]), workspace)
        scores[PUBLISHED] = 1  # the errors' unit
        return scores

    return Row(data, Score("RMSE over the best published", False), (PUBLISHED,), means)


ROWS = {
    "full": chaos("full", "12 chaotic systems, all coordinates"),
    "one": chaos("one", "the same, one coordinate"),
    "noisy": chaos("noisy", "one coordinate with 5% noise"),
    "beyond": chaos("beyond-full", "9 chaotic systems beyond polynomials"),
    "measured": series("measured", "12 measured signals"),
    "public": series("public", "16 economic and weather records"),
    "competitions": Row(
        "175 series of M3 and M4", Score("MASE", False), (CHRONOS.name, ETS.name, THETA.name), competitions.run
    ),
    "equations": Row(
        "10 polynomial laws, 5% noise",
        Score("error of the equations", False, "{:.2%}"),
        (SINDY.name,),
        lambda workspace: equations.run(workspace, 0.05).loc["polynomial"],
    ),
    "silverbox": driven("silverbox", "a driven oscillator, the Silverbox"),
    "wiener-hammerstein": driven("wiener_hammerstein", "a driven Wiener-Hammerstein circuit"),
    "tanks": driven("cascaded_tanks", "driven water tanks"),
    "drivers": Row(
        "60 simulated networks",
        Score("true links ranked above absent ones", True, "{:.0%}"),
        (CROSS_MAPPING.name, PCMCI.name),
        drivers.run,
    ),
    "anomalies": Row(
        "42 records with an anomaly",
        Score("anomalies found", True, "{:.0%}"),
        (MATRIX_PROFILE.name,),
        partial(monitoring.run, "anomaly"),
    ),
    "segments": Row(
        "48 records with regimes",
        Score("covering of the true segments", True, "{:.2f}"),
        (CLASP.name,),
        partial(monitoring.run, "segment"),
    ),
}


def cells(row: Row, means: pd.Series) -> list[str]:
    """The better of phasecast and the best peer is in bold. With a peer missing, neither is."""
    sign, scores = 1 if row.score.higher_is_better else -1, means.reindex(row.peers)
    ours, linear, naive = (row.score.text(means[name]) for name in ("phasecast", "linear", "naive"))
    peer = [f"{name} is missing" for name in scores.index[scores.isna()]]
    if scores.notna().any():
        best = (sign * scores).idxmax()
        theirs = row.score.text(scores[best])
        if not peer and ours != theirs:
            wins = sign * means["phasecast"] > sign * scores[best]
            ours, theirs = (f"**{ours}**", theirs) if wins else (ours, f"**{theirs}**")
        peer.insert(0, f"{theirs}, {best}")
    return [ours, "; ".join(peer), linear, naive]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS), metavar="SUITE", help="of %(choices)s")
    workspace, args = Workspace.parse(parser)
    table, faults = [["data", "score", "phasecast", "best peer", "linear", "naive"], ["---"] * 6], []
    for suite in args.only:
        row = ROWS[suite]
        print(f"\n== {suite}: {row.data}", flush=True)
        try:
            with threadpool_limits(1):
                scores = cells(row, row.means(workspace))
        except SourceError as error:
            scores = ["no data", "", "", ""]
            faults.append(f"{suite}: {error}")
        table.append([row.data, f"{row.score.name} {'↑' if row.score.higher_is_better else '↓'}", *scores])
    print("", *(f"| {' | '.join(line)} |" for line in table), sep="\n", flush=True)
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
