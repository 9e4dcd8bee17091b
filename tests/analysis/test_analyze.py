import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.signal import butter, lfilter, sosfilt
from threadpoolctl import threadpool_limits

import phasecast as pc

KNOWN = {
    "lorenz": (0.01, 0.906, 2.06),
    "lorenz16": (0.01, 1.50, 2.06),
    "rossler": (0.1, 0.0714, 1.99),
    "mackey-glass": (1.0, 0.0052, 1.95),
    "henon": (1.0, 0.419, 1.22),
    "logistic": (1.0, np.log(2), 1.0),
}
TIME = np.arange(4000)
NOISE = pc.systems.white_noise(4000)
HENON = pc.systems.henon(1500)[:, 0]


def signal(name, samples=10_000):
    return pc.systems.SYSTEMS[name](samples).reshape(samples, -1)[:, 0]


@pytest.mark.parametrize("name", KNOWN)
def test_known_answers(name):
    dt, exponent, dimension = KNOWN[name]
    result = pc.analyze(signal(name), dt=dt)
    assert (result.verdict, result.nonlinearity_p) == ("chaotic", 0.01)
    assert result.lyapunov == pytest.approx(exponent, rel=0.15)
    assert result.correlation_dimension == pytest.approx(dimension, abs=0.15)
    assert 2 < result.horizon * exponent < 10
    for quantity, (low, high) in result.intervals.items():
        assert 0 < low < getattr(result, quantity) < high


@pytest.mark.parametrize("name", ["lorenz", "rossler", "logistic"])
def test_chaos_survives_rounding_noise_and_gaps(name):
    x = signal(name)
    measured = x + 0.02 * x.std() * pc.systems.white_noise(len(x))
    measured[5::997] = np.nan
    for rough in (np.round(255 * (x - x.min()) / np.ptp(x)).astype(np.uint8), measured):
        result = pc.analyze(rough, KNOWN[name][0])
        assert result.verdict == "chaotic"
        assert result.lyapunov == pytest.approx(KNOWN[name][1], rel=0.4)
    assert result.gaps == 11


NOT_CHAOS = {
    "white noise": (NOISE, "stochastic"),
    "red noise": (lfilter([1], [1, -0.95], NOISE), "stochastic"),
    "narrow-band noise": (lfilter(*butter(4, [0.05, 0.07], "band"), NOISE), "stochastic"),
    "distorted noise": (np.exp(lfilter([1], [1, -0.9], NOISE)), "stochastic"),
    "coin tosses": (NOISE > 0, "stochastic"),
    "random walk": (NOISE.cumsum(), "stochastic"),
    "line": (TIME, "undecided"),
    "growth": (np.exp(TIME / 500), "undecided"),
    "exact sine": (np.sin(np.pi * TIME / 10), "periodic"),
    "noisy sine": (np.sin(TIME / 7) + 0.3 * NOISE, "periodic"),
    "two tones": (np.sin(TIME / 7) + np.sin(TIME / np.pi), "periodic"),
    "cycle of a map": (pc.systems.logistic(4000, r=3.5), "periodic"),
    "short noise": (NOISE[:120], "undecided"),
    "every third sample lost": (np.where(TIME % 3, np.sin(TIME / 7) + NOISE, np.nan), "periodic"),
}


@pytest.mark.parametrize("name", NOT_CHAOS)
def test_what_is_not_chaos_gets_no_exponent(name):
    x, verdict = NOT_CHAOS[name]
    result = pc.analyze(x)
    assert result.verdict == verdict
    assert result.lyapunov is result.horizon is result.intervals["lyapunov"] is None
    assert result.notes["lyapunov"] in " ".join(str(result).split())
    if verdict == "stochastic":
        assert result.dimension is result.correlation_dimension is None
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["verdict"] == verdict
    assert len(result.plot().axes) >= 2


@pytest.mark.parametrize("seed", range(3))
def test_very_smooth_noise_is_not_taken_for_nonlinear(seed):
    band = butter(6, [0.1, 0.14], "band", output="sos")
    result = pc.analyze(sosfilt(band, pc.systems.white_noise(3000, random_state=seed))[-700:])
    assert (result.verdict, result.lyapunov) == ("stochastic", None)


def test_the_index_gives_the_time_unit():
    plain = pc.analyze(HENON)
    dated = pc.analyze(pd.Series(HENON, pd.date_range("2021-01-01", periods=len(HENON), freq="15min")), n_jobs=2)
    assert (plain.time_unit, dated.time_unit) == ("sample", "minute")
    assert (dated.lyapunov, dated.horizon) == pytest.approx((plain.lyapunov / 15, plain.horizon * 15))
    assert "per minute" in str(dated)
    np.testing.assert_array_equal(dated.evidence.test.surrogate_errors, plain.evidence.test.surrogate_errors)
    assert pickle.loads(pickle.dumps(dated)).to_dict() == dated.to_dict()
    tide = pd.Series(np.sin(2 * np.pi * TIME / 12.42), pd.date_range("2021-01-01", periods=4000, freq="h"))
    assert "12.42 hours" in pc.analyze(tide).finding


def test_the_form_of_the_input_does_not_matter():
    counts = np.round(1000 * HENON)
    frozen = np.repeat(counts, 2)[::2]
    frozen.flags.writeable = False
    forms = [counts.astype(int), counts.astype(np.float32), counts.tolist(), pd.Series(counts), frozen]
    assert {pc.estimate_lyapunov(form).value for form in forms} == {pc.estimate_lyapunov(counts).value}
    assert pc.estimate_lyapunov(counts * 1e200).value == pytest.approx(0.419, rel=0.1)


def test_an_oversampled_signal_takes_linear_memory():
    x = pc.systems.lorenz(200_000, dt=0.001)[:, 0]
    pc.estimate_lyapunov(HENON)
    tracemalloc.start()
    estimate = pc.estimate_lyapunov(x, 0.001)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert estimate.value == pytest.approx(0.906, rel=0.15)
    assert peak < 20 * x.nbytes


@pytest.mark.parametrize(
    ("series", "options", "words"),
    [
        (NOISE[:20], {}, "minimum is 100"),
        (np.ones(500), {}, "constant"),
        (np.ones((500, 3)), {}, "constant"),
        (NOISE, {"dt": 0}, "dt"),
        (NOISE, {"delay": 0}, "delay"),
    ],
)
def test_bad_input(series, options, words):
    with pytest.raises(pc.InputError, match=words):
        pc.analyze(series, **options)


def test_command(cli, tmp_path):
    path = tmp_path / "lorenz.csv"
    cli("simulate", "lorenz", "--samples", 6000, "--dt", 0.02, "-o", path)
    assert cli("analyze", path).refused("'x', 'y', 'z'", "--column")
    run = cli("analyze", path, "--column", "z", "--json", "--jobs", 1)
    result = json.loads(run.out)
    assert (result["verdict"], result["dt"]) == ("chaotic", 0.02)
    assert result["lyapunov"] == pytest.approx(0.906, rel=0.15)
    assert "'z': 6,000 rows from 0.0 to 119.98, step 0.02, 0 gaps" in run.err


def test_estimates_do_not_depend_on_the_number_of_blas_threads():
    x, found = pc.systems.lorenz(5000)[:, 0], []
    for threads in (1, 2):
        with threadpool_limits(threads):
            result = pc.analyze(x, dt=0.01)
        found.append((result.lyapunov, result.correlation_dimension))
    assert found[0] == found[1]
    assert found[0][0] == pytest.approx(0.906, rel=0.15)
