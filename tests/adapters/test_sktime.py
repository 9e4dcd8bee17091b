import numpy as np
import pandas as pd
import pytest
from forecasters import cycle
from sktime.utils.estimator_checks import check_estimator

import phasecast as pc
from phasecast.adapters.sktime import SktimeForecaster


@pytest.mark.filterwarnings("ignore")
def test_passes_sktimes_checks():
    results = check_estimator(SktimeForecaster(pc.LinearForecaster(order=2)), verbose=False)
    assert len(results) > 200
    assert {name: result for name, result in results.items() if result != "PASSED"} == {}


def test_gives_the_models_own_forecasts_and_intervals():
    series = pd.Series(cycle(320), pd.period_range("2000-01", periods=320, freq="M"), name="y")
    model = pc.AutoForecaster(5, budget=0.1)
    adapter = SktimeForecaster(model).fit(series[:300]).update(series[300:], update_params=False)
    model.fit(series[:300]).update(series[300:])
    pd.testing.assert_series_equal(adapter.predict([2, 5]), model.predict(5).iloc[[1, 4]])
    bounds = adapter.predict_interval([2, 5], coverage=[0.5, 0.9])
    assert np.array_equal(bounds["y", 0.9].T, np.array(model.predict_interval(5, 0.9))[:, [1, 4]])


class Skewed(pc.LinearForecaster):
    def predict_interval(self, *arguments, **keywords):
        lower, upper = super().predict_interval(*arguments, **keywords)
        return lower, upper + 5


def test_quantiles_are_the_forecast_and_the_bounds_of_its_intervals():
    frame = pd.DataFrame({"u": cycle(200), "v": 10 + cycle(203)[3:]})
    quantiles = SktimeForecaster(Skewed()).fit(frame).predict_quantiles([2, 5], alpha=[0.1, 0.5, 0.75, 0.9])
    model = Skewed().fit(frame)
    lower, upper = model.predict_interval(5, 0.8)
    for share, expected in {
        0.1: lower,
        0.5: model.predict(5),
        0.75: model.predict_interval(5, 0.5)[1],
        0.9: upper,
    }.items():
        np.testing.assert_allclose(quantiles.xs(share, axis=1, level=1), expected.iloc[[1, 4]])


@pytest.mark.parametrize("model", [None, pc.LinearForecaster()])
def test_a_short_line_is_continued_with_a_word(model):
    with pytest.warns(pc.ShortHistoryWarning, match="has 28 samples"):
        adapter = SktimeForecaster(model).fit(pd.Series(np.arange(28.0)), fh=[1, 9])
    assert adapter.predict().tolist() == pytest.approx([28, 36], abs=1e-3)
    assert adapter.update(pd.Series(np.arange(28.0, 40), range(28, 40))).predict().tolist() == pytest.approx([40, 48])
