import pytest
import torch
from helpers import edge_set, fit, loaded, random_graph
from torch.testing import assert_close

from graph_reg import NASA, Batch
from graph_reg.graph import Labels
from graph_reg.metrics.losses import sharpen


def test_sharpening_by_hand():
    sharpened = sharpen(torch.tensor([[0.6, 0.3, 0.1], [1.0, 0.0, 0.0]]), 0.5)
    assert_close(sharpened, torch.tensor([[36 / 46, 9 / 46, 1 / 46], [1, 0, 0]]))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("settings", [{}, {"reduction": "sum"}, {"neighbors": False}])
def test_the_loss_and_its_gradient_equal_a_loop_over_edges(weighted, settings):
    graph, logits = random_graph(3, weighted=weighted), torch.randn(20, 4, requires_grad=True)
    adjacency = graph.adjacency.to_dense() if settings.get("neighbors", True) else torch.eye(20)
    probabilities, naive = logits.softmax(dim=1), 0
    for row in adjacency:
        vote = (row @ probabilities / row.sum()).detach()
        target = vote ** (1 / 0.3) / (vote ** (1 / 0.3)).sum()
        for j in row.nonzero().flatten():
            weight = row[j] if "reduction" in settings else row[j] / row.sum()
            naive += weight * (target * (target / probabilities[j]).log()).sum() / 20

    view = Batch(None, graph, Labels(torch.arange(4), torch.arange(4)))
    loss = NASA(temperature=0.3, alignment=0, **settings).neighbor_loss(logits, view)
    assert_close(loss, naive)
    assert_close(torch.autograd.grad(loss, logits), torch.autograd.grad(naive, logits))


def test_eq_8_on_the_augmented_graph():
    data = loaded()
    model = NASA(alpha=0.7, dropout=0, warmup_epochs=0, ramp_epochs=0, dynamic=False)
    model.build(24, 3)
    batch = data.train_dataloader().batch
    view = model.augment(batch)
    logits, terms = model(view.features, view.graph), model.losses(batch)
    assert_close(terms["cross_entropy"], -logits.log_softmax(1)[range(12), data.labels[:12]].mean())
    assert_close(terms["neighbor"], 0.7 * model.neighbor_loss(logits, view))


@pytest.mark.parametrize(("dynamic", "distinct"), [(True, 5), (False, 1)])
def test_each_epoch_starts_by_drawing_the_graph_that_it_trains_on(dynamic, distinct):
    drawn, used = [], []

    class Watched(NASA):
        def on_train_epoch_start(self):
            super().on_train_epoch_start()
            drawn.extend(view.graph for view in self._drawn.values())

        def neighbor_loss(self, logits, view):
            used.append(view.graph)
            return super().neighbor_loss(logits, view)

    fit(Watched, epochs=5, warmup_epochs=0, dynamic=dynamic)
    assert used == drawn
    assert len({frozenset(edge_set(graph)) for graph in drawn}) == distinct
