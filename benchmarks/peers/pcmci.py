"""tigramite's PCMCI with partial correlation."""

from tigramite.data_processing import DataFrame
from tigramite.independence_tests.parcorr import ParCorr
from tigramite.pcmci import PCMCI

LAGS = 3


def run(x):
    """The p-value of each cause and effect, corrected for the lags."""
    result = PCMCI(DataFrame(x), ParCorr()).run_pcmci(tau_min=1, tau_max=LAGS, pc_alpha=0.2)
    return {"p": LAGS * result["p_matrix"][:, :, 1:].min(axis=2)}
