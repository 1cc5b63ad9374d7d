"""Refusing, before any training, what a Trainer can be set to and a method cannot do."""

from typing import Any

from lightning import Trainer

from graph_reg.data import NodeDataModule
from graph_reg.errors import GraphRegError


def check(trainer: Trainer, data: Any) -> None:
    if not isinstance(data, NodeDataModule):
        raise GraphRegError(
            "Layer sizes come from the data; pass a GraphDataModule or a TableDataModule."
        )
    if trainer.world_size > 1 and data.batch_size is None:
        raise GraphRegError(
            "Each device would repeat the whole graph; set devices to 1, or set the data's "
            "batch_size."
        )
    if getattr(trainer.strategy, "_start_method", "popen") != "popen":
        raise GraphRegError("Spawned workers cannot hand their layers back; set strategy to ddp.")
    if trainer.precision != "32-true":
        raise GraphRegError(f"precision {trainer.precision} is not supported; use 32-true.")
