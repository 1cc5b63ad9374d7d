"""Tables that have been read, as a graph and scaled features."""

from dataclasses import asdict, replace
from typing import Any

import pandas as pd
import scipy.sparse
import torch
from torch import Tensor

from graph_reg.data import structure, text
from graph_reg.graph import Features, Graph, Pattern
from graph_reg.graph.conversion import sparse_tensor
from graph_reg.graph.lazy import shared_tensor
from graph_reg.graph.scaling import Scaler, as_features, spread_gain
from graph_reg.tables.assembly import POSITIONS, Tables
from graph_reg.tables.features import check_width
from graph_reg.tables.table import Fitted

Block = tuple[Tensor, Scaler]
# Averaging over neighbours barely shrinks the degrees, which would then drown the positions.
_DEGREE_WEIGHT = 0.35


def to_tensors(read: Tables, neighbors: int, lazy: bool) -> tuple[Features, Graph]:
    """Each block gets rows of about length 1, so that none outweighs another through its units.

    The scalers are taken from `read.fitted`, or left there.
    """
    fitted = read.fitted
    blocks = [_block(values, key, fitted) for key, values in read.blocks.items()]
    if read.adjacency is None:
        graph = structure.neighbor_graph(_scaled_matrix(blocks), neighbors)
    else:
        graph = _graph(read.adjacency, read.is_undirected)
    if fitted["structure"]:
        blocks += _structure_blocks(graph, torch.from_numpy(read.hashes), fitted)
    if "gain" not in fitted:
        fitted["gain"] = spread_gain(_scaled_features(blocks, 1.0, lazy=True), graph)
    return _scaled_features(blocks, fitted["gain"], lazy), graph


def _structure_blocks(graph: Graph, hashes: Tensor, fitted: Fitted) -> list[Block]:
    known = fitted.setdefault("known", hashes)
    if "structure/scaler" in fitted:
        signs = structure.diffused_signs(graph, hashes, torch.isin(hashes, known)[:, None])
        return [_block(signs, "structure", fitted)]
    if "positions" not in fitted:  # Kept, so that a later export leaves these nodes where they are.
        fitted["positions"] = structure.positions(graph, hashes, POSITIONS).half()
    rows = torch.from_numpy(pd.Index(known.numpy()).get_indexer(hashes.numpy()))
    degrees, scaler = _block(graph.undirected.degree_profile, "degrees", fitted)
    return [
        _block(structure.placed(graph, fitted["positions"], rows), "positions", fitted),
        (degrees, replace(scaler, gain=_DEGREE_WEIGHT)),
    ]


def _graph(adjacency: scipy.sparse.csr_array, is_undirected: bool) -> Graph:
    looped = adjacency + scipy.sparse.eye_array(adjacency.shape[0], format="csr")
    looped.sort_indices()
    entries = looped.tocoo(copy=False)
    pattern = Pattern(
        torch.from_numpy(entries.row).int(), torch.from_numpy(entries.col).int(), looped.shape
    )
    weights = None if (entries.data == 1).all() else torch.from_numpy(entries.data).float()
    graph = Graph(pattern, weights, symmetric=is_undirected)
    return graph if is_undirected else graph.with_symmetry_checked()


def _block(values: Any, key: str, fitted: Fitted) -> Block:
    if isinstance(values, pd.Series):
        values = text.embed(values, fitted["text_model"])
    x = sparse_tensor(values) if scipy.sparse.issparse(values) else shared_tensor(values)
    if f"{key}/scaler" not in fitted:
        fitted[f"{key}/scaler"] = asdict(Scaler.of_units(x, by_rarity=key != "categories"))
    check_width(x.shape[1], len(fitted[f"{key}/scaler"]["divisors"]), key)
    return x, Scaler(**fitted[f"{key}/scaler"])


def _scaled_matrix(blocks: list[Block]) -> Tensor:
    """The blocks side by side, sparse if any of them is."""
    scaled = [scaler.transform(x) for x, scaler in blocks]
    if any(block.is_sparse for block in scaled):
        return torch.cat([block.to_sparse_coo() for block in scaled], dim=1).coalesce()
    return torch.cat(scaled, dim=1) if len(scaled) > 1 else scaled[0]


def _scaled_features(blocks: list[Block], gain: float, lazy: bool) -> Features:
    """With `lazy`, a lone dense block, such as a memory-mapped file, is not copied."""
    if lazy and len(blocks) == 1:
        return replace(blocks[0][1], gain=gain).apply(blocks[0][0], lazy=True)
    return as_features(_scaled_matrix(blocks) * gain)
