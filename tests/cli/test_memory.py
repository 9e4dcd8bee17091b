import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import phasecast as pc

STEPS = np.arange(700)
WAVES = {"fast": np.sin(STEPS / 1.4), "=slow": 3 + np.sin(STEPS / 5)}


def write(path, values):
    pd.DataFrame({"volts": values}).to_csv(path, index=False)
    return path


@pytest.fixture
def memory(cli, tmp_path):
    for name, wave in WAVES.items():
        run = cli("memory", "add", tmp_path / "m", write(tmp_path / "wave.csv", wave[:600]), "--name", name)
        assert "waveform repeats" in run.err
    return tmp_path / "m"


def test_list_generate_and_recall(cli, memory, tmp_path):
    assert cli("memory", "list", memory).table()["name"].tolist() == ["fast", "'=slow"]
    generated = cli("memory", "generate", memory, "=slow", "--steps", 100).table()
    assert generated.columns.tolist() == ["step", "volts"]
    assert_allclose(generated["volts"], WAVES["=slow"][600:], atol=0.02)
    morph = cli("memory", "generate", memory, "fast=0.1", "=slow=0.9", "--steps", 1000).table()
    assert morph["volts"].mean() == pytest.approx(2.7, abs=0.2)
    recalled = cli("memory", "recall", memory, write(tmp_path / "cue.csv", WAVES["fast"][:130]), "--steps", 9).table()
    assert_allclose(recalled["volts"], WAVES["fast"][130:139], atol=0.02)


def test_recognize_over_time(cli, memory, tmp_path):
    recording = write(tmp_path / "long.csv", np.concatenate([*WAVES.values(), pc.systems.white_noise(700)]))
    found = cli("memory", "recognize", memory, recording, "--window", 350).table()
    assert found["pattern"].tolist() == ["fast", "fast", "'=slow", "'=slow", "unknown", "unknown"]
    assert np.diff(found["start"]).tolist() == [350] * 5


def test_refusals_leave_the_file_alone(cli, memory, tmp_path):
    before, noise = memory.read_bytes(), write(tmp_path / "noise.csv", pc.systems.white_noise(500))
    assert cli("memory", "add", memory, noise, "--name", "noise").refused("cannot regenerate", "unchanged")
    assert cli("memory", "add", memory, noise, "--name", "fast").refused("already holds")
    assert cli("memory", "add", memory, noise, "--name", "unknown").refused("another name")
    assert cli("memory", "add", memory, noise, "--name", "x", "--units", 200).refused("--units 500")
    assert cli("memory", "add", noise, memory, "--name", "x").refused("not a phasecast model")
    assert cli("memory", "generate", memory, "fast=much", "--steps", 5).refused("must be a number")
    assert cli("memory", "generate", memory, "--steps", 5).refused("'fast'")
    assert cli("memory", "generate", memory, "fast", "--steps", 5, "-o", memory).refused("also an input")
    assert cli("memory", "list", tmp_path / "absent").refused("absent")
    assert memory.read_bytes() == before


def test_patterns_that_are_added_at_once_are_all_stored(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "m")
    processes = []
    for period, memory in zip((7, 11, 17), ("m", "m", "link"), strict=True):
        wave = write(tmp_path / f"{period}.csv", np.sin(STEPS / period))
        command = "memory", "add", tmp_path / memory, wave, "--name", f"wave {period}"
        processes.append(subprocess.Popen([sys.executable, "-m", "phasecast", *command]))
    assert [process.wait(timeout=200) for process in processes] == [0, 0, 0]
    assert set(pc.load(tmp_path / "m").names) == {"wave 7", "wave 11", "wave 17"}
