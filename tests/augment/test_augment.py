import pytest
import torch
from helpers import edge_set, graph_of, loaded, random_graph

from graph_reg.augment import AUGMENTATIONS, drop_edges, drop_nodes, neighbor_replace
from graph_reg.augment.neighbor_replace import pass_labels_on
from graph_reg.graph import DenseFeatures, Labels
from graph_reg.graph.propagation import rings


def test_neighbor_replace_on_a_directed_chain():
    # 2 hears 1, which hears 0. Node 0 hears nobody, so it cannot be replaced.
    replaced = neighbor_replace(graph_of([(0, 1), (1, 2)], 3, [3.0, 5.0]), 1)
    assert replaced.adjacency.to_dense().tolist() == [[1, 0, 0], [3, 1, 0], [5, 0, 1]]


def test_neighbor_replace_draws_uniformly_at_its_rate():
    # Leaf 1 keeps the hub, or swaps it for one of the four leaves; drawing itself leaves no edge.
    star = graph_of([(0, leaf) for leaf in range(1, 5)], 5, both_ways=True)
    rows = [neighbor_replace(star, 0.4).adjacency.to_dense()[1] for _ in range(2000)]
    assert torch.stack(rows).mean(0).tolist() == pytest.approx([0.6, 1, 0.1, 0.1, 0.1], abs=0.03)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("symmetric", [False, True])
def test_new_neighbors_are_at_most_two_hops_away(seed, symmetric):
    graph = random_graph(seed, symmetric=symmetric)
    before = graph.adjacency.to_dense()
    after = neighbor_replace(graph, 0.5, symmetric=symmetric).adjacency.to_dense()
    assert not after.equal(before)
    assert ((before @ before)[after > 0] > 0).all()
    assert after.max() == after.diagonal().min() == 1
    assert after.equal(after.T) if symmetric else (after.sum(1) <= before.sum(1)).all()


def test_a_symmetric_swap_keeps_a_quarter_of_the_edges():
    ring = graph_of([(node, (node + 1) % 4000) for node in range(4000)], 4000, both_ways=True)
    kept = edge_set(neighbor_replace(ring, 0.5, symmetric=True)) & edge_set(ring)
    assert len(kept) / 8000 == pytest.approx(0.25, abs=0.02)


def test_drop_edges_keeps_loops_and_weights():
    graph = random_graph(0, 500, weighted=True)
    before, after = graph.adjacency.to_dense(), drop_edges(graph, 0.3).adjacency.to_dense()
    assert ((after == 0) | (after == before)).all()
    assert after.diagonal().min() == 1
    assert (after.count_nonzero() - 500) / len(graph.neighbors) == pytest.approx(0.7, abs=0.04)


def test_drop_nodes_drops_whole_rows():
    dropped = drop_nodes(DenseFeatures(torch.ones(20, 3)), random_graph(0), 0.5).to_dense()
    assert set(map(tuple, dropped.tolist())) == {(0, 0, 0), (2, 2, 2)}


@pytest.mark.parametrize("name", AUGMENTATIONS)
def test_the_generator_alone_decides_a_view(name):
    batch = loaded().train_dataloader().batch
    global_state = torch.get_rng_state()
    first, second = (
        AUGMENTATIONS[name](batch, 0.5, torch.Generator().manual_seed(1)) for _ in "ab"
    )
    assert edge_set(first.graph) == edge_set(second.graph)
    assert first.features.to_dense().equal(second.features.to_dense())
    assert torch.get_rng_state().equal(global_state)


def test_labels_move_to_nodes_at_an_exact_distance():
    path = graph_of([(node, node + 1) for node in range(4)], 5, both_ways=True)
    labels = Labels(torch.tensor([0, 3]), torch.tensor([7, 8]))

    def heirs(hops):
        pattern = rings(path, labels.nodes, hops)[hops]
        return {tuple(pass_labels_on(labels, pattern).nodes.tolist()) for _ in range(20)}

    assert [heirs(hops) for hops in (1, 2, 4)] == [{(1, 2), (1, 4)}, {(2, 1)}, {(4, 3)}]
