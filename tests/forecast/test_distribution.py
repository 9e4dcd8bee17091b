"""The distribution of a forecast: known answers, what depends on the state, and how paths hang together."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from forecasters import cycle
from scipy.signal import lfilter, welch
from scipy.stats import norm

import phasecast as pc
from phasecast.forecast.distribution.archive import Archive
from phasecast.forecast.distribution.ensembles import pinball_loss
from phasecast.forecast.distribution.resampling import Resampling, walk
from phasecast.models.recordings import join
from reference import forecast as twin

DECILES = np.arange(1, 10) / 10


def noise(count, seed=0):
    return pc.systems.white_noise(count, random_state=seed)


def red(count, memory, seed=0):
    return lfilter([1], [1, -memory], noise(count, seed))


def mean_loss(model, series, ends, horizon):
    quantiles = np.array([model.predict_quantiles(horizon, DECILES, series[end - 400 : end]) for end in ends])
    return pinball_loss(quantiles, series[ends[:, None] + np.arange(horizon), None], DECILES).mean()


def without(model, **parts):
    model.trust()
    model.calibration_ = replace(model.calibration_, **parts)
    return model


@pytest.mark.parametrize("memory", [0.0, 0.8, 1.0])
def test_an_autoregression_has_its_known_quantiles_and_the_known_spread_of_sums(memory):
    series = red(8000, memory)
    model, response = pc.LinearForecaster(1).fit(series), memory ** np.arange(20)
    sizes = np.sqrt(np.cumsum(response**2))
    scores = (model.predict_quantiles(20, DECILES) - (series[-1] * memory * response)[:, None]) / sizes[:, None]
    np.testing.assert_allclose(scores, np.tile(norm.ppf(DECILES), (20, 1)), atol=0.25)
    assert model.sample(20, 2000).sum(axis=1).std() == pytest.approx(np.linalg.norm(response.cumsum()), rel=0.2)


def test_channels_keep_their_correlation_their_order_and_their_shape():
    frame = pd.DataFrame({"a": red(2000, 0.5), "b": 100 - 0.8 * red(2000, 0.5) + 0.6 * red(2000, 0.5, 1)})
    model = pc.LinearForecaster(1).fit(frame)
    paths = model.sample(6, 1000, history=frame[["b", "a"]])
    assert paths.shape == (1000, 6, 2)
    assert paths[..., 0].mean() == pytest.approx(100, abs=2)
    assert np.corrcoef(paths[:, 3].T)[0, 1] == pytest.approx(-0.8, abs=0.08)
    named = model.predict_quantiles(6, 0.5, history={"x": frame, "y": frame[:50]})
    assert {name: each.shape for name, each in named.items()} == {"x": (6, 1, 2), "y": (6, 1, 2)}


def test_the_seed_fixes_the_paths():
    model = pc.LinearForecaster().fit(cycle(200))
    assert np.array_equal(model.sample(90, 5, random_state=1), model.sample(90, 5, random_state=1))
    assert not np.allclose(model.sample(90, 5, random_state=1), model.sample(90, 5, random_state=2))


def test_the_chance_of_crossing_is_that_of_independent_samples():
    series = pd.Series(noise(6000), pd.date_range("2000", periods=6000))
    model = pc.LinearForecaster(1).fit(series)
    chance = model.predict_crossing(12, above=1.5)
    assert chance.index.equals(model.predict(12).index)
    np.testing.assert_allclose(chance, 1 - norm.cdf(1.5) ** np.arange(1, 13), atol=0.08)
    assert model.predict_crossing(12, above=1.5, below=-1.5).iloc[0] == pytest.approx(2 * norm.sf(1.5), abs=0.04)


def test_analogues_split_the_future_of_a_switch():
    series = (np.random.default_rng(0).random(4000) < 0.03).cumsum() % 2 + 0.05 * noise(4000)
    model, ends = pc.AutoForecaster(20, models=["linear"]).fit(series[:3000]), np.arange(3000, 3980, 25)
    last = model.sample(20, 500, history=series[:3000])[:, -1]
    assert np.mean(np.abs(last - 0.5) < 0.25) < 0.15
    assert 0.1 < np.mean(last > 0.5) < 0.9
    assert mean_loss(model, series, ends, 20) < 0.9 * mean_loss(without(model, analogues=None), series, ends, 20)


def test_a_filters_doubt_tells_calm_states_from_those_before_a_switch():
    series = pc.systems.lorenz(5000, dt=0.04)[:, 0] + 0.3 * noise(5000)
    model, ends = pc.FlowForecaster(states=3, degree=2).fit(series[:2500]), np.arange(2500, 4900, 60)
    model = without(model, analogues=None)
    widths = [np.ptp(model.predict_interval(100, history=series[end - 400 : end]), axis=0).mean() for end in ends]
    assert np.quantile(widths, 0.9) > 2 * np.quantile(widths, 0.1)
    assert mean_loss(model, series, ends, 100) < 0.9 * mean_loss(without(model, runs=None), series, ends, 100)


def test_growth_in_proportion_is_skewed_upward():
    price = 50 * np.exp((0.004 + 0.04 * noise(500, 2)).cumsum())
    low, median, high = pc.LastValueForecaster().fit(price).predict_quantiles(60, [0.05, 0.5, 0.95])[-1]
    assert high - median > 1.2 * (median - low)


def test_a_series_that_rests_on_its_bound_has_quantiles_exactly_there():
    sunshine = np.maximum(np.sin(np.arange(960) * np.pi / 12 - 0.1), 0) * np.repeat(0.7 + 0.1 * noise(40), 24)
    quantiles = pc.AutoForecaster(24, budget=0.1).fit(sunshine).predict_quantiles(24)
    assert (quantiles[14:] == 0).all()
    assert (quantiles[3:10] > 0.2).all()


def test_a_model_that_does_not_follow_a_new_level_says_so():
    history = np.append(noise(300), 15 + noise(60, 1))
    lower, upper = pc.LinearForecaster(1).fit(noise(400)).predict_interval(5, history=history)
    assert ((lower < 15) & (upper > 15)).all()


def test_paths_do_not_grow_rougher_far_ahead():
    series = 0.05 * np.arange(400) + noise(400)
    steps = np.diff(pc.AutoForecaster(10, budget=0.1).fit(series).sample(3000, 50))
    assert steps[:, -500:].std() == pytest.approx(np.sqrt(2), rel=0.25)


@pytest.mark.parametrize("name", ["bursts", "chaos", "with gaps"])
def test_a_long_path_keeps_the_range_the_spread_and_the_spectrum(name):
    series = pc.systems.mackey_glass(3000) + 0.02 * noise(3000)
    if name == "bursts":
        series = np.exp(2 * np.sin(np.cumsum(0.2 + 0.05 * red(3000, 0.5))))
    gappy = np.where((np.arange(3000) % 700 > 650) & (name == "with gaps"), np.nan, series)
    model = pc.LinearForecaster(2).fit(gappy)
    (path,) = model.sample(20_000, 1)
    assert model.predict(20_000)[-1000:].std() < 0.01 * series.std()  # the forecast itself dies out
    assert path.std() == pytest.approx(series.std(), rel=0.1)
    np.testing.assert_allclose([path.min(), path.max()], [series.min(), series.max()], atol=0.15 * np.ptp(series))
    own, true = (welch(each, nperseg=256)[1] for each in (path, series))
    assert np.abs(own / own.sum() - true / true.sum()).sum() / 2 < 0.1


def test_the_calendar_keeps_a_seasons_phase_at_any_lead():
    season = np.resize(3 * noise(24, 1), 9600)
    series = pd.Series(season[:1200] + 0.3 * noise(1200), pd.date_range("2020", periods=1200, freq="h"))
    low, median, high = pc.LinearForecaster().fit(series).predict_quantiles(8400).T
    np.testing.assert_allclose(median[-24:], season[-24:], atol=0.4)
    assert (high - low)[-24:].max() < 1.2


def test_a_period_just_off_a_whole_number_is_not_taken_for_one():
    series = np.sin(np.arange(4400) * 2 * np.pi / 20.02) + 0.05 * noise(4400)
    lower, upper = pc.LinearForecaster().fit(series[:400]).predict_interval(4000)
    assert np.mean((lower < series[400:]) & (series[400:] < upper)) > 0.8


def test_a_record_that_drifts_is_not_resampled():
    assert Resampling.of(Archive.of(join([noise(1000).cumsum()[:, None]])), 10, None) is None
    assert Resampling.of(Archive.of(join([(noise(1000) + 3 * (np.arange(1000) > 900))[:, None]])), 10, None) is None


def test_the_walk_matches_its_plain_twin():
    archive = Archive.of(join([np.c_[cycle(400, 0.1), cycle(405, 0.1)[5:]]]))
    made, paths = Resampling.of(archive, 1, None), np.empty((2, 3000, 2))
    entries, chances = np.array([30, 350]), np.random.default_rng(0).integers(8, size=(2, 3000), dtype=np.uint8)
    walk(archive.values, made.crossings, made.returns, entries, chances, 5, paths)
    for entry, row, path in zip(entries, chances, paths, strict=True):
        np.testing.assert_allclose(path, twin.walk(archive.values, made.crossings, made.returns, entry, row, 5))


def test_distances_are_weighted_mean_squares_of_values_and_of_shapes():
    values, query, weights = noise(120).reshape(60, 2), noise(10, 1).reshape(5, 2), np.arange(1, 6) / 15
    plain, shapes = Archive.of(join([values.copy()])).distances(query[None], weights, 2)
    differences = values[28:33] - query
    assert plain[0, 30] == pytest.approx((weights @ differences**2).sum(), rel=1e-4)
    assert shapes[0, 30] == pytest.approx((weights @ (differences - weights @ differences) ** 2).sum(), rel=1e-4)


def test_a_backtest_scores_the_known_pinball_loss_and_shows_calibration():
    result = pc.backtest(pc.LinearForecaster(1), noise(4000), 10, origins=100)
    assert result.pinball["model"] == pytest.approx(2 * norm.pdf(norm.ppf(DECILES)).mean(), rel=0.08)
    assert result.summary["pinball"]["last value"] > 1.25 * result.pinball["model"]
    np.testing.assert_allclose(result.calibration["inside"], result.calibration.index, atol=0.05)
    np.testing.assert_allclose(result.calibration["below"], result.calibration["above"], atol=0.06)
    assert result.to_dict()["calibration"]["level"] == list(result.calibration.index)
    assert [axes.get_title("left") for axes in result.plot().axes] == ["Error against lead", "Calibration"]
