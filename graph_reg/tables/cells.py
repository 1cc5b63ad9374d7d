"""Cells that hold several things: words, the items of a list, or a vector."""

import re
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graph_reg.tables.spelling import MISSING
from graph_reg.tables.table import Table

# Scripts that put no spaces between words are split into characters.
UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
BRACKETED = r"(?s)[\[({].*[\])}]"
_ITEM = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,;|]+))""")
_NUMBER = r"([+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|nan|NaN|NA)"
_DECIMAL = r"[+-]?\d*\.\d+([eE][+-]?\d+)?"
# 1,5 and 1 234 567 are single numbers.
_SEVERAL = rf"{_NUMBER}((, *| +){_NUMBER}){{2,}}|{_DECIMAL}(, *| +){_DECIMAL}"
_GROUPED = r"[+-]?\d{1,3}([, ]\d\d\d?)*[, ]\d{3}([.,]\d+)?"
_SEQUENCES = (list, tuple, set, frozenset, np.ndarray)

Tokens = tuple[np.ndarray, pd.Series]
"""The row of each token, and the tokens."""


def words(text: pd.Series, keeps_marks: bool = True) -> Tokens:
    """The words of folded text. Unless it `keeps_marks`, they end at a combining mark."""
    marks = r"\pM\x{200c}\x{200d}" if keeps_marks else ""
    letter = f"([{UNSPACED}][{marks}]*)" if keeps_marks else f"([{UNSPACED}])"
    spaced = pc.replace_substring_regex(pa.array(text), letter, r" \1 ")
    split = pc.split_pattern_regex(spaced, rf"[^\pL\pN_{UNSPACED}{marks}]+")
    return _nonblank(np.asarray(pc.list_parent_indices(split)), pc.list_flatten(split).to_pandas())


def categories(text: pd.Series) -> Tokens:
    return _nonblank(np.arange(len(text)), text)


def list_items(lists: Sequence[Sequence[Any]]) -> Tokens:
    rows = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    return rows, pd.Series([str(item).strip() for each in lists for item in each], dtype="str")


def _nonblank(rows: np.ndarray, tokens: pd.Series) -> Tokens:
    kept = (tokens != "").to_numpy()
    return rows[kept], tokens[kept]


def holds_sequences(cells: pd.Series) -> bool:
    return cells.dtype == object and any(isinstance(cell, _SEQUENCES) for cell in cells)


def items(cell: Any) -> Any:
    """The items of a list, be it a real one or written as text."""
    if isinstance(cell, _SEQUENCES):
        return sorted(cell, key=str) if isinstance(cell, set | frozenset) else cell
    text = "" if pd.isna(cell) else str(cell).strip()
    if re.fullmatch(BRACKETED, text):
        text = text[1:-1]
        if not re.search(r"""[,;|'"]""", text):  # NumPy prints arrays without commas.
            return text.split()
    return list(filter(None, ("".join(groups).strip() for groups in _ITEM.findall(text))))


def share_of_several_numbers(text: pd.Series) -> float:
    """The share of the cells that list numbers without brackets."""
    several = text[text.str.fullmatch(_SEVERAL)]
    return 0 if several.str.fullmatch(_GROUPED).all() else len(several) / len(text)


def entries(cell: Any) -> Any:
    """Like `items`, for a vector, in which a space separates too."""
    return items(
        f"[{cell}]" if isinstance(cell, str) and not re.match(r"\s*[\[({]", cell) else cell
    )


def checksum(cell: Any) -> float:
    """A number that stands for a list; NaN for an empty one."""
    values = np.asarray(items(cell))
    is_numeric = values.dtype.kind in "biuf"
    content = values.astype(float).tobytes() if is_numeric else str(values.tolist()).encode()
    return zlib.crc32(content) if values.size else np.nan


def vectors(table: Table, name: str) -> np.ndarray:
    """A matrix with a row for each node, and NaN for what is missing."""
    cells = table.cells[name]
    if not holds_sequences(cells):
        cells = table.text(name).mask(table.text(name).str.lower().isin(MISSING), "")
    lists = list(map(entries, cells))
    lengths = np.array(list(map(len, lists)))
    width = np.bincount(lengths[lengths > 0], minlength=1).argmax()
    problem = f"{{}} does not hold {width} numbers, as the others do"
    table.refuse((lengths != width) & (lengths > 0), name, problem)
    matrix = np.full((len(lists), width), np.nan)
    if width:
        flat = pd.Series(np.concatenate([each for each in lists if len(each)]))
        values = pd.to_numeric(flat, errors="coerce").to_numpy(float)
        odd = flat[~np.isfinite(values)].dropna().astype("str").str.lower()
        stray = np.flatnonzero(lengths)[odd.index[~odd.isin(MISSING)] // width]
        problem = "{} holds something that is not a finite number; correct it"
        table.refuse(np.isin(np.arange(len(lists)), stray), name, problem)
        matrix[lengths > 0] = values.reshape(-1, width)
    return matrix
