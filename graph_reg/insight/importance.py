"""Which columns matter, by how many predictions depend on them."""

from collections import defaultdict

import torch
from torch import Tensor
from torch.nn.functional import normalize

from graph_reg.data import NodeDataModule
from graph_reg.graph import Batch, Labels
from graph_reg.insight.removal import Evidence, Model, around, without

_CENTRES, _ROOM, _TRIED = 150, 1200, 8


def column_importance(model: Model, data: NodeDataModule, labels: Labels) -> dict[str, float]:
    """For the likeliest columns, the share of a sample's predictions that change without each."""
    wanted = torch.tensor(data.needs_prediction).index_fill(0, labels.nodes, False)
    wanted = wanted if wanted.any() else torch.tensor(data.needs_prediction)
    nodes = wanted.nonzero()[:, 0]
    centres = nodes[torch.randperm(len(nodes), generator=torch.Generator().manual_seed(0))]
    sample = around(Batch(data.features, data.graph, labels), centres[:_CENTRES], _ROOM)
    assert sample.nodes is not None
    is_whole = len(sample.nodes) == data.graph.num_nodes
    judged = torch.isin(sample.nodes, centres if is_whole else centres[:_CENTRES])
    logits, groups = model(sample), defaultdict(list)
    for column, name in enumerate(data.feature_names()):
        groups[name.column].append(column)
    if len(groups) > _TRIED:
        ties = _ties(sample, logits.softmax(dim=1))
        groups = {
            n: groups[n] for n in sorted(groups, key=lambda n: -ties[groups[n]].norm())[:_TRIED]
        }  # type: ignore[assignment]
    changed = {
        name: (
            model(without(sample, [Evidence(name, columns)])).argmax(dim=1) != logits.argmax(dim=1)
        )
        for name, columns in groups.items()
    }
    shares = {name: float(each[judged].float().mean()) for name, each in changed.items()}
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def _ties(sample: Batch, probabilities: Tensor) -> Tensor:
    """How closely each feature, a node's own or its neighbours', follows the predictions."""
    centred = normalize(probabilities - probabilities.mean(dim=0), dim=0)
    signals = torch.cat([centred, sample.graph.neighbor_mean_matrix.T @ centred], dim=1)
    weight = torch.zeros(sample.features.shape[1], signals.shape[1], requires_grad=True)
    with torch.enable_grad():
        (products,) = torch.autograd.grad(sample.features @ weight, weight, signals)
    return products.norm(dim=1)
