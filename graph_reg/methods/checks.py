"""Refusing, before any training, a Trainer, data or a backbone that a method cannot work with."""

import multiprocessing
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch
from lightning import Callback, Trainer
from torch import Tensor
from torch.nn.parameter import is_lazy

from graph_reg.backbones import Backbone, PyGBackbone
from graph_reg.callbacks.folder import base_folder
from graph_reg.callbacks.keeper import RunKeeper
from graph_reg.callbacks.protocol import callbacks_of
from graph_reg.core.errors import GraphRegError
from graph_reg.core.memory import free_bytes
from graph_reg.data import NodeDataModule
from graph_reg.graph import HOST, Batch, Features, Graph, conversion
from graph_reg.metrics.scores import CHEAP_SCORES, class_scores
from graph_reg.tables.table import listing

# Bytes that a supervised step needs at its peak, beyond the graph itself.
BYTES_PER_FEATURE = 20
_BYTES_PER_EDGE = 24
_BYTES_PER_HIDDEN_UNIT = 28
_CHEAP_MONITORS = {f"val/{name}" for name in CHEAP_SCORES}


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


def check_callbacks(method: str, trainer: Trainer) -> None:
    if not callbacks_of(trainer, RunKeeper):
        raise GraphRegError(
            f"{method}.configure_callbacks leaves out the callbacks that choose and store the best "
            "epoch; return [*super().configure_callbacks(), ...]."
        )


def check_batch_size(method: str, needs_whole_graph: bool, batch_size: int | None) -> None:
    if needs_whole_graph and batch_size is not None:
        raise GraphRegError(
            f"{method} needs the whole graph in every step; leave batch_size unset, or choose a "
            "method such as NASA."
        )


def check_monitor(monitor: str, data: NodeDataModule) -> None:
    """The validation labels must define the score, unless it is the default."""
    classes = data.val_labels.classes
    if len(classes) == 0 and monitor != "val/loss":
        raise GraphRegError(f"monitor is {monitor}, and no label validates; remove the monitor.")
    if monitor in _CHEAP_MONITORS:
        return
    logits = torch.zeros(len(classes), data.num_classes)
    if monitor not in class_scores("val", logits, classes, data.class_names):
        present = [data.class_names[number] for number in classes.unique()]
        raise GraphRegError(
            f"monitor is {monitor}, which validation labels of the classes {listing(present)} do "
            "not define; choose another, or validate on more labels."
        )


def watches_a_class_score(trainer: Trainer, optimization: dict[str, Any]) -> bool:
    """Whether something monitors one of the `class_scores`, so that every epoch needs them."""
    watchers = [trainer.lightning_module, *callbacks_of(trainer, Callback)]
    watched = {str(getattr(each, "monitor", None)) for each in watchers}
    watched.add(optimization.get("lr_scheduler", {}).get("init_args", {}).get("monitor", ""))
    return any(name.startswith("val/") for name in watched - _CHEAP_MONITORS)


def check_weights(saved: Mapping[str, Tensor], own: Mapping[str, Tensor]) -> None:
    fits = saved.keys() == own.keys() and all(
        is_lazy(weight) or weight.shape == saved[name].shape for name, weight in own.items()
    )
    if not fits:
        raise GraphRegError(
            "The checkpoint's weights do not fit this model; use its run's layer settings, and "
            "if its backbone was a built model, pass one as backbone=... again."
        )


def pass_bytes(features: Features, graph: Graph, units: int, backbone: Backbone) -> int:
    """Roughly what a supervised pass needs, with `units` hidden and output units for each node."""
    stored, rows, edges = features.stored, graph.num_nodes, len(graph.pattern)
    if isinstance(backbone, PyGBackbone):
        stored = stored if backbone.stays_sparse else features.shape[0] * features.shape[1]
        rows += edges // 4  # PyG's layers also make a message for each edge.
    of_inputs = _BYTES_PER_EDGE * edges + BYTES_PER_FEATURE * stored
    return of_inputs + _BYTES_PER_HIDDEN_UNIT * rows * units


def check_memory(needed: float, num_nodes: int, device: torch.device, has_batches: bool) -> None:
    free = free_bytes(device)
    if needed > free:
        size = max(1000, min(100_000, int(num_nodes * free / needed / 4) // 1000 * 1000))
        remedy = "train" if has_batches else "choose a method such as NASA, and train"
        raise GraphRegError(
            f"A pass over the whole graph needs about {needed / 1e9:.1f} GB, and {free / 1e9:.1f} "
            f"GB are free; {remedy} on parts of it with --data.batch_size {size}."
        )


def check_outputs(network: Backbone, batch: Batch, num_classes: int) -> None:
    """It must give logits and, if the batch is a sampled one, be able to do so in chunks."""
    logits, wanted = network(batch.features, batch.graph), (batch.graph.num_nodes, num_classes)
    found = tuple(logits.shape) if isinstance(logits, Tensor) else f"a {type(logits).__name__}"
    if found != wanted:
        raise GraphRegError(
            f"The backbone gives {found} for {wanted[0]} nodes and {num_classes} classes; make it "
            f"return one tensor of logits, with out_channels={num_classes}."
        )
    if batch.nodes is not None:
        host = batch.to(HOST)
        network.in_chunks(host.features, host.graph, host.train.nodes[:1], len(batch.nodes))


def check_edge_use(
    method: str, backbone: Backbone, features: Features, graph: Graph, needs_edges: bool
) -> None:
    """It must use the edges in training if the method needs that, and should use their features."""
    attributes = graph.edge_features
    # One column may be the weights, which every backbone takes.
    if attributes and attributes.rows.shape[1] == 1 and graph.weights is not None:
        attributes = None if conversion.as_weights(attributes.rows) is not None else attributes
    if not needs_edges and attributes is None:
        return
    weights = graph.adjacency.values.clone().requires_grad_()
    rows = (attributes.rows if attributes else weights).detach().requires_grad_()
    watched = replace(attributes, rows=rows) if attributes else graph.edge_features
    buffers = {buffer: buffer.clone() for buffer in backbone.buffers()}
    logits = backbone(features, Graph(graph.pattern, weights, watched))
    of_weights, of_rows = torch.autograd.grad(logits.sum(), [weights, rows], allow_unused=True)
    for buffer, before in buffers.items():  # Batch norm must not learn from this pass.
        buffer.copy_(before)
    if needs_edges and of_weights is None:
        raise GraphRegError(
            f"{method} works on edges, and this backbone gives no gradient for edge weights in "
            "training; use a message-passing one, such as GCN."
        )
    if attributes and of_rows is None:
        width = rows.shape[1]
        warnings.warn(
            f"edge_attr is unused: the backbone takes no edge features. To use its {width} "
            f"column(s), set backbone to GAT and backbone_args to {{edge_dim: {width}}}.",
            stacklevel=1,
        )
