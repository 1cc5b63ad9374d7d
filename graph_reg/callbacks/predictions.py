"""Writing predictions to a table."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from graph_reg.callbacks.folder import keeps_files, run_folder
from graph_reg.callbacks.lookup import data_of, method_of
from graph_reg.core.errors import GraphRegError
from graph_reg.core.files import local_path, write_atomically
from graph_reg.data import NodeDataModule
from graph_reg.graph import EvaluationBatch
from graph_reg.insight.suspects import suspect_labels
from graph_reg.tables.spreadsheet import to_csv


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


class PredictionWriter(Callback):
    """Writes `prediction_table` during `predict`.

    Args:
        path: A .csv or .parquet file. It is replaced atomically, and never if it is an input.
        embeddings: Whether to add the backbone's representation of each node.

    Example:
        >>> trainer = Trainer(callbacks=[PredictionWriter("predictions.csv")])
    """

    def __init__(self, path: str | Path, embeddings: bool = False) -> None:
        self.path = local_path(path, "The output")
        self.embeddings = embeddings
        if self.path.suffix.lower() not in (".csv", ".parquet"):
            raise GraphRegError(f"Cannot write {self.path}; name a .csv or a .parquet file.")

    def on_predict_start(self, trainer: Trainer, module: LightningModule) -> None:
        inputs = data_of(trainer).input_files
        if self.path.exists() and any(p.exists() and p.samefile(self.path) for p in inputs):
            raise GraphRegError(f"{self.path} is one of the input files; name another output.")

    def on_predict_batch_end(
        self,
        trainer: Trainer,
        module: LightningModule,
        outputs: Tensor,
        batch: EvaluationBatch,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        table = prediction_table(data_of(trainer), outputs)
        if self.embeddings:
            vectors = method_of(trainer).evaluate(batch, embed=True).cpu().numpy()
            table = table.join(pd.DataFrame(vectors).add_prefix("embedding_"))
        is_csv = self.path.suffix.lower() == ".csv"
        if trainer.is_global_zero:
            write_atomically(self.path, to_csv(table) if is_csv else table.to_parquet(index=False))


class RunTables(Callback):
    """For a method that cross-validates, writes `predictions.csv` and `suspect_labels.csv`."""

    def on_fit_end(self, trainer: Trainer, module: LightningModule) -> None:
        data, method = data_of(trainer), method_of(trainer)
        if keeps_files(trainer) and (held_out := method.held_out(data)):
            tables = {
                "predictions": prediction_table(
                    data, method.predict_step(data.evaluation_batch(), 0)
                ),
                "suspect_labels": suspect_labels(data, *held_out),
            }
            for name, table in tables.items():
                write_atomically(run_folder(trainer) / f"{name}.csv", to_csv(table))
