"""Randomness that depends on a run's seed and a position in the run, not on what came before."""

import random

import numpy as np
import torch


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
