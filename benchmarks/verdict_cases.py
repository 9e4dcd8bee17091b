"""Seeded families of signals that are not chaotic, and chaotic ones to hold them against.

A family takes a random generator and a length, and draws its own parameters.
"""

import zlib

import numpy as np
from scipy.signal import butter, lfilter, sosfilt
from sources import chaos as catalogue
from sources import signals

from phasecast import systems

LENGTHS = (500, 1000, 2000, 4000, 4000, 10_000)
NOISES = (0, 0, 0, 0.003, 0.02, 0.05, 0.15)  # shares of the standard deviation
NOT_CHAOS = {}


def family(make):
    NOT_CHAOS[make.__name__.replace("_", " ")] = make
    return make


def draw(name, seed):
    """One series of a family, of a random length and with a random share of noise."""
    random = np.random.default_rng([zlib.crc32(name.encode()), seed])
    samples, share = random.choice(LENGTHS), random.choice(NOISES)
    return noisy(np.asarray(NOT_CHAOS[name](random, int(samples)), float), share, random)


def noisy(x, share, random):
    return x + share * x.std() * random.standard_normal(len(x))


def between(random, low, high):
    """A value whose logarithm is uniform."""
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def coloured(random, n, time, order=None):
    """Gaussian noise of unit variance that changes over `time` samples. The higher the order, the smoother."""
    sections = butter(order or random.choice([1, 2, 4]), min(1 / time, 0.9), output="sos")
    x = sosfilt(sections, random.standard_normal(n + int(5 * time)))[-n:]
    return (x - x.mean()) / x.std()


def wave(random, cycles):
    """One of several waveforms, at phases counted in cycles."""
    angle, part = 2 * np.pi * cycles, cycles % 1
    return [
        np.sin(angle),
        part,
        np.abs(part - 0.5),
        np.exp(random.uniform(2, 20) * (np.cos(angle) - 1)),
        np.tanh(random.uniform(2, 6) * np.sin(angle)),
        sum(random.uniform(0.2, 1) / k * np.sin(k * angle + random.uniform(0, 7)) for k in range(1, 5)),
        np.exp(-random.uniform(2, 8) * part),
        np.exp(-(((part - 0.3) / 0.04) ** 2)) + 0.3 * np.exp(-(((part - 0.6) / 0.1) ** 2)),
    ][random.integers(8)]


def period(random):
    return between(random, 10, 100)


def drifting_phase(random, n, length):
    rate = np.exp(between(random, 0.02, 0.3) * coloured(random, n, length * between(random, 1, 30)))
    return np.cumsum(rate) / length


def events(intervals, n, heights=1.0):
    """Impulses at the sums of the intervals."""
    times, x = np.cumsum(intervals).astype(int), np.zeros(n)
    np.add.at(x, times[times < n], np.broadcast_to(heights, times.shape)[times < n])
    return x


def pulse(random, width):
    t = np.arange(int(10 * width)) / width
    shapes = np.exp(-t), t * np.exp(-t), np.exp(-((t - 3) ** 2)), np.exp(-t / 2) * np.sin(3 * t)
    return shapes[random.integers(4)]


def driven(rates, start, kicks, step, substeps=5):
    """The first coordinate of a flow in the plane whose second coordinate gets a kick after each sample."""
    (x, y), h, path = start, step / substeps, []
    for kick in kicks.tolist():
        for _ in range(substeps):
            dx, dy = rates(x, y)
            dx, dy = rates(x + h / 2 * dx, y + h / 2 * dy)
            x, y = x + h * dx, y + h * dy
        y += kick
        path.append(x)
    return np.array(path)


def iterated(step, start, inputs):
    x, orbit = start, []
    for value in inputs.tolist():
        x = step(x, value)
        orbit.append(x)
    return np.array(orbit)


@family
def linear_sweep(random, n):
    t = np.arange(n)
    return np.sin(t * random.uniform(0.05, 0.3) * (1 + between(random, 0.1, 3) * t / n))


@family
def swept_wave(random, n):
    rate = between(random, 0.3, 4) ** np.linspace(0, 1, n) / between(random, 20, 100)
    return wave(random, np.cumsum(rate))


@family
def repeated_sweep(random, n):
    ramp = np.arange(n) / (n / random.uniform(2, 12)) % 1
    ramp = 2 * np.abs(ramp - 0.5) if random.random() < 0.5 else ramp
    return np.sin(np.cumsum(random.uniform(0.05, 0.2) * (1 + random.uniform(0.5, 3) * ramp)))


@family
def drifting_rate(random, n):
    return wave(random, drifting_phase(random, n, period(random)))


@family
def pulses_at_a_drifting_rate(random, n):
    return np.exp(random.uniform(2, 30) * (np.cos(2 * np.pi * drifting_phase(random, n, period(random))) - 1))


@family
def sawtooth_at_a_wandering_rate(random, n):
    walk = np.cumsum(random.standard_normal(n)) / np.sqrt(n)
    return np.cumsum(np.exp(between(random, 0.05, 0.6) * walk) / period(random)) % 1


@family
def diffusing_phase(random, n):
    length = period(random)
    return wave(random, np.cumsum(1 / length + between(random, 0.005, 0.1) * random.standard_normal(n) / length**0.5))


@family
def jittered_cycles(random, n):
    lengths = period(random) * np.exp(between(random, 0.02, 0.3) * random.standard_normal(n))
    return wave(random, np.interp(np.arange(n), np.cumsum(lengths) - lengths[0], np.arange(n)))


@family
def frequency_modulation(random, n):
    t, length = np.arange(n), period(random)
    slow = length * between(random, 2, 30)
    return wave(random, t / length + random.uniform(0.05, 0.5) * slow / length * np.sin(2 * np.pi * t / slow) / 7)


@family
def random_amplitude(random, n):
    length = period(random)
    amplitude = np.exp(between(random, 0.1, 0.6) * coloured(random, n, length * between(random, 1, 15)))
    return amplitude * wave(random, np.arange(n) / length)


@family
def random_amplitude_and_rate(random, n):
    length = period(random)
    amplitude = np.exp(between(random, 0.05, 0.5) * coloured(random, n, length * between(random, 1, 15)))
    return amplitude * wave(random, drifting_phase(random, n, length))


@family
def rhythm_on_a_wandering_baseline(random, n):
    length = period(random)
    x = wave(random, drifting_phase(random, n, length))
    return x + between(random, 0.1, 1) * x.std() * coloured(random, n, length * between(random, 1, 10))


@family
def noisy_van_der_Pol(random, n):
    mu, step = between(random, 0.3, 5), random.uniform(0.1, 0.4)
    kicks = between(random, 0.01, 0.5) * step**0.5 * random.standard_normal(n)
    return driven(lambda x, y: (y, mu * (1 - x * x) * y - x), (2, 0), kicks, step, 10)


@family
def excitable_neuron(random, n):
    rest, step = random.uniform(0.9, 1.1), random.uniform(0.05, 0.15)
    kicks = between(random, 0.02, 0.2) * step**0.5 * random.standard_normal(n)
    return driven(lambda x, y: (10 * (x - x**3 / 3 - y), x + rest), (-1, 0), kicks, step, 10)


@family
def noisy_double_well(random, n):
    damping, step = between(random, 0.1, 1), random.uniform(0.1, 0.5)
    kicks = (random.uniform(0.15, 0.5) * damping * step) ** 0.5 * random.standard_normal(n)
    return driven(lambda x, y: (y, x - x**3 - damping * y), (1, 0), kicks, step)


@family
def decay(random, n):
    t = np.arange(n)
    x = wave(random, t * (1 + random.uniform(-0.2, 0.2) * t / n) / period(random))
    return np.exp(-between(random, 1, 8) * t / n) * (x - x.mean())


@family
def struck_resonator(random, n):
    length = between(random, 8, 40)
    t, ringing = np.arange(n), length * between(random, 1, 6)
    strikes = events(random.exponential(min(ringing * between(random, 1, 5), n / 8), n), n, random.uniform(0.3, 1, n))
    return np.convolve(strikes, np.exp(-t / ringing) * np.sin(2 * np.pi * t / length))[:n]


@family
def switching_rhythms(random, n):
    regimes = np.cumsum(random.random(n) < between(random, 4, 40) / n) % random.integers(2, 5)
    cycles = np.cumsum(1 / (period(random) * random.uniform(0.6, 1.6, 4))[regimes])
    return np.choose(regimes, [random.uniform(0.5, 2) * wave(random, cycles) for _ in range(4)])


@family
def switching_levels(random, n):
    stay = between(random, 10, min(200, n / 20))
    levels = np.cumsum(random.random(n) < 1 / stay) % random.integers(2, 4)
    return sosfilt(butter(random.integers(1, 4), min(random.uniform(2, 6) / stay, 0.5), output="sos"), levels)


@family
def random_pulses(random, n):
    width = between(random, 2, 12)
    heights = random.exponential(1, n) if random.random() < 0.5 else 1.0
    strikes = events(random.exponential(width * between(random, 2, 10), n), n, heights)
    return np.convolve(strikes, pulse(random, width))[:n]


@family
def pulses_with_a_dead_time(random, n):
    width = between(random, 2, 10)
    intervals = width * (random.uniform(3, 8) + random.exponential(between(random, 0.3, 5), n))
    heights = 1 + random.choice([0, 0.1, 0.3]) * random.standard_normal(n)
    return np.convolve(events(intervals, n, heights), pulse(random, width))[:n]


@family
def two_or_three_tones(random, n):
    t = np.arange(n)
    x = sum(random.uniform(0.3, 1) * np.sin(2 * np.pi * t / period(random)) for _ in range(random.integers(2, 4)))
    return [x, np.exp(x), x**2, np.sin(2 * x)][random.integers(4)]


@family
def two_waves(random, n):
    first, second = (wave(random, np.arange(n) / period(random)) for _ in range(2))
    return first * second if random.random() < 0.5 else first / first.std() + second / second.std()


@family
def circle_map(random, n):
    turn, coupling = random.uniform(0.05, 0.95), random.uniform(0, 0.95) / (2 * np.pi)
    kicks = random.choice([0, 0.001, 0.01]) * random.standard_normal(n)
    orbit = iterated(lambda x, kick: (x + turn - coupling * np.sin(2 * np.pi * x) + kick) % 1, 0.1, kicks)
    return orbit + 1e-3 * random.standard_normal(n)


@family
def noisy_cycle_of_a_map(random, n):
    r, kicks = random.uniform(2.8, 3.52), between(random, 0.001, 0.01) * random.standard_normal(n)
    return iterated(lambda x, kick: r * x * (1 - x) + kick, 0.4, kicks)


@family
def threshold_autoregression(random, n):
    low, high, jump = random.uniform(-0.9, 0.9), random.uniform(-0.9, 0.9), random.uniform(0, 6)
    return iterated(lambda x, e: (low * x + jump if x < 0 else high * x - jump) + e, 0.0, random.standard_normal(n))


@family
def folded_noise(random, n):
    x = coloured(random, n, between(random, 4, 40))
    return [x**2, np.abs(x), np.sin(2 * x), np.cos(4 * x), x**3 - 2 * x, x % 1.5][random.integers(6)]


@family
def distorted_narrow_band(random, n):
    centre, width = 2 / period(random), between(random, 0.03, 0.3)
    band = butter(random.choice([1, 2, 4]), [centre * (1 - width), centre * (1 + width)], "band", output="sos")
    x = sosfilt(band, random.standard_normal(n + 3000))[-n:]
    x /= x.std()
    return [x, x**2, np.abs(x), np.tanh(2 * x), x + 0.5 * x**2, np.sin(2 * x), x * np.roll(x, 5)][random.integers(7)]


@family
def random_walk(random, n):
    walk = np.cumsum(coloured(random, n, between(random, 1, 20)))
    steps = walk / np.diff(walk).std()
    return [walk, np.cumsum(walk), np.sin(steps / 10), np.abs(steps % 60 - 30), steps % 60][random.integers(5)]


@family
def changing_variance(random, n):
    return np.exp(coloured(random, n, between(random, 10, 100))) * lfilter([1], [1, -0.7], random.standard_normal(n))


@family
def stock_with_random_refills(random, n):
    use, kept = 1 / period(random), random.choice([1, 0.97])
    refills = np.exp(between(random, 0.05, 0.5) * random.standard_normal(n))
    return iterated(lambda x, refill: refill if x < use else kept * x - use, 1.0, refills)


@family
def stick_and_slip(random, n):
    load, spread, x, limit, path = 1 / period(random), between(random, 0.03, 0.3), 0.0, 1.0, []
    for _ in range(n):
        x += load
        if x > limit:
            x, limit = x * random.uniform(0, 2 * spread), 1 + spread * random.standard_normal()
        path.append(x)
    return sosfilt(butter(2, random.uniform(0.2, 0.9), output="sos"), path)


@family
def integrate_and_fire(random, n):
    leak = 2 / period(random)
    inputs = random.uniform(1.05, 1.6) + between(random, 0.02, 0.4) * coloured(random, n, between(random, 2, 200))
    return iterated(lambda x, current: 0.0 if x > 1 else x + leak * (current - x), 0.0, inputs)


@family
def pulses_that_build_up_and_break(random, n):
    return [random_pulses, pulses_with_a_dead_time, struck_resonator][random.integers(3)](random, n)[::-1]


@family
def thermostat(random, n):
    leak, heating, x, path = 1 / period(random), True, 0.0, []
    for outside in between(random, 0.05, 0.4) * coloured(random, n, between(random, 10, 300)):
        heating = x < 0.5 if heating else x < -0.5
        x += 2 * leak * (outside + (1.5 if heating else -1.5) - x)
        path.append(x)
    return sosfilt(butter(1, random.uniform(0.05, 0.9), output="sos"), path)


@family
def random_sequence_of_motifs(random, n):
    length = period(random)
    motifs = [wave(random, np.arange(0, 1, 1 / (length * random.uniform(0.7, 1.3)))) for _ in range(3)]
    order = random.choice(3, n, p=random.dirichlet([4, 2, 1]))
    return np.concatenate([motifs[each] for each in order[: n // 5]])[:n]


@family
def keyed_carrier(random, n):
    length = between(random, 8, 40)
    bits = random.integers(2, size=n)[(np.arange(n) / (length * random.integers(1, 5))).astype(int)]
    bits = sosfilt(butter(2, min(3 / length, 0.9), output="sos"), bits)
    cycles = np.arange(n) / length
    keyed = cycles + bits / 2, cycles + np.cumsum(bits) / (2 * length), cycles
    kind = random.integers(3)
    return np.sin(2 * np.pi * keyed[kind]) * (0.4 + bits if kind == 2 else 1)


@family
def stiffening_spring_in_smooth_noise(random, n):
    damping, step = random.uniform(0.5, 2), random.uniform(0.1, 0.4)
    kicks = between(random, 0.3, 2) * step * coloured(random, n, between(random, 5, 40))
    return driven(lambda x, y: (y, -x - x**3 - damping * y), (0, 0), kicks, step)


@family
def predator_and_prey_in_noise(random, n):
    capacity, step = random.uniform(2.5, 5), random.uniform(0.3, 1)
    kicks = between(random, 0.005, 0.1) * step**0.5 * coloured(random, n, between(random, 1, 10))

    def rates(prey, predators):  # of the logarithms
        eaten = 1 / (1 + np.exp(prey))
        return 1 - np.exp(prey) / capacity - np.exp(predators) * eaten, 0.5 - eaten

    return np.exp(driven(rates, (0, 0), kicks, step, 2))


@family
def stable_population_in_noise(random, n):
    r, kicks = random.uniform(1.5, 2.45), between(random, 0.01, 0.1) * random.standard_normal(n)
    return iterated(lambda x, kick: x * np.exp(r * (1 - x) + kick), 0.8, kicks)


@family
def bursts(random, n):
    length = between(random, 6, 20)
    gate = np.sin(2 * np.pi * drifting_phase(random, n, length * random.uniform(3, 10)))
    return wave(random, np.arange(n) / length) / (1 + np.exp(-8 * gate)) + random.uniform(0, 0.5) * gate


@family
def strange_but_not_chaotic(random, n):
    """The quasi-periodically forced map of Grebogi, Ott, Pelikan and Yorke (1984)."""
    forcing = np.cos(2 * np.pi * (np.arange(n) * (5**0.5 - 1) / 2 + random.random()))
    gain = 2 * random.uniform(1.1, 2)
    return iterated(lambda x, force: gain * np.tanh(x) * force, 1.0, forcing)


@family
def growing_oscillation(random, n):
    return decay(random, n)[::-1]


@family
def repeated_ring_down(random, n):
    """Its pitch falls with its amplitude, as that of a string does."""
    length, gap = between(random, 8, 30), between(random, 60, 400)
    kicks = events(gap * np.exp(random.uniform(0, 0.4) * random.standard_normal(n)), n, random.uniform(0.5, 1, n))
    size = lfilter([1], [1, -np.exp(-3 / gap)], kicks)
    return size * np.sin(2 * np.pi * np.cumsum(1 + random.uniform(0, 0.5) * size**2) / length)


@family
def heartbeat_with_breathing(random, n):
    length, t = between(random, 20, 90), np.arange(n)
    breath = np.sin(2 * np.pi * drifting_phase(random, n, length * random.uniform(3, 6)))
    part = np.cumsum(1 + random.uniform(0.02, 0.15) * breath + 0.02 * coloured(random, n, 5 * length)) / length % 1
    bumps = (0.15, 0.2, 0.04), (1, 0.4, 0.02), (-0.2, 0.45, 0.02), (0.3, 0.7, 0.07)
    beat = sum(height * np.exp(-(((part - at) / width) ** 2)) for height, at, width in bumps)
    return beat * (1 + 0.1 * breath) + 0.05 * np.sin(t / (20 * length))


@family
def sunshine_through_clouds(random, n):
    sun = np.maximum(np.sin(2 * np.pi * np.arange(n) / random.choice([24, 48, 96])), 0)
    return sun / (1 + np.exp(between(random, 0.3, 2) * coloured(random, n, between(random, 5, 200))))


@family
def charge_and_discharge(random, n):
    length = period(random)
    spells = length * np.exp(between(random, 0.05, 0.5) * random.standard_normal(n))
    on = np.cumsum(events(spells, n)) % 2
    up, down = between(random, 1, 8) / length, between(random, 1, 8) / length
    return iterated(lambda x, charging: x + (up * (1 - x) if charging else -down * x), 0.0, on)


@family
def bouncing_ball_dropped_again(random, n):
    kept, path = random.uniform(0.6, 0.9), []
    flight = period(random)
    while len(path) < n:
        time = flight * random.uniform(0.6, 1.4)
        while time > 4:
            path += [step * (time - step) for step in range(int(time))]
            time *= kept
    return path[:n]


@family
def seasonal_epidemics_in_noise(random, n):
    season, kicks = random.choice([12, 26, 52]), between(random, 0.02, 0.2) * random.standard_normal(n)
    drive = random.uniform(3, 10) / season * np.sin(2 * np.pi * np.arange(n) / season)
    return np.exp(lfilter([1], [1, -random.uniform(0.7, 0.95)], drive + kicks))


@family
def clipped_and_rounded_rhythm(random, n):
    x = random_amplitude_and_rate(random, n)
    return np.round(np.minimum(x, random.uniform(0.5, 1) * x.max()) / x.std() * between(random, 3, 60))


@family
def two_drifting_rhythms(random, n):
    first, second = (wave(random, drifting_phase(random, n, period(random))) for _ in range(2))
    return first / first.std() + random.uniform(0.2, 1) * second / second.std()


@family
def oscillator_that_slips_its_driver(random, n):
    """Adler's equation, with noise."""
    rate, t = 2 * np.pi / period(random), np.arange(n)
    pull, detuning = 0.1 * rate, random.uniform(0.07, 0.15) * rate
    kicks = between(random, 0.002, 0.05) * random.standard_normal(n)
    lead = iterated(lambda x, kick: x + detuning - pull * np.sin(x) + kick, 0.0, kicks)
    return np.sin(rate * t + lead) + random.uniform(0, 1) * np.sin(rate * t)


@family
def slow_passage_to_a_limit_cycle(random, n):
    rate = 2 * np.pi / period(random)
    gains = 0.1 * rate * (0.3 + coloured(random, n, n / random.uniform(3, 40)))
    size = iterated(lambda x, gain: x * np.exp(gain - 0.1 * rate * x * x) + 1e-4, 0.5, gains)
    return size * wave(random, np.cumsum(1 + random.uniform(0, 0.3) * size**2) * rate / (2 * np.pi))


@family
def aliased_sweep(random, n):
    t = np.arange(n)
    return wave(random, t * (random.uniform(0, 0.3) + between(random, 0.2, 5) * t / n))


@family
def queue(random, n):
    arrivals = random.uniform(0.7, 0.95) + 0.5 * np.sin(2 * np.pi * np.arange(n) / period(random))
    arrivals += between(random, 0.02, 0.5) * coloured(random, n, 5)
    return iterated(lambda x, come: max(x + come - 1, 0), 0.0, arrivals)


def chaos(cache):
    """(group, name, series) for chaotic signals: phasecast's own systems, those of `dysts`, and the Santa Fe laser."""
    random = np.random.default_rng(0)
    for name in ("lorenz", "lorenz16", "rossler", "mackey-glass", "henon", "logistic"):
        kind = "maps" if name in ("henon", "logistic") else "flows"
        for samples in (300, 1000, 10_000) if kind == "maps" else (3000, 10_000):
            for seed, share in enumerate((0, 0, 0.02, 0.02, 0.05, 0.1)):
                x = systems.SYSTEMS[name](samples, random_state=seed).reshape(samples, -1)[:, 0]
                yield f"{kind}, {samples:,} points, {'noisy' if share else 'clean'}", name, noisy(x, share, random)
    for name in catalogue.COMMON + catalogue.BEYOND:
        for samples in (2000, 10_000):
            for share in (0, 0.02):
                x = noisy(catalogue.trajectory(name, cache)[:samples, 0], share, random)
                yield f"dysts, {samples:,} points, {'noisy' if share else 'clean'}", name, x
    laser = signals.santafe_laser()
    for part in (laser, laser[:1000], laser[1000:3000], laser[3000:6000], laser[6000:]):
        yield "Santa Fe laser", f"{len(part):,} points", part
