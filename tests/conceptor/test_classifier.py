import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score

import phasecast as pc
from phasecast.conceptor import examples
from phasecast.conceptor.scales import ScaleLayers
from reference.conceptor import layer_features


def oscillations(periods, seed, count=12):
    """Of unequal length and random phase."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(periods, count)
    times = [np.arange(rng.integers(100, 200)) for _ in labels]
    waves = [np.sin(2 * np.pi * (t / period + rng.random())) for t, period in zip(times, labels, strict=True)]
    return [wave + rng.normal(0, 0.2, len(wave)) for wave in waves], labels


def gestures(seed):
    """Short, with two channels; the classes differ only in the order of the same movements."""
    rng, labels = np.random.default_rng(seed), ["up", "down"] * 15
    times = [np.linspace(0, 1, rng.integers(8, 20))[:: 1 if label == "up" else -1] for label in labels]
    return [np.column_stack([t, np.sin(3 * t)]) + rng.normal(0, 0.15, (len(t), 2)) for t in times], labels


@pytest.fixture(scope="module")
def model():
    return pc.ConceptorClassifier().fit(*gestures(0))


METHODS = pytest.mark.parametrize("options", [{}, {"aperture": 1.5}], ids=["scales", "classes"])


@METHODS
def test_oscillations_and_gestures(options):
    assert (
        pc.ConceptorClassifier(**options).fit(*oscillations([7, 10, 15], 0)).score(*oscillations([7, 10, 15], 1)) == 1
    )
    assert cross_val_score(pc.ConceptorClassifier(**options), *gestures(0), cv=3).min() == 1


@METHODS
def test_a_new_class_is_novel_until_it_joins(tmp_path, options):
    pc.ConceptorClassifier(**options).fit(*oscillations([7, 15], 0)).save(tmp_path / "model")
    model, (series, labels) = pc.load(tmp_path / "model"), oscillations([7, 15, 4], 1)
    novelty = model.novelty(series)
    assert novelty[labels == 4].min() > max(novelty[labels != 4].max(), 2)
    assert 0.5 < np.median(novelty[labels != 4]) < 2
    assert model.partial_fit(*oscillations([4], 2)).score(series, labels) == 1
    assert model.classes_.tolist() == [4, 7, 15]


@pytest.mark.parametrize(("length", "channels"), [(2, 1), (131, 1), (77, 5)])
def test_the_layers_give_their_conceptors_rates_and_extremes(length, channels):
    rng = np.random.default_rng(0)
    layers, samples = (
        ScaleLayers.suited_to(list(rng.standard_normal((3, 100, channels))), 0),
        rng.standard_normal((length, channels)),
    )
    parts = zip(layers.plans, layers.sources, layers.weights, layers.levels, strict=True)
    expected = zip(*(layer_features(samples, *layer) for layer in parts), strict=True)
    for ours, wanted in zip(layers.encode([samples]), expected, strict=True):
        assert_allclose(ours[0], np.concatenate(wanted), atol=2e-3)


def noisy_tones(count, seed):
    """So noisy that some are mistaken."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 3
    return np.sin(np.arange(40) * (0.6 + 0.12 * labels[:, None]) + rng.uniform(0, 7, (count, 1))) + rng.normal(
        0, 1.4, (count, 40)
    ), labels


def test_probabilities_are_calibrated_also_with_fewer_landmarks_than_examples(monkeypatch):
    (series, labels), accuracies = noisy_tones(600, 1), []
    for landmarks in (1500, 100):
        monkeypatch.setattr(examples, "_LANDMARKS", landmarks)
        model = pc.ConceptorClassifier().fit(*noisy_tones(180, 0))
        probabilities = model.predict_proba(series)
        assert_allclose(probabilities.sum(axis=1), 1)
        accuracies.append(np.mean(probabilities.argmax(axis=1) == labels))
        assert probabilities.max(axis=1).mean() == pytest.approx(accuracies[-1], abs=0.07)
    assert 0.55 < accuracies[0] < min(0.95, accuracies[1] + 0.05)


def test_the_conceptors_alone_tell_classes_apart(monkeypatch):
    monkeypatch.setattr(examples, "_MIXTURES", np.array([[1.0, 0, 0, 0]]))
    train, test = oscillations([7, 10, 15], 0), oscillations([7, 10, 15], 1)
    assert pc.ConceptorClassifier().fit(*train).score(*test) == 1
    encode = ScaleLayers.encode
    monkeypatch.setattr(ScaleLayers, "encode", lambda *given: (0 * encode(*given)[0], *encode(*given)[1:]))
    assert pc.ConceptorClassifier().fit(*train).score(*test) < 0.5


@METHODS
def test_batches_add_up_to_the_whole(options):
    first, (series, labels) = gestures(0), gestures(1)
    whole, pieces = (pc.ConceptorClassifier(**options).fit(*first) for _ in range(2))
    whole.partial_fit(series, labels)
    pieces.partial_fit(series[:1], labels[:1]).partial_fit(series[1:], labels[1:])
    assert_allclose(pickle.loads(pickle.dumps(pieces)).decision_function(series), whole.decision_function(series))


def test_padding_with_gaps_changes_nothing_and_one_example_is_enough():
    series, labels = oscillations([5, 20], 0, count=1)
    model = pc.ConceptorClassifier().fit(series, labels)
    padded = np.array([np.pad(x, (0, 200 - len(x)), constant_values=np.nan) for x in series])
    assert_array_equal(model.decision_function(padded), model.decision_function(series))
    assert_array_equal(model.predict(series), labels)


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda m: m.predict(np.arange(9.0)), r"\[series\]"),
        (lambda m: m.predict([np.ones(9)]), "channels in series 1"),
        (lambda m: m.predict([]), "no series"),
        (lambda m: m.partial_fit(gestures(0)[0], ["up"]), "each needs one label"),
        (lambda m: m.partial_fit(gestures(0)[0], [1] * 30), "all text or all whole"),
        (lambda m: m.partial_fit([np.ones((1, 2))], ["up"]), "minimum is 2"),
    ],
)
def test_bad_input(model, act, words):
    known = model.examples_
    with pytest.raises(pc.InputError, match=words):
        act(model)
    assert model.examples_ is known


def test_channels_first_is_asked_about():
    rng = np.random.default_rng(0)
    labels = np.arange(20) % 2
    X = np.sin(np.arange(50) * (0.3 + 0.4 * labels[:, None, None]) + rng.uniform(0, 6, (20, 3, 1)))
    with pytest.raises(pc.InputError, match="channels_first=True"):
        pc.ConceptorClassifier().fit(X, labels)
    turned = X.transpose(0, 2, 1)
    given = pc.ConceptorClassifier(channels_first=True).fit(X, labels).decision_function(X)
    assert_array_equal(given, pc.ConceptorClassifier().fit(turned, labels).decision_function(turned))
