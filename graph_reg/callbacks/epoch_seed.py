"""Exact resumption without saving any generator's state."""

from typing import Any

from lightning import Callback, Trainer

from graph_reg.seeding import derive_seed, seed_generators


class EpochSeed(Callback):
    """Makes each epoch's random numbers a function of the run's seed, the epoch and the rank."""

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        seed = derive_seed(module.seed, trainer.current_epoch)
        seed_generators((seed + trainer.global_rank) % 2**32, module.device)
