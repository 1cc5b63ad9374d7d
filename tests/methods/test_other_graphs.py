"""Labels stay on their own nodes, whatever graph a trained model is given."""

import warnings

import pytest
import torch
from helpers import BARE, fit, loaded, planted
from lightning import Trainer
from torch.testing import assert_close
from torch_geometric.data import Data

from graph_reg import Auto, GraphDataModule, GraphRegError, LabelPropagation, Supervised, train
from graph_reg.graph import DenseFeatures, Graph, Labels
from graph_reg.graph.fingerprint import Fingerprint

SIZE = 300
NODES = torch.arange(SIZE)
MASKS = {"train_mask": NODES < 90, "val_mask": None, "test_mask": NODES >= 90}
READERS = {"Auto": lambda: Auto(epochs=20), "LabelPropagation": LabelPropagation}


def graph_with(x=None, seed=0):
    graph = planted(SIZE, seed, **MASKS)
    graph.x = graph.x if x is None else x
    return graph


def renumbered(graph, order):
    return Data(graph.x[order], order.argsort()[graph.edge_index], y=graph.y[order])


def accuracy(predictor, graph):
    return (predictor(graph.x, graph.edge_index).argmax(dim=1) == graph.y).float().mean()


@pytest.mark.parametrize("method", READERS.values(), ids=READERS)
@pytest.mark.parametrize("fill", [torch.ones, torch.rand], ids=["constant", "noise"])
def test_where_only_the_labels_tell_it_predicts_rightly_or_says_why_not(method, fill):
    x = fill(SIZE, 4)
    graph = graph_with(x)
    predictor = train(method(), loaded(graph))
    fewer_edges = Data(x, graph.edge_index[:, torch.rand(graph.num_edges) < 0.9], y=graph.y)
    grown = Data(torch.cat([x, x[:3]]), graph.edge_index, y=torch.arange(SIZE + 3) % 3)
    with warnings.catch_warnings(action="error", category=UserWarning):
        found = [accuracy(predictor, each) for each in (graph, fewer_edges, grown)]
    assert min(found) > max(0.65, found[0] - 0.1)
    others = renumbered(graph, torch.randperm(SIZE)), renumbered(graph, NODES.roll(1))
    for other in *others, graph_with(x, seed=1):
        # Noise that is smoothed over the graph can tell enough for Auto to go on, with a warning.
        with (
            warnings.catch_warnings(action="error", category=UserWarning),
            pytest.raises((GraphRegError, UserWarning), match="numbers them in another way"),
        ):
            accuracy(predictor, other)


@pytest.mark.parametrize("method", READERS.values(), ids=READERS)
def test_with_no_features_to_go_by_a_renumbered_graph_is_refused(method):
    graph = graph_with(torch.ones(SIZE, 1))
    predictor = train(method(), loaded(graph))
    with pytest.raises(GraphRegError, match="numbers them in another way"):
        accuracy(predictor, renumbered(graph, torch.randperm(SIZE)))


def test_where_the_features_tell_auto_predicts_from_those_and_says_so():
    predictor = train(Auto(epochs=30), loaded(graph_with()))
    with pytest.warns(UserWarning, match="only the members that read no label"):
        assert accuracy(predictor, renumbered(graph_with(), torch.randperm(SIZE))) > 0.9


@pytest.mark.parametrize("x", [None, torch.ones(SIZE, 1)], ids=["words", "constant"])
def test_nodes_that_have_moved_do_not_get_the_labels_of_their_places(x):
    graph, order = graph_with(x), torch.cat([NODES[:10].roll(1), NODES[10:]])
    own, other = loaded(graph), loaded(renumbered(graph, order), split="random")
    fingerprint = Fingerprint.of(own.features, own.graph, own.train_labels)
    assert fingerprint.labels_on(own.features, own.graph).nodes.equal(NODES[:90])
    kept = fingerprint.labels_on(other.features, other.graph).nodes
    assert (kept < 10).sum() <= 2  # Some share a neighbour with the node that they replace.
    assert (kept >= 10).sum() >= 78


def test_a_grid_that_two_graphs_share_does_not_make_them_one():
    own, other = loaded(graph_with()), loaded(graph_with(graph_with(seed=1).x))
    fingerprint = Fingerprint.of(own.features, own.graph, Labels(NODES[:90], NODES[:90] % 3))
    assert fingerprint.labels_on(other.features, other.graph) is None
    assert fingerprint.labels_on(other.features, other.graph, torch.randint(3, (SIZE,))) is None
    assert len(fingerprint.labels_on(other.features, other.graph, NODES % 3)) == 90


def test_graphs_whose_first_rows_match_are_still_two():
    graph, other = graph_with(), renumbered(graph_with(seed=1), torch.randperm(SIZE))
    other.x[:16] = graph.x[:16]
    model = fit(Supervised, graph, epochs=20).model
    data = GraphDataModule(dataset=other)
    Trainer(**BARE).test(model, data, verbose=False)
    assert (len(data.test_labels), len(data.seen_labels)) == (SIZE, 0)


def test_a_graph_that_has_grown_is_not_tested_on_its_training_labels():
    graph, model = graph_with(), fit(Supervised, graph_with()).model
    everyone = torch.ones(SIZE + 3, dtype=torch.bool)
    x, y = torch.cat([graph.x, graph.x[:3]]), torch.arange(SIZE + 3) % 3
    grown = GraphDataModule(dataset=Data(x, graph.edge_index, y=y, test_mask=everyone))
    with pytest.raises(GraphRegError, match="may have seen these held-out labels"):
        Trainer(**BARE).test(model, grown)


def test_a_loaded_model_knows_its_graph_too():
    graph = graph_with(torch.ones(SIZE, 1))
    model = fit(LabelPropagation, graph, trainer={"logger": False}).model
    again = LabelPropagation.load_from_checkpoint("checkpoints/best.ckpt")
    edges = graph.edge_index[:, 20:]
    assert_close(again(graph.x, edges), model(graph.x, edges))


@pytest.mark.parametrize("noise", [0.01, 0.3, 1.0])
def test_two_graphs_of_one_kind_are_two_even_if_their_classes_lie_alike(noise):
    def drawn(seed):
        return loaded(graph_with(3 * torch.eye(5)[NODES % 3] + noise * torch.randn(SIZE, 5), seed))

    own, other = drawn(0), drawn(1)
    fingerprint = Fingerprint.of(own.features, own.graph, own.train_labels)
    assert fingerprint.labels_on(other.features, other.graph, other.labels) is None
    assert len(fingerprint.labels_on(own.features, own.graph)) == 90


@pytest.mark.parametrize("seed", range(40))
def test_a_graph_is_always_itself(seed):
    torch.manual_seed(seed)
    size, count = 2 + seed % 9, [0, 3, 200, 9][seed % 4]
    edges = torch.randint(size, (2, count))
    edges[0] *= seed % 4 != 3  # A star.
    x = torch.ones(size, 1) if seed % 3 else torch.randn(size, 2)
    features, graph = DenseFeatures(x), Graph.from_edges(*edges, size)
    labels = Labels(torch.arange(size), torch.arange(size) % 2)
    fingerprint = Fingerprint.of(features, graph, labels)
    for classes in None, labels.classes:
        assert len(fingerprint.labels_on(features, graph, classes)) == size
