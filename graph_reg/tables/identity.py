"""Which nodes of a later table are those of training. Unrelated graphs may share their ids."""

import hashlib
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy.sparse

from graph_reg.core.errors import GraphRegError
from graph_reg.tables.roles import FEATURE_ROLES, ID_LIKE, comparable
from graph_reg.tables.table import Fitted, Table, normal

if TYPE_CHECKING:
    from graph_reg.tables.assembly import Tables

_SAMPLE = 1000
_MOST_COLUMNS = 16
# How far from chance to perfect the agreement must be, of some column or of the edges.
_AGREEMENT = 0.3


def id_hashes(ids: pd.Series) -> np.ndarray:
    """A 64-bit number for each id, the same in every export and on every machine."""
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in ids.tolist())
    return np.frombuffer(b"".join(digests), "<i8").copy()


def cell_hashes(table: Table, roles: dict[str, str], size: int) -> tuple[pd.DataFrame, np.ndarray]:
    """A hash of each cell in some columns that describe a node, and one of each node's features."""
    columns: dict[str, np.ndarray] = {}
    rows = np.zeros(size, np.uint64)
    for trained, role in sorted(roles.items(), key=lambda item: normal(item[0])):
        name = table.named(trained)
        if name and (role in FEATURE_ROLES or role == ID_LIKE):
            values = comparable(table, name, role).reindex(range(size))
            if values.dtype.kind in "iuf":  # Not every export keeps all digits.
                values = values.astype(np.float32)
            hashes = pd.util.hash_pandas_object(values, index=False).to_numpy()
            rows = rows * np.uint64(31) + hashes if role != ID_LIKE else rows
            if len(columns) < _MOST_COLUMNS and not (role == ID_LIKE and _counts_rows(values)):
                columns[normal(trained)] = hashes.view(np.int64)
    return pd.DataFrame(columns), rows.view(np.int64)


def _counts_rows(values: pd.Series) -> bool:
    return bool((pd.to_numeric(values.head(10), errors="coerce").diff()[1:] == 1).all())


def evidence(
    hashes: np.ndarray, cells: pd.DataFrame, edges: scipy.sparse.csr_array | None
) -> Fitted:
    """A sample of the nodes' cells and of the edges, by the hashes of their ids."""
    nodes = np.random.default_rng(0).permutation(len(hashes))[:_SAMPLE]
    found: Fitted = {
        "ids": hashes[nodes].tolist(),
        "cells": {n: c.to_numpy()[nodes].tolist() for n, c in cells.items()},
    }
    if edges is not None and edges.nnz:
        entries = np.linspace(0, edges.nnz - 1, min(_SAMPLE, edges.nnz)).astype(int)
        ends = np.searchsorted(edges.indptr, entries, "right") - 1, edges.indices[entries]
        found["edges"] = [hashes[end].tolist() for end in ends]
    return found


def _ids_still_hold(
    earlier: Fitted, hashes: np.ndarray, cells: pd.DataFrame, edges: scipy.sparse.csr_array | None
) -> bool:
    """Whether the ids that recur name the same nodes: their edges, or some column, still agree."""
    known, pairs = pd.Index(hashes), []
    rows = known.get_indexer(earlier["ids"])
    for name in earlier["cells"].keys() & set(cells):
        then = np.array(earlier["cells"][name])[rows >= 0]
        now = cells[name].to_numpy()[rows[rows >= 0]]
        if len(then) > 1:
            shares = (pd.Series(each).value_counts(normalize=True) for each in (then, now))
            pairs.append(((then == now).mean(), next(shares).mul(next(shares)).sum()))
    if edges is not None and "edges" in earlier:
        ends = np.stack([known.get_indexer(end) for end in earlier["edges"]])
        targets, sources = ends[:, (ends >= 0).all(axis=0)]
        if len(targets):
            pairs.append(((edges[targets, sources] > 0).mean(), edges.nnz / len(hashes) ** 2))
    return any(
        chance < 0.9 and found - chance >= _AGREEMENT * (1 - chance) for found, chance in pairs
    )


def telling_rows(rows: np.ndarray, fitted: Fitted) -> np.ndarray:
    """The rows' hashes. Where nodes have ids, a row that another node shares says nothing: 0."""
    is_shared = pd.Series(rows).duplicated(keep=False).to_numpy() & bool(fitted["id_columns"])
    return np.where(is_shared, 0, rows)


def earlier_places(read: "Tables", state: Fitted) -> np.ndarray:
    """Where each node is in the joined `parts` of the training that left `state`, or -1.

    A node is found by its id, or else by its row.
    """
    by_id, by_row = _first_places(read.hashes, np.concatenate(state["parts"])), None
    if state["evidence"] is None:  # A checkpoint of format 1 has only the ids to go by.
        known = np.asarray(read.fitted.get("known", read.hashes))
        ids_hold = bool(np.isin(read.hashes, known).any())
    else:
        (cells, rows), earlier = read.fingerprints, np.asarray(state["rows"])
        ids_hold = _ids_still_hold(state["evidence"], read.hashes, cells, read.adjacency)
        recurs = np.isin(earlier[earlier != 0], rows)
        if recurs.sum() > 0.1 * len(recurs):  # A few equal rows are chance.
            by_row = _first_places(rows, earlier)
    if read.fitted["structure"] and not ids_hold:
        raise GraphRegError(
            "The model knows nodes by their ids and their place in the graph, and these ids name "
            "other nodes; keep the ids of training, or train again on this graph."
        )
    if ids_hold and (read.fitted["id_columns"] or by_row is None):
        return by_id
    return np.full_like(by_id, -1) if by_row is None else by_row


def _first_places(hashes: np.ndarray, among: np.ndarray) -> np.ndarray:
    distinct, first = np.unique(among, return_index=True)
    return np.append(first, -1)[pd.Index(distinct).get_indexer(hashes)]
