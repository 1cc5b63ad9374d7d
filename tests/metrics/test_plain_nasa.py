"""NASA's two parts, as anyone's own loop uses them."""

import own_loop
import pytest
import torch
from helpers import edge_set, graph_of, random_graph
from torch.testing import assert_close
from torch_geometric.data import Data

from graph_reg import NASA, Batch, NeighborReplace, nasa_loss
from graph_reg.graph import Labels


@pytest.mark.parametrize("weighted", [False, True])
def test_the_loss_on_tensors_is_the_method_s(weighted):
    graph, logits = random_graph(3, weighted=weighted), torch.randn(20, 4, requires_grad=True)
    view = Batch(None, graph, Labels(torch.arange(4), torch.arange(4)))
    expected = NASA(temperature=0.3, alignment=0).neighbor_loss(logits, view)
    loss = nasa_loss(logits, graph.edge_index, graph.edge_weight, temperature=0.3)
    assert_close(loss, expected)
    assert_close(torch.autograd.grad(loss, logits), torch.autograd.grad(expected, logits))


def test_the_transform_by_hand():
    # 1 has one neighbour to draw, 0 has none, and a loop stays.
    edges, weights = torch.tensor([[0, 1, 0, 3], [1, 2, 2, 3]]), torch.arange(1.0, 5)
    data = Data(torch.ones(5, 1), edges, weights[:, None] * 10, edge_weight=weights)
    before, replaced = data.clone(), NeighborReplace(1)(data)
    assert replaced.edge_index.tolist() == [[0, 0, 3], [1, 2, 3]]
    assert replaced.edge_weight.tolist() == [1, 2 + 3, 4]
    assert replaced.edge_attr.tolist() == [[10], [20], [40]]
    assert_close(data.to_dict(), before.to_dict())


def test_the_transform_replaces_its_share_of_edges_by_paths_of_two():
    ring = graph_of([(n, (n + 1) % 4000) for n in range(4000)], 4000)
    sources, targets = NeighborReplace(0.3)(Data(None, ring.edge_index, num_nodes=4000)).edge_index
    shares = ((targets - sources) % 4000).bincount() / len(edge_set(ring))
    assert shares.tolist() == pytest.approx([0, 0.7, 0.3], abs=0.03)


def test_the_example_gains_from_the_loss():
    def accuracy(alpha):
        torch.manual_seed(0)
        return own_loop.accuracy(own_loop.digits(), alpha)

    assert accuracy(1.0) > accuracy(0.0)
