"""In words: what the tests of drivers found, allowed for, left out and cannot tell."""

from collections.abc import Hashable, Iterable, Sequence

import pandas as pd

from phasecast.analysis.drivers.panel import Panel
from phasecast.forecast.screening.outliers import outlier_note
from phasecast.plots.names import signal_name

_NAMED = 3

Pair = tuple[Hashable, Hashable]


def finding(pairs: pd.DataFrame, level: float) -> str:
    if links := named_pairs(pairs[pairs["q_value"] < level]):
        return (
            f"{'One link was' if len(links) == 1 else f'{len(links):,} links were'} found: {_listed(links, 'drives')}."
        )
    if pairs["p_value"].isna().all():
        return "The channels are too synchronised to tell which drives which."
    return "No channel was found to drive another."


def pair_notes(pairs: pd.DataFrame, level: float, synchronised: Sequence[Pair], together: Sequence[Pair]) -> list[str]:
    doubtful = named_pairs(pairs[(pairs["p_value"] < level) & (pairs["q_value"] >= level)])
    notes = [
        (doubtful, "drives", "Weaker evidence, which among so many pairs may be chance: {}."),
        (synchronised, "and", "Too synchronised to tell which drives the other, or which drives a third: {}."),
        (
            together,
            "and",
            "These move together within one step: {}. Either one acts on the other faster than the sampling, or they "
            "have a common cause.",
        ),
    ]
    return [words.format(_listed(listed, verb)) for listed, verb, words in notes if listed]


def channel_notes(
    determined: Sequence[Hashable], closed: Sequence[Hashable], constant: Sequence[Hashable]
) -> list[str]:
    notes = [
        (
            determined,
            "Set by their own past or by a regular cycle, so a link that only shapes that cannot be ruled out: {}.",
        ),
        (closed, "Smooth, with a rate of change that a few channels explain, which are taken as their causes: {}."),
        (constant, "Constant, and left out: {}."),
    ]
    return [words.format(_some(list(map(signal_name, listed)), ", ")) for listed, words in notes if listed]


def method_notes(panel: Panel, periods: Sequence[float], outliers: int) -> list[str]:
    is_long = any(len(panel.times(each)) == panel.most_rows for each in range(panel.values.shape[1]))
    cycles = f" So were shared cycles of {' and '.join(f'{each:.4g}' for each in periods)} samples." * bool(periods)
    return [
        *[outlier_note(outliers)] * bool(outliers),
        *[f"The tests read {panel.most_rows:,} of the steps, chosen at random."] * is_long,
        f"Lags of up to {panel.cells[-1] - 1} samples were tested. Each effect's own past, the other channels and a "
        f"trend were allowed for.{cycles}",
        "A common cause that was not recorded cannot be seen, and may show as a link.",
    ]


def named_pairs(pairs: pd.DataFrame) -> list[Pair]:
    return list(zip(pairs["cause"], pairs["effect"], strict=True))


def _listed(pairs: Iterable[Pair], verb: str) -> str:
    return _some([f"{signal_name(first)} {verb} {signal_name(second)}" for first, second in pairs], "; ")


def _some(items: Sequence[str], joint: str) -> str:
    return joint.join([*items[:_NAMED], *[f"and {len(items) - _NAMED:,} more"] * (len(items) > _NAMED)])
