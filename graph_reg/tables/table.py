"""A table that knows where its cells came from, so that an error can point at one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from graph_reg.core.errors import GraphRegError
from graph_reg.tables.options import Column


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
        known = cells.dropna()
        if ((known % 1 == 0) & (known.abs() < 2**53)).all():
            cells = cells.astype("Int64")
    elif pd.api.types.infer_dtype(cells) == "bytes":
        text = cells.str.decode("utf-8", "replace")
        is_text = not text.str.contains("[\ufffd\0]").any()
        cells = text if is_text else cells.map(bytes.hex, na_action="ignore")
    return cells.astype("str").fillna("").str.strip()


def folded(text: pd.Series) -> pd.Series:
    """Text without regard to letter case, or to how its accents and widths are encoded."""
    if text.str.isascii().all():
        return text.str.lower()
    return text.str.normalize("NFKC").str.casefold()


def canonical(text: pd.Series) -> pd.Series:
    """One spelling for an id or a label: folded, and 7 for 7.0. 007 stays what it is."""
    return folded(text).str.replace(r"^(-?\d+)[.,]0{1,2}$", r"\1", regex=True)


@dataclass(frozen=True)
class Table:
    """Cells under unique column names. The index holds the row numbers that the user sees.

    A table that is stacked from several has `origins`: each row's source.
    """

    source: str
    cells: pd.DataFrame
    has_header: bool = True
    decimal: str | None = "."
    titles: list[str] = field(default_factory=list)
    origins: pd.Categorical | None = None
    numbers: dict[str, np.ndarray] = field(default_factory=dict, init=False)
    _texts: dict[str, pd.Series] = field(default_factory=dict, init=False)

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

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
        by_position = self.names[place - (place > 0)] if 0 < abs(place) <= len(self.names) else None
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
            raise GraphRegError(f"{place}: {problem.replace('{}', repr(value[:60]))}.")

    def report(self, roles: dict[str, str], notes: list[str]) -> list[str]:
        """How the table was read: each column's role, and what else was done."""
        by_role = {
            role: [n for n in roles if roles[n] == role] for role in dict.fromkeys(roles.values())
        }
        skipped = [f"skipped as a title: {title[:60]!r}" for title in self.titles]
        numbered = [] if self.has_header else ["has no header, so its columns are numbered from 1"]
        return [
            f"{self.source}: {len(self.cells):,} rows",
            *(f"  {role}: {listing(names, 12)}" for role, names in by_role.items()),
            *(f"  - {note}" for note in [*skipped, *numbered, *notes]),
        ]
