import pytest
import torch
from helpers import edge_set, loaded, planted
from torch.testing import assert_close
from torch_geometric.data import InMemoryDataset

from graph_reg import GraphDataModule, GraphRegError
from graph_reg.graph import DenseFeatures, SparseFeatures


def nodes(data):
    return [
        labels.nodes.tolist() for labels in (data.train_labels, data.val_labels, data.test_labels)
    ]


def test_digits_is_the_default_graph():
    data = GraphDataModule()
    data.setup()
    assert data.train_labels.classes.bincount().tolist() == [5] * 10
    assert data.features.shape == (1797, 64)
    assert data.graph.symmetric
    assert data.graph.neighbors.counts.min() == 10


def test_a_random_split_depends_on_its_seed_alone_and_skips_unlabelled_nodes():
    graph = planted(300)
    graph.y[::5] = -1
    first = loaded(graph, split="random", split_seed=1)
    torch.manual_seed(123)
    assert nodes(loaded(graph, split="random", split_seed=1)) == nodes(first)
    assert nodes(loaded(graph, split="random", split_seed=2)) != nodes(first)
    assert first.train_labels.classes.bincount().tolist() == [20] * 3
    assert first.val_labels.classes.bincount().tolist() == [30] * 3
    assert sorted(node for part in nodes(first) for node in part) == [
        n for n in range(300) if n % 5
    ]


def test_few_label_thins_the_public_training_set():
    public, few = loaded(), loaded(split="few_label", train_per_class=2)
    assert few.train_labels.classes.bincount().tolist() == [2] * 3
    assert set(nodes(few)[0]) < set(nodes(public)[0])
    assert nodes(few)[1:] == nodes(public)[1:]


@pytest.mark.parametrize(
    ("classes", "ratio", "sizes"),
    [(7, None, [20] * 4 + [2] * 3), (4, 3, [20, 20, 7, 7]), (2, 1000, [20, 1])],
)
def test_an_imbalanced_split_thins_the_last_classes(classes, ratio, sizes):
    graph = planted(400, y=torch.arange(400) % classes)
    del graph.train_mask, graph.val_mask, graph.test_mask
    balanced, thinned = loaded(graph), loaded(graph, split="imbalanced", imbalance_ratio=ratio)
    assert thinned.train_labels.classes.bincount().tolist() == sizes
    assert set(nodes(thinned)[0]) < set(nodes(balanced)[0])
    assert nodes(thinned)[1:] == nodes(balanced)[1:]


def test_an_imbalanced_split_keeps_the_public_held_out_nodes():
    draws = [loaded(split="imbalanced", imbalance_ratio=2, split_seed=seed) for seed in range(4)]
    assert all(nodes(data)[1:] == nodes(loaded())[1:] for data in draws)
    assert len({tuple(nodes(data)[0]) for data in draws}) > 1
    assert draws[0].num_splits is None
    with pytest.raises(GraphRegError, match="set split to imbalanced"):
        loaded(imbalance_ratio=2)


def test_split_seed_picks_the_column_of_2d_masks():
    graph = planted()
    for name in ("train_mask", "val_mask", "test_mask"):
        graph[name] = torch.stack([graph[name], graph[name].flip(0)], dim=1)
    assert nodes(loaded(graph, split_seed=1))[0] == list(range(78, 90))
    assert loaded(graph).num_splits == 2
    with pytest.raises(GraphRegError, match="between 0 and 1"):
        loaded(graph, split_seed=2)


def test_a_dataset_is_read_like_its_graph_and_neither_is_changed():
    graph = planted(sparse=False)
    graph.x = graph.x.double()
    dataset, before = InMemoryDataset(), graph.clone()
    dataset.data, dataset.slices = InMemoryDataset.collate([graph])
    assert loaded(dataset).digest() == loaded(graph).digest()
    assert_close(graph.to_dict(), before.to_dict(), rtol=0, atol=0)
    assert edge_set(loaded(graph).graph) == {
        (a, b) for a, b in graph.edge_index.T.tolist() if a != b
    }


@pytest.mark.filterwarnings("ignore:Sparse CSR")
@pytest.mark.parametrize(("sparse", "kind"), [(True, SparseFeatures), (False, DenseFeatures)])
def test_density_decides_the_storage_whatever_the_layout(sparse, kind):
    x = planted(sparse=sparse).x
    modules = [loaded(planted(x=layout)) for layout in (x, x.to_sparse(), x.to_sparse_csr())]
    assert all(isinstance(module.features, kind) for module in modules)
    assert len({module.digest() for module in modules}) == 1


@pytest.mark.parametrize("sparse", [True, False])
def test_auto_scaling_ignores_units_and_fixes_the_spread(sparse):
    graph = planted(sparse=sparse)
    data = loaded(graph)
    rescaled = loaded(planted(sparse=sparse, x=graph.x * torch.logspace(-6, 6, 24)))
    assert_close(rescaled.features.to_dense(), data.features.to_dense())
    mean = data.graph.mean_matrix.to_dense()
    spread = (mean @ mean @ data.features.to_dense()).var(dim=0).sum().sqrt()
    assert float(spread) == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("zeros", [0, 8])
def test_row_sum_scaling(zeros):
    x = torch.cat([torch.tensor([[0.1, -0.3]] * 89 + [[0, 0]]), torch.zeros(90, zeros)], dim=1)
    scaled = loaded(planted(x=x), scaling="row_sum").features.to_dense()
    assert_close(scaled[[0, 89], :2], torch.tensor([[0.25, -0.75], [0, 0]]))


NAN_ROW = planted().x.index_fill(0, torch.tensor([7]), torch.nan)


@pytest.mark.parametrize(
    ("replaced", "settings", "cause"),
    [
        ({"x": NAN_ROW}, {}, "NaN .* first node 7"),
        ({"x": NAN_ROW.to_sparse()}, {}, "NaN .* first node 7"),
        ({"x": None}, {}, "no node features"),
        ({"x": torch.ones(90)}, {}, r"shape \(90,\)"),
        ({"edge_index": torch.tensor([[0], [90]])}, {}, "names node 90"),
        ({"edge_index": torch.tensor([[-1], [0]])}, {}, "names node -1"),
        ({"edge_index": torch.zeros(5, 2, dtype=torch.long)}, {}, r"shape \(2, edges\)"),
        ({"edge_weight": -torch.ones(planted().num_edges)}, {}, "non-negative"),
        ({"y": torch.ones(90)}, {}, "fewer than two classes"),
        ({"y": torch.arange(90) / 2}, {"task": "classes"}, "Node 1 has the label 0.5"),
        ({"y": torch.arange(90) - 5}, {}, "whole number from 0"),
        ({"y": torch.eye(90, 3)}, {"task": "classes"}, "one class number"),
        ({"val_mask": torch.arange(90) < 20}, {}, "train and val nodes overlap in 12"),
        ({"train_mask": torch.zeros(90, dtype=torch.bool)}, {}, "train_mask is missing"),
        ({"train_mask": torch.arange(12)}, {}, "call it train_idx"),
        ({}, {"split": "random"}, "needs 50 labelled nodes of each class, but class 0 has 30"),
        ({}, {"split": "few_label"}, "needs 5 public training nodes"),
        ({}, {"train_per_class": 2}, "set split to few_label"),
        ({}, {"train_per_class": 0}, "train_per_class is 0"),
        ({}, {"name": "Cora"}, "remove one"),
    ],
)
def test_bad_input_names_its_cause(replaced, settings, cause):
    with pytest.raises(GraphRegError, match=cause):
        loaded(planted(**replaced), **settings).setup("fit")
