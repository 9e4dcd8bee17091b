import json

import numpy as np
import pandas as pd
import pytest

import phasecast as pc
from phasecast.analysis import Analysis
from phasecast.analysis.uneven import record


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def wave(times, period):
    return np.sin(2 * np.pi * times / period)


def noisy(rng, values, times, level=0.2):
    return pd.Series(values + level * rng.standard_normal(len(times)), times)


def scattered(rng, count, span=100):
    return np.sort(rng.uniform(0, span, count))


def nights(rng, count, jitter):
    return np.sort(rng.choice(8 * count, count, replace=False)) + rng.uniform(-jitter, jitter, count)


@pytest.fixture
def series(rng):
    times = scattered(rng, 60)
    return noisy(rng, wave(times, 7), times)


def test_a_period_far_under_the_mean_step_is_found_and_the_rest_is_not_judged(rng):
    times = 50_000 + nights(rng, 120, 0.15)
    result = pc.analyze(noisy(rng, 14 + wave(times, 0.6173), times))
    low, high = result.intervals["period"]
    assert (type(result), result.verdict, result.aliases, result.other_periods) == (Analysis, "periodic", [], [])
    assert low < 0.6173 < high < low + 1e-4
    plain = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert plain["dt"] is None
    assert all(plain[name] is None and "even step" in note for name, note in result.notes.items())
    assert "0.6173" in result.finding
    assert "cannot be judged" in result.reason
    assert "resample" not in str(result)


@pytest.mark.parametrize("found", [True, False])
def test_the_figure_and_the_page_show_the_periodogram_and_the_fold(rng, series, found):
    series = series if found else noisy(rng, 0, series.index)
    result = pc.analyze(series)
    titles = [axes.get_title("left") for axes in result.plot().axes]
    assert titles == ["Lomb-Scargle periodogram", f"Folded at the {'period' if found else 'best candidate'}"]
    page = pc.report.analysis_page(result, series.iloc[::-1])
    assert all(words in page for words in [*titles, result.finding, "60 rows from", "step uneven"])


@pytest.mark.parametrize(
    ("labels", "unit", "period"),
    [
        (lambda t: pd.Timestamp("2020-01-01", tz="Europe/Oslo") + pd.to_timedelta(t, "D"), "day", 7),
        (lambda t: pd.to_timedelta(t, "h"), "hour", 7),
        (lambda t: pd.to_timedelta(t, "ms"), "second", 0.007),
        (lambda t: pd.Index(t, name="t (s)"), "second", 7),
        (lambda t: (1.7e18 + 1e9 * t).astype(np.int64), "time unit", 7e9),
    ],
)
def test_the_period_is_in_the_unit_of_the_times(series, labels, unit, period):
    result = pc.analyze(series.set_axis(labels(series.index.to_numpy())))
    assert (result.time_unit, result.period) == (unit, pytest.approx(period, rel=0.01))


def test_months_are_counted_as_months(rng):
    months = np.sort(rng.choice(400, 50, replace=False))
    dates = pd.date_range("1990", periods=400, freq="MS")[months]
    result = pc.analyze(noisy(rng, wave(months, 12), dates))
    assert (result.time_unit, result.period, result.aliases) == ("month", pytest.approx(12, rel=0.01), [])


def test_whatever_goes_unused_is_named(series):
    frame = pd.DataFrame({"time": series.index, "flux": series.to_numpy(), "error": 0.2}).iloc[::-1]
    result = pc.analyze(frame, dt=0.01)
    assert result.period == pytest.approx(pc.analyze(series).period)
    assert "dt went unused" in result.footnote
    assert "1 column went unused" in result.footnote
    core = pd.DataFrame({"depth": np.arange(20.0), "temperature": series.iloc[:20]})
    assert "'depth', runs one way" in pc.analyze(core).footnote


def test_gaps_repeats_and_fill_values_do_not_hide_the_period(series):
    series.iloc[[3, 4, 5]], series.iloc[[20, 31, 40]] = np.nan, -999
    result = pc.analyze(pd.concat([series, series.iloc[10:15]]))
    assert (result.gaps, result.wild, result.period) == (3, 3, pytest.approx(7, rel=0.01))
    assert "averaged, at 5 times" in result.footnote


def test_repeated_dates_are_uneven_unless_they_fill_their_grid(rng):
    days = np.sort(rng.integers(0, 1500, 90))
    counts = pd.Series(rng.poisson(np.exp(2 + wave(days, 365))), pd.Timestamp("2015") + pd.to_timedelta(days, "D"))
    assert counts.index.has_duplicates
    result = pc.analyze(counts)
    assert result.period == pytest.approx(365, rel=0.03)
    assert "down to 2 days" in result.footnote
    with pytest.raises(pc.InputError, match="more than once"):
        pc.analyze(pd.Series(rng.random(400), np.repeat(np.arange(200), 2)))


@pytest.mark.parametrize(
    ("change", "words"),
    [(lambda s: s.iloc[:8], "8 uneven times"), (lambda s: s * np.nan, "too short"), (lambda s: 0 * s, "constant")],
)
def test_too_little_is_refused(series, change, words):
    with pytest.raises(pc.InputError, match=words):
        pc.analyze(change(series))


def test_a_dozen_samples_can_establish_a_period(rng):
    times = [scattered(rng, 12) for _ in range(10)]
    periods = [pc.analyze(noisy(rng, wave(t, 13), t, 0.05)).period for t in times]
    assert sum(period == pytest.approx(13, rel=0.02) for period in periods) >= 8


def dips(times, period, width):
    return -np.exp(-((((times / period + 0.5) % 1 - 0.5) / width) ** 2))


SHAPES = {
    "sawtooth": lambda t: t / 3.7 % 1,
    "square": lambda t: np.sign(wave(t, 3.7)),
    "unequal eclipses": lambda t: dips(t, 3.7, 0.04) + 0.6 * dips(t + 1.85, 3.7, 0.04),
    "contact binary": lambda t: wave(t, 1.85) + 0.15 * wave(t + 0.46, 3.7),
    "growing": lambda t: wave(t, 3.7) * (1 + t / 200),
    "transit": lambda t: -1.0 * (t / 3.7 % 1 < 0.08),
    "on a curved trend": lambda t: wave(t, 3.7) + (t / 10) ** 2,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_period_of_any_shape_is_the_fundamental(rng, shape):
    times = scattered(rng, 200)
    result = pc.analyze(noisy(rng, SHAPES[shape](times), times, 0.05))
    assert (result.period, result.other_periods) == (pytest.approx(3.7, rel=0.003), [])


def test_further_periods_are_listed_by_strength(rng):
    ages = np.cumsum(rng.gamma(4, 0.8, 250))
    result = pc.analyze(noisy(rng, wave(ages, 100) + 0.6 * wave(ages, 41) + 0.3 * wave(ages, 23), ages))
    assert [result.period, *result.other_periods] == pytest.approx([100, 41, 23], rel=0.01)


def test_an_alias_that_fits_as_well_is_named(rng):
    times = nights(rng, 60, 0.02)
    result = pc.analyze(noisy(rng, wave(times, 0.6173), times, 0.4))
    assert pytest.approx(0.6173, rel=1e-3) in [result.period, *result.aliases]
    assert "alias" in result.finding


def test_jitter_on_an_even_grid_shows_a_period_under_two_steps(rng):
    times = np.arange(200) + rng.uniform(-0.1, 0.1, 200)
    assert pc.analyze(noisy(rng, wave(times, 0.6173), times)).period == pytest.approx(0.6173, rel=1e-3)
    slow = pc.analyze(noisy(rng, wave(times, 7), times))
    assert (slow.dt, slow.period) == (pytest.approx(1, rel=0.01), pytest.approx(7, rel=0.01))


def test_a_few_nights_of_even_exposures_show_their_period(rng):
    times = np.concatenate([night + np.arange(80) / 320 for night in (0, 1, 2, 5, 9)])
    assert pc.analyze(noisy(rng, wave(times, 0.0832), times)).period == pytest.approx(0.0832, rel=1e-3)


def test_a_long_record_is_thinned_without_losing_a_short_period(rng, monkeypatch):
    monkeypatch.setattr(record, "_MAX_TIMES", 50)
    times = scattered(rng, 1000)
    result = pc.analyze(noisy(rng, wave(times, 0.3), times))
    assert result.period == pytest.approx(0.3, rel=1e-3)
    assert "read 50 of the samples" in result.footnote


def red(rng, times, memory):
    return np.linalg.cholesky(np.exp(-np.abs(times[:, None] - times) / memory)) @ rng.standard_normal(len(times))


NOISES = {
    "white": lambda rng, t: rng.standard_normal(len(t)),
    "red": lambda rng, t: red(rng, t, 5),
    "random walk": lambda rng, t: red(rng, t, 1e4),
    "rare counts": lambda rng, t: rng.poisson(0.3, len(t)) + (t == t[0]),
    "smooth": lambda rng, t: np.cos(np.outer(t, rng.normal(0, 0.3, 200)) + rng.uniform(0, 7, 200)).sum(axis=1),
}


@pytest.mark.parametrize("noise", NOISES)
def test_noise_is_seldom_periodic(rng, noise):
    times = [scattered(rng, count) for count in (12, 12, 14, 14, 16, 16, 20, 20, 40)]
    assert sum(pc.analyze(pd.Series(NOISES[noise](rng, t), t)).verdict != "undecided" for t in times) <= 1


@pytest.mark.parametrize(
    ("signal", "words"),
    [
        (lambda t: 2 * t + 1, "No period"),
        (lambda t: wave(t, 48), "too slowly"),
        (lambda t: np.exp(-t / 20) * wave(t, 6), "unsteady cycle of about"),
    ],
)
def test_what_does_not_repeat_enough_is_undecided(rng, signal, words):
    times = scattered(rng, 80)
    result = pc.analyze(pd.Series(signal(times), times))
    assert (result.verdict, result.period, result.intervals["period"]) == ("undecided", None, None)
    assert words in result.finding
