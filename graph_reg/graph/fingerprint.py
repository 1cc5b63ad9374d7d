"""Recognising a graph and its nodes, so that labels are never placed on other nodes."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from graph_reg.graph.batch import Labels
from graph_reg.graph.features import Features
from graph_reg.graph.graph import Graph
from graph_reg.graph.ordering import pack, positions_in

_SAMPLE_NODES = 256
_DIRECTIONS = 8
_CHUNK_ROWS = 20_000
# How far from chance to perfect an agreement must be.
_AGREEMENT = 0.4


def digest(tensors: list[Tensor]) -> str:
    """A hash of some tensors."""
    running = hashlib.sha256()
    for tensor in tensors:
        running.update(str(tensor.shape).encode())
        running.update(tensor.contiguous().numpy().data)
    return running.hexdigest()


def edges_digest(graph: Graph) -> str:
    return digest([graph.pattern.offsets, graph.pattern.columns])


@dataclass(frozen=True, eq=False)
class Sample:
    """Some nodes, with a byte of each one's features and two of its neighbours.

    A byte says on which side of `centres` the features lie, in each of eight random directions.
    `senders` has a node's first and last neighbour, or -1.
    """

    nodes: Tensor
    centres: Tensor
    signs: Tensor
    senders: Tensor

    @classmethod
    def of(cls, features: Features, graph: Graph, nodes: Tensor) -> "Sample":
        projected = _projected(features, nodes)
        # A little off the mean, so that rounding cannot move a constant feature across it.
        centres = projected.mean(dim=0) + 1e-3 * projected.abs().mean(dim=0) + 1e-9
        # Not from `graph.neighbors`, which would keep a copy of all edges of a large graph.
        rows = graph.pattern.select_rows(nodes)
        rows = rows.select_entries(rows.columns != nodes[rows.rows])
        has_edges, senders = rows.counts > 0, rows.columns.new_full((len(nodes), 2), -1)
        ends = torch.stack([rows.offsets[:-1], rows.offsets[1:] - 1], dim=1)
        senders[has_edges] = rows.columns[ends[has_edges]]
        return cls(nodes, centres, _signs(projected, centres), senders)

    def compare_features(self, features: Features, classes: Tensor) -> tuple[int, Tensor]:
        """Their vote, and whether each node has its row. The first nodes have these `classes`."""
        signs = _signs(_projected(features, self.nodes), self.centres)
        # Two nodes of one class may well be alike, as they are in any two graphs of one kind.
        order = classes.argsort(stable=True)
        is_pair = classes[order[1:]] == classes[order[:-1]]
        of_class = (signs[order[1:]] == self.signs[order[:-1]])[is_pair]
        by_chance = max(_shuffled(signs) == self.signs, of_class, key=_share)
        return _vote(signs == self.signs, by_chance), signs == self.signs

    def compare_edges(self, graph: Graph) -> tuple[int, Tensor]:
        """Their vote, and whether each node still has one of its `senders`."""
        rows = graph.pattern.select_rows(self.nodes)
        edges, places = pack(rows.rows, rows.columns), torch.arange(len(self.nodes))[:, None]

        def is_linked(senders: Tensor) -> Tensor:
            found = positions_in(edges, pack(places, senders).flatten()).view(-1, 2) >= 0
            return found & (senders >= 0) & (senders != self.nodes[:, None])

        had_edge, has_edge = self.senders >= 0, is_linked(self.senders)
        vote = _vote(has_edge[had_edge], is_linked(_shuffled(self.senders))[had_edge])
        return vote, has_edge.any(dim=1)


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """Labels, and enough of their graph to know it again with a few nodes or edges changed.

    The features, the edges and any labels each vote on whether a graph is this one. No kind is
    trusted alone, since unrelated graphs may share a grid, or one-hot features. What agrees by
    chance, as constant features do, has no vote.

    Args:
        sample: It begins with the labelled nodes. Tables have none, nor do formats 1 and 2.
        edges_digest: A hash of all edges. In those formats, models of tables have none.
    """

    labels: Labels
    num_nodes: int
    sample: Sample | None
    edges_digest: str | None

    @classmethod
    def of(cls, features: Features, graph: Graph, labels: Labels) -> "Fingerprint":
        others = torch.arange(0, graph.num_nodes, graph.num_nodes // _SAMPLE_NODES + 1)
        nodes = torch.cat([labels.nodes, others[~torch.isin(others, labels.nodes)]])
        sample = Sample.of(features, graph, nodes)
        return cls(
            replace(labels, class_weights=None), graph.num_nodes, sample, edges_digest(graph)
        )

    def labels_on(
        self, features: Features, graph: Graph, classes: Tensor | None = None
    ) -> Labels | None:
        """The labels of the nodes that are still in their places, or None on another graph.

        All is on the host. New nodes may have been added at the end.
        `classes` has each node's present class, or -1.
        """
        if graph.num_nodes < self.num_nodes:
            return None
        by_features, by_edges, is_recognised = 0, 0, torch.ones(len(self.labels), dtype=torch.bool)
        if self.sample is not None:
            by_features, has_row = self.sample.compare_features(features, self.labels.classes)
            by_edges, has_edge = self.sample.compare_edges(graph)
            # Where only a part was renumbered, its nodes have neither their rows nor their edges.
            had_no_edge = self.sample.senders[:, 0] < 0
            is_recognised = has_edge | (has_row if by_features > 0 else had_no_edge)
        # In a star, say, no sample of edges can tell, but all of them together do.
        votes = by_features + (by_edges or int(edges_digest(graph) == self.edges_digest))
        if classes is not None:
            now = classes[self.labels.nodes]
            now, then = now[now >= 0], self.labels.classes[now >= 0]
            votes += _vote(now == then, _shuffled(now) == then)
        return self.labels.select(is_recognised[: len(self.labels)]) if votes > 0 else None

    def state(self) -> dict[str, Any]:
        """As tensors and plain values."""
        sample = self.sample and vars(self.sample)
        return vars(self) | {"labels": vars(self.labels), "sample": sample}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Fingerprint":
        sample = Sample(**state["sample"]) if state["sample"] else None
        return cls(Labels(**state["labels"]), state["num_nodes"], sample, state["edges_digest"])


def _vote(agrees: Tensor, agrees_by_chance: Tensor) -> int:
    """1 for the same graph, -1 for another, and 0 if this evidence cannot tell."""
    chance = _share(agrees_by_chance)
    if len(agrees) == 0 or chance > 0.9:
        return 0
    return 1 if _share(agrees) - chance >= _AGREEMENT * (1 - chance) else -1


def _share(mask: Tensor) -> float:
    return int(mask.sum()) / max(1, len(mask))


def _projected(features: Features, nodes: Tensor) -> Tensor:
    # RandomState's stream is frozen, so stored signs hold under every later NumPy.
    directions = np.random.RandomState(0).standard_normal((features.shape[1], _DIRECTIONS))
    weight = torch.from_numpy(directions.astype(np.float32))
    with torch.no_grad():  # In chunks, as the features may be on disk.
        return torch.cat([features.select_rows(some) @ weight for some in nodes.split(_CHUNK_ROWS)])


def _signs(projected: Tensor, centres: Tensor) -> Tensor:
    return torch.from_numpy(np.packbits((projected > centres).numpy(), axis=1)[:, 0])


def _shuffled(values: Tensor) -> Tensor:
    return values[torch.randperm(len(values), generator=torch.Generator().manual_seed(0))]
