"""The scale on which a channel is to be forecast."""

import numpy as np

from phasecast.analysis.drivers.clock import SharedClock
from phasecast.analysis.drivers.panel import Panel
from phasecast.analysis.drivers.terms import ScaledChannel, fit_groups, own_terms, standardised
from phasecast.base.arrays import Array

_LEAST_VARIATION = 0.1  # of the mean: over a narrower range the logarithm is a straight line
_BRIEF_LAGS = 2


def best_scale(panel: Panel, clock: SharedClock, channel: int) -> tuple[ScaledChannel, Array]:
    """The channel on the scale, plain or logarithmic, on which its own past explains it best.

    Also what its last few values leave unexplained, with 0 at other times. More lags would hide a season in that.
    """
    times, values = panel.times(channel), panel.values[:, channel]
    options = {ScaledChannel(panel.filled(values - np.nanmean(values))): 0.0}
    if np.nanmin(values) >= 0 and _LEAST_VARIATION * np.nanmean(values) < 1:
        logs = np.log(values + (np.nanmin(values) == 0) * values[values > 0].min())
        filled, width = panel.filled(logs), np.nanstd(logs)
        # The Jacobian of the logarithm makes the two evidences comparable.
        options[ScaledChannel((filled - np.nanmean(logs)) / width, np.exp(filled))] = -(
            logs[times] + np.log(width)
        ).sum()
    courses = [standardised(each) for each in clock.terms(times)]

    def evidence(signal: ScaledChannel) -> float:
        groups = [*own_terms(panel, signal, times), *courses]
        return fit_groups(groups, signal.scaled[times]).log_evidence + options[signal]

    best, residuals = max(options, key=evidence) if len(options) > 1 else next(iter(options)), np.zeros(len(values))
    brief = Panel(panel.values, panel.edges, _BRIEF_LAGS, panel.seed)
    residuals[times] = fit_groups(own_terms(brief, best, times), best.scaled[times]).residuals
    return best, residuals
