"""Pictures of the predictions on the test nodes. They reuse the test pass."""

from typing import Any

from lightning import Callback, Trainer
from torch import Tensor

from graph_reg.callbacks.pictures.saving import save_picture
from graph_reg.figures.runs import plot_calibration, plot_confusion, plot_homophily
from graph_reg.metrics import CALIBRATION_BINS, calibration_error, confusion_matrix, node_homophily


class PredictionPicture(Callback):
    """Calls `draw` with the test nodes' class probabilities."""

    def draw(self, trainer: Trainer, data: Any, probabilities: Tensor) -> None:
        raise NotImplementedError

    def on_test_batch_end(
        self,
        trainer: Trainer,
        module: Any,
        outputs: Any,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        data = trainer.datamodule  # type: ignore[attr-defined]
        self.draw(trainer, data, outputs.cpu()[data.test_labels.nodes].float().softmax(dim=1))


class ConfusionMatrix(PredictionPicture):
    """Draws the confusion matrix."""

    def draw(self, trainer: Trainer, data: Any, probabilities: Tensor) -> None:
        counts = confusion_matrix(
            probabilities.argmax(1), data.test_labels.classes, data.num_classes
        )
        save_picture(trainer, "confusion", plot_confusion(counts.numpy(), data.class_names))


class Calibration(PredictionPicture):
    """Draws accuracy against the model's own confidence."""

    def draw(self, trainer: Trainer, data: Any, probabilities: Tensor) -> None:
        classes = data.test_labels.classes
        confidence, predictions = probabilities.max(dim=1)
        correct, error = predictions == classes, calibration_error(probabilities, classes)
        figure = plot_calibration(confidence.numpy(), correct.numpy(), error, CALIBRATION_BINS)
        save_picture(trainer, "calibration", figure)


class HomophilyAccuracy(PredictionPicture):
    """Draws the accuracy on nodes whose homophily is below, and not below, the graph's mean."""

    def draw(self, trainer: Trainer, data: Any, probabilities: Tensor) -> None:
        ratios = node_homophily(data.graph, data.labels)
        threshold, own = float(ratios.nanmean()), ratios[data.test_labels.nodes]
        correct = probabilities.argmax(dim=1) == data.test_labels.classes
        masks = {"low homophily": own < threshold, "high homophily": own >= threshold}
        groups = {name: correct[mask].numpy() for name, mask in masks.items() if mask.any()}
        if groups:
            save_picture(trainer, "homophily", plot_homophily(groups, threshold))
