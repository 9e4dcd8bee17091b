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


def test_quantiles_are_the_models_own():
    frame, shares = pd.DataFrame({"u": cycle(200), "v": 10 + cycle(203)[3:]}), [0.1, 0.5, 0.75, 0.9]
    quantiles = SktimeForecaster(pc.LinearForecaster()).fit(frame).predict_quantiles([2, 5], alpha=shares)
    expected = pc.LinearForecaster().fit(frame).predict_quantiles(5, shares)[[1, 4]]
    for place, share in enumerate(shares):
        np.testing.assert_allclose(quantiles.xs(share, axis=1, level=1), expected[:, place])


@pytest.mark.parametrize("model", [None, pc.LinearForecaster()])
def test_a_short_line_is_continued_with_a_word(model):
    with pytest.warns(pc.ShortHistoryWarning, match="has 5 samples"):
        adapter = SktimeForecaster(model).fit(pd.Series(np.arange(23.0, 28), range(23, 28)), fh=[1, 9])
    assert adapter.predict().tolist() == pytest.approx([28, 36], abs=0.5)
    assert adapter.update(pd.Series(np.arange(28.0, 40), range(28, 40))).predict().tolist() == pytest.approx([40, 48])
