"""Fitting a method to its data and its Trainer, before a stage begins."""

from typing import TYPE_CHECKING

import torch
from lightning import Callback
from lightning.pytorch.utilities.model_helpers import is_overridden
from torch.nn.parameter import is_lazy

from graph_reg.backbones.base import evaluating
from graph_reg.callbacks import BestEpoch
from graph_reg.callbacks.lookup import callbacks_of, data_of
from graph_reg.callbacks.overhead import skip_idle_hooks
from graph_reg.core.errors import GraphRegError
from graph_reg.harness import classes, memory
from graph_reg.harness.trainer_checks import check_batches, check_trainer
from graph_reg.metrics.scores import CHEAP_SCORES

if TYPE_CHECKING:
    from graph_reg.harness.method import Method


def before_callbacks(method: "Method") -> None:
    """Create the weights before any callback's `setup`, where weight averaging copies them."""
    trainer = method.trainer
    check_trainer(trainer)
    data = data_of(trainer)
    check_batches(method, data.batch_size)
    # Data that must be prepared first cannot be loaded yet.
    if trainer.state.fn == "fit" and not is_overridden("prepare_data", data):
        data.setup("fit")
        method.adapt_to(data)
        lazy = next(filter(is_lazy, method.parameters()), None)
        if lazy is not None:
            batch = next(iter(data.train_dataloader())).to(lazy.device)
            with torch.no_grad(), evaluating(method):
                method(batch.features, batch.graph)


def prepare(method: "Method", stage: str) -> None:
    trainer, data = method.trainer, data_of(method.trainer)
    if not callbacks_of(trainer, BestEpoch):
        raise GraphRegError(
            f"{type(method).__name__}.configure_callbacks leaves out the callbacks that choose and "
            "store the best epoch; return [*super().configure_callbacks(), ...]."
        )
    method.remember.clear()
    method.narrowed.clear()
    if stage != "fit" and method.data_state:
        data.restore(method.data_state, stage)
    # Otherwise a checkpoint, which is yet to be loaded, may decide the features and the classes.
    if data.is_loaded and (stage == "fit" or method.sizes):
        method.adapt_to(data)
    if stage == "fit" or (stage == "validate" and data.is_loaded):
        labels, names = data.train_labels.classes, data.class_names
        data.weigh_classes(classes.class_weights(method.class_weight, labels, names))
    if stage == "fit":
        method.seed = trainer.strategy.broadcast(method.seed)
        method.data_state = data.fitted_state()
        _prepare_scores(method)
        skip_idle_hooks(trainer)
        if data.batch_size is None:
            device, nodes = trainer.strategy.root_device, data.graph.num_nodes
            memory.check_fits(method.step_bytes(data), nodes, device, not method.needs_whole_graph)


def _prepare_scores(method: "Method") -> None:
    data, cheap = data_of(method.trainer), [f"val/{name}" for name in CHEAP_SCORES]
    if method.monitor not in (cheap if len(data.val_labels) else ["val/loss"]):
        classes.check_monitor(method.monitor, data)
    watchers = [method, *callbacks_of(method.trainer, Callback)]
    watched = {str(getattr(each, "monitor", None)) for each in watchers}
    watched.add(method.optimization.get("lr_scheduler", {}).get("init_args", {}).get("monitor", ""))
    method.scores_each_class = any(name.startswith("val/") for name in watched - set(cheap))
