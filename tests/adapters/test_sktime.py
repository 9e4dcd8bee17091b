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
