"""What every forecaster promises."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from forecasters import MODELS, cycle
from sklearn.base import clone

import phasecast as pc

Y = cycle(400)


@pytest.fixture(params=MODELS, scope="module")
def model(request):
    return MODELS[request.param]()


@pytest.fixture(scope="module")
def fitted(model):
    return clone(model).fit(Y)


def test_history_and_update_move_the_origin_and_nothing_else(fitted):
    before, longer = pickle.dumps(fitted.origins_), cycle(450)
    from_history = fitted.predict(10, history=longer)
    assert pickle.dumps(fitted.origins_) == before
    assert np.array_equal(fitted.predict(10, history=Y), fitted.predict(10))
    updated = copy.deepcopy(fitted).update(longer[400:449]).update(longer[449])
    assert np.array_equal(updated.predict(10), from_history)
    assert not np.array_equal(from_history, fitted.predict(10))


def test_a_longer_forecast_extends_a_shorter_one(fitted):
    long = fitted.predict(3000)
    assert np.isfinite(long).all()
    np.testing.assert_allclose(long[:7], fitted.predict(7), atol=1e-12)


def test_intervals_nest_and_hold_far_past_the_tested_leads(fitted):
    (lower, upper), inner = (fitted.predict_interval(3000, level) for level in (0.9, 0.5))
    assert (np.diff([lower, *inner, upper], axis=0) >= 0).all()
    assert lower[0] < fitted.predict(1)[0] < upper[0]
    assert np.mean((lower < cycle(3400)[400:]) & (cycle(3400)[400:] < upper)) > 0.8


def test_intervals_quantiles_and_paths_are_of_one_distribution(fitted):
    quantiles, paths = fitted.predict_quantiles(120, [0.1, 0.5, 0.9]), fitted.sample(120, 600)
    assert (quantiles.shape, paths.shape) == ((120, 3), (600, 120))
    assert np.array_equal(fitted.predict_interval(120, 0.8), quantiles.T[::2])
    for leads in (slice(20), slice(90, None)):
        gaps = paths[:, leads, None] - quantiles[leads]  # a simulation repeats values, which count by half
        np.testing.assert_allclose((1 - np.sign(gaps.round(9))).mean(axis=(0, 1)) / 2, [0.1, 0.5, 0.9], atol=0.05)


def test_saving_and_pickling_change_nothing(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    for other in (pc.load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted))):
        assert other.get_params() == fitted.get_params()
        assert other.summary() == fitted.summary()
        assert np.array_equal(other.predict(20), fitted.predict(20))
        assert np.array_equal(other.predict_interval(20, history=Y[:350]), fitted.predict_interval(20, history=Y[:350]))
        assert np.array_equal(other.sample(100, 3), fitted.sample(100, 3))


def test_threads_may_share_a_model(fitted):
    def forecast(end):
        return fitted.predict(30, history=Y[:end])

    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(forecast, range(380, 400))), list(map(forecast, range(380, 400))))


def test_the_container_does_not_change_the_forecast(model):
    counts = np.round(100 * Y)
    strided = np.repeat(counts, 2)[::2]
    strided.flags.writeable = False
    expected = clone(model).fit(counts).predict(5)
    assert np.array_equal(clone(model).fit(strided).predict(5), expected)
    assert np.array_equal(clone(model).fit(pd.Series(counts.astype(np.int16))).predict(5), expected)


def test_channels_recordings_and_gaps_together(model):
    frame = pd.DataFrame({"a": cycle(600), "b": cycle(605)[5:], "still": 7.0})
    gappy = frame[300:].copy()
    gappy.iloc[[40, 41, 200, 296, 299], 0] = np.nan
    fitted = clone(model).fit({"first": frame[:280], "second": gappy[["b", "still", "a"]], "tiny": frame[:3]})
    assert fitted.gaps_ == 5
    forecast = fitted.predict(8, history=gappy[["still", "b", "a"]])
    assert list(forecast) == ["still", "b", "a"]
    assert list(forecast.index) == list(range(600, 608))
    assert (forecast["still"] == 7).all()
    if not isinstance(model, pc.LastValueForecaster):
        np.testing.assert_allclose(forecast[["a", "b"]], np.c_[cycle(608, 0)[600:], cycle(613, 0)[605:]], atol=0.3)


@pytest.mark.parametrize("wobble", [0, 1e-15])
def test_a_constant_is_named_and_continued(model, wobble):
    fitted = clone(model).fit(3 + wobble * np.sin(np.arange(150)))
    assert "constant" in fitted.summary()
    np.testing.assert_allclose([fitted.predict(500), *fitted.predict_interval(500)], 3, rtol=1e-14)


def test_counts_are_never_negative(model):
    counts = np.random.default_rng(0).poisson(2 * np.maximum(cycle(400, 0), 0))
    fitted = clone(model).fit(counts)
    assert fitted.predict(60).min() >= 0
    assert fitted.predict_interval(60)[0].min() == 0


def test_forecasts_have_the_kind_of_their_input():
    def forecast(series):
        return pc.LinearForecaster().fit(series).predict(3)

    assert isinstance(forecast(list(Y)), list)
    assert forecast(Y).shape == (3,)
    assert forecast(Y[:, None].astype(np.float32)).shape == (3, 1)
    assert {name: len(each) for name, each in forecast({"a": Y, 2: Y[:90]}).items()} == {"a": 3, 2: 3}
    series = forecast(pd.Series(Y, pd.date_range("1990-01-31", periods=400, freq="ME", name="month"), name="flow"))
    assert (series.name, series.index.name) == ("flow", "month")
    assert list(series.index.astype(str)) == ["2023-05-31", "2023-06-30", "2023-07-31"]


def test_absent_dates_are_gaps_in_fit_and_in_update():
    series = pd.Series(cycle(410), pd.date_range("2020-01-01", periods=410, tz="Europe/Paris"))
    holed = series.copy()
    holed.iloc[[100, 404]] = np.nan
    with_nan = pc.LinearForecaster().fit(holed[:400]).update(holed[400:])
    without_rows = pc.LinearForecaster().fit(holed[:400].dropna()[::-1]).update(holed[400:].dropna())
    pd.testing.assert_series_equal(without_rows.predict(3), with_nan.predict(3))
    assert with_nan.predict(1).index[0] == series.index[-1] + pd.Timedelta(days=1)
    with pytest.raises(ValueError, match="must follow 2021-02-13"):
        with_nan.update(series[-5:])


def test_a_trailing_gap_is_forecast_through_and_widens_the_interval():
    fitted = pc.LinearForecaster().fit(walk := pc.systems.brownian(500))
    gappy = np.append(walk, [np.nan] * 9)
    np.testing.assert_allclose(fitted.predict(3, history=gappy), fitted.predict(12)[9:], atol=1e-9)
    widths = [np.ptp(fitted.predict_interval(1, history=each)) for each in (walk, gappy)]
    assert widths[1] > 2 * widths[0]


def test_gaps_do_not_spoil_a_precise_model():
    truth = pc.systems.lorenz(3300)
    gappy = truth[:3000].copy()
    gappy[[500, 1500, 1501, 2990]] = np.nan
    np.testing.assert_allclose(pc.ReservoirForecaster(200).fit(gappy).predict(300), truth[3000:], atol=0.01)


@pytest.mark.parametrize("where", [0, 200, 398, 399])
def test_an_outlier_is_a_gap(where):
    wild = Y.copy()
    wild[where] = 1e6
    fitted = pc.LinearForecaster().fit(wild)
    assert fitted.outliers_ == 1
    np.testing.assert_allclose(fitted.predict(20), cycle(420, 0)[400:], atol=0.1)


def test_regular_spikes_are_not_wild():
    spikes = np.where(np.arange(1000) % 50 == 0, 100.0, 0.0) + cycle(1000)
    assert pc.LinearForecaster().fit(spikes).outliers_ == 0


@pytest.mark.parametrize(
    ("series", "message"),
    [
        (Y[:5], "has 5 complete samples, and the minimum is 6"),
        ([], "empty"),
        ({}, "at least one series"),
        ([np.nan] * 100, "has 0 complete"),
        (np.where(np.arange(400) % 2, Y, np.nan), "directly follow"),
        (np.append(Y, np.inf), "Sample 401 .* infinite"),
        (Y + 1j, "real numbers"),
        (np.ones((50, 2, 2)), "shape"),
        (np.ones((3, 500)), "channels"),
        ([[1, 2], [3]], "equal length"),
        (pd.DataFrame({"site": "north", "y": Y}), "column 'site'"),
        ({"a": Y, "b": np.c_[Y, Y]}, "channels in recording 'b'"),
    ],
)
def test_bad_series_are_named(series, message):
    with pytest.raises(ValueError, match=message):
        pc.AutoForecaster().fit(series)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.predict(0), "horizon must be"),
        (lambda m: m.predict(2.5), "whole number"),
        (lambda m: m.predict(10_000_000), "limited to 1,000,000"),
        (lambda m: m.predict_interval(3, level=90), "level"),
        (lambda m: m.predict_quantiles(3, [0.5, 1]), "Each quantile must be .* below 1"),
        (lambda m: m.predict_quantiles(3, []), "list of probabilities"),
        (lambda m: m.sample(3, paths=0), "paths must be"),
        (lambda m: m.sample(1000, paths=10**6), "1,000,000 paths of 1,000 steps"),
        (lambda m: m.predict_crossing(3), "level to cross"),
        (lambda m: m.predict_crossing(3, above=np.nan), "above must be"),
        (lambda m: m.predict(3, history=Y[:2]), "needs 5 samples, and it has 2"),
        (lambda m: m.predict(3, history=np.c_[Y, Y]), "channels"),
        (lambda m: m.predict(3, history=1e80 * Y), "Check its units"),
        (lambda m: m.update({"other": Y}), "one series"),
        (lambda m: clone(m).predict(3), "not fitted"),
        (lambda m: pc.ReservoirForecaster(topology="star").fit(Y), "'ring'"),
        (lambda m: pc.ReservoirForecaster(ridge=-1).fit(Y), "ridge"),
        (lambda m: pc.ReservoirForecaster(10**6).fit(Y), "limited to"),
        (lambda m: pc.AutoForecaster(models=["arima"]).fit(Y), "'kernel'"),
        (lambda m: pc.AutoForecaster(n_jobs=0).fit(Y), "n_jobs"),
        (lambda m: pc.KernelForecaster(window=1000).fit(Y), "window of 1000"),
    ],
)
def test_bad_calls_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(pc.LinearForecaster(order=5).fit(Y))


def test_a_failed_fit_keeps_the_earlier_model():
    fitted = pc.LinearForecaster().fit(Y)
    before = fitted.predict(3)
    with pytest.raises(ValueError, match="too short"):
        fitted.fit(Y[:5])
    assert np.array_equal(fitted.predict(3), before)
