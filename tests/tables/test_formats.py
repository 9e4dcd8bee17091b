import gzip
import json

import edfio
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray
from scipy import sparse
from scipy.io import savemat, wavfile

from phasecast import InputError, read_series
from phasecast.tables import sources

X = (1000 * np.sin(np.arange(400) / 7)).round()
DAYS = pd.date_range("2001-01-01", periods=400, name="date")


def assert_sampled(frame, name, rate, values=X):
    assert list(frame) == [name]
    np.testing.assert_allclose(frame[name], values, atol=0.05)
    np.testing.assert_allclose(frame.index, np.arange(len(values)) / rate)


def test_wav(tmp_path):
    clipped = np.append(X[:-1], 32767)
    wavfile.write(tmp_path / "a.wav", 8000, np.column_stack([X, clipped]).astype(np.int16))
    assert_sampled(read_series(tmp_path / "a.wav", 2), "channel 2", 8000, clipped)
    with pytest.raises(InputError, match="'channel 1', 'channel 2'"):
        read_series(tmp_path / "a.wav")


def test_edf_signals_have_their_own_rates(tmp_path):
    fast = edfio.EdfSignal(X, 100, label="EEG Fz", physical_dimension="uV")
    edfio.Edf([fast, edfio.EdfSignal(X[:40], 10, label="Resp")]).write(tmp_path / "a.edf")
    frame = read_series(tmp_path / "a.edf", "EEG Fz")
    assert_sampled(frame, "EEG Fz", 100)
    assert frame.attrs["units"] == {"EEG Fz": "uV"}
    assert_sampled(read_series(tmp_path / "a.edf", "Resp"), "Resp", 10, X[:40])
    with pytest.raises(InputError, match="differ in length or rate"):
        read_series(tmp_path / "a.edf")


@pytest.mark.parametrize(
    ("variables", "column", "name", "rate"),
    [
        ({"x": X}, None, "x", 1),
        ({"x": X[:, None], "Fs": 250, "gains": [1, 2, 3]}, None, "x", 250),
        ({"x": X, "links": sparse.eye(3), "cube": np.ones((2, 2, 2))}, None, "x", 1),
        ({"trial": np.array([X[:300], X, "a note"], object), "Ts": 0.5}, "trial 2", "trial 2", 2),
        ({"x": X, "t": np.arange(400) / 50}, None, "x", 50),
        ({"run": {"dt": 0.1, "x": X}}, None, "x", 10),
        ({"val": np.vstack([-X, X]), "fs": 360}, "val 2", "val 2", 360),
        ({"eeg": {"data": np.vstack([-X, X]), "label": np.array(["Cz", "Pz"], object), "srate": 128}}, "Pz", "Pz", 128),
    ],
)
def test_matlab(tmp_path, variables, column, name, rate):
    savemat(tmp_path / "a.mat", variables)
    assert_sampled(read_series(tmp_path / "a.mat", column), name, rate)


def test_hdf5(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("run1/volts", data=X).attrs.update(units="mV", sampling_rate=2000.0)
        file.create_dataset("run2/volts", data=-X[:300]).parent.attrs["dt"] = 0.5
        file["log"] = np.rec.fromarrays([np.arange(100) / 4, X[:100]], names="time,load")
        file["elsewhere"] = h5py.ExternalLink("other.h5", "/x")
    frame = read_series(tmp_path / "a.h5", "run1/volts")
    assert_sampled(frame, "run1/volts", 2000)
    assert frame.attrs["units"] == {"run1/volts": "mV"}
    assert_sampled(read_series(tmp_path / "a.h5", "/run2/volts"), "/run2/volts", 2, -X[:300])
    assert_sampled(read_series(tmp_path / "a.h5", "load"), "load", 4, X[:100])
    with pytest.raises(InputError, match="each named"):
        read_series(tmp_path / "a.h5", "volts")


@pytest.mark.parametrize("engine", ["scipy", "h5netcdf"])
def test_netcdf(tmp_path, engine):
    values = np.where(np.arange(400) == 9, np.nan, X / 10)
    variable = xarray.DataArray(values[:, None], {"time": DAYS.to_numpy(), "lat": [52.0]}, attrs={"units": "K"})
    packing = {"tas": {"dtype": "int16", "scale_factor": 0.1, "_FillValue": -5000}}
    variable.to_dataset(name="tas").to_netcdf(tmp_path / "a.nc", engine=engine, encoding=packing)
    frame = read_series(tmp_path / "a.nc")
    np.testing.assert_allclose(frame["tas"], values, atol=1e-4)
    assert (list(frame.index), frame.attrs["units"]) == (list(DAYS), {"tas": "K"})


def test_a_field_needs_a_place(tmp_path):
    xarray.Dataset({"sst": (("time", "lat", "lon"), X.reshape(100, 2, 2))}).to_netcdf(tmp_path / "a.nc", engine="scipy")
    with pytest.raises(InputError, match="Select a place"):
        read_series(tmp_path / "a.nc")


FRAME = pd.DataFrame({"x": X}, DAYS)
RECORDS = [{"date": f"{day:%Y-%m-%d}", "x": value} for day, value in zip(DAYS, X, strict=True)]
MILLISECONDS = FRAME.set_axis(DAYS.as_unit("ms").asi8)
JSON = {
    "records": json.dumps(RECORDS),
    "lines": "\n".join(map(json.dumps, RECORDS)),
    "an answer": json.dumps({"meta": {"count": 400}, "result": {"observations": RECORDS[::-1]}}, indent=1),
    "a date of issue": json.dumps([{"issued": "2024-01-01"} | record for record in RECORDS]),
    "lists": json.dumps({"daily": {"time": [r["date"] for r in RECORDS], "x": list(X)}, "elevation": 38}),
    "rows": json.dumps([["date", "x"], *([r["date"], str(r["x"])] for r in RECORDS)]),
    "pairs": json.dumps({"prices": MILLISECONDS.reset_index().to_numpy().tolist()}),
    "keys": json.dumps({"series": {r["date"]: {"close": str(r["x"])} for r in RECORDS}}),
    **{orient: MILLISECONDS.to_json(orient=orient) for orient in ("columns", "index", "split")},
    "a schema": FRAME.to_json(orient="table"),
}


@pytest.mark.parametrize("form", JSON)
def test_json(save, form):
    frame = read_series(save(gzip.compress(JSON[form].encode())))
    np.testing.assert_array_equal(frame.iloc[:, 0], X)
    assert list(frame.index) == list(DAYS)


def test_parquet_with_arrow_times(tmp_path):
    FRAME.set_axis(DAYS.astype("timestamp[us][pyarrow]")).to_parquet(tmp_path / "a.parquet")
    assert list(read_series(tmp_path / "a.parquet").index) == list(DAYS)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    h5py.File(tmp_path / "a.h5", "w").close()
    monkeypatch.setattr(sources, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r'phasecast\[hdf5\].*pip install ".\[hdf5\]"'):
        read_series(tmp_path / "a.h5")


@pytest.mark.parametrize("start", [b"RIFF\0\0\0\0WAVE", b"\x89HDF\r\n", b"CDF\1", b"MATLAB 5.0"])
def test_a_damaged_file_is_named(save, start):
    with pytest.raises(InputError, match="cannot be opened"):
        read_series(save(start + b"and no more"))
