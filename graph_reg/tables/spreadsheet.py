"""Tables that are safe to open in a spreadsheet."""

import io
import re
from typing import Any

import pandas as pd

_NUMBER = r"[+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"
# Text that has an apostrophe already gets another, or it could not be told from an escape.
_FORMULA = re.compile(rf"'*(?!{_NUMBER})\s*[=+\-@\t\r]")


def _escape(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def escaped(table: pd.DataFrame) -> pd.DataFrame:
    """With an apostrophe before any text that a spreadsheet would run; or else the table itself."""
    for name in table.select_dtypes(exclude=["number", "bool"]):
        suspects = table[name][table[name].astype("str").str.match(r"[^\w]")]
        if any(_escape(cell) is not cell for cell in suspects):
            table = table.copy()
            table[name] = table[name].map(_escape)
    return table.rename(columns=_escape) if any(map(_FORMULA.match, map(str, table))) else table


def unescaped(cells: pd.DataFrame) -> pd.DataFrame:
    """Text as it was before it was `escaped`."""
    columns = {
        _unescape(str(name)): text.map(_unescape) if text.str.startswith("'").any() else text
        for name, text in cells.items()
    }
    return pd.DataFrame(columns)


def to_csv(table: pd.DataFrame) -> str:
    return escaped(table).to_csv(index=False, lineterminator="\n")


def to_workbook(table: pd.DataFrame) -> bytes:
    """The table as .xlsx, with every cell as text, so that no id is changed and no formula runs."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book, buffer = Workbook(), io.BytesIO()
    sheet = book.worksheets[0]
    for number, row in enumerate([table.columns, *table.astype("str").fillna("").to_numpy()], 1):
        for place, text in enumerate(row, 1):
            cell = sheet.cell(number, place, ILLEGAL_CHARACTERS_RE.sub(" ", text) or None)
            cell.data_type, cell.number_format = "s", "@"
    book.save(buffer)
    return buffer.getvalue()
