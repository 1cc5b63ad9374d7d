"""Reading a user's `Data` object or dataset, in the forms that PyG's users keep them."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data, Dataset

from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.data.splits import as_mask
from graph_reg.graph import Graph, conversion
from graph_reg.tables import tasks

MAX_CLASSES = 10_000
# What each part of a split is called. OGB says valid.
_PARTS = {"train": ("train",), "val": ("val", "valid"), "test": ("test",)}


def single_graph(source: Any) -> Data:
    """The one homogeneous graph that a dataset holds, or that `source` is."""
    if isinstance(source, Dataset):
        if len(source) != 1:
            raise GraphRegError(
                f"The dataset holds {len(source)} graphs; pass one of them, such as dataset[0]."
            )
        source = source[0]
    if not isinstance(source, Data):
        raise GraphRegError(
            f"dataset is a {type(source).__name__}; pass a PyG Data object or a dataset of one."
        )
    return source


def read_features(data: Data) -> Tensor:
    """`data.x`, dense or sparse, with a row for each node."""
    if data.x is None:
        raise GraphRegError("The graph has no node features; set data.x, with a row for each node.")
    return conversion.read_features(data.x)


def read_labels(data: Data, num_nodes: int, task: str | None) -> tuple[str, Tensor, Tensor | None]:
    """The task, each node's class id or stratum, and any tags or numbers.

    A `y` with several columns holds tags, and one with fractions a number.
    """
    y = None if data.y is None else torch.as_tensor(data.y).detach().cpu()
    if task is None and y is not None and y.dim() == 2 and y.shape[1] > 1:
        task = "tags"
    elif task is None and y is not None and y.is_floating_point() and (y.nan_to_num() % 1).any():
        task = "number"
    if task in (None, "classes"):
        return "classes", read_class_ids(data, num_nodes), None
    assert task is not None
    y = torch.full((num_nodes,), torch.nan) if y is None else y.to_dense().double()
    if len(y) != num_nodes or y.dim() > 2 or (task == "number" and y.numel() > num_nodes):
        wanted = "one number" if task == "number" else "a row of tags"
        raise GraphRegError(
            f"y has shape {tuple(y.shape)}; give each of the {num_nodes} nodes {wanted}."
        )
    values = y.double().view(num_nodes, -1)
    is_blank = values.isnan() | (values == -1) & (task == "tags")
    is_labelled, is_valid = ~is_blank.all(dim=1), values.isfinite()
    if task == "tags":
        check_range("The number of tags in y", values.shape[1], 1, tasks.MAX_TAGS)
        is_valid, values = (values == 0) | (values == 1), values == 1
    if len(bad := (is_labelled & ~is_valid.all(dim=1)).nonzero()):
        wanted = (
            "a finite number, or NaN" if task == "number" else "0 or 1 for each tag, or -1 for all"
        )
        raise GraphRegError(f"Node {int(bad[0])} has no valid label in y; give it {wanted}.")
    rules = tasks.LabelRules(task, tasks.cuts_of(task, values[is_labelled].numpy()))
    return task, torch.from_numpy(tasks.strata(rules, values.numpy(), is_labelled.numpy())), values


def read_class_ids(data: Data, num_nodes: int) -> Tensor:
    """`data.y` as one whole number for each node, with -1 for none."""
    if data.y is None:
        return torch.full((num_nodes,), -1)
    y = torch.as_tensor(data.y).detach().cpu()
    if y.shape not in ((num_nodes,), (num_nodes, 1)):
        raise GraphRegError(
            f"y has shape {tuple(y.shape)}; give each of the {num_nodes} nodes one class number."
        )
    y = y.flatten().nan_to_num(nan=-1) if y.is_floating_point() else y.flatten().long()
    bad = ((y != y.long()) | (y < -1)).nonzero()
    if len(bad):
        raise GraphRegError(
            f"Node {int(bad[0])} has the label {float(y[bad[0]]):g}; give each class a whole "
            "number from 0, with -1 for unlabelled nodes."
        )
    if len(y[y >= 0].unique()) > MAX_CLASSES:
        raise GraphRegError(f"y holds more than {MAX_CLASSES:,} classes; merge the rare ones.")
    return y.long()


def read_graph(data: Data, num_nodes: int, use_edge_attr: bool = True) -> Graph:
    """The edges of `edge_index`, `adj_t` or `adj`, with their weights and attributes."""
    weights, attributes = _tensor(data.edge_weight), None
    if use_edge_attr and data.edge_attr is not None:
        attributes = _tensor(data.edge_attr)
        weights = conversion.as_weights(attributes) if weights is None else weights
    if data.edge_index is None and ("adj_t" in data or "adj" in data):
        name = "adj_t" if "adj_t" in data else "adj"
        edges, values = (part.cpu() for part in conversion.adjacency_edges(data[name], num_nodes))
        edges = edges if name == "adj_t" else edges.flip(0)
        if values.dim() > 1:
            attributes = values
        if weights is None:
            weights = values if values.dim() == 1 else conversion.as_weights(values)
    else:
        edges = torch.as_tensor([] if data.edge_index is None else data.edge_index).cpu()
        edges = edges if edges.numel() else torch.empty(2, 0, dtype=torch.long)
    if weights is not None and weights.numel() == edges.shape[-1] and (weights == 1).all():
        weights = None
    return conversion.build_graph(edges, num_nodes, weights, attributes).with_symmetry_checked()


def read_masks(source: Any, data: Data, num_nodes: int) -> dict[str, Tensor]:
    """The split that the graph or its dataset states, as masks under the names of the parts."""
    listed = source.get_idx_split() if hasattr(source, "get_idx_split") else {}
    masks: dict[str, Tensor] = {}
    for part, names in _PARTS.items():
        stated = {}
        for name in names:
            for key in (f"{name}_mask", f"{name}_idx", f"{name}_index"):
                if key in data:
                    read = _read_mask if key.endswith("mask") else as_mask
                    stated[key] = read(data[key], num_nodes, key)
            if name in listed:
                key = f"get_idx_split()[{name!r}]"
                stated[key] = as_mask(listed[name], num_nodes, key)
        for key, mask in stated.items():
            if not masks.setdefault(part, mask).equal(mask):
                raise GraphRegError(f"{next(iter(stated))} and {key} disagree; remove one of them.")
    return masks


def _read_mask(values: Any, num_nodes: int, name: str) -> Tensor:
    mask = torch.as_tensor(values).cpu()
    if mask.dim() not in (1, 2) or len(mask) != num_nodes or ((mask != 0) & (mask != 1)).any():
        raise GraphRegError(
            f"{name} must hold True or False for each of the {num_nodes} nodes; if it lists node "
            f"ids, call it {name.removesuffix('mask')}idx."
        )
    return mask.bool()


def _tensor(values: Any) -> Tensor | None:
    return None if values is None else torch.as_tensor(values).detach().cpu()
