"""Labels in files of their own, so that nobody need edit the node table."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graph_reg.core.errors import GraphRegError
from graph_reg.tables import edges, nodes
from graph_reg.tables.headers import HeaderRule, read_table
from graph_reg.tables.labels import is_label
from graph_reg.tables.options import Options
from graph_reg.tables.table import Table, as_text, canonical, normal

USUAL_LABEL = "label"
SUGGESTED = "suggested"
"""The column of ranks by which a file shows that its nodes are no random sample."""


def read_label_file(source: Any, label: str) -> tuple[Table, str]:
    """The file, and the name of its label column. It always has a header."""
    names = {"id", USUAL_LABEL, normal(label)}

    def names_columns(row: list[str]) -> bool:
        return bool(names & set(map(normal, row)))

    # The settings of the format are about the user's own tables.
    file = read_table(
        source, HeaderRule("label_files", True, names_columns, lambda *_: True), Options()
    )
    return file, file.named(label) or file.named(USUAL_LABEL) or file.require(label, "label")


def with_label_files(
    table: Table,
    ids: nodes.Ids,
    taken: dict[str, str],
    sources: list[Any],
    options: Options,
    notes: list[str],
) -> tuple[Table, bool]:
    """The table with those labels in its label column, and whether any nodes were suggested."""
    name, are_suggested = taken["label"], False
    values, own = table.cells[name].to_numpy(object, copy=True), canonical(table.text(name))
    keys = own.where(is_label(own, options), "").to_numpy(object)
    origins: dict[int, str] = {}
    for source in sources:
        file, column = read_label_file(source, name)
        id_column = file.named("id") or file.named(taken.get("id")) or file.names[0]
        given, found = canonical(file.text(column)), _nodes_of(file.text(id_column), ids.keys)
        filled, cells = is_label(given, options).to_numpy(), file.cells[column].tolist()
        remedy = "correct it. If a spreadsheet changed it, label an .xlsx file, where ids stay text"
        file.refuse(filled & (found < 0), id_column, f"no node has the id {{}}; {remedy}")
        for row, node, key in zip(filled.nonzero()[0], found[filled], given[filled], strict=True):
            if not keys[node]:
                keys[node], values[node], origins[node] = key, cells[row], file.place(row)
            elif keys[node] != key:
                other = f"{str(values[node])!r} in {origins.get(node) or table.place(node)}"
                problem = f"{{}} conflicts with {other}; correct one of them"
                file.refuse(np.arange(len(found)) == row, column, problem)
        notes.append(f"took {filled.sum():,} labels from {file.source}")
        are_suggested |= bool(filled.any() and file.named(SUGGESTED))
    values[keys == ""] = None
    labelled = table.cells.assign(**{name: _typed(values, table.cells[name])})
    return replace(table, cells=labelled), are_suggested


def _nodes_of(text: pd.Series, ids: pd.Series) -> np.ndarray:
    """A spreadsheet may keep the apostrophe that guards an id, or drop its leading zeros."""
    found = edges.positions(text, ids)
    found = np.where(found < 0, edges.positions(text.str.removeprefix("'"), ids), found)
    if (found < 0).any():
        unpadded = ids.str.replace(r"^0+(\d+)$", r"\1", regex=True).drop_duplicates(keep=False)
        places = np.append(unpadded.index, -1)[pd.Index(unpadded).get_indexer(text)]
        found = np.where(found < 0, places, found)
    return found


def _typed(values: np.ndarray, earlier: pd.Series) -> Any:
    """In the type that the node table's labels have, if the new ones can have it."""
    cells = pd.Series(values).convert_dtypes()
    if cells.dtype != object:
        return (cells.astype("str") if cells.dtype == "string" else cells).array
    numbers = pd.to_numeric(cells, errors="coerce")
    is_numeric = pd.api.types.is_numeric_dtype(earlier) and numbers.count() == cells.count()
    return (numbers.convert_dtypes() if is_numeric else as_text(cells)).array


def check_replaceable(path: Path, columns: list[str]) -> None:
    """Only a file of these columns, whose last is still empty, may be written over."""
    if not path.exists():
        return
    with suppress(GraphRegError):
        file, label = read_label_file(path, columns[-1])
        if file.names == columns and (file.text(label) == "").all():
            return
    raise GraphRegError(f"{path} exists and may hold labels; name another --output.")
