"""Randomness that depends on a run's seed and a position in the run, not on what came before."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

_HOST = torch.device("cpu")


def derive_seed(*path: int) -> int:
    """An unrelated 32-bit seed for each distinct sequence of 32-bit numbers."""
    return int(np.random.SeedSequence(np.array([len(path), *path], np.uint32)).generate_state(1)[0])


def seed_generators(seed: int, device: torch.device) -> None:
    """Seed every global generator that a training step might use."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if device.type == "cpu":
        torch.default_generator.manual_seed(seed)  # Far cheaper than seeding every device type.
    else:
        torch.manual_seed(seed)


@contextmanager
def own_randomness(seed: int | None = None, device: torch.device = _HOST) -> Iterator[None]:
    """Leave the global generators as they were. Of CUDA's, only the `device`'s is touched."""
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            if seed is not None:
                seed_generators(seed, device)
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002
