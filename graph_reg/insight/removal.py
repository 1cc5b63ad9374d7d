"""What a model predicts once some evidence is taken away, and so which columns matter."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import normalize

from graph_reg.core.seeding import own_randomness
from graph_reg.graph import Batch, DenseFeatures, Features, SparseFeatures, SparseMatrix
from graph_reg.graph.loaders import surroundings
from graph_reg.graph.ordering import ranks_in_groups
from graph_reg.insight.fitted import FittedModel

_MOST_LABELS = 1000
_CENTRES, _ROOM, _TRIED = 150, 1200, 8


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


def around(whole: Batch, centres: Tensor, room: int, labels: int = _MOST_LABELS) -> Batch:
    """The centres' surroundings and so many of the labels, on which trials are cheap."""
    if whole.graph.num_nodes <= room + min(len(whole.train), labels):
        return replace(whole, nodes=torch.arange(whole.graph.num_nodes))
    with own_randomness(0):
        labelled = whole.train.nodes[torch.randperm(len(whole.train))[:labels]]
        nodes = torch.cat([surroundings(whole.graph, centres, room, hops=3), labelled]).unique()
    train = whole.train.select(torch.isin(whole.train.nodes, nodes))
    train = replace(train, nodes=torch.searchsorted(nodes, train.nodes))
    return Batch(whole.features.select_rows(nodes), whole.graph.subgraph(nodes), train, nodes=nodes)


def _scale_columns(features: Features, factors: Tensor) -> Features:
    if not isinstance(features, SparseFeatures):
        return DenseFeatures(features.to_dense() * factors)
    pattern, values = features.matrix.pattern, features.matrix.values
    return SparseFeatures(SparseMatrix(pattern, values * factors[pattern.columns]))


def column_importance(model: FittedModel) -> dict[str, float]:
    """For the likeliest columns, the share of a sample's predictions that change without each.

    The sample has the predicted classes in equal parts, so that a rare one counts.
    """
    nodes = model.open_nodes
    draws = torch.rand(len(nodes), generator=torch.Generator().manual_seed(0))
    ranks = ranks_in_groups(model.logits[nodes].argmax(dim=1), draws)
    centres = nodes[ranks.argsort(stable=True)[:_CENTRES]]
    sample = around(model.batch, centres, _ROOM)
    assert sample.nodes is not None
    logits, groups = model.logits_of(sample), defaultdict(list)
    for column, feature in enumerate(model.data.feature_names()):
        groups[feature.column].append(column)
    correlations, shares = _correlations(sample, model.target.means(logits)), {}
    for name in sorted(groups, key=lambda name: -correlations[groups[name]].norm())[:_TRIED]:
        altered = model.logits_of(without(sample, [Evidence(name, groups[name])]))
        is_changed = model.target.differ(altered, logits)
        shares[name] = float(is_changed[torch.isin(sample.nodes, centres)].float().mean())
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def _correlations(sample: Batch, probabilities: Tensor) -> Tensor:
    """How closely each feature, a node's own or its neighbours', follows the predictions."""
    centred = normalize(probabilities - probabilities.mean(dim=0), dim=0)
    signals = torch.cat([centred, sample.graph.neighbor_mean_matrix.T @ centred], dim=1)
    weight = torch.zeros(sample.features.shape[1], signals.shape[1], requires_grad=True)
    with torch.enable_grad():
        (products,) = torch.autograd.grad(sample.features @ weight, weight, signals)
    return products.norm(dim=1)
