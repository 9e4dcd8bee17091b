"""Free runs of driven systems: a model sees a test's whole input, and its outputs only up to the start.

With --data, the measured machines come from driven/*.npz in that folder, with the splits of nonlinearbenchmark.org and
the best errors in driven/published.json. Without it they are simulated, and errors are in standard deviations.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from machine_cases import MACHINES
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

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


def measured(folder):
    for name, published in json.loads((folder / "published.json").read_text()).items():
        record = np.load(folder / f"{name}.npz")
        tests = {
            test: (record[f"y_{test}"][:HISTORY], record[f"u_{test}"], record[f"y_{test}"][HISTORY:], errors["best"])
            for test, errors in published.items()
        }
        yield name, record["y_train"], record["u_train"], tests


def scores(model, outputs, inputs, tests):
    start = time.process_time()
    model.fit(outputs, exog=inputs)
    seconds = time.process_time() - start
    for test, (history, drives, truth, unit) in tests.items():
        errors = (model.predict(len(truth), history=history, exog=drives) - truth) / unit
        yield test, np.sqrt(np.mean(errors**2)), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--case", action="append", help="a machine; default: all")
    parser.add_argument("--islands", action="store_true", help="compare ways to train, at equal effort")
    parser.add_argument("--budget", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=0)
    args, table = parser.parse_args(), {}
    options = {"horizon": 1000, "budget": args.budget, "random_state": args.seed}
    models = {"phasecast": pc.AutoForecaster(**options)}
    if args.islands:
        models = {"+".join(each): pc.StateSpaceForecaster(islands=each, **options) for each in ISLANDS}
    baselines = {"linear": pc.LinearForecaster(HISTORY // 2), "last value": pc.LastValueForecaster()}
    warnings.simplefilter("ignore", pc.ShortHistoryWarning)
    for name, *case in measured(args.data / "driven") if args.data else simulated(args.seed):
        for label, model in (models | baselines).items() if not args.case or name in args.case else ():
            for test, error, seconds in scores(model, *case):
                table.setdefault(f"{name} {test}", {}).update(
                    {label: error} | ({f"{label}, s": seconds} if label in models else {})
                )
    frame = pd.DataFrame(table).T
    frame.loc["geometric mean"] = frame.apply(gmean)
    print("RMSE over the best published one" if args.data else "NRMSE")
    print(frame.to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
