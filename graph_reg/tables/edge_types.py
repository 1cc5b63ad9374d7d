"""The types of the edges. A list that states none is a type of its own, in whatever place."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from graph_reg.core.errors import GraphRegError
from graph_reg.tables import traces
from graph_reg.tables.edge_lists import EdgeList
from graph_reg.tables.table import listing

MAX_TYPES = 32
KnownList = dict[str, Any]
"""The `name` of a list of training and, if its type matters, a `trace` of its edges."""


def type_of_list(number: int) -> str:
    return f"list {number}"


def known_lists(lists: list[EdgeList], types: list[str], hashes: np.ndarray) -> list[KnownList]:
    """What to know them by later, if any of these `types` is a list's."""
    matters = [type_of_list(number) in types for number in range(len(lists))]
    known = [
        {"name": each.table.title, "trace": traces.of_edges(*_ends(each, hashes)) if has else None}
        for each, has in zip(lists, matters, strict=True)
    ]
    return known if any(matters) else []


def list_numbers(lists: list[EdgeList], known: list[KnownList], hashes: np.ndarray) -> list[int]:
    """The place that each list had in training: by its name, by its edges, or else by its turn."""
    names, titles = [each["name"] for each in known], [each.table.title for each in lists]
    then, now = Counter(names), Counter(titles)
    places = {name: place for place, name in enumerate(names) if then[name] == now[name] == 1}
    numbers = {number: places[title] for number, title in enumerate(titles) if title in places}

    def left() -> tuple[list[int], list[int]]:
        free = sorted(set(range(len(known))) - set(numbers.values()))
        return [number for number in range(len(lists)) if number not in numbers], free

    others, free = left()
    if others and (traced := [place for place in free if known[place]["trace"]]):
        from scipy.optimize import linear_sum_assignment  # Slow to import, and seldom needed.

        ends = [_ends(lists[number], hashes) for number in others]
        fits = np.array([[_fit(known[place]["trace"], *each) for place in traced] for each in ends])
        pairs = zip(*linear_sum_assignment(fits, maximize=True), strict=True)
        numbers |= {others[row]: traced[column] for row, column in pairs if fits[row, column]}
        others, free = left()
        # DataFrames have no names, so their order is all that the user can state.
        have_names = all(then[names[p]] == 1 for p in free) and len(now) == len(titles)
        if have_names and others and len(others) + len(free) > 2 and set(free) & set(traced):
            raise GraphRegError(
                f"Cannot tell which edge list of training {lists[others[0]].table.source} stands "
                f"for; name the files as they were named then: {listing(names)}."
            )
    spare = [*free, *range(len(known), len(known) + len(others))]
    numbers |= dict(zip(others, spare, strict=False))
    return [numbers[number] for number in range(len(lists))]


def _ends(edges: EdgeList, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both ways, as another export may turn an edge round."""
    sources, targets = (hashes[end[np.minimum(*edges.nodes) >= 0]] for end in edges.nodes)
    return np.concatenate([targets, sources]), np.concatenate([sources, targets])


def _fit(trace: traces.Trace, targets: np.ndarray, sources: np.ndarray) -> float:
    hits, count, chance = traces.compare_edges(trace, targets, sources)
    is_found = traces.beats_chance(hits, count, chance, 1)
    return (hits - count * chance) / len(trace["codes"]) if is_found else 0


def commonest_types(typed: list[pd.DataFrame]) -> list[str]:
    if not typed:
        return []
    sizes = pd.concat([edges.type for edges in typed]).value_counts()
    return sorted(sizes.sort_index().nlargest(MAX_TYPES).index) if len(sizes) > 1 else []


def count_by_type(typed: list[pd.DataFrame], types: list[str], size: int) -> np.ndarray:
    """The log of each node's number of edges of each type."""
    if not types:
        return np.empty((size, 0))
    if not typed:
        raise GraphRegError("The model was trained on several types of edge; keep them apart.")
    edges = pd.concat(typed)
    columns = pd.Index(types, dtype="str").get_indexer(edges.type)
    cells = edges[["source", "target"]].to_numpy(int) * len(types) + columns[:, None]
    counts = np.bincount(cells[columns >= 0].ravel(), minlength=size * len(types))
    return np.log1p(counts).reshape(size, len(types))
