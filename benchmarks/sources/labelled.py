"""Records with anomalies, change points and classes, as their archives' authors labelled them.

Samples are rounded to single precision. Each source gives a dict of arrays for each of its records.
"""

import re
import zipfile

import numpy as np
import pandas as pd

from .downloads import Download, Source, github, member, numbers, outline

# fmt: off
# The numbers of the chosen records of the UCR anomaly archive, each with its period, which only the peer is told.
PERIODS = {
    113: 24, 114: 24, 115: 24, 116: 24, 117: 24, 118: 24, 132: 154, 133: 154, 134: 173, 135: 183, 136: 182,
    137: 183, 138: 183, 139: 183, 140: 179, 141: 173, 142: 152, 143: 167, 144: 175, 151: 49, 156: 98, 157: 98,
    158: 98, 159: 98, 160: 98, 163: 996, 164: 969, 165: 906, 166: 996, 182: 184, 183: 189, 195: 172, 196: 173,
    227: 232, 228: 44, 229: 128, 230: 41, 231: 238, 232: 238, 248: 24, 249: 24, 250: 24,
}
TSSB_NAMES = (
    "Adiac", "Beef", "BirdChicken", "Car", "ChlorineConcentration", "Coffee", "CricketX", "CricketZ",
    "DiatomSizeReduction", "DistalPhalanxTW", "ECG200", "EOGHorizontalSignal", "FaceAll", "FacesUCR", "Fish",
    "GunPoint", "Haptics", "InlineSkate", "ItalyPowerDemand", "Lightning2", "Mallat", "MedicalImages",
    "MiddlePhalanxOutlineAgeGroup", "MiddlePhalanxTW", "NonInvasiveFetalECGThorax1", "OSULeaf", "Plane",
    "ProximalPhalanxOutlineCorrect", "ShapeletSim", "SonyAIBORobotSurface1", "Strawberry", "Symbols",
    "ToeSegmentation1", "Trace", "UMD", "UWaveGestureLibraryX", "UWaveGestureLibraryZ", "Yoga",
)
# fmt: on
# The change points of CMU's subject 86, as the scripts of Time2State list them.
MOTIONS = {
    "amc_86_01": (588, 1200, 2006, 2530, 3282, 4048),
    "amc_86_03": (872, 1938, 2448, 3470, 4632, 5372, 6182, 7089),
    "amc_86_08": (1062, 1904, 2661, 3282, 3963, 4754, 5673, 6362, 7144, 8139),
    "amc_86_10": (2003, 3720, 4981, 5646, 6641),
    "amc_86_14": (671, 1913, 2931, 4134, 5051, 5628),
}
PUMP_RUNS = {
    "other/1": "96bb1831f5f3395a8f958e13f9f145cf14de2e52",
    "other/4": "96bb1831f5f3395a8f958e13f9f145cf14de2e52",
    "valve1/10": "96bb1831f5f3395a8f958e13f9f145cf14de2e52",
    "valve1/4": "23d276045b5123abcdec8873d6c24eab9586aeba",
    "valve2/2": "96bb1831f5f3395a8f958e13f9f145cf14de2e52",
}
CLASS_OUTLINES = {
    "ACSF1": "440ddf496fe113bb",
    "ECG200": "d3af05b922a87f3c",
    "ERing": "a6d7d6e862fedb7b",
    "Epilepsy": "d0a79cb42b60936e",
    "HouseTwenty": "b891c416b4970d49",
    "Lightning2": "e994042890315923",
    "MedicalImages": "281274e1abe3d83f",
    "PigCVP": "565c491ec874892d",
    "PowerCons": "20bb210445752fd2",
    "SonyAIBORobotSurface2": "1eb7b2ca22ae2b69",
    "ToeSegmentation1": "da0da14738cb0b65",
    "Trace": "c6566dce9a244cb2",
    "Worms": "bc9624179d24204f",
}


def ucr_anomalies(archive):
    """A file's name holds the end of its normal part, and the start and end of its anomaly."""
    records = {}
    with zipfile.ZipFile(archive) as files:
        for path in sorted(files.namelist()):
            named = re.search(r"/UCR_Anomaly_FullData/(\d+)_UCR_Anomaly_(.+)_(\d+)_(\d+)_(\d+)\.txt$", path)
            if named and int(named[1]) in PERIODS:
                marks = dict(zip(("train_end", "start", "end"), map(int, named.groups()[2:]), strict=True))
                x = numbers(files.read(path)).astype(np.float32)
                records[f"{named[1]}_{named[2]}"] = {"x": x, "period": PERIODS[int(named[1])], **marks}
    return records


def tssb(description, *paths):
    """A line of the description holds a name, a window and the change points."""
    lines = (line.split(",") for line in description.read_text().splitlines())
    points = {f"tssb_{name}": np.array(marks, int) for name, _, *marks in lines}
    return {path.stem: {"x": np.loadtxt(path, ndmin=2).astype(np.float32), "cps": points[path.stem]} for path in paths}


def motions(*paths):
    return {
        f"mocap_{path.stem}": {"x": np.loadtxt(path).astype(np.float32), "cps": np.array(MOTIONS[path.stem])}
        for path in paths
    }


def pump_runs(*paths):
    """A regime changes where the label of a fault starts or ends."""
    records = {}
    for path in paths:
        table = pd.read_csv(path, sep=";")
        x = np.ascontiguousarray(table.drop(columns=["datetime", "anomaly", "changepoint"]), np.float32)
        records[path.stem] = {"x": x, "cps": 1 + np.flatnonzero(np.diff(table["anomaly"]))}
    return records


def read_ts(text: str) -> tuple[list[np.ndarray], np.ndarray]:
    """The series of a .ts file, each of shape (samples, channels), and their labels."""
    lines = [line.strip().split(":") for line in text.splitlines() if line.strip() and line[0] not in "#@%"]
    series = [np.array([channel.split(",") for channel in line[:-1]], float).T for line in lines]
    return series, np.array([line[-1] for line in lines])


def classes(archive):
    """The official split. Labels become numbers."""
    texts = (member(archive, f"{archive.stem}_{part}.ts").decode("latin-1") for part in ("TRAIN", "TEST"))
    (train, known), (test, unknown) = map(read_ts, texts)
    labels = np.split(np.unique(np.r_[known, unknown], return_inverse=True)[1], [len(known)])
    return {"X_train": np.float32(train), "y_train": labels[0], "X_test": np.float32(test), "y_test": labels[1]}


def samples_outline(record):
    return outline({name: record[name] for name in ("X_train", "X_test")})


def from_tssb(name):
    commit = "5668c44d0f9e83876674aa9ca70e5f31faa95f7a"
    return github(
        "ermshaua/time-series-segmentation-benchmark", commit, f"tssb/datasets/{name}.txt", f"tssb_{name}.txt"
    )


def from_motion_capture(name):
    return github("ayoubelkbadi/E2Usd", "b3b9982fff3b2936ea4003cda4a23c0b69cc9e9f", f"data/MoCap/4d/{name}.4d")


def from_skab(run):
    return github("waico/SKAB", PUMP_RUNS[run], f"data/{run}.csv", f"skab_{run.replace('/', '_')}.csv")


def zipped(site, name):
    return (Download(f"{name}.zip", f"{site}/{name}.zip"),)


# Wu and Keogh 2021
ANOMALIES = Source(
    zipped("https://www.cs.ucr.edu/~eamonn/time_series_data_2018", "UCR_TimeSeriesAnomalyDatasets2021"),
    ucr_anomalies,
    "d0948e0163860195",
)
SEGMENTS = (
    Source(tuple(map(from_tssb, ("desc", *TSSB_NAMES))), tssb, "21c7e5d9db3e4ee9"),  # Ermshaus, Schäfer and Leser
    Source(tuple(map(from_motion_capture, MOTIONS)), motions, "3c04a441713cc40a"),
    Source(tuple(map(from_skab, PUMP_RUNS)), pump_runs, "c140b52567333bf8"),  # Katser and Kozitsin
)
# The UCR (Dau and others 2018) and UEA (Bagnall and others 2018) archives
CLASSES = {
    name: Source(zipped("https://timeseriesclassification.com/aeon-toolkit", name), classes, expected, samples_outline)
    for name, expected in CLASS_OUTLINES.items()
}
