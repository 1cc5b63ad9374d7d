"""The record of a run: its best epoch, its history, its result and its folder.

`BestEpoch`, `History` and `RunResult` are callbacks only so that a Trainer takes them. One that it
is given becomes that part of the record, for the user to set up or to read.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from lightning import Callback
from torch import Tensor

from graph_reg.callbacks.protocol import Module
from graph_reg.insight.fitted import FittedModel
from graph_reg.insight.report import Advice
from graph_reg.metrics.calibration import TemperatureScaling


class BestEpoch(Callback):
    """The `epoch` that is kept, and its `scores`. The module gets its `weights` when `fit` ends.

    The module's `monitor` decides; ties go to the lower validation loss, then the earlier epoch.
    If `StochasticWeightAveraging` has run to its end, its average is kept instead. Without
    validation, `epoch` stays None and the last weights are kept.

    Example:
        >>> trainer = Trainer(callbacks=[BestEpoch()])
    """

    def __init__(self) -> None:
        self.epoch: int | None = None
        self.scores: dict[str, float] = {}
        self.weights: dict[str, Tensor] | None = None
        self.calibration = TemperatureScaling()

    def is_beaten_by(self, scores: dict[str, float], monitor: str) -> bool:
        def rank(values: dict[str, float]) -> tuple[float, float]:
            return 0.0 if monitor == "val/loss" else values[monitor], -values["val/loss"]

        return self.epoch is None or rank(scores) > rank(self.scores)

    def keep(self, module: Module, epoch: int | None, scores: dict[str, float]) -> None:
        """Take the module as it is now for the best."""
        self.epoch, self.scores = epoch, scores
        self.weights, self.calibration = _copy_of_weights(module), module.calibration

    def give_to(self, module: Module) -> None:
        if self.weights is not None:
            module.load_state_dict(self.weights)
            module.calibration = self.calibration

    @contextmanager
    def in_place(self, module: Module) -> Iterator[None]:
        """Give the module the best weights and their calibration for a while."""
        weights, calibration = _copy_of_weights(module), module.calibration
        try:
            self.give_to(module)
            yield
        finally:
            module.load_state_dict(weights)
            module.calibration = calibration

    def is_in(self, module: Module) -> bool:
        """Whether the module has the best weights."""
        own = module.state_dict()
        return all(
            name in own and own[name].cpu().equal(weight.cpu())
            for name, weight in (self.weights or {}).items()
        )


def _copy_of_weights(module: Module) -> dict[str, Tensor]:
    return {name: value.clone() for name, value in module.state_dict().items()}


class History(Callback):
    """What the module has recorded in each of the `epochs`.

    Writing every epoch would cost as much as training a small graph, so the loggers get the values
    in bursts. A resumed run's log starts with the epochs before the break.

    Args:
        every_seconds: The time between bursts.

    Example:
        >>> trainer = Trainer(callbacks=[History(every_seconds=10)])
    """

    def __init__(self, every_seconds: float = 2.0) -> None:
        self.every_seconds = every_seconds
        self.epochs: dict[int, dict[str, float]] = {}

    def curve(self, name: str) -> dict[int, float]:
        """A value by epoch."""
        return {epoch: values[name] for epoch, values in self.epochs.items() if name in values}


class RunResult(Callback):
    """Holds in `result` what `result.json` does, even if the Trainer writes no file.

    `fit` gives the best epoch's validation scores, and a `test` after it adds the test scores.

    Example:
        >>> trainer = Trainer(callbacks=[RunResult()])
    """

    def __init__(self) -> None:
        self.result: dict[str, Any] = {}


@dataclass(eq=False)
class RunRecord:
    """All that is known of one Trainer's run.

    Args:
        root: Where its folder goes, if not in the Trainer's `default_root_dir`.
        config: Its settings, to be kept as `config.yaml`.
        may_compare: Whether a fit on the user's own graph is compared with simple baselines.
        folder: Its folder, once that is claimed.
        as_trained: Once the run has ended, its best epoch as it was before `after_training`.
        resumed: The checkpoint that it goes on from, and the settings that have changed since.
        seconds: How long it has trained.
        model: Its best epoch on its data, if it is compared or has tables to write.
        advice: The parts of its report that a test does not change.
    """

    root: str | None = None
    config: str | None = None
    may_compare: bool = True
    folder: Path | None = None
    best: BestEpoch = field(default_factory=BestEpoch)
    as_trained: BestEpoch | None = None
    history: History = field(default_factory=History)
    result: dict[str, Any] = field(default_factory=dict)
    resumed: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0.0
    model: FittedModel | None = None
    advice: Advice | None = None

    def adopt(self, callback: Callback) -> None:
        """Make the user's callback a part of this record, if it is of such a kind."""
        if isinstance(callback, BestEpoch):
            self.best = callback
        elif isinstance(callback, History):
            self.history = callback
        elif isinstance(callback, RunResult):
            callback.result = self.result

    def kept_epoch(self, epochs: int) -> int:
        """The best one or, without validation, the last of so many."""
        return epochs - 1 if self.best.epoch is None else self.best.epoch

    def state(self) -> dict[str, Any]:
        """What a resumed run takes over, as tensors and plain values."""
        best, history = self.as_trained or self.best, self.history
        names = sorted({name for values in history.epochs.values() for name in values})
        return {
            "epoch": best.epoch,
            "scores": best.scores,
            "weights": best.weights,
            "calibration": best.calibration.values,
            # As tensors, which save and load far faster than thousands of floats.
            "curves": {
                name: torch.tensor(list(history.curve(name).items()), dtype=torch.float64)
                for name in names
            },
            "seconds": self.seconds,
        }

    def load_state(self, state: dict[str, Any]) -> None:
        best, self.seconds, self.as_trained = self.best, state["seconds"], None
        best.epoch, best.scores, best.weights = state["epoch"], state["scores"], state["weights"]
        best.calibration = TemperatureScaling.from_values(state["calibration"])
        epochs: defaultdict[int, dict[str, float]] = defaultdict(dict)
        for name, curve in state["curves"].items():
            for epoch, value in curve.tolist():
                epochs[int(epoch)][name] = value
        self.history.epochs = dict(sorted(epochs.items()))
