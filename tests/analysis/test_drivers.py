import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import phasecast as pc
from phasecast.analysis.drivers.clock import SharedClock
from phasecast.analysis.drivers.panel import Panel


def noise(samples, channels=3, seed=0, memory=0.5):
    return lfilter([1], [1, -memory], np.random.default_rng(seed).standard_normal((samples, channels)), axis=0)


def links(found):
    return sorted(zip(found.links["cause"], found.links["effect"], strict=True))


def chain(samples=300):
    """a raises b two steps later, and b lowers c in the next."""
    a, b, c = noise(samples, memory=0.0).T
    b[2:] += 0.8 * a[:-2]
    c[1:] -= 0.8 * b[:-1]
    return pd.DataFrame({"a": a, "b": b, "c": c})


def test_a_chain_has_its_direct_links_with_their_signs_lags_and_strengths():
    found = pc.find_drivers(chain())
    assert links(found) == [("a", "b"), ("b", "c")]
    assert (found.lags.loc["a", "b"], found.lags.loc["b", "c"]) == (2, 1)
    assert found.strengths.loc["a", "b"] == pytest.approx(0.8 / np.hypot(1, 0.8), abs=0.08)
    assert found.strengths.loc["b", "c"] < -0.5
    assert dict(zip(found.links["cause"], found.links["sign"], strict=True)) == {"a": "+", "b": "-"}
    assert np.isnan(np.diag(found.p_values)).all()
    assert "common cause that was not recorded" in repr(found)
    assert links(pc.find_drivers(chain()[["a", "c"]])) == [("a", "c")]


def test_p_values_are_calibrated_on_short_records():
    p = np.concatenate([pc.find_drivers(noise(40, 6, seed)).pairs["p_value"] for seed in range(6)])
    assert np.mean(p < 0.05) < 0.08
    assert 0.08 < np.mean(p < 0.2) < 0.25


def test_units_order_and_threads_do_not_matter():
    found = pc.find_drivers(chain(120))
    other = pc.find_drivers((chain(120) * [1e200, -1e-200, 1] + [0, 0, 1e6])[["c", "a", "b"]], n_jobs=2)
    np.testing.assert_allclose(np.log(other.p_values.loc[list("abc"), list("abc")]), np.log(found.p_values), rtol=0.05)


def test_a_common_season_and_trend_make_no_link_but_would_without_the_clock(monkeypatch):
    time = np.arange(200)[:, None]
    values = (
        noise(200, seed=1, memory=0.0) + 4 * np.sin(2 * np.pi * time / 17.3 + [0, 0.6, 1.2]) + np.tanh(time / 60 - 1.5)
    )
    found = pc.find_drivers(values, max_lag=3)
    assert found.periods[0] == pytest.approx(17.3, abs=0.15)
    assert not links(found)
    monkeypatch.setattr(SharedClock, "with_seasons_of", lambda self, *_: self)
    assert links(pc.find_drivers(values, max_lag=3))


def test_dates_give_the_season_and_each_recordings_phase():
    months = pd.period_range("2000-01", periods=70, freq="M")
    season = 3 * np.sin(np.pi * np.arange(70)[:, None] / 6 + [0, 1, 2])
    parts = {k: pd.DataFrame(noise(70, seed=k) + season, months)[k : k + 20] for k in range(0, 42, 3)}
    found = pc.find_drivers(parts)
    assert found.periods == (12.0,)
    assert not links(found)


@pytest.mark.parametrize(
    ("push", "causes"),
    [(lambda x: np.tanh(x[:, 0]) ** 2 * 2, [0]), (lambda x: 0.6 * x[:, 0] * x[:, 1], [0, 1])],
    ids=["even", "product"],
)
def test_links_that_no_correlation_shows_are_found(push, causes):
    values = noise(300)
    values[1:, 2] += push(values[:-1])
    found = pc.find_drivers(values)
    assert links(found) == [(cause, 2) for cause in causes]
    assert set(found.links["sign"]) == {"varies"}


def test_weakly_coupled_maps_have_both_links_and_no_flow():
    x, y, path = 0.4, 0.2, []
    for _ in range(200):
        x, y = x * (3.8 - 3.8 * x - 0.02 * y), y * (3.5 - 3.5 * y - 0.1 * x)
        path.append((x, y))
    found = pc.find_drivers(np.array(path))
    assert found.links["sign"].tolist() == ["-", "-"]
    # The slope of y's next value on x is −0.1 y.
    coefficients = found.coefficients(0, 1)
    assert coefficients.attrs["theta"] > 0
    assert np.corrcoef(coefficients, np.array(path)[coefficients.index - 1, 1])[0, 1] < -0.5


@pytest.mark.parametrize("seed", range(4))
def test_a_rival_that_alternates_lowers_its_effect_at_once_and_not_later(seed):
    rng, x, path = np.random.default_rng(seed), np.array([0.5, 0.9]), []
    for _ in range(150):
        x = x * np.exp([2.8, 3.0] * (1 - x) - [0, 0.2 * x[0]] + 0.03 * rng.standard_normal(2))
        path.append(x * np.exp(0.05 * rng.standard_normal(2)))
    assert pc.find_drivers(np.array(path[50:])).links.iloc[0][["cause", "sign", "lag"]].tolist() == [0, "-", 1]


def test_a_linear_link_has_one_coefficient_in_the_users_units():
    frame = chain() * [1, 10, 1]
    coefficients = pc.find_drivers(frame).coefficients("a", "b")
    assert coefficients.attrs["theta"] <= 0.5
    assert coefficients.mean() == pytest.approx(np.polyfit(frame["a"][:-2], frame["b"][2:], 1)[0], rel=0.03)


@pytest.mark.parametrize("share", [0.0, 0.02])
def test_a_whole_flow_has_the_links_of_its_equations(share):
    values = pc.systems.lorenz(1000, dt=0.02)
    found = pc.find_drivers(values + share * values.std(axis=0) * noise(1000, memory=0.0))
    assert links(found) == [(0, 1), (0, 2), (1, 0), (1, 2), (2, 1)]
    assert found.coefficients(1, 0).median() == pytest.approx(10 * 0.02, rel=0.2)  # dx/dt = 10 (y − x)


def test_a_delayed_copy_of_a_smooth_signal_is_driven_one_way():
    smooth = lfilter([1], [1, -1.8, 0.82], noise(400, 1, memory=0.0)[:, 0])
    found = pc.find_drivers(np.column_stack([smooth[4:], smooth[:-4]]))
    assert links(found) == [(0, 1)]
    assert found.lags.loc[0, 1] == 4


def test_two_sensors_of_one_state_are_too_synchronised_to_tell():
    found = pc.find_drivers(noise(300, 1, memory=0.9) + [0.05, 0.4] * noise(300, 2, seed=1, memory=0.0))
    assert found.synchronised == [(0, 1)]
    assert found.p_values.isna().all(axis=None)
    assert "too synchronised" in found.finding
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["pairs"][0]["p_value"] is None


def test_two_exact_cycles_are_not_taken_for_an_oscillator():
    found = pc.find_drivers(np.sin(np.arange(300)[:, None] / 3 + [0, 1]))
    assert not links(found)
    assert any("cannot be ruled out" in note for note in found.notes)


def test_shocks_that_go_together_are_named_and_no_link():
    found = pc.find_drivers(noise(200) @ np.array([[1, 0.8, 0], [0, 1, 0], [0, 0, 1]]))
    assert found.simultaneous == [(0, 1)]
    assert not links(found)


def test_gaps_glitches_constants_and_short_recordings_keep_the_links():
    frame = chain(360).mask(np.random.default_rng(1).random((360, 3)) < 0.08).assign(flat=1.0)
    frame.iloc[100, 0] = -999
    found = pc.find_drivers({k: frame[30 * k : 30 * k + 30].reset_index(drop=True) + k % 3 for k in range(12)})
    assert {("a", "b"), ("b", "c")} <= set(links(found))
    assert not {("b", "a"), ("c", "b")} & set(links(found))
    found = pc.find_drivers(frame)
    assert found.p_values["flat"].isna().all()
    assert {"Constant, and left out: flat.", "Outliers"} <= {note.split(", left out as")[0] for note in found.notes}


def test_a_gap_is_filled_from_the_past_alone():
    signal = noise(100, 1)[:, 0]
    signal[50] = np.nan
    panel = Panel(signal[:, None], np.array([0, 100]))
    assert panel.filled(signal)[50] == pytest.approx(panel.filled(signal + 3 * (np.arange(100) == 51))[50], abs=0.2)


@pytest.mark.parametrize(
    ("values", "options", "words"),
    [
        (noise(50, 1), {}, "has one"),
        (noise(29), {}, "minimum is 30"),
        (noise(40, 101), {}, "limited to 100"),
        (np.ones((40, 2)), {}, "constant"),
        (np.where(np.arange(80)[:, None] % 2, noise(80), np.nan), {}, "directly follow"),
        (pd.DataFrame(noise(40), columns=list("aba")), {}, "name 'a'"),
        (noise(40), {"max_lag": 30}, "half of the longest"),
        (noise(40), {"periods": [1]}, "periods"),
    ],
)
def test_bad_input_is_refused_with_its_cause(values, options, words):
    with pytest.raises(pc.InputError, match=words):
        pc.find_drivers(values, **options)


def test_the_figure_has_an_arrow_for_each_link():
    found = pc.find_drivers(chain(100))
    network, *maps = found.plot().axes
    assert len(network.patches) == len(maps) == 2
    with pytest.raises(pc.InputError, match="No link from 'a' to 'z'"):
        found.coefficients("a", "z")
