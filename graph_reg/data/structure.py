"""Features from the edges, for input that has few others."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from graph_reg.graph import Graph
from graph_reg.graph.propagation import power
from graph_reg.tables.assembly import POSITIONS
from graph_reg.tables.encoders import FeatureName

_SPARE_VECTORS = 16
_ROUNDS, _STEPS_A_ROUND = 5, 4
# A share of the mean degree that is added to each, so that tiny components do not take all vectors.
_DEGREE_OFFSET = 0.1
_HOPS_FOR_NEW_NODES = 4
_WIDTH_BY_HOPS = {4: 32, 20: 128}
_PLACE = FeatureName("place in the graph")


@dataclass(frozen=True, eq=False)
class Structure(ABC):
    """Derives blocks of features from the edges. `known` has the hashes of the training ids."""

    known: Tensor

    @abstractmethod
    def transform(self, graph: Graph, hashes: Tensor) -> dict[str, Tensor]: ...

    @abstractmethod
    def names(self) -> list[FeatureName]: ...


@dataclass(frozen=True, eq=False)
class Positions(Structure):
    """A node's place in the training graph, where a later export leaves it, and its degree."""

    positions: Tensor

    @classmethod
    def fit(cls, graph: Graph, hashes: Tensor) -> "Positions":
        return cls(hashes, _singular_vectors(graph, hashes, POSITIONS).half())

    def transform(self, graph: Graph, hashes: Tensor) -> dict[str, Tensor]:
        rows = torch.from_numpy(pd.Index(self.known.numpy()).get_indexer(hashes.numpy()))
        graph, is_known = graph.undirected, (rows >= 0)[:, None]
        found = self.positions[rows].float() * is_known
        if not is_known.all():  # A new node joins its neighbours.
            for _ in range(_HOPS_FOR_NEW_NODES):
                found = found.where(is_known, normalize(graph.neighbor_mean_matrix @ found))
        return {"positions": found, "degrees": graph.degree_profile}

    def names(self) -> list[FeatureName]:
        degrees = [FeatureName("number of edges"), FeatureName("neighbours' number of edges")]
        return [_PLACE] * POSITIONS + degrees


class DiffusedSigns(Structure):
    """What models of checkpoint format 1 have in place of `Positions` (Chen et al. 2019)."""

    def transform(self, graph: Graph, hashes: Tensor) -> dict[str, Tensor]:
        matrix, is_known = graph.undirected.gcn_matrix, torch.isin(hashes, self.known)[:, None]
        blocks = [
            normalize(power(matrix, _signs(hashes, width, seed=hops) * is_known, hops))
            for hops, width in _WIDTH_BY_HOPS.items()
        ]
        return {"structure": torch.cat(blocks, dim=1)}

    def names(self) -> list[FeatureName]:
        return [_PLACE] * sum(_WIDTH_BY_HOPS.values())


STRUCTURES: dict[str, type[Structure]] = {"Positions": Positions, "DiffusedSigns": DiffusedSigns}


def _singular_vectors(graph: Graph, hashes: Tensor, width: int) -> Tensor:
    """The normalised adjacency's top singular vectors, in rows of length 1. Near nodes are alike.

    They are found by subspace iteration, from signs that follow from the ids' `hashes`.
    """
    edges = graph.undirected.edge_matrix
    degrees = edges.row_sums()[:, None]
    scale = (degrees + _DEGREE_OFFSET * degrees.mean()).clamp_min(1e-6).rsqrt()
    start = basis = _signs(hashes, width + _SPARE_VECTORS, seed=0)
    for _ in range(_ROUNDS):
        for _ in range(_STEPS_A_ROUND):
            basis = scale * (edges @ (scale * basis))
        basis = torch.linalg.qr(basis).Q
    values, rotation = torch.linalg.eigh((scale * basis).T @ (edges @ (scale * basis)))
    vectors = basis @ rotation[:, values.abs().argsort(descending=True)[:width]]
    vectors *= (start[:, 0] @ vectors).sign() * (degrees > 0)  # Their own signs are arbitrary.
    return pad(normalize(vectors), (0, width - vectors.shape[1]))


def _signs(hashes: Tensor, width: int, seed: int) -> Tensor:
    generator = torch.Generator().manual_seed(seed)
    multipliers = torch.randint(-(2**63), 2**63 - 1, (width,), generator=generator) | 1
    return (hashes[:, None] * multipliers).sign_().float()
