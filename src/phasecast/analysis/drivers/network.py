"""The tests of all pairs of channels."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from phasecast.analysis.drivers.clock import SharedClock
from phasecast.analysis.drivers.inference import CauseTests, links_to
from phasecast.analysis.drivers.panel import Panel
from phasecast.analysis.drivers.scales import best_scale
from phasecast.analysis.drivers.synchrony import simultaneous, synchronised
from phasecast.base.arrays import Mask
from phasecast.base.parallel import map_threads
from phasecast.base.progress import track


class PairTests(NamedTuple):
    table: pd.DataFrame  # a row for each ordered pair, with the channels by position
    clock: SharedClock  # with the seasons that were found
    in_step: Mask  # for each pair, whether it is too synchronised to tell
    together: Mask  # and otherwise whether its surprises go together
    determined: Mask  # for each channel, as in `CauseTests`
    closed: Mask


def all_links(panel: Panel, clock: SharedClock, level: float, n_jobs: int | None) -> PairTests:
    channels = range(panel.values.shape[1])
    signals, residuals = zip(*map_threads(lambda each: best_scale(panel, clock, each), channels, n_jobs), strict=True)
    scaled = np.column_stack([each.scaled for each in signals])
    clock = clock.with_seasons_of(scaled[panel.longest], np.column_stack(residuals)[panel.longest])
    with track("Testing links", len(channels)) as report:

        def tested(effect: int) -> CauseTests:
            tests = links_to(effect, panel, clock, signals)
            report(1)
            return tests

        links, surprises, determined, closed = zip(*map_threads(tested, channels, n_jobs), strict=True)
    lags = (panel.cells[:-1] + panel.cells[1:] - 1) // 2
    rows = [
        (cause, effect, link.sign, link.strength, lags[link.cell], link.p_value)
        for effect in channels
        for cause, link in links[effect].items()
    ]
    table = pd.DataFrame(rows, columns=["cause", "effect", "sign", "strength", "lag", "p_value"])
    improves = np.zeros((len(channels), len(channels)), bool)
    improves[table["cause"], table["effect"]] = table["p_value"] < level
    in_step = synchronised(panel, clock, signals, improves & ~np.array(closed))
    table["p_value"] = table["p_value"].mask(in_step[table["cause"], table["effect"]])
    together = simultaneous(np.column_stack(surprises)) & ~in_step
    return PairTests(table, clock, in_step, together, np.array(determined), np.array(closed))
