"""The tables that a model gives: its predictions, and the labels that it doubts."""

from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from graph_reg.data import NodeDataModule
from graph_reg.graph import Labels


def prediction_table(
    data: NodeDataModule, probabilities: Any, every_node: bool = False
) -> pd.DataFrame:
    """A row for each node that can have the label, given what `trainer.predict` returned.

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
    table = pd.DataFrame(
        {
            "id": data.node_ids,
            "prediction": classes.array[values.argmax(axis=1)],
            "confidence": values.max(axis=1),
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


def suspect_labels(data: NodeDataModule, labels: Labels, logits: Tensor) -> pd.DataFrame:
    """Given each label's `logits` from a model that was not trained on it. Most suspect first."""
    probabilities, values = logits.softmax(dim=1), pd.Series(data.class_values).array
    p_likelier, likelier = probabilities.max(dim=1)
    table = pd.DataFrame(
        {
            "id": pd.Index(data.node_ids)[labels.nodes.numpy()],
            "label": values[labels.classes.numpy()],
            "likelier": values[likelier.numpy()],
            "p_label": probabilities.gather(1, labels.classes[:, None])[:, 0].numpy(),
            "p_likelier": p_likelier.numpy(),
        }
    )
    doubted = table[table.p_likelier > table.p_label]
    return doubted.sort_values("p_label", kind="stable", ignore_index=True)
