"""An optimizer or a scheduler from the settings, in place of the method's own."""

import warnings
from functools import partial
from typing import Any

from lightning.pytorch.cli import LightningCLI, instantiate_class
from torch.optim import Optimizer

from graph_reg.core.errors import GraphRegError
from graph_reg.harness.method import Method


def use_optimization(method: Method, optimization: dict[str, Any]) -> None:
    """Take `optimizer` and `lr_scheduler`, each a `class_path` with its `init_args`.

    LightningCLI would build them at once, when the method has no layers yet.
    """
    if not optimization:
        return
    if not hasattr(method, "parameter_groups"):
        given = " and ".join(optimization)
        raise GraphRegError(f"{type(method).__name__} has no weights to optimize; remove {given}.")
    method.optimization = optimization
    if "optimizer" in optimization:
        arguments = optimization["optimizer"]["init_args"]
        for name in ("lr", "weight_decay"):
            value, own = arguments.get(name, 0.0), method.hparams[name]
            if value != own and method.is_given(name):
                message = f"The optimizer's {name}, {value}, replaces the model's, {own}."
                warnings.warn(message, stacklevel=1)
            method.hparams[name] = value
            setattr(method, name, value)
    method.configure_optimizers = partial(_configure, method)  # type: ignore[method-assign]


def _configure(method: Method) -> Any:
    named = method.optimization
    try:
        if "optimizer" in named:
            groups = method.parameter_groups()  # type: ignore[operator]
            optimizer = instantiate_class(groups, named["optimizer"])
        else:
            optimizer = type(method).configure_optimizers(method)
        if "lr_scheduler" not in named:
            return optimizer
        if not isinstance(optimizer, Optimizer):
            raise ValueError("the method has a schedule of its own; name an optimizer too")
        scheduler = instantiate_class(optimizer, named["lr_scheduler"])
    except (TypeError, ValueError) as error:
        raise GraphRegError(f"Cannot use {' and '.join(named)}: {error}.") from error
    return LightningCLI.configure_optimizers(method, optimizer, scheduler)
