"""Numbers as people write them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graph_reg.data.tables.table import Table, folded

NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?")
MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-", "?", "\\n"]
_TRUTHS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_PLAIN = r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)"
_DECORATION = "^[$€£¥]|[$€£¥%]$|[ \u00a0\u202f'’]"
_DAY = r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}"
_NAMED_DAY = r"\d\d?[ -][a-z]{3,9},?[ -]\d{4}|[a-z]{3,9} \d\d?,? \d{4}"
_DATE = rf"({_DAY}|{_NAMED_DAY})([t ][\d:.]+( ?[ap]m|z|[+-][\d:]+)?)?"
# A column in which this share of the cells are numbers is one of numbers, with mistakes in it.
_MOSTLY = 0.8


def _grouped(mark: str, decimal: str) -> str:
    return rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{decimal}\d+)?"


def decimal_mark(sample: pd.DataFrame, separator: str) -> str | None:
    """The file's decimal mark, or None if its numbers do not show it."""
    cells = pd.Series(pd.unique(sample.to_numpy().ravel()), dtype="str")
    shown = [
        mark
        for mark, other in (".,", ",.")
        if (
            cells.str.fullmatch(rf"[+-]?(\d+|\d{{1,3}}(\{other}\d{{3}})+)\{mark}\d+([eE].*)?")
            & ~cells.str.fullmatch(_grouped(mark, other))
        ).any()
    ]
    if len(shown) == 1:
        return shown[0]
    return "." if separator in (",", "") else None


def parse_numbers(table: Table, name: str, *, required: bool) -> np.ndarray | None:
    """A column as floats, with NaN for what is missing. Truth values and dates count too.

    Unless numbers are `required`, a column of something else gives None.
    """
    cells = table.cells[name]
    if pd.api.types.is_numeric_dtype(cells):
        values = cells.to_numpy(float, na_value=np.nan)
    else:
        values = _parse_plain(cells, table.decimal)
        if values is None:
            values = _parse_as_written(table, name, folded(table.text(name)), required)
        if values is None:
            return None
    table.refuse(np.isinf(values), name, "{} is not finite; correct it")
    return values


def _parse_plain(cells: pd.Series, decimal: str | None) -> np.ndarray | None:
    """The fast way, for a column that a program wrote."""
    if cells.dtype != "str" or (decimal == "," and cells.str.contains(".", regex=False).any()):
        return None
    text = pa.array(cells)
    try:
        return np.asarray(pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def _parse_as_written(
    table: Table, name: str, text: pd.Series, required: bool
) -> np.ndarray | None:
    missing = text.isin(MISSING)
    if not missing.all() and text[~missing].str.fullmatch(_DATE).all():
        return _days(table, name, text.mask(missing).str.upper())
    if text[~missing].isin(list(_TRUTHS)).all():
        text = text.replace(_TRUTHS)
    text = text.str.replace("−", "-").str.replace(_DECORATION, "", regex=True)
    text = _with_decimal_points(table, name, text)
    stray = ~(text.str.fullmatch(_PLAIN) | missing)
    numbers = int((~stray & ~missing).sum())
    if not required and (numbers < 2 or numbers < _MOSTLY * (numbers + stray.sum() - 1)):
        return None
    remedy = "" if required else f", leave it blank, or list {name} in --data.categorical"
    table.refuse(stray, name, f"{{}} is not a number; correct it{remedy}")
    return text.mask(missing).astype(float).to_numpy()


def _days(table: Table, name: str, text: pd.Series) -> np.ndarray:
    """Days since 1970. Some date of the column must show whether day or month comes first."""
    fields = text.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]").astype(float)
    day_first, month_first = (bool((fields[place] > 12).any()) for place in (0, 1))
    if day_first == month_first:
        unclear = fields[0].notna() & (fields[0] != fields[1])
        table.refuse(unclear, name, "{} may be day or month first; write dates as 2024-01-31")
    moments = pd.to_datetime(text, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
    table.refuse(moments.isna() & text.notna(), name, "{} is not a date; correct it")
    return ((moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy(float)


def _with_decimal_points(table: Table, name: str, text: pd.Series) -> pd.Series:
    decimal = table.decimal
    if decimal is None:
        commas = text.str.fullmatch(r"[+-]?[\d.]*,\d+(e[+-]?\d+)?")
        unclear = text.str.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}")
        decimal = "," if (commas & ~unclear & ~text.str.contains(r",.*\.")).any() else "."
        if decimal == ".":
            table.refuse(unclear, name, "{} may hold a decimal comma; set --data.decimal to , or .")
    mark = "," if decimal == "." else "."
    text = text.mask(text.str.fullmatch(_grouped(mark, decimal)), text.str.replace(mark, ""))
    return text.str.replace(decimal, ".")
