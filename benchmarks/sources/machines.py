"""Three measured machines, in volts, with the official splits of nonlinearbenchmark.org.

A record maps "train" and the name of each test to an array with a row of inputs and a row of outputs.
"""

from io import BytesIO

import numpy as np
from scipy.io import loadmat

from .downloads import Download, Source, member, outline


def rows(file, *names):
    variables = loadmat(file)
    return np.array([variables[name].ravel() for name in names], float)


def silverbox(archive):
    """An electronic Duffing oscillator (Wigren and J. Schoukens 2013). The arrow passes the training range."""
    record = rows(BytesIO(member(archive, "SilverboxFiles/SNLS80mV.mat")), "V1", "V2")
    return {
        "train": record[:, 40_650:105_712],
        "multisine": record[:, 105_712:127_400],
        "arrow": record[:, 100:40_575],
        "arrow within range": record[:, 100:32_100],
    }


def wiener_hammerstein(path):
    """A diode between two filters (J. Schoukens, Suykens and Ljung 2009)."""
    record = rows(path, "uBenchMark", "yBenchMark")
    return {"train": record[:, 5200:105_200], "test": record[:, 105_200:184_000]}


def cascaded_tanks(archive):
    """Two water tanks that overflow (M. Schoukens and Noël 2017)."""
    file = BytesIO(member(archive, "CascadedTanksFiles/dataBenchmark.mat"))
    return dict(zip(("train", "test"), np.split(rows(file, "uEst", "yEst", "uVal", "yVal"), 2), strict=True))


SILVERBOX = Download(
    "SilverboxFiles.zip", "https://drive.google.com/uc?export=download&id=17iS-6oBUUgrmiAcrZoG9S5sOaljZnDSy"
)
WIENER_HAMMERSTEIN = Download(
    "WienerHammerBenchMark.mat",
    "https://people.kth.se/~hjalmars/ifac_tc11_benchmarks/2009_wienerhammerstein/WienerHammerBenchMark.mat",
)
TANKS = Download(
    "CascadedTanksFiles.zip",
    "https://data.4tu.nl/file/d4810b78-6cdd-48fe-8950-9bd601e5f47f/3b697e42-01a4-4979-a370-813a456c36f5",
)
MEASURED = {
    "silverbox": Source((SILVERBOX,), silverbox, "448607db0a5f83d2", outline),
    "wiener_hammerstein": Source((WIENER_HAMMERSTEIN,), wiener_hammerstein, "f5097a215332ad9a", outline),
    "cascaded_tanks": Source((TANKS,), cascaded_tanks, "fd484aa74a94c2a0", outline),
}
# The least RMSE in Champneys and others (arXiv 2405.10779) or, for the Silverbox, that quoted from arXiv 2503.14409.
BEST_PUBLISHED = {
    "silverbox": {"multisine": 0.289e-3, "arrow": 0.334e-3, "arrow within range": 0.257e-3},
    "wiener_hammerstein": {"test": 0.241e-3},
    "cascaded_tanks": {"test": 0.191},
}
