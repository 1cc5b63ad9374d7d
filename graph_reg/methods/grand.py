"""GRAND: Graph Random Neural Networks (Feng et al., NeurIPS 2020)."""

from typing import Any, Literal, get_args

import torch
from torch import Tensor

from graph_reg.backbones import Backbone, Wrapper
from graph_reg.core.errors import check_choice, check_range
from graph_reg.core.settings import tenths
from graph_reg.graph import Batch, Features, Graph, MixedFeatures, dropout
from graph_reg.graph.propagation import mean_of_powers
from graph_reg.methods.base import NodeClassifier
from graph_reg.methods.pseudo_labels import PseudoLabelMethod
from graph_reg.metrics.losses import sharpen, softmax

Form = Literal["mlp", "gcn"]


def consistency_loss(views: Tensor, targets: Tensor) -> Tensor:
    """The mean squared distance of each node's probabilities, in each view, from its target."""
    return (views - targets).square().sum() / (len(views) * len(targets))


class RandomPropagation(Wrapper):
    """Drops nodes and spreads the rest. As in the authors' code, evaluation scales down."""

    def __init__(self, backbone: Backbone, steps: int, drop_rate: float, with_edges: bool) -> None:
        super().__init__(backbone)
        self.steps = steps
        self.drop_rate = drop_rate
        self.with_edges = with_edges

    def inputs(self, features: Features, graph: Graph) -> tuple[Features, Graph]:
        kept = torch.full((graph.num_nodes, 1), 1 - self.drop_rate, device=graph.device)
        kept = dropout(kept, self.drop_rate if self.backbone.training else 0.0)

        def spread(rows: Tensor) -> Tensor:
            return mean_of_powers(graph.gcn_matrix, rows * kept, self.steps)

        seen = graph if self.with_edges else graph.without_edges
        return MixedFeatures(spread, graph.num_nodes, features), seen


class GRAND(PseudoLabelMethod):
    """Drops nodes, spreads the rest over many hops, and makes several such views agree.

    Args:
        form: With `mlp` the backbone sees the spread features alone; with `gcn`, the edges too.
        steps: K, the number of hops.
        views: S, the number of views in a step.
        drop_rate: δ, the probability that a view drops a node's features.
        temperature: T, which sharpens the mean of the views.
        consistency: λ, the weight of the consistency loss.

    Example:
        >>> predictor = train(GRAND(steps=4), data, max_epochs=30)
    """

    needs_whole_graph = True
    search_space = {
        **NodeClassifier.search_space,
        "steps": [2, 4, 8],
        "temperature": tenths(1.0),
        "consistency": tenths(1.0),
    }

    def __init__(
        self,
        form: Form = "mlp",
        steps: int = 4,
        views: int = 2,
        drop_rate: float = 0.5,
        temperature: float = 0.5,
        consistency: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.form = check_choice("form", form, get_args(Form))
        self.steps = check_range("steps", steps, 0, 1000)
        self.views = check_range("views", views, 1, 100)
        self.drop_rate = check_range("drop_rate", drop_rate, 0, 1, ends="[)")
        self.temperature = check_range("temperature", temperature, 0, ends="()")
        self.consistency = check_range("consistency", consistency, 0)
        self.memory_factor = 1.5 * views

    def wrapped_backbone(self) -> Backbone:
        return RandomPropagation(self.backbone, self.steps, self.drop_rate, self.form == "gcn")

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        views = [self(batch.features, batch.graph) for _ in range(self.views)]
        terms = {"cross_entropy": torch.stack(list(map(batch.train.cross_entropy, views))).mean()}
        if self.ramp > 0:
            probabilities = torch.stack(list(map(softmax, views)))
            mean = self.align(probabilities.detach().mean(dim=0), batch.train)
            distance = consistency_loss(probabilities, sharpen(mean, self.temperature))
            terms["consistency"] = self.ramp * self.consistency * distance
        return terms
