"""The node tables: which column holds the ids, and several tables as one."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from graph_reg.core.errors import GraphRegError
from graph_reg.tables.headers import HeaderRule, text_above_numbers
from graph_reg.tables.ids import ROUNDED_ID, Ids, are_rounded
from graph_reg.tables.numbers import NUMBER
from graph_reg.tables.options import Options
from graph_reg.tables.spelling import canonical
from graph_reg.tables.table import INDEX, Table, as_text, listing, normal, unique_names

# Plain, Gephi, NetworkX, Neo4j (`personId:ID(Person)`, `_id`) and Gremlin (`~id`).
USUAL_ID = r"~?id|(node|vertex)(_?id)?|.*:id(\(.*\))?_?(\{.*\})?"
_DIGITS_IN_A_SPREADSHEET = 15
_ROW_NUMBER = r"(?i:^(index|unnamed: \d+)$)"
_ID_SUFFIX = re.compile(rf"(?i:(^|[\W_])(id|uid|uuid|guid|key)$)|{_ROW_NUMBER}|[a-z]I[dD]$")


def is_id_name(name: str) -> bool:
    """Whether a column's name says that it identifies something."""
    return bool(re.fullmatch(USUAL_ID, normal(name)) or _ID_SUFFIX.search(name))


def header_rule(options: Options, trained_names: Iterable[str]) -> HeaderRule:
    given = (options.id, options.label, options.split, *trained_names)
    named = {normal(c) for c in given if c is not None and not NUMBER.fullmatch(str(c))}

    def names_columns(row: list[str]) -> bool:
        return any(cell in named or re.fullmatch(USUAL_ID, cell) for cell in map(normal, row))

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


def id_column(
    table: Table, taken: set[str | None], ends: pd.Series | None, share: float
) -> str | None:
    """The column of ids: the one that holds `share` or more of the edges' `ends`, if any does.

    Without one, and without edges that would need it, rows are numbered.
    """
    free = [name for name in table.names if name not in taken]
    named = [name for name in free if is_id_name(name) or normal(name) == "name"]
    usual = [name for name in table.matching(USUAL_ID) if name in free]
    if not table.has_header:
        usual = [name for name in free[:1] if ends is not None or is_key(table, name)]
    candidates = usual or [name for name in named if is_key(table, name)]
    if ends is not None and table.has_header:
        rivals = [name for name in named if not (usual and re.search(_ROW_NUMBER, name))]
        keys = _keys(table, rivals)
        if len(rivals) > 1 or not _fitting(keys, ends.head(100), share):
            index = {} if table.index is None else {INDEX: as_text(table.index)}
            fitting = _fitting(keys, ends, share) or _fitting(_keys(table, free) | index, ends, 0.9)
            # Small numbers fit an index by chance, so it does not overrule a column's name.
            candidates = [*fitting, *candidates] if fitting == [INDEX] else fitting or candidates
        if not candidates and len(named) == 1:
            candidates = named
    if len(candidates) > 1:
        raise table.ask("has several columns that may hold the ids", "id", candidates)
    if not candidates and ends is not None:
        choices = [*[INDEX] * (table.index is not None), *free]
        raise table.ask("has no column with a usual name for ids", "id", choices)
    return candidates[0] if candidates else None


def _keys(table: Table, names: list[str]) -> dict[str, pd.Series]:
    return {name: table.text(name) for name in names if is_key(table, name)}


def _fitting(keys: dict[str, pd.Series], ends: pd.Series, least: float) -> list[str]:
    """The columns that hold the most ends. Of those with the same cells, only the first."""
    columns = {name: canonical(text).reset_index(drop=True) for name, text in keys.items()}
    ends = canonical(ends)
    # pandas is slow to look among many values, so the sample of ends narrows them down first.
    shares = {name: ends.isin(cells[cells.isin(ends)]).mean() for name, cells in columns.items()}
    least = max([least, *shares.values()])
    best = [name for name in shares if shares[name] >= least]
    return best[:1] + [name for name in best[1:] if not columns[name].equals(columns[best[0]])]


def is_key(table: Table, name: str) -> bool:
    if not pd.api.types.is_hashable(table.cells[name].iloc[0]):
        return False
    text = table.text(name)
    return not text.str.fullmatch(r"|[+-]?\d*[.,]\d*[1-9]\d*").any() and text.is_unique


def flattened(table: Table, trained_names: Iterable[str]) -> Table:
    """Each field of a struct as a column, such as `address.city`, unless a model knows it whole."""
    cells, whole = table.cells, set(map(normal, trained_names))
    structs = [
        name
        for name in cells.columns[cells.dtypes.eq(object)]
        if any(isinstance(cell, dict) for cell in cells[name].dropna().head(1))
        and normal(name) not in whole
    ]
    if not structs:
        return table
    parts = [
        pd.json_normalize([{name: cell} if isinstance(cell, dict) else {} for cell in cells[name]])
        if name in structs
        else cells[name].reset_index(drop=True)
        for name in cells
    ]
    flat = pd.concat(parts, axis=1).set_axis(cells.index)
    return replace(table, cells=flat.set_axis(unique_names(table.source, list(flat)), axis=1))


def stack(tables: list[Table], id_names: list[str | None], shared: str | None) -> Table:
    """One table with all rows and all columns. The ids are in the column `shared`."""
    if len(tables) == 1:
        return tables[0]
    spellings: dict[str, str] = {}
    frames = []
    for table, id_name in zip(tables, id_names, strict=True):
        names = {name: spellings.setdefault(normal(name), name) for name in table.names}
        if id_name is None and any(id_names):
            raise table.ask("has no column with a usual name for ids", "id")
        if id_name is not None:
            # A column that another table has as its id is no id here.
            names |= {n: f"{n} (of {table.source})" for n in names if names[n] == shared}
            names[id_name] = str(shared)
        frames.append(_nullable(table.cells).rename(columns=names))
    sources, marks = [table.source for table in tables], {table.decimal for table in tables}
    return replace(
        tables[0],
        source=listing(sources),
        cells=pd.concat(frames),
        decimal=marks.pop() if len(marks) == 1 else None,
        titles=[title for table in tables for title in table.titles],
        origins=pd.Categorical(sources).repeat([len(table.cells) for table in tables]),
    )


def with_blank_rows(table: Table, count: int) -> Table:
    added = pd.DataFrame(index=np.zeros(count, int))
    origins = table.origins
    if origins is not None:
        origins = origins.take(np.pad(np.arange(len(origins)), (0, count)))
    return replace(table, cells=pd.concat([_nullable(table.cells), added]), origins=origins)


def _nullable(cells: pd.DataFrame) -> pd.DataFrame:
    """With blanks among them, whole numbers and truth values would change their type."""
    return cells.astype(cells.select_dtypes(["integer", "bool"]).convert_dtypes().dtypes)


def read_ids(
    table: Table, name: str | None, kinds: np.ndarray, keys_have_kinds: bool, notes: list[str]
) -> Ids:
    """The ids in that column, or else row numbers."""
    if name is None:
        numbers = pd.Series(np.arange(1, len(table.cells) + 1)).astype("str")
        return Ids(numbers, numbers, kinds, numbers)
    keys = text = table.text(name)
    if keys_have_kinds:
        keys = text.mask(kinds != "", pd.Series(kinds, dtype="str") + ":" + text)
    table.refuse(text == "", name, "the id is blank; fill it in or remove the row")
    table.refuse(are_rounded(table, name, np.ones(len(text), bool)), name, ROUNDED_ID)
    long = text[text.str.len() > _DIGITS_IN_A_SPREADSHEET]
    if len(long) > 2 and long.str.fullmatch(r"\d+0").all():
        notes.append("has long ids that all end in 0; a spreadsheet may have cut off their digits")
    if normal(text.iloc[-1]) in ("total", "totals", "sum"):
        problem = "{} looks like a row of sums; remove it, or move it up if it is a node"
        table.refuse(text == text.iloc[-1], name, problem)
    if not keys.is_unique:
        repeated = keys.duplicated()
        first = table.place((keys == keys[repeated].iloc[0]).argmax())
        remedy = "keep one row for a node"
        if table.origins is not None:
            remedy += (
                ". If they are two kinds of node, name each id column as the edges name it, or "
                'give the ends\' files, as in --data.kinds "{source: readers, target: books}"'
            )
        table.refuse(repeated, name, f"the id {{}} is also in {first}; {remedy}")
    return Ids(text, table.cells[name].reset_index(drop=True), kinds, keys)
