"""Labels that the model, which did not see them, disagrees with."""

import pandas as pd
from torch import Tensor

from graph_reg.data import NodeDataModule
from graph_reg.graph import Labels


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
