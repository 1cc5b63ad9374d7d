"""The tables that a model gives: its predictions, and the labels that it doubts."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from graph_reg.data import NodeDataModule
from graph_reg.validation.estimate import Assessment

# A label is doubted if the node's evidence favours another class by so much.
_LEAST_ODDS = 3


def prediction_table(
    data: NodeDataModule, probabilities: Any, every_node: bool = False
) -> pd.DataFrame:
    """A row for each node that can have the label, given what `trainer.predict` returned.

    A node that was given a label keeps it as its prediction, unless it is a test node.
    With `every_node`, the other nodes have rows too, which are blank but for the id.

    The probabilities have the shape (nodes, classes).

    Example:
        >>> prediction_table(data, torch.full((1797, 10), 0.1)).columns[:3].tolist()
        ['id', 'prediction', 'confidence']
    """
    probabilities = probabilities[0] if isinstance(probabilities, list) else probabilities
    values = data.class_columns(probabilities).cpu().numpy()
    classes, seen = pd.Series(data.class_values), data.seen_labels
    given = data.labels.index_copy(0, seen.nodes, seen.classes)
    predicted = np.where(data.keeps_label, given, values.argmax(axis=1))
    table = pd.DataFrame(
        {
            "id": data.node_ids,
            "prediction": classes.array[predicted],
            "confidence": values[np.arange(len(values)), predicted],
            **{
                f"p_{name}": column for name, column in zip(data.class_names, values.T, strict=True)
            },
            "split": np.array(["train", "val", "test", "none"])[data.split_parts()],
            "label": classes.convert_dtypes().array.take(given.numpy(), allow_fill=True),
        }
    )
    wanted = table[data.needs_prediction]
    if every_node and len(wanted) < len(table):
        return wanted.astype({"prediction": object}).reindex(table.index).assign(id=table.id)
    return wanted


def suspect_labels(data: NodeDataModule, checked: Assessment) -> pd.DataFrame:
    """The held-out labels that the evidence speaks against, the most suspect first.

    That another class is likelier is not enough, since it nearly always is for a rare class.
    """
    labels, values = checked.labels, pd.Series(data.class_values).array
    probabilities = checked.plain.softmax(dim=1)
    support = probabilities / probabilities.mean(dim=0).clamp_min(1e-12)
    rows, likelier = torch.arange(len(labels)), probabilities.argmax(dim=1)
    table = pd.DataFrame(
        {
            "id": pd.Index(data.node_ids)[labels.nodes.numpy()],
            "label": values[labels.classes.numpy()],
            "likelier": values[likelier.numpy()],
            "p_label": probabilities[rows, labels.classes].numpy(),
            "p_likelier": probabilities[rows, likelier].numpy(),
        }
    )
    of_label, of_likelier = support[rows, labels.classes], support[rows, likelier]
    order = of_label.argsort(stable=True)
    doubted = order[(of_likelier > _LEAST_ODDS * of_label)[order]]
    return table.iloc[doubted.numpy()].reset_index(drop=True)
