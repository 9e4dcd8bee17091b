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


def ask(package, before="", **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    command = [sys.executable, "-B", "-c", f"{before}\nfrom phasecast.caller import ask; print(ask())"]
    done = subprocess.run(command, cwd=package.parent, env=environment, capture_output=True, text=True, check=True)
    return int(done.stdout), done.stderr.lower().count("compil")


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


def test_a_damaged_cache_is_compiled_again_and_replaced(package):
    ask(package)
    for suffix, share in [("nbi", 0), ("nbi", 0.5), ("nbc", 0), ("nbc", 0.5)]:
        for path in package.rglob(f"*.{suffix}"):
            os.truncate(path, int(share * path.stat().st_size))
        assert ask(package) == (1, 1)
    assert ask(package) == (1, 0)


def test_old_code_is_not_loaded_after_new_code_could_not_be_saved(package):
    ask(package)
    (package / "callee.py").write_text(CALLEE.format(2))
    full_disk = "import numba.core.caching as c; c.IndexDataCacheFile._save_data = lambda *_: open('')"
    assert ask(package, full_disk) == (2, 1)
    assert ask(package) == (2, 1)


def test_nothing_is_cached_if_numbas_private_parts_have_moved(package):
    moved = "import numba.core.caching as c; c.IndexDataCacheFile.__init__ = lambda *_, **__: None"
    assert ask(package, moved) == (1, 1)
    assert not list(package.rglob("*.nbi"))
