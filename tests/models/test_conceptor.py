import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import phasecast as pc

STEPS = np.arange(6000)
SYSTEMS = np.array([pc.systems.lorenz(6000, dt=0.03)[:, 0] / 8, pc.systems.rossler(6000, dt=0.3)[:, 0] / 5])
SERIES = SYSTEMS[STEPS // 500 % 2, STEPS]


@pytest.fixture(scope="module")
def model():
    return pc.ConceptorForecaster(150).fit(SERIES[:4000])


def error(model):
    origins = [start + offset for start in range(4000, 6000, 500) for offset in (100, 250, 400)]
    return np.mean([np.std(model.predict(30, SERIES[:t]) - SERIES[t : t + 30]) for t in origins])


def test_it_beats_the_same_reservoir_without_regimes_and_the_linear_model(model):
    rivals = pc.ConceptorForecaster(150, regimes=1), pc.LinearForecaster()
    assert 3 * error(model) < min(error(rival.fit(SERIES[:4000])) for rival in rivals)


def test_it_notices_a_switch_within_sixty_steps(model):
    assert model.recognize(SERIES[:4490]) != model.recognize(SERIES[:4560]) == model.recognize(SERIES[:4900])


def test_it_survives_saving_pickling_and_threads(model, tmp_path):
    model.save(tmp_path / "model")
    threaded = clone(model).set_params(n_jobs=2).fit(SERIES[:4000])
    for other in (pc.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)), threaded):
        assert_array_equal(other.predict(20), model.predict(20))


def test_each_of_several_recordings_goes_on_in_its_own_regime():
    waves = {"fast": np.sin(STEPS[:640] / 1.5), "slow": np.sin(STEPS[:640] / 4)}
    model = pc.ConceptorForecaster(100, regimes=2).fit({name: wave[:600] for name, wave in waves.items()})
    assert len(set(model.recognize().values())) == 2
    for name, forecast in model.predict(40).items():
        assert_allclose(forecast, waves[name][600:], atol=0.01)


def test_bad_options():
    with pytest.raises(pc.InputError, match="regimes"):
        pc.ConceptorForecaster(regimes=0).fit(SERIES)
