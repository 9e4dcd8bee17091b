"""Each parser, on a small made-up file of its publisher's form."""

import gzip
import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
import rdata
from numpy.testing import assert_array_equal, assert_equal
from scipy.io import savemat
from sources import competitions, labelled, machines, odebench, signals


@pytest.fixture
def write(tmp_path):
    """Text, bytes, or a dict of the members of a zip archive."""

    def write(name, content):
        path = tmp_path / name
        if isinstance(content, dict):
            with zipfile.ZipFile(path, "w") as archive:
                for each in content.items():
                    archive.writestr(*each)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def mat(**variables):
    savemat(file := io.BytesIO(), variables)
    return file.getvalue()


CARBON_DIOXIDE = """# A comment, with a comma
year,month,day,decimal,average,ndays,1 year ago,10 years ago,increase since 1800
1984,4,22,1984.3074,-999.99,0,300.00,-999.99,-999.99
1984,4,29,1984.3265,301.00,5,300.00,-999.99,20.00
1984,5,6,1984.3456,-999.99,0,300.00,-999.99,-999.99
1984,5,13,1984.3648,302.00,6,300.00,-999.99,21.00
"""
SIGNALS = {
    "sunspots_monthly": ("1800;01;1800.042;  12.5; -1.0;   -1;1\n1800;02;1800.123;   0.0; -1.0;   -1;1\n", [12.5, 0]),
    "chua_circuit": ("0.123456789012345\n-2.5\n", [0.123456789, -2.5]),
    "ecg_mitbih100": ("0.100\n" * 5 + "-0.200\n" * 12_000, [-0.2] * 12_000),
    "tide_hourly": ("    0 1998  1  1  0.0000     1.100 0\n 3600 1998  1  1  1.0000     1.250 1\n", [1.1, 1.25]),
    "santafe_b_breath": ("% Pages 1–2\n%\n" + "70.5 800 700 \n" * 12_000 + "70.5 900 700 \n", [800] * 12_000),
    "co2_weekly": (CARBON_DIOXIDE, [301, 301.5, 302]),
    "speech_vowel": ("# A header\n\n" + "".join(f"0.1  {n}\n" for n in range(14_600)), range(9604, 14_572)),
    "geyser_temp": (gzip.compress(b"1.5e+00\n-2.5e-01\n"), [1.5, -0.25]),
}


@pytest.mark.parametrize("name", SIGNALS)
def test_a_signal(name, write):
    content, values = SIGNALS[name]
    assert signals.DOWNLOADED[name].parse(write("file", content)).tolist() == list(values)


def test_measles_is_bostons_longest_run(tmp_path):
    cities = pd.Categorical(["BALTIMORE"] * 5 + ["BOSTON"] * 7)
    table = pd.DataFrame({"cases": [9, 9, 9, 9, 9, 1, np.nan, 2, 3, 4, np.nan, 5], "loc": cities})
    rdata.write_rda(tmp_path / "dalziel.rda", {"dalziel": table})
    assert signals.DOWNLOADED["measles_biweekly"].parse(tmp_path / "dalziel.rda").tolist() == [2, 3, 4]


def test_pelts(write):
    columns = signals.PELTS.parse(write("file", "# A comment\nYear, Lynx, Hare\n1900, 1.0, 2.5\n1901, 3.0, 4.5"))
    assert pd.DataFrame(columns).to_dict("list") == {"Year": [1900, 1901], "Lynx": [1, 3], "Hare": [2.5, 4.5]}


def test_an_m4_series_ends_with_its_test(write):
    train = write("train", '"V1","V2","V3","V4"\n"H1","7","8","9"\n"H2","1","2.5",\n')
    test = write("test", '"V1","V2"\n"H1","6"\n"H2","3"\n')
    assert_equal(competitions.m4_hourly(train, test, [2]), {"H2": [1, 2.5, 3]})


def spans(record):
    """The first and last sample of each part, where the input counts the samples and the output is its negative."""
    for inputs, outputs in record.values():
        assert_array_equal(outputs, -inputs)
    return {name: (inputs[0], inputs[-1]) for name, (inputs, _) in record.items()}


def test_the_silverboxs_splits(write):
    count = np.arange(131_072)[None]
    archive = write("file", {"SilverboxFiles/SNLS80mV.mat": mat(V1=count, V2=-count)})
    assert spans(machines.silverbox(archive)) == {
        "train": (40_650, 105_711),
        "multisine": (105_712, 127_399),
        "arrow": (100, 40_574),
        "arrow within range": (100, 32_099),
    }


def test_the_wiener_hammerstein_splits(write):
    count = np.arange(188_000)[:, None]
    record = machines.wiener_hammerstein(write("file.mat", mat(uBenchMark=count, yBenchMark=-count, fs=51_200)))
    assert spans(record) == {"train": (5200, 105_199), "test": (105_200, 183_999)}


def test_the_tanks_splits(write):
    first, second = np.arange(6).reshape(2, 3, 1)
    file = mat(uEst=first, yEst=-first, uVal=second, yVal=-second, Ts=4)
    record = machines.cascaded_tanks(write("file", {"CascadedTanksFiles/dataBenchmark.mat": file}))
    assert spans(record) == {"train": (0, 2), "test": (3, 5)}


def test_half_of_odebench(write):
    entry = {"eq_description": "decay", "substituted": [["-2*x_0"]], "init": [[1], [2]], "solutions": []}
    found = odebench.systems(write("file", json.dumps([{"id": number, **entry} for number in (1, 2, 63)])))
    assert found == {1: {"name": "decay", "equations": ["-2*x_0"], "starts": [[1], [2]]}}


def test_only_the_chosen_anomalies_are_read(write):
    folder = "AnomalyDatasets_2021/FilesAreInHere/UCR_Anomaly_FullData"
    files = {
        f"{folder}/001_UCR_Anomaly_Other_1_2_3.txt": "no numbers",
        f"{folder}/113_UCR_Anomaly_Air1_2_3_4.txt": "  1.5e+00\r\n  -2.0e+00\r\n",
        f"{folder}/250_UCR_Anomaly_Walk_5_6_7.txt": "  3.0e+00  4.0e+00",
        "AnomalyDatasets_2021/slides.pdf": "",
    }
    expected = {
        "113_Air1": {"x": [1.5, -2], "period": 24, "train_end": 2, "start": 3, "end": 4},
        "250_Walk": {"x": [3, 4], "period": 24, "train_end": 5, "start": 6, "end": 7},
    }
    assert_equal(labelled.ucr_anomalies(write("file", files)), expected)


def test_tssb_has_records_without_change_points(write):
    description = write("desc", "Even,10\nOther,10,5\nSplit,20,1,2")
    found = labelled.tssb(description, write("tssb_Even.txt", "0.5\n1\n"), write("tssb_Split.txt", "1\n2\n3\n"))
    expected = {"tssb_Even": {"x": [[0.5], [1]], "cps": []}, "tssb_Split": {"x": [[1], [2], [3]], "cps": [1, 2]}}
    assert_equal(found, expected)


def test_motion_capture(write):
    found = labelled.motions(write("amc_86_10.4d", "-1.5 2 3 4\n5 6 7 8\n"))
    assert_equal(
        found, {"mocap_amc_86_10": {"x": [[-1.5, 2, 3, 4], [5, 6, 7, 8]], "cps": labelled.MOTIONS["amc_86_10"]}}
    )


def test_a_pumps_regimes_follow_its_fault(write):
    rows = "".join(f"2020-03-01 12:00:0{n};{n};0.5;{fault};0.0\n" for n, fault in enumerate([0.0, 1.0, 1.0, 0.0]))
    found = labelled.pump_runs(write("skab_run.csv", "datetime;Current;Pressure;anomaly;changepoint\n" + rows))
    assert_equal(found, {"skab_run": {"x": [[0, 0.5], [1, 0.5], [2, 0.5], [3, 0.5]], "cps": [1, 3]}})


def test_classes_are_numbered_alike_in_both_parts(write):
    header = "# A comment\r\n@problemName Moves\r\n@classLabel true run walk\r\n@data\r\n"
    files = {
        "Moves_TRAIN.ts": header + "1,2,3:4,5,6:walk\r\n0,0,0:1,1,1:run\r\n",
        "Moves_TEST.ts": header + "7,8,9:0,0,0:walk\r\n",
    }
    found = labelled.classes(write("Moves.zip", files))
    assert found["X_train"][0].tolist() == [[1, 4], [2, 5], [3, 6]]
    assert found["X_test"].shape == (1, 3, 2)
    assert (found["y_train"].tolist(), found["y_test"].tolist()) == ([1, 0], [1])
