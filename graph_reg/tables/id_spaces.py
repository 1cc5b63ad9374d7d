"""Which kind of node each end of an edge is, so that reader 7 and book 7 are two nodes."""

import re

import numpy as np
import pandas as pd

from graph_reg.core.errors import GraphRegError
from graph_reg.tables.edge_lists import EdgeList, is_usual_end
from graph_reg.tables.options import Options
from graph_reg.tables.table import Table, listing, normal

# These name a node's part in a link, and not its kind.
_PARTS = (
    r"send|receiv|recipient|paye|follow|cit(ing|ed)|parent|child|friend|neighbo|manager|orig|call"
    "|head$|tail$|ego$|alter$"
)
# A numbering that ends below this share of another is not the same one.
_SHORTER = 0.8
_LEAST_LOOPS = 3
_SAMPLE = 200_000


def neo4j_space(column: str) -> str | None:
    """The id space that a column's name states, as `:START_ID(Person)` does."""
    space = re.search(r"(?i):\w*id\((.*?)\)", column)
    return space[1] if space else None


def kind_in(name: str) -> str:
    """The kind that a name speaks of: `reader` for `reader_id`, `readerId` and `readers_2024`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", neo4j_space(name) or name)
    words = re.findall(r"[^\W\d_]+", spaced.casefold())
    kept = [word for word in words if word not in ("id", "ids", "key")]
    return "_".join(re.sub(r"(?<![su])s$", "", word) for word in kept)


def is_named_for(table: Table, id_column: str | None, kind: str) -> bool:
    """Whether its file or its id column is. With a digit, only the file's very name counts."""
    kind = kind.partition(".")[0]
    if re.search(r"\d", kind) or not kind_in(kind):
        return normal(kind) == table.title
    return kind_in(kind) in (kind_in(id_column or ""), kind_in(table.title))


def settle_kinds(
    tables: list[Table],
    id_columns: list[str],
    lists: list[EdgeList],
    options: Options,
    referred: dict[str, str],
) -> dict[str, str]:
    """The kind of each column of ends, by its `normal` name, as far as ids need one.

    Foreign keys have shown some, which are `referred`.
    """
    columns = list(dict.fromkeys(column for edges in lists for column in edges.ends))
    ids = [table.text(name) for table, name in zip(tables, id_columns, strict=True)]
    kinds: dict[str, str] = {}
    if any(map(neo4j_space, id_columns)):
        kinds = {normal(column): space for column in columns if (space := neo4j_space(column))}
    elif len(tables) > 1 and not pd.concat(ids).is_unique:
        pairs = list(zip(tables, id_columns, strict=True))
        named = {normal(column): kind_in(column) for column in columns} | referred
        kinds = {c: k for c, k in named.items() if any(is_named_for(*pair, k) for pair in pairs)}
    if options.kinds is not None:
        if unknown := set(map(normal, options.kinds)) - set(map(normal, columns)):
            raise GraphRegError(
                f"kinds names {min(unknown)!r}, in which no edges end; choose among "
                f"{listing(columns)}."
            )
        return kinds | _stated(options)
    # Of lists with the same columns, which are parts of one, the longest shows the most.
    by_length = sorted(lists, key=lambda edges: len(edges.table.cells))
    longest = {tuple(edges.ends): edges for edges in by_length}
    for edges in longest.values():
        if not kinds.keys() & set(map(normal, edges.ends)) and are_unlike(edges):
            kinds |= _second_numbering(edges, pd.concat(ids))
    return kinds


def _stated(options: Options) -> dict[str, str]:
    return {normal(column): str(kind) for column, kind in (options.kinds or {}).items()}


def apply_kinds(
    tables: list[Table],
    id_columns: list[str | None],
    lists: list[EdgeList],
    settled: dict[str, str],
    options: Options,
    reads_spaces: bool,
) -> tuple[dict[str, str], list[str]]:
    """The kind of each column of ends, and of each node table. A table's names are one kind."""
    columns = {normal(name): name for edges in lists for name in edges.ends}
    spaces = {key: neo4j_space(name) for key, name in columns.items() if reads_spaces}
    of_ends = {key: space for key, space in spaces.items() if space} | settled | _stated(options)
    of_tables: list[str] = []
    aliases: dict[str, str] = {}
    for table, column in zip(tables, id_columns, strict=True):
        names = sorted(kind for kind in set(of_ends.values()) if is_named_for(table, column, kind))
        space = neo4j_space(column or "") if reads_spaces else None
        of_tables.append(space or [*names, ""][0])
        aliases |= {} if space else dict.fromkeys(names, of_tables[-1])
    of_ends = {key: aliases.get(kind, kind) for key, kind in of_ends.items() if key in columns}
    ends = {of_ends.get(key, "") for key in columns}
    if ends and not ends & {"", *of_tables}:
        raise GraphRegError(
            f"No node table is named for any of the kinds {listing(sorted(ends))}; leave the "
            "column that refers to the node table out of --data.kinds."
        )
    return of_ends, of_tables


def are_unlike(edges: EdgeList) -> bool:
    """Whether the names of its ends may be those of two kinds, as `user` and `item` are."""
    kinds = list(map(kind_in, edges.ends))
    first, second = ({word for word in kind.split("_") if len(word) > 1} for kind in kinds)
    is_one_kind = any(map(is_usual_end, kinds)) or any(re.match(_PARTS, w) for w in first | second)
    return bool(first and second and not first & second and not (is_one_kind or edges.is_matrix))


def _second_numbering(edges: EdgeList, ids: pd.Series) -> dict[str, str]:
    """The end, if any, that counts another kind of node with the numbers that the table uses.

    The signs are edges that seem to join a node to itself, and one end that stops far sooner.
    """
    texts = [edges.table.text(name) for name in edges.ends]
    sources, targets = ends = [_numbers(text[:: len(text) // _SAMPLE + 1]) for text in texts]
    if not len(sources) or not len(targets) or not len(listed := _numbers(ids)):
        return {}
    highest = np.array([sources.max(), targets.max()])
    are_counted = highest.min() < 20 * max(len(listed), len(np.unique(ends)))
    if not are_counted or not np.isin(sources, targets).any():
        return {}
    loops = texts[0][texts[0] == texts[1]].nunique()
    if not loops and highest.min() >= _SHORTER * highest.max():
        return {}
    likeness = np.minimum(highest, listed.max()) / np.maximum(highest, listed.max()).clip(min=1)
    other = edges.ends[likeness.argmin()]
    if loops >= _LEAST_LOOPS and likeness.max() > 0.95 and likeness.min() < _SHORTER:
        return {normal(other): kind_in(other)}
    raise GraphRegError(
        f"{edges.table.source}: {' and '.join(edges.ends)} share some numbers, but may count two "
        "kinds of node. If so, name the one that the node table does not list, as in --data.kinds "
        f'"{{{other}: {kind_in(other)}}}"; if they are one kind, set --data.kinds "{{}}".'
    )


def _numbers(ids: pd.Series) -> np.ndarray:
    """Empty unless all are numbers. Other ids are not alike by chance."""
    are_numbers = ids.str.fullmatch(r"[0-9]+(\.0)?").all()
    return ids.astype("float64[pyarrow]").to_numpy(float) if are_numbers else np.empty(0)
