"""Which nodes to label: those that stand for many others which no label speaks for yet."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import normalize

from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.data import NodeData
from graph_reg.ensemble.task import Task
from graph_reg.graph import Graph
from graph_reg.graph.propagation import page_rank
from graph_reg.tables.label_files import SUGGESTED

_COMPONENTS = 24
# Beside a node's spread features: its own, and its degree, so that classes which follow those show.
_OWN_WEIGHT, _DEGREE_WEIGHT = 0.3, 1.75
_SAMPLE, _PICKS_A_SAMPLE = 2000, 200


def suggestions(
    data: NodeData, count: int, doubts: Tensor | None = None, seed: int = 0
) -> pd.DataFrame:
    """The `count` nodes most worth labelling, best first, as a table with an empty label column.

    With a model's `doubts`, the nodes that it is unsure of count for more.
    """
    check_range("count", count, 1)
    is_open = lacks_label(data)
    if count > is_open.sum():
        raise GraphRegError(
            f"count is {count:,}, and only {is_open.sum():,} nodes lack a label and an answer; "
            "ask for fewer."
        )
    own = data.features @ Task.of(data).directions(_COMPONENTS)
    own -= own.mean(dim=0)
    known = torch.tensor(data.needs_prediction & ~is_open & ~data.is_skipped)
    if doubts is None and len(data.labels[data.labels >= 0].unique()) == 1 and data.values is None:
        # A rare class lies far from these.
        distances = torch.cdist(own, own[known][:_PICKS_A_SAMPLE]).amin(dim=1)
        doubts = (distances / distances.mean().clamp_min(1e-12)) ** 4
    doubts = torch.ones(len(is_open)) if doubts is None else doubts
    nodes = _cover(*_places(data.graph, own), known, torch.tensor(is_open), doubts, count, seed)
    table = data.describe(nodes.numpy())
    table.insert(1, SUGGESTED, np.arange(1, count + 1))
    return table.assign(**{data.label_name: None})


def lacks_label(data: NodeData) -> np.ndarray:
    """Whether each node can have the label, has none, and was not asked about in vain."""
    is_open = data.needs_prediction & ~data.is_labelled & ~data.is_skipped
    is_open[data.seen_labels.nodes] = False
    return is_open


def _places(graph: Graph, own: Tensor) -> tuple[Tensor, Tensor]:
    """Rows of length 1 that are likely to be near within a class, and the degrees' ranks."""
    graph = graph.undirected
    ranks = torch.tensor(pd.Series(graph.degrees.numpy()).rank(pct=True).to_numpy("float32"))
    views = [
        normalize(page_rank(graph.gcn_matrix, own, 10, 0.1)),
        _OWN_WEIGHT * normalize(own),
        _DEGREE_WEIGHT * (ranks[:, None] - 0.5),
    ]
    return normalize(torch.cat(views, dim=1)), ranks


def _cover(
    places: Tensor,
    ranks: Tensor,
    known: Tensor,
    is_open: Tensor,
    doubts: Tensor,
    count: int,
    seed: int,
) -> Tensor:
    """Greedy facility location: each pick most raises the others' likeness to some labelled node.

    Well-connected nodes are preferred, as their labels reach further.
    """
    generator, picks = torch.Generator().manual_seed(seed), []

    def likeness(some: Tensor, others: Tensor) -> Tensor:
        return (places[some] @ places[others].T).clamp_(min=0).square_()

    for pick in range(count):
        if pick % _PICKS_A_SAMPLE == 0:
            pool = is_open.nonzero()[:, 0]
            served, candidates = (
                pool[torch.randperm(len(pool), generator=generator)[:_SAMPLE]] for _ in range(2)
            )
            offers, covered = likeness(candidates, served), torch.zeros(len(served))
            if known.any():
                for chunk in known.nonzero()[:, 0].split(_SAMPLE):
                    covered = covered.maximum(likeness(chunk, served).amax(dim=0))
            preference, gains = ranks[candidates].sqrt(), torch.empty_like(offers)
        torch.sub(offers, covered, out=gains).clamp_(min=0)
        best = int(((gains @ doubts[served] + 1e-6) * preference).argmax())
        covered, preference[best] = covered.maximum(offers[best]), -1
        known[candidates[best]], is_open[candidates[best]] = True, False
        picks.append(candidates[best])
    return torch.stack(picks)
