"""A table that knows where its cells came from, so that an error can point at one."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from graph_reg.core.errors import GraphRegError
from graph_reg.tables.options import Column

INDEX, KIND = "(index)", "(kind of table)"
"""Columns that are ours, and so have no position."""


def normal(name: object) -> str:
    """A column's name without regard to letter case, padding, or how its words are joined."""
    return "_".join(str(name).casefold().replace("_", " ").split())


def listing(names: Sequence[object], most: int = 8) -> str:
    """A few names, and how many more there are."""
    shown = ", ".join(map(str, names[:most]))
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def as_text(cells: pd.Series) -> pd.Series:
    """Cells as unpadded text, with "" for blanks. A whole number has no decimal point."""
    if pd.api.types.is_float_dtype(cells):
        known = cells.dropna().to_numpy(float)
        if ((known == known.round()) & (np.abs(known) < 2**53)).all():
            cells = cells.astype("Int64")
    elif pd.api.types.infer_dtype(cells) == "bytes":
        text = cells.str.decode("utf-8", "replace")
        is_text = not text.str.contains("[\ufffd\0]").any()
        cells = text if is_text else cells.map(bytes.hex, na_action="ignore")
    return cells.astype("str").fillna("").str.strip()


def unique_names(source: str, names: list[str]) -> list[str]:
    names = [name or f"Unnamed: {number}" for number, name in enumerate(names)]
    names = [f"{n}{name}" if name.lower() == ":ignore" else name for n, name in enumerate(names, 1)]
    repeated = pd.Index(map(normal, names)).duplicated()
    if repeated.any():
        raise GraphRegError(
            f"{source} has two columns named {names[repeated.argmax()]!r}; rename or remove one."
        )
    return names


@dataclass(frozen=True)
class Formats:
    """What the cells of a column have shown, and a later export may be too short to show again.

    Args:
        day_first: Whether its dates begin with the day.
        gaps: The words that stand for a missing number.
    """

    day_first: dict[str, bool] = field(default_factory=dict)
    gaps: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Table:
    """Cells under unique column names. The index holds the row numbers that the user sees.

    Args:
        origins: Each row's source, if it is stacked from several tables.
        index: A DataFrame's own unnamed index, which may hold the ids.
        is_directed: What a graph says of its edges.
    """

    source: str
    cells: pd.DataFrame
    has_header: bool = True
    decimal: str | None = "."
    titles: list[str] = field(default_factory=list)
    origins: pd.Categorical | None = None
    index: pd.Series | None = None
    is_directed: bool | None = None
    formats: Formats = field(default_factory=Formats)
    numbers: dict[str, np.ndarray] = field(default_factory=dict, init=False)
    dates: set[str] = field(default_factory=set, init=False)
    """The columns that have been read as numbers, and those of them that hold dates."""
    _texts: dict[str, pd.Series] = field(default_factory=dict, init=False)

    @cached_property
    def names(self) -> list[str]:
        return self.cells.columns.tolist()

    @property
    def title(self) -> str:
        """The name of its file, without folder and endings, or of its sheet."""
        return normal(re.split(r"(?i)[\\/]|\.xlsx#", self.source)[-1].partition(".")[0])

    def with_column(self, name: str, values: Any) -> "Table":
        cells = self.cells.copy(deep=False)
        with warnings.catch_warnings(action="ignore", category=pd.errors.PerformanceWarning):
            cells[name] = values
        return replace(self, cells=cells)

    def with_index(self) -> "Table":
        """With `index` as a column. A row without any cell is then a node too."""
        assert self.index is not None
        whole = replace(self, cells=self.cells.reindex(self.index.index))
        return whole.with_column(INDEX, self.index)

    def text(self, name: str) -> pd.Series:
        if name not in self._texts:
            self._texts[name] = as_text(self.cells[name]).reset_index(drop=True)
        return self._texts[name]

    @cached_property
    def _by_normal_name(self) -> dict[str, str]:
        untyped = {normal(name.partition(":")[0]): name for name in self.names}  # Neo4j's age:int
        return untyped | {normal(name): name for name in self.names}

    def named(self, name: object) -> str | None:
        """This table's spelling of a column's name, if it has the column."""
        return self._by_normal_name.get(normal(name))

    def matching(self, pattern: str) -> list[str]:
        return [name for name in self.names if re.fullmatch(pattern, normal(name))]

    def find(self, column: Column) -> str | None:
        """The name of the column that the user means, by name or by position, if there is one."""
        place = int(column) if str(column).removeprefix("-").isdecimal() else 0
        count = len(self.names) - sum(map(bool, map(self.named, (INDEX, KIND))))
        by_position = self.names[(place - (place > 0)) % count] if 0 < abs(place) <= count else None
        return self.named(column) or by_position

    def require(self, column: Column, setting: str) -> str:
        if name := self.find(column):
            return name
        raise self.ask(f"has no column {str(column)!r}", setting)

    def ask(self, problem: str, setting: str, among: Sequence[str] = ()) -> GraphRegError:
        """The error that asks the user to name a column."""
        choices = f"one of {listing(among or self.names)}"
        if not self.has_header:
            choices = f"a position from 1 to {len(self.names)}, as no header was found"
        return GraphRegError(f"{self.source} {problem}; set --data.{setting} to {choices}.")

    def place(self, position: int) -> str:
        source = self.source if self.origins is None else self.origins[position]
        return f"{source}, row {self.cells.index[position]}"

    def refuse(self, bad: pd.Series | np.ndarray, name: str, problem: str) -> None:
        """Stop at the first bad cell of a column, if any. `{}` in `problem` stands for its text."""
        rows = np.flatnonzero(bad)
        if len(rows):
            value = as_text(self.cells[name].iloc[rows[:1]]).iloc[0]
            more = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
            place = f"{self.place(rows[0])}{more}, column {name}"
            raise GraphRegError(f"{place}: {problem.replace('{}', repr(value[:60]), 1)}.")

    def report(self, roles: dict[str, str], notes: list[str]) -> list[str]:
        """How the table was read: each column's role, and what else was done."""
        by_role = {
            role: [n for n in roles if roles[n] == role] for role in dict.fromkeys(roles.values())
        }
        rows = np.count_nonzero(self.cells.index)  # A node that only the edges name has row 0.
        skipped = [f"skipped as a title: {title[:60]!r}" for title in self.titles]
        numbered = [] if self.has_header else ["has no header, so its columns are numbered from 1"]
        return [
            f"{self.source}: {rows:,} rows",
            *(f"  {role}: {listing(names, 12)}" for role, names in by_role.items()),
            *(f"  - {note}" for note in [*skipped, *numbered, *notes]),
        ]
