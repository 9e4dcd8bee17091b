"""How often `analyze` calls chaotic what is not, and how often it finds chaos that is there."""

import argparse
from collections import Counter, defaultdict

import verdict_cases
from workspace import Workspace

import phasecast as pc

VERDICTS = ("chaotic", "periodic", "stochastic", "undecided")
FIRST_SEED = 1000  # the methods' limits were set on seeds below this


def tabulate(cases):
    counts = defaultdict(Counter)
    for group, series in cases:
        counts[group][pc.analyze(series).verdict] += 1
    total = sum(counts.values(), Counter())
    print(f"| signals | {' | '.join(VERDICTS)} |")
    for group, count in [*counts.items(), ("all", total)]:
        print(f"| {group} | {' | '.join(str(count[verdict]) for verdict in VERDICTS)} |")
    print(f"{total['chaotic']} of {total.total()} are called chaotic: {total['chaotic'] / total.total():.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["not-chaos", "chaos"])
    parser.add_argument("--seeds", type=int, default=10, help="how many series of each family that is not chaotic")
    workspace, options = Workspace.parse(parser)
    if options.part == "chaos":
        tabulate((group, series) for group, _, series in verdict_cases.chaos(workspace.cache))
    else:
        seeds = range(FIRST_SEED, FIRST_SEED + options.seeds)
        tabulate((name, verdict_cases.draw(name, seed)) for name in verdict_cases.NOT_CHAOS for seed in seeds)


if __name__ == "__main__":
    main()
