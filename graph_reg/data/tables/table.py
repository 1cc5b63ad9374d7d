"""A table that knows where its cells came from, so that an error can point at one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from graph_reg.core.errors import GraphRegError

Column = str | int
"""A column's name, or its position: 1 is the first, and -1 the last."""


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
    return cells.astype("str").fillna("").str.strip()


def folded(text: pd.Series) -> pd.Series:
    """Text without regard to letter case, or to how its accents and widths are encoded."""
    return text.str.normalize("NFKC").str.casefold()


@dataclass(frozen=True)
class Table:
    """Cells under unique column names. The index holds the row numbers that the user sees."""

    source: str
    cells: pd.DataFrame
    has_header: bool = True
    decimal: str | None = "."
    notes: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def text(self, name: str) -> pd.Series:
        return as_text(self.cells[name])

    @cached_property
    def _by_normal_name(self) -> dict[str, str]:
        return {normal(name): name for name in self.names}

    def named(self, name: str) -> str | None:
        """This table's spelling of a column's name, if it has the column."""
        return self._by_normal_name.get(normal(name))

    def require(self, column: Column, setting: str) -> str:
        """The name of the column that the user means."""
        wanted = str(column)
        if name := self.named(wanted):
            return name
        if wanted.removeprefix("-").isdecimal() and 0 < abs(int(wanted)) <= len(self.names):
            return self.names[int(wanted) - (int(wanted) > 0)]
        raise self.ask(f"has no column {wanted!r}", setting)

    def ask(self, problem: str, setting: str, among: Sequence[str] = ()) -> GraphRegError:
        """The error that asks the user to name a column."""
        choices = f"one of {listing(among or self.names)}"
        if not self.has_header:
            choices = f"a position from 1 to {len(self.names)}, as no header was found"
        return GraphRegError(f"{self.source} {problem}; set --data.{setting} to {choices}.")

    def refuse(self, bad: pd.Series | np.ndarray, name: str, problem: str) -> None:
        """Stop at the first bad cell of a column, if any. `{}` in `problem` stands for its text."""
        rows = np.flatnonzero(bad)
        if len(rows):
            value = as_text(self.cells[name].iloc[rows[:1]]).iloc[0]
            more = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
            place = f"{self.source}, row {self.cells.index[rows[0]]}{more}, column {name}"
            raise GraphRegError(f"{place}: {problem.replace('{}', repr(value[:60]))}.")
