"""NASA: Neighbors Are Special Augmentations (Bo et al., AAAI 2022)."""

from typing import Any, get_args

import torch
from torch import Tensor

from graph_reg.augment import AUGMENTATIONS
from graph_reg.core.errors import check_choice, check_range
from graph_reg.core.settings import tenths
from graph_reg.graph import Batch, Graph
from graph_reg.graph.loaders import WholeGraph
from graph_reg.methods.pseudo_labels import PseudoLabelMethod
from graph_reg.metrics.losses import Reduction, neighbor_constrained_loss


class NASA(PseudoLabelMethod):
    """Trains on a graph with replaced neighbours, and makes each node's neighbours agree.

    Args:
        alpha: α in Eq. 8, the weight of the neighbor-constrained loss.
        temperature: T in Eq. 6. Lower is sharper, and 1 turns sharpening off.
        augmentation: neighbor_replace, neighbor_replace_symmetric, drop_edge, drop_node, dropout
            or none.
        augmentation_rate: p, the probability of replacing or dropping.
        dynamic: Whether each epoch draws a new augmentation.
        neighbors: Whether neighbours vote and are constrained. If not, each node's target is its
            own sharpened prediction.
        reduction: How Eq. 7 combines a node's neighbours. The paper prints `sum`, which does not
            train at its settings; the authors' code takes the `mean`.

    Example:
        >>> predictor = train(NASA(alpha=1.0), data, max_epochs=30)
    """

    memory_factor = 1.7
    supported_tasks: tuple[str, ...] = ("classes", "tags")
    _not_resumed = ("_drawn",)
    search_space = {
        "dropout": tenths(0.9),
        "temperature": tenths(1.0),
        "alpha": tenths(1.0),
    }

    def __init__(
        self,
        alpha: float = 0.5,
        temperature: float = 0.5,
        augmentation: str = "neighbor_replace",
        augmentation_rate: float = 0.5,
        dynamic: bool = True,
        neighbors: bool = True,
        reduction: Reduction = "mean",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.alpha = check_range("alpha", alpha, 0)
        self.temperature = check_range("temperature", temperature, 0, ends="()")
        self.augmentation = check_choice("augmentation", augmentation, AUGMENTATIONS)
        self.augmentation_rate = check_range(
            "augmentation_rate", augmentation_rate, 0, 1, ends="[)"
        )
        self.dynamic = dynamic
        self.neighbors = neighbors
        self.reduction = check_choice("reduction", reduction, get_args(Reduction))
        self._drawn: dict[Batch, Batch] = {}

    def augment(self, batch: Batch) -> Batch:
        """A new view of the batch; under static training, always the same one."""
        generator = None if self.dynamic else torch.Generator(self.device).manual_seed(self.seed)
        return AUGMENTATIONS[self.augmentation](batch, self.augmentation_rate, generator)

    def on_train_epoch_start(self) -> None:
        loader = self.trainer.train_dataloader
        if self.ramp > 0 and isinstance(loader, WholeGraph):
            self._drawn = {loader.batch: self.augment(loader.batch)}

    def view_of(self, batch: Batch) -> Batch:
        """This step's view of the batch."""
        # A sampled batch did not exist when the epoch began, and a resumed epoch may not begin.
        return self._drawn.pop(batch, None) or self.augment(batch)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        if self.ramp == 0:
            return self.supervised_loss(self(batch.features, batch.graph), batch.train)
        view = self.view_of(batch)
        logits = self(view.features, view.graph)
        return {
            **self.supervised_loss(logits, view.train),  # Eq. 5
            "neighbor": self.ramp * self.alpha * self.neighbor_loss(logits, view),  # Eq. 8
        }

    def augmented_embeddings(self, batch: Batch) -> tuple[str, Tensor]:
        """For the `Embeddings` picture: a name for the artificial nodes, and their embeddings."""
        view = self.augment(batch)
        embeddings = self.embed(view.features, view.graph)
        return "training nodes, augmented", embeddings[view.train.nodes]

    def neighbor_loss(self, logits: Tensor, view: Batch) -> Tensor:
        """Eq. 6 and 7 on an augmented view, with our alignment."""
        return neighbor_constrained_loss(
            self.predicts.log_distributions(logits),
            self.voters(view),
            self.temperature,
            adjust=lambda votes: self.align(votes, view.train),
            reduction=self.reduction,
        )

    def voters(self, view: Batch) -> Graph:
        """The graph whose neighbours vote on a node's target, and are held to it."""
        return view.graph if self.neighbors else view.graph.without_edges
