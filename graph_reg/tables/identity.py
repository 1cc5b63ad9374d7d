"""Which nodes of a later table are those of training. Unrelated graphs may share their ids."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse

from graph_reg.tables import traces
from graph_reg.tables.roles import FEATURE_ROLES, comparable
from graph_reg.tables.schema import Schema
from graph_reg.tables.table import Table, normal

_SAMPLE = 4000
_MOST_COLUMNS = 16


@dataclass(frozen=True)
class Sample:
    """The traces of the nodes of training. Format 2 has only the first three.

    Args:
        ids: The hashes of some nodes' ids.
        cells: A trace of those nodes in each of some columns.
        edges: A trace of the edges.
        digest: Of all those nodes' features and degrees together.
        size: The number of nodes.
        lock: Shows whether a table gives the key that the labelled nodes' rows are locked with.
        seen: A trace of the rows whose labels the model has seen.
    """

    ids: list[int]
    cells: dict[str, traces.Trace]
    edges: traces.Trace | None
    digest: str | None = None
    size: int | None = None
    lock: str | None = None
    seen: str | None = None


@dataclass(frozen=True, eq=False)
class Nodes:
    """Hashes of each node's id, of its cells in some columns, and of all its features together."""

    ids: np.ndarray
    cells: dict[str, np.ndarray]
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
            if (name := table.named(trained)) and role in FEATURE_ROLES:
                values = comparable(table, name, role)
                if values.dtype.kind in "iuf":  # Not every export keeps all digits.
                    values = values.astype(np.float32)
                hashes = pd.util.hash_pandas_object(values, index=False).to_numpy()
                rows = rows * np.uint64(31) + hashes
                if len(cells) < _MOST_COLUMNS:
                    cells[normal(trained)] = hashes
        return cls(ids, cells, rows.view(np.int64), edges, bool(schema.layout.id_columns))

    def sample(self, seen: np.ndarray) -> Sample:
        """Given the nodes whose labels the model has seen."""
        nodes, key = np.random.default_rng(0).permutation(len(self.ids))[:_SAMPLE], self._key()
        secret, rows = np.random.default_rng(list(key)), self._distinct_rows(True)[seen]
        ids, columns = self.ids[nodes], self.cells.items()
        return Sample(
            ids.tolist(),
            {name: traces.of_cells(ids, column[nodes], secret) for name, column in columns},
            None if self.edges is None else traces.of_edges(*self._ends()),
            self._digest(nodes),
            len(self.ids),
            _lock(key),
            traces.of_set(rows[rows != 0], secret),
        )

    def locked_rows(self, nodes: np.ndarray) -> np.ndarray:
        """Where nodes have ids, a row that another node shares says nothing, and is 0."""
        return traces.locked(self._distinct_rows(self.has_id_column)[nodes], self._key())

    def agree_with(self, earlier: Sample, labels: np.ndarray) -> bool:
        """Whether the ids that recur name the same nodes: their edges, or some column, agree.

        Where the traces are too few to tell, `labels` decide: two rows, of then and of now.
        """
        nodes = pd.Index(self.ids).get_indexer(earlier.ids)
        if len(places := np.flatnonzero(nodes >= 0)) == 0:
            return False
        nodes, share = nodes[places], len(places) / len(nodes)
        if share == 1 and earlier.digest and self._digest(nodes) == earlier.digest:
            return True
        tests = [
            traces.compare_cells(trace, places, self.ids[nodes], self.cells[name][nodes])
            for name, trace in earlier.cells.items()
            if name in self.cells
        ]
        if not self.has_id_column:  # One row less would shift all numbers below it.
            tests = [each for each in tests if share == 1 and each[0] == each[1]]
        if tests:  # A few nodes tell only by all columns together.
            hits, counts, chances, bests = np.transpose(tests)
            tests.append((hits.sum(), counts.sum(), chances.mean(), bests.mean()))
        if self.edges is not None and earlier.edges is not None:
            hits, count, chance = traces.compare_edges(earlier.edges, *self._ends())
            tests.append((hits, count, chance, chance + share * (1 - chance)))
        if self.has_id_column and labels.size and not any(map(traces.can_tell, tests)):
            chance = np.square(np.bincount(labels[0]) / labels.shape[1]).sum()
            tests.append(((labels[0] == labels[1]).sum(), labels.shape[1], chance, 1))
        return any(traces.beats_chance(*each, len(tests)) for each in tests)

    def places_among(
        self, ids: np.ndarray, rows: np.ndarray, earlier: Sample | None, ids_hold: bool
    ) -> np.ndarray:
        """Where each node is among earlier ones, or -1. It is found by its id, or else by its row.

        Args:
            ids: The earlier nodes' `ids`.
            rows: Their `locked_rows`.
            ids_hold: Whether an id that recurs names the same node.
        """
        if ids_hold and self.has_id_column:
            return first_places(self.ids, ids)
        own = self.rows
        if earlier and earlier.lock:
            key = self._key(earlier.size)  # New rows may have been added at the end.
            own = traces.locked(own, key) if _lock(key) == earlier.lock else own[:0]
        recurs = np.isin(rows[rows != 0], own)
        if recurs.sum() > 0.1 * len(recurs):  # A few equal rows are chance.
            return first_places(own, rows)
        return first_places(self.ids, ids) if ids_hold else np.full(len(self.ids), -1)

    def include_seen(self, nodes: np.ndarray, earlier: Sample) -> bool:
        """Whether some of these have the rows of nodes whose labels the model has seen."""
        return earlier.seen is not None and traces.overlaps(earlier.seen, self.rows[nodes])

    def _key(self, size: int | None = None) -> bytes:
        return traces.digest(np.sort(self.rows[:size]))

    def _distinct_rows(self, drops_shared: bool) -> np.ndarray:
        is_shared = pd.Series(self.rows).duplicated(keep=False).to_numpy() & drops_shared
        return np.where(is_shared, 0, self.rows)

    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.edges is not None
        return self.ids.repeat(np.diff(self.edges.indptr)), self.ids[self.edges.indices]

    def _digest(self, nodes: np.ndarray) -> str | None:
        if self.edges is None:
            return traces.digest(self.rows[nodes]).hex() if self.cells else None
        neighbours = self.edges[nodes].astype(bool) @ self.ids  # The sums may wrap around.
        return traces.digest(self.rows[nodes], neighbours).hex()


def _lock(key: bytes) -> str:
    return traces.digest(np.frombuffer(key, np.uint8)).hex()


def first_places(hashes: np.ndarray, among: np.ndarray) -> np.ndarray:
    distinct, first = np.unique(among, return_index=True)
    return np.append(first, -1)[pd.Index(distinct).get_indexer(hashes)]
