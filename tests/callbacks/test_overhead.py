"""What is skipped for speed changes nothing that a user sees."""

import math

import pytest
import torch
from helpers import BARE, StopAt, fit, random_graph
from lightning.pytorch.callbacks import TQDMProgressBar
from torch.testing import assert_close

from graph_reg import Supervised
from graph_reg.backbones import GCN
from graph_reg.graph import DenseFeatures


@pytest.mark.parametrize("layers", [1, 2, 3])
def test_validation_on_the_receptive_field_gives_the_whole_graph_s_logits(layers):
    graph, nodes = random_graph(0, 500, weighted=True), torch.tensor([7, 3, 499, 7])
    features, model = DenseFeatures(torch.randn(500, 4)), GCN(4, 3, num_layers=layers).eval()
    *inputs, rows = model.narrowed(features, graph, nodes)
    assert inputs[1].num_nodes < 250
    assert_close(model(*inputs)[rows], model(features, graph)[nodes])


@pytest.mark.parametrize("last", [9, 5])
def test_lightning_s_bar_skips_fast_epochs_and_shows_the_last(last, capsys, monkeypatch):
    monkeypatch.setattr("graph_reg.callbacks.progress._REDRAW_SECONDS", math.inf)
    bar = TQDMProgressBar()
    shown = {"enable_progress_bar": True, "callbacks": [bar, StopAt(last)]}
    trainer = fit(Supervised, epochs=10, trainer=BARE | shown)
    output = capsys.readouterr().out
    assert "Epoch 3" not in output
    assert f"Epoch {last}: 100%" in output
    assert trainer.progress_bar_callback is bar
    assert bar.is_enabled
