"""Each backbone against PyG's stock model, or against its dense formula."""

import pytest
import torch
import torch_geometric.nn as pyg
from helpers import fit, random_graph
from torch.testing import assert_close

from graph_reg import GraphRegError, Supervised
from graph_reg.backbones import APPNP, GCN, MixHop, PyGBackbone, TwoBranchSAGE, build_backbone
from graph_reg.graph import SparseFeatures
from graph_reg.graph.scaling import Scaler

SIZES = {"in_channels": 7, "out_channels": 3, "hidden_channels": 4, "num_layers": 2}
SIZES["dropout"] = 0.0


@pytest.fixture
def x():
    return torch.randn(20, 7) * (torch.rand(20, 7) < 0.3)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("MLP", {}),
        ("GAT", {}),
        ("GAT", {"heads": 2, "residual": True}),
        ("GAT", {"v2": True}),
        ("GraphSAGE", {}),
        ("GraphSAGE", {"normalize": True, "aggr": "sum", "bias": False}),
        ("GraphSAGE", {"aggr": "max"}),
        ("GraphSAGE", {"project": True}),
    ],
)
def test_named_models_are_pyg_s_in_weights_outputs_and_gradients(name, arguments, weighted, x):
    class Stock(getattr(pyg, name)):
        """As a subclass, it gets dense features."""

    torch.manual_seed(1)
    ours = build_backbone(name, SIZES, arguments)
    torch.manual_seed(1)
    stock = PyGBackbone(Stock(**SIZES, **arguments))
    assert_close(ours.state_dict(), stock.state_dict())
    graph, upstream = random_graph(0, weighted=weighted), torch.randn(20, 3)
    outputs = [model(Scaler().apply(x), graph) for model in (ours, stock)]
    assert_close(*outputs)
    gradients = [
        torch.autograd.grad(output, list(model.parameters()), upstream)
        for model, output in zip((ours, stock), outputs, strict=True)
    ]
    assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["MLP", "GAT", "GraphSAGE", "APPNP", "MixHop"])
def test_sparse_features_are_never_made_dense(name, monkeypatch):
    def refuse(self):
        raise AssertionError

    monkeypatch.setattr(SparseFeatures, "to_dense", refuse)
    trainer = fit(Supervised, backbone=name)
    assert isinstance(trainer.datamodule.features, SparseFeatures)


def test_appnp_is_a_perceptron_then_page_rank(x):
    model, graph = APPNP(7, 3, steps=4, restart=0.2).eval(), random_graph(0, weighted=True)
    first, second = model.parameters()
    own = (x @ first).relu() @ second
    expected = pyg.APPNP(4, 0.2)(own, graph.edge_index, graph.edge_weight)
    assert_close(model(Scaler().apply(x), graph), expected)


def test_appnp_s_dropped_edges_keep_the_mean(x):
    model, graph = APPNP(7, 3, dropout=0, steps=3, edge_dropout=0.5), random_graph(0)
    draws = torch.stack([model(Scaler().apply(x), graph) for _ in range(400)]).detach()
    assert draws.std(dim=0).mean() > 0.02
    error = draws.mean(dim=0) - model.eval()(Scaler().apply(x), graph)
    assert (error.abs() <= 4 * draws.std(dim=0) / 400**0.5).all()


def test_only_appnp_s_first_layer_is_decayed():
    groups = fit(Supervised, backbone="APPNP", epochs=1).optimizers[0].param_groups
    decays = [(group["weight_decay"], group["params"][0].shape) for group in groups]
    assert decays == [(2e-3, (24, 32)), (0, (32, 3))]


def test_mixhop_equals_its_dense_formula(x):
    model, graph = MixHop(7, 3, 4, dropout=0), random_graph(0)
    for parameter in (model.mixing, *model.shifts):
        torch.nn.init.normal_(parameter)
    powers = [graph.gcn_matrix.to_dense().matrix_power(hops) for hops in range(3)]

    def layer(rows, weight):
        return [a @ rows @ w for a, w in zip(powers, weight.chunk(3, dim=1), strict=True)]

    hidden = torch.cat(layer(x, model.weights[0]), dim=1)
    hidden = (hidden - hidden.mean(0)) / (hidden.var(0, correction=0) + 1e-5).sqrt()
    blocks = layer((hidden + model.shifts[0]).relu(), model.weights[1])
    expected = sum(map(torch.mul, blocks, model.mixing.softmax(0)))
    assert_close(model(Scaler().apply(x), graph), expected)


def test_two_branch_mixing_equals_its_dense_formula(x):
    model, graph = TwoBranchSAGE(7, 3, 4, dropout=0), random_graph(0)
    edges = graph.adjacency.to_dense().fill_diagonal_(0)
    mean = edges / edges.sum(1, keepdim=True).clamp(min=1)
    first, second = torch.tensor([0, 4, 19]), torch.tensor([4, 19, 0])
    plain, mixed = x, 0.3 * x[first] + 0.7 * x[second]
    for own, others in zip(model.own, model.others, strict=True):
        heard = others(mean @ plain)
        mixed = 0.3 * (own(mixed) + heard[first]).relu() + 0.7 * (own(mixed) + heard[second]).relu()
        plain = (own(plain) + heard).relu()
    features = Scaler().apply(x)
    assert_close(model(features, graph), model.head(plain))
    assert_close(model.mixed(features, graph, first, second, 0.3), model.head(mixed))


def test_a_gcn_can_do_without_biases_and_input_dropout(x):
    model, graph = GCN(7, 3, num_layers=1, input_dropout=0, bias=False), random_graph(0)
    (weight,) = model.state_dict().values()
    assert_close(model(Scaler().apply(x), graph), graph.gcn_matrix.to_dense() @ x @ weight)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("GCN", {"input_dropout": 1}), ("APPNP", {"steps": 0}), ("MixHop", {"powers": []})],
)
def test_bad_backbone_settings_are_named(name, arguments):
    with pytest.raises(GraphRegError, match=f"{next(iter(arguments))} is .*Check backbone_args"):
        build_backbone(name, SIZES, arguments)


@pytest.mark.parametrize("name", ["GCN", "MLP", "GAT", "GraphSAGE", "APPNP", "MixHop"])
def test_input_dropout_can_be_set_apart(name, x):
    features, graph = Scaler().apply(x), random_graph(0)
    for rate in (0, 0.5):
        model = build_backbone(name, SIZES, {"input_dropout": rate})
        assert model(features, graph).equal(model(features, graph)) == (rate == 0)
