"""Training and validation loss."""

from collections.abc import Sequence
from pathlib import Path

from lightning import Callback, LightningModule, Trainer

from graph_reg.callbacks.history import History
from graph_reg.callbacks.lookup import callback_of
from graph_reg.callbacks.pictures.saving import save_picture
from graph_reg.callbacks.plots import plot_losses
from graph_reg.core.checkpoint import SafeCheckpointIO, header


class LossCurves(Callback):
    """Draws the training and validation loss, with the gap between them, when `fit` ends.

    Args:
        compare: Folders of earlier runs, such as those of other methods, to draw beside this one.

    Example:
        >>> trainer = Trainer(callbacks=[LossCurves()])
    """

    def __init__(self, compare: Sequence[str] = ()) -> None:
        self._others: list[tuple[str, History]] = []
        for folder in compare:
            checkpoint = SafeCheckpointIO().load_checkpoint(
                Path(folder, "checkpoints", "last.ckpt")
            )
            history = History()
            history.read(checkpoint)
            self._others.append((header(checkpoint)["model_class"].rpartition(".")[2], history))

    def on_fit_end(self, trainer: Trainer, module: LightningModule) -> None:
        runs = [*self._others, (type(module).__name__, callback_of(trainer, History))]
        curves = [(name, h.curve("train/loss"), h.curve("val/loss")) for name, h in runs]
        if all(val for _, _, val in curves):
            save_picture(trainer, "loss_curves", plot_losses(curves))
