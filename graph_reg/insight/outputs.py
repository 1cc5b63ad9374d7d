"""The tables that a model gives: its predictions, and the labels that it doubts."""

from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from graph_reg.data import NodeData
from graph_reg.insight.fitted import FittedModel
from graph_reg.targets import Target
from graph_reg.validation.estimate import Assessment


def prediction_table(data: NodeData, probabilities: Any, every_node: bool = False) -> pd.DataFrame:
    """A row for each node that can have the label, given what `trainer.predict` returned.

    A node that was given a label keeps it as its prediction, unless it is a test node.
    With `every_node`, the other nodes have rows too, which are blank but for the id.

    The probabilities have the shape (nodes, classes) or (nodes, tags). A number comes with the ends
    of its interval.

    Example:
        >>> prediction_table(data, torch.full((1797, 10), 0.1)).columns[:3].tolist()
        ['id', 'prediction', 'confidence']
    """
    probabilities = probabilities[0] if isinstance(probabilities, list) else probabilities
    return _table(data, data.target, data.class_columns(probabilities), every_node)


def predictions_of(model: FittedModel, every_node: bool = False) -> pd.DataFrame:
    """The `prediction_table` of a model's own data."""
    return _table(model.data, model.target, model.target.predicted(model.logits), every_node)


def _table(data: NodeData, target: Target, predicted: Tensor, every_node: bool) -> pd.DataFrame:
    known = data.given_labels, data.keeps_label, data.class_values
    columns = target.columns(
        np.where(data.needs_prediction[:, None], predicted.cpu().numpy(), np.nan), *known
    )
    parts, label = (
        np.array(["train", "val", "test", "none"])[data.split_parts()],
        columns.pop("label"),
    )
    table = pd.DataFrame({"id": data.node_ids, **columns, "split": parts, "label": label})
    wanted = table[data.needs_prediction]
    if every_node and len(wanted) < len(table):
        return (
            wanted.astype({"prediction": object if target.task != "number" else float})
            .reindex(table.index)
            .assign(id=table.id)
        )
    return wanted


def suspect_labels(model: FittedModel, checked: Assessment) -> pd.DataFrame:
    """The held-out labels that the evidence speaks against, the most suspect first."""
    rows, columns = model.target.suspects(checked.plain, checked.labels, model.data.class_values)
    ids = pd.Index(model.data.node_ids)[checked.labels.nodes[rows].numpy()]
    return pd.DataFrame({"id": ids, **columns})
