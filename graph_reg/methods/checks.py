"""Refusing, before any training, a Trainer, data or a backbone that a method cannot work with."""

import inspect
import multiprocessing
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import BatchSizeFinder, LearningRateFinder
from torch import Tensor
from torch.nn.parameter import is_lazy

from graph_reg.backbones import Backbone, PyGBackbone
from graph_reg.callbacks.folder import base_folder
from graph_reg.callbacks.keeper import RunKeeper
from graph_reg.callbacks.protocol import callbacks_of, data_of
from graph_reg.core.errors import GraphRegError
from graph_reg.core.memory import free_bytes
from graph_reg.core.settings import plain_settings
from graph_reg.data import NodeDataModule
from graph_reg.data.class_settings import ClassShares, class_shares
from graph_reg.graph import HOST, Batch, Features, Graph, conversion
from graph_reg.graph.fingerprint import Fingerprint
from graph_reg.metrics.scores import CHEAP_SCORES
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
    if trainer.lightning_module._compiler_ctx is not None:
        raise GraphRegError(
            "torch.compile cannot trace the sparse products of training; pass the module itself."
        )
    if callbacks_of(trainer, LearningRateFinder):
        raise GraphRegError(
            "lr_find is not supported: an epoch has too few steps for its sweep, and the rate that "
            "it suggests is far too low. Search lr with graph-reg tune, and use a new Trainer."
        )
    if callbacks_of(trainer, BatchSizeFinder):
        raise GraphRegError(
            "scale_batch_size is not supported; leave batch_size unset in a new Trainer, and fit "
            "names a size if the whole graph does not fit in memory."
        )
    if trainer.state.fn == "fit":
        base_folder(trainer)  # It refuses a URL.


def check_callbacks(method: str, trainer: Trainer) -> None:
    if not callbacks_of(trainer, RunKeeper):
        raise GraphRegError(
            f"{method}.configure_callbacks leaves out the callbacks that choose and store the best "
            "epoch; return [*super().configure_callbacks(), ...]."
        )


def check_parents(method: type) -> None:
    """Of several methods among its parents, none may lose its `losses` to another's."""
    owners = [cls for cls in method.__mro__ if "losses" in vars(cls)]
    mentioned: set[str] = set()
    for place, owner in enumerate(owners):
        names = inspect.unwrap(vars(owner)["losses"]).__code__.co_names
        mentioned.update(names)
        if "losses" in names:  # It calls on a parent's.
            continue
        for later in owners[place + 1 :]:
            is_meant = issubclass(owner, later) or vars(later).get("yields_losses")
            if not is_meant and later.__name__ not in mentioned:
                first, second = owner.__name__, later.__name__
                raise GraphRegError(
                    f"{method.__name__} would train as {first} alone, and leave out {second}; "
                    f"define its losses from {first}.losses(self, batch) and "
                    f"{second}.losses(self, batch)."
                )
        return


def check_protocol(method: Any, batch_size: int | None, inductive: bool) -> None:
    """A method that needs all nodes must get them."""
    name = type(method).__name__
    if method.needs_whole_graph and batch_size is not None:
        raise GraphRegError(
            f"{name} needs the whole graph in every step; leave batch_size unset, or choose a "
            "method such as NASA."
        )
    if inductive and (method.transductive or method.cross_validates):
        raise GraphRegError(
            f"{name} must train on the graph that it predicts on; leave inductive unset, or choose "
            "a method such as NASA."
        )


def check_task(method: Any, task: str) -> None:
    if task == "ranking" and task not in method.supported_tasks:
        raise GraphRegError(
            f"There is only one class, and {type(method).__name__} needs at least two classes; "
            "label nodes of another, or choose Auto, which ranks the other nodes."
        )
    if task not in method.supported_tasks:
        able = "Auto or Supervised" if task == "number" else "Auto, Supervised, NASA or DropEdge"
        raise GraphRegError(
            f"{type(method).__name__} predicts {' or '.join(method.supported_tasks)}, and the task "
            f"is {task}; choose {able}."
        )
    settings = {"class_weight": method.class_weight, "class_shares": method.assumed_shares}
    for name, value in settings.items():
        if value is not None and task != "classes":
            raise GraphRegError(f"{name} needs classes, and the task is {task}; leave it out.")


def check_own_graph(
    method: object, known_by: Fingerprint, features: Features, graph: Graph
) -> None:
    """A transductive method must get its own nodes, each in its place."""
    found = None
    if graph.num_nodes == known_by.num_nodes and not torch.compiler.is_exporting():
        found = known_by.labels_on(features.to(HOST), graph.to(HOST))
    if found is None:
        raise GraphRegError(
            f"{type(method).__name__} is bound to the nodes of its training graph; give it that "
            "graph, in the same order, or train it again."
        )


def check_monitor(monitor: str, data: NodeDataModule) -> None:
    """The validation labels must define the score, unless it is the default."""
    classes = data.val_labels.classes
    if len(classes) == 0 and monitor != "val/loss":
        raise GraphRegError(f"monitor is {monitor}, and no label validates; remove the monitor.")
    if monitor == "val/loss":
        return
    logits = torch.zeros(len(classes), data.num_classes)
    if monitor not in data.target.all_scores("val", logits, data.val_labels):
        labels = f"labels of the task {data.task}"
        if data.task == "classes":
            labels = (
                f"labels of the classes {listing([data.class_names[n] for n in classes.unique()])}"
            )
        raise GraphRegError(
            f"monitor is {monitor}, which validation {labels} do not define; choose another, or "
            "validate on more labels."
        )


def check_shares(setting: ClassShares, trainer: Trainer, cross_validates: bool) -> None:
    """It must suit the classes, and there must be held-out predictions to calibrate on."""
    if setting is None:
        return
    data = data_of(trainer)
    class_shares(setting, data.class_names)
    if not cross_validates and (len(data.val_labels) == 0 or trainer.limit_val_batches == 0):
        raise GraphRegError(
            "class_shares is fitted on the validation labels, and this run validates on none; hold "
            "some out, or use Auto."
        )


def check_same_shares(saved: Mapping[str, Any], own: Mapping[str, Any]) -> None:
    then = saved.get("class_shares")
    if plain_settings(own).get("class_shares") != then:
        raise GraphRegError(
            f"The checkpoint was calibrated with class_shares {then or 'unset'}; keep that, or "
            "train anew."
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


def check_outputs(
    network: Backbone, batch: Batch, num_classes: int, chunk_size: int | None
) -> None:
    """It must give logits and, with a `chunk_size`, be able to do so in chunks."""
    logits, wanted = network(batch.features, batch.graph), (batch.graph.num_nodes, num_classes)
    found = tuple(logits.shape) if isinstance(logits, Tensor) else f"a {type(logits).__name__}"
    if found != wanted:
        raise GraphRegError(
            f"The backbone gives {found} for {wanted[0]} nodes and {num_classes} classes; make it "
            f"return one tensor of logits, with out_channels={num_classes}."
        )
    if chunk_size is not None:
        host = batch.to(HOST)
        network.in_chunks(host.features, host.graph, host.train.nodes[:1], chunk_size)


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
