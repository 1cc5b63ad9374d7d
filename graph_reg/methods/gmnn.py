"""GMNN: Graph Markov Neural Networks (Qu, Bengio and Tang, ICML 2019)."""

from typing import Any, Literal, get_args

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from graph_reg.backbones import GCN
from graph_reg.backbones.base import copy_of, evaluating, follow
from graph_reg.core.errors import check_choice, check_range
from graph_reg.graph import Batch, DenseFeatures
from graph_reg.methods.base import NodeClassifier
from graph_reg.methods.pseudo_labels import PseudoLabelMethod
from graph_reg.metrics.losses import sharpen, soft_cross_entropy, softmax

Optimizer = Literal["adam", "rmsprop"]
_AVERAGING = 0.95


class GMNN(PseudoLabelMethod):
    """One round of variational EM between the backbone, q, and a network over labels, p.

    q trains through the warm-up. p then learns to predict labels that were drawn from q, given
    those of the neighbours. From then on, q learns from p.

    Args:
        label_epochs: How long p trains. By default as long as the warm-up.
        temperature: Sharpens q's probabilities before labels are drawn from them.
        optimizer: adam or rmsprop.

    Example:
        >>> predictor = train(GMNN(temperature=0.2), data, max_epochs=30)
    """

    needs_whole_graph = True
    search_space = {**NodeClassifier.search_space, "temperature": [0.1, 0.3, 1.0]}

    def __init__(
        self,
        label_epochs: int | None = None,
        temperature: float = 0.1,
        optimizer: Optimizer = "adam",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        for name, epochs in ("warmup_epochs", self.warmup_epochs), ("label_epochs", label_epochs):
            if epochs is not None:
                check_range(name, epochs, 1)
        self.label_epochs = label_epochs
        self.temperature = check_range("temperature", temperature, 0, ends="()")
        self.optimizer_name = check_choice("optimizer", optimizer, get_args(Optimizer))

    def build_layers(self, num_features: int, num_classes: int) -> None:
        super().build_layers(num_features, num_classes)
        width = self.recipe.hidden_channels
        self.label_network = GCN(num_classes, num_classes, width, 2, 0.0, 0.5, bias=False)
        # q's running average in the warm-up. It stays, so that a resumed run draws the same labels.
        self.first_backbone = copy_of(self.backbone, num_features).requires_grad_(False)

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"label_epochs": self.label_epochs or self.warmup_epochs}

    def unused_settings(self) -> list[str]:
        return [name for name in super().unused_settings() if name != "hidden_channels"]

    @property
    def regularized_from(self) -> int:  # type: ignore[override]
        """q learns from p only once p has trained."""
        return super().regularized_from + (self.label_epochs or self.warmup_epochs or 0)

    def default_optimizer(self) -> torch.optim.Optimizer:
        # An idle network gets no gradient, so in effect each has an optimizer of its own.
        if self.optimizer_name == "rmsprop":
            return torch.optim.RMSprop(self.parameter_groups(), self.lr)
        return super().default_optimizer()

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        elapsed = self.epochs_since_warmup
        if elapsed <= 0:
            follow(self.first_backbone, self.backbone, self.global_step, _AVERAGING)
        if elapsed < 0:
            return {"cross_entropy": batch.train.cross_entropy(self(batch.features, batch.graph))}
        if elapsed == 0:  # In place of going back to the best epoch, which takes validation labels.
            self.backbone.load_state_dict(self.first_backbone.state_dict())
        drawn = self.remember(self.drawn_labels, batch)
        elapsed = self.current_epoch - self.regularized_from
        if elapsed < 0:
            logits = self.label_network(DenseFeatures(drawn), batch.graph)
            return {"label_network": soft_cross_entropy(drawn, logits)}
        logits, share = self(batch.features, batch.graph), self.ramp_after(elapsed)
        targets = self.remember(self.soft_targets, batch)
        return {
            "cross_entropy": (1 - share) * batch.train.cross_entropy(logits),
            "soft_labels": share * soft_cross_entropy(targets, logits),
        }

    def drawn_labels(self, batch: Batch) -> Tensor:
        """A one-hot row for each node: its label if it has one, or else a draw from the first q."""
        with evaluating(self):
            inputs = self.backbone_inputs(batch.features, batch.graph)
            guesses = softmax(self.first_backbone(*inputs))
        odds = sharpen(self.align(guesses, batch.train), self.temperature)
        generator = torch.Generator(self.device).manual_seed(self.seed)
        classes = torch.multinomial(odds, 1, generator=generator)[:, 0]
        return batch.train.overwrite(one_hot(classes, odds.shape[1]).float())

    def soft_targets(self, batch: Batch) -> Tensor:
        """What p makes of the drawn labels."""
        drawn = DenseFeatures(self.remember(self.drawn_labels, batch))
        with evaluating(self.label_network):
            return batch.train.overwrite(softmax(self.label_network(drawn, batch.graph)))
