"""Recognising a graph and its nodes, so that labels are never placed on other nodes."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from graph_reg.graph.batch import Labels
from graph_reg.graph.features import Features
from graph_reg.graph.graph import Graph

_SAMPLE_NODES = 256
_DIRECTIONS = 8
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
        rows = graph.neighbors.select_rows(nodes)
        has_edges, senders = rows.counts > 0, torch.full((len(nodes), 2), -1)
        ends = torch.stack([rows.offsets[:-1], rows.offsets[1:] - 1], dim=1)
        senders[has_edges] = rows.columns[ends[has_edges]].long()
        return cls(nodes, centres, _signs(projected, centres), senders)

    def compare(self, features: Features, graph: Graph) -> tuple[int, Tensor]:
        """The votes of the features and of the edges, and whether each node is recognised."""
        signs = _signs(_projected(features, self.nodes), self.centres)
        has_its_row = signs == self.signs
        by_features = _vote(has_its_row, _shuffled(signs) == self.signs)

        def is_linked(senders: Tensor) -> Tensor:
            targets = self.nodes[:, None].expand(-1, 2)
            entries = graph.find(senders.flatten(), targets.flatten()).view(-1, 2)
            return (entries >= 0) & (senders >= 0) & (senders != targets)

        had_edge, has_edge = self.senders >= 0, is_linked(self.senders)
        by_edges = _vote(has_edge[had_edge], is_linked(_shuffled(self.senders))[had_edge])
        # Where only a part was renumbered, its nodes have neither their rows nor their edges.
        if by_features > 0:
            return by_features + by_edges, has_its_row | has_edge.any(dim=1)
        return by_features + by_edges, has_edge.any(dim=1) | ~had_edge.any(dim=1)


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """Labels, and enough of their graph to know it again with a few nodes or edges changed.

    The features, the edges and any labels each vote on whether a graph is this one. No kind is
    trusted alone, since unrelated graphs may share a grid, or one-hot features. What agrees by
    chance, as constant features do, has no vote.

    Args:
        sample: It begins with the labelled nodes. Checkpoints before format 3 have none.
        edges_digest: What those have in its place, if anything.
    """

    labels: Labels
    num_nodes: int
    sample: Sample | None
    edges_digest: str | None = None

    @classmethod
    def of(cls, features: Features, graph: Graph, labels: Labels) -> "Fingerprint":
        others = torch.arange(0, graph.num_nodes, graph.num_nodes // _SAMPLE_NODES + 1)
        nodes = torch.cat([labels.nodes, others[~torch.isin(others, labels.nodes)]])
        sample = Sample.of(features, graph, nodes)
        return cls(Labels(labels.nodes, labels.classes), graph.num_nodes, sample)

    def labels_on(
        self, features: Features, graph: Graph, classes: Tensor | None = None
    ) -> Labels | None:
        """The labels of the nodes that are still in their places, or None on another graph.

        All is on the host. New nodes may have been added at the end.
        `classes` has each node's present class, or -1.
        """
        if graph.num_nodes < self.num_nodes:
            return None
        if self.sample is None:
            votes = int(edges_digest(graph) == self.edges_digest)
            is_recognised = torch.ones(len(self.labels), dtype=torch.bool)
        else:
            votes, is_recognised = self.sample.compare(features, graph)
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
    chance = agrees_by_chance.float().mean()
    if len(agrees) == 0 or chance > 0.9:
        return 0
    return 1 if agrees.float().mean() - chance >= _AGREEMENT * (1 - chance) else -1


def _projected(features: Features, nodes: Tensor) -> Tensor:
    # RandomState's stream is frozen, so stored signs hold under every later NumPy.
    directions = np.random.RandomState(0).standard_normal((features.shape[1], _DIRECTIONS))
    with torch.no_grad():
        return features.select_rows(nodes) @ torch.from_numpy(directions.astype(np.float32))


def _signs(projected: Tensor, centres: Tensor) -> Tensor:
    return torch.from_numpy(np.packbits((projected > centres).numpy(), axis=1)[:, 0])


def _shuffled(values: Tensor) -> Tensor:
    return values[torch.randperm(len(values), generator=torch.Generator().manual_seed(0))]
