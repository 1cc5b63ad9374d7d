"""A few new rows and their edges, read beside a graph that is loaded already."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from graph_reg.core.errors import GraphRegError
from graph_reg.data.nearest import nearest_rows, neighbor_graph
from graph_reg.data.structure import Positions
from graph_reg.data.table_data import TableData
from graph_reg.graph import Batch, Features, Graph, Labels
from graph_reg.graph.features import as_array, stacked
from graph_reg.tables.assembly import Tables, read_tables
from graph_reg.tables.options import Sources
from graph_reg.tables.table import listing

# Of so many times a new node's own nearest, some have it among theirs.
_CANDIDATES = 5


@dataclass(frozen=True, eq=False)
class NewRows:
    """The new nodes are the first of `read`, and are numbered after those of the loaded graph.

    Args:
        ends: The sources of their edges above the targets.
    """

    read: Tables
    features: Features
    ends: Tensor
    weights: Tensor | None

    def joined(self, whole: Batch, nodes: Tensor) -> Batch:
        """Some ascending `nodes` of the loaded graph, followed by all the new ones."""
        count, size = self.features.shape[0], whole.graph.num_nodes
        numbers = torch.cat([nodes, size + torch.arange(count)])
        places = torch.searchsorted(numbers, self.ends)
        is_inside = (numbers[places] == self.ends).all(dim=0)
        weights = None if self.weights is None else self.weights[is_inside]
        sources, targets = places[:, is_inside]
        graph = whole.graph.subgraph(nodes).with_edges(sources, targets, weights, count)
        train = whole.train.select(torch.isin(whole.train.nodes, nodes))
        return Batch(
            stacked(whole.features.select_rows(nodes), self.features),
            graph.marked(symmetric=whole.graph.symmetric and self.read.is_undirected),
            replace(train, nodes=torch.searchsorted(nodes, train.nodes)),
            nodes=numbers,
        )

    @property
    def labels(self) -> Labels:
        """One for each new node, of class -1 if it has none."""
        rows, values = np.arange(self.features.shape[0]), self.read.values
        classes = torch.from_numpy(self.read.labels[rows]).clamp(min=-1)
        found = None if values is None else torch.from_numpy(values[rows])
        return Labels(torch.from_numpy(rows), classes, values=found)


@dataclass(frozen=True, eq=False)
class RowReader:
    """Reads new rows as the `data` was read, in time that follows the rows."""

    data: TableData

    def read(self, sources: Sources) -> NewRows:
        data, size = self.data, self.data.graph.num_nodes
        structure, held = data.scaler.structure, data.tables
        if structure and (held.adjacency is None or not isinstance(structure, Positions)):
            raise GraphRegError(
                "This model derives features from the whole graph; give predict the whole tables."
            )
        options = replace(
            data.options, unlisted_nodes="add" if held.adjacency is not None else None
        )
        read = read_tables(sources, options, data.schema, beside=held)
        new = torch.arange(read.num_listed)
        numbers = torch.cat([size + new, self._find_others(read)])
        # The others' further edges count in their degrees, as if they were self-loops.
        loops = torch.cat(
            [torch.ones(len(new)), data.graph.undirected.degrees[numbers[len(new) :]]]
        )
        features, graph = data.scaler.transform(read, data.options.neighbors, False, loops)
        features = features.select_rows(new)
        if read.adjacency is None:
            graph, numbers = self._among_nearest(features)
        ends = numbers[graph.edge_index]
        is_own = (ends >= size).any(dim=0)
        if read.adjacency is not None and not is_own.all():
            first, second = read.ids.keys[graph.edge_index[:, ~is_own][:, 0].numpy()]
            raise GraphRegError(
                f"The edge between {first!r} and {second!r} has no new row at either end; leave it "
                "out, or give hold the graph that has it."
            )
        is_own &= (ends >= 0).all(dim=0)
        weights = None if graph.edge_weight is None else graph.edge_weight[is_own]
        return NewRows(read, features, ends[:, is_own], weights)

    @cached_property
    def _hashes(self) -> pd.Index:
        return pd.Index(self.data.tables.ids.hashes)

    def _find_others(self, read: Tables) -> Tensor:
        """The numbers of the nodes that only the edges name."""
        ids, keys, count = self.data.tables.ids, read.ids.keys, read.num_listed
        found = self._hashes.get_indexer(read.ids.hashes)
        if read.schema.layout.id_columns and len(known := keys[:count][found[:count] >= 0]):
            raise GraphRegError(
                f"The graph has {listing(known.tolist())} already; pass only new rows, and look "
                "the others up in predict_table."
            )
        found, keys = found[count:], keys[count:]
        if (found < 0).any():  # They may be spelled in another way.
            found[found < 0] = ids.find(keys[found < 0], np.ones(len(ids.keys), bool))
        if (found < 0).any():
            raise GraphRegError(
                f"The edges name {listing(keys[found < 0].tolist())}, which is neither a new row "
                "nor in the graph; add a row for it."
            )
        return torch.from_numpy(found)

    @cached_property
    def _points(self) -> Any:
        return as_array(self.data.features)

    def _among_nearest(self, new: Features) -> tuple[Graph, Tensor]:
        """The graph of nearest neighbours around the new nodes, and its nodes' numbers.

        The outermost nodes lack some of their own nearest, and have the number -1.
        """
        data, count = self.data, self.data.options.neighbors
        by_angle = data.scaler.has_sparse_block
        near = nearest_rows(self._points, as_array(new), _CANDIDATES * count, by_angle).unique()
        pool = data.graph.with_senders(near)
        points = as_array(stacked(data.features.select_rows(pool), new))
        numbers = pool.where(torch.isin(pool, near), -1)
        numbers = torch.cat([numbers, data.graph.num_nodes + torch.arange(new.shape[0])])
        return neighbor_graph(nearest_rows(points, None, count, by_angle)), numbers
