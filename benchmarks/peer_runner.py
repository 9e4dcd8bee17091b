"""Runs the peers, each in the first interpreter that has its libraries, and keeps what they return."""

import os
import pickle
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from digests import code_digest, digest

HERE = Path(__file__).parent
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
VERSIONS = "import sys; from importlib.metadata import version; print(*(f'{n} {version(n)}' for n in sys.argv[1:]))"


@dataclass(frozen=True)
class Peer:
    name: str
    module: str  # in peers/, with `run(**job) -> dict`
    libraries: tuple[str, ...]


NETWORK = Peer("tuned reservoirpy", "network", ("reservoirpy", "optuna"))
CHRONOS = Peer("Chronos-2", "pretrained", ("chronos-forecasting",))
ETS = Peer("AutoETS", "classical", ("statsforecast",))
THETA = Peer("AutoTheta", "classical", ("statsforecast",))
SINDY = Peer("weak SINDy", "weak_sindy", ("pysindy",))
MATRIX_PROFILE = Peer("matrix profile", "matrix_profile", ("stumpy",))
CLASP = Peer("ClaSP", "clasp", ("claspy",))
MINIROCKET = Peer("MiniRocket", "minirocket", ("aeon",))
CROSS_MAPPING = Peer("cross mapping", "cross_mapping", ("pyEDM",))
PCMCI = Peer("PCMCI", "pcmci", ("tigramite",))


@cache
def installed(python: str, libraries: tuple[str, ...]) -> str:
    """Their names and versions, or nothing if that interpreter lacks one."""
    return subprocess.run([python, "-c", VERSIONS, *libraries], capture_output=True, text=True).stdout.strip()


def results(peer: Peer, jobs: dict[str, dict], folder: Path, pythons: list[str]) -> dict[str, dict]:
    """The peer's result for each job, or none if it is not installed or fails.

    A result is kept under a hash of the job's data, the libraries' versions and the peer's module.
    """
    python = next((each for each in (sys.executable, *pythons) if installed(each, peer.libraries)), None)
    if python is None:
        print(f"{peer.name} is missing: it needs {' and '.join(peer.libraries)}. See benchmarks/README.md.")
        return {}
    versions, code = installed(python, peer.libraries), code_digest([HERE / "peers" / f"{peer.module}.py"])
    folder.mkdir(parents=True, exist_ok=True)
    paths = {name: folder / f"{peer.module}-{digest([versions, code, job])}.pickle" for name, job in jobs.items()}
    waiting = {str(path): jobs[name] for name, path in paths.items() if not path.exists()}
    print(f"{peer.name} ({versions}): {len(jobs) - len(waiting)} kept, {len(waiting)} to run", flush=True)
    if waiting:
        command = [python, "-W", "ignore", HERE / "peer_worker.py", peer.module]
        if subprocess.run(command, input=pickle.dumps(waiting, protocol=4), env=os.environ | ONE_THREAD).returncode:
            print(f"{peer.name} is missing: it stopped with the error above.")
            return {}
    return {name: pickle.loads(path.read_bytes()) for name, path in paths.items()}
