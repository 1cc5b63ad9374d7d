"""Which nodes of a later table are those of training. Unrelated graphs may share their ids."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse

from graph_reg.tables.roles import FEATURE_ROLES, ID_LIKE, comparable
from graph_reg.tables.schema import Schema
from graph_reg.tables.table import Table, normal

_SAMPLE = 1000
_MOST_COLUMNS = 16
# How far from chance to perfect the agreement must be, of some column or of the edges.
_AGREEMENT = 0.3


def id_hashes(ids: pd.Series) -> np.ndarray:
    """A 64-bit number for each id, the same in every export and on every machine."""
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in ids.tolist())
    return np.frombuffer(b"".join(digests), "<i8").copy()


@dataclass(frozen=True)
class Sample:
    """Some nodes' ids and cells, and the targets and sources of some edges, all as hashes."""

    ids: list[int]
    cells: dict[str, list[int]]
    edges: list[list[int]] | None = None


@dataclass(frozen=True, eq=False)
class Nodes:
    """Hashes of each node's id, of its cells in some columns, and of all its features together."""

    ids: np.ndarray
    cells: pd.DataFrame
    rows: np.ndarray
    edges: scipy.sparse.csr_array | None
    has_id_column: bool

    @classmethod
    def of(
        cls, table: Table, schema: Schema, ids: np.ndarray, edges: scipy.sparse.csr_array | None
    ) -> "Nodes":
        cells: dict[str, np.ndarray] = {}
        rows = np.zeros(len(ids), np.uint64)
        for trained, role in sorted(schema.layout.roles.items(), key=lambda item: normal(item[0])):
            name = table.named(trained)
            if name and (role in FEATURE_ROLES or role == ID_LIKE):
                values = comparable(table, name, role).reindex(range(len(ids)))
                if values.dtype.kind in "iuf":  # Not every export keeps all digits.
                    values = values.astype(np.float32)
                hashes = pd.util.hash_pandas_object(values, index=False).to_numpy()
                rows = rows * np.uint64(31) + hashes if role != ID_LIKE else rows
                if len(cells) < _MOST_COLUMNS and not (role == ID_LIKE and _counts_rows(values)):
                    cells[normal(trained)] = hashes.view(np.int64)
        has_id_column = bool(schema.layout.id_columns)
        return cls(ids, pd.DataFrame(cells), rows.view(np.int64), edges, has_id_column)

    def sample(self) -> Sample:
        nodes, edges = np.random.default_rng(0).permutation(len(self.ids))[:_SAMPLE], self.edges
        cells = {name: column.to_numpy()[nodes].tolist() for name, column in self.cells.items()}
        if edges is None or edges.nnz == 0:
            return Sample(self.ids[nodes].tolist(), cells)
        entries = np.linspace(0, edges.nnz - 1, min(_SAMPLE, edges.nnz)).astype(int)
        ends = np.searchsorted(edges.indptr, entries, "right") - 1, edges.indices[entries]
        return Sample(self.ids[nodes].tolist(), cells, [self.ids[end].tolist() for end in ends])

    def distinct_rows(self) -> np.ndarray:
        """`rows`. Where nodes have ids, a row that another node shares says nothing, and is 0."""
        is_shared = pd.Series(self.rows).duplicated(keep=False).to_numpy() & self.has_id_column
        return np.where(is_shared, 0, self.rows)

    def agree_with(self, earlier: Sample) -> bool:
        """Whether the ids that recur name the same nodes: their edges, or some column, agree."""
        known, pairs = pd.Index(self.ids), []
        rows = known.get_indexer(earlier.ids)
        for name in earlier.cells.keys() & set(self.cells):
            then = np.array(earlier.cells[name])[rows >= 0]
            now = self.cells[name].to_numpy()[rows[rows >= 0]]
            if len(then) > 1:
                shares = [pd.Series(each).value_counts(normalize=True) for each in (then, now)]
                pairs.append(((then == now).mean(), shares[0].mul(shares[1]).sum()))
        if self.edges is not None and earlier.edges is not None:
            ends = np.stack([known.get_indexer(end) for end in earlier.edges])
            targets, sources = ends[:, (ends >= 0).all(axis=0)]
            if len(targets):
                density = self.edges.nnz / len(self.ids) ** 2
                pairs.append(((self.edges[targets, sources] > 0).mean(), density))
        return any(
            chance < 0.9 and found - chance >= _AGREEMENT * (1 - chance) for found, chance in pairs
        )

    def places_among(self, ids: np.ndarray, rows: np.ndarray, ids_hold: bool) -> np.ndarray:
        """Where each node is among earlier ones, or -1. It is found by its id, or else by its row.

        Args:
            ids: The earlier nodes' `ids`.
            rows: Their `distinct_rows`.
            ids_hold: Whether an id that recurs names the same node.
        """
        recurs = np.isin(rows[rows != 0], self.rows)
        rows_hold = recurs.sum() > 0.1 * len(recurs)  # A few equal rows are chance.
        if ids_hold and (self.has_id_column or not rows_hold):
            return _first_places(self.ids, ids)
        return _first_places(self.rows, rows) if rows_hold else np.full(len(self.ids), -1)


def _counts_rows(values: pd.Series) -> bool:
    return bool((pd.to_numeric(values.head(10), errors="coerce").diff()[1:] == 1).all())


def _first_places(hashes: np.ndarray, among: np.ndarray) -> np.ndarray:
    distinct, first = np.unique(among, return_index=True)
    return np.append(first, -1)[pd.Index(distinct).get_indexer(hashes)]
