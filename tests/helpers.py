"""Small graphs, naive formulas and short runs that the tests share."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from entropy import MinEntropy
from lightning import Callback, Trainer, seed_everything
from torch_geometric.data import Data

from graph_reg import GraphClassifier, GraphDataModule, TableDataModule, methods
from graph_reg.cli import main
from graph_reg.data import NodeDataModule
from graph_reg.graph import Graph

BARE = {"logger": False, "enable_checkpointing": False}
_NAMES = [
    name
    for name in methods.__all__
    if name not in ("Auto", "Method", "NodeClassifier", "PseudoLabelMethod")
]
METHODS = {name: partial(getattr(methods, name)) for name in _NAMES} | {
    "GAugM": partial(methods.GAugM, edge_epochs=20),
    "GAugO": partial(methods.GAugO, edge_epochs=20),
    "GLP, ar": partial(methods.GLP, filter="ar", strength=2),
    "GLP": partial(methods.GLP, strength=2),
    # RMSprop's first steps are ten times its rate, which would overshoot GIN's unnormalised sums.
    "GMNN, rmsprop": partial(methods.GMNN, optimizer="rmsprop", lr=0.003),
    "GRAND, gcn": partial(methods.GRAND, form="gcn"),
    "GraphSMOTE": partial(methods.GraphSMOTE, hidden_channels=64),
    "GraphSMOTE, O": partial(methods.GraphSMOTE, hidden_channels=64, variant="O"),
    "PTA": partial(methods.PTA, dropout=0.0),
    "a user's own": partial(MinEntropy),
}


def planted(num_nodes=90, seed=0, sparse=True, **replaced):
    """Three classes that show in both the features and the directed edges."""
    generator = torch.Generator().manual_seed(seed)
    nodes = torch.arange(num_nodes)
    y = nodes % 3
    topical = (torch.arange(24) % 3 == y[:, None]).float()
    x = (torch.rand(num_nodes, 24, generator=generator) < 0.06 + 0.3 * topical).float()
    if not sparse:
        x += 0.1 * torch.randn(x.shape, generator=generator)
    odds = torch.where(y[:, None] == y, 10.0, 1.0) / num_nodes
    edge_index = (torch.rand(odds.shape, generator=generator) < odds).nonzero().T
    masks = {
        "train_mask": nodes < 12,
        "val_mask": (nodes >= 12) & (nodes < 42),
        "test_mask": nodes >= 42,
    }
    return Data(**{"x": x, "edge_index": edge_index, "y": y, **masks, **replaced})


def loaded(data=None, **settings):
    module = GraphDataModule(dataset=planted() if data is None else data, **settings)
    module.setup()
    return module


def whole_batch(**settings):
    return loaded(planted(**settings)).train_dataloader().batch


def built(method, num_features=24, **settings):
    """An untrained module for the planted graph."""
    model = method(**settings)
    model.build(num_features, 3)
    return model


def books(size=120, seed=0):
    """A node table in which the first half have a genre, its edges, and all genres."""
    draw, numbers = np.random.default_rng(seed), np.arange(size)
    genres = np.array(["crime", "poetry", "travel"])[numbers % 3]
    ids = np.array([f"B{number:03}" for number in numbers])
    pages = 100 * (numbers % 3) + draw.integers(100, 300, size)
    known = np.where(numbers < size // 2, genres, None)
    sources = draw.integers(size, size=3 * size)
    targets = (sources + 3 * draw.integers(1, size // 3, len(sources))) % size
    edges = pd.DataFrame({"source": ids[sources], "target": ids[targets]})
    return pd.DataFrame({"id": ids, "pages": pages, "genre": known}), edges, genres


def tables(nodes, edges=None, label="genre", **settings):
    module = TableDataModule(nodes, edges, label, **settings)
    module.setup()
    return module


def saved(name, table, **options):
    table.to_csv(name, index=False, **options)
    return name


def quick(method="LabelPropagation", **settings):
    return GraphClassifier(method, **{"max_epochs": 20, "verbose": False} | settings)


def graph_of(edges, num_nodes, weights=None, both_ways=False):
    """A graph from (source, target) pairs."""
    if both_ways:
        edges = [*edges, *[(target, source) for source, target in edges]]
    sources, targets = torch.tensor(edges, dtype=torch.long).view(-1, 2).T
    weights = None if weights is None else torch.tensor(weights)
    return Graph.from_edges(sources, targets, num_nodes, weights).with_symmetry_checked()


def random_graph(seed, num_nodes=20, weighted=False, symmetric=False):
    generator = torch.Generator().manual_seed(seed)
    edges = torch.randint(num_nodes - 2, (3 * num_nodes, 2), generator=generator).tolist()
    weights = (torch.rand(len(edges), generator=generator) + 0.5).tolist() if weighted else None
    return graph_of(edges, num_nodes, weights and weights * (1 + symmetric), symmetric)


def edge_set(graph):
    return set(map(tuple, graph.edge_index.T.tolist()))


def fit(method, data=None, *, epochs=8, seed=0, ckpt_path=None, trainer=BARE, **settings):
    """Train, and return the trainer, from which the module and the data can be had."""
    seed_everything(seed, verbose=False)
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu"}
    fitted = Trainer(max_epochs=epochs, **quiet | trainer)
    data = data if isinstance(data, NodeDataModule) else loaded(data)
    fitted.fit(method(**settings), data, ckpt_path=ckpt_path)
    return fitted


def same_weights(first, second):
    return first.keys() == second.keys() and all(first[name].equal(second[name]) for name in first)


class Killed(Exception):
    pass


class KillAt(Callback):
    def __init__(self, epoch: int):
        self.epoch = epoch

    def on_train_batch_end(self, trainer, *_):
        if trainer.current_epoch == self.epoch:
            raise Killed


class StopAt(KillAt):
    def on_train_batch_end(self, trainer, *_):
        trainer.should_stop = trainer.current_epoch == self.epoch


def cli(command):
    main(command.split() if isinstance(command, str) else list(map(str, command)))


def cli_error(command):
    """The message of a command that must fail with one line."""
    with pytest.raises(SystemExit) as stop:
        cli(command)
    message = stop.value.code
    assert message.startswith("graph-reg: error: ")
    assert "\n" not in message
    return message
