"""Choosing between a GPU and the CPU, and keeping a run on the CPU away from CUDA."""

import warnings
from functools import cache

import torch

from graph_reg.core.errors import GraphRegError

_cuda_is_available = torch.cuda.is_available


def usable_device(given: str | torch.device = "auto", index: int = 0) -> torch.device:
    """The device of that name. `auto` is the GPU at `index` if torch can use it, or else the CPU.

    It is never Apple's GPU, on which the sparse path has not run.
    """
    if given == "auto":
        is_usable = torch.cuda.device_count() > 0 and _may_choose(index)
        return torch.device("cuda", index) if is_usable else torch.device("cpu")
    try:
        device = torch.device("cuda" if given == "gpu" else given)
    except (RuntimeError, TypeError) as error:
        raise GraphRegError(f"device is {given!r}; give auto, cpu, cuda or cuda:1.") from error
    if device.type != "cuda":
        return device
    index = index if device.index is None else device.index
    if problem := _problem(index):
        raise GraphRegError(f"torch cannot use GPU {index} ({problem}); choose cpu.")
    return torch.device("cuda", index)


@cache
def _may_choose(index: int) -> bool:
    if problem := _problem(index):
        warnings.warn(f"Using the CPU, as torch cannot use the GPU ({problem}).", stacklevel=1)
    return not problem


def _problem(index: int) -> str | None:
    """A card may be listed, and yet be too old for this torch, or have too old a driver."""
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device=torch.device("cuda", index)).item()
    except (AssertionError, RuntimeError) as error:
        return str(error).strip().partition("\n")[0].partition(". ")[0]
    return None


def hide_cuda() -> bool:
    """Lightning's fit loop and torch's optimizers start CUDA wherever they find it available.

    If this returns True, they do not find it until `show_cuda`.
    """
    if torch.cuda.is_initialized() or torch.cuda.is_available is _never:
        return False
    global _cuda_is_available
    _cuda_is_available, torch.cuda.is_available = torch.cuda.is_available, _never
    return True


def show_cuda() -> None:
    torch.cuda.is_available = _cuda_is_available


def _never() -> bool:
    return False
