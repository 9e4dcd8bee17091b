"""Signals that resemble what they are not, and accounts that must agree with themselves and with a backtest."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import butter, lfilter, sosfilt

import phasecast as pc
from phasecast.analysis.cycle import backtest_cycle
from phasecast.analysis.reconstruction import checked_signal
from phasecast.phase_space.drift import slow_period
from phasecast.phase_space.periods import find_lines

SEED = 0
TIME = np.arange(4000)
NOISE = pc.systems.white_noise(4000, random_state=SEED)
SLOW = sosfilt(butter(2, 1 / 300, output="sos"), NOISE)
SLOW /= SLOW.std()
CYCLES = np.cumsum(np.exp(0.1 * SLOW)) / 40
BITS = np.repeat(NOISE[:100] > 0, 40)
HENON = pc.systems.henon(2000, random_state=SEED)[:, 0]

LOOKALIKES = {
    "sweep": np.sin(TIME * (0.1 + TIME / 40_000)),
    "pulses at a drifting rate": np.exp(8 * np.cos(2 * np.pi * CYCLES)),
    "sawtooth at a drifting rate": CYCLES % 1,
    "drifting size and rate": np.exp(0.2 * SLOW[::-1]) * np.abs(CYCLES % 1 - 0.5),
    "decay that speeds up": np.exp(-TIME / 2000) * np.sin(TIME * (0.3 + TIME / 100_000)) ** 3,
    "keyed carrier": np.sin(np.pi * TIME / 10 + np.pi * lfilter([0.3], [1, -0.7], BITS)) + 0.01 * NOISE,
}


@pytest.mark.parametrize("name", LOOKALIKES)
def test_neighbours_that_part_for_another_reason_are_not_chaos(name):
    result = pc.analyze(LOOKALIKES[name])
    assert result.verdict == "undecided"
    assert result.lyapunov is result.horizon is result.period is None


@pytest.mark.parametrize("seed", [6, 16, 44])
def test_a_drift_that_is_lopsided_by_chance_is_not_folding(seed):
    slow = sosfilt(butter(2, 1 / 300, output="sos"), pc.systems.white_noise(4000, random_state=seed))
    cycles = np.cumsum(np.exp(0.1 * slow / slow.std())) / 40
    for rhythm in (cycles % 1, np.exp(8 * np.cos(2 * np.pi * cycles))):
        assert "nothing shows the folding" in pc.estimate_lyapunov(rhythm).doubt


def test_a_sweep_has_no_attractor():
    result = pc.analyze(LOOKALIKES["sweep"])
    assert "changes through the record" in result.finding
    assert result.correlation_dimension is None


def test_chaos_folds_only_forward_in_time():
    assert pc.estimate_lyapunov(HENON).doubt is None
    assert pc.analyze(HENON[::-1]).verdict == "undecided"


def test_chaos_that_starts_late_is_found():
    result = pc.analyze(np.append(np.zeros(5000), HENON))
    assert result.verdict == "chaotic"
    assert result.lyapunov == pytest.approx(0.419, rel=0.15)


@pytest.mark.parametrize("period", [40, 50, 100, 128, 14 * np.pi])
def test_a_sine_has_dimension_one_or_none(period):
    sine = np.sin(2 * np.pi * TIME[:1000] / period)
    result = pc.analyze(sine)
    assert result.period == pytest.approx(period, rel=1e-3)
    assert "Nothing in the record limits" in result.notes["horizon"]
    for dimension in (result.correlation_dimension, pc.estimate_correlation_dimension(sine).value):
        assert dimension is None or dimension == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("others", [[0], [7, 90, 91, 250], range(290, 300)], ids=["first", "scattered", "step"])
def test_a_signal_that_seldom_leaves_one_value_is_all_but_constant(others):
    result = pc.analyze(np.where(np.isin(TIME[:300], others), 41, 45))
    assert (result.verdict, result.finding) == ("undecided", "The signal is all but constant.")
    assert f"{300 - len(others)} of its 300 values are 45" in result.reason
    assert "noise" not in str(result)
    assert len(result.plot().axes) == 2


def test_rare_regular_pulses_are_periodic_at_their_own_rate():
    assert pc.analyze(TIME % 365 == 5).period == pytest.approx(365, rel=0.01)


def test_the_account_of_el_nino_agrees_with_the_calendar_s_backtest():
    sea = pd.read_csv(Path(__file__).parents[2] / "examples" / "el_nino.csv", index_col=0, parse_dates=True)
    years = sea.to_numpy().reshape(-1, 12)
    error = np.sqrt(np.mean((years[41:] - years[:41].mean(axis=0)) ** 2)) / years.std()
    result = pc.analyze(sea)
    account = " ".join(str(result).split())
    assert result.period == pytest.approx(12, rel=0.01)
    assert float(account.split("last third to ")[1].split()[0]) == pytest.approx(error, abs=0.03)
    assert "within about 7 months" in result.notes["horizon"]
    assert not any(words in account for words in ("stay together", "part at once", "limits"))


def test_a_few_cycles_that_do_not_keep_time_are_not_periodic():
    phase = np.cumsum(np.where(TIME[:180] < 110, 1 / 20.5, 1 / 18))
    result = pc.analyze(np.sin(2 * np.pi * phase) + 0.2 * NOISE[:180])
    assert (result.verdict, result.period) == ("undecided", None)
    assert "unsteady cycle of about 20 samples" in result.finding
    assert "cannot be continued far" in result.notes["horizon"]


@pytest.mark.parametrize("lost", [TIME < 0, TIME % 3 == 0, abs(TIME - 1400) < 400, TIME > 3000])
def test_a_cycle_s_backtest_finds_the_noise_whatever_the_gaps(lost):
    x = np.where(lost, np.nan, np.sin(TIME / 7) + 0.5 * np.sin(TIME / 3.1) + 0.3 * NOISE)
    signal = checked_signal(x)
    cycle = backtest_cycle(signal, find_lines(signal))
    assert cycle.error == pytest.approx(0.3 / np.nanstd(x), rel=0.15)
    assert cycle.memory == 1


def test_a_slow_cycle_in_a_long_noisy_record_is_seen():
    x = np.sin(2 * np.pi * np.arange(120_000) / 20_000) + 0.3 * pc.systems.white_noise(120_000, random_state=SEED)
    assert find_lines(x).period == pytest.approx(20_000, rel=0.01)


def test_a_few_years_of_seasons_are_not_a_random_walk():
    days = pd.date_range("2020-01-01", periods=1200)
    result = pc.analyze(pd.Series(9 * np.sin(2 * np.pi * TIME[:1200] / 360) + 3 * NOISE[:1200], days))
    assert result.verdict == "undecided"
    assert "may be periodic, with a period of about 360 days" in result.finding
    walks = [pc.systems.brownian(200, random_state=seed) for seed in range(100)]
    assert sum(slow_period(walk, 5) is not None for walk in walks) < 3


def test_a_single_event_is_not_called_noise():
    result = pc.analyze(np.exp(-(((TIME[:1500] - 500) / 10) ** 2)) + 0.003 * NOISE[:1500])
    assert result.verdict == "undecided"
    assert "one short stretch" in result.reason


def test_the_summary_says_what_was_filled_thinned_and_left_unused():
    x = np.sin(np.arange(40_000) / 200)
    x[1000:1003] = np.nan
    result = pc.analyze(np.column_stack([x, np.ones(40_000)]))
    for words in ("filled 3 missing samples", "one sample in 6 was used", "1 column went unused"):
        assert words in result.to_dict()["footnote"]
    assert "test read a stretch of" in pc.analyze(pc.systems.white_noise(6000)).footnote
    assert pc.analyze(NOISE[:500]).footnote == "From 500 samples with 0 gaps. Brackets hold 95% intervals."
