"""Dividing the labelled nodes into training, validation and test sets."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from graph_reg.errors import GraphRegError

MASKS = ("train_mask", "val_mask", "test_mask")


@dataclass(frozen=True, eq=False)
class Split:
    """Three disjoint sets of labelled nodes, each in ascending order."""

    train: Tensor
    val: Tensor
    test: Tensor


def has_masks(data: Data) -> bool:
    """Whether the graph brings a split of its own."""
    return any(name in data for name in MASKS)


def public_split(data: Data, labels: Tensor, seed: int) -> Split:
    """The graph's own masks, less unlabelled nodes. `seed` picks the column of 2-D masks."""
    masks = {name: _mask(data, name, len(labels), seed) for name in MASKS}
    for first, second in combinations(MASKS, 2):
        shared = (masks[first] & masks[second]).nonzero()
        if len(shared):
            raise GraphRegError(
                f"{first} and {second} overlap in {len(shared)} node(s), first node "
                f"{int(shared[0])}; put each node in at most one mask."
            )
    split = Split(*((masks[name] & (labels >= 0)).nonzero().squeeze(1) for name in MASKS))
    for name, nodes in (("train_mask", split.train), ("val_mask", split.val)):
        if len(nodes) == 0:
            raise GraphRegError(
                f"{name} is missing or marks no labelled node; provide it, or set split to random."
            )
    return split


def few_label_split(public: Split, labels: Tensor, per_class: int, seed: int) -> Split:
    """`per_class` of the public training nodes of each class; the other two sets stay."""
    _check_sizes(labels[public.train], per_class, "public training", "train_per_class")
    ranks = _random_ranks(labels[public.train], seed)
    return Split(public.train[ranks < per_class], public.val, public.test)


def random_split(labels: Tensor, train_per_class: int, val_per_class: int, seed: int) -> Split:
    """So many training and validation nodes of each class; the other labelled nodes are tests."""
    labelled = (labels >= 0).nonzero().squeeze(1)
    needed = train_per_class + val_per_class
    _check_sizes(labels[labelled], needed, "labelled", "train_per_class or val_per_class")
    ranks = _random_ranks(labels[labelled], seed)
    return Split(
        labelled[ranks < train_per_class],
        labelled[(ranks >= train_per_class) & (ranks < needed)],
        labelled[ranks >= needed],
    )


def imbalanced_split(balanced: Split, labels: Tensor, ratio: float, seed: int) -> Split:
    """The last half of the classes keep 1 / `ratio` of their training nodes, and at least one."""
    classes = labels[balanced.train]
    kept = torch.bincount(classes)
    minority = kept.nonzero().squeeze(1).chunk(2)[-1]
    kept[minority] = (kept[minority] / ratio).round().long().clamp(min=1)
    train = balanced.train[_random_ranks(classes, seed) < kept[classes]]
    return Split(train, balanced.val, balanced.test)


def stratified_parts(
    classes: Tensor,
    seed: int,
    val_fraction: float,
    test_fraction: float,
    train_per_class: int | None = None,
    val_per_class: int = 30,
) -> Tensor:
    """0 (train), 1 (validation) or 2 (test) for each of the nodes whose classes are given.

    A class's first node trains and its second validates, so even the rarest class is learned.
    With `train_per_class`, a class trains on at most so many nodes, validates on at most
    `val_per_class`, and gives the rest to the test.
    """
    sizes = torch.bincount(classes)
    val = (sizes * val_fraction).round().long().clamp(min=1).minimum(sizes - 1)
    train = sizes - val - (sizes * test_fraction).round().long().minimum(sizes - val - 1)
    if train_per_class is not None:
        train = train.clamp(max=train_per_class)
        val = val.maximum((sizes - train + 1) // 2).clamp(max=val_per_class)
    ranks = _random_ranks(classes, seed)
    return (ranks >= train[classes]).long() + (ranks >= (train + val)[classes])


def _check_sizes(classes: Tensor, needed: int, pool: str, settings: str) -> None:
    present, sizes = classes.unique(return_counts=True)
    if sizes.min() < needed:
        raise GraphRegError(
            f"The split needs {needed} {pool} nodes of each class, but class "
            f"{int(present[sizes.argmin()])} has {int(sizes.min())}; lower {settings}."
        )


def _random_ranks(classes: Tensor, seed: int) -> Tensor:
    """Each node's place in a random order of its class."""
    sizes = torch.bincount(classes)
    # RandomState's stream is frozen, so a seed gives the same split under every later NumPy.
    shuffled = torch.from_numpy(np.random.RandomState(seed).permutation(len(classes)))
    order = shuffled[classes[shuffled].argsort(stable=True)]
    ranks = torch.empty_like(order)
    ranks[order] = torch.arange(len(order)) - (sizes.cumsum(0) - sizes).repeat_interleave(sizes)
    return ranks


def _mask(data: Data, name: str, num_nodes: int, column: int) -> Tensor:
    if name not in data:
        return torch.zeros(num_nodes, dtype=torch.bool)
    mask = torch.as_tensor(data[name]).cpu()
    if mask.dim() not in (1, 2) or len(mask) != num_nodes or ((mask != 0) & (mask != 1)).any():
        raise GraphRegError(
            f"{name} must hold True or False for each of the {num_nodes} nodes; if it lists node "
            "ids, convert it with torch_geometric.utils.index_to_mask."
        )
    if mask.dim() == 1:
        return mask.bool()
    if column >= mask.shape[1]:
        raise GraphRegError(
            f"split_seed is {column}, but {name} holds {mask.shape[1]} split(s); "
            f"set it between 0 and {mask.shape[1] - 1}."
        )
    return mask[:, column].bool()
