"""The callback that keeps a run's record. Each step of a run is here, in its order."""

import copy
import math
import signal
import time
import warnings
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import StochasticWeightAveraging
from lightning.pytorch.utilities.exceptions import SIGTERMException
from torch import Tensor

from graph_reg.backbones.base import evaluating
from graph_reg.callbacks import results, resumption, slurm
from graph_reg.callbacks.folder import claim_folder, folder_of
from graph_reg.callbacks.own_state import OwnState, restore
from graph_reg.callbacks.protocol import Module, callbacks_of, data_of
from graph_reg.callbacks.record import RunRecord
from graph_reg.core.devices import hide_cuda, show_cuda
from graph_reg.core.errors import GraphRegError, NonFiniteLoss
from graph_reg.core.seeding import derive_seed, seed_generators
from graph_reg.data import NodeDataModule
from graph_reg.graph import Labels
from graph_reg.metrics.calibration import TemperatureScaling

SIGTERM_STATUS = 128 + signal.SIGTERM
_STOCK_LOG_INTERVAL = 50
_USED = (
    "This Trainer has fitted another model or other data, and keeps that run's epoch count and "
    "its best epoch; create a new Trainer for each run."
)


class RunKeeper(Callback):
    """Seeds each epoch, keeps the best one, logs, resumes, and writes the result.

    It is one callback because its steps depend on one another, and because Lightning takes time
    for every hook of every callback, even for those that do nothing.
    """

    def __init__(self, record: RunRecord | None = None) -> None:
        self.record = record or RunRecord()
        self._fitted: tuple[Module, NodeDataModule] | None = None
        self._new_settings: list[dict[str, float]] = []
        self._warning_filters: list[Any] = []
        self._hides_cuda = False
        self._unlogged: list[int] = []
        self._logged_at = -math.inf
        self._timed_at = 0.0
        self._own_state: OwnState | None = None
        self._stored_own_state: dict[str, Any] | None = None

    def setup(self, trainer: Trainer, module: Module, stage: str) -> None:
        for callback in callbacks_of(trainer, Callback):
            self.record.adopt(callback)
        is_used = trainer.current_epoch or trainer.global_step
        if stage == "fit" and is_used and not self._has_fitted(data_of(trainer)):
            raise GraphRegError(_USED)

    def state_dict(self) -> dict[str, Any]:
        own = self._stored_own_state or (self._own_state and self._own_state.state())
        return self.record.state() | {"own_state": own}

    def on_load_checkpoint(
        self, trainer: Trainer, module: Module, checkpoint: dict[str, Any]
    ) -> None:
        # Not in load_state_dict, or testing some earlier epoch would rewrite the run's best.
        if trainer.state.fn != "fit":
            return
        run, changed = self.record, resumption.changed_settings(module, checkpoint)
        run.resumed = {"from": str(trainer.ckpt_path), "earlier_settings": changed}
        run.load_state(checkpoint["callbacks"][STATE_KEY])
        self._stored_own_state = checkpoint["callbacks"][STATE_KEY].get("own_state")
        if run.best.epoch is None:
            run.best.weights = checkpoint["state_dict"]
        self._unlogged = list(run.history.epochs)

    def on_fit_start(self, trainer: Trainer, module: Module) -> None:
        run = self.record
        # Only now is it known whether the module has loaded a checkpoint of this Trainer's run.
        if self._fitted and self._fitted[0] is not module:
            loaded_from = Path(trainer.ckpt_path or "/").resolve().parents
            if folder_of(trainer, run).resolve() not in loaded_from:
                raise GraphRegError(_USED)
        if self._own_state is None or trainer.ckpt_path:
            self._own_state = OwnState(module)
        module.try_out(next(iter(data_of(trainer).train_dataloader())).to(module.batch_device))
        if trainer.ckpt_path:
            self._new_settings = resumption.optimizer_settings(trainer, run.resumed)
            if run.best.epoch is not None:
                with run.best.in_place(module):
                    resumption.check_scores(_validate(trainer, module), run.best.scores)
        claim_folder(trainer, run)
        self._hide_false_warnings(trainer)
        self._hides_cuda = module.device.type == "cpu" and hide_cuda()

    def on_train_start(self, trainer: Trainer, module: Module) -> None:
        run, self._fitted = self.record, (module, data_of(trainer))
        if run.as_trained and run.as_trained.weights is not run.best.weights:
            vars(run.best).update(vars(run.as_trained))  # It goes on from before `after_training`.
            run.best.give_to(module)
        run.as_trained = None
        resumption.update_optimizers(trainer, self._new_settings)
        self._new_settings = []
        if run.best.epoch is None:  # An earlier one would not suit the coming weights.
            module.calibration = TemperatureScaling()
        results.log_settings(trainer, module)
        self._timed_at = time.perf_counter()
        # A run that is resumed in the midst of an epoch does not start that epoch again.
        _seed_epoch(trainer, module)

    def on_train_epoch_start(self, trainer: Trainer, module: Module) -> None:
        self._restore_own_state(module)
        _seed_epoch(trainer, module)

    def on_train_batch_start(self, trainer: Trainer, module: Module, *_: Any) -> None:
        self._restore_own_state(module)

    def on_validation_batch_end(
        self, trainer: Trainer, module: Module, outputs: Any, *_: Any
    ) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking and outputs is not None:
            best, scores = self.record.best, _floats(outputs)
            # Until an epoch may be chosen, the latest stands in.
            if (best.epoch or 0) < module.kept_from or best.is_beaten_by(scores, module.monitor):
                best.keep(module, trainer.current_epoch, scores)

    def on_train_epoch_end(self, trainer: Trainer, module: Module) -> None:
        history, epoch, recorded = self.record.history, trainer.current_epoch, module.recorded
        values = {name: sum(map(float, steps)) / len(steps) for name, steps in recorded.items()}
        recorded.clear()
        for name, value in values.items():
            if "loss" in name and not math.isfinite(value):
                raise NonFiniteLoss(
                    f"{name} is {value} in epoch {epoch}; lower lr or that term's weight, "
                    "and leave the data's scaling at auto."
                )
        history.epochs[epoch] = values
        self._unlogged.append(epoch)
        if time.monotonic() - self._logged_at >= history.every_seconds:
            self._log_epochs(trainer)
        self._count_time()

    def on_train_end(self, trainer: Trainer, module: Module) -> None:
        """All that needs the device, from which Lightning takes the module before `fit` ends."""
        best = self.record.best
        if best.epoch is None:
            best.keep(module, None, {})
        elif _has_averaged(trainer):
            scores = _validate(trainer, module)
            best.keep(module, trainer.current_epoch - 1, scores)
        self._finish(trainer, module)
        self._count_time()

    def on_fit_end(self, trainer: Trainer, module: Module) -> None:
        self._fitted = module, data_of(trainer)
        self._undo_global_changes()
        self._log_epochs(trainer)
        if self.record.as_trained is None:  # It was resumed after its last epoch.
            self._restore_own_state(module)
            self._finish(trainer, module)
        self.record.best.give_to(module)
        results.finish_fit(trainer, module, self.record)

    def on_test_end(self, trainer: Trainer, module: Module) -> None:
        run = self.record
        if run.result and run.best.is_in(module) and self._has_fitted(data_of(trainer)):
            results.add_test(trainer, run)

    def on_exception(self, trainer: Trainer, module: Module, exception: BaseException) -> None:
        self._undo_global_changes()
        self._log_epochs(trainer)
        if isinstance(exception, SIGTERMException):
            exception.code = SIGTERM_STATUS

    def teardown(self, trainer: Trainer, module: Module, stage: str) -> None:
        if trainer.received_sigterm:  # Lightning acts on it only between training steps.
            raise SIGTERMException
        if stage == "fit":
            slurm.retire_checkpoints(trainer, folder_of(trainer, self.record))

    def _restore_own_state(self, module: Module) -> None:
        """As late as can be, so that the module's hooks at the start of a fit cannot reset it."""
        if self._stored_own_state is not None:
            restore(module, self._stored_own_state, self.record.resumed["earlier_settings"])
            self._stored_own_state = None

    def _finish(self, trainer: Trainer, module: Module) -> None:
        """Let the method have its last word on the best weights, and score what then predicts."""
        run, best, data = self.record, self.record.best, data_of(trainer)
        with best.in_place(module):
            if best.epoch is not None:
                best.scores = _validate(trainer, module) | best.scores  # Now of each class too.
            run.as_trained = copy.copy(best)
            _act_after_training(trainer, module)
            if not best.is_in(module):
                scores = {} if best.epoch is None else _validate(trainer, module)
                best.keep(module, best.epoch, scores)
            if results.needs_model(trainer, module, run):
                run.model, run.advice = module.fitted_on(data), None

    def _has_fitted(self, data: NodeDataModule) -> bool:
        return self._fitted is not None and self._fitted[1].equals(data)

    def _log_epochs(self, trainer: Trainer) -> None:
        epochs = self.record.history.epochs
        results.log_scalars(trainer, {epoch: epochs[epoch] for epoch in self._unlogged})
        self._unlogged, self._logged_at = [], time.monotonic()

    def _count_time(self) -> None:
        now = time.perf_counter()
        self.record.seconds += now - self._timed_at
        self._timed_at = now

    def _hide_false_warnings(self, trainer: Trainer) -> None:
        before = list(warnings.filters)
        if len(data_of(trainer).val_labels) == 0:  # Lightning doubts that this is meant.
            warnings.filterwarnings("ignore", "Total length of `list` across ranks is zero")
        if trainer.log_every_n_steps == _STOCK_LOG_INTERVAL:  # type: ignore[attr-defined]
            # It says that epochs will not be logged, and they are at any interval.
            warnings.filterwarnings("ignore", "The number of training batches .* logging interval")
        self._warning_filters += [each for each in warnings.filters if each not in before]

    def _undo_global_changes(self) -> None:
        if self._hides_cuda:
            show_cuda()
        self._hides_cuda = False
        # Not by catch_warnings, which would also undo the filters that the user has set since.
        ours, self._warning_filters = self._warning_filters, []
        warnings.filters[:] = [each for each in warnings.filters if each not in ours]  # type: ignore[index]


STATE_KEY = RunKeeper.__qualname__


def run_of(trainer: Trainer) -> RunRecord:
    """The record of a Trainer that has been given one of our methods."""
    return callbacks_of(trainer, RunKeeper)[0].record


def run_folder(trainer: Trainer) -> Path:
    """The folder of the run's checkpoints, result and pictures.

    Example:
        >>> trainer = Trainer(max_epochs=3, enable_progress_bar=False, enable_model_summary=False)
        >>> trainer.fit(Supervised(), data)
        >>> (run_folder(trainer) / "result.json").exists()
        True
    """
    return folder_of(trainer, run_of(trainer))


def _seed_epoch(trainer: Trainer, module: Module) -> None:
    """So that resuming is exact, without any generator's state in the checkpoint."""
    seed = derive_seed(module.seed, trainer.current_epoch)
    seed_generators((seed + trainer.global_rank) % 2**32, module.device)


def _act_after_training(trainer: Trainer, module: Module) -> None:
    """Call that hook, and refuse what it leaves outside the module's weights."""
    data = data_of(trainer)
    names, attributes = module.state_dict().keys(), module.own_attributes()
    batch = data.training_batch()
    _seed_epoch(trainer, module)
    with evaluating(trainer.lightning_module):
        module.after_training(batch if data.batch_size else batch.to(module.batch_device))
    new = [name for name in module.state_dict() if name not in names] + [
        name
        for name, value in module.own_attributes().items()
        if isinstance(value, Tensor | Labels) and value is not attributes.get(name)
    ]
    if new:
        raise GraphRegError(
            f"after_training sets {new[0]}, which a checkpoint would lack; create it in "
            "build_layers, as a layer or an nn.Buffer, which may be empty at first."
        )


def _has_averaged(trainer: Trainer) -> bool:
    """Whether `StochasticWeightAveraging` has given the module its average."""
    return any(
        trainer.current_epoch > averaging.swa_end or trainer.max_epochs == -1
        for averaging in callbacks_of(trainer, StochasticWeightAveraging)
    )


def _validate(trainer: Trainer, module: Module) -> dict[str, float]:
    """Calibrate the module's present weights, and return all their scores."""
    batch = data_of(trainer).evaluation_batch("val").to(module.batch_device)
    with torch.no_grad(), evaluating(trainer.lightning_module):
        scores, module.calibration = module.validation_scores(batch, each_class=True)
    return _floats(scores)


def _floats(scores: dict[str, Tensor]) -> dict[str, float]:
    return {name: float(value) for name, value in scores.items()}
