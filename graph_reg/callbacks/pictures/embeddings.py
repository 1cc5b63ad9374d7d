"""A map of the learned representations."""

from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer

from graph_reg.callbacks.lookup import data_of, method_of
from graph_reg.callbacks.pictures.saving import save_picture
from graph_reg.callbacks.plots import plot_embeddings
from graph_reg.core.errors import check_range
from graph_reg.graph import EvaluationBatch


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
        self,
        trainer: Trainer,
        module: LightningModule,
        outputs: Any,
        batch: EvaluationBatch,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        # Imported here because it is slow, and only this picture needs it.
        from sklearn.manifold import TSNE

        method, data = method_of(trainer), data_of(trainer)
        generator = torch.Generator().manual_seed(0)
        nodes = torch.randperm(batch.graph.num_nodes, generator=generator)[: self.max_nodes]
        embeddings = method.evaluate(batch, nodes.to(module.device), embed=True).cpu()
        with torch.inference_mode(False):  # S-Mixup needs gradients to wire its nodes.
            samples = data.train_dataloader() if len(data.train_labels) else ()
            drawn = (method.augmented_embeddings(sample.to(module.device)) for sample in samples)
            name, extra = next(drawn, None) or ("", embeddings[:0])
        extra = extra.detach().cpu()[torch.randperm(len(extra), generator=generator)]
        points = torch.cat([embeddings, extra[: self.max_nodes // 10]]).float().numpy()
        tsne = TSNE(perplexity=min(30, len(points) - 1), init="random", random_state=0)
        classes = data.labels[nodes].numpy()
        figure = plot_embeddings(tsne.fit_transform(points), classes, data.class_names, name)
        save_picture(trainer, "embeddings", figure)
