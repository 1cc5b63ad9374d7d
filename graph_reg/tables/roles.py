"""What each column of the node table is for, and which give the label away."""

import re

import numpy as np
import pandas as pd

from graph_reg.tables import cells as reading
from graph_reg.tables.labels import PART_NAMES
from graph_reg.tables.nodes import is_id_name
from graph_reg.tables.numbers import MISSING, parse_numbers
from graph_reg.tables.options import Options, as_list
from graph_reg.tables.table import Table

FEATURE_ROLES = "number", "vector", "category", "text", "list"
NUMERIC, VECTOR, CATEGORY, TEXT, LIST = FEATURE_ROLES
ID_LIKE = "ignored, as it looks like an id"
LEAK = "ignored, as it gives the label away; to use it, name it in --data.numeric or categorical"
_SAMPLE_ROWS = 2000
_MOST_WORDS_IN_A_CATEGORY = 4
# With fewer labels, an honest column may match them by chance.
_LEAST_LABELS = 20


def assign_roles(
    table: Table,
    options: Options,
    special: dict[str, str],
    classes: np.ndarray,
    is_open: np.ndarray,
) -> dict[str, str]:
    """Each column's role, given the special ones by role. See `gives_label_away` for the arrays."""
    settings = {
        "numeric": NUMERIC,
        "categorical": CATEGORY,
        "text": TEXT,
        "ignore": "ignored on request",
    }
    asked = {
        table.require(column, setting): role
        for setting, role in settings.items()
        for column in as_list(getattr(options, setting))
    }
    taken = {name: CATEGORY if role == "type" else role for role, name in special.items()}
    roles = {}
    for name in table.names:
        roles[name] = taken.get(name) or asked.get(name) or _role(table, name)
        if roles[name] in FEATURE_ROLES and name not in taken | asked and (classes >= 0).any():
            values = comparable(table, name, roles[name])
            roles[name] = LEAK if gives_label_away(values, classes, is_open) else roles[name]
    return roles


def comparable(table: Table, name: str, role: str) -> pd.Series:
    """A column as values that are equal however they were written, with NaN for blanks."""
    if role == NUMERIC:
        return pd.Series(parse_numbers(table, name, required=True))
    if reading.holds_sequences(table.cells[name]):
        return pd.Series(map(reading.checksum, table.cells[name]))
    text = table.text(name).str.lower()
    return text.mask(text.isin(MISSING))


def _role(table: Table, name: str) -> str:
    cells = table.cells[name]
    if re.search(r"(?i):ignore$", name):
        return "ignored on request"
    if reading.holds_sequences(cells):
        return _list_role(cells)
    text = table.text(name)
    filled = text[text != ""]
    if filled.empty:
        return "ignored, as it is empty"
    is_categorical = isinstance(cells.dtype, pd.CategoricalDtype)
    if is_id_name(name) and not filled.str.fullmatch(r"-?\d*[.,]\d*[1-9].*").any():
        return CATEGORY if _repeats(filled) else ID_LIKE  # A department's id is a category.
    if not is_categorical and not _are_codes(filled):
        values = parse_numbers(table, name, required=False)
        if values is not None:
            counts_rows = len(values) >= 10 and (np.diff(values) == 1).all()
            return ID_LIKE if counts_rows and not re.search("(?i)rank|year", name) else NUMERIC
    return _text_role(cells, filled, is_categorical)


def _repeats(filled: pd.Series) -> bool:
    return filled.nunique() <= len(filled) / 2


def _are_codes(filled: pd.Series) -> bool:
    """Whether leading zeros mark postcodes or the like, and not a quantity with a slip in it."""
    padded = filled.str.fullmatch(r"0\d+").mean()
    return padded > 0 and (padded > 0.5 or filled.str.len().nunique() == 1) and _repeats(filled)


def _text_role(cells: pd.Series, filled: pd.Series, is_categorical: bool) -> str:
    distinct = pd.Series(filled.str.lower().unique())
    if distinct.isin(list(PART_NAMES)).all() and len(distinct) > 1:
        return "ignored, as it looks like a split; to use it, set --data.split"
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
    lists = [items for items in map(reading.items, cells.dropna().head(_SAMPLE_ROWS)) if len(items)]
    try:
        matrix = np.array(lists, dtype=float)
    except (TypeError, ValueError):
        return LIST
    if matrix.ndim != 2:
        return LIST
    repeats = (np.diff(np.sort(matrix, axis=1), axis=1) == 0).any()
    return VECTOR if repeats or (matrix % 1 != 0).any() or (matrix < 0).any() else LIST


def gives_label_away(values: pd.Series, classes: np.ndarray, is_open: np.ndarray) -> bool:
    """Whether a column tells the labelled nodes' classes, and has nothing to tell of the others.

    Args:
        values: The column, with NaN for blanks.
        classes: Each node's class, or a negative number if that is not to be read.
        is_open: Which nodes lack a label and need a prediction.
    """
    codes = pd.factorize(values)[0] + 1
    known, classes, rest = codes[classes >= 0], classes[classes >= 0], codes[is_open]
    if len(rest) and not rest.any() and known.all():
        return True
    if len(rest) < _LEAST_LABELS / 4:  # Too few to show what an unlabelled node looks like.
        return len(known) >= _LEAST_LABELS and _is_copy(known, classes)
    filler = np.bincount(rest).argmax()
    stands_out, strays = known != filler, (rest != filler).mean()
    if stands_out.mean() >= 0.9:
        return strays <= (0.1 if filler == 0 else 0.005)
    # As in a one-hot copy: it marks a whole class, and would mark several of the rest if honest.
    marked = pd.Series(stands_out).groupby(classes).mean()
    marks_classes = stands_out.sum() > 1 and not marked.between(0.1, 0.9, "neither").any()
    would_show = stands_out.mean() * len(rest) >= 3 and marked.max() >= 0.9
    return bool(marks_classes and would_show and strays <= min(0.005, stands_out.mean() / 20))


def _is_copy(codes: np.ndarray, classes: np.ndarray) -> bool:
    """Whether, but for a slip, each value is one class's, or one of two values marks one class."""
    count = len(pd.unique(classes))
    if not 1 < len(pd.unique(codes[codes > 0])) <= count:
        return False
    table = pd.Series(classes)[codes > 0].groupby(codes[codes > 0]).value_counts()
    table = table.unstack(fill_value=0).to_numpy()
    follows_class = table.max(axis=0).sum() >= 0.99 * table.sum()
    owned = np.bincount(table.argmax(axis=0), minlength=len(table))
    is_one_hot = len(table) == 2 and 1 in owned
    return bool(follows_class and owned.all() and (len(table) == count or is_one_hot))
