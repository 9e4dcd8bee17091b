"""The cache folder and the options that the accuracy benchmarks share."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import joblib
import peer_runner
from digests import code_digest, digest
from sources.downloads import Source

import phasecast

HERE = Path(__file__).parent
LIBRARIES = "numba", "numpy", "pandas", "scikit-learn", "scipy", "sympy"


@dataclass
class Workspace:
    cache: Path = HERE / "cache"
    mirror: str | None = None
    peer_python: list[str] = field(default_factory=list)
    chronos: str = "amazon/chronos-2"
    peers: bool = True

    @classmethod
    def parse(cls, parser: argparse.ArgumentParser) -> tuple[Workspace, argparse.Namespace]:
        """Adds the shared options to a script's own."""
        add = parser.add_argument_group("data and peers").add_argument
        add("--cache", type=Path, default=cls.cache, metavar="FOLDER", help="default: benchmarks/cache")
        add("--mirror", metavar="URL", help="a copy of a cache's downloads folder, in place of the publishers")
        add("--peer-python", action="append", default=[], metavar="PYTHON", help="another interpreter with peers")
        add("--chronos", default=cls.chronos, metavar="MODEL", help="a name or a folder; default: %(default)s")
        add("--no-peers", dest="peers", action="store_false", help="run only phasecast and the baselines")
        args = parser.parse_args()
        return cls(args.cache, args.mirror, args.peer_python, args.chronos, args.peers), args

    def load(self, source: Source):
        return source.load(self.cache / "downloads", self.mirror)

    def peer_results(self, peer: peer_runner.Peer, jobs: dict) -> dict:
        return peer_runner.results(peer, jobs, self.cache / "peers", self.peer_python) if self.peers else {}

    def kept(self, function: Callable) -> Callable:
        """The function, with its results kept until its arguments, any of the code or a library changes."""
        return self._memory.cache(function)

    @cached_property
    def _memory(self) -> joblib.Memory:
        scripts = {*HERE.glob("*.py"), *HERE.glob("sources/*.py")} - {HERE / "run.py"}  # which only lays out the table
        code = code_digest(Path(phasecast.__file__).parent.rglob("*.py")), code_digest(scripts)
        return joblib.Memory(self.cache / "scores" / digest([code, list(map(version, LIBRARIES))]), verbose=0)
