"""The closed loop of local models, in plain NumPy."""

import numpy as np


def rates(predictor, window):
    """Of each signal, from the latest rows (rows, channels) in common units."""
    found = []
    for sources, law in zip(predictor.sources, predictor.laws, strict=True):
        patch, count = window[-1 - predictor.lags, sources], predictor.counts[law]
        point = predictor.axes[law] @ patch + predictor.shift[law]
        if len(predictor.factors):
            terms = [1.0]
            for earlier, axis in predictor.factors[law, 1:count]:
                terms.append(terms[earlier] * point[axis])
            terms[0] = 0.0  # the intercept holds its weight
        else:
            terms = np.exp(-((predictor.centres[law, :count] - point) ** 2).sum(axis=1))
        found.append(predictor.intercept[law] + predictor.linear[law] @ patch + predictor.weights[law, :count] @ terms)
    return np.array(found)


def forecast(predictor, history, exog):
    """Filter one history (samples, channels), and continue it for each row of `exog`."""
    signals, first = len(predictor.laws), predictor.min_history
    path = np.vstack([history, np.pad(exog, ((0, 0), (signals, 0)))]) * predictor.units[0] + predictor.units[1]
    for now in range(first, len(path)):

        def velocity(change, now=now):
            window = path[now - first : now].copy()
            window[-1, :signals] += change
            return rates(predictor, window)

        step = a = velocity(0.0)
        if predictor.order == 4:
            c = velocity((b := velocity(a / 2)) / 2)
            step = (a + 2 * b + 2 * c + velocity(c)) / 6
        ahead = np.clip(path[now - 1, :signals] + step, *predictor.limits)
        gain = max(predictor.gain, 1 / (now - first + 2)) * (now < len(history))
        path[now, :signals] = ahead + gain * (path[now, :signals] - ahead)
    return ((path - predictor.units[1]) / predictor.units[0])[len(history) :]
