"""Callbacks that draw, to TensorBoard and to PNG files. None of them changes what is trained."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import Callback, Trainer
from lightning.pytorch.loggers import TensorBoardLogger
from matplotlib.figure import Figure
from PIL import Image
from torch import Tensor

from graph_reg.backbones.base import edge_gradients, evaluating
from graph_reg.callbacks.keeper import STATE_KEY, run_folder, run_of
from graph_reg.callbacks.plots import (
    plot_calibration,
    plot_confusion,
    plot_edge_gradients,
    plot_embeddings,
    plot_homophily,
    plot_losses,
)
from graph_reg.callbacks.protocol import Module, data_of
from graph_reg.callbacks.record import History, RunRecord
from graph_reg.core.checkpoint import header, read_checkpoint
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.core.figures import file_content
from graph_reg.core.files import write_atomically
from graph_reg.data import NodeDataModule
from graph_reg.graph import Batch, EvaluationBatch
from graph_reg.metrics import confusion_matrix, node_homophily
from graph_reg.metrics.calibration import BINS, calibration_error


def save_picture(trainer: Trainer, name: str, figure: Figure) -> None:
    """Write `figures/<name>.png` in the run's folder, and show it in TensorBoard."""
    if not trainer.is_global_zero:
        return
    folder = run_folder(trainer)
    if (
        not trainer.loggers
        and trainer.ckpt_path
        and Path(trainer.ckpt_path).parent.name == "checkpoints"
    ):
        folder = Path(trainer.ckpt_path).parents[1]
    content = file_content(figure)
    write_atomically(folder / "figures" / f"{name}.png", content)
    for logger in trainer.loggers:
        if isinstance(logger, TensorBoardLogger):
            pixels = np.array(Image.open(io.BytesIO(content)).convert("RGB"))
            logger.experiment.add_image(f"figures/{name}", pixels, dataformats="HWC")
            logger.save()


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
            checkpoint = read_checkpoint(Path(folder, "checkpoints", "last.ckpt"))
            name, other = header(checkpoint)["model_class"].rpartition(".")[2], RunRecord()
            other.load_state(checkpoint["callbacks"][STATE_KEY])
            self._others.append((name, other.history))

    def on_fit_end(self, trainer: Trainer, module: Module) -> None:
        runs = [*self._others, (type(module).__name__, run_of(trainer).history)]
        curves = [(name, h.curve("train/loss"), h.curve("val/loss")) for name, h in runs]
        if all(val for _, _, val in curves):
            save_picture(trainer, "loss_curves", plot_losses(curves))


class PredictionPicture(Callback):
    """Calls `draw` with the test nodes' uncalibrated logits, if the task is one of its `tasks`."""

    tasks: tuple[str, ...] = ("classes",)

    def draw(self, trainer: Trainer, module: Module, data: NodeDataModule, logits: Tensor) -> None:
        raise NotImplementedError

    def on_test_batch_end(self, trainer: Trainer, module: Module, outputs: Any, *_: Any) -> None:
        if data_of(trainer).task in self.tasks:
            self.draw(trainer, module, data_of(trainer), outputs.cpu())


class ConfusionMatrix(PredictionPicture):
    """Draws the confusion matrix.

    Example:
        >>> trainer = Trainer(callbacks=[ConfusionMatrix()])
    """

    def draw(self, trainer: Trainer, module: Module, data: NodeDataModule, logits: Tensor) -> None:
        predicted = module.calibration(logits).argmax(dim=1)
        counts = confusion_matrix(predicted, data.test_labels.classes, data.num_classes)
        save_picture(trainer, "confusion", plot_confusion(counts.numpy(), data.class_names))


class Calibration(PredictionPicture):
    """Draws accuracy against confidence, before and after calibration.

    Example:
        >>> trainer = Trainer(callbacks=[Calibration()])
    """

    def draw(self, trainer: Trainer, module: Module, data: NodeDataModule, logits: Tensor) -> None:
        classes = data.test_labels.classes
        versions = {}
        for name, version in ("raw", logits), ("calibrated", module.calibration(logits)):
            probabilities = version.softmax(dim=1)
            confidence, predicted = probabilities.max(dim=1)
            label = f"{name}: error {calibration_error(probabilities, classes):.1%}"
            versions[label] = confidence.numpy(), (predicted == classes).numpy()
        save_picture(trainer, "calibration", plot_calibration(versions, BINS))


class HomophilyAccuracy(PredictionPicture):
    """Draws the accuracy on nodes whose homophily is below, and not below, the graph's mean.

    Example:
        >>> trainer = Trainer(callbacks=[HomophilyAccuracy()])
    """

    def draw(self, trainer: Trainer, module: Module, data: NodeDataModule, logits: Tensor) -> None:
        ratios = node_homophily(data.graph, data.labels)
        threshold, own = float(ratios.nanmean()), ratios[data.test_labels.nodes]
        correct = module.calibration(logits).argmax(dim=1) == data.test_labels.classes
        masks = {"low homophily": own < threshold, "high homophily": own >= threshold}
        groups = {name: correct[mask].numpy() for name, mask in masks.items() if mask.any()}
        if groups:
            save_picture(trainer, "homophily", plot_homophily(groups, threshold))


def _with_classes(picture: Callback, trainer: Trainer) -> NodeDataModule:
    data = data_of(trainer)
    if data.task != "classes":
        raise GraphRegError(
            f"{type(picture).__name__} draws classes, and the task is {data.task}; remove it."
        )
    return data


class Embeddings(Callback):
    """Draws a t-SNE of the embeddings during `test`, with augmented or mixed nodes marked.

    Args:
        max_nodes: Larger graphs are sampled. A tenth as many augmented nodes are added.

    Example:
        >>> trainer = Trainer(callbacks=[Embeddings(max_nodes=500)])
    """

    def __init__(self, max_nodes: int = 3000) -> None:
        self.max_nodes = check_range("max_nodes", max_nodes, 10)

    def on_test_batch_end(
        self, trainer: Trainer, module: Module, outputs: Any, batch: EvaluationBatch, *_: Any
    ) -> None:
        # Imported here because it is slow, and only this picture needs it.
        from sklearn.manifold import TSNE

        data = _with_classes(self, trainer)
        generator = torch.Generator().manual_seed(0)
        nodes = torch.randperm(batch.graph.num_nodes, generator=generator)[: self.max_nodes]
        embeddings = module.evaluate(batch, nodes.to(module.device), embed=True).cpu()
        name, extra = "", embeddings[:0]
        if hasattr(module, "augmented_embeddings") and len(data.train_labels):
            with torch.inference_mode(False):  # S-Mixup needs gradients to wire its nodes.
                sample = next(iter(data.train_dataloader())).to(module.device)
                name, extra = module.augmented_embeddings(sample)
        extra = extra.detach().cpu()[torch.randperm(len(extra), generator=generator)]
        points = torch.cat([embeddings, extra[: self.max_nodes // 10]]).float().numpy()
        tsne = TSNE(perplexity=min(30, len(points) - 1), init="random", random_state=0)
        classes = data.labels[nodes].numpy()
        figure = plot_embeddings(tsne.fit_transform(points), classes, data.class_names, name)
        save_picture(trainer, "embeddings", figure)


def edge_groups(batch: Batch, labels: Tensor) -> dict[str, dict[str, Tensor]]:
    """Masks over the graph's entries: by distance to the training labels, and by homophily."""
    graph = batch.graph
    targets, sources = graph.pattern.rows, graph.pattern.columns
    labelled = torch.zeros(graph.num_nodes, 1, device=graph.device)
    labelled[batch.train.nodes] = 1
    direct, within_a_hop = (
        (reached[targets, 0] + reached[sources, 0] > 0) & graph.is_edge
        for reached in (labelled, graph.adjacency.T @ labelled)
    )
    known = (labels[targets] >= 0) & (labels[sources] >= 0) & graph.is_edge
    same = labels[targets] == labels[sources]
    return {
        "By distance to the labels": {
            "at a labelled node": direct,
            "one hop away": within_a_hop & ~direct,
            "farther": graph.is_edge & ~within_a_hop,
        },
        "By homophily": {"same class": known & same, "different classes": known & ~same},
    }


class EdgeGradients(Callback):
    """Draws how the gradient of the training loss in the edge weights develops during `fit`.

    Args:
        every_n_epochs: How often it spends an extra forward and backward pass.

    Example:
        >>> trainer = Trainer(callbacks=[EdgeGradients(every_n_epochs=10)])
    """

    def __init__(self, every_n_epochs: int = 5) -> None:
        self.every_n_epochs = check_range("every_n_epochs", every_n_epochs, 1)
        self.panels: dict[str, dict[str, dict[int, float]]] = {}

    def on_train_batch_end(
        self, trainer: Trainer, module: Module, outputs: Any, batch: Batch, batch_idx: int
    ) -> None:
        if batch_idx or trainer.current_epoch % self.every_n_epochs:
            return
        with evaluating(trainer.lightning_module):
            gradients = edge_gradients(module.network(batch.train), batch)[1]
        if gradients is None:
            raise GraphRegError("This model gives no edge gradients; remove EdgeGradients.")
        labels = _with_classes(self, trainer).labels.to(module.device)
        labels = labels if batch.nodes is None else labels[batch.nodes]
        for title, groups in edge_groups(batch, labels).items():
            curves = self.panels.setdefault(title, {})
            for name, mask in groups.items():
                if mask.any():
                    mean = float(gradients[mask].abs().mean())
                    curves.setdefault(name, {})[trainer.current_epoch] = mean

    def on_fit_end(self, trainer: Trainer, module: Module) -> None:
        if self.panels:
            save_picture(trainer, "edge_gradients", plot_edge_gradients(self.panels))

    def state_dict(self) -> dict[str, Any]:
        return {"panels": self.panels}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.panels = state_dict["panels"]
