"""What each column of the node table is for, and its cells read accordingly."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from graph_reg.data.tables.nodes import PART_NAMES, is_id_name
from graph_reg.data.tables.numbers import MISSING, parse_numbers
from graph_reg.data.tables.options import Options
from graph_reg.data.tables.table import Table, folded

NUMERIC, VECTOR, CATEGORY, TEXT, LIST = FEATURE_ROLES = (
    "number",
    "vector",
    "category",
    "text",
    "list",
)
ID_LIKE = "ignored, as it looks like an id"

# Scripts that put no spaces between words are split into characters.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_BRACKETED = r"(?s)[\[({].*[\])}]"
_ITEM = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,;|]+))""")
_SEQUENCES = (list, tuple, set, frozenset, np.ndarray)
_SAMPLE_ROWS = 2000
_MOST_WORDS_IN_A_CATEGORY = 4


def assign_roles(
    table: Table, options: Options, taken: dict[str, str], labelled: np.ndarray
) -> dict[str, str]:
    """A role for every column, given those that are the id, the label and the split."""
    asked: dict[str, str] = {}
    for setting, role in (
        ("numeric", NUMERIC),
        ("categorical", CATEGORY),
        ("text", TEXT),
        ("ignore", "ignored on request"),
    ):
        asked |= {table.require(column, setting): role for column in getattr(options, setting)}
    return {
        name: taken.get(name) or asked.get(name) or _role(table, name, labelled)
        for name in table.names
    }


def _role(table: Table, name: str, labelled: np.ndarray) -> str:
    cells = table.cells[name]
    if is_id_name(name):
        return ID_LIKE
    if cells.dtype == object and any(isinstance(cell, _SEQUENCES) for cell in cells):
        return _list_role(table, name)
    numeric = pd.api.types.is_numeric_dtype(cells)
    text = cells if numeric else table.text(name)
    filled = (text.notna() if numeric else text != "").to_numpy()
    if not filled.any():
        return "ignored, as it is empty"
    if not labelled.all() and (filled == labelled).all():
        return "ignored, as only the labelled nodes have it"
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return _text_role(table, name, table.text(name)[filled], categorical=True)
    # Leading zeros mark a code, such as a postcode, and not a quantity.
    if numeric or not text.str.fullmatch(r"0\d+").any():
        values = parse_numbers(table, name, required=False)
        if values is not None:
            return ID_LIKE if _are_serial_numbers(values) else NUMERIC
    return _text_role(table, name, text[filled], categorical=False)


def _are_serial_numbers(values: np.ndarray) -> bool:
    """All different and whole, and either consecutive or too long for a count."""
    if len(values) < 10 or (values % 1 != 0).any() or len(pd.unique(values)) < len(values):
        return False
    return bool(np.ptp(values) == len(values) - 1 or values.min() >= 10**10)


def _text_role(table: Table, name: str, filled: pd.Series, *, categorical: bool) -> str:
    distinct = pd.Series(filled.str.lower().unique())
    if distinct.isin(list(PART_NAMES)).all() and len(distinct) > 1:
        return "ignored, as it looks like a split; to use it, set --data.split"
    sample = distinct.head(_SAMPLE_ROWS)
    word_counts = sample.map(lambda cell: len(_WORD.findall(cell)))
    separators = sample.str.count(r"[;|]")
    short_items = word_counts.sum() <= _MOST_WORDS_IN_A_CATEGORY * (separators + 1).sum()
    if categorical:
        return CATEGORY
    if sample.str.fullmatch(_BRACKETED).mean() > 0.8 or (
        (separators > 0).mean() > 0.2 and short_items
    ):
        return _list_role(table, name)
    mostly_distinct = len(distinct) > 0.9 * len(filled)
    if mostly_distinct and not sample.str.contains(f"[\\s,{_UNSPACED}]").mean() > 0.1:
        return ID_LIKE
    brief = (
        word_counts.mean() <= _MOST_WORDS_IN_A_CATEGORY
        and not sample.str.contains(",").mean() > 0.5
    )
    single_words = word_counts.mean() < 1.5
    return CATEGORY if single_words or (brief and len(distinct) <= len(filled) / 4) else TEXT


def _list_role(table: Table, name: str) -> str:
    """Lists of numbers of one length are vectors, unless they could be sets of ids."""
    lists = [items for items in map(_items, table.cells[name].head(_SAMPLE_ROWS)) if items]
    try:
        matrix = np.array(lists, dtype=float)
    except ValueError:
        return LIST
    if matrix.size == 0:
        return LIST
    repeats = (np.diff(np.sort(matrix, axis=1), axis=1) == 0).any()
    return VECTOR if repeats or (matrix % 1 != 0).any() or (matrix < 0).any() else LIST


def _items(cell: Any) -> list[str]:
    if isinstance(cell, _SEQUENCES):
        return [str(item).strip().casefold() for item in cell]
    text = "" if pd.isna(cell) else str(cell).strip()
    if re.fullmatch(_BRACKETED, text):
        text = text[1:-1]
        if not re.search(r"""[,;|'"]""", text):  # NumPy prints arrays without commas.
            return text.casefold().split()
    items = ("".join(groups).strip().casefold() for groups in _ITEM.findall(text))
    return [item for item in items if item]


def tokens(table: Table, name: str, role: str) -> Iterable[list[str]]:
    """Each node's words, list items or category."""
    if role == LIST:
        return map(_items, table.cells[name])
    text = folded(table.text(name)).tolist()
    if role == TEXT:
        return map(_WORD.findall, text)
    return ([cell] if cell else [] for cell in text)


def numbers(table: Table, name: str, role: str) -> np.ndarray:
    """A matrix with a row for each node, and NaN for what is missing."""
    if role == NUMERIC:
        return np.asarray(parse_numbers(table, name, required=True))[:, None]
    lists = pd.Series([_items(cell) for cell in table.cells[name]])
    lengths = lists.map(len).to_numpy()
    width = np.bincount(lengths[lengths > 0], minlength=1).argmax()
    table.refuse(
        (lengths != width) & (lengths > 0),
        name,
        f"{{}} does not hold {width} numbers, as the others do",
    )
    items = lists[lengths > 0].explode()
    values = pd.to_numeric(items, errors="coerce").to_numpy(float)
    matrix, stray = np.full((len(lists), width), np.nan), np.zeros(len(lists), bool)
    stray[items.index[~np.isfinite(values) & ~items.isin(MISSING).to_numpy()]] = True
    table.refuse(stray, name, "{} holds something that is not a finite number; correct it")
    matrix[lengths > 0] = values.reshape(-1, width) if width else 0
    return matrix
