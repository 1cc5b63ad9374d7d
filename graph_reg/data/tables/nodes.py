"""The node table's ids, labels and split."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from graph_reg.core.errors import GraphRegError
from graph_reg.data.tables.numbers import MISSING, NUMBER
from graph_reg.data.tables.options import Options
from graph_reg.data.tables.reading import HeaderRule, text_above_numbers
from graph_reg.data.tables.table import Table, listing, normal

MAX_CLASSES = 1000
PART_NAMES = {
    **dict.fromkeys(["train", "training"], 0),
    **dict.fromkeys(["val", "valid", "validation", "validate", "dev"], 1),
    **dict.fromkeys(["test", "testing"], 2),
    **dict.fromkeys(["", "none", "unlabelled", "unlabeled"], -1),
}
# Plain, Gephi, NetworkX, Neo4j (`personId:ID(Person)`, `_id`) and Gremlin (`~id`).
_USUAL_ID = re.compile(r"~?id|(node|vertex)(_?id)?|.*:id(\(.*\))?")
_ID_SUFFIX = re.compile(r"(?i:(^|[\W_])(id|uid|uuid|guid|key)$|^(index|unnamed: \d+)$)|[a-z]I[dD]$")


def is_id_name(name: str) -> bool:
    """Whether a column's name says that it identifies something."""
    return bool(_USUAL_ID.fullmatch(normal(name)) or _ID_SUFFIX.search(name))


def header_rule(options: Options, trained_names: Iterable[str]) -> HeaderRule:
    given = (options.id, options.label, options.split, *trained_names)
    named = {normal(c) for c in given if c is not None and not NUMBER.fullmatch(str(c))}

    def names_columns(row: list[str]) -> bool:
        return any(cell in named or _USUAL_ID.fullmatch(cell) for cell in map(normal, row))

    def is_not_data(row: list[str], below: pd.DataFrame) -> bool:
        if named or text_above_numbers(row, below):
            return True
        # Names of columns are all different, are not numbers, and do not recur below.
        recurs = any((below.iloc[:, place] == cell).any() for place, cell in enumerate(row))
        if recurs or len(set(row)) < len(row) or any(map(NUMBER.fullmatch, row)):
            return False
        raise GraphRegError(
            f"Cannot tell whether the node table's first row ({listing(row, 4)}) is a header; name "
            "the label's column, or set --data.node_header to true or false."
        )

    return HeaderRule("nodes", options.node_header, names_columns, is_not_data)


def id_column(table: Table, options: Options, taken: set[str]) -> str | None:
    """The column of ids. Without one, and without edges that would need it, rows are numbered."""
    if options.id is not None:
        return table.require(options.id, "id")
    free = [name for name in table.names if name not in taken]
    if not table.has_header:
        first = free[:1]
        return (
            first[0] if first and (options.edges is not None or _is_key(table, first[0])) else None
        )
    candidates = [name for name in free if _USUAL_ID.fullmatch(normal(name))]
    if not candidates:
        named = [name for name in free if is_id_name(name) or normal(name) == "name"]
        candidates = [name for name in named if _is_key(table, name)] or named[: len(named) == 1]
        if options.edges is None:
            candidates = [name for name in candidates if _is_key(table, name)]
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        raise table.ask("has several columns that may hold the ids", "id", candidates)
    if options.edges is None:
        return None
    raise table.ask("has no column with a usual name for ids", "id")


def _is_key(table: Table, name: str) -> bool:
    text = table.text(name)
    return text.is_unique and not text.str.fullmatch(r"|[+-]?\d*[.,]\d+").any()


def read_ids(table: Table, name: str | None) -> pd.Index:
    if name is None:
        return pd.Index(np.arange(1, len(table.cells) + 1)).astype("str")
    ids = table.text(name)
    table.refuse(ids == "", name, "the id is blank; fill it in or remove the row")
    total = (ids.index == ids.index[-1]) & (normal(ids.iloc[-1]) in ("total", "totals", "sum"))
    table.refuse(
        total, name, "{} looks like a row of sums; remove it, or move it up if it is a node"
    )
    repeated = ids.duplicated()
    if repeated.any():
        first = (ids == ids[repeated].iloc[0]).idxmax()
        table.refuse(repeated, name, f"the id {{}} is also in row {first}; keep one row for a node")
    return pd.Index(ids)


def read_labels(table: Table, name: str, unlabelled: tuple[str, ...]) -> pd.Series:
    """Each node's label as text, with "" for none."""
    labels = table.text(name)
    return labels.mask(labels.isin(unlabelled), "")


def class_names(table: Table, name: str, labels: pd.Series) -> list[str]:
    """The distinct labels, in order: as numbers if all are."""
    sizes = labels[labels != ""].value_counts()
    names, place = sorted(sizes.index), f"{table.source}, column {name}"
    if len(names) < 2:
        found = f"only the class {names[0]!r}" if names else "no label"
        raise GraphRegError(f"{place}: there is {found}; label nodes of at least two classes.")
    if len(names) > MAX_CLASSES or len(names) > 0.9 * sizes.sum():
        raise GraphRegError(
            f"{place}: {sizes.sum():,} nodes have {len(names):,} different labels, such as "
            f"{names[0]!r}; set --data.label to a column of at most {MAX_CLASSES:,} shared classes."
        )
    values = pd.to_numeric(pd.Series(names), errors="coerce")
    return (
        [names[place] for place in values.argsort(kind="stable")] if values.notna().all() else names
    )


def label_doubts(names: list[str]) -> list[str]:
    """Labels that are taken as typed, though they may be slips."""
    doubts = [
        f"{name!r} is a class; if it means no label, set --data.unlabelled '[\"{name}\"]'"
        for name in names
        if name.lower() in (*MISSING, "-1", "unknown")
    ]
    spellings = Counter(name.casefold() for name in names)
    alike = [name for name in names if spellings[name.casefold()] > 1]
    if alike:
        doubts.append(f"{listing(alike)} are different classes, though only their case differs")
    return doubts


def read_parts(table: Table, name: str) -> np.ndarray:
    """0 (train), 1 (validation), 2 (test) or -1 for each node."""
    parts = table.text(name).str.lower().map(PART_NAMES)
    table.refuse(parts.isna(), name, "{} is not a split; write train, val or test, or nothing")
    return parts.to_numpy(int)
