"""Dividing a table's labelled nodes, whatever the order of its rows."""

import numpy as np

from graph_reg.core.errors import GraphRegError
from graph_reg.tables.options import Options


def random_ranks(classes: np.ndarray, seed: int) -> np.ndarray:
    """Each node's place in a random order of its class."""
    sizes = np.unique(classes, return_counts=True)[1]
    # RandomState's stream is frozen, so a seed gives the same split under every later NumPy.
    shuffled = np.random.RandomState(seed).permutation(len(classes))
    order = shuffled[classes[shuffled].argsort(kind="stable")]
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - (sizes.cumsum() - sizes).repeat(sizes)
    return ranks


def default_shares(cross_validates: bool, tests: bool = True) -> dict[str, float]:
    """Where the shares of labels that a fit holds out differ from those of `Options`.

    Args:
        cross_validates: Whether the method scores itself, and so can train on every label.
        tests: Whether a test follows the fit, as it does on the command line.
    """
    if cross_validates:
        return {"val_fraction": 0.0, "test_fraction": 0.0}
    return {} if tests else {"test_fraction": 0.0}


def draw_parts(
    labels: np.ndarray, stated: np.ndarray | None, hashes: np.ndarray, options: Options, seed: int
) -> np.ndarray:
    """0 (train), 1 (validation), 2 (test) or -1 for each node, given the parts that are `stated`.

    A class's first node trains and its second validates, so even the rarest class is learned.
    """
    parts = np.where(labels >= 0, 0 if stated is None else stated, -1)
    if not (parts == 0).any():
        raise GraphRegError("The split column marks no labelled node as train; mark some.")
    if not (parts == 1).any():
        pool = np.flatnonzero(parts == 0)
        pool = pool[hashes[pool].argsort()]
        classes, ranks = labels[pool], random_ranks(labels[pool], seed)
        sizes = np.bincount(classes)
        test_fraction = options.test_fraction if stated is None else 0
        shares = np.array([options.val_fraction, test_fraction], "f")
        val, test = np.outer(shares, sizes.astype("f")).round().astype(int)
        val = np.minimum(val.clip(min=int(options.val_fraction > 0)), sizes - 1)
        train = sizes - val - np.minimum(test, sizes - val - 1)
        if options.train_per_class is not None:  # What that leaves over goes to the test.
            train = train.clip(max=options.train_per_class)
            most = options.val_per_class if options.val_fraction > 0 else 0
            val = np.maximum(val, (sizes - train + 1) // 2).clip(max=most)
        parts[pool] = (ranks >= train[classes]).astype(int) + (ranks >= (train + val)[classes])
    return parts
