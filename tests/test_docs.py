"""Every example in the manual runs as written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import phasecast as pc

ROOT = Path(__file__).parent.parent
PAGES = {
    page.name: re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return tmp_path


def run_shell_line(line, cli):
    """A plain command runs in this process, which spares the seconds that a new one takes to start."""
    if re.fullmatch(r"phasecast [\w ./=-]+", line):
        run = cli(*line.split()[1:])
        assert run.status == 0, run.err
    else:
        done = subprocess.run(["bash", "-eo", "pipefail", "-c", line], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [name for name, blocks in PAGES.items() if blocks])
def test_a_pages_examples_run_in_order(page, folder, cli):
    names = {}
    for language, code in PAGES[page]:
        if language == "python":
            exec(compile(code, page, "exec"), names)
        else:
            for line in code.replace("\\\n", "").splitlines():
                run_shell_line(line, cli)


def test_the_readmes_picture_can_be_drawn(folder):
    subprocess.run([sys.executable, "examples/lorenz_picture.py"], check=True)
    assert (folder / "lorenz.png").read_bytes().startswith(b"\x89PNG")


def test_the_api_page_names_every_export():
    words = set(re.findall(r"`(\w+)", (ROOT / "docs" / "api.md").read_text("utf-8")))
    assert set(pc.__all__) - words == set()
