import json
import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from forecasters import cycle

import phasecast as pc
from phasecast.base import model_file


@pytest.fixture
def path(tmp_path):
    pc.ReservoirForecaster(20).fit(np.c_[cycle(200), cycle(205)[5:]]).save(tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, change, *, signed=False):
    arrays = dict(np.load(path))
    header = json.loads(arrays.pop("header").tobytes())
    change(header, arrays)
    if signed:
        header["sha256"] = model_file._digest(header["model"], arrays)
    with path.open("wb") as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def test_a_newer_file_asks_for_an_upgrade(path):
    rewrite(path, lambda header, _: header.update(version=model_file.FORMAT_VERSION + 1))
    with pytest.raises(pc.ModelFileError, match="newer phasecast"):
        pc.load(path)


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.99])
def test_a_truncated_file_is_refused(path, kept):
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(pc.ModelFileError, match="damaged"):
        pc.load(path)


def test_an_altered_value_is_refused(path):
    rewrite(path, lambda _, arrays: arrays["array2"].fill(0))
    with pytest.raises(pc.ModelFileError, match="checksum"):
        pc.load(path)


def test_no_array_can_be_cut_short_even_with_a_valid_checksum(path):
    original = path.read_bytes()
    for name in set(np.load(path)) - {"header"}:
        rewrite(path, lambda _, arrays, name=name: arrays.update({name: arrays[name][..., 1:]}), signed=True)
        with pytest.raises(pc.ModelFileError, match="damaged"):
            pc.load(path)
        path.write_bytes(original)


def test_opening_runs_no_code(path, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    rewrite(path, lambda _, arrays: arrays.update(array0=np.array([Trap()])))
    (tmp_path / "pickled").write_bytes(pickle.dumps(Trap()))
    np.savez(tmp_path / "foreign.npz", x=np.ones(3))
    for each in (path, tmp_path / "pickled", tmp_path / "foreign.npz"):
        with pytest.raises(pc.ModelFileError, match="not a phasecast model"):
            pc.load(each)
    assert not (tmp_path / "sprung").exists()


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def fill_the_disk(file, **arrays):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    before, model = path.read_bytes(), pc.load(path)
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match=r"No space left.*model"):
        model.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_class_can_be_renamed_and_rebuilt_without_a_new_format(tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "RECORD_TYPES", {})

    @model_file.storable("span", "low high")
    @dataclass
    class Span:
        low: float
        high: float

    model_file.write_model(Span(1.0, 3.0), tmp_path / "before")

    @model_file.storable("span", low="start", high="end")
    @dataclass
    class Range:
        end: float
        start: float
        cached: float = 0.0

    assert model_file.read_model(tmp_path / "before", None) == Range(3.0, 1.0)
    model_file.write_model(Range(3.0, 1.0, 9.0), tmp_path / "after")
    assert np.load(tmp_path / "after")["header"].tobytes() == np.load(tmp_path / "before")["header"].tobytes()


def test_a_field_that_is_unknown_or_missing_is_refused(path):
    original = path.read_bytes()
    rewrite(path, lambda header, _: header["model"]["fields"].update(later=1), signed=True)
    with pytest.raises(pc.ModelFileError, match="newer phasecast"):
        pc.load(path)
    path.write_bytes(original)
    rewrite(path, lambda header, _: header["model"]["fields"].pop("predictor"), signed=True)
    with pytest.raises(pc.ModelFileError, match="damaged"):
        pc.load(path)
