"""What each column of the node table is for."""

import re

import numpy as np
import pandas as pd

from graph_reg.tables import cells as reading
from graph_reg.tables.leaks import LeakGuard
from graph_reg.tables.nodes import is_id_name
from graph_reg.tables.numbers import parse_numbers
from graph_reg.tables.options import Column, Options, as_list
from graph_reg.tables.spelling import MISSING
from graph_reg.tables.splits import MASK, PART_NAMES
from graph_reg.tables.table import Table, normal

FEATURE_ROLES = "number", "vector", "category", "text", "list"
NUMERIC, VECTOR, CATEGORY, TEXT, LIST = FEATURE_ROLES
ID_LIKE = "ignored, as it looks like an id"
_SPLIT_LIKE = "ignored, as it looks like a split; to use it, set --data.split"
LEAK = "ignored, as it may give the label away"
_SAMPLE_ROWS = 2000
_MOST_WORDS_IN_A_CATEGORY = 4


def asked_roles(options: Options) -> list[tuple[Column, str, str]]:
    """Each column that a setting names, with that setting and the role that it gives."""
    settings = {
        "numeric": NUMERIC,
        "categorical": CATEGORY,
        "text": TEXT,
        "ignore": "ignored on request",
    }
    return [
        (column, setting, role)
        for setting, role in settings.items()
        for column in as_list(getattr(options, setting))
    ]


def assign_roles(
    table: Table, options: Options, special: dict[str, str], guard: LeakGuard
) -> dict[str, str]:
    """Each column's role, given those of the special ones."""
    asked = {table.find(column): role for column, _, role in asked_roles(options)}
    taken = {name: CATEGORY if role == "type" else role for name, role in special.items()}
    roles = {}
    for name in table.names:
        role = roles[name] = taken.get(name) or asked.get(name) or role_of(table, name)
        if name in asked and role == NUMERIC and _role_of_several_numbers(table, name) == VECTOR:
            role = roles[name] = VECTOR
        if role in FEATURE_ROLES and name not in taken and guard.is_active:
            values = comparable(table, name, role)
            if guard.column(name, values, role in (NUMERIC, CATEGORY), is_wanted=name in asked):
                roles[name] = LEAK
    return roles


def comparable(table: Table, name: str, role: str) -> pd.Series:
    """A column as values that are equal however they were written, with NaN for blanks."""
    if role == NUMERIC:
        return pd.Series(parse_numbers(table, name, required=True))
    if reading.holds_sequences(table.cells[name]):
        return pd.Series(map(reading.checksum, table.cells[name]))
    text = table.text(name).str.lower()
    return text.mask(text.isin(MISSING))


def role_of(table: Table, name: str) -> str:
    cells = table.cells[name]
    if re.search(r"(?i):ignore$", name):
        return "ignored on request"
    if re.fullmatch(MASK, normal(name)):
        return _SPLIT_LIKE
    if reading.holds_sequences(cells):
        return _list_role(cells)
    text = table.text(name)
    filled = text[text != ""]
    if filled.empty:
        return "ignored, as it is empty"
    is_categorical = isinstance(cells.dtype, pd.CategoricalDtype)
    if is_id_name(name) and not filled.str.fullmatch(r"-?\d*[.,]\d*[1-9][^+]*").any():
        return CATEGORY if _repeats(filled) else ID_LIKE  # A department's id is a category.
    if not is_categorical and (role := _role_of_several_numbers(table, name)):
        return role
    if not is_categorical and not _are_codes(filled):
        values = parse_numbers(table, name, required=False)
        if values is not None:
            return ID_LIKE if _counts_rows(table, name, values) else NUMERIC
    return _text_role(cells, filled, is_categorical)


def _counts_rows(table: Table, name: str, values: np.ndarray) -> bool:
    steps = np.diff(values[: (~np.isnan(values)).sum()])  # Nodes that the edges added are blank.
    if len(steps) < 9 or not (steps == 1).all():
        return False
    return not re.search("(?i)rank|year|date|day", name) and name not in table.dates


def _role_of_several_numbers(table: Table, name: str) -> str | None:
    """If the cells list numbers without brackets: a vector, or else words, as ids are."""
    head = table.text(name).head(_SAMPLE_ROWS)
    if not re.search(r"(?m)^[-+.\de]+[, ]+[-+.\d]", "\n".join(head.tolist())):
        return None
    head = head[~head.str.lower().isin(MISSING)]
    share = reading.share_of_several_numbers(head)
    if share > 0.8 and (head.str.contains(".", regex=False).any() or _list_role(head) == VECTOR):
        return VECTOR
    return TEXT if share > 0.2 else None


def _repeats(filled: pd.Series) -> bool:
    return filled.nunique() <= len(filled) / 2


def _are_codes(filled: pd.Series) -> bool:
    """Whether leading zeros mark postcodes or the like, and not a quantity with a slip in it."""
    padded = filled.str.fullmatch(r"0\d+").mean()
    return padded > 0 and (padded > 0.5 or filled.str.len().nunique() == 1) and _repeats(filled)


def _text_role(cells: pd.Series, filled: pd.Series, is_categorical: bool) -> str:
    distinct = pd.Series(filled.str.lower().unique())
    if distinct.isin(list(PART_NAMES)).all() and len(distinct) > 1:
        return _SPLIT_LIKE
    if is_categorical:
        return CATEGORY
    sample = distinct.head(_SAMPLE_ROWS)
    word_counts = np.bincount(reading.words(sample)[0], minlength=len(sample))
    separators = sample.str.count(r"[;|]")
    short_items = word_counts.sum() <= _MOST_WORDS_IN_A_CATEGORY * (separators + 1).sum()
    is_bracketed = sample.str.fullmatch(reading.BRACKETED).mean() > 0.8
    if is_bracketed or ((separators > 0).mean() > 0.2 and short_items):
        return _list_role(cells)
    mostly_distinct = len(distinct) > 0.9 * len(filled)
    if mostly_distinct and sample.str.contains(f"[\\s,{reading.UNSPACED}]").mean() <= 0.1:
        return ID_LIKE
    has_commas = sample.str.contains(",").mean() > 0.5
    is_brief = word_counts.mean() <= _MOST_WORDS_IN_A_CATEGORY and not has_commas
    single_words = word_counts.mean() < 1.5
    return CATEGORY if single_words or (is_brief and len(distinct) <= len(filled) / 4) else TEXT


def _list_role(cells: pd.Series) -> str:
    """Lists of numbers of one length are vectors, unless they could be sets of ids."""
    lists = [
        items for items in map(reading.entries, cells.dropna().head(_SAMPLE_ROWS)) if len(items)
    ]
    try:
        matrix = np.array(lists, dtype=float)
    except (TypeError, ValueError):
        return LIST
    if matrix.ndim != 2:
        return LIST
    repeats = (np.diff(np.sort(matrix, axis=1), axis=1) == 0).any()
    return VECTOR if repeats or (matrix % 1 != 0).any() or (matrix < 0).any() else LIST
