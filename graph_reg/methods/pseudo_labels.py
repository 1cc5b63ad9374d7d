"""Safeguards for methods that learn from their own predictions. They are ours, not the papers'."""

from typing import Any

from torch import Tensor

from graph_reg.core.errors import check_range
from graph_reg.data import NodeDataModule
from graph_reg.graph import Labels
from graph_reg.methods.warm_up import WarmUpMethod
from graph_reg.metrics.safeguards import align_class_shares, automatic_alignment
from graph_reg.targets import Classes


class PseudoLabelMethod(WarmUpMethod):
    """A method whose targets come from the model, with two guards against their collapse.

    Args:
        warmup_epochs: Epochs of plain supervised training that come first. By default 100, or a
            third of a run that is shorter than 300.
        ramp_epochs: Epochs after the warm-up over which the regularizer rises to its full weight.
        alignment: How strongly, from 0 to 1, pseudo-labels are held to the class shares of the
            training labels. By default it falls as the labels per class grow, and is 0 if the
            labelled nodes were suggested.

    Example:
        >>> predictor = train(NASA(warmup_epochs=10, alignment=1.0), data, max_epochs=30)
    """

    _not_resumed: tuple[str, ...] = ("_target",)

    def __init__(
        self,
        warmup_epochs: int | None = None,
        ramp_epochs: int = 20,
        alignment: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(warmup_epochs, **kwargs)
        if alignment is not None:
            check_range("alignment", alignment, 0, 1)
        self.ramp_epochs = check_range("ramp_epochs", ramp_epochs, 0)
        self.alignment = alignment
        self._target: tuple[Tensor, float] | None = None

    def adapt_to(self, data: NodeDataModule) -> None:
        super().adapt_to(data)
        # Worked out once, and from all training labels: a sampled batch holds only some.
        self._target = None
        if len(data.train_labels):
            is_fair = not data.has_suggested_labels
            self._target = _default_target(self.predicts, data.train_labels, is_fair)

    @property
    def settings(self) -> dict[str, Any]:
        if self.alignment is not None or self._target is None:
            return super().settings
        return super().settings | {"alignment": self._target[1]}

    @property
    def ramp(self) -> float:
        """The regularizer's share of its full weight in this epoch: 0 during the warm-up."""
        return self.ramp_after(self.epochs_since_warmup)

    def ramp_after(self, epochs: int) -> float:
        """That share, so many epochs after the one in which the regularizer sets in."""
        return min(1.0, max(0, epochs + 1) / max(1, self.ramp_epochs))

    def align(self, probabilities: Tensor, train: Labels) -> Tensor:
        """Every node's class probabilities, moved towards the training labels' class shares."""
        # An unbuilt module does not know the classes yet.
        predicts = self.predicts if self.sizes else Classes([""] * probabilities.shape[1])
        shares, strength = self._target or _default_target(predicts, train)
        strength = strength if self.alignment is None else self.alignment
        return align_class_shares(probabilities, shares.to(probabilities.device), strength)


def _default_target(predicts: Any, train: Labels, is_fair: bool = True) -> tuple[Tensor, float]:
    """The labels' class shares, and how strongly pseudo-labels are held to them by default."""
    strength = automatic_alignment(len(train) / len(predicts.names), is_fair)
    return predicts.label_shares(train), strength
