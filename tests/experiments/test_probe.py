from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from helpers import cli, planted

from graph_reg.experiments import probe
from graph_reg.graph import Labels


def wrong_labels(batch, rate, generator):
    return replace(batch, train=Labels(batch.train.nodes, (batch.train.classes + 1) % 3))


def test_no_change_has_no_diversity_and_wrong_labels_no_consistency():
    settings = {"data.dataset": planted(), "trainer.max_epochs": 25}
    scores = probe(settings, ["none", "dropout", wrong_labels], [0.5], seeds=1)
    scores = scores.set_index("augmentation")
    assert scores.diversity["none"] == 0
    assert scores.consistency["none"] == scores.consistency["raw"] > 0.8
    assert scores.consistency["wrong_labels"] < 0.2
    assert 0 < scores.diversity["dropout"] < scores.diversity["wrong_labels"]
    assert scores.consistency["1-hop neighbours"] > scores.consistency["3-hop neighbours"]


def test_the_command_takes_a_user_s_augmentation_and_a_method_s_settings(capsys):
    Path("my_views.py").write_text("def same(batch, rate, generator):\n    return batch\n")
    options = "--model NASA --model.alpha 1 --trainer.max_epochs 2 --seeds 1 --rates 0.2 0.4"
    cli(f"probe --augmentations my_views.same {options}")
    assert "my_views.same" in capsys.readouterr().out
    assert pd.read_csv("runs/probe/probe.csv").rate.tolist()[-2:] == pytest.approx([0.2, 0.4])
    assert {path.name for path in Path("runs/probe").glob("*.png")} == {"dilemma.png", "hops.png"}
