"""Refusing, before any training, a Trainer or data that a method cannot work with."""

import multiprocessing
from typing import TYPE_CHECKING

from lightning import Trainer

from graph_reg.callbacks.folder import base_folder
from graph_reg.core.errors import GraphRegError
from graph_reg.data import NodeDataModule

if TYPE_CHECKING:
    from graph_reg.harness.method import Method


def check_trainer(trainer: Trainer) -> None:
    data = getattr(trainer, "datamodule", None)
    if not isinstance(data, NodeDataModule):
        raise GraphRegError(
            "The Trainer needs a GraphDataModule or a TableDataModule; wrap a PyG graph as "
            "GraphDataModule(dataset=data)."
        )
    if trainer.world_size > 1 and data.batch_size is None:
        raise GraphRegError(
            "Each device would repeat the whole graph; set devices to 1, or set the data's "
            "batch_size."
        )
    if trainer.strategy.launcher is not None and multiprocessing.parent_process() is not None:
        raise GraphRegError("Spawned workers cannot hand their layers back; set strategy to ddp.")
    if trainer.precision != "32-true":
        raise GraphRegError(f"precision {trainer.precision} is not supported; use 32-true.")
    if trainer.state.fn == "fit":
        base_folder(trainer)  # It refuses a URL.


def check_batches(method: "Method", batch_size: int | None) -> None:
    if method.needs_whole_graph and batch_size is not None:
        raise GraphRegError(
            f"{type(method).__name__} needs the whole graph in every step; leave batch_size "
            "unset, or choose a method such as NASA."
        )
