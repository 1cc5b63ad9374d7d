"""Shapes in which graphs come, other than a node table and an edge list. Each is named."""

import pandas as pd

from graph_reg.core.errors import GraphRegError
from graph_reg.tables.numbers import NUMBER
from graph_reg.tables.table import Table, as_text

_ROWS = 200
_A_LIST = "give --data.edges a list with a row for each edge"


def check_has_rows(table: Table, is_optional: bool) -> None:
    """An edge list that `is_optional` may be empty, unless it heads another file."""
    if table.cells.empty and (not is_optional or "header" in table.title):
        raise GraphRegError(
            f"{table.source} has no rows; give it some. If it is the header of other files, join "
            "them into one, as in: cat header.csv part-*.csv > all.csv"
        )


def check_node_table(table: Table) -> None:
    if {"_start", "_end"} <= set(table.names) and (table.text("_start") != "").any():
        raise GraphRegError(
            f"{table.source} holds nodes and edges, as APOC exports them; save the rows that have "
            "an _id for --data.nodes, and those that have a _start for --data.edges."
        )


def check_edge_list(table: Table, num_nodes: int) -> None:
    """Given that no names say which columns hold the ends."""
    rows, width = table.cells.shape
    head = table.cells.head(_ROWS)
    for name in table.matching("(shared_)?name"):
        if rows and as_text(head[name]).str.fullmatch(r".+ \(.+\) .+").all():
            raise GraphRegError(
                f"{table.source} has both ends in its column {name}, as Cytoscape writes them; "
                "split that at the brackets into the columns source and target."
            )
    is_square = abs(rows - width) <= 1 and (abs(rows - num_nodes) <= 1 or width > 20)
    if width >= 5 and rows > 1 and (is_square or _is_mostly_zeros(head.iloc[1:, 1:_ROWS])):
        kind = "an adjacency" if abs(rows - width) <= 1 else "an incidence"
        raise GraphRegError(
            f"{table.source} looks like {kind} matrix, with {rows:,} rows and {width:,} columns; "
            f"{_A_LIST}: source, target and any weight. If ids head its rows and columns, pandas' "
            "stack makes one; a square matrix in the nodes' order can be passed from Python "
            "as edges."
        )
    if (width <= 2 or not table.has_header) and rows and _lists_neighbours(table):
        raise GraphRegError(
            f"{table.source} looks like an adjacency list, with all of a node's neighbours in one "
            f"row; {_A_LIST}, as NetworkX's read_adjlist and write_edgelist make it."
        )


def _is_mostly_zeros(cells: pd.DataFrame) -> bool:
    """Whether they are numbers, and even the first column, a list's targets, has few but 0."""
    text = pd.Series(cells.to_numpy(object).ravel("F")).astype("str").fillna("")
    is_zero = text.str.fullmatch(r"(0([.,]0*)?)?")
    are_numbers = (is_zero | text.str.fullmatch(NUMBER.pattern)).all()
    return are_numbers and is_zero[: len(cells)].mean() >= 0.5


def _lists_neighbours(table: Table) -> bool:
    """Whether each node begins one row, which goes on with any number of the others."""
    rows = table.cells.head(_ROWS).astype("str").fillna("").agg(" ".join, axis=1)
    words = rows.str.findall(r"""[^\s,;:|'"\[\](){}]+""")
    counts = words.str.len()
    if counts.max() - counts.min() < 2 or not words.str[0].is_unique:
        return False
    firsts = table.text(table.names[0]).str.replace(r"[\s,;:|].*", "", regex=True)
    return words.str[1:].explode().dropna().isin(firsts).mean() > 0.5
