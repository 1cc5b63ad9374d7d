"""Settings that name classes: their weights, and a monitor of one class's score."""

from collections.abc import Mapping
from typing import Any, Literal

import torch
from torch import Tensor

from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.data import NodeDataModule
from graph_reg.metrics.scores import class_scores, title_of
from graph_reg.tables.table import listing

ClassWeight = Literal["balanced"] | dict[Any, float] | None


def check_class_weight(setting: ClassWeight) -> ClassWeight:
    if isinstance(setting, Mapping):
        for name, weight in setting.items():
            check_range(f"The class_weight of {name}", weight, 0, ends="()")
    elif setting not in (None, "balanced"):
        raise GraphRegError(f"class_weight is {setting!r}; give balanced, or {{class: weight}}.")
    return setting


def class_weights(setting: ClassWeight, classes: Tensor, names: list[str]) -> Tensor | None:
    """A weight for each class, given the `classes` of the training labels."""
    if setting is None:
        return None
    if setting == "balanced":
        return len(classes) / len(names) / classes.bincount(minlength=len(names)).clamp(min=1)
    weights = {str(name): float(weight) for name, weight in setting.items()}
    for unknown in weights.keys() - set(names):
        raise GraphRegError(f"class_weight names {unknown!r}; choose among {listing(names)}.")
    return torch.tensor([weights.get(name, 1.0) for name in names])


def check_monitor_name(monitor: str, setting: str = "monitor") -> str:
    if not monitor.startswith("val/"):
        raise GraphRegError(
            f"{setting} is {monitor!r}; choose a validation score, such as val/acc."
        )
    if monitor != "val/loss":
        title_of(monitor.removeprefix("val/"), f"The score in {setting}")
    return monitor


def check_monitor(monitor: str, data: NodeDataModule) -> None:
    """The validation labels must define the score."""
    classes = data.val_labels.classes
    if len(classes) == 0:
        raise GraphRegError(f"monitor is {monitor}, and no label validates; remove the monitor.")
    logits = torch.zeros(len(classes), data.num_classes)
    if monitor not in class_scores("val", logits, classes, data.class_names):
        present = [data.class_names[number] for number in classes.unique()]
        raise GraphRegError(
            f"monitor is {monitor}, which validation labels of the classes {listing(present)} do "
            "not define; choose another, or validate on more labels."
        )
