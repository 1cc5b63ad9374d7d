"""Runs under SLURM, where Lightning loads any `hpc_ckpt_*.ckpt` in the root without being asked."""

import hashlib
import os
import shutil
from pathlib import Path
from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment, SLURMEnvironment

from graph_reg.core.checkpoint import KEY, read_checkpoint
from graph_reg.core.errors import GraphRegError
from graph_reg.core.files import local_path
from graph_reg.core.settings import plain_settings


def _job() -> str | None:
    """The id of the job, which a requeue keeps. Unlike `detect`, this warns of nothing."""
    in_job = "SLURM_NTASKS" in os.environ and SLURMEnvironment.detect()
    return os.environ.get("SLURM_JOB_ID", "job") if in_job else None


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def trainer_settings(settings: dict[str, Any], identity: str) -> dict[str, Any]:
    """What a Trainer of ours needs in a job, besides its `settings`."""
    if _job() is None:
        return {}
    # Only the same run of the same job finds what is saved here for a requeue.
    root = local_path(settings.get("default_root_dir") or ".", "default_root_dir")
    changes: dict[str, Any] = {
        "default_root_dir": root / "requeue" / f"{_job()}-{_short_hash(identity)}"
    }
    # Lightning refuses --ntasks, which to a run of one process only means so many cores.
    is_alone = settings.get("num_nodes", 1) == 1 and str(settings["devices"]) in ("1", "[0]")
    has_tasks = os.environ["SLURM_NTASKS"] != "1" and "SLURM_NTASKS_PER_NODE" not in os.environ
    if is_alone and has_tasks and not settings.get("plugins"):
        changes["plugins"] = [LightningEnvironment()]
    return changes


def run_identity(method: LightningModule) -> str | None:
    """What a requeued job has in common with its first attempt, and with no other run."""
    given = sorted(plain_settings(method.hparams_initial).items())
    run = (type(method).__name__, given, os.environ.get("PL_GLOBAL_SEED"))
    return _job() and f"{_job()}-{_short_hash(repr(run))}"


def check_requeue(trainer: Trainer, header: dict[str, Any]) -> None:
    """Refuse a requeue checkpoint, unless it resumes the very run that wrote it."""
    path = Path(trainer.ckpt_path or "")
    if _job() is None or path.resolve() not in _requeue_checkpoints(trainer):
        return
    if trainer.state.fn != "fit" or header.get("slurm_run") != run_identity(
        trainer.lightning_module
    ):
        raise GraphRegError(
            f"Under SLURM, Lightning loads {path}, which is not this run's to continue; move it "
            "away, and give each run a default_root_dir of its own."
        )


def retire_checkpoints(trainer: Trainer, run_folder: Path) -> None:
    """Move a finished run's requeue checkpoints to where the next stage will not load them."""
    if _job() is None:
        return
    paths = _requeue_checkpoints(trainer) if trainer.is_global_zero else []
    for path in paths:
        header = read_checkpoint(path).get(KEY, {})
        if header.get("slurm_run") == run_identity(trainer.lightning_module):
            folder = run_folder / "checkpoints"
            folder.mkdir(parents=True, exist_ok=True)
            shutil.move(path, folder / path.name)
    trainer.strategy.barrier()


def _requeue_checkpoints(trainer: Trainer) -> list[Path]:
    return list(Path(trainer.default_root_dir).resolve().glob("hpc_ckpt_*.ckpt"))
