"""What a subclass keeps in plain attributes while it trains, so that a resumed run has it too."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from graph_reg.callbacks.protocol import Module
from graph_reg.graph import Labels

_CONTAINERS = {kind.__name__: kind for kind in (list, tuple, set)}


class OwnState:
    """The attributes that hold tensors, and the others that have changed since this was made.

    Settings are thus left out, and a resumed run may have other ones.
    """

    def __init__(self, module: Module) -> None:
        self._module = module
        self._at_start = dict(module.own_attributes())
        self._packed_at_start = self._packed()

    def state(self) -> dict[str, Any]:
        """As tensors and plain values. `lost` names the new objects of other kinds."""
        packed = self._packed()
        values = {
            name: value
            for name, value in packed.items()
            if _holds_tensors(value) or value != self._packed_at_start.get(name)
        }
        lost = [
            name
            for name, value in self._module.own_attributes().items()
            if name not in packed
            and (name in self._packed_at_start or value is not self._at_start.get(name))
        ]
        return {"values": values, "lost": lost}

    def _packed(self) -> dict[str, Any]:
        packed = {}
        for name, value in self._module.own_attributes().items():
            try:
                packed[name] = _pack(value, self._module.device)
            except TypeError:
                continue
        return packed


def restore(module: Module, state: Mapping[str, Any], changed: Collection[str]) -> None:
    """Give the module a `state`, but for the settings that the user has `changed`."""
    for name, value in state["values"].items():
        if name not in changed:
            setattr(module, name, _unpack(value, module.device))
    if state["lost"]:
        warnings.warn(
            f"A checkpoint cannot hold {type(module).__name__}.{state['lost'][0]}, so it starts "
            "anew; to resume exactly, keep it as tensors, Labels or plain values.",
            stacklevel=1,
        )


def _pack(value: Any, device: torch.device) -> tuple[str, Any]:
    """Its kind, and its content as a weights-only checkpoint takes it."""
    if isinstance(value, Tensor):
        return "tensor" if value.device == device else "host tensor", value.detach()
    if isinstance(value, np.ndarray | np.generic):
        return "array", torch.from_numpy(np.array(value))
    if isinstance(value, Labels):
        return "labels", _pack(vars(value), device)
    if type(value) is dict:
        return "dict", [_pack(item, device) for item in value.items()]
    if type(value) in _CONTAINERS.values():
        return type(value).__name__, [_pack(item, device) for item in value]
    if value is None or type(value) in (bool, int, float, str):
        return "plain", value
    raise TypeError(type(value))


def _unpack(packed: tuple[str, Any], device: torch.device) -> Any:
    kind, content = packed
    if kind == "tensor":
        return content.to(device)
    if kind == "array":
        return content.numpy()[()]
    if kind == "labels":
        return Labels(**_unpack(content, device))
    if kind == "dict" or kind in _CONTAINERS:
        return _CONTAINERS.get(kind, dict)(_unpack(item, device) for item in content)
    return content


def _holds_tensors(packed: Any) -> bool:
    if isinstance(packed, list | tuple):
        return any(map(_holds_tensors, packed))
    return isinstance(packed, Tensor)
