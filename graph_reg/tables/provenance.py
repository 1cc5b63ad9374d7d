"""What the tables show of how their labels came about: dates, groups and leaks."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from graph_reg.tables import roles
from graph_reg.tables.leaks import LeakGuard
from graph_reg.tables.numbers import parse_numbers
from graph_reg.tables.options import Options
from graph_reg.tables.table import Table

_TIME_WORDS = {"year", "date", "time", "timestamp", "datetime", "day", "week", "month", "quarter"}
_YEARS = (1800, 2100)


@dataclass(frozen=True, eq=False)
class Provenance:
    """Each array has a value for each node.

    Args:
        times: The columns that look like dates, with NaN for blanks.
        groups: The columns of categories, as numbers from 0. A blank is a group of its own.
        time: The one of `times` that the user has named, if any. It is then the only one.
        group: The one of `groups` that the user has named, if any.
        leaks: A sentence on each thing that may give the label away.
        keeps_leaks: Whether any of those is still among the features or the edges.
    """

    times: dict[str, np.ndarray] = field(default_factory=dict)
    groups: dict[str, np.ndarray] = field(default_factory=dict)
    time: str | None = None
    group: str | None = None
    leaks: list[str] = field(default_factory=list)
    keeps_leaks: bool = False

    @property
    def stated(self) -> dict[str, np.ndarray]:
        """The values of `time` and of `group`, under those names, as far as they are named."""
        columns = {
            "time": self.times.get(self.time or ""),
            "group": self.groups.get(self.group or ""),
        }
        return {setting: values for setting, values in columns.items() if values is not None}


def read_provenance(
    table: Table, column_roles: dict[str, str], options: Options, guard: LeakGuard
) -> Provenance:
    """A column that the user has named need not be a feature."""
    time, group = (
        None if given is None else table.require(given, setting)
        for setting, given in (("time", options.time), ("group", options.group))
    )
    if time:
        times = {time: np.asarray(parse_numbers(table, time, required=True))}
        is_missing = np.isnan(times[time]) & (guard.classes >= 0)
        table.refuse(is_missing, time, "a labelled node has no time; give it one")
    else:  # Whatever its role, a column of numbers or dates has been parsed by now.
        numbers = {name: table.numbers[name] for name in column_roles if name in table.numbers}
        times = {name: values for name, values in numbers.items() if _is_time(table, name)}
    names = [name for name, role in column_roles.items() if role == roles.CATEGORY or name == group]
    groups = {name: _groups(table, name) for name in names}
    return Provenance(times, groups, time, group, guard.findings, guard.has_kept)


def _groups(table: Table, name: str) -> np.ndarray:
    return numbered_apart(pd.factorize(roles.comparable(table, name, roles.CATEGORY))[0])


def numbered_apart(codes: np.ndarray) -> np.ndarray:
    """Group numbers, with a new one in place of each that is negative."""
    return np.where(codes >= 0, codes, codes.max() + 1 + np.arange(len(codes)))


def _is_time(table: Table, name: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)
    values = pd.Series(table.numbers[name]).dropna()
    are_years = values.between(*_YEARS).all() and (values % 1 == 0).all()
    return bool(are_years or _TIME_WORDS & set(map(str.lower, words)) or name in table.dates)
