"""Free runs of driven systems: a model sees a test's whole input, and its outputs only up to the start.

The measured machines are three of nonlinearbenchmark.org, and their errors are over the best published ones. The
simulated ones' errors are in standard deviations.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from machine_cases import MACHINES
from scipy.stats import gmean
from sklearn.base import clone
from sources.machines import BEST_PUBLISHED, MEASURED
from threadpoolctl import threadpool_limits
from workspace import Workspace

import phasecast as pc

HISTORY = 50
ISLANDS = ("gradient",), ("gradient", "neuron", "synapse"), ("neuron", "synapse")


def simulated(seed):
    """Each case's name, its training outputs and inputs, and by test its history, inputs, truth and unit."""
    for make in MACHINES:
        machine = make(rng := np.random.default_rng(seed))
        outputs, inputs, split = machine.measured(rng), machine.inputs, machine.train
        test = outputs[split:][:HISTORY], inputs[split:], machine.outputs[split + HISTORY :], outputs.std(axis=0)
        yield make.__name__, outputs[:split], inputs[:split], {"": test}


def measured(workspace, names=MEASURED):
    for name in names:
        record, tests = workspace.load(MEASURED[name]), {}
        for test, best in BEST_PUBLISHED[name].items():
            inputs, outputs = record[test]
            tests[test] = outputs[:HISTORY], inputs, outputs[HISTORY:], best
        yield name, record["train"][1], record["train"][0], tests


def scores(model, outputs, inputs, tests):
    """The error in each test, and the seconds of the fit."""
    start = time.process_time()
    model = clone(model).fit(outputs, exog=inputs)
    seconds, errors = time.process_time() - start, {}
    for test, (history, drives, truth, unit) in tests.items():
        with warnings.catch_warnings(action="ignore", category=pc.ShortHistoryWarning):
            run = model.predict(len(truth), history=history, exog=drives)
        errors[test] = np.sqrt(np.mean(((run - truth) / unit) ** 2))
    return errors, seconds


def run(cases, workspace, islands=False, budget=1.0, seed=0):
    """Print a row for each test, and return the geometric means."""
    options, rows = {"horizon": 1000, "budget": budget, "random_state": seed}, {}
    models = {"phasecast": pc.AutoForecaster(**options)}
    if islands:
        models = {"+".join(each): pc.StateSpaceForecaster(islands=each, **options) for each in ISLANDS}
    baselines = {"linear": pc.LinearForecaster(HISTORY // 2), "naive": pc.LastValueForecaster()}
    for name, *case in cases:
        for label, model in (models | baselines).items():
            errors, seconds = workspace.kept(scores)(model, *case)
            for test, error in errors.items():
                row = rows.setdefault(f"{name} {test}", {})
                row |= {label: error} | ({f"{label}, s": seconds} if label in models else {})
    table = pd.DataFrame(rows).T
    table.loc["geometric mean"] = gmean(table)
    print(f"\nmachines\n{table.to_string(float_format='{:.3g}'.format)}")
    return table.loc["geometric mean"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=["measured", "simulated"])
    parser.add_argument("--case", action="append", help="a machine; default: all")
    parser.add_argument("--islands", action="store_true", help="compare ways to train, at equal effort")
    parser.add_argument("--budget", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=0)
    workspace, args = Workspace.parse(parser)
    cases = measured(workspace) if args.suite == "measured" else simulated(args.seed)
    chosen = [case for case in cases if not args.case or case[0] in args.case]
    if not chosen:
        parser.error(f"no {args.suite} machine is called {' or '.join(args.case)}")
    with threadpool_limits(1):
        run(chosen, workspace, args.islands, args.budget, args.seed)


if __name__ == "__main__":
    main()
