"""Runs in worker processes, which pay for imports and data loading once, not for each run."""

import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import joblib
from filelock import FileLock, Timeout
from lightning.pytorch.accelerators import CUDAAccelerator
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from tqdm.auto import tqdm

from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.core.import_paths import import_quickly
from graph_reg.experiments.run import Run
from graph_reg.methods.training import accelerator_of

T = TypeVar("T")


def gpus_of(run: Run) -> list[int]:
    """The GPUs among which a run's repeats are shared out; by default all that there are."""
    devices = run.trainer.get("devices", "auto")
    if accelerator_of(run.trainer) == "cuda":
        try:
            return CUDAAccelerator.parse_devices(-1 if devices == "auto" else devices) or []
        except MisconfigurationException as error:
            raise GraphRegError(f"Bad trainer setting: {error}") from error
    if str(devices) not in ("auto", "1"):
        raise GraphRegError(
            f"trainer.devices is {devices}, but these runs use no GPU; remove it, and set the "
            "number of processes with --workers."
        )
    return []


def worker_count(workers: int | None, runs: Sequence[Run], on_cpu: int) -> int:
    """`workers` if it is given; otherwise one for each GPU or, without any, `on_cpu`."""
    gpus = max((len(gpus_of(run)) for run in runs), default=0)
    return check_range("workers", gpus or on_cpu if workers is None else workers, 1)


def on_worker(run: Run, worker: int) -> Run:
    """The run on one device: that worker's."""
    gpus = gpus_of(run)
    devices = [gpus[worker % len(gpus)]] if gpus else 1
    return replace(run, trainer=run.trainer | {"devices": devices})


def on_one_kind(run: Run) -> Run:
    """With `auto` decided, so that no worker stores a result of another device under its key."""
    return replace(run, trainer=run.trainer | {"accelerator": accelerator_of(run.trainer)})


def run_jobs(
    jobs: Sequence[Callable[[int], T]], workers: int, title: str, unit: str, done: int = 0
) -> list[T]:
    """Call each job with its worker's number, under a bar that also counts `done` earlier ones."""
    parallel = joblib.Parallel(
        max(1, min(workers, len(jobs))),
        return_as="generator",
        batch_size=1,
        initializer=import_quickly,
        initargs=("graph_reg.experiments",),
    )
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as locks:
            results = parallel(joblib.delayed(_as_worker)(job, locks) for job in jobs)
            total = done + len(jobs)
            return list(tqdm(results, title, total, initial=done, unit=unit, smoothing=0.05))
    except BrokenProcessPool as error:
        raise GraphRegError(
            "A worker process died, perhaps for lack of memory; run the command again, with fewer "
            "--workers."
        ) from error


def _as_worker(job: Callable[[int], T], locks: str) -> T:
    """joblib does not number its workers, so each job takes the lowest number that is free."""
    worker = 0
    while True:
        with suppress(Timeout), FileLock(Path(locks, str(worker)), blocking=False):
            return job(worker)
        worker += 1
