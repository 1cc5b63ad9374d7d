"""Turning numbers and tokens into scaled blocks of features, the same way for a later export.

Each encoder takes the state that it left in `fitted[key]` if there is one, and otherwise leaves
one. A state holds only tensors and plain values.
"""

import itertools
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
import torch
from torch import Tensor

from graph_reg.core.errors import GraphRegError
from graph_reg.graph import Features
from graph_reg.graph.conversion import sparse_tensor
from graph_reg.graph.lazy import row_chunks, rows_with, shared_tensor
from graph_reg.graph.scaling import Scaler, as_features

MAX_TOKENS = 20_000
Fitted = dict[str, Any]


class Block(NamedTuple):
    """Some columns of features, and their scaler, not yet applied."""

    raw: Tensor
    scaler: Scaler


def scale(x: Tensor, fitted: Fitted, key: str) -> Block:
    """Rows of about length 1, so that no block outweighs another through its units."""
    if f"{key}/scaler" not in fitted:
        fitted[f"{key}/scaler"] = asdict(Scaler.of_units(x))
    scaler = Scaler(**fitted[f"{key}/scaler"])
    assert scaler.divisors is not None
    _check_width(x.shape[1], len(scaler.divisors), key)
    return Block(x, scaler)


def encode_numbers(values: np.ndarray, fitted: Fitted, key: str) -> Block:
    """A missing value becomes its column's mean, and a further column records that it was."""
    x = shared_tensor(values)
    if key not in fitted:
        sums, counts = sum(
            torch.stack([chunk.double().nansum(dim=0), (~chunk.isnan()).sum(dim=0)])
            for chunk in row_chunks(x)
        )  # type: ignore[misc]
        fitted[key] = {"means": sums / counts.clamp(min=1), "gaps": counts < len(x)}
    means, gaps = fitted[key]["means"], fitted[key]["gaps"]
    _check_width(x.shape[1], len(means), key)
    if gaps.any() or rows_with(Tensor.isnan, x).any():
        missing = x.isnan()
        x = torch.cat([torch.where(missing, means, x), missing[:, gaps]], dim=1)
    return scale(x, fitted, key)


def encode_tokens(rows: Iterable[list[str]], fitted: Fitted, key: str) -> tuple[Tensor, str | None]:
    """A column for each token that several nodes share, and a note on the tokens without one."""
    lists = list(rows)
    codes, found = pd.factorize(pd.array(list(itertools.chain.from_iterable(lists)), dtype="str"))
    owners = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    present = scipy.sparse.coo_array(
        (np.ones(len(codes)), (owners, codes)), (len(lists), len(found))
    )
    present.sum_duplicates()
    reason = "that the model does not know"
    if key not in fitted:
        counts = pd.Series(np.bincount(present.col, minlength=len(found)), found).sort_index()
        shared = counts[counts > 1].nlargest(MAX_TOKENS)
        fitted[key] = sorted(shared.index)
        reason = "that are too rare to learn from"
    columns = pd.Index(fitted[key], dtype="str").get_indexer(found)
    kept = columns[present.col] >= 0
    entries = (present.row[kept], columns[present.col[kept]])
    matrix = scipy.sparse.coo_array((np.ones(kept.sum()), entries), (len(lists), len(fitted[key])))
    unused = int((columns < 0).sum())
    note = f"{key}: left out {unused:,} of {len(found):,} values {reason}" if unused else None
    return sparse_tensor(matrix), note


def join(blocks: list[Tensor]) -> Tensor:
    """Blocks side by side, sparse if any of them is."""
    if len(blocks) == 1:
        return blocks[0]
    if any(block.is_sparse for block in blocks):
        return torch.cat([block.to_sparse_coo() for block in blocks], dim=1).coalesce()
    return torch.cat(blocks, dim=1)


def scaled_matrix(blocks: list[Block]) -> Tensor:
    return join([block.scaler.transform(block.raw) for block in blocks])


def scaled_features(blocks: list[Block], gain: float, lazy: bool) -> Features:
    """With `lazy`, a lone dense block, such as a memory-mapped file, is not copied."""
    if lazy and len(blocks) == 1:
        return replace(blocks[0].scaler, gain=gain).apply(blocks[0].raw, lazy=True)
    return as_features(scaled_matrix(blocks) * gain)


def _check_width(found: int, trained: int, key: str) -> None:
    if found != trained:
        raise GraphRegError(
            f"The model was trained on {trained} columns of {key}, and now there are {found}; "
            "export the same ones."
        )
