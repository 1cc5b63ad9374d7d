"""Graphs in the forms that PyG's users keep them."""

import warnings

import pytest
import scipy.sparse
import torch
from helpers import BARE, METHODS, fit, loaded, planted
from lightning import Trainer
from torch.testing import assert_close
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.transforms import ToSparseTensor

from graph_reg import NASA, GraphDataModule, GraphRegError, Supervised
from graph_reg.callbacks import prediction_table

NO_MASKS = dict.fromkeys(["train_mask", "val_mask", "test_mask"])
PARTS = {"train": torch.arange(12), "valid": torch.arange(12, 42), "test": torch.arange(42, 90)}
BEST = "checkpoints/best.ckpt"


def stage(name, graph, model=None, **options):
    trainer, data = Trainer(accelerator="cpu", **BARE), GraphDataModule(dataset=graph)
    return getattr(trainer, name)(model or NASA(), data, **options)[0]


@pytest.mark.parametrize("num_nodes", [60, 90])
@pytest.mark.parametrize("stored", [False, True])
def test_a_new_graph_needs_no_training_labels(num_nodes, stored):
    model = fit(NASA, epochs=30, trainer={"logger": False}).model
    source = {"ckpt_path": BEST} if stored else {"model": model}
    new = planted(num_nodes, seed=1, **NO_MASKS)
    hits = stage("predict", Data(new.x, new.edge_index), **source).argmax(dim=1) == new.y
    assert hits.float().mean() > 0.8
    assert stage("test", new, **source)["test/acc"] == pytest.approx(hits.float().mean())
    new.test_mask = new.y == 2  # One class alone, and nodes whose numbers the model trained on.
    new.y[~new.test_mask] = -1
    expected = hits[new.test_mask].float().mean()
    assert stage("test", new, **source)["test/acc"] == pytest.approx(expected)


def test_only_unseen_nodes_of_the_training_graph_can_be_tested():
    model = fit(NASA).model
    assert stage("test", planted(train_mask=None, val_mask=None), model) == stage(
        "test", planted(), model
    )
    with pytest.raises(GraphRegError, match="may have seen"):
        stage("test", planted(**NO_MASKS | {"test_mask": torch.arange(90) > 40}), model)


def test_a_class_that_the_model_does_not_know_is_not_scored():
    with pytest.raises(GraphRegError, match="has the class 3"):
        stage("test", planted(seed=1, y=torch.arange(90) % 4), fit(NASA).model)


def test_a_graph_without_labels_cannot_train():
    with pytest.raises(GraphRegError, match="no labels"):
        fit(NASA, GraphDataModule(dataset=planted(y=None)))


def test_lists_of_nodes_are_the_split():
    class Listed(InMemoryDataset):
        def get_idx_split(self):
            return PARTS

    dataset = Listed()
    dataset.data, dataset.slices = InMemoryDataset.collate([planted(**NO_MASKS)])
    lists = {"train_idx": PARTS["train"], "val_idx": list(range(12, 42)), "test_idx": PARTS["test"]}
    for source in dataset, planted(**NO_MASKS, **lists), planted(**lists):
        assert loaded(source).digest() == loaded().digest()
    with pytest.raises(GraphRegError, match="test_mask and test_idx disagree"):
        loaded(planted(test_idx=torch.arange(50, 90)))
    with pytest.raises(GraphRegError, match="train_mask is missing"):
        fit(NASA, planted(300, **NO_MASKS, test_idx=PARTS["test"]))


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("weighted", [False, True])
def test_sparse_matrices_are_read_as_tensors_are(weighted):
    graph = planted(edge_weight=torch.rand(planted().num_edges) if weighted else None)
    other = ToSparseTensor()(graph)
    other.x = scipy.sparse.csr_matrix(graph.x)
    assert other.edge_index is None
    assert loaded(other).digest() == loaded(graph).digest()


@pytest.mark.parametrize("ids", [[1, 2, 3], [0, 10, 2020], [7, 10**5, 10**12]])
def test_class_ids_may_have_gaps(ids):
    graph, compact = planted(y=torch.tensor(ids)[planted().y]), fit(NASA)
    trainer = fit(NASA, graph)
    assert_close(trainer.model.state_dict(), compact.model.state_dict(), rtol=0, atol=0)
    (probabilities,) = trainer.predict(trainer.model, trainer.datamodule)
    table = prediction_table(trainer.datamodule, probabilities)
    expected = torch.tensor(ids)[compact.predict(compact.model, loaded())[0].argmax(dim=1)]
    assert table.prediction.astype(int).tolist() == [*graph.y[:42], *expected[42:]]
    assert list(table.filter(like="p_")) == [f"p_{each}" for each in ids]
    if ids[-1] < 10_000:
        assert probabilities.argmax(dim=1).equal(expected)
        assert trainer.model.eval()(graph.x, graph.edge_index).argmax(dim=1).equal(expected)


@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
def test_one_column_of_edge_attr_is_the_weights(shape):
    weights = torch.rand(planted().num_edges)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "edge_attr")
        model = fit(NASA, planted(edge_attr=weights.view(shape))).model
    assert_close(model.state_dict(), fit(NASA, planted(edge_weight=weights)).model.state_dict())


@pytest.mark.parametrize(
    "attributes",
    [lambda n: torch.rand(n, 3), lambda n: torch.randn(n, 1), lambda n: torch.arange(n) % 3],
    ids=["wide", "signed", "types"],
)
@pytest.mark.parametrize("backbone", ["GCN", "GAT"])
def test_edge_features_that_nothing_reads_are_reported(attributes, backbone):
    with pytest.warns(UserWarning, match="edge_attr is unused"):
        trainer = fit(NASA, planted(edge_attr=attributes(planted().num_edges)), backbone=backbone)
    assert_close(trainer.model.state_dict(), fit(NASA, backbone=backbone).model.state_dict())


@pytest.mark.parametrize("name", ["Supervised", "NASA", "SMixup", "DropEdge", "GAugO", "NodeAug"])
def test_edge_features_reach_a_backbone_that_takes_them(name):
    graph = planted(edge_attr=torch.randn(planted().num_edges, 2))
    graph = graph.edge_subgraph(graph.edge_index[0] != graph.edge_index[1])
    seen = []

    class Watched(METHODS[name].func):
        def on_train_start(self):
            super().on_train_start()
            self.backbone.model.register_forward_pre_hook(
                lambda _, args, named: seen.append(named["edge_attr"].abs().sum()), with_kwargs=True
            )

    model = fit(Watched, graph, backbone="GAT", backbone_args={"edge_dim": 2}).model.eval()
    assert min(seen) > 0
    x = loaded(graph).features.to_dense()
    direct = model.backbone.model(x, graph.edge_index, edge_attr=graph.edge_attr)
    ours = model(graph.x, graph.edge_index, edge_attr=graph.edge_attr)
    assert_close(ours * model.predictor.temperature, direct, atol=1e-4, rtol=1e-4)


def test_edge_features_follow_their_edges_into_chunks():
    graph = planted(400, edge_attr=torch.randn(planted(400).num_edges, 2))
    settings = {"backbone": "GAT", "backbone_args": {"edge_dim": 2}, "num_layers": 1}
    trainer = fit(Supervised, loaded(graph, batch_size=32), epochs=1, **settings)
    (in_chunks,) = trainer.predict(trainer.model, trainer.datamodule)
    assert_close(in_chunks, stage("predict", graph, trainer.model))
