"""NodeAug's edits."""

import pytest
import torch
from helpers import graph_of, random_graph
from torch.testing import assert_close

from graph_reg.augment.private_copies import private_copies, shortfall, swap_features
from graph_reg.backbones import GCN
from graph_reg.graph import DenseFeatures


def test_shortfall_by_hand():
    found = shortfall(torch.tensor([1.0, 2.0, 6.0, 4.0, 4.0]), torch.tensor([0, 0, 0, 2, 2]))
    assert found.tolist() == pytest.approx([5 / 3, 4 / 3, 0, 1, 1])


def test_weak_features_move_to_frequent_ones():
    rows, nearby = torch.tensor([[3.0, 1, 0, 0, 0]]), torch.tensor([[1.0, 1, 4, 2, 1]])
    swapped = swap_features(rows.repeat(4000, 1), nearby.repeat(4000, 1), 0.3)
    # The weak entry moves with probability 0.3 · (3 − 1) / (3 − 2), to odds of 3 against 1.
    assert swapped.mean(0).tolist() == pytest.approx([3, 0.4, 0.45, 0.15, 0], abs=0.03)
    assert swapped.sum(1).unique().tolist() == [4]


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("strength", [0, 0.5])
def test_copies_differ_by_their_edits_alone(strength, weighted, symmetric):
    graph, features = random_graph(0, 30, weighted, symmetric), DenseFeatures(torch.rand(30, 6))
    model, centres = GCN(6, 3).eval(), torch.tensor([1, 2, 17, 29])
    original, grown = model(features, graph), private_copies(features, graph, centres, strength)
    assert_close(model(*grown)[:30], original)
    assert model(*grown)[30:34].allclose(original[centres], atol=1e-6) == (strength == 0)


def test_edges_come_and_go_at_the_paper_s_rates():
    # From centre 0: level 1 has degrees 1 and 3; level 2 has degrees 1 and 2; level 3 is node 5.
    edges = [(0, 1), (0, 2), (2, 3), (2, 4), (4, 5)]
    many = [(6 * copy + a, 6 * copy + b) for copy in range(3000) for a, b in edges]
    graph, centres = graph_of(many, 18_000, both_ways=True), torch.arange(0, 18_000, 6)
    features, grown = private_copies(
        DenseFeatures(torch.eye(6).repeat(3000, 1)), graph, centres, 0.2
    )
    heard = grown.neighbors.select_rows(torch.arange(18_000, 21_000))
    rates = features.row_totals(heard).mean(0)
    assert rates.tolist() == pytest.approx([0, 1 - 0.4, 1, 0, 0.2, 0.2 / 3], abs=0.03)

    hubs = torch.arange(21_000, grown.num_nodes)[features.to_dense()[21_000:, 2] == 1]
    rates = features.row_totals(grown.neighbors.select_rows(hubs)).mean(0)
    centre_s_own = features.to_dense()[18_000:21_000].mean(0)
    assert (rates - centre_s_own).tolist() == pytest.approx([0, 0, 0, 1 - 0.8, 1, 0], abs=0.03)
