"""Tables that are safe to open in a spreadsheet."""

import io
import re
from typing import Any

import pandas as pd

_NUMBER = r"[+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"
_FORMULA = re.compile(rf"(?!{_NUMBER})\s*[=+\-@\t\r]")


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def to_csv(table: pd.DataFrame) -> str:
    """The table as CSV, with an apostrophe before any text that a spreadsheet would run."""
    table = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(_as_text)
    return table.rename(columns=_as_text).to_csv(index=False, lineterminator="\n")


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
