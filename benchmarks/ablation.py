"""What each stage and each group of tuned numbers in the search is worth.

Each is switched off in turn. A cell is the geometric mean of the score with it over the score without it, so that above
1 it helps, and in brackets the number of cases that it changes. The last column has its best and worst single case.
"""

import argparse
from collections import defaultdict
from contextlib import ExitStack
from functools import partial
from math import inf
from unittest.mock import patch

import chaos_cases
import joblib
import measured_cases
import numpy as np
import ordinary
import skill
from scipy.ndimage import gaussian_filter1d
from scipy.stats import gmean

import phasecast as pc
from phasecast.forecast import searching
from phasecast.models import log_scale
from phasecast.models.analogue import RecentAnalogue
from phasecast.selection import schedule, search, stacking, tuning
from phasecast.selection.cross_validation import CrossValidation


def numbers(**neutral):
    return partial(patch.multiple, tuning, **neutral)


def stages(*names, **neutral):

    def changed(stages):
        return [stage._replace(**neutral or {"share": 0}) if stage.name in names else stage for stage in stages]

    return partial(
        patch.multiple, schedule, SCHEDULE=changed(schedule.SCHEDULE), FIRST_LOOK=changed(schedule.FIRST_LOOK)
    )


GROUPS = {
    "stage: map": stages("map"),
    "stage: equations": stages("equations", "higher equations", "hidden equations"),
    "stage: exact map": stages("exact map"),
    "stage: deterministic": stages("deterministic"),
    "stage: insurance": stages("insurance"),
    "stage: noisy": stages("noisy", share=0, share_for_valid_time=0),
    "stage: noisy equations": stages("noisy equations", "noisy higher equations", "noisy hidden equations"),
    "stage: nonlinear": stages("nonlinear"),
    "refund": stages("noisy", refund=1),
    "share for valid time": stages("noisy", share_for_valid_time=None),
    "recent analogues": partial(
        patch.object, search, "REGISTRY", [each for each in search.REGISTRY if not isinstance(each, RecentAnalogue)]
    ),
    "far horizons": numbers(FAR_PERIODS=inf),
    "more folds": numbers(TWO_FOLDS_UP_TO=0, THREE_FOLDS_UP_TO=0),
    "variation": numbers(NEAR_LAG=0),
    "dropping losers": numbers(FIRST_TRIES=inf, PLAIN_LAG=0),
    "log scale": partial(patch.object, log_scale, "SWITCH_CHANCE", 0),
    "pooled leads": numbers(POOLED_SHARE=0),
    "median": numbers(MEDIAN_SIZES=(1,)),
    "bagging": numbers(BAG_SHARE=1),
    "levelled blocks": numbers(BLOCK_LEVELLING=0),
    "likely gains": numbers(LIKELY_SHARE=0),
    "hedge in the blend": numbers(HEDGE_SHARE=0),
    "hedge in the baseline": numbers(HEDGE_CYCLES=inf),
    "evidence against the baseline": numbers(LEAST_GAIN=-1e9),
    "handicap of a mean cycle": numbers(CYCLES_HANDICAP=0),
    "margin of the reference": numbers(REFERENCE_MARGIN=1),
}


def accuracy(model, past, future):
    """Errors far below the series' spread are as good as each other."""
    return 1 / (np.sqrt(np.nanmean((model.predict(len(future)) - future) ** 2)) + 0.02 * np.nanstd(past))


def measured_accuracy(model, case):
    return 1 / (skill.score(model, case) + 0.02)


def special_cases():
    """What the other suites lack: maps, smooth noise, and noisy chaos with a horizon beyond its predictability."""
    noise, lorenz = pc.systems.white_noise(3000), pc.systems.lorenz(3000, dt=0.03)[:, 0]
    henon, smooth = pc.systems.henon(3000).reshape(3000, -1)[:, 0], partial(gaussian_filter1d, noise)
    series = {
        "logistic map": (pc.systems.logistic(3000), 15),
        "Hénon map": (henon, 20),
        "noisy Hénon map": (henon + 0.02 * noise, 60),
        "smooth noise": (smooth(3), 20),
        "smoother noise": (smooth(8), 60),
        "smooth noise and a cycle": (smooth(5) + 0.2 * np.sin(np.arange(3000) / 9), 50),
        "noisy Lorenz": (lorenz + 0.4 * noise, 150),
        "very noisy Lorenz": (lorenz + 2 * noise, 300),
    }
    return [measured_cases.Case(name, values[:, None], horizon) for name, (values, horizon) in series.items()]


def cases(suite, draws):
    """The name, the training data, the horizon to tell, and how to score a model so that higher is better."""
    if suite == "ordinary":
        for name in ordinary.FAMILIES:
            for seed in range(draws):
                past, future, _ = ordinary.draw(name, seed)
                yield name, past, len(future), partial(accuracy, past=past, future=future)
    elif suite == "special":
        for case in special_cases():
            yield case.name, case.train, case.horizon, partial(measured_accuracy, case=case)
    elif suite == "measured":
        for case in measured_cases.public():
            yield case.name, case.train, case.horizon, partial(measured_accuracy, case=case)
    else:
        for case in chaos_cases.own_cases(suite):
            yield case.name, case.train, None, partial(skill.score, case=case)


def remembered(function, key):
    """Most groups leave most of a search as it was, so its results are kept."""
    results = {}

    def call(*arguments):
        if (found := key(*arguments)) not in results:
            results[found] = function(*arguments)
        return results[found]

    return call


def setting_of(scores):
    return len(scores.data.values), scores.futures.shape, len(scores.folds), scores.by_error, scores.profile.horizon


def winners_of(scores, *_):
    winners = stacking.stack(scores)
    members = tuple((str(each.predictors[0]), each.error) for each in winners.candidates)
    return setting_of(scores), members, winners.weights.tobytes()


def gains(train, horizon, score, groups):
    evaluate = remembered(CrossValidation.evaluate, lambda scores, model: (setting_of(scores), model))
    score = remembered(score, lambda model: model.predictor_)

    def run(switch_off):
        with switch_off():
            return score(pc.AutoForecaster(horizon).fit(train))

    blend = remembered(searching._blend_winners, winners_of)
    with patch.object(CrossValidation, "evaluate", evaluate), patch.object(searching, "_blend_winners", blend):
        whole = run(ExitStack)
        return [whole / run(GROUPS[group]) for group in groups]


def main():
    suites = ["full", "one", "short", "noisy", "measured", "ordinary", "special"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", choices=suites, action="append", help="default: all")
    parser.add_argument("--group", choices=GROUPS, action="append", help="default: all")
    parser.add_argument("--draws", type=int, default=3, help="of each ordinary family")
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    suites, groups, cells, named = (
        args.suite or suites,
        args.group or list(GROUPS),
        defaultdict(list),
        defaultdict(list),
    )
    for suite in suites:
        names, *inputs = zip(*cases(suite, args.draws), strict=True)
        table = joblib.Parallel(args.jobs)(joblib.delayed(gains)(*each, groups) for each in zip(*inputs, strict=True))
        for group, column in zip(groups, np.transpose(table), strict=True):
            changed = np.count_nonzero(np.abs(column - 1) > 1e-4)
            cells[group].append(f"{gmean(column):.3f} ({changed})" if changed else "")
            named[group] += zip(column, names, strict=True)
    print(f"| group | {' | '.join(suites)} | extremes |\n" + "| --- " * (len(suites) + 2) + "|")
    for group in groups:
        extremes = ", ".join("{1} {0:.2f}".format(*pick(named[group])) for pick in (max, min))
        print(f"| {group} | {' | '.join(cells[group])} | {extremes} |")


if __name__ == "__main__":
    main()
