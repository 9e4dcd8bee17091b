"""What is kept between runs, and what makes it stale."""

import shutil
from types import SimpleNamespace

import numpy as np
import peer_runner
import pytest
import workspace
from peer_runner import Peer

ADDER = Peer("adder", "adder", ("pytest",))


@pytest.fixture
def peer_file(tmp_path, monkeypatch):
    shutil.copy(peer_runner.HERE / "peer_worker.py", tmp_path)
    monkeypatch.setattr(peer_runner, "HERE", tmp_path)
    (tmp_path / "peers").mkdir()
    (path := tmp_path / "peers" / "adder.py").write_text("def run(x): return {'sum': x + 1}")
    return path


def test_a_peer_runs_again_only_for_other_data_code_or_versions(peer_file, tmp_path, monkeypatch, capsys):
    def run(*values):
        results = peer_runner.results(ADDER, {x: {"x": x} for x in values}, tmp_path / "kept", [])
        return [each["sum"] for each in results.values()], capsys.readouterr().out.partition(": ")[2].strip()

    assert run(1) == ([2], "0 kept, 1 to run")
    assert run(1, 5) == ([2, 6], "1 kept, 1 to run")
    peer_file.write_text("def run(x): return {'sum': x + 100}")
    assert run(1) == ([101], "0 kept, 1 to run")
    monkeypatch.setattr(peer_runner, "installed", lambda *_: "pytest 0.1")
    assert run(1) == ([101], "0 kept, 1 to run")


@pytest.mark.parametrize(("libraries", "cause"), [(("no-such-library",), "it needs"), (("pytest",), "it stopped")])
def test_a_peer_that_cannot_run_is_called_missing(peer_file, tmp_path, capsys, libraries, cause):
    assert peer_runner.results(Peer("adder", "adder", libraries), {"a": {"x": "text"}}, tmp_path / "kept", []) == {}
    assert f"adder is missing: {cause}" in capsys.readouterr().out


@pytest.mark.parametrize("changed", ["library/deep/model.py", "scripts/skill.py"])
def test_own_scores_are_kept_until_the_code_or_the_data_changes(tmp_path, monkeypatch, changed):
    (path := tmp_path / changed).parent.mkdir(parents=True)
    path.write_text("UNITS = 1")
    monkeypatch.setattr(workspace, "phasecast", SimpleNamespace(__file__=tmp_path / "library" / "__init__.py"))
    monkeypatch.setattr(workspace, "HERE", tmp_path / "scripts")
    calls = []

    def score(values):
        calls.append(values)
        return len(calls)

    def run(values):
        return workspace.Workspace(tmp_path / "cache").kept(score)(values)

    assert [run(np.zeros(3)), run(np.zeros(3)), run(np.ones(3))] == [1, 1, 2]
    path.write_text("UNITS = 2")
    assert run(np.zeros(3)) == 3
