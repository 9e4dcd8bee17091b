"""Score AutoForecaster beside the baselines and the peers, on one thread.

On chaos the score is the valid time in periods, and on the measured and public series the NRMSE.
"""

import argparse
import time
from functools import partial

import chaos_cases
import measured_cases
import pandas as pd
from peer_runner import CHRONOS, NETWORK
from scipy.stats import gmean
from threadpoolctl import threadpool_limits
from workspace import Workspace

import phasecast as pc

CHAOS = "full", "one", "noisy", "short", "beyond-full", "beyond-one", "beyond-lab"
PEERS = dict.fromkeys(CHAOS, (NETWORK,)) | {"measured": (NETWORK, CHRONOS), "public": (CHRONOS,)}
BASELINES = {"linear": pc.LinearForecaster, "naive": pc.LastValueForecaster}


def score(model, case):
    return case.score([model.predict(case.horizon, history=history) for history in case.histories])


def own_scores(case, horizon, budget):
    start = time.process_time()
    model = pc.AutoForecaster(horizon, budget=budget).fit(case.train)
    seconds = time.process_time() - start
    models = {"phasecast": model} | {name: make().fit(case.train) for name, make in BASELINES.items()}
    return {name: score(each, case) for name, each in models.items()} | {"fit s": seconds}


def chronos_job(case, workspace):
    return {"model": workspace.chronos, "histories": case.histories, "horizon": case.horizon}


def network_job(case):
    is_chaos = isinstance(case, chaos_cases.Case)
    return {"train": case.train, "histories": case.histories, "horizon": case.horizon, "for_valid_time": is_chaos}


def peer_scores(cases, peers, workspace):
    columns = {}
    for peer in peers:
        job = network_job if peer is NETWORK else partial(chronos_job, workspace=workspace)
        results = workspace.peer_results(peer, {name: job(case) for name, case in cases.items()})
        columns[peer.name] = {name: cases[name].score(result["forecasts"]) for name, result in results.items()}
        if peer is NETWORK and results:
            columns["network's fit s"] = {name: result["seconds"] for name, result in results.items()}
    return pd.DataFrame(columns, dtype=float)


def run(suite, workspace, chosen=None, budget=1.0):
    """Print a row for each case, and return the geometric means."""
    is_chaos = suite in CHAOS
    made = chaos_cases.cases(suite, workspace.cache) if is_chaos else measured_cases.cases(suite, workspace)
    cases = {case.name: case for case in made if not chosen or case.name in chosen}
    if not cases:
        return None
    pc.AutoForecaster().fit(pc.systems.mackey_glass(400))  # compile before anything is timed
    own = workspace.kept(own_scores)
    rows = {name: own(case, None if is_chaos else case.horizon, budget) for name, case in cases.items()}
    table = pd.DataFrame(rows).T.join(peer_scores(cases, PEERS[suite], workspace))
    totals, table.loc["geometric mean"] = table.sum(), gmean(table)
    print(f"\n{suite}, {'valid periods' if is_chaos else 'NRMSE'}")
    print(table.to_string(float_format="{:.3f}".format, na_rep="missing"))
    if "network's fit s" in table:
        print(f"fit time over the network's, in all: {totals['fit s'] / totals["network's fit s"]:.2f}")
    return table.loc["geometric mean"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", choices=PEERS, action="append", help="default: all")
    parser.add_argument("--case", action="append", help="a system or series; default: all")
    parser.add_argument("--budget", type=float, default=1.0)
    workspace, args = Workspace.parse(parser)
    with threadpool_limits(1):
        for suite in args.suite or PEERS:
            run(suite, workspace, args.case, args.budget)


if __name__ == "__main__":
    main()
