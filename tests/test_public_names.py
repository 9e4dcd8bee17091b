"""Every public name is documented in the numpydoc style, with an example that runs, and means one thing."""

import ast
import doctest
import inspect
import re
from collections import Counter
from dataclasses import is_dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import phasecast as pc
from phasecast.analysis.estimate import SlopeEstimate
from phasecast.analysis.result import Analysis


def public_objects():
    for name in pc.__all__:
        export = getattr(pc, name)
        members = [getattr(export, each) for each in export.__all__] if inspect.ismodule(export) else [export]
        yield from filter(callable, members)


def public_methods(cls):
    members = (member for name, member in inspect.getmembers(cls, inspect.isroutine) if not name.startswith("_"))
    members = (member for member in members if not isinstance(member, cached_property))
    return [member for member in members if (getattr(member, "__module__", None) or "").startswith("phasecast")]


IMPORTED = {"np": np, "pd": pd, "pc": pc}  # as every example assumes
OBJECTS = list(dict.fromkeys([*public_objects(), Analysis, SlopeEstimate]))
METHODS = {each.__qualname__: each for cls in OBJECTS if inspect.isclass(cls) for each in public_methods(cls)}


def sections(documented):
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(documented) or "", flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


@pytest.mark.parametrize("documented", [*OBJECTS, *METHODS.values()], ids=lambda each: each.__qualname__)
def test_parameters_and_results_are_documented(documented):
    assert inspect.getdoc(documented)
    if inspect.isclass(documented) and issubclass(documented, Exception):
        return
    found, signature = sections(documented), inspect.signature(documented)
    entries = found.get("Parameters", "") + (found.get("Attributes", "") if is_dataclass(documented) else "")
    named = {name.strip("* ") for line in re.findall(r"^(\S.*?)(?: : .*)?$", entries, re.M) for name in line.split(",")}
    assert {name for name in signature.parameters if name != "self" and name[0] != "_"} <= named
    if not inspect.isclass(documented) and len(signature.parameters.keys() - {"self"}):
        assert signature.return_annotation is None or found.keys() & {"Returns", "Yields"}


@pytest.mark.parametrize("documented", OBJECTS, ids=lambda each: each.__qualname__)
def test_each_has_an_example_that_runs(documented, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(documented.__doc__, dict(IMPORTED), documented.__name__, None, None)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(example)
    assert attempted
    assert not failed


def test_no_class_name_means_two_things():
    trees = (ast.parse(path.read_text("utf-8")) for path in Path(pc.__file__).parent.rglob("*.py"))
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
