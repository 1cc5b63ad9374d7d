"""Which node an id names, wherever it is written: in an edge list, a label file or a command."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graph_reg.tables.spelling import ROUNDED, canonical, in_digits
from graph_reg.tables.table import Table

NO_NODE, SEVERAL_NODES = -1, -2
ROUNDED_ID = (
    "the id {} has lost digits, as long numbers do in floats and in spreadsheets; export the ids "
    "again as text or as integers"
)
_NAMES_A_THREAD = 500_000


@dataclass(frozen=True, eq=False)
class Ids:
    """Each has a value for each node.

    Args:
        texts: The ids as text.
        values: The ids as the user gave them.
        kinds: Within which kind of node an id counts, or "" if it needs none.
        keys: The texts, behind their kind where that tells nodes apart, as in `reader:7`.
    """

    texts: pd.Series
    values: pd.Series
    kinds: np.ndarray
    keys: pd.Series

    @cached_property
    def hashes(self) -> np.ndarray:
        """A 64-bit number for each key, the same in every export and on every machine."""
        keys = self.keys.tolist()
        digests = (hashlib.blake2b(key.encode(), digest_size=8).digest() for key in keys)
        return np.frombuffer(b"".join(digests), "<i8").copy()

    def find(self, names: pd.Series, among: np.ndarray) -> np.ndarray:
        """Each name's node, `NO_NODE` or `SEVERAL_NODES`.

        A name is the id of one of the nodes that `among` marks, or else any node's key.
        """
        found = _match(names, self.texts if among.all() else self.texts[among])
        if (is_open := found == NO_NODE).any() and (self.kinds != "").any():
            found[is_open] = _match(names[is_open], self.keys[self.keys != self.texts])
        return found

    def of_same_kinds(self, nodes: np.ndarray) -> np.ndarray:
        """Marks the nodes whose ids count within the same kinds as these nodes' do."""
        return pd.Series(self.kinds).isin(pd.unique(self.kinds[nodes])).to_numpy()

    def distinct(self, among: np.ndarray) -> pd.Series:
        """What to call each node, so that no two of those `among` are called alike."""
        is_clear = (self.kinds == "").all() or self.texts[among].is_unique
        return self.values if is_clear else self.keys


def spelling_for(ids: pd.Series) -> tuple[pd.Series, bool]:
    """The ids in one spelling, and whether that disregards letter case and leading zeros.

    It does unless they tell two of the ids apart.
    """
    loose = canonical(ids)
    if loose.is_unique or loose.nunique() == ids.nunique():
        return loose, True
    return in_digits(ids), False


def are_rounded(table: Table, name: str, is_unknown: np.ndarray) -> np.ndarray:
    """Marks the ids that have passed through a float that could not hold them.

    Of text, only what `is_unknown` is read for that.
    """
    cells, found = table.cells[name], np.zeros(len(is_unknown), bool)
    if pd.api.types.is_float_dtype(cells):
        digits = np.finfo(getattr(cells.dtype, "numpy_dtype", cells.dtype)).nmant + 1
        return np.abs(cells.to_numpy(float, na_value=0)) >= 2.0**digits
    if is_unknown.any():
        found[is_unknown] = table.text(name)[is_unknown].str.fullmatch(ROUNDED)
    return found


def _match(names: pd.Series, ids: pd.Series) -> np.ndarray:
    """By the very text or else by another spelling. The index of `ids` has the nodes' numbers."""
    found = _look_up(names, ids)
    if (is_open := found == NO_NODE).any() and len(ids):
        spellings, is_loose = spelling_for(ids)
        codes, distinct = pd.factorize(names[is_open])
        spelled = (canonical if is_loose else in_digits)(pd.Series(distinct))
        found[is_open] = _look_up(spelled, spellings)[codes]
    return found


def _look_up(names: pd.Series, ids: pd.Series) -> np.ndarray:
    known, wanted = pa.array(ids, pa.large_string()), pa.array(names, pa.large_string())

    def places(some: pa.Array) -> np.ndarray:
        return pc.index_in(some, known).fill_null(-1).to_numpy()

    # This is most of the work on a large graph, and Arrow frees the GIL.
    size = max(_NAMES_A_THREAD, len(wanted) // (os.cpu_count() or 1) + 1)
    parts = [known, *(wanted[start : start + size] for start in range(0, len(wanted) + 1, size))]
    with ThreadPoolExecutor() as threads:
        firsts, *found = threads.map(places, parts)
    nodes = np.append(ids.index, NO_NODE).astype(np.int32)
    nodes[firsts[firsts != np.arange(len(ids))]] = SEVERAL_NODES
    return nodes[np.concatenate(found)]
