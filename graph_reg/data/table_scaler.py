"""Tables that have been read, as a graph and scaled features."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
import pooch
import scipy.sparse
import torch
from torch import Tensor

from graph_reg.core.errors import GraphRegError
from graph_reg.data.nearest import MAX_EXACT_ROWS, Nearest, neighbor_graph
from graph_reg.data.structure import STRUCTURES, Positions, Structure
from graph_reg.graph import Features, Graph, Pattern
from graph_reg.graph.conversion import sparse_tensor
from graph_reg.graph.lazy import LazyFeatures, shared_tensor
from graph_reg.graph.scaling import Scaler, as_features, spread_gain
from graph_reg.tables.assembly import Tables
from graph_reg.tables.encoders import CATEGORIES, Block, FeatureName, check_width
from graph_reg.tables.schema import EDGE_COUNTS, EDGE_SUMMARIES, Schema

# Averaging over neighbours barely shrinks the degrees, which would then drown the positions. The
# same goes for summaries of the edges and a node's own columns.
_BLOCK_WEIGHTS = {"degrees": 0.35, EDGE_SUMMARIES: 0.5}
_OF_EDGES = (EDGE_SUMMARIES, EDGE_COUNTS)


@dataclass(frozen=True, eq=False)
class TableScaler:
    """Gives each block rows of about length 1, so that none outweighs another through its units.

    Args:
        scalers: One for each block, in the order of the features.
        structure: What derives the last blocks from the edges, if anything does.
        gain: A last factor for all of them.
        nearest: Without an edge list, the neighbours of training, if they took long to find.
        is_exact: Whether the search for those is exact at any size, as it is for earlier releases.
    """

    scalers: dict[str, Scaler]
    structure: Structure | None
    gain: float
    nearest: Nearest | None = None
    is_exact: bool = False

    @classmethod
    def fit_transform(
        cls, read: Tables, neighbors: int, lazy: bool
    ) -> tuple["TableScaler", Features, Graph]:
        blocks = _tensors(read)
        scalers = _fit_scalers(blocks)
        nearest, structure = None, None
        if read.adjacency is None:
            nearest = Nearest.of(_points(blocks, scalers), neighbors)
        graph = neighbor_graph(nearest.rows) if nearest else _graph(read)
        if read.schema.has_structure:
            hashes = torch.from_numpy(read.ids.hashes)
            structure = Positions.fit(graph, hashes)
            derived = structure.transform(graph, hashes)
            blocks, scalers = blocks | derived, scalers | _fit_scalers(derived)
        features = _scaled_features(blocks, scalers, 1.0, lazy=True)
        gain = spread_gain(features, graph)
        if len(blocks) == 1 or isinstance(features, LazyFeatures):
            features = _scaled_features(blocks, scalers, gain, lazy)
        else:
            features = features.scale_rows(torch.full((graph.num_nodes,), gain))
        kept = nearest if graph.num_nodes > MAX_EXACT_ROWS else None
        return cls(scalers, structure, gain, kept), features, graph

    def transform(
        self, read: Tables, neighbors: int, lazy: bool, loops: Tensor | None = None
    ) -> tuple[Features, Graph]:
        """For the `structure` of a part of a graph, each node's self-loop may weigh `loops`."""
        blocks = _tensors(read)
        for name, block in blocks.items():
            check_width(block.shape[1], self._width(name), name)
        if read.adjacency is None:
            points = _points(blocks, self.scalers)
            graph = neighbor_graph(Nearest.of(points, neighbors, self.nearest, self.is_exact).rows)
        else:
            graph = _graph(read)
        if self.structure:
            seen = graph
            if loops is not None:
                seen = graph.undirected
                weights = seen.adjacency.values.where(seen.is_edge, loops[seen.pattern.rows])
                seen = seen.with_weights(weights).marked(symmetric=True)
            blocks |= self.structure.transform(seen, torch.from_numpy(read.ids.hashes))
        return _scaled_features(blocks, self.scalers, self.gain, lazy), graph

    def feature_names(self, schema: Schema) -> list[FeatureName]:
        own = schema.feature_names({block: self._width(block) for block in self.scalers})
        return own + (self.structure.names() if self.structure else [])

    @property
    def has_sparse_block(self) -> bool:
        return any(scaler.shifts is None for scaler in self.scalers.values())

    @property
    def num_derived(self) -> int:
        """How many of the last features come from the edges."""
        counts = sum(self._width(block) for block in _OF_EDGES if block in self.scalers)
        return counts + (len(self.structure.names()) if self.structure else 0)

    def state(self) -> dict[str, Any]:
        """As tensors and plain values."""
        structure = self.structure
        return {
            "scalers": {name: asdict(scaler) for name, scaler in self.scalers.items()},
            "structure": structure and {"kind": type(structure).__name__, **vars(structure)},
            "gain": self.gain,
            "nearest": self.nearest and vars(self.nearest),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "TableScaler":
        fields = dict(state["structure"] or {})
        structure = STRUCTURES[fields.pop("kind")](**fields) if fields else None
        scalers = {name: Scaler(**scaler) for name, scaler in state["scalers"].items()}
        nearest = Nearest(**state["nearest"]) if state.get("nearest") else None
        return cls(scalers, structure, state["gain"], nearest, is_exact="nearest" not in state)

    def _width(self, block: str) -> int:
        divisors = self.scalers[block].divisors
        assert divisors is not None
        return len(divisors)


def _tensors(read: Tables) -> dict[str, Tensor]:
    def tensor(block: Block) -> Tensor:
        if isinstance(block, pd.Series):
            block = _embed(block, str(read.schema.text_model))
        return sparse_tensor(block) if scipy.sparse.issparse(block) else shared_tensor(block)

    return {name: tensor(block) for name, block in read.blocks.items()}


def _fit_scalers(blocks: dict[str, Tensor]) -> dict[str, Scaler]:
    return {
        name: replace(
            Scaler.of_units(block, by_rarity=name != CATEGORIES), gain=_BLOCK_WEIGHTS.get(name, 1.0)
        )
        for name, block in blocks.items()
    }


def _points(blocks: dict[str, Tensor], scalers: dict[str, Scaler]) -> Any:
    """Sparse if any block is, however full it is."""
    x = _scaled_matrix(blocks, scalers)
    if not x.is_sparse:
        return x.numpy()
    return scipy.sparse.csr_array((x.values(), tuple(x.indices())), x.shape)


def _graph(read: Tables) -> Graph:
    assert read.adjacency is not None
    looped = read.adjacency + scipy.sparse.eye_array(read.adjacency.shape[0], format="csr")
    looped.sort_indices()
    entries = looped.tocoo(copy=False)
    pattern = Pattern(
        torch.from_numpy(entries.row).int(), torch.from_numpy(entries.col).int(), looped.shape
    )
    weights = None if (entries.data == 1).all() else torch.from_numpy(entries.data).float()
    graph = Graph(pattern, weights, symmetric=read.is_undirected)
    return graph if read.is_undirected else graph.with_symmetry_checked()


def _scaled_matrix(blocks: dict[str, Tensor], scalers: dict[str, Scaler]) -> Tensor:
    """The blocks side by side, sparse if any of them is."""
    scaled = [scalers[name].transform(block) for name, block in blocks.items()]
    if any(block.is_sparse for block in scaled):
        return torch.cat([block.to_sparse_coo() for block in scaled], dim=1).coalesce()
    return torch.cat(scaled, dim=1) if len(scaled) > 1 else scaled[0]


def _scaled_features(
    blocks: dict[str, Tensor], scalers: dict[str, Scaler], gain: float, lazy: bool
) -> Features:
    """With `lazy`, a lone dense block, such as a memory-mapped file, is not copied."""
    first, *others = blocks
    if lazy and set(others) <= set(_OF_EDGES):
        scaler = replace(scalers[first], gain=scalers[first].gain * gain)
        features = scaler.apply(blocks[first], lazy=True)
        if not others:
            return features
        if isinstance(features, LazyFeatures):
            further = _scaled_matrix({name: blocks[name] for name in others}, scalers) * gain
            return LazyFeatures(features.raw, features.scale, further.to_dense())
    return as_features(_scaled_matrix(blocks, scalers) * gain)


def _embed(text: pd.Series, model: str) -> np.ndarray:
    """A row of length 1 for each cell. The same cells and model are embedded only once."""
    codes, distinct = pd.factorize(text, sort=True)
    files = sorted(Path(model).rglob("*")) if Path(model).is_dir() else []
    digest = joblib.hash((distinct.tolist(), [file.stat().st_mtime for file in files]), "sha1")
    # joblib would write each argument that it does not ignore into the cache.
    memory = joblib.Memory(pooch.os_cache("graph_reg") / "embeddings", verbose=0)
    return memory.cache(_encode, ignore=["texts"])(distinct.tolist(), model, digest)[codes]


def _encode(texts: list[str], model: str, digest: str) -> np.ndarray:
    """The cache knows the texts, and the version of a model's folder, by their `digest`."""
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise GraphRegError(
            'text_model needs sentence-transformers; in a clone, run pip install ".[text]"'
        ) from error
    try:
        encoder = SentenceTransformer(model)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise GraphRegError(
            f"Cannot load the text_model {model} ({cause}); give a model's name or its folder."
        ) from error
    return encoder.encode(texts, show_progress_bar=True, normalize_embeddings=True)
