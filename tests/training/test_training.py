from pathlib import Path

import pandas as pd
import pytest
import torch
from helpers import fit, loaded, planted
from lightning import seed_everything
from sklearn.model_selection import StratifiedKFold
from torch.testing import assert_close

from graph_reg import NASA, GraphDataModule, GraphRegError, Split, TableDataModule, train
from graph_reg.data import module


def test_one_loaded_graph_serves_many_folds(monkeypatch):
    graph, loads, prepare = (
        planted(train_mask=None, val_mask=None, test_mask=None),
        [],
        module._prepare,
    )
    monkeypatch.setattr(module, "_prepare", lambda *args: loads.append(args) or prepare(*args))
    data = GraphDataModule(dataset=graph)
    for known, hidden in StratifiedKFold(3).split(graph.x, graph.y):
        predictor = train(NASA(), data, Split(known), max_epochs=30)
        guesses = predictor(graph.x, graph.edge_index).argmax(dim=1)
        assert (guesses == graph.y)[hidden].float().mean() > 0.8
    assert len(loads) == 1
    assert list(Path().iterdir()) == []


def test_only_the_given_labels_are_read():
    def logits(graph):
        seed_everything(0, verbose=False)
        split = Split(range(60, 75), torch.arange(90) >= 75)
        return train(NASA(), loaded(graph), split, max_epochs=9)(graph.x, graph.edge_index)

    scrambled = planted()
    scrambled.y[:60] = torch.randint(3, (60,))
    assert logits(scrambled).equal(logits(planted()))


def test_it_trains_as_a_trainer_does_and_leaves_the_data_s_own_split():
    trainer, data = fit(NASA), loaded()
    train(NASA(), data, Split([0, 1, 2]), max_epochs=1)
    seed_everything(0, verbose=False)
    predicted = train(NASA(), data, max_epochs=8).predict(data.evaluation_batch())
    assert_close(predicted, trainer.predict(trainer.model, trainer.datamodule)[0])


def test_tables_take_a_split_too():
    graph = planted()
    nodes = pd.DataFrame(graph.x.numpy()).add_prefix("word").assign(topic=graph.y)
    data = TableDataModule(nodes, label="topic")
    fold = data.with_split(Split(range(30), range(30, 40)))
    assert fold.graph is data.graph
    assert [(fold.split_parts() == n).sum() for n in range(3)] == [30, 10, 0]
    assert [(data.split_parts() == n).sum() for n in range(3)] == [54, 18, 18]


@pytest.mark.parametrize(
    ("split", "cause"),
    [
        (Split([0, 1], [1]), "train and val nodes overlap"),
        (Split([0, 90]), "train must list node numbers"),
        (Split([0, 89]), "Node 89 has no label"),
        (Split([]), "no train node"),
    ],
)
def test_a_bad_split_is_named(split, cause):
    graph = planted()
    graph.y[89] = -1
    with pytest.raises(GraphRegError, match=cause):
        train(NASA(), loaded(graph), split)


def test_a_trained_module_cannot_leak_into_the_next_fold():
    model = NASA()
    train(model, loaded(), max_epochs=1)
    with pytest.raises(GraphRegError, match="trained already"):
        train(model, loaded(), Split(range(50, 60)))
