"""Exact resumption without saving any generator's state."""

from lightning import Callback, LightningModule, Trainer

from graph_reg.callbacks.lookup import method_of
from graph_reg.core.seeding import derive_seed, seed_generators


class EpochSeed(Callback):
    """Makes each epoch's random numbers a function of the run's seed, the epoch and the rank."""

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        seed = derive_seed(method_of(trainer).seed, trainer.current_epoch)
        seed_generators((seed + trainer.global_rank) % 2**32, module.device)

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        # A run that is resumed in the midst of an epoch does not start that epoch again.
        self.on_train_epoch_start(trainer, module)
