"""Chronos-2 in a search. Its library is large, so only the last test needs it."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from forecasters import cycle

import phasecast as pc
from phasecast.models import chronos


@pytest.fixture(autouse=True)
def _forget_pipelines():
    yield
    chronos._pipeline.cache_clear()


class Repeating:
    """Has the pipeline's interface, and repeats the last seven samples of each variate."""

    def predict_quantiles(self, inputs, prediction_length, quantile_levels):
        return [each[:, np.arange(prediction_length) % 7 - 7, None] for each in inputs], None


def test_it_joins_by_name_or_from_a_folder_and_never_by_default(monkeypatch, tmp_path):
    sources = []
    loader = SimpleNamespace(from_pretrained=lambda source, device_map: sources.append(source) or Repeating())
    monkeypatch.setitem(sys.modules, "chronos", SimpleNamespace(Chronos2Pipeline=loader))
    series = np.c_[np.arange(140) % 7, np.arange(140) % 7 == 2]
    pc.AutoForecaster(7).fit(series)
    assert sources == []
    for member in ("chronos-2", pc.Chronos2(tmp_path)):
        model = pc.AutoForecaster(7, models=["last-value", member]).fit(series)
        np.testing.assert_allclose(model.predict(7), series[:7], atol=1e-5)
        assert model.describe() == "Chronos-2"
    assert sources == ["amazon/chronos-2", str(tmp_path)]
    with pytest.raises(pc.InputError, match="cannot be saved: chronos-2"):
        model.save(tmp_path / "model")


def test_without_its_library_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "chronos", None)
    with pytest.raises(ImportError, match=r"phasecast\[chronos\]"):
        pc.AutoForecaster(models=["chronos-2"]).fit(cycle(100))


def test_the_pretrained_weights_continue_a_cycle():
    pytest.importorskip("chronos")
    model = pc.AutoForecaster(10, models=["chronos-2"]).fit(np.c_[cycle(300), 5 + cycle(305)[5:]])
    np.testing.assert_allclose(model.predict(10), np.c_[cycle(310, 0)[300:], 5 + cycle(315, 0)[305:]], atol=0.1)
