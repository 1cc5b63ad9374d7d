"""Writing predictions to a table."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightning import Callback, Trainer
from torch import Tensor

from graph_reg.atomic import write_atomically
from graph_reg.errors import GraphRegError
from graph_reg.spreadsheet import to_csv


def prediction_table(data: Any, probabilities: Tensor) -> pd.DataFrame:
    """A row for each node of a data module, given what `trainer.predict` returned for it."""
    values = probabilities.cpu().numpy()
    members = [member.numpy() for member in data.split_members()]
    return pd.DataFrame(
        {
            "id": data.node_ids,
            "prediction": np.array(data.class_names, dtype=object)[values.argmax(axis=1)],
            "confidence": values.max(axis=1),
            **{
                f"p_{name}": column for name, column in zip(data.class_names, values.T, strict=True)
            },
            "split": np.select(members, ["train", "val", "test"], "none"),
        }
    )


class PredictionWriter(Callback):
    """Writes `prediction_table` during `predict`.

    Args:
        path: A .csv or .parquet file. It is replaced atomically, and never if it is an input.
        embeddings: Whether to add the backbone's representation of each node.
    """

    def __init__(self, path: str | Path, embeddings: bool = False) -> None:
        self.path = Path(path).expanduser()
        self.embeddings = embeddings
        if self.path.suffix.lower() not in (".csv", ".parquet"):
            raise GraphRegError(f"Cannot write {self.path}; name a .csv or a .parquet file.")

    def on_predict_start(self, trainer: Trainer, module: Any) -> None:
        inputs = trainer.datamodule.input_files  # type: ignore[attr-defined]
        if self.path.exists() and any(p.exists() and p.samefile(self.path) for p in inputs):
            raise GraphRegError(f"{self.path} is one of the input files; name another output.")

    def on_predict_batch_end(
        self,
        trainer: Trainer,
        module: Any,
        outputs: Tensor,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        table = prediction_table(trainer.datamodule, outputs)  # type: ignore[attr-defined]
        if self.embeddings:
            vectors = module.evaluate(batch, embed=True).cpu().numpy()
            table = table.join(pd.DataFrame(vectors).add_prefix("embedding_"))
        is_csv = self.path.suffix.lower() == ".csv"
        if trainer.is_global_zero:
            write_atomically(self.path, to_csv(table) if is_csv else table.to_parquet(index=False))
