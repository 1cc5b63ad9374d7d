"""Jobs in worker processes, which pay for imports and data loading once, not for each job."""

from concurrent.futures.process import BrokenProcessPool
from typing import Any

import joblib
from tqdm.auto import tqdm

from graph_reg.errors import GraphRegError


def run_jobs(jobs: list[Any], workers: int, title: str, unit: str, done: int = 0) -> list[Any]:
    """The results of `joblib.delayed` calls, with a bar that also counts `done` earlier ones."""
    parallel = joblib.Parallel(max(1, min(workers, len(jobs))), return_as="generator", batch_size=1)
    try:
        return list(
            tqdm(parallel(jobs), title, done + len(jobs), initial=done, unit=unit, smoothing=0.05)
        )
    except BrokenProcessPool as error:
        raise GraphRegError(
            "A worker process died, perhaps for lack of memory; run the command again, with fewer "
            "--workers."
        ) from error
