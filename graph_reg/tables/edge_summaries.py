"""What a node's edges say about it: how many there are, and what their columns hold."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from graph_reg.core.errors import GraphRegError
from graph_reg.tables import roles
from graph_reg.tables.edge_types import type_of_list
from graph_reg.tables.edges import Edges, Part
from graph_reg.tables.leaks import LeakGuard
from graph_reg.tables.numbers import parse_numbers
from graph_reg.tables.options import Options, as_list
from graph_reg.tables.spelling import folded
from graph_reg.tables.table import Formats, Table, listing, normal

MAX_SUMMARIES = 128
_MOST_TYPES = _MOST_VALUES = 8
_SENT, _RECEIVED, _BOTH = "sent", "received", ""
_OF_NUMBERS = {
    "mean": "mean",
    "min": "lowest",
    "max": "highest",
    "std": "spread of",
    "sum": "total",
}
_OF_PARTNERS = {_SENT: "sent to", _RECEIVED: "received from"}
_SHARE = "share of "
# Ends that were put in order by a coin give nodes an imbalance of 1, and a real direction more.
_LEAST_IMBALANCE = 1.25
_LARGEST = 1e100  # So that sums of squares stay finite.


class Summary(NamedTuple):
    """One feature. An empty `type` takes all edges, and an empty `column` counts them."""

    name: str
    type: str
    side: str
    column: str
    statistic: str


@dataclass(frozen=True)
class SummaryRules:
    """The summaries of training. Models of formats 1 and 2 have none.

    Args:
        columns: The role of each further column of the edges, by its `normal` name.
        summaries: The fields of each `Summary`.
        fills: Each one's value for a node without such edges.
    """

    columns: dict[str, str] = field(default_factory=dict)
    summaries: list[list[str]] = field(default_factory=list)
    fills: list[float] = field(default_factory=list)
    formats: dict[str, Any] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [Summary(*each).name for each in self.summaries]

    def transform(self, links: Edges, size: int) -> np.ndarray:
        rows = _Rows(links.parts, self.columns, Formats(**deepcopy(self.formats)), size)
        return self.filled([rows.summarise(Summary(*each)) for each in self.summaries], size)

    def filled(self, columns: list[np.ndarray], size: int) -> np.ndarray:
        values = np.array(columns).reshape(-1, size).T
        return np.where(np.isnan(values), self.fills, values)

    def report(self) -> list[str]:
        names = self.names
        return [f"Each node gets {len(names)} summaries of its edges: {listing(names, 5)}"] * any(
            names
        )


def fit_summaries(
    links: Edges, options: Options, guard: LeakGuard
) -> tuple[SummaryRules, np.ndarray, set[str]]:
    """The rules, the features, and the `normal` names that settings could have meant."""
    size, ignored = len(guard.classes), set(map(normal, as_list(options.ignore)))
    if not options.edge_summaries or not links.parts:
        return SummaryRules(), np.empty((size, 0)), set()
    columns = _column_roles(links.parts, options)
    rows = _Rows(links.parts, columns, Formats(), size)
    kept: dict[bytes, tuple[Summary, np.ndarray]] = {}
    candidates = _most_telling(list(_candidates(rows, links)))
    for summary in candidates:
        if normal(summary.name) in ignored or columns.get(normal(summary.column)) == roles.LEAK:
            continue
        values = rows.summarise(summary)
        known = values[~np.isnan(values)]
        if guard.is_active and guard.column(repr(summary.name), pd.Series(values), True, False):
            if summary.column:  # Its other summaries would carry the same.
                columns[normal(summary.column)] = roles.LEAK
        elif len(known) and known.min() < known.max():
            kept.setdefault(values.tobytes(), (summary, values))
    chosen = [pair for pair in kept.values() if columns.get(normal(pair[0].column)) != roles.LEAK]
    fills = [float(np.nanmedian(values)) for _, values in chosen]
    rules = SummaryRules(columns, [list(each) for each, _ in chosen], fills, vars(rows.formats))
    names = {*columns, *(normal(each.name) for each in candidates)}
    return rules, rules.filled([values for _, values in chosen], size), names


def _most_telling(summaries: list[Summary]) -> list[Summary]:
    """If there are too many, each column keeps its first few."""
    groups = pd.DataFrame(summaries, columns=Summary._fields).groupby(["type", "side", "column"])
    kept = groups.cumcount().sort_values(kind="stable").index[:MAX_SUMMARIES]
    return [summaries[place] for place in sorted(kept)]


def _further_columns(part: Part) -> list[str]:
    taken = {name for role, name in part.edges.roles.items() if role != "weight"}
    return [name for name in part.edges.table.names if name not in taken]


def _column_roles(parts: list[Part], options: Options) -> dict[str, str]:
    """The longest list that has a column decides."""
    asked = {normal(column): role for column, _, role in roles.asked_roles(options)}
    by_length = sorted(parts, key=lambda part: len(part.is_kept))
    tables = {normal(n): (p.edges.table, n) for p in by_length for n in _further_columns(p)}
    return {key: _role(*tables[key], asked.get(key)) for key in sorted(tables)}


def _role(table: Table, name: str, asked: str | None) -> str:
    """Texts and lists are not summarised, unless they are few enough to be categories."""
    role = asked or roles.role_of(table, name)
    if role not in (roles.VECTOR, roles.TEXT, roles.LIST):
        return role
    are_few = not asked and table.text(name).nunique() <= 2 * _MOST_VALUES
    return roles.CATEGORY if are_few else "ignored"


@dataclass(eq=False)
class _Rows:
    """The edges of all lists, end to end."""

    parts: list[Part]
    roles: dict[str, str]
    formats: Formats
    size: int
    _columns: dict[str, pd.Series] = field(default_factory=dict)
    dates: set[str] = field(default_factory=set)
    _last: tuple[Any, ...] = (None,)

    @cached_property
    def ends(self) -> np.ndarray:
        return np.hstack([np.stack(part.edges.nodes)[:, part.is_kept] for part in self.parts])

    @cached_property
    def types(self) -> pd.Series:
        kinds = [pd.Series(p.types, range(len(p.is_kept)), "str")[p.is_kept] for p in self.parts]
        return pd.concat(kinds, ignore_index=True).astype("category")

    def column(self, name: str) -> pd.Series:
        if name not in self._columns:
            if not any(part.edges.table.named(name) for part in self.parts):
                raise GraphRegError(
                    f"{self.parts[0].edges.table.source} has no column {name!r}, which the model "
                    "was trained on; add it, if only with blank cells."
                )
            cells = [self._read(part, name)[part.is_kept] for part in self.parts]
            self._columns[name] = pd.concat(cells, ignore_index=True)
        return self._columns[name]

    def _read(self, part: Part, trained: str) -> pd.Series:
        table, is_number = part.edges.table, self.roles[normal(trained)] == roles.NUMERIC
        if (name := table.named(trained)) not in _further_columns(part) or name is None:
            return pd.Series(np.nan, range(len(part.is_kept)), float if is_number else "str")
        if is_number:
            table = replace(table, formats=self.formats)
            numbers = pd.Series(parse_numbers(table, name, required=True))
            self.dates |= {trained} if table.dates else set()
            return numbers.clip(-_LARGEST, _LARGEST)
        return folded(roles.comparable(table, name, roles.CATEGORY))

    def _side(self, kind: str, side: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each such end of such an edge: its row, its node, and the node at the other end."""
        if self._last[0] != (kind, side):
            rows = np.flatnonzero(self.types == kind) if kind else np.arange(self.ends.shape[1])
            own = {_SENT: [0], _RECEIVED: [1], _BOTH: [0, 1]}[side]
            nodes, partners = (ends[own][:, rows].ravel() for ends in (self.ends, self.ends[::-1]))
            self._last = (kind, side), np.tile(rows, len(own)), nodes, partners
        return self._last[1:]

    def summarise(self, summary: Summary) -> np.ndarray:
        """Its value for each node, or NaN. Counts are logarithms."""
        rows, nodes, partners = self._side(summary.type, summary.side)
        statistic, ddof = summary.statistic, {"ddof": 0} if summary.statistic == "std" else {}
        if statistic == "size":
            return np.log1p(np.bincount(nodes, minlength=self.size))
        if not summary.column:
            links = scipy.sparse.csr_array((np.ones(len(rows)), (nodes, partners)), [self.size] * 2)
            return np.log1p(np.diff(links.indptr))
        cells = self.column(summary.column)
        cells = cells.take(rows) if summary.type or summary.side == _BOTH else cells
        if statistic.startswith(_SHARE):
            cells = (cells == statistic.removeprefix(_SHARE)).astype(float).where(cells.notna())
            statistic = "mean"
        # As codes, the nodes need no hashing.
        groups = pd.Categorical.from_codes(nodes, range(self.size), validate=False)
        found = cells.groupby(groups, observed=False).agg(statistic, **ddof)
        found = found.fillna(0) if statistic in ("sum", "nunique") else found
        # Rounded, so that the order of the rows changes nothing.
        digits, exponents = np.frexp(found.to_numpy(float))
        return np.ldexp(digits.astype(np.float32).astype(float), exponents)


def _candidates(rows: _Rows, links: Edges) -> Iterator[Summary]:
    """Of all edges first, and then of each of the commonest types."""
    spellings = {normal(name): name for part in rows.parts for name in _further_columns(part)}
    columns = [spellings[key] for key, role in rows.roles.items() if role in roles.FEATURE_ROLES]
    kinds = [""]
    if links.counts.size:
        kinds += rows.types.value_counts().sort_index().nlargest(_MOST_TYPES).index.tolist()
    files = [part.edges for part in rows.parts if not part.edges.reference]
    titles = {type_of_list(number): edges.table.title for number, edges in enumerate(files)}
    if len(set(titles.values())) < len(titles):
        titles = {}
    is_stated = any(part.is_directed for part in rows.parts)
    for kind in kinds:
        marks = (rows.types == kind).to_numpy() if kind else slice(None)
        own = [name for name in columns if _varies(rows.column(name)[marks])]
        has_order = is_stated or _has_order(rows.ends[:, marks], rows.size, bool(own))
        statistics = [("", "size", "number of edges"), ("", "nunique", "number of partners")]
        for name in own:
            found = _statistics(rows.column(name)[marks], name)
            statistics += [
                (name, *each) for each in found if each[0] != "sum" or name not in rows.dates
            ]
        of_kind = f"({titles.get(kind, kind)})" if kind else ""
        for side in (_SENT, _RECEIVED) if has_order else [_BOTH] * bool(own):
            for column, statistic, words in statistics:
                way = _OF_PARTNERS.get(side) if statistic == "nunique" and not column else side
                name = " ".join(filter(None, (words, way, of_kind)))
                yield Summary(name, kind, side, column, statistic)


def _varies(cells: pd.Series) -> bool:
    known = cells.dropna()
    return bool((known != known.iloc[0]).any()) if len(known) else False


def _statistics(cells: pd.Series, name: str) -> list[tuple[str, str]]:
    """Those that suit a column, each with its words."""
    title = f"column {name}" if name.isdecimal() else name
    if cells.dtype == float:
        return [(statistic, f"{words} {title}") for statistic, words in _OF_NUMBERS.items()]
    counts = cells.value_counts().sort_index()
    common = counts[counts > 1].nlargest(_MOST_VALUES).index
    shares = [(_SHARE + value, f"{_SHARE}{title} {value}") for value in common]
    return [("nunique", f"kinds of {title}"), *shares]


def _has_order(ends: np.ndarray, size: int, has_columns: bool) -> bool:
    """Whether it means something which end comes first, though no direction is stated.

    It does not if the ends were sorted. Bare pairs must show it: some nodes are mostly sources and
    others mostly targets, and yet no order of the nodes explains that.
    """
    sources, targets = ends
    if (sources <= targets).all() or (sources >= targets).all():
        return False
    if has_columns:
        return True
    sent, received = (np.bincount(end, minlength=size) for end in ends)
    imbalances = (np.square(sent - received) / np.maximum(1, sent + received))[sent + received > 0]
    if imbalances.mean() < _LEAST_IMBALANCE + 5 * (2 / len(imbalances)) ** 0.5:
        return False
    from scipy.sparse.csgraph import connected_components  # Slow to import.

    links = scipy.sparse.csr_array((np.ones(len(sources), bool), (sources, targets)), (size, size))
    return connected_components(links, connection="strong")[0] < size
