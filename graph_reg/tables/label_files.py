"""Labels in files of their own, so that nobody need edit the node table."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from graph_reg.core.errors import GraphRegError
from graph_reg.tables.headers import HeaderRule, read_table
from graph_reg.tables.id_spaces import kind_in
from graph_reg.tables.ids import NO_NODE, ROUNDED_ID, SEVERAL_NODES, are_rounded
from graph_reg.tables.inputs import Inputs
from graph_reg.tables.labels import USUAL_LABEL, are_blanks, class_keys
from graph_reg.tables.options import Options
from graph_reg.tables.spelling import canonical
from graph_reg.tables.table import Table, as_text, normal

SUGGESTED = "suggested"
"""The column of ranks by which a file shows that its nodes are no random sample."""
SHOWN_CHARACTERS = 200


@dataclass(frozen=True, eq=False)
class Answers:
    """What the label files say.

    Args:
        table: The node table, with their labels in its label column.
        is_given: Marks the nodes that they label.
        is_skipped: Marks those that they answer with `?` or the like.
        are_suggested: Whether `suggest` chose some of the nodes.
        new_classes: Those that the node table, which has labels, lacks.
    """

    table: Table
    is_given: np.ndarray
    is_skipped: np.ndarray
    are_suggested: bool
    new_classes: list[Any]


@dataclass(frozen=True, eq=False)
class _File:
    """One that `is_old` belongs to training, and counts only as far as it still fits."""

    table: Table
    id_column: str
    label: str
    is_old: bool

    def refuse(self, bad: np.ndarray, column: str, problem: str) -> None:
        if not self.is_old:
            self.table.refuse(bad, column, problem)


def read_label_table(source: Any, label: str, encoding: str) -> Table:
    """It always has a header. The other settings of the format are about the user's own tables."""
    names = {"id", USUAL_LABEL, normal(label)}

    def names_columns(row: list[str]) -> bool:
        return bool(names & set(map(normal, row)))

    rule = HeaderRule("label_files", True, names_columns, lambda *_: True)
    try:
        return read_table(source, rule, Options())  # `suggest` writes UTF-8.
    except GraphRegError:
        return read_table(source, rule, Options(encoding=encoding))


def read_answers(
    inputs: Inputs, sources: list[Any], old: list[str], options: Options, notes: list[str]
) -> Answers:
    """`old` are the label files of training, if this is a later export."""
    table, size = inputs.table, len(inputs.table.cells)
    is_given, is_skipped = np.zeros((2, size), bool)
    files = [_open(inputs, source, False, options) for source in sources]
    for source in old:
        try:
            files.append(_open(inputs, source, True, options))
        except GraphRegError:
            notes.append(f"could not read {source} again; the model remembers what it learned")
    if not files:
        return Answers(table, is_given, is_skipped, False, [])

    name, are_suggested = inputs.taken["label"], False
    values, text = table.cells[name].to_numpy(object, copy=True), table.text(name)
    keys = class_keys(text).mask(are_blanks(text, options.unlabelled), "").to_numpy(object)
    # A class keeps the spelling in which it first came.
    spellings = dict(zip(keys[keys != ""][::-1], values[keys != ""][::-1], strict=True))
    origins: dict[int, str] = {}
    num_own_classes = len(spellings)
    for file, found in zip(files, _nodes_of(files, inputs), strict=True):
        given, cells = file.table.text(file.label), file.table.cells[file.label].tolist()
        filled = ~are_blanks(given, options.unlabelled)
        _check_found(file, found, filled, inputs)
        is_skipped[found[(given != "").to_numpy() & ~filled & (found >= 0)]] = True
        filled &= found >= 0
        for row, key in zip(filled.nonzero()[0], class_keys(given[filled]), strict=True):
            node = found[row]
            if not keys[node]:
                keys[node], origins[node] = key, file.table.place(int(row))
                values[node] = spellings.setdefault(key, cells[row])
            elif keys[node] != key and not file.is_old:
                other = f"{str(values[node])!r} in {origins.get(node) or table.place(node)}"
                problem = f"{{}} conflicts with {other}; correct one of them"
                file.refuse(np.arange(len(found)) == row, file.label, problem)
        is_given[found[filled]] = True
        notes.append(f"took {filled.sum():,} labels from {file.table.source}")
        are_suggested |= bool(filled.any() and file.table.named(SUGGESTED))
    new = list(spellings.values())[num_own_classes:] if num_own_classes else []
    values[keys == ""] = None
    labelled = table.with_column(name, _typed(values, table.cells[name]))
    return Answers(labelled, is_given, is_skipped, are_suggested, new)


def _open(inputs: Inputs, source: Any, is_old: bool, options: Options) -> _File:
    label, id_columns = inputs.taken["label"], inputs.layout.id_columns
    file = read_label_table(source, label, options.encoding)
    column = file.named(label) or file.named(USUAL_LABEL) or file.require(label, "label")
    is_ours = file.named("id") and (file.named(SUGGESTED) or file.named("prediction"))
    own = None if is_ours else next(filter(None, map(file.named, id_columns)), None)
    name = own or file.named("id") or file.names[0]
    other = None if is_ours or own else inputs.table.named(name)
    rival = inputs.table.text(other) if other else inputs.ids.texts
    if not rival.equals(inputs.ids.texts) and file.text(name).isin(rival).all():
        wanted = [*id_columns, "id"][0]
        raise GraphRegError(
            f"{file.source} has no column {wanted}, and its column {name} is not the one that the "
            f"node table takes ids from; give it the ids in a column called {wanted}."
        )
    return _File(file, name, column, is_old)


def _nodes_of(files: list[_File], inputs: Inputs) -> list[np.ndarray]:
    """Each row's node. Its id counts within the kind that its column names, or that has labels."""
    ids, by_kind = inputs.ids, defaultdict(list)
    found: dict[_File, np.ndarray] = {}
    kinds = {kind_in(kind): kind for kind in pd.unique(ids.kinds)} | {"": ""}
    for file in files:
        by_kind[kinds.get(kind_in(file.id_column), "")].append(file)
    for kind, some in by_kind.items():
        names = [file.table.text(file.id_column) for file in some]
        among = ids.kinds == kind if kind else ids.of_same_kinds(inputs.may_have_label)
        nodes = ids.find(pd.concat(names, ignore_index=True), among)
        found |= dict(zip(some, np.split(nodes, np.cumsum(list(map(len, names)))), strict=False))
    if inputs.layout.id_columns:
        return [found[file] for file in files]
    return [_by_content(file, found[file], inputs) for file in files]


def _by_content(file: _File, found: np.ndarray, inputs: Inputs) -> np.ndarray:
    """Row numbers change when a sheet is sorted, so the cells that the file repeats decide."""
    then, now = pd.Series("", range(len(found))), pd.Series("", range(len(inputs.table.cells)))
    is_edited = np.zeros(len(found), bool)  # If only by a spreadsheet.
    for name in set(file.table.names) - {file.id_column, file.label}:
        if own := inputs.table.named(name):
            shown, cells = _comparable(file.table.text(name)), _comparable(inputs.table.text(own))
            if (is_known := shown.isin(cells).to_numpy()).mean() > 0.5:
                then, now = then + "\0" + shown, now + "\0" + cells
                is_edited |= ~is_known
    stays = (found >= 0) & (now.to_numpy()[found] == then.to_numpy())
    if stays[~is_edited].all():
        return found
    single = now.drop_duplicates(keep=False)
    moved = np.append(single.index, NO_NODE)[pd.Index(single).get_indexer(then)]
    return np.where(stays, found, moved)


def _comparable(text: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(text, errors="coerce").astype("float32")  # Spreadsheets drop digits.
    shown = canonical(text.str[:SHOWN_CHARACTERS].str.strip())
    return shown.mask(numbers.notna(), numbers.astype("str"))


def _check_found(file: _File, found: np.ndarray, filled: np.ndarray, inputs: Inputs) -> None:
    name, is_lost = file.id_column, filled & (found == NO_NODE)
    if not inputs.layout.id_columns:
        problem = "the node table's row {} has other cells now; restore its order, or give it ids"
        file.refuse(is_lost, name, problem)
    file.refuse(filled & are_rounded(file.table, name, is_lost), name, ROUNDED_ID)
    remedy = "correct it. If a spreadsheet changed it, label an .xlsx file, where ids stay text"
    file.refuse(is_lost, name, f"no node has the id {{}}; {remedy}")
    if (is_shared := filled & (found == SEVERAL_NODES)).any():
        keys = inputs.ids.keys[inputs.ids.kinds != ""]
        problem = f"several nodes have the id {{}}; write it with its kind, as in {keys.iloc[0]}"
        file.refuse(is_shared, name, problem)


def _typed(values: np.ndarray, earlier: pd.Series) -> Any:
    """In the type that the node table's labels have, if the new ones can have it."""
    cells = pd.Series(values).convert_dtypes()
    if cells.dtype != object:
        return (cells.astype("str") if cells.dtype == "string" else cells).array
    numbers = pd.to_numeric(cells, errors="coerce")
    is_numeric = pd.api.types.is_numeric_dtype(earlier) and numbers.count() == cells.count()
    return (numbers.convert_dtypes() if is_numeric else as_text(cells)).array
