import pytest
import torch
import torch_geometric.nn as pyg
from helpers import cli_error, edge_set, fit, planted, random_graph
from torch.testing import assert_close

from graph_reg import NASA, DropEdge, GraphRegError, SMixup, Supervised
from graph_reg.backbones import GCN, PyGBackbone
from graph_reg.callbacks.keeper import run_of
from graph_reg.graph import DenseFeatures
from graph_reg.graph.scaling import Scaler


@pytest.mark.parametrize("density", [0.2, 1.0])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("symmetric", [False, True])
def test_gcn_equals_gcnconv_in_outputs_and_all_gradients(density, weighted, symmetric):
    graph = random_graph(1, weighted=weighted, symmetric=symmetric)
    x = torch.randn(20, 7) * (torch.rand(20, 7) < density)
    features, upstream = Scaler().apply(x), torch.randn(20, 3)
    ours, theirs = GCN(7, 3, 5, dropout=0), pyg.GCN(7, 5, 2, 3)
    for layer, conv in zip(ours.layers, theirs.convs, strict=True):
        torch.nn.init.normal_(layer.bias)
        conv.load_state_dict({"lin.weight": layer.weight.T, "bias": layer.bias})
    edge_weight = graph.adjacency.values[graph.is_edge].requires_grad_()
    expected = theirs(x, graph.edge_index, edge_weight)
    expected.backward(upstream)

    weights = graph.adjacency.values.clone().requires_grad_()
    for variant in (graph, graph.with_weights(weights)):
        ours.zero_grad()
        logits = ours(features, variant)
        logits.backward(upstream)
        assert_close(logits, expected)
        for layer, conv in zip(ours.layers, theirs.convs, strict=True):
            assert_close(layer.weight.grad, conv.lin.weight.grad.T)
            assert_close(layer.bias.grad, conv.bias.grad)
    assert_close(weights.grad[graph.is_edge], edge_weight.grad)


@pytest.mark.parametrize("norm", ["layer", "batch"])
@pytest.mark.parametrize("head", [False, True])
def test_norm_residual_and_head_equal_the_dense_formula(norm, head):
    graph, x = random_graph(1), torch.randn(20, 7)
    model = GCN(7, 3, 5, dropout=0, norm=norm, residual=True, head=head)
    matrix, hidden, axis = graph.gcn_matrix @ torch.eye(20), x, int(norm == "layer")
    for layer in model.layers:
        hidden = matrix @ hidden @ layer.weight + hidden @ layer.own_weight
        if head or layer is model.layers[0]:
            variance, mean = torch.var_mean(hidden, axis, correction=0, keepdim=True)
            hidden = ((hidden - mean) / (variance + 1e-5).sqrt()).relu()
    expected = model.head(hidden) if head else hidden
    assert_close(model(DenseFeatures(x), graph), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("method", [NASA, SMixup])
@pytest.mark.parametrize(
    ("backbone", "arguments"),
    [
        ("GCN", {"norm": "batch", "residual": True, "head": True}),
        ("GAT", {"heads": 2}),
        (pyg.GraphSAGE, {}),
        ("torch_geometric.nn.GCN", {}),
        ("GIN", {}),
    ],
)
def test_pyg_models_train_under_both_methods(method, backbone, arguments):
    trainer = fit(method, epochs=20, backbone=backbone, backbone_args=arguments, dropout=0.1)
    history = run_of(trainer).history
    assert history.epochs[19]["train/loss"] < history.epochs[0]["train/loss"]


@pytest.mark.parametrize("model", [pyg.GAT, pyg.GraphSAGE, pyg.GIN])
def test_models_that_drop_edge_weights_still_give_edge_gradients(model):
    graph, features = random_graph(0), DenseFeatures(torch.randn(20, 4))
    backbone = PyGBackbone(model(4, 8, 2, 3))
    weights = torch.ones(len(graph.pattern), requires_grad=True)
    logits = backbone(features, graph.with_weights(weights))
    assert_close(logits, backbone(features, graph))
    logits.square().sum().backward()
    assert weights.grad[graph.is_edge].count_nonzero() > 0.9 * len(graph.neighbors)


def test_s_mixup_refuses_a_backbone_without_edge_gradients():
    with pytest.raises(GraphRegError, match="no gradient for edge weights"):
        fit(SMixup, backbone="MLP")


def test_a_cached_layer_follows_each_new_graph():
    backbone, features = (
        PyGBackbone(pyg.GCNConv(4, 3, cached=True)),
        DenseFeatures(torch.randn(20, 4)),
    )
    first, second = random_graph(0), random_graph(1)
    assert edge_set(first) != edge_set(second)
    assert not backbone(features, first).allclose(backbone(features, second))


def test_a_built_model_must_be_given_again_to_reload(tmp_path):
    trainer = fit(Supervised, planted(), trainer={}, backbone=pyg.GraphSAGE(-1, 8, 2, 3))
    path = trainer.checkpoint_callback.best_model_path
    with pytest.raises(GraphRegError, match="backbone="):
        Supervised.load_from_checkpoint(path)
    reloaded = Supervised.load_from_checkpoint(path, backbone=pyg.GraphSAGE(-1, 8, 2, 3))
    assert_close(reloaded.state_dict(), trainer.lightning_module.state_dict())


@pytest.mark.parametrize(
    ("name", "cause"), [("os.system", "not a subclass"), ("Nope", "Cannot find")]
)
def test_only_model_classes_can_be_named(name, cause):
    with pytest.raises(GraphRegError, match=cause):
        fit(Supervised, backbone=name)


@pytest.mark.parametrize(
    "name", ["GCN", "MLP", "GAT", "GraphSAGE", "GIN", "APPNP", "TwoBranchSAGE"]
)
def test_embeddings_are_the_last_hidden_layer(name):
    trainer = fit(Supervised, backbone=name, hidden_channels=10, epochs=1)
    embeddings = trainer.model.eval().evaluate(trainer.datamodule.evaluation_batch(), embed=True)
    assert embeddings.shape == (90, 10)


def test_a_pyg_model_s_embedding_is_what_its_last_layer_gets():
    model, graph, x = pyg.GIN(4, 8, 3, 3).eval(), random_graph(0), torch.randn(20, 4)
    hidden = PyGBackbone(model).embed(DenseFeatures(x), graph)
    assert_close(model.convs[-1](hidden, graph.edge_index), model(x, graph.edge_index))


@pytest.mark.parametrize(
    "settings", [{"hidden_channels": 64}, {"dropout": 0.0}, {"backbone_args": {"heads": 2}}]
)
def test_a_built_backbone_refuses_settings_that_it_would_ignore(settings):
    with pytest.raises(GraphRegError, match=f"makes no use of {next(iter(settings))}"):
        fit(NASA, backbone=pyg.GAT(24, 8, 2, 3), **settings)


def test_the_result_holds_only_settings_that_are_in_effect():
    class Flat(torch.nn.Linear):
        def __init__(self, in_channels, out_channels):
            super().__init__(in_channels, out_channels)

    settings = fit(NASA, backbone=pyg.GAT(24, 8, 2, 3)).model.settings
    assert settings["backbone"] == "a built GAT"
    assert not settings.keys() & {"hidden_channels", "num_layers", "dropout"}
    with pytest.warns(UserWarning, match="makes no use of num_layers"):
        settings = fit(NASA, backbone=Flat, num_layers=5, dropout=0.1).model.settings
    assert ("num_layers" in settings, settings["dropout"]) == (False, 0.1)


@pytest.mark.parametrize("outputs", [2, 16])
def test_a_backbone_with_the_wrong_number_of_outputs_is_refused(outputs):
    with pytest.raises(GraphRegError, match="out_channels=3"):
        fit(Supervised, backbone=pyg.GCN(24, 8, 2, outputs))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--model.backbone SGFormer", "SGFormer fails as a backbone"),
        ("--model.backbone PNA", "Cannot build PNA"),
        ("--model SMixup --model.backbone PMLP", "no gradient for edge weights in training"),
        ("--model.backbone LINKX", "Cannot build LINKX"),
        ("--model.backbone LINKX --model.backbone_args.num_nodes 1797 --model SMixup", "LINKX"),
        (
            "--model.backbone LINKX --model.backbone_args.num_nodes 1797 --data.batch_size 99",
            "LINKX fails as a backbone",
        ),
        (
            "--model.backbone GIN --model.backbone_args.norm graph_norm --data.batch_size 99",
            "pools over all nodes",
        ),
    ],
)
def test_a_model_that_cannot_serve_gets_one_line(options, cause):
    assert cause in cli_error(f"fit --trainer.max_epochs 3 --trainer.logger false {options}")


def test_a_backbone_may_have_weights_for_each_node():
    trainer = fit(DropEdge, backbone="LINKX", backbone_args={"num_nodes": 90})
    assert trainer.current_epoch == 8
