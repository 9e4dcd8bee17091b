"""Which part of a record, and which runs of its law, the charts show."""

import numpy as np

from phasecast.base.arrays import Array
from phasecast.discovery.behaviour import Setup
from phasecast.laws.residuals import LAGS, Residuals, autocorrelations
from phasecast.plots import system
from phasecast.plots.charts import Chart

_CHANNELS, _PERIODS, _SAMPLES = 3, 20, 6000
_FEWEST_MAXIMA, _VARIED = 200, 0.02  # maxima that differ by less than this share of the spread are one cycle's


@np.errstate(all="ignore")
def charts_of(setup: Setup, residuals: Residuals) -> list[Chart]:
    fit, schema = setup.fit, setup.schema
    record, channels, offsets = fit.record, fit.record.channels, schema.state_offsets(fit.law)
    first = record.stretches[0]
    times, measured = record.times[first][:_SAMPLES], record.values[first][:_SAMPLES] + offsets[:channels]
    finer = setup.finer
    step = record.usual_step / finer
    run_times, run = setup.simulate(round(np.ptp(times) / step) + 1, None, None, step)
    run, time = run + offsets, f"{schema.time}, in {schema.axis.unit}s" if schema.axis.unit else schema.time
    end = times[0] + _PERIODS * setup.period * record.usual_step
    near, early = times <= end, run_times <= end
    charts = [
        system.course(name, time, (times[near], measured[near, at]), (run_times[early], run[early, at]))
        for at, name in enumerate(schema.names[:_CHANNELS])
        if record.observed[first][:_SAMPLES][near, at].any()
    ]
    if channels > 1:
        pair = [0, min(channels, 3) - 1]
        charts.append(
            system.portrait((schema.names[0], schema.names[pair[1]]), measured[:, pair], run[:, pair], fit.law.is_map)
        )
    elif (lag := 1 if fit.law.is_map else max(round(setup.period / 6), 1)) < len(times) / 4:
        names = schema.names[0], f"{lag} sample{'s' * (lag > 1)} later"
        seen, made = _beside_later(measured[:, 0], lag), _beside_later(run[:, 0], lag * finer)
        charts.append(system.portrait(names, seen, made, fit.law.is_map))
    maxima = np.empty((0, 2)) if fit.law.is_map or schema.inputs else setup.returns(channels - 1, None)
    if len(maxima) > _FEWEST_MAXIMA and np.abs(np.diff(maxima)).mean() > _VARIED * fit.spread[channels - 1]:
        charts.append(system.returns(schema.names[-1], maxima + offsets[channels - 1]))
    errors = [each[~np.isnan(each)] for each in residuals.innovations.T]
    lags = max(min(LAGS, min(map(len, errors)) // 4), 1)
    correlations = np.column_stack([autocorrelations(each, lags) for each in errors])
    return [
        *charts,
        system.errors("sample", residuals.innovations[:_SAMPLES]),
        system.error_correlations(correlations, record.count / channels),
    ]


def _beside_later(values: Array, lag: int) -> Array:
    return np.column_stack([values[:-lag], values[lag:]])
