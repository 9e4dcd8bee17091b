"""Where the end of a series can be read in two ways, the interval holds both and the summary says so."""

import numpy as np
import pytest
from forecasters import cycle

import phasecast as pc

LEVEL = 50 + pc.systems.white_noise(200)


def holds(band, values):
    return bool(((band[0] <= values) & (values <= band[1])).all())


def shifted(series, count, height):
    return series + height * (np.arange(len(series))[::-1] < count)


@pytest.fixture(scope="module")
def level_model():
    return pc.AutoForecaster(20, budget=0.2).fit(LEVEL[:150])


@pytest.mark.parametrize("count", [1, 3, 6])
def test_a_fresh_shift_leaves_both_levels_in_the_band(count, level_model):
    series = shifted(LEVEL, count, 15)
    for model, history in ((pc.AutoForecaster(20, budget=0.2).fit(series), None), (level_model, series)):
        band = model.predict_interval(20, history=history)
        assert holds(band, 50)
        assert holds(band, 65)
        assert np.ptp(band) < 23
        np.testing.assert_allclose(model.predict(20, history), 50 if count == 1 else 65, atol=2)
        assert "may be a glitch or a new level" in model.summary(history=history)


def test_the_data_decides_in_the_end(level_model):
    lasting, passing = shifted(LEVEL, 40, 15), shifted(shifted(LEVEL, 9, 15), 6, -15)
    assert not holds(level_model.predict_interval(1, history=lasting), 50)
    assert not holds(level_model.predict_interval(1, history=passing), 65)
    assert level_model.notes(history=lasting) == level_model.notes(history=passing) == []


def test_a_shift_that_is_small_beside_the_swings_is_seen():
    model, truth = pc.LinearForecaster().fit(cycle(400)), cycle(420, 0)[400:]
    band = model.predict_interval(20, history=shifted(cycle(400), 4, 0.5))
    assert holds(band, truth)
    assert holds(band, truth + 0.5)


@pytest.mark.parametrize("last", [0.0, 1e9])
def test_a_last_sample_far_from_all_others_may_be_true(last, level_model):
    history = np.append(LEVEL, last)
    band = level_model.predict_interval(5, history=history)
    assert holds(band, 50)
    assert holds(band, last)
    np.testing.assert_allclose(level_model.predict(5, history), 50, atol=1)
    assert level_model.notes(history=history)[0].startswith("The last sample departs")


def test_a_random_walk_follows_its_last_jump():
    history = shifted(walk := pc.systems.brownian(300), 1, 12)
    model = pc.LastValueForecaster().fit(walk)
    np.testing.assert_allclose(model.predict(9, history), history[-1])
    assert holds(model.predict_interval(9, history=history), walk[-2])


def test_a_shower_in_a_rainy_record_is_no_new_level():
    rain = np.append(np.maximum(pc.systems.white_noise(500) - 1.3, 0) * 20, 15)
    model = pc.AutoForecaster(10, budget=0.2).fit(rain)
    assert model.predict_interval(10)[1][-1] < 8


def test_a_flat_end_may_be_padding():
    truth = 50 + 5 * cycle(330, 0.2)
    model = pc.AutoForecaster(30, budget=0.2).fit(np.append(truth[:270], np.zeros(30)))
    assert "ends in a flat run of 30 samples, which may be padding" in model.summary()
    assert holds(model.predict_interval(30), 0)
    assert holds(model.predict_interval(30), truth[300:])


def test_a_final_gap_is_named_with_its_remedy():
    summary = pc.LinearForecaster().fit(np.append(LEVEL, np.full(30, np.nan))).summary()
    assert "ends in a gap of 30 samples, and the forecast starts after it. To forecast those rows, remove" in summary


def test_each_recording_has_its_own_notes():
    model = pc.LinearForecaster().fit({"calm": LEVEL, "shifted": shifted(LEVEL[::-1], 3, 15)})
    assert [note[:39] for note in model.notes()] == ["Recording 'shifted': The last 3 samples"]


@pytest.mark.parametrize("model", [pc.AutoForecaster(budget=0.2), pc.LinearForecaster(), pc.LastValueForecaster()])
@pytest.mark.parametrize(
    "series", [np.isin(np.arange(300), np.arange(1, 13) ** 2) * 3.0, np.where(np.arange(31) == 9, 6.0, 5.0)]
)
def test_a_series_that_has_ever_moved_has_a_band_with_width(model, series):
    lower, upper = model.fit(series).predict_interval(10)
    assert (upper - lower).min() > 0.2 * series.std()


def test_a_constant_that_starts_to_move_is_no_longer_certain():
    model = pc.LinearForecaster().fit(np.full(50, 50.0))
    assert np.ptp(model.predict_interval(1, history=LEVEL)) == pytest.approx(2 * 1.645 * np.sqrt(2), rel=0.15)
    assert "was constant in training has moved" in model.summary(history=LEVEL)
    assert "covariate was constant" in pc.LinearForecaster().fit(LEVEL, exog=np.ones(200)).summary()


def test_a_precise_model_doubts_a_noisy_history():
    truth = pc.systems.lorenz(1800, dt=0.02)
    model = pc.PolynomialForecaster(budget=0.05).fit(truth[:1200])
    noisy = truth + 0.2 * pc.systems.white_noise(5400).reshape(-1, 3)
    ends = np.arange(1200, 1701, 25)
    lower, upper = np.stack([model.predict_interval(100, history=noisy[:end]) for end in ends], axis=1)
    futures = noisy[ends[:, None] + np.arange(100)]
    assert np.mean((lower <= futures) & (futures <= upper)) > 0.8


def test_the_band_holds_a_trend_that_has_just_set_in():
    series = pc.systems.white_noise(345, random_state=3) + 0.6 * np.maximum(np.arange(345) - 300, 0)
    assert holds(pc.AutoForecaster(30, budget=0.2).fit(series[:315]).predict_interval(30), series[315:])
