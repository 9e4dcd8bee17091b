import pickle

import numpy as np
import pandas as pd
import pytest

from phasecast.experiments import conceptor_paper
from phasecast.experiments.conceptor_metrics import PERIOD, Mixture
from phasecast.experiments.conceptor_networks import CONTROL, RESERVOIRS, embedding, reservoir_links
from phasecast.experiments.conceptor_paper import Trial, run_trial, verdict


def test_the_metrics_on_known_signals():
    mixture = Mixture(0.6, 0.2)
    shifted = mixture.samples(537)[37:]
    assert mixture.jaeger_error(shifted) < 0.02
    assert mixture.exact_error(shifted) < 1e-3
    assert mixture.exact_error(1.1 * shifted) == pytest.approx(0.1, abs=0.005)
    assert mixture.jaeger_error(Mixture(0.1, 0.9).samples(500)) > 0.5
    assert mixture.period_error(Mixture(0.6, 0.2, 1.002 * PERIOD).samples(500)) == pytest.approx(0.002, rel=0.05)


def test_the_control_has_the_gain_of_lorenz():
    control, lorenz = (np.linalg.norm(reservoir_links(name, 3).weights) for name in (CONTROL, "lorenz"))
    assert control == pytest.approx(lorenz)


def test_the_rule_where_false_neighbours_give_no_answer():
    assert (embedding("white-noise").dimension, embedding("lorenz").dimension) == (3, 3)
    assert "default dimension" in embedding("white-noise").rule
    assert "false neighbours" in embedding("lorenz").rule


def test_a_trial_can_go_to_another_process_and_recall_beats_the_cue():
    function, trial = pickle.loads(pickle.dumps((run_trial, Trial("lorenz", 0, recalled=4))))
    means = pd.DataFrame(function(trial))[["cue_jaeger", "recall_jaeger"]].mean()
    assert means["recall_jaeger"] < min(means["cue_jaeger"], 0.2)


@pytest.mark.parametrize(
    ("p_values", "words"), [((0.3, 0.01), "not significantly better"), ((0.01, 0.3), "but not"), ((0.01, 0.01), "also")]
)
def test_lorenz_wins_only_if_it_beats_the_control_too(p_values, words):
    table = pd.DataFrame([("lorenz", *p_values)], columns=["reservoir", "p_vs_random", "p_vs_control"])
    assert words in verdict(table)


def test_the_command_writes_every_table_and_figure(cli, tmp_path, monkeypatch):
    def brief_trial(trial):
        return [
            record | vars(trial) | {"recall_jaeger": record["recall_jaeger"] * rng.uniform(1, 2)} for record in records
        ]

    records, rng = run_trial(Trial("random", 0, load=3)), np.random.default_rng(0)
    monkeypatch.setattr(conceptor_paper, "run_trial", brief_trial)
    run = cli("reproduce", "conceptors", "--out", tmp_path / "out", "--quick", "--jobs", 2)
    assert run.status == 0
    figures = {f"figure{number}.{kind}" for number in range(2, 11) for kind in ("csv", "png")}
    assert {path.name for path in (tmp_path / "out").iterdir()} == figures | {"table2.csv", "embeddings.csv"}
    table = pd.read_csv(tmp_path / "out" / "table2.csv", index_col="reservoir")
    assert tuple(table.index) == RESERVOIRS
    assert table.loc["lorenz", "paper"] == 0.0622
    assert cli("reproduce", "conceptors", "--out", tmp_path, "--seeds", 1).refused("--seeds")
