from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fields import kuramoto_sivashinsky, logistic_lattice, lorenz96, noisy

import phasecast as pc
from phasecast.base.arrays import centre_and_spread
from phasecast.models.kernel import Kernel
from phasecast.models.local import fitting
from phasecast.models.local.coupling import Coupling
from phasecast.models.local.model import Local
from phasecast.models.polynomial import Polynomial
from phasecast.models.recordings import join
from phasecast.models.validation import valid_steps
from phasecast.numerics.monomials import graded_factors
from reference import fields as reference

RING = lorenz96(16, 1200)


def recordings(values, exog=0):
    centre, spread = centre_and_spread(values)
    return join([(values - centre) / spread], exog, -centre / spread, spread)


def lasts(model, observed, truth, train, horizon=150):
    """The mean valid steps of a model that is fitted to the start."""
    centre, spread = centre_and_spread(observed[:train])
    (predictor,) = model.fit(recordings(observed[:train]))
    origins = np.linspace(train + 60, len(truth) - horizon, 6).astype(int)[:, None]
    forecasts = predictor.forecast((observed[origins + np.arange(-60, 0)] - centre) / spread, horizon)
    return valid_steps(np.nan_to_num(forecasts, nan=9) - (truth[origins + np.arange(horizon)] - centre) / spread).mean()


@pytest.mark.parametrize(
    "settings",
    [
        {"window": 3},
        {"inner": Polynomial(), "order": 4},
        {"inner": Polynomial(terms=30), "window": 2, "is_shared": False},
        {"inner": Kernel(centres=20, clean=True), "is_shared": False},
    ],
)
def test_the_kernel_agrees_with_its_twin(settings):
    data = recordings(RING[:200, :7], exog=1)
    predictor = replace(Local(**settings, is_clean=True).fit(data)[0], gain=0.4)
    histories, exog = data.windows(np.arange(30, 180, 7), 9), np.full((22, 2, 1), 0.3)
    expected = [reference.forecast(predictor, *each) for each in zip(histories, exog, strict=True)]
    forecasts = predictor.forecast_with_exog(histories, exog)
    assert np.isfinite(forecasts).mean() > 0.9
    np.testing.assert_allclose(np.where(np.isnan(forecasts), expected, forecasts), expected, atol=1e-9)


def test_graded_monomials_are_the_cheapest():
    powers = [np.zeros(2)]
    for earlier, variable in graded_factors(np.array([1.0, 2.4]), 7)[1:]:
        powers.append(powers[earlier] + np.eye(2)[variable])
    assert np.array(powers).tolist() == [[0, 0], [1, 0], [2, 0], [0, 1], [3, 0], [1, 1], [4, 0]]


@pytest.mark.parametrize("order", [np.arange(16), np.random.default_rng(0).permutation(16)], ids=["kept", "shuffled"])
def test_the_neighbours_on_a_ring_and_their_one_law_are_found(order):
    coupling = Coupling.of(recordings(noisy(RING, 0.02)[:, order]))
    offsets = (order[coupling.drivers[:, :3]] - order[:, None] + 8) % 16 - 8
    assert np.sort(offsets).tolist() == [[-2, -1, 1]] * 16
    assert coupling.lattice.shape == (16,)
    assert not coupling.laws.any()


def test_a_grid_with_two_laws_is_found():
    growth = np.where(np.arange(7) < 3, 3.99, 3.7) * np.ones((6, 1))
    coupling = Coupling.of(recordings(logistic_lattice((6, 7), 400, growth)))
    assert coupling.lattice.shape == (6, 7)
    assert sorted(coupling.drivers[0, :4]) == [1, 6, 7, 35]
    assert not set(coupling.laws[growth.ravel() > 3.8]) & set(coupling.laws[growth.ravel() < 3.8])
    assert coupling.laws.max() < 8


def test_an_irregular_network_keeps_each_channels_own_drivers():
    rng = np.random.default_rng(0)
    causes, x = (np.arange(20) + rng.integers(1, 20, 20)) % 20, rng.standard_normal((600, 21))
    for t in range(1, 600):
        x[t, :20] += 0.3 * x[t - 1, :20] + np.tanh(x[t - 1, causes]) ** 2 * 2
    coupling = Coupling.of(recordings(x))
    assert coupling.lattice is None
    assert coupling.drivers[:, 0].tolist() == [*causes, 20]


def test_a_flow_outlasts_a_map_of_the_same_terms():
    flow, plain = (lasts(Local(Polynomial(), order=each, is_clean=True), RING, RING, 500) for each in (4, 1))
    assert flow > 100
    assert plain < 30


def test_sharing_a_law_makes_up_for_a_short_record():
    observed, coupling = noisy(RING, 0.02), Coupling.of(recordings(RING))
    shared, apart = (
        lasts(Local(Polynomial(), coupling, order=4, is_shared=s), observed, RING, 60) for s in (True, False)
    )
    assert shared > 1.5 * apart


def test_the_filter_lengthens_forecasts_of_a_noisy_field(monkeypatch):
    observed, model = noisy(RING, 0.1), Local(Polynomial(), order=4)
    filtered = lasts(model, observed, RING, 700)
    monkeypatch.setattr(fitting, "_GAINS", (1.0,))
    assert filtered > 1.25 * lasts(model, observed, RING, 700)


def test_noise_in_training_keeps_a_smooth_field_from_running_away():
    field = kuramoto_sivashinsky(1000)
    coupling = Coupling.of(recordings(field[:600]))
    model = Local(Polynomial(terms=300), coupling, reach=1.8 * coupling.coherence, jitter=1e-3, is_clean=True)
    assert lasts(model, field, field, 600) > max(3 * lasts(replace(model, jitter=0.0), field, field, 600), 50)


def test_linear_models_that_would_amplify_each_other_are_damped():
    growing = RING[:300] * 1.01 ** np.arange(300)[:, None] + 1.03 ** np.arange(300)[:, None]
    data = recordings(growing)
    forecast = Local(window=2).fit(data)[0].forecast(data.values[None], 3000)
    assert np.abs(forecast).max() < 1e4


@pytest.fixture(scope="module")
def fitted():
    frame = pd.DataFrame(noisy(RING, 0.02)[:500]).add_prefix("site ")
    return pc.AutoForecaster(budget=0.1).fit(frame), frame


def test_the_search_forecasts_a_field_and_its_file_does_the_same(fitted, tmp_path):
    model, frame = fitted
    forecast = model.predict(20)
    assert np.sqrt(np.mean((forecast.to_numpy() - RING[500:520]) ** 2)) < 0.05 * RING.std()
    assert "1 law for 16 channels" in model.describe()
    model.save(tmp_path / "field")
    pd.testing.assert_frame_equal(pc.load(tmp_path / "field").predict(20), forecast)
    pd.testing.assert_frame_equal(pc.AutoForecaster(budget=0.1, n_jobs=2).fit(frame).predict(20), forecast)


def test_an_index_out_of_range_is_refused():
    (predictor,) = Local(Polynomial(), is_clean=True).fit(recordings(RING[:100]))
    for name in ("sources", "laws", "counts", "factors"):
        with pytest.raises(pc.InputError, match="out of range"):
            replace(predictor, **{name: getattr(predictor, name) + 1000})


def test_a_field_is_drawn_beside_its_error(fitted):
    model, frame = fitted
    forecast, error = model.plot(20).axes[:2]
    assert [each.get_title("left") for each in (forecast, error)] == ["Forecast", "Expected error"]
    shown = forecast.collections[0].get_array()
    np.testing.assert_allclose(shown[:, -20:], model.predict(20).T)
    result = pc.backtest(pc.LinearForecaster(1), frame, 10, origins=2)
    observed, predicted, errors = (each.collections[0].get_array() for each in result.plot().axes[:3])
    np.testing.assert_allclose(observed, frame[-10:].T)
    np.testing.assert_allclose(errors, predicted - observed)
    assert "The forecast less what was observed" in pc.report.backtest_page(result, frame[:99])


def test_scattered_gaps_do_not_stop_a_field():
    holed = np.where(np.random.default_rng(0).random((400, 16)) < 0.15, np.nan, RING[:400])
    holed[-1] = RING[399]
    model = pc.LinearForecaster(2).fit(holed)
    assert np.abs(model.predict(1) - RING[400]).mean() < 0.1 * RING.std()
    assert "Gaps in the training data" in model.notes()[0]
    holed[:, 4] = np.nan
    with pytest.raises(pc.InputError, match="Channel 5 has the most gaps"):
        model.fit(holed)


@pytest.mark.parametrize("rows", [1, 50])
def test_an_update_reads_scattered_gaps_as_a_history_does(rows):
    holed = np.where(np.random.default_rng(0).random((400, 16)) < 0.2, np.nan, RING[:400])
    holed[[349, 399]] = RING[[349, 399]]
    model = pc.LinearForecaster(2).fit(holed[:350])
    for start in range(350, 400, rows):
        model.update(holed[start : start + rows])
    np.testing.assert_allclose(model.predict(3), model.predict(3, history=holed))
    assert np.abs(model.predict(1) - RING[400]).mean() < 0.1 * RING.std()
    assert any("interpolated in the history" in note for note in model.notes())


def test_hundreds_of_channels_are_forecast_with_intervals():
    field = noisy(logistic_lattice((210,), 110), 0.01)
    model = pc.AutoForecaster(2, budget=0.05).fit(field[:100])
    assert np.sqrt(np.mean((model.predict(1) - field[100]) ** 2)) < 0.05 * field.std()
    ends = np.array([model.predict_interval(1, history=field[:t]) for t in (100, 104, 108)])[:, :, 0]
    assert 0.85 < np.mean((ends[:, 0] <= field[100::4]) & (field[100::4] <= ends[:, 1])) < 0.98
    assert model.sample(2, 3).shape == (3, 2, 210)


def test_too_many_channels_are_refused():
    with pytest.raises(pc.InputError, match="'kernel' takes at most 200"):
        pc.KernelForecaster().fit(np.ones((20, 201)))
    with pytest.raises(pc.InputError, match=r"limited to 2,?000"):
        pc.AutoForecaster().fit(np.ones((20, 2001)))
