import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import phasecast as pc
from phasecast.monitoring.alarms import stretches_above, threshold_for

ODD = slice(1200, 1400)


def pulse(samples, seed):
    """Like a blood pressure: a notched beat of wavering length and height, on a level."""
    rng = np.random.default_rng(seed)
    pace, height = (np.repeat(rng.normal(1, 0.03, samples // 50 + 1), 50)[:samples] for _ in range(2))
    phase = 2 * np.pi * np.cumsum(pace) / 70
    return 90 + 12 * height * (np.sin(phase) + 0.4 * np.sin(2 * phase + 1)) + rng.normal(0, 0.2, samples)


def changed(change):
    y = pulse(2500, 1)
    y[ODD] = change(y[ODD])
    return y


@pytest.fixture(scope="module")
def detector():
    return pc.AnomalyDetector().fit(pulse(2500, 0))


@pytest.mark.parametrize(
    "change",
    [
        lambda y: y + 8,
        lambda y: 90 + (y - 90) / 2,
        lambda y: 90 + (y - 90) * 1.5,
        lambda y: 30 + (y - 90) / 10,
        lambda y: np.full(len(y), y[0]),
        lambda y: y[::-1],
        lambda y: y + 6 * (np.arange(len(y)) == 100),
        lambda y: y + 5 * pc.systems.white_noise(len(y)),
    ],
    ids=["level", "lower gain", "higher gain", "collapse", "stuck", "reversed", "spike", "strong noise"],
)
def test_each_kind_of_change_is_the_one_anomaly(detector, change):
    (found,) = detector.anomalies(changed(change)).itertuples()
    assert ODD.start - 30 <= found.peak <= ODD.stop + 30
    assert ODD.start - 250 < found.start <= found.peak <= found.end < ODD.stop + 250


def test_mild_noise_is_no_anomaly_and_a_lasting_change_stays_one(detector):
    y = pulse(6000, 2)
    noisy = y + 0.1 * y.std() * pc.systems.white_noise(6000)
    assert detector.anomalies(noisy).empty
    assert detector.anomalies(np.r_[y[:3000], noisy[3000:]]).empty
    assert detector.scores(y + 12).min() > detector.threshold_


def test_false_alarms_come_at_no_more_than_the_stated_rate():
    def records(seed):
        noise = pc.systems.white_noise(8000, random_state=seed)
        return noise, np.convolve(noise, 0.9 ** np.arange(60), "same"), pc.systems.henon(8000, random_state=seed)[:, 0]

    alarms = [
        len(pc.AnomalyDetector(false_alarm_rate=5e-4).fit(normal[:1500]).anomalies(later))
        for normal, later in zip(records(0), records(1), strict=True)
    ]
    assert 1 <= sum(alarms) <= 1.5 * 5e-4 * 3 * 8000


def test_the_threshold_keeps_its_rate_on_an_exponential_tail():
    rng = np.random.default_rng(0)
    thresholds = np.array([threshold_for(rng.exponential(size=5000), 1e-4) for _ in range(400)])
    assert np.mean(np.exp(-thresholds)) == pytest.approx(1e-4, rel=0.25)


def test_stretches_are_joined_and_ranked():
    scores = np.zeros(500)
    scores[[10, 11, 40, 200, 300, 301]] = 0.7, 1.5, 0.8, 0.9, 3, 0.1
    assert stretches_above(scores, 1.0).tolist() == [[300, 300, 300], [11, 40, 11]]


def test_the_oddest_stretches_are_listed_on_request(detector):
    found = detector.findings(changed(lambda y: y + 8), top=3)
    assert (found.stretches["score"] > found.threshold).tolist() == [True, False, False]
    assert found.stretches["score"].is_monotonic_decreasing
    assert found.finding.startswith("One anomaly")


def test_no_normal_record_is_needed():
    y = changed(lambda y: 90 + (y - 90) / 2)
    found = pc.AnomalyDetector().findings(y)
    assert ((found.stretches["peak"] - 1300).abs() < 130).tolist() == [True]
    assert_array_equal(pc.AnomalyDetector().fit(y).scores(y), found.scores)
    assert "the rest of itself" in str(found)


def test_a_stream_scores_like_the_whole_and_loses_nothing_on_a_border(detector):
    y = pulse(10_000, 4) + 9 * (np.arange(10_000) == 9000)
    whole, border = detector.scores(y), 9001
    assert_allclose(detector.scores(y[7001:], history=y[:7001])[600:], whole[7601:], atol=1e-4)
    pieces = [detector.scores(y[start : start + 200], history=y[:start]) for start in (border - 200, border)]
    assert np.max(pieces) > detector.threshold_
    assert detector.scores(y[3000:3001], history=y[:3000]) < detector.threshold_


def test_channels_go_by_name_and_a_broken_relation_is_found():
    def frame(seed):
        common, own = pc.systems.white_noise(3000, random_state=seed).reshape(2, -1)
        times = pd.date_range("2020", periods=1500, freq="min")
        return pd.DataFrame({"in": common, "out": 1e3 * (common + 0.1 * own)}, times)

    detector, y = pc.AnomalyDetector().fit(frame(0)), frame(1)
    y.iloc[700:760, 1] *= -1
    y.iloc[100:140], y.iloc[::37, 0] = np.nan, np.nan
    (found,) = detector.anomalies(y[["out", "in"]]).itertuples()
    assert y.index[690] < found.peak < y.index[770]
    assert (found.channel, found.aspect) == (None, "relation between channels")
    assert detector.scores(y).isna().tolist() == y.isna().all(axis=1).tolist()
    assert len(detector.findings(y).plot().axes) == 4


def test_an_outlier_in_noise_is_found():
    normal, y = pc.systems.white_noise(3000).reshape(2, -1)
    y[700] += 10
    assert pc.AnomalyDetector().fit(normal).anomalies(y)["peak"].tolist() == [pytest.approx(700, abs=10)]


def test_a_gap_is_no_anomaly(detector):
    y = pulse(2500, 6)
    y[500:700], y[1500:1502], y[2000::50] = np.nan, np.nan, np.nan
    assert np.nanmax(detector.scores(y)) < detector.threshold_ / 2


def test_any_change_of_a_constant_is_odd():
    y = np.full(300, 5.0)
    detector = pc.AnomalyDetector().fit(y)
    y[150] = 5.1
    assert detector.anomalies(y)["peak"].tolist() == [pytest.approx(150, abs=12)]


def test_threads_and_pickles_agree(detector):
    y = pulse(600, 5)
    for other in (clone(detector).set_params(n_jobs=2).fit(pulse(2500, 0)), pickle.loads(pickle.dumps(detector))):
        assert_array_equal(other.scores(y), detector.scores(y))


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda d: d.fit(np.arange(50.0)), "minimum is 100"),
        (lambda d: d.fit(np.ones((200, 51))), "channels"),
        (lambda d: d.fit(np.where(np.arange(600) % 4, np.nan, pulse(600, 0))), "Gaps break"),
        (lambda d: d.scores(np.ones((200, 2))), "channels in the signal"),
        (lambda d: d.scores(np.full(200, np.nan)), "missing"),
        (lambda d: clone(d).scores(pulse(200, 0), history=pulse(200, 1)), "Fit the detector"),
        (lambda d: d.scores(np.ones(5)), "history"),
        (lambda d: clone(d).set_params(false_alarm_rate=0.5).fit(pulse(200, 0)), "false_alarm_rate"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(detector, act, words):
    normal = detector.normal_
    with pytest.raises(pc.InputError, match=words):
        act(detector)
    assert detector.normal_ is normal


def test_the_findings_state_the_rate_that_the_threshold_was_fitted_for():
    normal, later = pc.systems.white_noise(600).reshape(2, -1)
    detector = pc.AnomalyDetector(false_alarm_rate=1e-3).fit(normal).set_params(false_alarm_rate=1e-6)
    assert "one false alarm in 1,000 samples" in detector.findings(later).basis
