"""Pictures of the predictions on the test nodes. They reuse the test pass."""

from typing import Any

from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from graph_reg.callbacks.lookup import data_of, method_of
from graph_reg.callbacks.pictures.saving import save_picture
from graph_reg.callbacks.plots import plot_calibration, plot_confusion, plot_homophily
from graph_reg.data import NodeDataModule
from graph_reg.metrics import confusion_matrix, node_homophily
from graph_reg.metrics.calibration import BINS, calibration_error


class PredictionPicture(Callback):
    """Calls `draw` with the test nodes' logits."""

    def draw(self, trainer: Trainer, data: NodeDataModule, logits: Tensor) -> None:
        raise NotImplementedError

    def on_test_batch_end(
        self,
        trainer: Trainer,
        module: LightningModule,
        outputs: Any,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        data = data_of(trainer)
        self.draw(trainer, data, outputs.cpu())


class ConfusionMatrix(PredictionPicture):
    """Draws the confusion matrix.

    Example:
        >>> trainer = Trainer(callbacks=[ConfusionMatrix()])
    """

    def draw(self, trainer: Trainer, data: NodeDataModule, logits: Tensor) -> None:
        counts = confusion_matrix(logits.argmax(1), data.test_labels.classes, data.num_classes)
        save_picture(trainer, "confusion", plot_confusion(counts.numpy(), data.class_names))


class Calibration(PredictionPicture):
    """Draws accuracy against confidence, before and after calibration.

    Example:
        >>> trainer = Trainer(callbacks=[Calibration()])
    """

    def draw(self, trainer: Trainer, data: NodeDataModule, logits: Tensor) -> None:
        classes = data.test_labels.classes
        versions = {
            "raw": logits.softmax(dim=1),
            "calibrated": method_of(trainer).calibration.probabilities(logits),
        }
        confidences = {
            f"{name}: error {calibration_error(version, classes):.1%}": version.amax(dim=1).numpy()
            for name, version in versions.items()
        }
        correct = (logits.argmax(dim=1) == classes).numpy()
        save_picture(trainer, "calibration", plot_calibration(confidences, correct, BINS))


class HomophilyAccuracy(PredictionPicture):
    """Draws the accuracy on nodes whose homophily is below, and not below, the graph's mean.

    Example:
        >>> trainer = Trainer(callbacks=[HomophilyAccuracy()])
    """

    def draw(self, trainer: Trainer, data: NodeDataModule, logits: Tensor) -> None:
        ratios = node_homophily(data.graph, data.labels)
        threshold, own = float(ratios.nanmean()), ratios[data.test_labels.nodes]
        correct = logits.argmax(dim=1) == data.test_labels.classes
        masks = {"low homophily": own < threshold, "high homophily": own >= threshold}
        groups = {name: correct[mask].numpy() for name, mask in masks.items() if mask.any()}
        if groups:
            save_picture(trainer, "homophily", plot_homophily(groups, threshold))
