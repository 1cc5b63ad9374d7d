"""Plain supervised epochs before a method's own training sets in."""

from typing import Any

from graph_reg.errors import check_range
from graph_reg.methods.base import NodeClassifier

FULL_WARMUP_EPOCHS = 100


class WarmUpMethod(NodeClassifier):
    """A method that begins as `Supervised` does.

    Args:
        warmup_epochs: Epochs of plain supervised training that come first, on which validation can
            fall back. By default 100, or a third of a run that is shorter than 300.
    """

    def __init__(self, warmup_epochs: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if warmup_epochs is not None:
            check_range("warmup_epochs", warmup_epochs, 0)
        self.warmup_epochs = warmup_epochs

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if stage == "fit" and self.warmup_epochs is None:
            epochs = self.trainer.max_epochs or -1
            warmup = FULL_WARMUP_EPOCHS if epochs < 0 else min(FULL_WARMUP_EPOCHS, epochs // 3)
            self.warmup_epochs = self.hparams["warmup_epochs"] = warmup

    @property
    def epochs_since_warmup(self) -> int:
        """0 in the first epoch after the warm-up, and negative during it."""
        return self.current_epoch - (self.warmup_epochs or 0)
