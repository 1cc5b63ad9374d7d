"""The particular maths of label propagation, GLP, PTA and GCN-LPA."""

import math
from pathlib import Path

import pandas as pd
import pytest
import torch
from helpers import built, cli, cli_error, fit, graph_of, loaded, planted, whole_batch
from torch.testing import assert_close

from graph_reg import GCNLPA, GLP, PTA, GraphRegError, LabelPropagation
from graph_reg.graph import DenseFeatures, EvaluationBatch, Labels
from graph_reg.methods.gcn_lpa import transition_matrix
from graph_reg.methods.pta import adaptive_loss


def test_label_propagation_nears_its_closed_form():
    graph = graph_of([(0, 1), (1, 2), (2, 3), (1, 3), (3, 4)], 6, both_ways=True)
    train = Labels(torch.tensor([0, 4]), torch.tensor([1, 2]))
    batch = EvaluationBatch(DenseFeatures(torch.ones(6, 1)), graph, train, train)
    shares = built(LabelPropagation, alpha=0.8).evaluate(batch).softmax(1)
    exact = torch.linalg.solve(
        torch.eye(6) - 0.8 * graph.gcn_matrix.to_dense(), train.one_hot(6, 3)
    )
    assert_close(shares[:5], (exact / exact.sum(1, keepdim=True))[:5], atol=1e-3, rtol=0)
    assert_close(shares[5], torch.full((3,), 1 / 3))


def test_label_propagation_remembers_its_labels_and_refuses_other_nodes():
    graph = planted()
    nodes = pd.DataFrame({"id": range(90), "size": graph.x.sum(1), "topic": graph.y})
    nodes.to_csv("nodes.csv", index=False)
    pd.DataFrame(graph.edge_index.T, columns=["source", "target"]).to_csv("edges.csv", index=False)
    cli(
        "fit --model LabelPropagation --data.nodes nodes.csv --data.edges edges.csv "
        "--data.label topic"
    )
    predict = f"predict --ckpt_path {next(Path('runs').rglob('best.ckpt'))}"
    cli(predict)
    assert (pd.read_csv("predictions.csv").prediction == nodes.topic).mean() > 0.9
    before = pd.read_csv("predictions.csv").drop(columns="label")
    nodes.drop(columns="topic").to_csv("nodes.csv", index=False)
    cli(predict)
    assert pd.read_csv("predictions.csv").drop(columns="label").equals(before)
    others = nodes.assign(id=nodes.id + 100, size=nodes["size"] + 1)
    others.drop(columns="topic").to_csv("nodes.csv", index=False)
    (pd.read_csv("edges.csv") + 100).to_csv("edges.csv", index=False)
    assert "keep the nodes of training" in cli_error(predict)


@pytest.mark.parametrize("kind", ["rnm", "ar"])
def test_glp_s_filters(kind):
    batch = whole_batch(x=torch.randn(90, 150))
    model, a = built(GLP, 150, filter=kind, strength=3), batch.graph.gcn_matrix.to_dense()
    dense = a @ a @ a if kind == "rnm" else (torch.eye(90) + 3 * (torch.eye(90) - a)).inverse()
    expected = dense @ batch.features.to_dense()
    smoothed, seen = model.network().inputs(batch.features, batch.graph)
    assert len(seen.neighbors) == 0
    assert_close(smoothed.to_dense(), expected, atol=1e-3, rtol=0)
    assert_close(model.labelled_rows(batch), smoothed.to_dense()[:12])


def test_pta_s_soft_labels_and_predictions():
    model, batch = built(PTA, steps=3, restart=0.2).eval(), whole_batch()
    a, labels = batch.graph.gcn_matrix.to_dense(), batch.train.one_hot(90, 3)
    first, second = (layer.weight for layer in model.backbone.layers)
    spread = own = ((batch.features.to_dense() @ first).relu() @ second).softmax(1)
    soft = labels
    for _ in range(3):
        soft = 0.8 * torch.cat([labels[:12], (a @ soft)[12:]]) + 0.2 * labels
        spread = 0.8 * a @ spread + 0.2 * own
    assert_close(model.soft_labels(batch), soft)
    assert_close(model(batch.features, batch.graph).exp(), spread)
    assert [id(p) for p in model.parameter_groups()[0]["params"]] == [id(first)]


def test_pta_s_loss_by_hand():
    logs = torch.tensor([[0.25, 0.75]]).log().requires_grad_()
    loss = adaptive_loss(logs, torch.tensor([[0.5, 0.0]]), epoch=100)
    weight = 0.5 * 0.25 ** math.log(2) / 2
    assert float(loss.detach()) == pytest.approx(weight * math.log(4))
    assert_close(torch.autograd.grad(loss, logs)[0], torch.tensor([[-weight, 0]]))


def test_gcn_lpa_s_transitions_are_a_softmax_of_each_row():
    graph = graph_of([(1, 0), (2, 0)], 3, [1.0, 2.0])
    scores = torch.tensor([1.0, 3.0, 2.0, 5.0, 7.0]).log()
    expected = torch.tensor([[1 / 8, 3 / 8, 4 / 8], [0, 1, 0], [0, 0, 1]])
    assert_close(transition_matrix(graph, scores).to_dense(), expected)


def test_gcn_lpa_s_losses_equal_the_dense_formula():
    trainer = fit(GCNLPA, steps=2, propagation_weight=3)
    model, batch = trainer.model.eval(), whole_batch()
    assert model.edge_scores.std() > 0.01
    p = transition_matrix(batch.graph, model.edge_scores).to_dense()
    first, second = model.backbone.layers
    hidden = (p @ batch.features.to_dense() @ first.weight + first.bias).relu()
    expected = {
        "cross_entropy": batch.train.cross_entropy(p @ hidden @ second.weight + second.bias),
        "propagation": 3 * batch.train.cross_entropy(p @ p @ batch.train.one_hot(90, 3)),
    }
    assert_close(model.losses(batch), expected)


def test_gcn_lpa_refuses_another_graph_with_as_many_edges():
    trainer = fit(GCNLPA)
    with pytest.raises(GraphRegError, match="edges or node order differ"):
        trainer.predict(trainer.model, loaded(planted(edge_index=89 - planted().edge_index)))


@pytest.mark.parametrize(
    ("backbone", "first"),
    [
        ("GCN", ["layers.0.weight"]),
        ("MixHop", ["weights.0"]),
        ("Residual", ["of_features.weight"]),
        ("TwoBranchSAGE", ["own.0.weight", "others.0.weight"]),
        ("GraphSAGE", ["model.convs.0.lin_l.weight", "model.convs.0.lin_r.weight"]),
        ("GIN", ["model.convs.0.nn.lins.0.weight"]),
    ],
)
@pytest.mark.parametrize("width", [24, 8])
def test_pta_decays_its_first_layer_alone_whatever_the_widths(backbone, first, width):
    model = built(PTA, backbone=backbone, hidden_channels=width)
    decayed = set(model.parameter_groups()[0]["params"])
    assert [name for name, each in model.backbone.named_parameters() if each in decayed] == first
