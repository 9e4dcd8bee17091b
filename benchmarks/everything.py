"""Time every public function, estimator and command, on one thread. Needs Linux and the `bench` extra.

Each case runs in a process of its own: cold on the fewest samples, then warm on each size. Times are CPU seconds.
A refusal (InputError) is a result. A crash, a hang or a missed check is a fault, and makes the exit status 1.
"""

import argparse
import ctypes
import faulthandler
import io
import json
import logging
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")  # children inherit these

import everything_cases as cases

import phasecast as pc

USUAL = 10_000
QUICK, REPEATS = 0.03, 5  # a call is repeated until it has taken this many seconds, or this often
COLD = "cold"
FIRST_RUN, WARM_RUN = 13, 1.5  # the targets for a whole process, in CPU seconds
EL_NINO = str(Path(__file__).resolve().parent.parent / "examples" / "el_nino.csv")
README_FORECAST = "forecast", EL_NINO, "--horizon", "24", "-o", "forecast.csv", "--report", "forecast.html"
COMPILED = 75  # the status of a child that compiled kernels: it starts again, since that is timed apart


def mebibytes(field):
    return int(re.search(field + r":\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def least_time(work, repeats):
    times = []
    while sum(times) < QUICK and len(times) < repeats:
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


class Stopwatch:
    """Times the steps of a case on one size, and writes a line of JSON for each."""

    def __init__(self, size, options, results):
        self.size, self.options, self.results = size, options, results

    def __call__(self, step, work, peers=None, once=False):
        """The result of `work`. `peers` gives, by name, functions that prepare the same work and return it."""
        faulthandler.dump_traceback_later(self.options.patience, exit=True, file=sys.__stderr__)
        with suppress(AttributeError):  # only glibc has it. Without it, freed memory that is used again is not seen
            ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        before, start, repeats = mebibytes("VmRSS"), time.process_time(), 1 if once or self.size == COLD else REPEATS
        try:
            seconds, result = least_time(work, repeats)
        except pc.InputError as error:
            self.write(step, seconds=time.process_time() - start, refusal=str(error))
            raise
        memory, others = mebibytes("VmHWM") - before, {}
        if self.size != COLD and self.options.peers:
            others = {name: least_time(prepare(), REPEATS)[0] for name, prepare in (peers or {}).items()}
        self.write(step, seconds=seconds, memory=memory, peers=others)
        return result

    def write(self, step, **fields):
        print(json.dumps({"step": step, "size": self.size, **fields}), file=self.results, flush=True)


def label(samples, channels):
    return f"{samples:,}" if channels == 1 else f"{channels} channels"


def sizes_of(options):
    """One axis at a time."""
    return [(samples, 1) for samples in options.samples] + [(USUAL, count) for count in options.channels if count > 1]


def work_on(case, options):
    """The child's part."""
    os.chdir(options.folder)
    notices = io.StringIO()
    logging.getLogger("phasecast").addHandler(logging.StreamHandler(notices))
    warnings.simplefilter("ignore")
    results, least = sys.stdout, min(sizes_of(options))
    runs = [(COLD, least)] + [(label(*size), size) for size in sizes_of(options) if case.takes(*size)]
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):
        for name, size in runs:
            with suppress(pc.InputError):
                case.run(Stopwatch(name, options, results), cases.Input(*size))
    if "Compiling" in notices.getvalue() and options.restart:
        sys.exit(COMPILED)


def figure(seconds):
    return f"{seconds:.0f}" if seconds >= 9.95 else f"{seconds:.2g}" if seconds >= 1e-4 else "<0.0001"


def ratio(value):
    return f"{value:,.0f}x" if value >= 9.95 else f"{value:.2g}x"


def line(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def heading(*cells):
    print()
    line(*cells)
    line(*["---"] * len(cells))


def show_step(step, records, columns, longest):
    timed = {size: record for size, record in records.items() if "refusal" not in record}
    cells = [figure(timed[size]["seconds"]) if size in timed else "refused" * (size in records) for size in columns]
    usual = label(USUAL, 1)
    growth = ratio(timed[longest]["seconds"] / timed[usual]["seconds"]) if {usual, longest} <= timed.keys() else ""
    memory = [f"{timed[size]['memory']:.0f}" if size in timed else "–" for size in columns[1:]]
    line(f"`{step}`", *cells, growth, " / ".join(memory))


def show_cases(chosen, options):
    """Print the tables. Return each step's records by size, and the faults."""
    sizes, steps, faults = [label(*size) for size in sizes_of(options)], {}, []
    heading("CPU seconds", COLD, *sizes, "growth", "peak MiB, by size")
    for name in chosen:
        command = [sys.executable, __file__, *sys.argv[1:], "--case", name, "--folder", options.folder]
        child, own = subprocess.run([*command, "--restart"], capture_output=True, text=True), {}
        if child.returncode == COMPILED:
            child = subprocess.run(command, capture_output=True, text=True)
        for record in map(json.loads, child.stdout.splitlines()):
            own.setdefault(record["step"], {})[record["size"]] = record
        for step, records in own.items():
            show_step(step, records, [COLD, *sizes], label(*max(sizes_of(options))))
        if child.returncode:
            faults.append(f"{name} crashed or hung, with status {child.returncode}:\n{child.stderr[-1500:]}")
        steps |= own

    heading("work", "peer", *(f"lead, {size}" for size in sizes))
    for step, records in steps.items():
        leads = {}
        for size, record in records.items():
            for peer, seconds in record.get("peers", {}).items():
                leads.setdefault(peer, {})[size] = ratio(seconds / record["seconds"])
        for peer, by_size in leads.items():
            line(f"`{step}`", peer, *(by_size.get(size, "") for size in sizes))
    print()
    for step, records in steps.items():
        for size, record in records.items():
            if "refusal" in record and size != COLD:
                print(f"- `{step}`, {size}, refused in {figure(record['seconds'])} s: {record['refusal']}")
    return steps, faults


def process_seconds(*arguments, **environment):
    """The CPU time of a new interpreter."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], env=os.environ | environment, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


PEER_FORECAST = """
import pickle, sys
import numpy as np, pandas as pd, reservoirpy
y = pd.read_csv(sys.argv[1], index_col=0).to_numpy()
with open("peer.pickle", "rb") as file:
    reservoir, readout = pickle.load(file)
state, forecast = reservoir.run(y[-400:])[-1], []
for _ in range(int(sys.argv[2])):
    forecast.append(readout.step(state))
    state = reservoir.step(forecast[-1])
pd.DataFrame(np.array(forecast)).to_csv(sys.stdout)
"""


def check_startup(_):
    """Both sides open a saved reservoir of 500 units, read the file and print the forecast."""
    import pickle

    from speed import fit_ours, fit_reservoirpy

    data, horizon = cases.Input(USUAL, 1), str(cases.HORIZON)
    fit_ours(data.frame, 500).save("ours.pcm")
    Path("peer.pickle").write_bytes(pickle.dumps(fit_reservoirpy(data.values, 500, "cholesky")))
    commands = (
        ("-m", "phasecast", "forecast", data.csv, "--horizon", horizon, "--load", "ours.pcm"),
        ("-c", PEER_FORECAST, data.csv, horizon),
    )
    ours, peer = (min(process_seconds(*command) for _ in range(3)) for command in commands)
    yield "`forecast --load`, a whole process", f"{ours:.2f} s", f"below reservoirpy's {peer:.2f} s", ours < peer


def check_streaming(_):
    """A hundred rounds of one new sample and a forecast, before and after a million more samples."""
    y = cases.Input(cases.LONGEST, 1).frame

    def rounds(model, start):
        def one(now):
            begun = time.process_time()
            model.update(y[now : now + 1])
            model.predict(10)
            return time.process_time() - begun

        return sorted(map(one, range(start, start + 100)))[50]

    for model in (pc.AutoForecaster(budget=0.1), pc.ReservoirForecaster(), pc.LinearForecaster()):
        early = rounds(model.fit(y[:2000]), 2000)
        model.update(y[2100:-100])
        late = rounds(model, len(y) - 100)
        words = f"`{type(model).__name__}`: `update` and `predict` after {len(y):,} samples"
        yield words, f"{late * 1e3:.2f} ms", f"at most twice the {early * 1e3:.2f} ms after 2,000", late <= 2 * early


def check_growth(steps):
    """From the table above, so it needs that case and those sizes."""
    fits = steps.get("AutoForecaster.fit", {})
    if (usual := fits.get(label(USUAL, 1))) and (longest := fits.get(label(cases.LONGEST, 1))):
        growth = longest["seconds"] / usual["seconds"]
        yield (
            f"`AutoForecaster.fit`, {cases.LONGEST:,} samples to {USUAL:,}",
            ratio(growth),
            "at most 10x",
            growth <= 10,
        )


def check_first_runs(_):
    """Each command with an empty cache of kernels, and then again. Exact data and noisy data need different ones."""
    process_seconds("-m", "phasecast", "simulate", "rossler", "--samples", "2000", "-o", "exact.csv")
    noisy = cases.Input(2000, 1).csv
    commands = {
        "the README's forecast": README_FORECAST,
        "`forecast` of noisy chaos": ("forecast", noisy, "--horizon", str(cases.HORIZON)),
        "`forecast` of exact chaos": ("forecast", "exact.csv", "--column", "x", "--horizon", str(cases.HORIZON)),
        "`analyze`": ("analyze", noisy),
        "`discover`": ("discover", "exact.csv"),
        "`anomalies`": ("anomalies", noisy),
    }
    for number, (words, command) in enumerate(commands.items()):
        cache = str(Path(f"kernels{number}").resolve())
        first, second = (process_seconds("-m", "phasecast", *command, NUMBA_CACHE_DIR=cache) for _ in range(2))
        measured = f"{first:.1f} s, of which {first - second:.1f} s is compiling"
        yield f"a first run of {words}", measured, f"at most {FIRST_RUN} s", first <= FIRST_RUN


def check_readme(_):
    """The README's command as a whole process, with its kernels compiled."""
    for words, command in {"with": README_FORECAST, "without": README_FORECAST[:-2]}.items():
        seconds = min(process_seconds("-m", "phasecast", *command) for _ in range(4))
        yield (
            f"the README's forecast, {words} its report",
            f"{seconds:.2f} s",
            f"at most {WARM_RUN} s",
            seconds <= WARM_RUN,
        )


CHECKS = {
    "startup": check_startup,
    "readme": check_readme,
    "streaming": check_streaming,
    "growth": check_growth,
    "first-runs": check_first_runs,
}


def show_checks(chosen, steps):
    """Print the table, and return the faults."""
    heading("check", "measured", "target", "met")
    faults = []
    for name in chosen:
        for words, measured, target, met in CHECKS[name](steps):
            line(words, measured, target, "yes" if met else "no")
            faults += [] if met else [f"Missed: {words}"]
    return faults


def main():
    names = [*cases.CASES, *CHECKS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="NAME", help=", ".join(names))
    parser.add_argument("--samples", type=int, nargs="+", default=[500, USUAL, cases.LONGEST], help="on one channel")
    parser.add_argument("--channels", type=int, nargs="+", default=[1, 3, 20], help=f"on {USUAL:,} samples")
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    parser.add_argument("--patience", type=float, default=180, help="the seconds after which a call counts as hung")
    parser.add_argument("--case", help=argparse.SUPPRESS)
    parser.add_argument("--restart", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--folder", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.case:
        return work_on(cases.CASES[options.case], options)

    with tempfile.TemporaryDirectory() as options.folder, chdir(options.folder):
        cases.write_states(max(*options.samples, cases.LONGEST))
        timed, checked = ([name for name in options.only if name in group] for group in (cases.CASES, CHECKS))
        steps, faults = show_cases(timed, options) if timed else ({}, [])
        faults += show_checks(checked, steps) if checked else []
    print(f"\nThe run took {sum(os.times()[:4]):.0f} CPU seconds.")
    return "\n".join(faults) or None


if __name__ == "__main__":
    sys.exit(main())
