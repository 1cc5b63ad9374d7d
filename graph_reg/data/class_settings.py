"""The settings that give each class a number: its weight in the loss, or its share of the nodes."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import torch
from torch import Tensor

from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.graph import Labels
from graph_reg.tables.table import listing

ClassWeight = Literal["balanced"] | dict[Any, float] | None
ClassShares = Literal["estimate"] | dict[Any, float] | None
# Shares that are rounded, as three times 0.33 are, still count as a whole.
_ROUNDING = 0.02


def check_class_weight(setting: ClassWeight) -> ClassWeight:
    if isinstance(setting, Mapping):
        for name, weight in setting.items():
            check_range(f"The class_weight of {name}", weight, 0, ends="()")
    elif setting not in (None, "balanced"):
        raise GraphRegError(f"class_weight is {setting!r}; give balanced, or {{class: weight}}.")
    return setting


def check_class_shares(setting: ClassShares, class_weight: ClassWeight = None) -> ClassShares:
    if isinstance(setting, Mapping):
        for name, share in setting.items():
            check_range(f"The share of {name} in class_shares", share, 0, 1, ends="()")
    elif setting not in (None, "estimate"):
        raise GraphRegError(f"class_shares is {setting!r}; give estimate, or {{class: share}}.")
    if setting is not None and class_weight is not None:
        raise GraphRegError("class_shares would undo what class_weight does; keep one of them.")
    return setting


def class_weights(setting: ClassWeight, labels: Labels, names: Sequence[str]) -> Tensor | None:
    """A weight for each class, for a model that trains on these labels."""
    if setting is None:
        return None
    if setting == "balanced":
        sizes = labels.classes.bincount(minlength=len(names)).clamp(min=1)
        return len(labels) / len(names) / sizes
    return torch.tensor(list(_by_name("class_weight", setting, names, 1.0).values()))


def class_shares(setting: ClassShares, names: Sequence[str]) -> dict[str, float]:
    """Each class's share, or NaN where the setting leaves it to be estimated."""
    given = setting if isinstance(setting, Mapping) else {}
    shares = _by_name("class_shares", given, names, math.nan)
    total = sum(given.values())
    if len(given) < len(names) and total < 1:
        return shares
    if len(given) == len(names) and abs(total - 1) <= _ROUNDING:
        return {name: share / total for name, share in shares.items()}
    raise GraphRegError(
        f"class_shares gives {len(given)} of {len(names)} classes a total of {total:g}; make all "
        "shares add up to 1, or leave a rest for the classes that you do not name."
    )


def _by_name(
    setting: str, given: Mapping[Any, float], names: Sequence[str], default: float
) -> dict[str, float]:
    values = {str(name): float(value) for name, value in given.items()}
    if unknown := [name for name in values if name not in names]:
        raise GraphRegError(f"{setting} names {unknown[0]!r}; choose among {listing(names)}.")
    return {name: values.get(name, default) for name in names}
