"""The ensemble by itself: no Trainer, and folds that are given."""

import pickle

import pandas as pd
import pytest
import torch
from helpers import loaded, planted
from threadpoolctl import ThreadpoolController

from graph_reg import TableDataModule
from graph_reg.ensemble import (
    MEMBERS,
    Ensemble,
    Fold,
    Member,
    Task,
    draw_folds,
    fit_ensemble,
    members_for,
)


class Witness(Member):
    def __init__(self):
        self.calls = []

    def logits(self, task, labels, state, nodes):
        self.calls.append((task.settings, labels.nodes.tolist(), nodes.tolist()))
        return torch.zeros(len(nodes), task.num_classes)


def test_folds_need_not_be_complements_nor_hold_out_every_label():
    data, witness, nodes = loaded(), Witness(), torch.arange(42)
    folds = [Fold(nodes[:12], nodes[18:30]), Fold(nodes[:24], nodes[30:])]
    members = [witness, MEMBERS["propagation"]()]
    _, validation = fit_ensemble(members, Task.of(data), data.seen_labels, folds)
    assert [call[1:] for call in witness.calls] == [tuple(n.tolist() for n in f) for f in folds]
    assert validation.labels.nodes.equal(nodes[18:])
    assert (validation.logits.argmax(dim=1) == validation.labels.classes).float().mean() > 0.7


def test_it_pickles_and_is_stored_as_plain_values():
    data, members = loaded(), [MEMBERS[name]() for name in members_for("classes")]
    inputs = data.features, data.graph, data.seen_labels
    folds = draw_folds(data.seen_labels, 3, 0)
    ensemble, _ = fit_ensemble(members, Task.of(data, 5), data.seen_labels, folds)
    torch.save(ensemble.state(), "state.pt")
    stored = Ensemble.from_state(members, torch.load("state.pt", weights_only=True))
    for again in stored, pickle.loads(pickle.dumps(ensemble)):
        assert again.logits(*inputs).equal(ensemble.logits(*inputs))


def test_a_member_gets_the_same_task_to_predict_as_to_fit():
    graph, witness = planted(), Witness()
    nodes = pd.DataFrame({"id": range(90), "size": graph.x.sum(dim=1), "y": graph.y})
    edges = pd.DataFrame(graph.edge_index.T, columns=["source", "target"])
    data = TableDataModule(nodes, edges, "y", structure=True)
    data.setup()
    labels = data.seen_labels
    ensemble, _ = fit_ensemble([witness], Task.of(data, 7), labels, draw_folds(labels, 2, 0))
    ensemble.logits(data.features, data.graph, labels)
    assert witness.calls[-1][0] == witness.calls[0][0]
    assert witness.calls[-1][0]["num_own_features"] == 1 < data.num_features


def test_members_run_beside_idle_pools_of_numpy_and_scipy_and_leave_them_as_they_were():
    pools, seen = ThreadpoolController().select(prefix="libscipy_openblas"), []

    class Watcher(MEMBERS["propagation"]):
        def logits(self, *arguments):
            seen.extend(pool["num_threads"] for pool in pools.info())
            return super().logits(*arguments)

    if not pools.info():
        pytest.skip("NumPy and SciPy are not those of PyPI")
    data = loaded()
    labels = data.seen_labels
    with pools.limit(limits=2):
        ensemble, _ = fit_ensemble([Watcher()], Task.of(data), labels, draw_folds(labels, 2, 0))
        ensemble.logits(data.features, data.graph, labels)
        assert {pool["num_threads"] for pool in pools.info()} == {2}
    assert set(seen) == {1}
