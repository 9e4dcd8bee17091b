"""`models=` and `backtest` take models from outside."""

import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from forecasters import cycle
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sktime.forecasting.compose import YfromX
from sktime.forecasting.naive import NaiveForecaster

import phasecast as pc

WEEKS = 50.0 + np.resize([0, 3, 1, 9, 4, 4, 7], 154)


@dataclass(frozen=True)
class Repeat(pc.Model, pc.Predictor):
    context: int = 2

    def fit(self, data):
        return [self]

    def vary(self, profile, rng):
        return Repeat(int(rng.integers(1, 9)))

    def cost(self, samples, channels):
        return 0

    def forecast(self, histories, horizon):
        return histories[:, np.arange(horizon) % self.context - self.context]


def test_every_kind_competes_in_one_search():
    models = ["kernel", pc.LinearForecaster(3), Ridge(), NaiveForecaster(), Repeat()]
    model = clone(pc.AutoForecaster(5, models=models, budget=0.3)).fit(cycle(200))
    board = model.leaderboard_
    assert set(board["family"]) == {"kernel", "linear", "Ridge", "NaiveForecaster", "Repeat"}
    assert board.loc[board["family"] == "linear", "model"].tolist() == ["linear, order 3"]
    np.testing.assert_allclose(model.predict(5), cycle(205, 0)[200:], atol=0.1)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(5), model.predict(5))


def test_the_search_varies_a_users_model():
    np.testing.assert_allclose(pc.AutoForecaster(7, models=[Repeat()]).fit(WEEKS).predict(7), WEEKS[:7])


def test_a_model_may_learn_into_itself_and_overwrite_what_it_is_given():
    class Careless(pc.Model, pc.Predictor):
        context = 1

        def fit(self, data):
            self.mean = data.values.mean()
            data.values[:] = 0
            return self

        def forecast(self, histories, horizon):
            histories[:] = self.mean
            return histories[:, -1:].repeat(horizon, axis=1)

    given, y = Careless(), cycle(200)
    alone, beside = (pc.AutoForecaster(5, models=[*other, "linear"]).fit(y) for other in ([], [given]))
    assert beside.leaderboard_["NRMSE"][0] == alone.leaderboard_["NRMSE"][0]
    assert not vars(given)


def test_a_regressor_learns_a_map():
    x, regressor = pc.systems.henon(510), make_pipeline(PolynomialFeatures(2), LinearRegression())
    model = pc.AutoForecaster(10, models=[regressor]).fit(x[:500])
    np.testing.assert_allclose(model.predict(10), x[500:], atol=1e-6)


def test_a_regressor_that_cannot_extrapolate_still_follows_a_trend():
    y = np.arange(154) + WEEKS
    model = pc.AutoForecaster(14, models=[KNeighborsRegressor(2)]).fit(y[:140])
    np.testing.assert_allclose(model.predict(14), y[140:], atol=1e-6)


def test_the_seed_of_the_search_fixes_a_random_regressor():
    model = pc.AutoForecaster(2, models=[ExtraTreesRegressor(2)], budget=0.01)
    first, again, other = (clone(model).set_params(random_state=seed).fit(cycle(80)).predict(2) for seed in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()


def test_an_sktime_forecaster_continues_each_history_in_the_users_units():
    class Capped(NaiveForecaster):
        def _predict(self, fh=None, X=None):
            return super()._predict(fh, X).clip(upper=55)

    model = pc.AutoForecaster(7, models=[Capped(sp=7)], bounds=None).fit(WEEKS)
    np.testing.assert_allclose(model.predict(7, WEEKS[:-3]), np.minimum(WEEKS[4:11], 55))


@pytest.mark.parametrize("make", [LinearRegression, lambda: YfromX(LinearRegression())])
def test_covariates_reach_the_step_that_they_drive(make):
    drive = pc.systems.white_noise(105)
    y = 3 * drive + 10
    model = pc.AutoForecaster(5, models=[make()], budget=0.01, bounds=None).fit(y[:100], drive[:100])
    np.testing.assert_allclose(model.predict(5, exog=drive[100:]), y[100:], atol=1e-6)


@pytest.mark.parametrize(
    "model", ["linear", ["linear", "last-value"], Ridge(1e-9), NaiveForecaster(sp=7), Repeat()], ids=str
)
def test_backtest_takes_every_kind(model):
    errors = pc.backtest(model, WEEKS, 7, origins=3).summary["NRMSE"]
    assert errors["model"] < 1e-4 < 0.5 < errors["last value"]


@pytest.mark.parametrize("foreign", [Ridge(), Repeat(), pc.AutoForecaster(models=[Ridge()])], ids=str)
def test_a_blend_with_a_foreign_member_is_not_saved(foreign, tmp_path):
    model = pc.AutoForecaster(5, models=["linear", foreign], budget=0.01).fit(cycle(100))
    with pytest.raises(pc.InputError, match=r"(Ridge|Repeat) is not one of phasecast's.*runs no code"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_blend_of_phasecasts_forecasters_is_saved(tmp_path):
    members = [pc.LinearForecaster(3).fit(WEEKS), pc.KernelForecaster(window=5), pc.ReservoirForecaster(20)]
    model = pc.AutoForecaster(5, models=members, budget=0.1).fit(cycle(200))
    assert all("window 5" in name for name in model.leaderboard_.query("family == 'kernel'")["model"])
    model.save(tmp_path / "model")
    loaded = pc.load(tmp_path / "model")
    np.testing.assert_array_equal(clone(loaded).fit(cycle(200)).predict(5), loaded.predict(5))


@pytest.mark.parametrize(
    ("member", "words"),
    [(Ridge, "an instance"), (LogisticRegression(), "not a LogisticRegression"), ("arima", "'kernel'")],
)
def test_what_is_no_model_is_named(member, words):
    with pytest.raises(pc.InputError, match=words):
        pc.AutoForecaster(models=[member]).fit(WEEKS)


def test_faults_in_a_foreign_model_are_not_passed_over():
    class Flat(Repeat):
        def forecast(self, histories, horizon):
            return np.zeros(horizon)

    with pytest.raises(ValueError, match=r"Flat has the shape \(5,\)"):
        pc.AutoForecaster(5, models=["linear", Flat()]).fit(cycle(100, 0.3))
    with pytest.raises(ValueError, match=r"(?s)alpha.*This error is from Ridge"):
        pc.AutoForecaster(5, models=["linear", Ridge(-1)]).fit(WEEKS)


def test_a_model_that_is_left_out_is_named_with_the_reason():
    class Hungry(Repeat):
        def fit(self, data):
            raise pc.InputError("It needs a year.")

    model = pc.AutoForecaster(5, models=["linear", Hungry(), "conceptor"]).fit(WEEKS[:70])
    assert model.notes()[:2] == [
        "The model 'Hungry' was left out. It needs a year.",
        "The model 'conceptor' was left out. It does not suit 70 samples of 1 channel.",
    ]


def test_a_users_settings_may_be_arrays():
    @dataclass(frozen=True)
    class Weighted(Repeat):
        weights: np.ndarray = None

        def vary(self, profile, rng):
            return Weighted(7, rng.random(3))

    assert pc.backtest(Weighted(2, np.ones(3)), WEEKS, 7, origins=2).valid_steps == 7
