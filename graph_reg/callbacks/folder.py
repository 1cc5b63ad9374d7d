"""A run's folder, which no other run shares."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from lightning import Trainer
from lightning.pytorch.cli import SaveConfigCallback
from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger

from graph_reg.callbacks.protocol import callbacks_of, is_trial
from graph_reg.callbacks.record import RunRecord
from graph_reg.core.files import local_path, write_atomically


def keeps_files(trainer: Trainer) -> bool:
    """Whether the Trainer is one that writes a run's files."""
    return bool(trainer.loggers or trainer.checkpoint_callbacks) and not is_trial(trainer)


def folder_of(trainer: Trainer, run: RunRecord) -> Path:
    return run.folder or base_folder(trainer, run.root)


def base_folder(trainer: Trainer, root: str | None = None) -> Path:
    """The logger's folder for this run. `trainer.log_dir` would wait for all ranks to ask."""
    logger = trainer.logger
    if logger and _numbers_runs(trainer):
        return local_path(str(logger.log_dir), "The logger's folder")
    if logger and logger.save_dir:  # All its runs share that, so do as `ModelCheckpoint` does.
        store = local_path(logger.save_dir, "The logger's folder")
        return store.joinpath(*(str(part) for part in (logger.name, logger.version) if part))
    return local_path(root or trainer.default_root_dir, "default_root_dir")


def claim_folder(trainer: Trainer, run: RunRecord) -> None:
    """Give the run the base folder or, if another run is there, a `version_<n>` in it."""
    if run.folder is not None or not (keeps_files(trainer) or run.config):
        return
    folder = _claim(trainer, base_folder(trainer, run.root)) if trainer.is_global_zero else None
    run.folder = trainer.strategy.broadcast(folder)
    if folder is not None and run.config:
        write_atomically(folder / "config.yaml", run.config)


def _claim(trainer: Trainer, base: Path) -> Path:
    # A logger's version names one run, which goes on where it was.
    resumed = trainer.ckpt_path and Path(trainer.ckpt_path).resolve().parent.parent
    if _numbers_runs(trainer) and resumed == base.resolve():
        return base
    # Lightning's own callback has written this very run's config by now.
    has_config = (base / "config.yaml").exists() and not callbacks_of(trainer, SaveConfigCallback)
    if not has_config and not (base / "result.json").exists():
        with suppress(FileExistsError):
            if trainer.checkpoint_callbacks:
                (base / "checkpoints").mkdir(parents=True)
            return base
    return claim_version(base)


def _numbers_runs(trainer: Trainer) -> bool:
    return isinstance(trainer.logger, TensorBoardLogger | CSVLogger)


def claim_version(parent: Path) -> Path:
    """A new folder `parent/version_<n>`. Creating it claims it, so no two runs share one."""
    numbers = [path.name.removeprefix("version_") for path in parent.glob("version_*")]
    number = max((int(text) for text in numbers if text.isdecimal()), default=-1)
    return _first_new(parent, (f"version_{later}" for later in count(number + 1)))


def claim_new_folder(wanted: Path) -> Path:
    """That folder or, if it exists, the first new one of `wanted.2`, `wanted.3` and so on."""
    numbered = (f"{wanted.name}.{number}" for number in count(2))
    return _first_new(wanted.parent, chain([wanted.name], numbered))


def _first_new(parent: Path, names: Iterator[str]) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    while True:
        folder = parent / next(names)
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
