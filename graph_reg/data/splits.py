"""Dividing the labelled nodes into training, validation and test sets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import torch
from torch import Tensor

from graph_reg.core.errors import GraphRegError
from graph_reg.tables.splits import random_ranks

PARTS = ("train", "val", "test")
Nodes = Tensor | np.ndarray | Sequence[int]


@dataclass(frozen=True, eq=False)
class Split:
    """Three disjoint sets of labelled nodes, each as node numbers or as a mask.

    A mask has the shape (nodes,).

    Example:
        >>> split = Split(train=range(100), val=range(100, 200))
        >>> predictor = train(NASA(), data, split, max_epochs=30)
    """

    train: Nodes
    val: Nodes = ()
    test: Nodes = ()

    @classmethod
    def from_parts(cls, parts: np.ndarray) -> "Split":
        """From each node's part: 0 (train), 1 (validation), 2 (test) or -1."""
        return cls(*(np.flatnonzero(parts == number) for number in range(len(PARTS))))


def masked_split(masks: Mapping[str, Tensor], labels: Tensor, column: int = 0) -> Split:
    """The split of some masks, less unlabelled nodes. Of 2-D masks it takes one `column`."""
    none = torch.zeros(len(labels), dtype=torch.bool)
    chosen = {part: _column(masks.get(part, none), part, column) for part in PARTS}
    for first, second in combinations(PARTS, 2):
        shared = (chosen[first] & chosen[second]).nonzero()
        if len(shared):
            raise GraphRegError(
                f"The {first} and {second} nodes overlap in {len(shared)} node(s), first node "
                f"{int(shared[0])}; put each node in at most one part of the split."
            )
    return Split(*((chosen[part] & (labels >= 0)).nonzero().squeeze(1) for part in PARTS))


def few_label_split(public: Split, labels: Tensor, per_class: int, seed: int) -> Split:
    """`per_class` of the public training nodes of each class; the other two sets stay."""
    train = torch.as_tensor(public.train)
    _check_sizes(labels[train], per_class, "public training", "train_per_class")
    return Split(train[_random_ranks(labels[train], seed) < per_class], public.val, public.test)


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


def fraction_split(
    labels: Tensor, train: float, val: float, test: float | None, seed: int
) -> Split:
    """Those shares of each class, and at least one training node. By default all the rest tests."""
    labelled = (labels >= 0).nonzero().squeeze(1)
    classes = labels[labelled]
    ranks, sizes = _random_ranks(classes, seed), classes.bincount()[classes].double()
    ends = train, train + val, 1.0 if test is None else train + val + test
    parts = sum(ranks >= (end * sizes).round().clamp(min=1) for end in ends)
    return Split(*(labelled[parts == number] for number in range(len(PARTS))))


def with_label_noise(labels: Tensor, split: Split, rate: float, seed: int) -> Tensor:
    """All labels, with that share of the training and of the validation ones in another class."""
    noisy, classes = labels.clone(), labels[labels >= 0].unique()
    # Another stream than the split's, or the draws would be correlated.
    random = np.random.RandomState([seed, 1])
    for part in (split.train, split.val) if len(classes) > 1 else ():
        nodes = torch.as_tensor(part, dtype=torch.long)
        nodes = nodes[random.permutation(len(nodes))[: round(rate * len(nodes))]]
        steps = torch.from_numpy(random.randint(1, len(classes), len(nodes)))
        noisy[nodes] = classes[(torch.searchsorted(classes, labels[nodes]) + steps) % len(classes)]
    return noisy


def imbalanced_split(balanced: Split, labels: Tensor, ratio: float, seed: int) -> Split:
    """The last half of the classes keep 1 / `ratio` of their training nodes, and at least one."""
    train = torch.as_tensor(balanced.train)
    classes, kept = labels[train].unique(return_inverse=True, return_counts=True)[1:]
    minority = torch.arange(len(kept)).chunk(2)[-1]
    kept[minority] = (kept[minority] / ratio).round().long().clamp(min=1)
    train = train[_random_ranks(classes, seed) < kept[classes]]
    return Split(train, balanced.val, balanced.test)


def _check_sizes(classes: Tensor, needed: int, pool: str, settings: str) -> None:
    present, sizes = classes.unique(return_counts=True)
    if len(sizes) and sizes.min() < needed:
        raise GraphRegError(
            f"The split needs {needed} {pool} nodes of each class, but class "
            f"{int(present[sizes.argmin()])} has {int(sizes.min())}; lower {settings}."
        )


def _random_ranks(classes: Tensor, seed: int) -> Tensor:
    return torch.from_numpy(random_ranks(classes.numpy(), seed))


def _column(mask: Tensor, part: str, column: int) -> Tensor:
    if mask.dim() == 1:
        return mask
    if column >= mask.shape[1]:
        raise GraphRegError(
            f"split_seed is {column}, but {part}_mask holds {mask.shape[1]} split(s); "
            f"set it between 0 and {mask.shape[1] - 1}."
        )
    return mask[:, column]


def as_mask(nodes: Any, num_nodes: int, name: str) -> Tensor:
    """Some nodes, given as a list of their numbers or as a mask, as a mask."""
    nodes = torch.as_tensor(nodes).cpu()
    if nodes.dtype == torch.bool and nodes.shape == (num_nodes,):
        return nodes
    is_list = nodes.squeeze(-1).dim() <= 1 and nodes.dtype != torch.bool
    if not is_list or ((nodes != nodes.long()) | (nodes < 0) | (nodes >= num_nodes)).any():
        raise GraphRegError(f"{name} must list node numbers from 0 to {num_nodes - 1}; correct it.")
    return torch.zeros(num_nodes, dtype=torch.bool).index_fill(0, nodes.flatten().long(), True)
