"""Refusing a graph that is too large for one pass, before the system kills the process."""

from pathlib import Path

import psutil
import torch

from graph_reg.backbones import Backbone, PyGBackbone
from graph_reg.core.errors import GraphRegError
from graph_reg.graph import Features, Graph

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
# Bytes that a supervised step needs at its peak, beyond the graph itself.
_PER_EDGE = 24
PER_FEATURE = 20
_PER_HIDDEN_UNIT = 28


def step_bytes(features: Features, graph: Graph, units: int, backbone: Backbone) -> int:
    """Roughly what a supervised pass needs, with `units` hidden and output units for each node."""
    is_pyg = isinstance(backbone, PyGBackbone)
    is_densified = is_pyg and not backbone.stays_sparse
    stored = features.shape[0] * features.shape[1] if is_densified else features.stored
    # PyG's layers also make a message for each edge.
    hidden = (graph.num_nodes + is_pyg * len(graph.pattern) // 4) * units
    return _PER_EDGE * len(graph.pattern) + PER_FEATURE * stored + _PER_HIDDEN_UNIT * hidden


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    free = psutil.virtual_memory().available
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else "max"
    return free if limit == "max" else min(free, int(limit) - psutil.Process().memory_info().rss)


def check_fits(needed: float, num_nodes: int, device: torch.device, has_batches: bool) -> None:
    free = free_bytes(device)
    if needed > free:
        size = max(1000, min(100_000, int(num_nodes * free / needed / 4) // 1000 * 1000))
        remedy = "train" if has_batches else "choose a method such as NASA, and train"
        raise GraphRegError(
            f"A pass over the whole graph needs about {needed / 1e9:.1f} GB, and {free / 1e9:.1f} "
            f"GB are free; {remedy} on parts of it with --data.batch_size {size}."
        )
