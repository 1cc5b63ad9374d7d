"""What a graph looks like once it has been read."""

import numpy as np
import scipy.sparse
from tabulate import tabulate

PARTS = ("Train", "Validation", "Test")


def overview(
    adjacency: scipy.sparse.csr_array | None,
    features: str,
    num_classes: int,
    labels: np.ndarray,
    parts: np.ndarray,
) -> list[str]:
    """The counts, given the edges without self-loops, and each node's class and part, or -1."""
    train, val, test = np.bincount(parts + 1, minlength=4)[1:]
    edges, homophily = "", []
    if adjacency is not None:
        is_symmetric = (adjacency != adjacency.T).nnz == 0
        count = adjacency.nnz // 2 if is_symmetric else adjacency.nnz
        kind = "undirected" if is_symmetric else "directed"
        linked = np.diff(adjacency.indptr) + np.bincount(adjacency.indices, minlength=len(labels))
        weighted = ", weighted" if (adjacency.data != 1).any() else ""
        edges = f" ({(linked == 0).sum():,} isolated), {count:,} {kind}{weighted} edges"
        homophily = [_homophily(adjacency, np.where(parts == 0, labels, -1), is_symmetric)]
    return [
        f"Graph: {len(labels):,} nodes{edges}, {features} features, {num_classes:,} classes",
        f"Labels: {train:,} train, {val:,} validation, {test:,} test; "
        f"{(labels < 0).sum():,} nodes have none",
        *homophily,
    ]


def class_table(names: list[str], labels: np.ndarray, parts: np.ndarray) -> str:
    """Each class's size in each part of the split."""
    sizes = {
        part: np.bincount(labels[parts == n], minlength=len(names)) for n, part in enumerate(PARTS)
    }
    return tabulate({"Class": names, **sizes}, "keys", disable_numparse=[0])


def _homophily(adjacency: scipy.sparse.csr_array, known: np.ndarray, is_symmetric: bool) -> str:
    classes = known[known >= 0]
    among = adjacency[known >= 0][:, known >= 0].tocoo()
    if among.nnz == 0:
        return "Homophily: unknown, as no edge joins two training nodes"
    same = classes[among.row] == classes[among.col]
    chance = np.square(np.bincount(classes) / len(classes)).sum()
    count = len(same) // 2 if is_symmetric else len(same)
    return (
        f"Homophily: {same.mean():.0%} of the {count:,} edges between "
        f"training nodes stay within a class; by chance, {chance:.0%} would"
    )
