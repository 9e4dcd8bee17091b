"""Runs one module of peers/ on pickled jobs. It needs neither phasecast nor its version of Python."""

import os
import pickle
import sys
import time
from importlib import import_module
from pathlib import Path


def main(module):
    peer = import_module(f"peers.{module}")
    jobs = pickle.load(sys.stdin.buffer)
    if hasattr(peer, "warm_up"):  # compiling and loading are not timed
        peer.warm_up()
    for name, job in jobs.items():
        path, start = Path(name), time.process_time()
        result = peer.run(**job)
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_bytes(pickle.dumps({"seconds": time.process_time() - start} | result, protocol=4))
        partial.replace(path)  # an interrupted run leaves no half of a result


if __name__ == "__main__":
    main(sys.argv[1])
