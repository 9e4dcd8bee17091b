"""Every example in the manual runs as written, and the findings that it states are those that the code gives."""

import inspect
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import phasecast as pc

ROOT = Path(__file__).parent.parent
TEXTS = {page.name: page.read_text("utf-8") for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
BLOCKS = {name: re.findall(r"^```(python|sh)\n(.*?)^```", text, re.M | re.S) for name, text in TEXTS.items()}
WITH_FINDINGS = ("tutorial.md", "gallery.md", "concepts.md")


@pytest.fixture
def run_page(tmp_path, monkeypatch, cli):
    """Runs a page's blocks in order, and gives the variables that they leave and what the commands printed."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    def run(page):
        variables, printed = {}, ""
        for language, code in BLOCKS[page]:
            if language == "python":
                exec(compile(code, page, "exec"), variables)
            else:
                printed += "".join(run_shell_line(line, cli) for line in code.replace("\\\n", "").splitlines())
        return variables, printed

    return run


@pytest.fixture
def pictures():
    return runpy.run_path(ROOT / "examples" / "pictures.py")


def run_shell_line(line, cli):
    """A plain command runs in this process, which spares the seconds that a new one takes to start."""
    if re.fullmatch(r"phasecast [\w ./=-]+", line):
        run = cli(*line.split()[1:])
        assert run.status == 0, run.err
        return run.err + run.out
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", line], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stderr + done.stdout


def shown_on(page):
    return set(re.findall(r"pictures/(\w+\.png)", TEXTS[page]))


def drawn():
    return {picture.name for picture in Path().glob("*.png")}


@pytest.mark.parametrize("page", [name for name, blocks in BLOCKS.items() if blocks and name not in WITH_FINDINGS])
def test_a_pages_examples_run_in_order(page, run_page):
    run_page(page)


def test_the_tutorial_reads_its_output_rightly(run_page, pictures):
    found, printed = run_page("tutorial.md")
    assert 4 <= found["model"].trust().seasonal_steps <= 8
    assert float(re.search(r"90% intervals covered ([\d.]+)%", printed)[1]) == pytest.approx(90, abs=4)
    errors = pd.read_csv("errors.csv").mean()
    assert errors["model"] < min(errors["linear"], 0.4 * errors["last value"])
    assert "periodic, with a main period of 12 months" in printed

    pictures["draw"](pictures["THUMBNAILS"]["tutorial.md"], found)
    assert drawn() == shown_on("tutorial.md") | {"next_values.png"}


def test_the_concepts_page_has_its_embedding_and_its_pictures(run_page, pictures):
    found, _ = run_page("concepts.md")
    assert found["delay"] == pytest.approx(17, abs=2)
    assert found["dimension"] == 3

    pictures["draw"](pictures["CONCEPTS"])
    assert drawn() == shown_on("concepts.md")


def test_the_gallery_finds_what_it_says(run_page, pictures, subtests):
    found, _ = run_page("gallery.md")

    with subtests.test("CO2 passes 370 ppm in 1999"):
        chance, future, errors = found["chance"], found["future"], found["errors"]
        assert chance["1998-06-01"] < 0.2 < 0.35 < chance["1999-06-01"] < 0.7 < chance["2000-06-01"]
        assert future.between(found["lower"], found["upper"]).mean() > 0.85
        assert errors["phasecast"] < 0.25 * errors["last value"]

    with subtests.test("Lorenz is chaotic, and sunspots show no chaos"):
        lorenz, sun = found["lorenz"], found["sun"]
        assert (lorenz.verdict, lorenz.dimension) == ("chaotic", 3)
        for name, truth in {"lyapunov": 0.906, "correlation_dimension": 2.06}.items():
            low, high = lorenz.intervals[name]
            assert 0.85 * truth < low < truth < high < 1.15 * truth
        assert (sun.verdict, sun.lyapunov) == ("stochastic", None)

    with subtests.test("the counts obey Lotka and Volterra"):
        terms = {"prey: prey": 0.6, "prey: predators*prey": -0.03}
        terms |= {"predators: predators": -0.9, "predators: predators*prey": 0.025}
        assert found["system"].parameters["value"].to_dict() == pytest.approx(terms, rel=0.1)

    with subtests.test("consumption leads"):
        links = found["drivers"].links[["cause", "effect", "sign", "lag"]].to_numpy().tolist()
        assert sorted(links) == [["consumption", "gdp", "+", 1], ["consumption", "investment", "+", 1]]

    with subtests.test("the Nile changes in 1899"):
        assert found["nile"].index[found["regimes"].change_points].tolist() == [1899]

    with subtests.test("the great El Niños are the oddest"):
        oddest = found["oddest"]
        first, second = oddest.stretches["peak"].dt.year
        assert first in (1997, 1998)
        assert second in (1982, 1983)
        assert np.nanmax(oddest.scores) < oddest.threshold

    pictures["draw"](pictures["THUMBNAILS"]["gallery.md"], found)
    assert drawn() == shown_on("gallery.md") | {"law.png", "change.png"}


def test_the_reference_covers_every_export():
    pages = "".join(page.read_text("utf-8") for page in (ROOT / "docs" / "api").glob("*.md"))
    listed = set(re.findall(r"^::: phasecast\.(\w+)$", pages, re.M))
    modules = [module for name in listed if inspect.ismodule(module := getattr(pc, name))]
    assert set(pc.__all__) <= listed.union(*(module.__all__ for module in modules))
