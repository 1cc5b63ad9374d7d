"""The generalization gap (Bo et al. 2022, §4.4)."""

from typing import Any

from lightning import Callback, Trainer

from graph_reg.callbacks.protocol import Module


class GeneralizationGap(Callback):
    """Logs `gap/loss`, validation minus training loss, and `gap/acc`, the reverse for accuracy.

    Both sides come from the validation pass, with no dropout or random augmentation.
    For both gaps, smaller is better.

    Example:
        >>> trainer = Trainer(callbacks=[GeneralizationGap()])
    """

    def on_validation_batch_end(
        self, trainer: Trainer, module: Module, outputs: Any, *_: Any
    ) -> None:
        if outputs is None:
            return
        module.record(
            {
                "gap/loss": outputs["val/loss"] - outputs["train/loss"],
                "gap/acc": outputs["train/acc"] - outputs["val/acc"],
            }
        )
