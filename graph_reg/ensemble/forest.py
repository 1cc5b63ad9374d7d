"""scikit-learn's extra trees as plain tensors, which a checkpoint can hold without pickling."""

import warnings

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from graph_reg.ensemble.member import State

_CHUNK_ROWS = 2048


def fit_forest(rows: Tensor, classes: Tensor, num_classes: int) -> State:
    """All trees' nodes in one list. Both children of a leaf are the leaf itself."""
    from sklearn.ensemble import ExtraTreesClassifier

    # Larger leaves for more rows and classes, which bounds the forest's size.
    leaf = max(1 + (len(rows) > 200), len(rows) // 2000, len(rows) * num_classes // 50_000)
    model = ExtraTreesClassifier(
        64 if len(rows) < 1000 else 40,
        max_features=0.2,
        min_samples_leaf=leaf,
        n_jobs=torch.get_num_threads(),
        random_state=int(torch.randint(2**31, ())),
    )
    with warnings.catch_warnings(action="ignore"):  # It doubts that few labels have many classes.
        trees = [tree.tree_ for tree in model.fit(rows.numpy(), classes.numpy()).estimators_]

    def joined(name: str) -> Tensor:
        return torch.from_numpy(np.concatenate([getattr(tree, name) for tree in trees]))

    sizes = torch.tensor([tree.node_count for tree in trees])
    roots, own = sizes.cumsum(0) - sizes, torch.arange(int(sizes.sum()))
    children = torch.stack([joined("children_left"), joined("children_right")], dim=1)
    children = (children + roots.repeat_interleave(sizes)[:, None]).where(
        children > 0, own[:, None]
    )
    shares = torch.zeros(len(own), num_classes, dtype=torch.half)
    shares[:, model.classes_] = joined("value")[:, 0].half()
    return {
        "roots": roots,
        "children": children.int(),
        "columns": joined("feature").clamp(min=0).int(),
        "thresholds": joined("threshold").float(),
        "shares": shares,
        "depth": max(tree.max_depth for tree in trees),
    }


def forest_shares(forest: State, rows: Tensor) -> Tensor:
    """For each row, the mean over the trees of the class shares in its leaf."""
    children, columns = forest["children"].flatten().long(), forest["columns"].long()
    shares, found = forest["shares"].float(), []
    for chunk in rows.split(_CHUNK_ROWS):
        places = forest["roots"].expand(len(chunk), -1)
        for _ in range(forest["depth"]):
            goes_right = chunk.gather(1, columns.take(places)) > forest["thresholds"].take(places)
            places = children.take(2 * places + goes_right)
        found.append(embedding_bag(places, shares, mode="mean"))
    return torch.cat(found)
