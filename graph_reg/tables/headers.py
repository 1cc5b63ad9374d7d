"""Any source to a `Table`: finding the header below titles, comments and blank rows."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from graph_reg.core.errors import GraphRegError
from graph_reg.tables import files
from graph_reg.tables.numbers import NUMBER, decimal_mark
from graph_reg.tables.objects import frame_table, is_path, table_of
from graph_reg.tables.options import Options
from graph_reg.tables.spreadsheet import unescaped
from graph_reg.tables.table import Table, unique_names

_COMMENT = re.compile(r"[#%](\s|$)|sep=")
_PARQUET = re.compile(r"(?i)\.(parquet|pq)(\.(gzip|gz|snappy|zstd?|br))?$")
_OTHER_FORMATS = {
    ".dta": "a Stata file",
    ".sav": "an SPSS file",
    ".sas7bdat": "a SAS file",
    ".mat": "a MATLAB file",
    ".zip": "an archive",
    ".json": "JSON",
    ".ods": "an OpenDocument spreadsheet",
    ".xls": "a workbook in Excel's old format",
    **dict.fromkeys([".rds", ".rda", ".rdata"], "an R file"),
    **dict.fromkeys([".pkl", ".pickle", ".pt"], "a pickle"),
    **dict.fromkeys([".feather", ".arrow"], "an Arrow file"),
}
_OWN_COLUMNS = ({"id", "prediction", "split"}, {"id", "suggested"})
_INSPECTED_ROWS = 200


@dataclass(frozen=True)
class HeaderRule:
    """How to know a table's header.

    Args:
        kind: `nodes` or `edges`.
        given: Whether there is a header, if the user has said so.
        names_columns: Whether a row holds column names that are usual or were asked for.
        is_not_data: Failing that, whether the first row cannot be data, given the rows below it.
    """

    kind: str
    given: bool | None
    names_columns: Callable[[list[str]], bool]
    is_not_data: Callable[[list[str], pd.DataFrame], bool]


def read_table(source: Any, rule: HeaderRule, options: Options) -> Table:
    if isinstance(source, Table):
        return source
    if not is_path(source):
        return table_of(source, rule.kind, options.decimal)
    path, sheet = files.split_sheet(source)
    if not path.exists():
        raise GraphRegError(f"There is no file {path}; check --data.{rule.kind}.")
    suffix = path.suffix.lower()
    if path.is_dir() or _PARQUET.search(path.name):
        return frame_table(str(source), files.read_parquet(path), options.decimal)
    if suffix in _OTHER_FORMATS:
        raise GraphRegError(
            f"{path} is {_OTHER_FORMATS[suffix]}, which cannot be read; save its table as CSV, "
            "Parquet or xlsx."
        )
    if suffix == ".xlsx":
        grid, separator = files.read_workbook(path, sheet, rule.kind)
    else:
        grid, separator = files.read_delimited(path, options.delimiter, options.encoding)
    cells, header, titles = _below_header(
        str(source), grid.set_axis(grid.index + 1), rule, separator
    )
    if rule.kind == "label_files" or any(own <= set(cells.columns) for own in _OWN_COLUMNS):
        cells = unescaped(cells)
    decimal = options.decimal or decimal_mark(cells.head(_INSPECTED_ROWS), separator)
    return Table(str(source), cells, header, decimal, titles)


def text_above_numbers(row: list[str], below: pd.DataFrame) -> bool:
    """Whether some cell of `row` is text although its column holds only numbers."""
    for cell, (_, column) in zip(row, below.items(), strict=False):
        if cell and not NUMBER.fullmatch(cell):
            filled = [value for value in column if value]
            if filled and all(map(NUMBER.fullmatch, filled)):
                return True
    return False


def _below_header(
    source: str, grid: pd.DataFrame, rule: HeaderRule, separator: str
) -> tuple[pd.DataFrame, bool, list[str]]:
    grid = pd.DataFrame({name: cells.str.strip() for name, cells in grid.items()})
    filled = grid.ne("")
    if not (has_cells := filled.any(axis=1)).all():
        grid, filled = grid[has_cells], filled[has_cells]
    if grid.empty:
        raise GraphRegError(f"{source} is empty; export it again.")
    if grid.iloc[-1, 0] == grid.iloc[0, 0][:3] == "```" and len(grid) > 2:  # Pasted from Markdown.
        grid, filled = grid.iloc[1:-1], filled.iloc[1:-1]
    head = grid.head(_INSPECTED_ROWS)
    rows: list[list[str]] = head.head(files.MAX_TITLE_ROWS + 1).to_numpy().tolist()
    start, header = _locate(rows, head, rule, separator)
    titles = [" ".join(filter(None, row)) for row in rows[:start]]
    cells, filled = grid.iloc[start + header :], filled.iloc[start + header :]
    used = filled.any().to_numpy()
    positions = [str(number + 1) for number in range(grid.shape[1])]
    if not header:
        width = used.nonzero()[0].max() + 1
        return cells.iloc[:, :width].set_axis(positions[:width], axis=1), False, titles

    names = _uncommented(rows[start], separator)
    last = max(number for number, name in enumerate(names) if name)
    overflow = filled.iloc[:, last + 1 :].any(axis=1)
    if overflow.any():
        raise GraphRegError(
            f"{source}, row {overflow.idxmax()}: there are more cells than the header has names; "
            "put cells that hold the separator in quotes, or name the extra column."
        )
    kept = [number for number in range(last + 1) if names[number] or used[number]]
    unique = unique_names(source, [names[number] for number in kept])
    return cells.iloc[:, kept].set_axis(unique, axis=1), True, titles


def _locate(
    rows: list[list[str]], head: pd.DataFrame, rule: HeaderRule, separator: str
) -> tuple[int, bool]:
    """The first row after the titles, and whether it is a header."""
    if rule.given is not False:
        for number, row in enumerate(rows):
            # A title may be the very name of a column, but it is one cell.
            several = sum(map(bool, row)) > 1 or head.shape[1] == 1
            if several and rule.names_columns(_uncommented(row, separator)):
                return number, True
            # Below a row that is no title, a cell that reads like a column's name is data.
            full = len(row) > 2 and all(row) and separator != " " and " " not in row[0]
            if several and (full or NUMBER.fullmatch(row[0])):
                break
    for number, row in enumerate(rows[:-1]):
        below = head.iloc[number + 1 :]
        alone = head.shape[1] > 1 and sum(map(bool, row)) == 1
        if _COMMENT.match(row[0]) or (alone and (" " in "".join(row) or rule.kind == "edges")):
            continue
        if alone and text_above_numbers(row, below.iloc[1:]):
            continue
        return number, rule.is_not_data(row, below) if rule.given is None else rule.given
    return len(rows) - 1, bool(rule.given)


def _uncommented(row: list[str], separator: str) -> list[str]:
    """SNAP and NumPy write the header as a comment."""
    if row[0] == "#" and separator == " ":
        return [*row[1:], ""]
    return [row[0].removeprefix("#").strip(), *row[1:]]
