"""The generalization gap (Bo et al. 2022, §4.4)."""

from typing import Any

from lightning import Callback, Trainer


class GeneralizationGap(Callback):
    """Logs `gap/loss`, validation minus training loss, and `gap/acc`, the reverse for accuracy.

    Both sides come from the validation pass, with no dropout or random augmentation.
    For both gaps, smaller is better.
    """

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        module: Any,
        outputs: Any,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        module.record(
            {
                "gap/loss": outputs["val/loss"] - outputs["train/loss"],
                "gap/acc": outputs["train/acc"] - outputs["val/acc"],
            }
        )
