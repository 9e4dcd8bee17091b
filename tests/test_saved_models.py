import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from forecasters import cycle
from saved_models import FOLDER, fitted_models, output
from sklearn.base import clone
from threadpoolctl import threadpool_limits

import phasecast as pc
from phasecast.base import model_file

FILES = sorted(FOLDER.glob("*/*.npz"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_files_of_every_release_open_whole(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    found = output(pc.load(path))
    if path.stem == "memory" and path.parent.name != "version2":
        # It generates the same. Its network has grown, which changes the quota, and it finds a cue's phase anew.
        np.testing.assert_allclose(found[5:-1], expected[5:-1], atol=1e-3)
        found, expected = found[:5], expected[:5]
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_output_does_not_depend_on_the_number_of_blas_threads(path):
    with threadpool_limits(1):
        expected = output(pc.load(path))
    with threadpool_limits(2):
        assert output(pc.load(path)) == expected


def test_the_manual_states_every_record_and_each_is_in_a_saved_file():
    manual = (FOLDER.parent.parent / "docs" / "model-files.md").read_text("utf-8")
    stated = {
        kind: fields.split(", ") for kind, fields in re.findall(r"^\| `([^`]+)` \| ([a-z_, ]*?) ?\|$", manual, re.M)
    }
    pc.load(FILES[0])
    kinds = {re.sub(r"\w+Forecaster", "…Forecaster", kind): each for kind, each in model_file.RECORD_TYPES.items()}
    assert stated == {kind: list(each.attributes) or [""] for kind, each in kinds.items()}
    headers = "".join(np.load(path)["header"].tobytes().decode() for path in FILES)
    # A conceptor is stored only as part of a user's own objects.
    assert set(model_file.RECORD_TYPES) - set(re.findall(r'"kind": "(.*?)"', headers)) <= {"conceptor"}


@pytest.mark.parametrize("path", sorted(FOLDER.glob("version1/*.npz")), ids=lambda path: path.stem)
def test_a_migrated_model_is_saved_whole(path, tmp_path):
    old = pc.load(path)
    old.save(tmp_path / "new")
    new = pc.load(tmp_path / "new")
    assert output(new) == output(old)
    assert not isinstance(old, pc.Forecaster) or new.summary() == old.summary()


def test_a_migrated_model_has_paths_and_doubts_a_livelier_history():
    old = pc.load(FOLDER / "version1" / "last-value.npz")
    (lower, upper), paths = old.predict_interval(5), old.sample(5, 2000)
    assert np.mean((lower.to_numpy() < paths) & (paths < upper.to_numpy())) == pytest.approx(0.9, abs=0.03)
    assert np.ptp(old.predict_interval(1, history=10 * cycle(200))) > 5 * np.ptp(old.predict_interval(1))


def test_every_kind_gives_identical_output_in_a_new_process_and_after_transport(tmp_path):
    expected = {}
    for name, model in fitted_models():
        model.save(tmp_path / name)
        expected[name] = output(model)
        assert output(pickle.loads(pickle.dumps(model))) == expected[name]
        assert isinstance(model, pc.DynamicalModel) or repr(clone(model)) == repr(model)
    script = (
        "import json, pathlib, sys, phasecast, saved_models;"
        "paths = pathlib.Path(sys.argv[1]).iterdir();"
        "print(json.dumps({path.name: saved_models.output(phasecast.load(path)) for path in paths}))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path], cwd=Path(__file__).parent, capture_output=True, check=True
    )
    assert json.loads(done.stdout) == expected


def test_a_process_that_has_imported_nothing_else_opens_each_file():
    script = "import sys; from phasecast.loading import load; print(len([load(path) for path in sys.argv[1:]]))"
    assert int(subprocess.run([sys.executable, "-c", script, *FILES], capture_output=True, check=True).stdout) == len(
        FILES
    )
