"""Plain supervised epochs before a method's own training sets in."""

from typing import Any

from lightning import Callback

from graph_reg.callbacks.lookup import callbacks_of
from graph_reg.callbacks.warm_up import WarmUpGuard
from graph_reg.core.errors import check_range
from graph_reg.methods.base import NodeClassifier


class WarmUpMethod(NodeClassifier):
    """A method that begins as `Supervised` does.

    Args:
        warmup_epochs: Epochs of plain supervised training that come first, on which validation can
            fall back. By default 100, or a third of a run that is shorter than 300.
    """

    ramp_epochs = 0

    def __init__(self, warmup_epochs: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if warmup_epochs is not None:
            check_range("warmup_epochs", warmup_epochs, 0)
        self.warmup_epochs = warmup_epochs

    def set_warmup(self, epochs: int | None) -> None:
        self.warmup_epochs = self.hparams["warmup_epochs"] = epochs

    @property
    def regularized_from(self) -> int:
        return self.warmup_epochs or 0

    @property
    def epochs_since_warmup(self) -> int:
        """0 in the first epoch after the warm-up, and negative during it."""
        return self.current_epoch - (self.warmup_epochs or 0)

    def configure_callbacks(self) -> list[Callback]:
        guard = [] if callbacks_of(self.trainer, WarmUpGuard) else [WarmUpGuard()]
        return [*guard, *super().configure_callbacks()]

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        if self.warmup_epochs is None:
            self.set_warmup(checkpoint["hyper_parameters"].get("warmup_epochs"))
