"""Refusing, before any training, a Trainer, data or a backbone that a method cannot work with."""

from typing import Any

from lightning import Trainer

from graph_reg.backbones import Backbone
from graph_reg.backbones.trial import hears_edges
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


def check_batches(method: Any, batch_size: int | None) -> None:
    if method.needs_whole_graph and batch_size is not None:
        raise GraphRegError(
            f"{method.__name__} needs the whole graph in every step; leave batch_size unset, or "
            "choose a method such as NASA."
        )


def check_edges(method: type, backbone: Backbone, num_features: int) -> None:
    if not hears_edges(backbone, num_features):
        raise GraphRegError(
            f"{method.__name__} works on edges, and this backbone gives no gradient for edge "
            "weights; use a message-passing one, such as GCN."
        )
