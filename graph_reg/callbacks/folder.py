"""A run's folder, which no other run shares."""

from contextlib import suppress
from pathlib import Path

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.cli import SaveConfigCallback
from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger

from graph_reg.callbacks.lookup import callback_of, callbacks_of
from graph_reg.core.files import local_path, write_atomically


class RunFolder(Callback):
    """Claims the logger's folder or else the root; if a run is there, a `version_<n>` in it.

    Args:
        root: The root, if it is not the Trainer's `default_root_dir`.
        config: The run's settings, to be kept as `config.yaml`.
    """

    def __init__(self, root: str | None = None, config: str | None = None) -> None:
        self.root = root
        self.config = config
        self.path: Path | None = None

    def on_fit_start(self, trainer: Trainer, module: LightningModule) -> None:
        if self.path is not None or not (keeps_files(trainer) or self.config):
            return
        path = self._claim(trainer) if trainer.is_global_zero else None
        self.path = trainer.strategy.broadcast(path)
        if path is not None and self.config:
            write_atomically(path / "config.yaml", self.config)

    def _claim(self, trainer: Trainer) -> Path:
        base = base_folder(trainer)
        # A logger's version names one run, which goes on where it was.
        resumed = trainer.ckpt_path and Path(trainer.ckpt_path).resolve().parent.parent
        if _numbers_runs(trainer) and resumed == base.resolve():
            return base
        # Lightning's own callback has written this very run's config by now.
        names = ["result.json"] + ["config.yaml"] * (not callbacks_of(trainer, SaveConfigCallback))
        if not any((base / name).exists() for name in names):
            with suppress(FileExistsError):
                if trainer.checkpoint_callbacks:
                    (base / "checkpoints").mkdir(parents=True)
                return base
        return claim_version(base)


def keeps_files(trainer: Trainer) -> bool:
    """Whether the Trainer is one that writes a run's files."""
    return bool(trainer.loggers or trainer.checkpoint_callbacks) and not trainer.fast_dev_run  # type: ignore[attr-defined]


def run_folder(trainer: Trainer) -> Path:
    """The folder of the run's checkpoints, result and pictures.

    Example:
        >>> trainer = Trainer(max_epochs=3, enable_progress_bar=False, enable_model_summary=False)
        >>> trainer.fit(Supervised(), data)
        >>> (run_folder(trainer) / "result.json").exists()
        True
    """
    return callback_of(trainer, RunFolder).path or base_folder(trainer)


def base_folder(trainer: Trainer) -> Path:
    """About `trainer.log_dir`, which would wait for all ranks to ask."""
    logger = trainer.logger
    if logger and (_numbers_runs(trainer) or logger.save_dir):
        folder = logger.log_dir if _numbers_runs(trainer) else logger.save_dir
        return local_path(str(folder), "The logger's folder")
    roots = [own.root for own in callbacks_of(trainer, RunFolder) if own.root]
    return local_path(roots[0] if roots else trainer.default_root_dir, "default_root_dir")


def _numbers_runs(trainer: Trainer) -> bool:
    return isinstance(trainer.logger, TensorBoardLogger | CSVLogger)


def claim_version(parent: Path) -> Path:
    """A new folder `parent/version_<n>`. Creating it claims it, so no two runs share one."""
    parent.mkdir(parents=True, exist_ok=True)
    numbers = [path.name.removeprefix("version_") for path in parent.glob("version_*")]
    number = max((int(text) for text in numbers if text.isdecimal()), default=-1)
    while True:
        number += 1
        with suppress(FileExistsError):
            (parent / f"version_{number}").mkdir()
            return parent / f"version_{number}"
