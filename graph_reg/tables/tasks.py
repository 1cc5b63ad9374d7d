"""Whether a label column holds classes, tags or a number; and the reading of the last two.

Such labels have *values*. They also fall into a few classes of like labels, the strata, over which
splits and folds are spread evenly, and by which leaks are found.
"""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from graph_reg.core.errors import GraphRegError
from graph_reg.tables import cells, labels
from graph_reg.tables.numbers import parse_numbers
from graph_reg.tables.options import Options, as_list
from graph_reg.tables.spelling import MISSING, canonical
from graph_reg.tables.table import Table, listing

MAX_TAGS = 1000
_STRATA = 4
# With more different whole numbers, they may be a quantity and no classes.
_MOST_NUMBERED_CLASSES = 30
_SENTINELS = ["-1", "-9", "-99", "-999", "-9999"]


@dataclass(frozen=True)
class LabelRules:
    """What training has settled.

    Args:
        cuts: For a number, the bounds between the strata. For tags, how many nodes have each.
    """

    task: str = "classes"
    cuts: list[float] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Labelled:
    """The label column as read, with a row for each node.

    Args:
        names: Of the classes, of the tags, or of the number.
        typed: The `names` in the type that they have in the table.
        classes: Classes or strata; -1 for no label, and -2 for a class that the model lacks.
        values: Whether it has each tag, or its number. Classes have none.
    """

    rules: LabelRules
    names: list[str]
    typed: list[Any]
    classes: np.ndarray
    values: np.ndarray | None = None


def find_labels(
    table: Table, name: str, options: Options, may_lack_labels: bool, notes: list[str]
) -> Labelled:
    task = options.task or _recognised(table, name, options)
    if task == "classes":
        may_rank = options.task is None and not _filled(table, name, options).all()
        names = labels.find_classes(table, name, options, 0 if may_lack_labels else 2 - may_rank)
        rules = LabelRules("ranking" if len(names) == 1 and not may_lack_labels else task)
        return read_labels(table, name, options, rules, names, names, notes)
    if options.train_per_class is not None:
        raise GraphRegError(f"train_per_class needs classes, and the task is {task}; leave it out.")
    names = [name] if task == "number" else _find_tags(table, name, options)
    read = read_labels(table, name, options, LabelRules(task), names, names, notes)
    assert read.values is not None
    known = read.values[read.classes >= 0]
    if not may_lack_labels and not (known != known[:1]).any():
        found = "all labels are alike" if len(known) else "there is no label"
        raise GraphRegError(
            f"{table.source}, column {name}: {found}; label some nodes that differ. "
            "graph-reg suggest says which."
        )
    rules = LabelRules(task, cuts_of(task, known))
    return replace(read, rules=rules, classes=strata(rules, read.values, read.classes >= 0))


def read_labels(
    table: Table,
    name: str | None,
    options: Options,
    rules: LabelRules,
    names: list[str],
    typed: list[Any],
    notes: list[str],
) -> Labelled:
    """As training has settled it. A later export may lack the column."""
    if rules.task in ("classes", "ranking"):
        is_ranking = rules.task == "ranking"
        classes = labels.read_classes(table, name, options, names, [] if is_ranking else notes)
        typed = labels.class_values(table.cells.get(name), classes, typed)
        if is_ranking:  # Any other label, which only a later export has, says that it is no case.
            return Labelled(
                rules, names, typed, np.where(classes == -2, 1, classes), classes[:, None] == 0
            )
        return Labelled(rules, names, typed, classes)
    if name is None:
        table, name = table.with_column(labels.USUAL_LABEL, ""), labels.USUAL_LABEL
    if rules.task == "number":
        values = _numbers(table, name, options)[:, None]
        is_labelled = ~np.isnan(values[:, 0])
    else:
        is_labelled, (rows, tags) = _tags(table, name, options)
        places = pd.Index(labels.class_keys(pd.Series(names, dtype="str"))).get_indexer(
            labels.class_keys(tags)
        )
        if (places < 0).any():
            notes.append(
                f"has tags that the model cannot predict: {listing(tags[places < 0].unique())}"
            )
        values = np.zeros((len(is_labelled), len(names)), bool)
        values[rows[places >= 0], places[places >= 0]] = True
    return Labelled(rules, names, typed, strata(rules, values, is_labelled), values)


def cuts_of(task: str, known: np.ndarray) -> list[float]:
    """`LabelRules.cuts` for the values of the labelled nodes."""
    if task == "tags":
        return known.sum(axis=0).tolist()
    return (
        np.unique(np.quantile(known, np.arange(1, _STRATA) / _STRATA)).tolist()
        if len(known)
        else []
    )


def strata(rules: LabelRules, values: np.ndarray, is_labelled: np.ndarray) -> np.ndarray:
    """A number's quarter, or a node's rarest tag."""
    if rules.task == "number":
        return np.where(is_labelled, np.searchsorted(rules.cuts, values[:, 0]), -1)
    by_rarity = np.pad(
        values[:, np.argsort(rules.cuts, kind="stable")], [(0, 0), (0, 1)], constant_values=True
    )
    return np.where(is_labelled, by_rarity.argmax(axis=1), -1)


def _filled(table: Table, name: str, options: Options) -> np.ndarray:
    codes, distinct = pd.factorize(table.text(name))
    return ~labels.are_blanks(pd.Series(distinct), options.unlabelled)[codes]


def _recognised(table: Table, name: str, options: Options) -> str:
    vouched = [table.find(each) for each in as_list(options.categorical)]
    if cells.holds_sequences(table.cells[name]):
        return "tags"
    text = table.text(name)[_filled(table, name, options)]
    distinct, place = text.drop_duplicates(), f"{table.source}, column {name}"
    if name in vouched or distinct.empty:
        return "classes"
    if (
        distinct.str.fullmatch(r"\[.*\]").mean() > 0.8
        and not distinct.str.fullmatch(r"\[[-\d. ,]+\]").all()
    ):
        return "tags"
    if (numbers := _as_numbers(table, name, distinct)) is not None:
        return _task_of_numbers(place, numbers, len(text))
    separator = _separator(distinct)
    parts = distinct.str.lower().str.split(separator, regex=False).explode().str.strip()
    is_first = ~parts.index.duplicated()
    changes_place = parts[is_first].isin(parts[~is_first]).any()
    if changes_place and separator != ",":
        return "tags"
    # Sports|Tennis and Sports|Golf may be two classes, each under a heading.
    if changes_place or (separator != "," and parts.duplicated().any() and not is_first.all()):
        example = distinct[distinct.str.contains(separator, regex=False)].iloc[0]
        raise GraphRegError(
            f"{place}: {example!r} may be one class or several tags; set --data.task to classes or "
            "tags."
        )
    return "classes"


def _as_numbers(table: Table, name: str, distinct: pd.Series) -> np.ndarray | None:
    """These labels as numbers, if all are."""
    distinct = distinct[~distinct.str.lower().isin(MISSING)]
    if distinct.empty or not distinct.str.contains(r"\d").all():
        return None
    some = Table(table.source, distinct.to_frame(name), decimal=table.decimal)
    try:
        numbers = parse_numbers(some, name, required=True)
    except GraphRegError:
        return None
    return None if name in some.dates else numbers


def _task_of_numbers(place: str, numbers: np.ndarray, count: int) -> str:
    distinct = np.unique(numbers[~np.isnan(numbers)])
    are_whole, are_mostly_new = (distinct % 1 == 0).all(), len(distinct) > max(4, count / 2)
    if are_whole and distinct[0] in (-1, 0, 1) and distinct[-1] < 1.5 * len(distinct):
        return "classes"
    if len(distinct) <= _MOST_NUMBERED_CLASSES and not are_mostly_new:
        return "classes"
    if not are_whole or (are_mostly_new and len(distinct) > _MOST_NUMBERED_CLASSES):
        return "number"
    if len(distinct) <= _MOST_NUMBERED_CLASSES and distinct[-1] < 3 * len(distinct):
        return "classes"  # The first few labels of many numbered classes.
    raise GraphRegError(
        f"{place}: {len(distinct):,} different numbers, from {distinct[0]:g} to {distinct[-1]:g}, "
        "may be a quantity or the codes of classes; set --data.task to number or classes."
    )


def _numbers(table: Table, name: str, options: Options) -> np.ndarray:
    """With NaN where there is no label. A word among them is a mistake, and no gap."""
    is_filled, text = _filled(table, name, options), table.text(name)
    is_word = is_filled & ~text.str.contains(r"\d") & ~text.str.lower().isin(MISSING)
    table.refuse(is_word, name, "{} is not a number; correct it, or list it in --data.unlabelled")
    own = replace(
        table, cells=table.cells[[name]].mask(pd.Series(~is_filled, table.cells.index), axis=0)
    )
    values = np.asarray(parse_numbers(own, name, required=True))
    negative = canonical(text[values < 0]).unique().tolist()
    if options.unlabelled is None and len(negative) == 1 and negative[0] in _SENTINELS:
        raise GraphRegError(
            f"{table.source}, column {name}: {(values < 0).sum():,} nodes have the label "
            f'{negative[0]}. If that means no label, set --data.unlabelled="{negative}"; if it is '
            "a number like the others, set --data.unlabelled=\"['']\"."
        )
    return values


def _separator(text: pd.Series) -> str:
    return next((mark for mark in "|;" if text.str.contains(mark, regex=False).any()), ",")


def _tags(table: Table, name: str, options: Options) -> tuple[np.ndarray, cells.Tokens]:
    """Which nodes are labelled, and their tags."""
    is_filled = _filled(table, name, options)
    separator = _separator(table.text(name)[is_filled])

    def split(cell: Any) -> Any:
        is_plain = isinstance(cell, str) and not re.fullmatch(cells.BRACKETED, cell.strip())
        return cell.split(separator) if is_plain else cells.items(cell)

    column = table.cells[name] if cells.holds_sequences(table.cells[name]) else table.text(name)
    rows, tags = cells.list_items(list(map(split, column[is_filled])))
    return is_filled, (np.flatnonzero(is_filled)[rows][tags != ""], tags[tags != ""])


def _find_tags(table: Table, name: str, options: Options) -> list[str]:
    tags = _tags(table, name, options)[1][1]
    found = labels.spellings_of(tags)
    if options.unlabelled is None:
        labels.check_doubtful(table, name, found[found.name.isin(table.text(name))], has_usual=True)
    names = labels.in_order(found)
    if len(names) > MAX_TAGS:
        raise GraphRegError(
            f"{table.source}, column {name} has {len(names):,} different tags, and at most "
            f"{MAX_TAGS:,} can be predicted; leave out the rare ones."
        )
    return names
