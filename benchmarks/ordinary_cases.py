"""Families of everyday series. Each makes a past and its future from a random generator."""

import numpy as np
from scipy.signal import lfilter

FAMILIES = {}  # name: (function, horizon, period)


def family(horizon, period=None):
    def register(make):
        FAMILIES[make.__name__] = make, horizon, period
        return make

    return register


def noise(rng, count):
    return rng.standard_normal(count)


def walk(rng, count):
    return noise(rng, count).cumsum()


def red_noise(rng, count, memory):
    return lfilter([1], [1, -memory], noise(rng, count + 200))[200:]


def wave(rng, count, period):
    return np.sin(2 * np.pi * (np.arange(count) / period + rng.random()))


def step(count, start):
    return np.arange(count) >= start


@family(60)
def trend_through_zero(rng):
    return 50 * (200 - np.arange(260)) + rng.uniform(100, 800) + 20 * noise(rng, 260)


@family(40)
def walk_through_zero(rng):
    values = (noise(rng, 190) - 1).cumsum()
    return values - values[:150].min() + rng.uniform(1, 10)


@family(30)
def faint_trend(rng):
    return 20 + rng.uniform(0.01, 0.04) * np.arange(180) + noise(rng, 180)


@family(40)
def broken_trend(rng):
    slopes = np.where(step(240, rng.integers(100, 170)), -rng.uniform(0.2, 0.6), 0.4)
    return 100 + slopes.cumsum() + 1.5 * noise(rng, 240)


@family(30)
def accelerating(rng):
    return rng.uniform(0.005, 0.02) * np.arange(150) ** 2 + 2 * noise(rng, 150)


@family(40)
def exponential_growth(rng):
    return 100 * rng.uniform(1.02, 1.06) ** np.arange(140) * np.exp(0.03 * noise(rng, 140))


@family(24)
def compounding_walk(rng):
    return 100 * np.exp((0.015 + 0.02 * noise(rng, 174)).cumsum())


@family(60)
def decay_to_zero(rng):
    return 500 * np.exp(-np.arange(160) / rng.uniform(25, 60) + 0.05 * noise(rng, 160))


@family(50)
def logistic_saturation(rng):
    return 100 / (1 + np.exp(-(np.arange(160) - rng.uniform(65, 90)) / rng.uniform(14, 22))) + noise(rng, 160)


@family(50)
def approach_to_a_level(rng):
    return 80 - 60 * np.exp(-np.arange(150) / rng.uniform(30, 70)) + 0.7 * noise(rng, 150)


@family(30)
def old_level_shift(rng):
    return 50 + noise(rng, 230) + rng.choice([-1, 1]) * rng.uniform(4, 15) * step(230, rng.integers(60, 180))


@family(20)
def fresh_level_shift(rng):
    return 50 + noise(rng, 220) + rng.choice([-1, 1]) * rng.uniform(6, 15) * step(220, 200 - rng.integers(2, 9))


@family(20)
def many_level_shifts(rng):
    return 50 + (6 * noise(rng, 420) * (rng.random(420) < 0.015)).cumsum() + noise(rng, 420)


@family(20)
def last_sample_glitch(rng):
    return 100 + noise(rng, 220) - rng.uniform(10, 100) * (np.arange(220) == 199)


@family(50)
def rare_spikes(rng):
    return 20 + noise(rng, 650) + rng.uniform(20, 100, 650) * (rng.random(650) < 0.008)


@family(288, 288)
def nightly_spike(rng):
    return 20 + noise(rng, 2592) + 200 * (np.arange(2592) % 288 == rng.integers(288))


@family(365, 365)
def yearly_peak(rng):
    peaks = rng.uniform(130, 170, 1825) * (np.arange(1825) % 365 == rng.integers(365))
    return 40 + 3 * wave(rng, 1825, 365) + 2 * noise(rng, 1825) + peaks


@family(30)
def low_counts(rng):
    return rng.poisson(rng.uniform(0.5, 4), 230)


@family(28, 7)
def weekly_counts(rng):
    return rng.poisson(np.resize(rng.uniform(5, 40, 7), 208))


@family(40)
def dwindling_counts(rng):
    return rng.poisson(60 * np.exp(-np.arange(160) / rng.uniform(25, 50)))


@family(30)
def intermittent_demand(rng):
    return rng.integers(1, 12, 330) * (rng.random(330) < rng.uniform(0.04, 0.25))


@family(30)
def rainfall(rng):
    return np.maximum(red_noise(rng, 730, 0.5) - 0.5, 0) ** 1.5 * 8


@family(14, 60)
def percent_at_cap(rng):
    return np.minimum(np.linspace(60, 92, 274) + 20 * wave(rng, 274, 60) + 2.5 * noise(rng, 274), 100)


@family(30)
def uptime_percent(rng):
    return 100 - rng.exponential(2, 230) * (rng.random(230) < 0.3)


@family(30)
def random_walk(rng):
    return walk(rng, 230)


@family(10)
def short_random_walk(rng):
    return walk(rng, 10 + rng.integers(30, 60))


@family(200)
def long_random_walk(rng):
    return walk(rng, 5200)


@family(30)
def heavy_tailed_walk(rng):
    return rng.standard_t(3, 330).cumsum()


@family(30)
def share_price(rng):
    return 50 * np.exp(0.02 * walk(rng, 530))


@family(30)
def sticky_price(rng):
    return 20 + (rng.choice([-0.5, 0.5, 1.0], 330) * (rng.random(330) < 0.06)).cumsum()


@family(20)
def white_noise(rng):
    return 10 + noise(rng, 120)


@family(30)
def skewed_noise(rng):
    return np.exp(noise(rng, 230))


@family(30)
def mean_reverting(rng):
    return red_noise(rng, 230, rng.uniform(0.6, 0.95))


@family(30)
def rising_variance(rng):
    return 10 + noise(rng, 330) * np.exp(np.arange(330) / rng.uniform(100, 200))


@family(30)
def variance_jump(rng):
    return noise(rng, 330) * (1 + 4 * step(330, 300 - rng.integers(12, 60)))


@family(20)
def clustered_volatility(rng):
    return noise(rng, 520) * np.exp(0.2 * red_noise(rng, 520, 0.97))


@family(8)
def short_trend(rng):
    count = 8 + rng.integers(30, 40)
    return 10 + rng.uniform(-1, 1) * np.arange(count) + noise(rng, count)


@family(12, 12)
def short_seasonal(rng):
    return 100 + np.resize(10 * noise(rng, 12), 48) + 0.3 * np.arange(48) + 2 * noise(rng, 48)


@family(24, 12)
def growing_seasons(rng):
    level = 100 * np.exp((0.01 + 0.01 * noise(rng, 144)).cumsum())
    return level * np.exp(np.resize(0.15 * noise(rng, 12), 144) + 0.02 * noise(rng, 144))


@family(168, 168)
def hourly_load(rng):
    working = np.arange(1512) % 168 < 120
    return 50 + 10 * wave(rng, 1512, 24) * (0.5 + working) + 8 * working + red_noise(rng, 1512, 0.9)


@family(30, 30)
def salary_and_spending(rng):
    return 500 + (1500 * (np.arange(330) % 30 == 0) - rng.gamma(5, 10.4, 330)).cumsum()


@family(30)
def gappy_trend(rng):
    values = 0.1 * np.arange(330) + red_noise(rng, 330, 0.6)
    return np.where((rng.random(330) < 0.15) & (np.arange(330) < 299), np.nan, values)


@family(60)
def cooling_through_zero(rng):
    values = 120 * np.exp(-np.arange(200) / rng.uniform(70, 120)) + 0.3 * noise(rng, 200)
    return values - values[:140].min() + 1


@family(30)
def epidemic(rng):
    return rng.poisson(2 + 800 * np.exp(-(((np.arange(130) - rng.uniform(60, 110)) / 22) ** 2)))


@family(45)
def cumulative_cases(rng):
    return rng.poisson(300 * np.exp(-(((np.arange(130) - rng.uniform(45, 70)) / 22) ** 2))).cumsum()


@family(40)
def saturated_curve(rng):
    return 100 / (1 + np.exp(-(np.arange(190) - rng.uniform(60, 100)) / 12)) + noise(rng, 190)


@family(30)
def trend_sets_in(rng):
    return red_noise(rng, 330, 0.6) + rng.uniform(0.4, 1) * np.maximum(np.arange(330) - rng.integers(260, 288), 0)


@family(60)
def rare_outages(rng):
    return (230 + noise(rng, 900)) * (np.convolve(rng.random(900) < 0.004, np.ones(8), "same") == 0)


@family(30)
def product_launch(rng):
    return rng.poisson(30 * (1 - np.exp(-np.maximum(np.arange(230) - rng.integers(100, 170), 0) / 10)))


@family(40)
def meter_reading(rng):
    return 5000 + (rng.gamma(2, 4, 240) * (rng.random(240) < 0.7)).cumsum()


@family(28, 7)
def closed_on_sundays(rng):
    return rng.poisson(40 * np.exp(0.02 * walk(rng, 228))) * (np.arange(228) % 7 != rng.integers(7))


@family(28, 7)
def season_and_shift(rng):
    return 100 + np.resize(10 * noise(rng, 7), 228) + 2 * noise(rng, 228) + 25 * step(228, 200 - rng.integers(3, 40))


@family(24, 12)
def changing_season(rng):
    shapes = 10 * noise(rng, 12) + 2.5 * rng.standard_normal((22, 12)).cumsum(axis=0)
    return 100 + shapes.ravel() + noise(rng, 264)


@family(48, 24)
def solar_power(rng):
    return np.maximum(wave(rng, 768, 24), 0) * np.repeat(rng.uniform(0.3, 1, 32), 24) * rng.uniform(0.9, 1, 768)


@family(20)
def on_and_off(rng):
    return 10 * ((rng.random(520) < 0.03).cumsum() % 2) + 0.3 * noise(rng, 520)


@family(30)
def shocks_that_fade(rng):
    return 5 + lfilter([1], [1, -0.9], rng.exponential(20, 430) * (rng.random(430) < 0.02)) + 0.3 * noise(rng, 430)


@family(30)
def wandering_slope(rng):
    return 0.1 * walk(rng, 180).cumsum() + noise(rng, 180)


@family(20)
def glitch_in_pairs(rng):
    values = 20 + red_noise(rng, 320, 0.7)
    for start in rng.integers(10, 295, 2):
        values[start : start + 2] = 999
    return values


@family(20)
def spike_just_before_the_end(rng):
    return 50 + red_noise(rng, 170, 0.5) + rng.uniform(8, 25) * (np.arange(170) == 150 - rng.integers(2, 6))


@family(20)
def very_heavy_tails(rng):
    return rng.standard_t(1.5, 220)


@family(30)
def coarse_thermometer(rng):
    return np.round(21 + 0.12 * red_noise(rng, 330, 0.97))


@family(20)
def coin_flips(rng):
    return rng.random(120) < rng.uniform(0.2, 0.8)


@family(40)
def volatile_price(rng):
    return 10 * np.exp(0.08 * walk(rng, 340))


@family(30)
def tank_with_refills(rng):
    levels = [100.0]
    for used in rng.gamma(6, 0.5, 329):
        levels.append(levels[-1] - used if levels[-1] > 20 else 100.0)
    return levels


@family(30)
def fading_oscillation(rng):
    return 10 * wave(rng, 180, rng.uniform(9, 25)) * np.exp(-np.arange(180) / 60) + 0.3 * noise(rng, 180)


@family(200)
def horizon_past_the_record(rng):
    return (rng.uniform(0.4, 1) + noise(rng, 300)).cumsum()


@family(5000, 10_000)
def slow_cycle_in_a_long_record(rng):
    return wave(rng, 65_000, 10_000) + 0.3 * noise(rng, 65_000)


@family(2000, 8760)
def years_of_hours(rng):
    return 10 + 8 * wave(rng, 37_040, 8760) + 4 * wave(rng, 37_040, 24) + 0.5 * red_noise(rng, 37_040, 0.97)
