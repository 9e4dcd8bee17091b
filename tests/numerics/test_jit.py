import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import phasecast

CALLEE = "from phasecast.numerics.jit import kernel\n\n@kernel\ndef answer():\n    return {}\n"
CALLER = "from phasecast.callee import answer, kernel\n\n@kernel\ndef ask():\n    return answer()\n"


@pytest.fixture
def package(tmp_path):
    """The JIT decorator in a package of its own, with one kernel that calls another in a second file."""
    root = tmp_path / "phasecast"
    (root / "numerics").mkdir(parents=True)
    shutil.copy(Path(phasecast.__file__).parent / "numerics" / "jit.py", root / "numerics")
    for name, text in {"__init__": "", "callee": CALLEE.format(1), "caller": CALLER}.items():
        (root / f"{name}.py").write_text(text)
    return root


def ask(package, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    command = [sys.executable, "-B", "-c", "from phasecast.caller import ask; print(ask())"]
    done = subprocess.run(command, cwd=package.parent, env=environment, capture_output=True, text=True, check=True)
    return int(done.stdout), done.stderr.count("Compiling")


def test_compiles_once_and_again_when_a_callee_changes(package):
    assert ask(package) == (1, 1)
    assert ask(package) == (1, 0)
    (package / "callee.py").write_text(CALLEE.format(2))
    assert ask(package) == (2, 1)


def test_works_where_no_folder_is_writable(package):
    # Files in the folders' places stop even the superuser.
    blocked = package / "__pycache__"
    blocked.write_text("")
    assert ask(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (1, 1)
