"""The generalization gap (Bo et al. 2022, §4.4)."""

from typing import Any

from lightning import Callback, Trainer

from graph_reg.callbacks.protocol import Module


class GeneralizationGap(Callback):
    """Logs `gap/loss`, validation minus training loss, and `gap/acc`, the reverse for accuracy.

    Both sides come from the validation pass, with no dropout or random augmentation.
    For both gaps, smaller is better. Tags have `gap/micro_f1`, and a number has `gap/r2`.

    Example:
        >>> trainer = Trainer(callbacks=[GeneralizationGap()])
    """

    def on_validation_batch_end(
        self, trainer: Trainer, module: Module, outputs: Any, *_: Any
    ) -> None:
        if outputs is None:
            return
        score = module.predicts.epoch_score
        module.record(
            {
                "gap/loss": outputs["val/loss"] - outputs["train/loss"],
                f"gap/{score}": outputs[f"train/{score}"] - outputs[f"val/{score}"],
            }
        )
