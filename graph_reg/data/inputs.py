"""What a user passes to `GraphClassifier`, as a data module."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import Data, Dataset

from graph_reg.core.errors import GraphRegError
from graph_reg.data import pyg
from graph_reg.data.base import NodeDataModule
from graph_reg.data.module import GraphDataModule
from graph_reg.data.node_data import NodeData
from graph_reg.data.splits import Split
from graph_reg.data.table_module import TableDataModule
from graph_reg.graph import Graph, Labels
from graph_reg.tables.objects import is_column, table_of, tag_lists, with_labels
from graph_reg.tables.options import Options, Sources
from graph_reg.tables.splits import default_shares, draw_parts
from graph_reg.tables.tasks import LabelRules, read_labels

_SOURCES = ("nodes", "edges", "features", "label_files", "name", "dataset", "given_split")
_SPLIT_OF_PYG = ("split", "train_per_class", "val_per_class")


def is_y(second: Any, task: str | None) -> bool:
    """Whether the argument after the nodes is scikit-learn's `y`, and not the edges."""
    if is_column(second):
        return True
    is_matrix = isinstance(second, np.ndarray) and second.ndim == 2 and len(set(second.shape)) == 2
    return is_matrix and task == "tags" and bool(np.isin(second[second == second], [0, 1]).all())


def read_y(data: NodeData, y: Any) -> Labels:
    """The nodes that `y` labels, as the data's model reads labels."""
    size = data.graph.num_nodes
    if len(y) != size:
        raise GraphRegError(f"y must have {size:,} labels, not all blank; correct it.")
    sources, name = with_labels(
        Sources(pd.DataFrame({"row": range(size)})),
        np.asarray(y) if isinstance(y, pd.Series) else y,
    )
    rules = LabelRules(data.task, [0.0] * data.num_classes * (data.task == "tags"))
    known = rules, data.class_names, list(data.class_values)
    read = read_labels(
        table_of(sources.nodes, "nodes", None), str(name), Options(unlabelled=[""]), *known, []
    )
    nodes = torch.from_numpy(np.flatnonzero((read.classes != -1) & data.needs_prediction))
    if len(nodes) == 0:
        raise GraphRegError(f"y must have {size:,} labels, not all blank; correct it.")
    values = None if read.values is None else torch.tensor(read.values)[nodes]
    return Labels(nodes, torch.tensor(read.classes)[nodes], values=values)


def for_training(
    nodes: Any, edges: Any, label: Any, settings: dict[str, Any], cross_validates: bool
) -> NodeDataModule:
    """Unless the user says otherwise, no label is kept for a test, and few for validation."""
    shares: dict[str, Any] = default_shares(cross_validates, tests=False)
    if is_y(edges, "tags" if label is None else None):
        if label is not None:
            raise GraphRegError("edges has one dimension, as labels do; pass pairs of ids there.")
        edges, label = None, edges.array if isinstance(edges, pd.Series) else edges
    if not isinstance(nodes, Data | Dataset):
        return TableDataModule(nodes, edges, label, **shares | settings)
    if label is not None:
        raise GraphRegError("A PyG graph has its labels in y; leave label out.")
    data = _module_of(nodes, edges, shares, settings)
    if isinstance(data, TableDataModule) or settings.keys() & _SPLIT_OF_PYG:
        return data
    graph = pyg.single_graph(nodes)
    masks = pyg.read_masks(nodes, graph, graph.num_nodes)
    if "train" in masks:
        return data
    stated = _stated_parts(masks, graph.num_nodes)
    labels = pyg.read_labels(graph, graph.num_nodes, settings.get("task"))[1].unique(
        return_inverse=True
    )
    classes = np.where(labels[0][labels[1]] >= 0, labels[1], -1)
    parts = draw_parts(classes, stated, np.arange(len(stated)), Options(**shares), 0)
    return data.with_split(Split.from_parts(parts))


def for_suggesting(nodes: Any, edges: Any, settings: dict[str, Any]) -> NodeDataModule:
    """The graph, loaded, with whatever labels it has."""
    if nodes is None:
        raise GraphRegError("There is no model and no data; give the nodes, or a trained model.")
    if isinstance(nodes, Data | Dataset):
        data = _module_of(nodes, edges, {}, settings)
    else:
        data = TableDataModule(nodes, edges, **settings)
    data.load_unsplit()
    return data


def for_predicting(
    nodes: Any, edges: Any, settings: dict[str, Any], trained: dict[str, Any]
) -> NodeDataModule:
    """New data under the `trained` settings; with no `nodes`, the files or the graph of those."""
    kept = {name: value for name, value in trained.items() if name not in _SOURCES}
    if nodes is None:
        if trained.get("name"):
            return GraphDataModule(trained["name"], **kept | settings)
        if "nodes" not in trained:
            raise GraphRegError("The checkpoint does not hold its graph; pass the data.")
        files = {name: trained.get(name) for name in ("features", "label_files")}
        nodes, settings = trained["nodes"], files | settings
        edges = trained.get("edges") if edges is None else edges
    is_pyg, was_table = isinstance(nodes, Data | Dataset), "edge_header" in trained
    if was_table != (not is_pyg or pyg.single_graph(nodes).x is None):
        kind = "tables, or a graph without x" if was_table else "a PyG graph with x"
        raise GraphRegError(f"The model was trained on {kind}; pass the same now.")
    if is_pyg:
        return _module_of(nodes, edges, {}, kept | settings)
    return TableDataModule(nodes, edges, **kept | settings)


def _module_of(
    source: Any, edges: Any, shares: dict[str, Any], settings: dict[str, Any]
) -> NodeDataModule:
    """A PyG graph without features goes the way of tables, which derive some from the edges."""
    if edges is not None:
        raise GraphRegError("A PyG graph brings its own edges; leave edges out.")
    data = pyg.single_graph(source)
    if data.x is not None:
        return GraphDataModule(dataset=source, **settings)
    size = data.num_nodes
    task, classes, values = pyg.read_labels(data, size, settings.get("task"))
    labels = pd.Series(classes.numpy(), dtype="Int64")
    if values is not None:
        labels = pd.Series(values[:, 0].numpy()) if task == "number" else tag_lists(values.numpy())
    parts = _stated_parts(pyg.read_masks(source, data, size), size)
    nodes = pd.DataFrame({"id": range(size), "y": labels.mask(classes.numpy() < 0)})
    nodes["part"] = np.array(["train", "val", "test", ""])[parts]
    graph: Graph = pyg.read_graph(data, size)
    links = pd.DataFrame(graph.edge_index.T.numpy(), columns=["source", "target"])
    links = links if graph.edge_weight is None else links.assign(weight=graph.edge_weight)
    fixed: dict[str, Any] = {"label": "y", "split": "part", "directed": True}
    fixed |= {} if data.y is None else {"task": task}
    return TableDataModule(nodes, links, **shares | settings | fixed)


def _stated_parts(masks: dict[str, torch.Tensor], size: int) -> np.ndarray:
    """Each node's part by the first of the masks. Without a training mask, all others train."""
    parts = np.full(size, -1 if "train" in masks else 0)
    for number, part in enumerate(("train", "val", "test")):
        if part in masks:
            parts[masks[part].view(size, -1)[:, 0]] = number
    return parts
