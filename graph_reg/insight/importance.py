"""Which columns matter, by how many predictions depend on them."""

from collections import defaultdict

import torch
from torch import Tensor
from torch.nn.functional import normalize

from graph_reg.data import NodeDataModule
from graph_reg.graph import Batch, Labels
from graph_reg.graph.ordering import ranks_in_groups
from graph_reg.insight.removal import Evidence, Model, around, without

_CENTRES, _ROOM, _TRIED = 150, 1200, 8


def column_importance(
    model: Model, data: NodeDataModule, labels: Labels, predicted: Tensor
) -> dict[str, float]:
    """For the likeliest columns, the share of a sample's predictions that change without each.

    The sample has the `predicted` classes in equal parts, so that a rare one counts.
    """
    wanted = torch.tensor(data.needs_prediction).index_fill(0, labels.nodes, False)
    nodes = (wanted if wanted.any() else torch.tensor(data.needs_prediction)).nonzero()[:, 0]
    draws = torch.rand(len(nodes), generator=torch.Generator().manual_seed(0))
    ranks = ranks_in_groups(predicted[nodes], draws)
    centres = nodes[ranks.argsort(stable=True)[:_CENTRES]]
    sample = around(Batch(data.features, data.graph, labels), centres, _ROOM)
    assert sample.nodes is not None
    logits, groups = model(sample), defaultdict(list)
    for column, feature in enumerate(data.feature_names()):
        groups[feature.column].append(column)
    ties, shares = _ties(sample, logits.softmax(dim=1)), {}
    for name in sorted(groups, key=lambda name: -ties[groups[name]].norm())[:_TRIED]:
        altered = model(without(sample, [Evidence(name, groups[name])]))
        is_changed = altered.argmax(dim=1) != logits.argmax(dim=1)
        shares[name] = float(is_changed[torch.isin(sample.nodes, centres)].float().mean())
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def _ties(sample: Batch, probabilities: Tensor) -> Tensor:
    """How closely each feature, a node's own or its neighbours', follows the predictions."""
    centred = normalize(probabilities - probabilities.mean(dim=0), dim=0)
    signals = torch.cat([centred, sample.graph.neighbor_mean_matrix.T @ centred], dim=1)
    weight = torch.zeros(sample.features.shape[1], signals.shape[1], requires_grad=True)
    with torch.enable_grad():
        (products,) = torch.autograd.grad(sample.features @ weight, weight, signals)
    return products.norm(dim=1)
