"""What PyG's users do with a trained model."""

import pytest
import scipy.sparse
import torch
from helpers import METHODS, fit, loaded, planted
from lightning import LightningModule
from torch.testing import assert_close
from torch_geometric.explain import Explainer, GNNExplainer, PGExplainer
from torch_geometric.utils import k_hop_subgraph, to_torch_csr_tensor

from graph_reg import NASA, GraphRegError, Supervised

every_method = pytest.mark.parametrize("name", METHODS)
NODES = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}


def trained(method=NASA, graph=None, **settings):
    return fit(method, graph, **settings).model.eval()


@every_method
@pytest.mark.parametrize("sparse", [True, False])
def test_raw_tensors_give_what_predict_gives(name, sparse):
    graph = planted(sparse=sparse)
    graph.x, graph.edge_weight = 50 * graph.x, torch.rand(graph.num_edges) + 0.5
    trainer = fit(METHODS[name], graph, trainer={"logger": False})
    (expected,) = trainer.predict(trainer.model, trainer.datamodule)
    path = trainer.checkpoint_callback.best_model_path
    for model in trainer.model, type(trainer.model).load_from_checkpoint(path):
        logits = model.eval()(graph.x, graph.edge_index, graph.edge_weight)
        assert_close(logits.softmax(dim=1), expected, atol=1e-4, rtol=0)
        assert not any(isinstance(part, LightningModule) for part in model.predictor.modules())


@pytest.mark.filterwarnings("ignore:Sparse")
def test_sparse_inputs_and_keywords_give_the_same():
    model, graph = trained(), planted()
    expected = model(x=graph.x, edge_index=graph.edge_index)
    adj_t = to_torch_csr_tensor(graph.edge_index.flip(0), size=90)
    assert_close(model(graph.x.to_sparse_csr(), adj_t), expected)
    assert_close(model(scipy.sparse.csr_array(graph.x), graph.edge_index), expected)


@pytest.mark.parametrize(
    ("x", "edges", "cause"),
    [
        (torch.ones(9, 5), [[0], [1]], r"takes \(nodes, 24\)"),
        (torch.ones(9, 24), [[0], [9]], "node 9"),
    ],
)
def test_inputs_that_do_not_fit_are_named(x, edges, cause):
    with pytest.raises(GraphRegError, match=cause):
        trained()(x, torch.tensor(edges))


def test_a_subclass_s_forward_applies_once():
    class Negated(Supervised):
        def forward(self, features, graph):
            return -super().forward(features, graph)

    trainer, graph = fit(Negated), planted()
    (expected,) = trainer.predict(trainer.model, trainer.datamodule)
    assert_close(trainer.model.eval()(graph.x, graph.edge_index).softmax(dim=1), expected)


def exported(model, *inputs):
    nodes, edges = torch.export.Dim.DYNAMIC, torch.export.Dim.DYNAMIC
    shapes = [{0: nodes}, {1: edges}, {0: edges}][: len(inputs)]
    torch.export.save(torch.export.export(model.predictor, inputs, dynamic_shapes=shapes), "p.pt2")
    return torch.export.load("p.pt2").module()


@pytest.mark.parametrize(
    ("name", "backbone", "weighted"),
    [
        *[("NASA", each, False) for each in ("GCN", "APPNP", "MixHop", "MLP", "GraphSAGE", "GAT")],
        *[("NASA", each, True) for each in ("GCN", "GraphSAGE")],
        *[(each, "GCN", False) for each in ("GRAND", "GLP", "PTA", "GraphSMOTE")],
        ("NodeMixup", "TwoBranchSAGE", False),
    ],
)
def test_the_exported_predictor_serves_a_graph_of_another_size(name, backbone, weighted):
    def inputs(graph):
        edges = graph.edge_index.repeat(1, 2)[:, 20:]
        return (graph.x, edges, torch.rand(edges.shape[1]))[: 2 + weighted]

    model, other = trained(METHODS[name], backbone=backbone, epochs=3), inputs(planted(70, seed=1))
    assert_close(exported(model, *inputs(planted()))(*other), model(*other), atol=1e-4, rtol=1e-4)


def test_edge_features_survive_the_export():
    graph = planted(edge_attr=torch.randn(planted().num_edges, 2))
    model = trained(graph=graph, backbone="GAT", backbone_args={"edge_dim": 2})
    inputs = graph.x, graph.edge_index, None, graph.edge_attr
    assert_close(torch.export.export(model.predictor, inputs).module()(*inputs), model(*inputs))


@pytest.mark.parametrize("name", ["GCNLPA", "GAugM"])
def test_what_cannot_be_exported_says_so(name):
    with pytest.raises(GraphRegError, match="cannot be exported"):
        exported(trained(METHODS[name]), planted().x, planted().edge_index)


def shuffled_edges():
    graph = planted()
    graph.edge_index = graph.edge_index[:, torch.randperm(graph.num_edges)]
    return graph


@pytest.mark.parametrize("backbone", ["GCN", "APPNP", "torch_geometric.nn.GCN", "GIN"])
def test_a_masked_edge_is_a_missing_edge(backbone):
    model, graph = trained(backbone=backbone), shuffled_edges()
    config = NODES | {"return_type": "raw"}
    explainer = Explainer(model, GNNExplainer(), "model", config, edge_mask_type="object")
    kept = torch.rand(graph.num_edges) < 0.5
    masked = explainer.get_masked_prediction(graph.x, graph.edge_index, edge_mask=kept.float())
    assert_close(masked, model(graph.x, graph.edge_index[:, kept]), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "backbone"),
    [("NASA", "GCN"), ("NASA", "GAT"), ("SMixup", "GraphSAGE"), ("GRAND", "GCN"), ("GAugM", "GCN")],
)
def test_the_explainer_finds_the_edges_and_features_near_a_node(name, backbone):
    model, graph = trained(METHODS[name], backbone=backbone), shuffled_edges()
    before = model(graph.x, graph.edge_index)
    explainer = Explainer(model, GNNExplainer(5), "model", NODES, "attributes", "object")
    for node in (50, 51):
        explanation = explainer(graph.x, graph.edge_index, index=node)
        incoming = (graph.edge_index[1] == node) & (graph.edge_index[0] != node)
        assert explanation.edge_mask[incoming].sum() > 0
        assert explanation.node_mask[node].sum() > 0
        if name == "NASA":
            assert explanation.edge_mask[~k_hop_subgraph(node, 3, graph.edge_index)[3]].sum() == 0
    assert model(graph.x, graph.edge_index).equal(before)


def test_an_explainer_that_learns_from_embeddings_sees_two_hops():
    model, graph = trained(), planted()
    algorithm = PGExplainer(epochs=1)
    explainer = Explainer(model, algorithm, "phenomenon", NODES, edge_mask_type="object")
    algorithm.train(0, model, graph.x, graph.edge_index, target=graph.y, index=50)
    mask = explainer(graph.x, graph.edge_index, target=graph.y, index=50).edge_mask
    assert (mask > 0).equal(k_hop_subgraph(50, 2, graph.edge_index)[3])


def test_an_untrained_model_has_no_predictor():
    with pytest.raises(GraphRegError, match="fit it first"):
        NASA()(planted().x, loaded().graph.edge_index)
