"""Jaeger's results, and the recall of Xu, Zhong and Zhang."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import phasecast as pc
from phasecast.conceptor.signals import Signal
from phasecast.experiments.conceptor_metrics import draw_mixtures
from reference.conceptor import published_recall


def sine(period, samples):
    return np.sin(2 * np.pi * np.arange(samples) / period)


def error(pattern, output):
    return Signal.of(pattern[:, None], "", 1).shape_distance(output[:, None])


def period(output):
    rises = np.flatnonzero((output[:-1] < 0) & (output[1:] >= 0))[5:]
    return np.diff(rises).mean()


def test_four_patterns_and_morphing():
    patterns = {"a": sine(8.83, 1500), "b": sine(9.83, 1500)}
    patterns |= {
        "c": np.resize([0.9, -0.4, 0.1, -0.9, 0.5], 1500),
        "d": np.resize([0.9, -0.25, -0.05, -0.9, 0.6], 1500),
    }
    memory = pc.ConceptorMemory.as_published(100, bias_scale=0.2, aperture=10, washout=500, ridge=1e-4).fit(patterns)
    assert max(error(pattern, memory.generate(name, 1200)) for name, pattern in patterns.items()) < 0.02
    periods = [period(memory.generate({"a": 1 - mix, "b": mix}, 2000)) for mix in (-2, 0, 0.5, 1, 3)]
    assert_allclose(periods, [7.5, 8.83, 9.3, 9.83, 11.9], rtol=0.05)


def test_sixteen_quotas():
    rng, patterns = np.random.default_rng(0), []
    for length in (10, 15, 4, 6, 7, 12, 5, 6, 8, 7, 3, 11, 5):
        values = rng.uniform(size=length)
        random = np.resize(1.8 * (values - values.min()) / np.ptp(values) - 0.9, 200)
        patterns.append(sine(length, 200) if length in (10, 12, 15) else random)
    patterns[5:5] = patterns[:3]
    memory = pc.ConceptorMemory.as_published(100, bias_scale=0.25, aperture=1000)
    quotas = [memory.add(number, pattern).quota for number, pattern in enumerate(patterns)]
    published = 10, 25, 29, 35, 42, 42, 42, 42, 54, 59, 65, 73, 80, 83, 94, 98
    assert_allclose(quotas, np.array(published) / 100, atol=0.015)
    assert quotas[4] == quotas[7]
    errors = [error(pattern, memory.generate(number, 1200)) for number, pattern in enumerate(patterns)]
    assert max(errors[:15]) < 0.15 < errors[15]


@pytest.mark.parametrize(("units", "steps"), [(20, 500), (120, 3000)])
def test_low_rank_recall_is_the_dense_loop(units, steps):
    mixtures = draw_mixtures(6, 0)
    memory = pc.ConceptorMemory.as_published(units, noise=0, adaptation_steps=steps)
    memory.fit({number: mixture.samples(400) for number, mixture in enumerate(mixtures)})
    cue = mixtures[0].samples(130)
    assert_allclose(memory.recall(cue, 100), published_recall(memory.store_, cue[:, None], 100)[:, 0], atol=1e-8)


def test_noise_in_the_cue_span_does_what_noise_in_all_units_does():
    mixtures = draw_mixtures(30, 0)
    memory = pc.ConceptorMemory.as_published().fit({i: mixture.samples(600) for i, mixture in enumerate(mixtures)})
    outputs = [memory.recall(mixture.samples(130), 550)[50:] for mixture in mixtures]
    assert 0.09 < np.mean([m.jaeger_error(output) for m, output in zip(mixtures, outputs, strict=True)]) < 0.14
    dense = published_recall(memory.store_, mixtures[0].samples(130)[:, None], 550, np.random.default_rng(0))[50:, 0]
    assert mixtures[0].exact_error(dense) == pytest.approx(mixtures[0].exact_error(outputs[0]), abs=0.05)


def test_it_never_refuses_and_goes_on_after_loading(tmp_path):
    memory = pc.ConceptorMemory.as_published(30).add("noise", pc.systems.white_noise(300)).add("flat", np.ones(300))
    memory.save(tmp_path / "memory")
    loaded = pc.load(tmp_path / "memory").add("sine", sine(9, 300))
    assert_array_equal(loaded.generate("sine", 50), memory.add("sine", sine(9, 300)).generate("sine", 50))
    assert not np.allclose(loaded.generate("sine", 50, aperture=0.01), loaded.generate("sine", 50))


@pytest.mark.parametrize("periods", [(8.83,), (8.83, 5.2)])
def test_the_blocks_of_a_long_pattern_join_up(monkeypatch, periods):
    def outputs():
        memory = pc.ConceptorMemory.as_published(60, adaptation_steps=0)
        memory.fit({str(each): sine(each, 700) for each in periods})
        return memory.generate("8.83", 20), memory.recall(sine(8.83, 130), 20), memory.store_.patterns[0].variance

    whole = outputs()
    monkeypatch.setattr("phasecast.conceptor.published._BLOCK_STEPS", 64)
    for in_blocks, wanted in zip(outputs(), whole, strict=True):
        assert_allclose(in_blocks, wanted, atol=1e-6)
