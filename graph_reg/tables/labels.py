"""Which cells are labels, and of which class. Those of label files are in the column by now."""

from typing import Any

import numpy as np
import pandas as pd

from graph_reg.core.errors import GraphRegError
from graph_reg.tables.options import Options, as_list
from graph_reg.tables.spelling import MISSING, are_error_cells, canonical
from graph_reg.tables.table import Table, listing

MAX_CLASSES = 1000
USUAL_LABEL = "label"
# These often mean "no label", but may be a class: North America, or the negative one.
_DOUBTFUL = {"na", "none", "unknown", "missing", "-", "-1", "-99", "-999", "tbd"}
_NO_LABEL = {*MISSING, "unlabelled", "unlabeled"} - _DOUBTFUL
# Among so few labels in a larger table, no two need be alike.
_FIRST_LABELS = 30


def are_blanks(text: pd.Series, unlabelled: Any = None) -> np.ndarray:
    """Whether each cell is blank, or stands for a blank. `unlabelled` is the setting."""
    own = canonical(pd.Series(as_list(unlabelled), dtype="str")).tolist()
    usual = _NO_LABEL if own or unlabelled is None else [""]
    return (canonical(text).isin([*usual, *own]) | are_error_cells(text)).to_numpy()


def class_keys(text: pd.Series) -> pd.Series:
    """One spelling for each class. People type labels, so `sci-fi.` is also `Sci fi`."""
    keys = canonical(text).str.replace(r"([^\s\d.])\.$", r"\1", regex=True)
    return keys.str.replace(r"([^\s\d_-])[\s_-]+([^\s\d_-])", r"\1 \2", regex=True)


def find_classes(table: Table, name: str, options: Options, least: int) -> list[str]:
    """The names of the classes in the label column, in their order: `least` or more."""
    found = spellings_of(table.text(name))
    labels = found[~are_blanks(found.name, options.unlabelled)]
    if options.unlabelled is None:
        check_doubtful(table, name, labels, has_usual=(found.name != "").sum() > len(labels))
    _check_labels(table, name, labels, least)
    return in_order(labels)


def spellings_of(text: pd.Series) -> pd.DataFrame:
    """Each spelling's `name`, its class's `key`, and its `size`."""
    sizes = text.value_counts(sort=False)
    spellings = pd.Series(sizes.index, dtype="str")
    return pd.DataFrame({"name": spellings, "key": class_keys(spellings), "size": sizes.array})


def in_order(spellings: pd.DataFrame) -> list[str]:
    """Each class under the commonest of its spellings."""
    names = (
        spellings.sort_values(["size", "name"], ascending=[False, True]).drop_duplicates("key").name
    )
    values = pd.to_numeric(names, errors="coerce")
    order = (values if values.notna().all() else names).sort_values(kind="stable").index
    return names[order].tolist()


def read_classes(
    table: Table, name: str | None, options: Options, class_names: list[str], notes: list[str]
) -> np.ndarray:
    """Each node's class number; -1 for none, and -2 for a label that is not among the classes."""
    if name is None or (table.text(name) == "").all():
        return np.full(len(table.cells), -1)
    codes, found = pd.factorize(table.text(name))
    spellings = pd.Series(found)
    keys = class_keys(spellings)
    labelled = ~are_blanks(spellings, options.unlabelled)
    classes = pd.Series(range(len(class_names)), class_names)
    by_key = classes.groupby(class_keys(classes.index.to_series()).to_numpy()).first()
    numbers = spellings.map(classes).fillna(keys.map(by_key).where(labelled))
    is_new = numbers.isna() & labelled & ~keys.isin(_DOUBTFUL)
    if is_new.any():
        notes.append(f"has labels that the model cannot predict: {listing(sorted(found[is_new]))}")
    if len(errors := spellings[are_error_cells(spellings) & numbers.isna()]):
        notes.append(f"read the error cells {listing(errors.tolist())} as no label")
    is_other = numbers.notna() & ~spellings.isin(class_names)
    pairs = zip(spellings[is_other], numbers[is_other].astype(int), strict=True)
    if others := [f"{spelling!r} as {class_names[number]!r}" for spelling, number in pairs]:
        notes.append(f"read the labels {listing(others)}")
    return numbers.fillna(-1).mask(is_new, -2).to_numpy(int)[codes]


def check_doubtful(table: Table, name: str, labels: pd.DataFrame, has_usual: bool) -> None:
    keys = labels.key.drop_duplicates()
    are_signs = set(keys) == {"-1", "1"} or (pd.to_numeric(keys, errors="coerce") < 0).sum() > 1
    is_doubtful = labels.key.isin(_DOUBTFUL - {"-1"} if are_signs else _DOUBTFUL)
    if not keys.str.startswith("#").all():  # It may be an error cell in yet another language.
        is_doubtful |= labels.name.str.fullmatch(r"#[^\s\da-z]+")
    if names := labels.name[is_doubtful].tolist():
        no_others = [""] if has_usual else []  # With [], a ? would become a class too.
        raise GraphRegError(
            f"{table.source}, column {name}: {labels['size'][is_doubtful].sum():,} nodes have the "
            f'label {listing(names)}. If that means no label, set --data.unlabelled="{names}"; if '
            f'it is a class, set --data.unlabelled="{no_others}".'
        )


def _check_labels(table: Table, name: str, labels: pd.DataFrame, least: int) -> None:
    place, keys = f"{table.source}, column {name}", labels.key.drop_duplicates()
    count = labels["size"].sum()
    if len(keys) < least:
        found = f"only the class {labels.name.iloc[0]!r}" if len(keys) else "no label"
        raise GraphRegError(
            f"{place}: there is {found}; label nodes of at least two classes. "
            "graph-reg suggest says which."
        )
    short = labels[labels.name.str.fullmatch("[A-Za-z]{1,2}")]
    if len(alike := short.name[short.key.duplicated(keep=False)]):
        raise GraphRegError(
            f"{place}: the labels {listing(sorted(alike))} differ only in letter case; spell them "
            "alike if they are one class, or else give them longer names."
        )
    is_a_start = count <= _FIRST_LABELS and count < len(table.cells) / 2
    if len(keys) > min(MAX_CLASSES, count if is_a_start else 0.9 * count):
        raise GraphRegError(
            f"{place}: {count:,} nodes have {len(keys):,} different labels, such as "
            f"{labels.name.min()!r}; set --data.label to a column of at most {MAX_CLASSES:,} "
            "shared classes."
        )


def class_values(cells: pd.Series | None, classes: np.ndarray, earlier: list[Any]) -> list[Any]:
    """Each class in the type that its labels have here, or else as it was `earlier`."""
    if cells is None or cells.dtype == "str":
        return list(earlier)
    numbers, rows = np.unique(classes[: len(cells)], return_index=True)
    found = dict(zip(numbers, cells.iloc[rows].tolist(), strict=True))
    return [found.get(number, value) for number, value in enumerate(earlier)]


def are_plain(values: list[Any]) -> bool:
    return all(type(value) in (bool, int, float, str) for value in values)
