"""Numbers as people write them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graph_reg.tables.spelling import MISSING, are_error_cells, folded
from graph_reg.tables.table import Table, normal

NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?")
_GAPS = [*MISSING, "n.a.", "n.d.", "n/d", "nd", "k.a."]
_TRUTHS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_PLAIN = r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)"
_DECORATION = "^[$€£¥]|[$€£¥%]$|[ \u00a0\u202f'’]"
_UNIT = r"^[a-z]{3} |(?<=\d) ?[a-zμ°][a-zμ°/]{0,7}[23]?$"
_NAMED_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = (
    r"\d{4}[-/]\d\d?([-/]\d\d?)?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
    rf"|([a-z]{{3,9}},? )?(\d\d?[ -])?{_NAMED_MONTH}[ -][\d :,+-]*\d\d"
)
_DATE = rf"({_DAY})(,?[t ]\d[\d:.]* ?([ap]m)? ?(z|utc|gmt)? ?([+-][\d:]+)?| (utc|gmt))?"
_CLOCK = r"^(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?$"
# A column in which this share of the cells are numbers is one of numbers, with mistakes in it.
_MOSTLY = 0.8
_SAMPLE_ROWS = 2000
# Among so many different numbers, so few words that repeat stand for gaps, and are no categories.
_LEAST_NUMBERS, _MOST_GAP_WORDS = 10, 3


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
    if name in table.numbers:
        return table.numbers[name]
    if pd.api.types.is_numeric_dtype(cells):
        values = cells.to_numpy(float, na_value=np.nan)
    else:
        values = _parse_plain(cells, table.decimal)
        if values is None:
            text = table.text(name)
            # Most columns of words show that in their first rows.
            head = text.head(_SAMPLE_ROWS).str.lower()
            may_be = head.str.contains(r"\d") | head.isin([*MISSING, *_TRUTHS])
            if required or max(may_be.mean(), may_be[~head.duplicated()].mean()) >= 0.5:
                text = folded(text.mask(are_error_cells(text), ""))
                gaps = _gap_words(table, name, text)
                values = _parse_as_written(table, name, text.mask(text.isin(gaps), ""), required)
                if gaps and values is not None:
                    table.formats.gaps[normal(name)] = gaps
        if values is None:
            return None
    table.refuse(np.isinf(values), name, "{} is not finite; correct it")
    return table.numbers.setdefault(name, values)


def _parse_plain(cells: pd.Series, decimal: str | None) -> np.ndarray | None:
    """The fast way, for a column that a program wrote."""
    if cells.dtype != "str" or (decimal == "," and cells.str.contains(".", regex=False).any()):
        return None
    text = pa.array(cells)
    try:
        return np.asarray(pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def _gap_words(table: Table, name: str, text: pd.Series) -> list[str]:
    """Those that this column has for a missing number, such as `not measured` or `<0.5`."""
    counts = text[~text.isin(_GAPS)].value_counts()
    is_word = ~counts.index.str.contains(r"^[^<>]*\d|^[+-]?inf(?:inity)?$")
    words = counts.index[is_word & (counts > 1)].tolist()
    are_gaps = len(words) <= _MOST_GAP_WORDS and (~is_word).sum() >= _LEAST_NUMBERS
    return sorted({*table.formats.gaps.get(normal(name), ()), *(words if are_gaps else ())})


def _parse_as_written(
    table: Table, name: str, text: pd.Series, required: bool
) -> np.ndarray | None:
    missing = text.isin(_GAPS)
    known = text[~missing]
    if len(known) and known.str.fullmatch(_DATE).all():
        return _days(table, name, text.mask(missing).str.upper(), required)
    if len(known) and known.str.fullmatch(_CLOCK).all():
        return _hours(text)
    if known.isin(list(_TRUTHS)).all():
        text = text.replace(_TRUTHS)
    elif unit := re.search(_UNIT, known.iloc[0]):  # Another unit further down is then no number.
        text = text.str.replace(f"^{unit[0].strip()} | ?{unit[0].strip()}$", "", regex=True)
    text = text.str.replace("−", "-").str.replace(r"^\((.+)\)$", r"-\1", regex=True)
    text = text.str.replace(r"^-[$€£¥]", "-", regex=True).str.replace(_DECORATION, "", regex=True)
    text = _with_decimal_points(table, name, text)
    stray = ~(text.str.fullmatch(_PLAIN) | missing)
    numbers = int((~stray & ~missing).sum())
    if not required and (numbers < 2 or numbers < _MOSTLY * (numbers + stray.sum() - 1)):
        return None
    remedy = "" if required else f", leave it blank, or list {name} in --data.categorical"
    table.refuse(stray, name, f"{{}} is not a number; correct it{remedy}")
    return text.mask(missing).astype(float).to_numpy()


def _hours(text: pd.Series) -> np.ndarray:
    """Times of day, or durations."""
    fields = text.str.extract(_CLOCK)
    hours, minutes, seconds = (fields[place].astype(float) for place in range(3))
    hours = hours.where(fields[3].isna(), hours % 12 + 12 * (fields[3] == "pm"))
    return (hours + minutes / 60 + seconds.fillna(0) / 3600).to_numpy()


def _days(table: Table, name: str, text: pd.Series, required: bool) -> np.ndarray | None:
    """Days since 1970. Some date, here or in training, must show whether the day comes first."""
    fields = text.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]").astype(float)
    day_first, month_first = (bool((fields[place] > 12).any()) for place in (0, 1))
    if not day_first and not month_first and normal(name) in table.formats.day_first:
        day_first = table.formats.day_first[normal(name)]
        month_first = not day_first
    moments = pd.to_datetime(text, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
    if not required and moments.count() < _MOSTLY * (text.count() - 1):  # Seasons, such as 2019-20.
        return None
    if day_first == month_first:
        unclear = fields[0].notna() & (fields[0] != fields[1])
        table.refuse(unclear, name, "{} may be day or month first; write dates as 2024-01-31")
    else:
        table.formats.day_first[normal(name)] = day_first
    table.refuse(moments.isna() & text.notna(), name, "{} is not a date; correct it")
    table.dates.add(name)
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
