"""Which edges the loss is sensitive to."""

from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from graph_reg.backbones.base import evaluating
from graph_reg.callbacks.lookup import data_of, method_of
from graph_reg.callbacks.pictures.saving import save_picture
from graph_reg.callbacks.plots import plot_edge_gradients
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.graph import Batch


def edge_groups(batch: Batch, labels: Tensor) -> dict[str, dict[str, Tensor]]:
    """Masks over the graph's entries: by distance to the training labels, and by homophily."""
    graph = batch.graph
    targets, sources = graph.pattern.rows, graph.pattern.columns
    labelled = torch.zeros(graph.num_nodes, 1, device=graph.device)
    labelled[batch.train.nodes] = 1
    direct, within_a_hop = (
        (reached[targets, 0] + reached[sources, 0] > 0) & graph.is_edge
        for reached in (labelled, graph.adjacency.T @ labelled)
    )
    known = (labels[targets] >= 0) & (labels[sources] >= 0) & graph.is_edge
    same = labels[targets] == labels[sources]
    return {
        "By distance to the labels": {
            "at a labelled node": direct,
            "one hop away": within_a_hop & ~direct,
            "farther": graph.is_edge & ~within_a_hop,
        },
        "By homophily": {"same class": known & same, "different classes": known & ~same},
    }


class EdgeGradients(Callback):
    """Draws how the gradient of the training loss in the edge weights develops during `fit`.

    Args:
        every_n_epochs: How often it spends an extra forward and backward pass.

    Example:
        >>> trainer = Trainer(callbacks=[EdgeGradients(every_n_epochs=10)])
    """

    def __init__(self, every_n_epochs: int = 5) -> None:
        self.every_n_epochs = check_range("every_n_epochs", every_n_epochs, 1)
        self.panels: dict[str, dict[str, dict[int, float]]] = {}

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Batch, batch_idx: int
    ) -> None:
        if batch_idx or trainer.current_epoch % self.every_n_epochs:
            return
        with evaluating(module):
            gradients = method_of(trainer).edge_gradients(batch)[1]
        if gradients is None:
            raise GraphRegError("This model gives no edge gradients; remove EdgeGradients.")
        labels = data_of(trainer).labels.to(module.device)
        labels = labels if batch.nodes is None else labels[batch.nodes]
        for title, groups in edge_groups(batch, labels).items():
            curves = self.panels.setdefault(title, {})
            for name, mask in groups.items():
                if mask.any():
                    mean = float(gradients[mask].abs().mean())
                    curves.setdefault(name, {})[trainer.current_epoch] = mean

    def on_fit_end(self, trainer: Trainer, module: LightningModule) -> None:
        if self.panels:
            save_picture(trainer, "edge_gradients", plot_edge_gradients(self.panels))

    def state_dict(self) -> dict[str, Any]:
        return {"panels": self.panels}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.panels = state_dict["panels"]
