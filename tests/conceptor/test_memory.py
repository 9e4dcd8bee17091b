import copy
import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import phasecast as pc
from phasecast.conceptor.attractor import Attractor, stalls
from phasecast.conceptor.signals import Signal, window_errors
from phasecast.experiments.conceptor_metrics import PERIOD, draw_mixtures
from phasecast.phase_space.periods import BandSpectrum
from phasecast.reservoir import TOPOLOGIES
from reference.conceptor import run_loop


def sine(period, samples=600, start=0):
    return np.sin(2 * np.pi * np.arange(start, start + samples) / period)


def period(output):
    return len(output) / np.abs(np.fft.rfft(output - output.mean())).argmax()


def heartbeat(samples, seed):
    """Spikes at uneven intervals, with nothing between them to say when the next is due."""
    rng = np.random.default_rng(seed)
    beats = np.cumsum(rng.normal(150, 3, samples // 100))
    return np.exp(-(((np.arange(samples)[:, None] - beats) / 4) ** 2)).sum(axis=1) + rng.normal(0, 0.02, samples)


def resonance(samples, seed):
    """Noise through a damped oscillator, in large units."""
    values = pc.systems.white_noise(samples, random_state=seed)
    for step in range(2, samples):
        values[step] += 1.6 * values[step - 1] - 0.9 * values[step - 2]
    return 5000 + 300 * values


def chaos(samples, seed):
    return pc.systems.lorenz(samples, dt=0.04, random_state=seed)[:, 0]


IRREGULAR = {"heart": heartbeat, "resonance": resonance, "chaos": chaos}


@cache
def stored_chaos(seed):
    pattern = chaos(3000, seed) + 0.08 * pc.systems.white_noise(3000, random_state=seed)
    return pattern, pc.ConceptorMemory(200, random_state=seed).add("chaos", pattern)


@pytest.fixture(scope="module")
def stocked():
    memory = pc.ConceptorMemory(320).add("fast", sine(8.83)).add("slow", sine(9.83))
    for name, make in IRREGULAR.items():
        memory.add(name, make(3000, 0))
    return memory


@pytest.fixture
def memory(stocked):
    return copy.copy(stocked)


@pytest.mark.parametrize(("topology", "period"), [("random", PERIOD), ("phase-space", 19.7)])
def test_recall_holds_for_ten_thousand_steps_also_between_the_loaded_patterns(topology, period):
    loaded = draw_mixtures(10, 1, period)
    memory = pc.ConceptorMemory(topology=topology).fit({i: mixture.samples(300) for i, mixture in enumerate(loaded)})
    for mixture in loaded[:1] + draw_mixtures(3, 2, period):
        output = memory.recall(mixture.samples(130), 10_500)
        assert_allclose(output[:20], mixture.samples(150)[130:], atol=0.03)
        assert mixture.exact_error(output[-500:]) < 0.031
        assert mixture.period_error(output[-500:]) < 1e-3
    quota = memory.quota
    assert memory.add("kin", draw_mixtures(1, 3, period)[0].samples(300)).quota == quota


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_every_topology_holds_a_waveform(topology):
    memory = pc.ConceptorMemory(100, topology=topology).add("wave", sine(8.3))
    assert_allclose(memory.generate("wave", 500), sine(8.3, 500, 600), atol=0.03)


@pytest.mark.parametrize("name", IRREGULAR)
def test_an_irregular_signal_comes_back_with_its_spectrum_and_is_recognised(memory, name):
    # Over 3,000 samples, two stretches of the Lorenz system itself can be 0.29 apart, so many are averaged.
    unseen, generated = IRREGULAR[name](30_000, 1), memory.generate(name, 30_000)
    assert BandSpectrum(unseen[:, None], 1000).distance(BandSpectrum(generated[:, None], 1000)) < 0.25
    assert generated.std() == pytest.approx(unseen.std(), rel=0.2)
    assert np.mean(memory.regimes(unseen, 300)["pattern"] == name) >= 0.9
    assert memory.recognize(unseen[:3000]) == name
    assert memory.recall(unseen[:400], 3000).std() == pytest.approx(unseen.std(), rel=0.3)


@pytest.mark.parametrize("seed", range(2))
def test_no_run_of_a_chaotic_pattern_dies_out(seed):
    """The hardest cues end on a fixed point: that in either wing of the Lorenz system, or that between them."""
    pattern, memory = stored_chaos(seed)
    cues = [np.append(pattern[:1000], np.full(30, level)) for level in (-(72**0.5), 0, 72**0.5)]
    for output in [memory.generate("chaos", 50_000), *(memory.recall(cue, 5000) for cue in cues)]:
        assert_allclose(output.reshape(-1, 500).std(axis=1), pattern.std(), rtol=0.5)


def test_a_run_that_falls_to_a_fixed_point_is_put_back_and_no_other_is_touched(memory):
    store = memory.store_
    network, pattern = store.network, store.patterns[memory.names.index("chaos")]
    attractor = Attractor.traced_by(pattern.loop(network), pattern.frame.limits)
    assert_array_equal(attractor.run(pattern.loop(network), 1000), pattern.loop(network).run(1000))

    deaf = pattern.loop(network.unloaded)
    assert deaf.run(3000)[-1000:].std() < 1e-6
    output = attractor.run(deaf.start(pattern.start), 3000)
    assert output.std() == pytest.approx(attractor.outputs.std(), rel=0.3)
    assert_array_equal(attractor.run(deaf.start(pattern.start), 700), output[:700])


def test_a_run_stalls_only_if_the_signal_has_no_such_lull():
    steady = sine(20, 4000)[:, None]
    pausing = steady * np.where(np.arange(4000) // 500 == 3, 0.1, 1)[:, None]
    assert stalls(pausing, steady)
    assert not stalls(pausing, pausing[::-1])
    assert not stalls(steady, steady[:100])


def test_the_summary_gives_kinds_and_fidelities(memory):
    summary = memory.summary()
    assert summary["kind"].tolist() == ["waveform", "waveform", "cycle", "noise-driven", "dynamics"]
    misplaced = Signal.of(heartbeat(3000, 0)[:, None], "", 1).spectral_distance(
        memory.generate("heart", 12_000)[:, None]
    )
    assert summary["fidelity"][2] == pytest.approx(1 - misplaced, abs=0.02)
    assert summary["fidelity"].min() > 0.75
    assert summary["peak_error"].max() < 0.1


@pytest.mark.parametrize("name", ["fast", "heart", "resonance", "chaos"])
def test_a_bare_symmetric_matrix_selects_a_pattern(memory, name):
    matrix = memory.conceptor(name).matrix
    assert_array_equal(matrix, matrix.T)
    assert np.abs(np.linalg.eigvalsh(matrix) - 0.5).max() < 0.5 + 1e-12
    frame = memory.store_.patterns[memory.names.index(name)].frame
    output = frame.restore(memory.generate(pc.Conceptor(matrix), 100)[:, None])[:, 0]
    assert_allclose(output, memory.generate(name, 100), atol=1e-4 * frame.spread[0])


def test_the_conceptor_alone_decides_what_the_one_network_generates(memory):
    """Each run is by the dense equations, with the same weights, from the state of another pattern."""
    network, waves = memory.store_.network, {"fast": sine(8.83), "slow": sine(9.83), "heart": heartbeat(3000, 0)}

    def misplaced(matrix, start, name):
        output = run_loop(network.reservoir, matrix, network.weights, start, 900)[300:]
        return Signal.of(waves[name][:, None], "", 1).spectral_distance(output) if np.ptp(output) else 1.0

    for name, start in zip(waves, memory.store_.starts[[1, 2, 0]], strict=True):
        assert misplaced(memory.conceptor(name).matrix, start, name) < 0.15
    for name, start in zip(waves, memory.store_.starts, strict=False):
        assert misplaced(np.eye(network.units), start, name) > 0.5


def test_generate_takes_the_results_of_the_algebra(memory):
    fast, slow = memory.conceptor("fast"), memory.conceptor("slow")
    assert period(memory.generate((fast | slow) & fast, 4000)) == pytest.approx(8.83, abs=0.03)
    assert period(memory.generate(fast.with_aperture(3), 4000)) == pytest.approx(8.83, abs=0.03)
    assert period(memory.generate(pc.Conceptor(0.3 * fast.matrix + 0.7 * slow.matrix), 4000)) == pytest.approx(
        9.5, abs=0.1
    )
    assert not memory.generate(pc.Conceptor(0 * fast.matrix), 5).any()


@pytest.mark.parametrize("name", IRREGULAR)
def test_a_cue_with_much_noise_is_recognised(memory, name):
    cue = IRREGULAR[name](3000, 2)
    cue += 0.3 * cue.std() * pc.systems.white_noise(3000)
    assert memory.regimes(cue, 600)["pattern"].tolist() == [name] * 5
    assert memory.recall(cue[:600], 3000).std() == pytest.approx(cue.std(), rel=0.3)


def test_a_gait_morphs_into_one_twice_as_fast_inside_the_network(caplog):
    def gait(stride, shape, seed):
        rng = np.random.default_rng(seed)
        phase = 2 * np.pi * np.cumsum(1 + np.repeat(rng.normal(0, 0.03, 9), 100)) / stride
        return np.column_stack([np.sin(phase) + shape * np.sin(2 * phase), np.exp(np.cos(phase + shape))])

    memory = pc.ConceptorMemory(150).fit({"walk": gait(120, 0.2, 0), "run": 2 * gait(60, 0.6, 1)})
    strides = [period(memory.generate({"walk": 1 - mix, "run": mix}, 6000)[:, 0]) for mix in np.linspace(0, 1, 5)]
    assert_allclose(1 / np.array(strides), np.linspace(1 / 120, 1 / 60, 5), rtol=0.08)
    assert "too unlike" not in caplog.text


@pytest.mark.parametrize("length", [7, 12, 8.83])
def test_a_waveform_keeps_its_phase_for_thousands_of_steps(length):
    wave = sine(length, 5300) + 2 * sine(length / 2, 5300, 1)
    assert_allclose(pc.ConceptorMemory().add("wave", wave[:300]).generate("wave", 5000), wave[300:], atol=0.1)


def test_a_noisy_waveform_keeps_its_period_and_a_cue_its_phase():
    memory = pc.ConceptorMemory(60).add("wave", sine(12.4) + 0.1 * pc.systems.white_noise(600))
    assert_allclose(memory.recall(sine(12.4, 100, 0.5), 300), sine(12.4, 300, 100.5), atol=0.05)


def test_adding_leaves_earlier_patterns_as_they_were_also_after_loading(memory, tmp_path):
    before = {name: memory.generate(name, 200) for name in memory.names}
    memory.save(tmp_path / "memory")
    grown = pc.load(tmp_path / "memory").add("steps", np.resize([1.0, 4, 2, 8, 5], 200))
    assert grown.quota > memory.quota
    assert_allclose(grown.generate("steps", 10), [1, 4, 2, 8, 5] * 2, atol=0.01)
    for name, output in before.items():
        assert_allclose(grown.generate(name, 200), output, atol=1e-5 * output.std())


def test_a_pattern_that_it_already_reproduces_is_free(memory):
    quota = memory.quota
    assert memory.add("again", sine(8.83, start=3)).add("heart again", heartbeat(3000, 0)).quota == quota


def test_a_morph_has_a_period_between(memory):
    output = memory.generate({"fast": 3, "slow": 7}, 4000)
    assert period(output) == pytest.approx(9.53, abs=0.15)


def test_unlike_patterns_are_added_with_a_notice(memory, caplog):
    mixed = memory.generate({"fast": 0.5, "chaos": 0.5}, 100)
    assert_allclose(mixed, (memory.generate("fast", 100) + memory.generate("chaos", 100)) / 2)
    assert "too unlike" in caplog.text


def test_regimes_are_labelled_over_time_and_strangers_marked(memory):
    parts = sine(9.83), chaos(600, 5), np.sign(sine(40.1)), np.zeros(600), np.full(600, np.nan), heartbeat(650, 3)
    recording = pd.Series(np.concatenate(parts), pd.date_range("2020", periods=3650, freq="h"))
    table = memory.regimes(recording, 600)
    assert table["pattern"].tolist() == ["slow", "chaos", None, None, None, "heart"]
    assert (table["start"][1], table["end"].iloc[-1]) == (recording.index[600], recording.index[-1])


def test_like_shapes_are_told_apart_by_size():
    memory = pc.ConceptorMemory(60).fit({"small": sine(12.3), "large": 5 * sine(12.3)})
    assert [memory.recognize(size * sine(12.3, 200, 7)) for size in (1, 5)] == ["small", "large"]


def test_channels_go_by_name_and_gaps_are_bridged():
    frame = pd.DataFrame({"u": 1e4 * sine(11.3, 900), "v": 1e-3 * sine(11.3, 900, 3)})
    gappy = frame.iloc[:600].copy()
    gappy.iloc[[200, 201, 420], 0] = np.nan
    memory = pc.ConceptorMemory(60).add("pair", gappy)
    cue = frame.iloc[700:850][["v", "u"]].copy()
    cue.iloc[-2:] = np.nan
    recalled, truth = memory.recall(cue, 50), frame.iloc[850:][["v", "u"]]
    pd.testing.assert_frame_equal(recalled / truth.std(), truth / truth.std(), atol=0.03)
    assert memory.generate("pair", 5).columns.tolist() == ["u", "v"]


def test_a_pulse_train_that_one_step_prediction_cannot_hold_is_stored():
    pulses = 1.0 * (np.arange(1500) % 50 == 0)
    memory = pc.ConceptorMemory(200).add("pulses", pulses)
    output = memory.generate("pulses", 1000)
    assert memory.recall(pulses[:230], 50).argmax() == 20
    assert output.min() >= 0
    assert np.median(np.diff(np.flatnonzero(output > 0.5))) == 50


def test_a_filling_memory_stores_well_or_names_the_remedy():
    memory, rng, refusals = pc.ConceptorMemory(30), np.random.default_rng(0), []
    for period in range(5, 13):
        pattern = np.tile(rng.uniform(-1, 1, period), 30)
        try:
            assert_allclose(memory.add(period, pattern).generate(period, 100), pattern[:100], atol=0.1)
        except pc.InputError as error:
            refusals.append(str(error))
    assert len(memory.names) >= 3
    assert len(refusals) >= 3
    assert all("more units" in refusal for refusal in refusals)


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda m: m.add("x", pc.systems.white_noise(1000)), "cannot regenerate"),
        (lambda m: m.add("x", pc.systems.brownian(1000)), "Remove the trend"),
        (lambda m: m.add("x", np.ones(500)), "constant"),
        (lambda m: m.add("x", sine(9, 20)), "minimum is 100"),
        (lambda m: m.add("x", 1e200 * sine(9)), "change the units"),
        (lambda m: m.add("x", np.where(np.arange(600) % 3, sine(9), np.nan)), "Gaps break"),
        (lambda m: m.add("x", np.ones((500, 2))), "channels"),
        (lambda m: m.add("fast", sine(9)), "already holds"),
        (lambda m: m.add(None, sine(9)), "name must be"),
        (lambda m: m.fit({"x": sine(9), "y": np.ones(500)}), "'y'"),
        (lambda m: m.fit(sine(9)), "dict"),
        (lambda m: m.generate("x", 5), "It holds 'fast'"),
        (lambda m: m.generate("fast", 10**9), "limited"),
        (lambda m: m.generate(pc.Conceptor(np.eye(3)), 5), "has 3 units"),
        (lambda m: m.generate(m.conceptor("fast"), 5, aperture=3), "with_aperture"),
        (lambda m: m.conceptor("x"), "It holds 'fast'"),
        (lambda m: m.generate("fast", 5, aperture=3), "as_published"),
        (lambda m: m.generate({"fast": 1, "slow": -1}, 5), "add up"),
        (lambda m: m.recall(sine(8.83, 10), 5), "minimum is 50"),
        (lambda m: m.recall(1e9 * sine(8.83), 5), "resembles nothing"),
        (lambda m: m.regimes(sine(9), 1000), "longer than"),
        (lambda m: clone(m).recognize(sine(9)), "empty"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(memory, stocked, act, words):
    with pytest.raises(pc.InputError, match=words):
        act(memory)
    assert memory.store_ is stocked.store_
    assert memory.names == ["fast", "slow", *IRREGULAR]


def test_threads_clones_and_pickles_agree():
    patterns = {i: mixture.samples(200) for i, mixture in enumerate(draw_mixtures(6, 0))}
    memory = pc.ConceptorMemory(250).fit(patterns)
    for other in (clone(memory).set_params(n_jobs=2).fit(patterns), pickle.loads(pickle.dumps(memory))):
        assert_array_equal(other.generate(3, 500), memory.generate(3, 500))


def test_threads_find_the_same_way_to_store_a_pattern():
    wave = sine(11.3), pc.ConceptorMemory(60).add("wave", sine(11.3))
    for name, (pattern, one) in {"wave": wave, "chaos": stored_chaos(0)}.items():
        two = clone(one).set_params(n_jobs=2).add(name, pattern)
        assert_array_equal(one.generate(name, 500), two.generate(name, 500))


def test_window_errors_and_levels_match_their_definitions():
    random = np.random.default_rng(0)
    windows, signal, emphasis = random.normal(size=(4, 3, 17)), random.normal(size=(101, 3)), random.random(17)
    differences = windows[:, None] - np.lib.stride_tricks.sliding_window_view(signal, 17, axis=0)
    assert_allclose(window_errors(windows, signal, emphasis), np.mean((differences * emphasis) ** 2, axis=(2, 3)))
    other, shares = random.normal(size=(150, 3)), np.linspace(0.02, 0.98, 25)
    apart = np.quantile(other, shares, axis=0) - np.quantile(signal, shares, axis=0)
    assert_allclose(Signal.of(signal, "", 1).level_distance(other) ** 2, np.mean(apart**2) / signal.var(axis=0).mean())
