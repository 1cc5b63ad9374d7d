import pytest
import torch
from helpers import edge_set, graph_of, random_graph

from graph_reg.augment import mixup


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("ratio", [0.1, 0.3, 0.5])
def test_pools_and_pairs_equal_a_naive_version(seed, ratio):
    torch.manual_seed(seed)
    classes, confidence = torch.tensor([0, 1, 3])[torch.randint(3, (101,))], torch.rand(101)
    low, middle, high = [], [], []
    for number in range(4):
        ranked = sorted(
            (classes == number).nonzero().flatten().tolist(), key=lambda n: confidence[n]
        )
        count, centre = int(len(ranked) * ratio + 1e-9), len(ranked) // 2
        low += ranked[:count]
        middle += ranked[centre - count : centre + count]
        high += ranked[len(ranked) - count :]
    pools = mixup.confidence_pools(classes, confidence, ratio)
    assert (pools.low.tolist(), pools.middle.tolist(), pools.high.tolist()) == (low, middle, high)

    intra, inter = mixup.intra_class_pairs(pools, classes), mixup.inter_class_pairs(pools, classes)
    assert classes[intra[:, 0]].equal(classes[intra[:, 1]])
    assert (intra[:, 0].tolist(), sorted(intra[:, 1].tolist())) == (high, sorted(low))
    assert len(inter) > 0
    assert (classes[inter[:, 0]] != classes[inter[:, 1]]).all()
    assert len(inter.unique()) == inter.numel()
    assert set(inter.flatten().tolist()) <= set(middle)


def test_edge_selection_by_hand():
    graph = graph_of([(1, 0), (2, 0), (3, 0), (0, 1)], 4)
    scores = torch.full((8,), 99.0)  # The loops' scores must not count.
    scores[graph.is_edge] = torch.tensor([0.5, 0.0, 0.9, 0.1])

    def selected(share, highest=True):
        mask = mixup.select_edges(graph, scores, share, highest)
        assert not mask[~graph.is_edge].any()
        return mask[graph.is_edge].int().tolist()

    assert selected(0) == [0, 0, 0, 0]
    assert selected(0.5) == [1, 0, 1, 0]
    assert selected(1) == [1, 0, 1, 1]
    assert selected(0.5, highest=False) == [0, 1, 0, 1]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("symmetric", [False, True])
def test_wiring_equals_a_naive_version(weighted, symmetric):
    graph = random_graph(2, weighted=weighted, symmetric=symmetric)
    pairs = torch.randint(20, (15, 2))
    inherited = (torch.rand(len(graph.pattern)) < 0.5) | ~graph.is_edge
    strong = graph.with_weights(inherited.float()).adjacency.to_dense()
    expected = torch.block_diag(graph.adjacency.to_dense(), torch.eye(15))
    for new, (first, second) in enumerate(pairs.tolist(), start=20):
        expected[new, :20] = expected[:20, new] = torch.maximum(strong[first], strong[second])
    grown = mixup.append_mixed_nodes(graph, pairs, inherited)
    assert grown.adjacency.to_dense().equal(expected)
    assert grown.symmetric == expected.equal(expected.T)
    assert {(int(pairs[0, 0]), 20), (20, int(pairs[0, 1]))} <= edge_set(grown)
