"""CSV that is safe to open in a spreadsheet."""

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
