"""Writing predictions to a table."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightning import Callback, Trainer
from torch import Tensor

from graph_reg.atomic import write_atomically
from graph_reg.errors import GraphRegError


class PredictionWriter(Callback):
    """Writes a CSV row for each node: id, prediction, confidence, probabilities and split."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        if self.path.suffix.lower() != ".csv":
            raise GraphRegError(f"Cannot write predictions as {self.path.name}; name a .csv file.")

    def on_predict_batch_end(
        self,
        trainer: Trainer,
        module: Any,
        outputs: Tensor,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        data = trainer.datamodule  # type: ignore[attr-defined]
        probabilities = outputs.cpu().numpy()
        split = np.full(len(probabilities), "none", dtype=object)
        for name in ("train", "val", "test"):
            split[getattr(data, f"{name}_labels").nodes.numpy()] = name
        table = pd.DataFrame(
            {
                "id": np.arange(len(probabilities)),
                "prediction": probabilities.argmax(axis=1),
                "confidence": probabilities.max(axis=1),
                **{f"p_{number}": column for number, column in enumerate(probabilities.T)},
                "split": split,
            }
        )
        write_atomically(self.path, table.to_csv(index=False))
