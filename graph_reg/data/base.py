"""What a Trainer asks of a graph with labels: its loaders."""

from typing import Self

import torch
from lightning import LightningDataModule

from graph_reg.data.node_data import NodeData
from graph_reg.graph import Batch
from graph_reg.graph.loaders import SampledSubgraphs, WholeGraph


class NodeDataModule(NodeData, LightningDataModule):
    """One graph and one split of its labelled nodes. The attributes exist after `setup`."""

    hparams = LightningDataModule.hparams

    def __copy__(self) -> Self:
        """It shares the loaded graph, and has no Trainer."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), trainer=None)
        return other

    def train_dataloader(self) -> WholeGraph | SampledSubgraphs:
        whole = self.training_batch()
        if self.batch_size is None:
            return self._whole(whole)
        return SampledSubgraphs(
            whole, self.batch_size, self.trainer.world_size if self.trainer else 1
        )

    def val_dataloader(self) -> WholeGraph | list[WholeGraph]:
        if self.trainer and self.trainer.state.fn == "fit" and len(self.val_labels) == 0:
            return []
        return self._whole(self.evaluation_batch("val"))

    def test_dataloader(self) -> WholeGraph:
        return self._whole(self.evaluation_batch("test"))

    def predict_dataloader(self) -> WholeGraph:
        return self._whole(self.evaluation_batch())

    def _whole(self, batch: Batch) -> WholeGraph:
        # Moved once, so that the graph keeps its cached forms from epoch to epoch.
        if self.trainer:
            batch = self.transfer_batch_to_device(batch, self.trainer.strategy.root_device, 0)
        return WholeGraph(batch)

    def transfer_batch_to_device(
        self, batch: Batch, device: torch.device, dataloader_idx: int
    ) -> Batch:
        module = self.trainer and self.trainer.lightning_module
        return batch.to(getattr(module, "batch_device", device))
