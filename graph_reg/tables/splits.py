"""Dividing a table's labelled nodes: as its columns say, or whatever the order of its rows."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from graph_reg.core.errors import GraphRegError
from graph_reg.tables.numbers import parse_numbers
from graph_reg.tables.options import Options
from graph_reg.tables.table import Table, normal

PART_NAMES = {
    **dict.fromkeys(["train", "training"], 0),
    **dict.fromkeys(["val", "valid", "validation", "validate", "dev"], 1),
    **dict.fromkeys(["test", "testing"], 2),
    **dict.fromkeys(["", "none", "unlabelled", "unlabeled"], -1),
}
MASK = rf"({'|'.join(name for name, part in PART_NAMES.items() if part >= 0)})_?mask(_?\d*)(:\w+)?"
"""PyG's and DGL's columns. A number tells apart the masks of several splits."""


def usual_mask(table: Table, used: Collection[str | None], options: Options) -> str | None:
    """A column that makes the masks the split, unless the user has given them another use."""
    masks = table.matching(MASK)
    if not masks or any(name in used for name in masks):
        return None
    if len(mask_columns(table, masks[0])) < len(masks):
        raise table.ask("has the masks of several splits", "split", masks)
    if options.train_per_class is not None:
        raise GraphRegError(
            f"{masks[0]} leaves no room for train_per_class; drop that, or list the masks in "
            "--data.ignore."
        )
    return masks[0]


def mask_columns(table: Table, name: str) -> dict[int, str]:
    """If that column is a mask, those of its split, by part."""
    if not (own := re.fullmatch(MASK, normal(name))):
        return {}
    found = ((re.fullmatch(MASK, normal(each)), each) for each in table.names)
    return {PART_NAMES[mask[1]]: each for mask, each in found if mask and mask[2] == own[2]}


def read_parts(table: Table, name: str) -> np.ndarray:
    """0 (train), 1 (validation), 2 (test) or -1 for each node. With no train_mask, others train."""
    if not (masks := mask_columns(table, name)):
        named = table.text(name).str.lower().map(PART_NAMES)
        table.refuse(named.isna(), name, "{} is not a split; write train, val or test, or nothing")
        return named.to_numpy(int)
    parts = np.full(len(table.cells), -1)
    for part, mask in masks.items():
        values = np.nan_to_num(np.asarray(parse_numbers(table, mask, required=True)))
        table.refuse((values != 0) & (values != 1), mask, "{} is neither true nor false")
        table.refuse((values == 1) & (parts >= 0), mask, "another mask has this node too; keep one")
        parts[values == 1] = part
    return parts if 0 in masks else parts.clip(min=0)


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
    labels: np.ndarray,
    stated: np.ndarray | None,
    hashes: np.ndarray,
    options: Options,
    seed: int,
    apart: dict[str, np.ndarray] | None = None,
) -> np.ndarray:
    """0 (train), 1 (validation), 2 (test) or -1 for each node, given the parts that are `stated`.

    A class's first node trains and its second validates, so even the rarest class is learned.
    With each node's `time` or `group` in `apart`, those decide in place of the classes.
    """
    parts = np.where(labels >= 0, 0 if stated is None else stated, -1)
    if not (parts == 0).any():
        raise GraphRegError("The split column marks no labelled node as train; mark some.")
    pool = np.flatnonzero(parts == 0)
    pool, test_fraction = pool[hashes[pool].argsort()], options.test_fraction * (stated is None)
    if apart and 1 not in parts:
        of_pool = {setting: values[pool] for setting, values in apart.items()}
        parts[pool] = _parts_of_whole_units(of_pool, options.val_fraction, test_fraction, seed)
    elif 1 not in parts:
        classes, ranks = labels[pool], random_ranks(labels[pool], seed)
        sizes = np.bincount(classes)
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


def _parts_of_whole_units(
    apart: dict[str, np.ndarray], val_fraction: float, test_fraction: float, seed: int
) -> np.ndarray:
    """Whole groups, or else whole dates, go to one part. With dates, the latest are held out."""
    units, names = pd.factorize(apart["group" if "group" in apart else "time"])
    order = np.random.RandomState(seed).permutation(len(names))
    if "time" in apart:
        order = pd.Series(apart["time"]).groupby(units).max().to_numpy().argsort(kind="stable")
    sizes = np.bincount(units)[order] / len(units)
    parts, end = np.zeros(len(names), int), len(names)
    for part, fraction in (2, test_fraction), (1, val_fraction):
        if fraction > 0:
            if end < 2:
                raise GraphRegError(
                    f"The labels have only {len(names)} value(s) of --data.{min(apart)}, too few "
                    "to hold some out; leave that setting out, or set test_fraction to 0."
                )
            count = 1 + np.abs(sizes[1:end][::-1].cumsum() - fraction).argmin()
            parts[order[end - count : end]], end = part, end - count
    return parts[units]
