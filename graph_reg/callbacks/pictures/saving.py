"""Where pictures go."""

import io
from pathlib import Path

import numpy as np
from lightning import Trainer
from lightning.pytorch.loggers import TensorBoardLogger
from matplotlib.figure import Figure
from PIL import Image

from graph_reg.callbacks.folder import run_folder
from graph_reg.core.figures import png
from graph_reg.core.files import write_atomically


def save_picture(trainer: Trainer, name: str, figure: Figure) -> None:
    """Write `figures/<name>.png` in the run's folder, and show it in TensorBoard."""
    if not trainer.is_global_zero:
        return
    folder = run_folder(trainer)
    if (
        not trainer.loggers
        and trainer.ckpt_path
        and Path(trainer.ckpt_path).parent.name == "checkpoints"
    ):
        folder = Path(trainer.ckpt_path).parents[1]
    content = png(figure)
    write_atomically(folder / "figures" / f"{name}.png", content)
    for logger in trainer.loggers:
        if isinstance(logger, TensorBoardLogger):
            pixels = np.array(Image.open(io.BytesIO(content)).convert("RGB"))
            logger.experiment.add_image(f"figures/{name}", pixels, dataformats="HWC")
            logger.save()
