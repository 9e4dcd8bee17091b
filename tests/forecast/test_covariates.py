import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import phasecast as pc
from phasecast import systems

DAYS = pd.date_range("2020-01-01", periods=420)
EXOG = pd.DataFrame({"rain": systems.white_noise(420), "sun": systems.white_noise(420, random_state=1)}, DAYS)
# Each day's value depends on that same day's covariates.
Y = pd.Series(lfilter([1], [1, -0.7], 2 * EXOG["rain"] - EXOG["sun"]), DAYS, name="level")


@pytest.fixture
def fitted():
    return pc.LinearForecaster().fit(Y[:400], exog=EXOG[:400])


@pytest.mark.parametrize(
    "model",
    [
        pc.LinearForecaster(),
        pc.ReservoirForecaster(50),
        pc.PolynomialForecaster(budget=0.05),
        pc.AutoForecaster(20, budget=0.2),
    ],
)
def test_known_covariates_determine_the_future(model, tmp_path):
    model.fit(Y[:400], exog=EXOG).save(tmp_path / "model")
    model = pc.load(tmp_path / "model")
    pd.testing.assert_series_equal(model.predict(20, exog=EXOG[400:]), Y[400:], atol=1e-3, check_freq=False)
    assert np.ptp(model.predict_interval(20, exog=EXOG[400:]), axis=0).max() < 0.01


def test_covariates_line_up_by_label_name_or_position(fitted):
    for exog in (EXOG, EXOG[::-1][["sun", "rain"]], EXOG[400:405].to_numpy(), EXOG[400:405].reset_index(drop=True)):
        np.testing.assert_allclose(fitted.predict(5, exog=exog), Y[400:405], atol=1e-6)
    np.testing.assert_allclose(fitted.predict(5, history=Y[100:200], exog=EXOG), Y[200:205], atol=1e-6)
    by_position = fitted.predict(5, history=Y.to_numpy()[100:200], exog=EXOG.to_numpy()[100:205])
    np.testing.assert_allclose(by_position, Y[200:205], atol=1e-6)


def test_update_and_gaps_use_the_covariates(fitted):
    later = Y[400:409].copy()
    later.iloc[-2:] = np.nan
    fitted.update(later, exog=EXOG).update(np.nan, exog=EXOG.iloc[409].to_numpy())
    np.testing.assert_allclose(fitted.predict(5, exog=EXOG), Y[410:415], atol=1e-6)


def test_backtest_shows_the_gain():
    driven, blind = (pc.backtest(pc.LinearForecaster(), Y, 5, exog=exog).summary["NRMSE"] for exog in (EXOG, None))
    assert driven["model"] < 1e-6 < 0.5 < blind["model"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.predict(5), "needs their values"),
        (lambda m: m.predict(30, exog=EXOG), "it is for 20"),
        (lambda m: m.predict(5, exog=EXOG[401:]), "it is for 0"),
        (lambda m: m.predict(5, exog=EXOG.drop(DAYS[402])), "it is for 2"),
        (lambda m: m.predict(5, exog=EXOG[["rain"]]), "channels in exog"),
        (lambda m: m.predict(5, exog=EXOG.to_numpy()), "5 in all, and it has 420"),
        (lambda m: m.fit(Y.to_numpy()[100:], exog=EXOG), "320 samples, and it has 420"),
        (lambda m: m.predict(5, Y.reset_index(drop=True)[5:400], EXOG.reset_index(drop=True)[:400]), "it is for 0"),
        (lambda m: m.fit(Y[:400], exog=EXOG[["rain"]]).predict(5, exog=EXOG[["sun"]]), "must be 'rain'"),
        (lambda m: m.update(1.0), "needs their values"),
        (lambda m: m.fit(Y.to_numpy(), exog=EXOG.to_numpy()[1:]), "420 samples, and it has 419"),
        (lambda m: m.fit(Y, exog=EXOG.reset_index(drop=True).rename(lambda i: -i)), "times of its series"),
        (lambda m: m.fit({"a": Y}, exog=EXOG), "a dict"),
        (lambda m: m.fit(Y).predict(5, exog=EXOG), "without covariates"),
        (lambda m: pc.SeasonalForecaster().fit(Y, exog=EXOG), "cannot use covariates"),
    ],
)
def test_covariates_that_do_not_fit_are_named(fitted, call, message):
    with pytest.raises(ValueError, match=message):
        call(fitted)
