"""What a model predicts once some of its evidence is taken away."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from graph_reg.data.loaders import surroundings
from graph_reg.graph import Batch, DenseFeatures, Features, SparseFeatures, SparseMatrix

Model = Callable[[Batch], Tensor]
"""Gives the calibrated logits of every node of a batch, whose labels it may read."""
_MOST_LABELS = 1000


@dataclass(frozen=True)
class Evidence:
    """Either some features, or a labelled node."""

    name: str
    features: Sequence[int] = ()
    node: int | None = None


def without(batch: Batch, evidence: Sequence[Evidence]) -> Batch:
    """The features become 0, which is absent or average. The nodes lose their edges and labels."""
    if columns := [column for each in evidence for column in each.features]:
        kept = torch.ones(batch.features.shape[1]).index_fill(0, torch.tensor(columns), 0)
        batch = replace(batch, features=_scale_columns(batch.features, kept))
    if nodes := [each.node for each in evidence if each.node is not None]:
        numbers = torch.arange(batch.graph.num_nodes) if batch.nodes is None else batch.nodes
        stays, graph = ~torch.isin(numbers, torch.tensor(nodes)), batch.graph
        cut = graph.select_entries(stays[graph.pattern.rows] & stays[graph.pattern.columns])
        train = batch.train.select(stays[batch.train.nodes])
        batch = replace(batch, graph=cut.marked(symmetric=graph.symmetric), train=train)
    return batch


def around(whole: Batch, centres: Tensor, room: int) -> Batch:
    """The centres' surroundings and many of the labels, on which trials are cheap."""
    if whole.graph.num_nodes <= room + min(len(whole.train), _MOST_LABELS):
        return replace(whole, nodes=torch.arange(whole.graph.num_nodes))
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        labelled = whole.train.nodes[torch.randperm(len(whole.train))[:_MOST_LABELS]]
        nodes = torch.cat([surroundings(whole.graph, centres, room, hops=3), labelled]).unique()
    train = whole.train.select(torch.isin(whole.train.nodes, nodes))
    train = replace(train, nodes=torch.searchsorted(nodes, train.nodes))
    return Batch(whole.features.select_rows(nodes), whole.graph.subgraph(nodes), train, nodes=nodes)


def _scale_columns(features: Features, factors: Tensor) -> Features:
    if not isinstance(features, SparseFeatures):
        return DenseFeatures(features.to_dense() * factors)
    pattern, values = features.matrix.pattern, features.matrix.values
    return SparseFeatures(SparseMatrix(pattern, values * factors[pattern.columns]))
