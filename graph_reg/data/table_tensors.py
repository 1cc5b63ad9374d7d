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
from graph_reg.tables.assembly import Tables
from graph_reg.tables.features import check_width
from graph_reg.tables.table import Fitted

Block = tuple[Tensor, Scaler]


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
        hashes = torch.from_numpy(read.hashes)
        known = torch.isin(hashes, fitted.setdefault("known", hashes))
        blocks.append(
            _block(structure.structural_features(graph, hashes, known), "structure", fitted)
        )
    if "gain" not in fitted:
        fitted["gain"] = spread_gain(_scaled_features(blocks, 1.0, lazy=True), graph)
    return _scaled_features(blocks, fitted["gain"], lazy), graph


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
        fitted[f"{key}/scaler"] = asdict(Scaler.of_units(x))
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
