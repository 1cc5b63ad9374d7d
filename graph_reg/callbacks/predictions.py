"""Writing predictions to a table."""

from pathlib import Path
from typing import Any

import pandas as pd
from lightning import Callback, Trainer
from lightning.pytorch.utilities import rank_zero_info
from torch import Tensor

from graph_reg.callbacks.protocol import Module, data_of
from graph_reg.graph import EvaluationBatch
from graph_reg.insight.outputs import prediction_table
from graph_reg.tables.output_files import check_replaceable, predictions_path, write_table


class PredictionWriter(Callback):
    """Writes `prediction_table` during `predict`.

    Args:
        path: A .csv or .parquet file. It is replaced atomically, and never if it is an input or a
            filled-in label file.
        embeddings: Whether to add the backbone's representation of each node.

    Example:
        >>> trainer = Trainer(callbacks=[PredictionWriter("predictions.csv")])
    """

    def __init__(self, path: str | Path, embeddings: bool = False) -> None:
        self.path = predictions_path(path)
        self.embeddings = embeddings
        self.notes: list[str] = []

    def on_predict_start(self, trainer: Trainer, module: Module) -> None:
        data = data_of(trainer)
        check_replaceable(self.path, data.input_files, data.label_name)

    def on_predict_batch_end(
        self, trainer: Trainer, module: Module, outputs: Tensor, batch: EvaluationBatch, *_: Any
    ) -> None:
        table = prediction_table(data_of(trainer), outputs)
        if self.embeddings:
            vectors = module.evaluate(batch, embed=True).cpu().numpy()
            table = table.join(pd.DataFrame(vectors).add_prefix("embedding_"))
        if trainer.is_global_zero:
            self.notes = write_table(self.path, table)
            for note in self.notes:
                rank_zero_info(note)
