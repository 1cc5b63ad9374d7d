"""What a graph looks like once it has been read."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from tabulate import tabulate

PARTS = ("Train", "Validation", "Test")


def overview(
    adjacency: scipy.sparse.csr_array | None,
    features: str,
    names: list[str],
    labels: np.ndarray,
    values: np.ndarray | None,
    parts: np.ndarray,
) -> list[str]:
    """The counts, given the edges without self-loops, and each node's class and part, or -1.

    Tags or a number are in `values`.
    """
    predicted = "one class" if len(names) == 1 else f"{len(names):,} classes"
    if values is not None:
        predicted = f"{len(names):,} tags" if values.dtype == bool else "a number to predict"
    train, val, test = np.bincount(parts + 1, minlength=4)[1:]
    edges, homophily = "", []
    if adjacency is not None:
        is_symmetric = (adjacency != adjacency.T).nnz == 0
        count = adjacency.nnz // 2 if is_symmetric else adjacency.nnz
        kind = "undirected" if is_symmetric else "directed"
        linked = np.diff(adjacency.indptr) + np.bincount(adjacency.indices, minlength=len(labels))
        weighted = ", weighted" if (adjacency.data != 1).any() else ""
        edges = f" ({(linked == 0).sum():,} isolated), {count:,} {kind}{weighted} edges"
        if len(names) != 1 or values is not None:
            homophily = [_homophily(adjacency, parts == 0, labels, values, is_symmetric)]
    return [
        f"Graph: {len(labels):,} nodes{edges}, {features} features, {predicted}",
        f"Labels: {train:,} train, {val:,} validation, {test:,} test; "
        f"{(labels < 0).sum():,} nodes have none",
        *homophily,
    ]


def label_table(
    names: list[str], labels: np.ndarray, values: np.ndarray | None, parts: np.ndarray
) -> str:
    """For each part of the split: the size of each class or tag, or the range of the number."""
    title, rows = ("Class" if values is None else "Tag"), [parts == n for n in range(len(PARTS))]
    cells: list[Any]
    if values is None:
        cells = [np.bincount(labels[part], minlength=len(names)) for part in rows]
    elif values.dtype == bool:
        cells = [values[part].sum(axis=0) for part in rows]
    else:
        title, names = names[0], ["least", "median", "largest"]
        cells = [np.quantile(values[part], [0, 0.5, 1]) if part.any() else [] for part in rows]
    return tabulate(
        {title: names, **dict(zip(PARTS, cells, strict=True))}, "keys", disable_numparse=[0]
    )


def _homophily(
    adjacency: scipy.sparse.csr_array,
    trains: np.ndarray,
    labels: np.ndarray,
    values: np.ndarray | None,
    is_symmetric: bool,
) -> str:
    classes, among = labels[trains], adjacency[trains][:, trains].tocoo()
    if among.nnz == 0:
        return "Homophily: unknown, as no edge joins two training nodes"
    edges = f"the {among.nnz // 2 if is_symmetric else among.nnz:,} edges between training nodes"
    if values is not None:
        known = (
            values[trains]
            if values.dtype == bool
            else pd.DataFrame(values[trains]).rank().to_numpy()
        )
        centred = known - known.mean(axis=0)
        links = among.astype(bool)
        spread = (links.sum(axis=0) + links.sum(axis=1)) / 2 @ np.square(centred).sum(axis=1)
        correlation = (centred * (links @ centred)).sum() / max(spread, 1e-12)
        return f"Homophily: along {edges}, labels have a correlation of {correlation:.2f}"
    same = classes[among.row] == classes[among.col]
    chance = np.square(np.bincount(classes) / len(classes)).sum()
    found = f"{same.mean():.0%} of {edges} stay within a class"
    return f"Homophily: {found}; by chance, {chance:.0%} would"
