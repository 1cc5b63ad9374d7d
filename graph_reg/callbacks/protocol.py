"""What callbacks may ask of the module and of the Trainer."""

from collections.abc import Mapping
from typing import Any, Protocol, TypeVar

import torch
from lightning import Callback, Trainer
from torch import Tensor

from graph_reg.data import NodeDataModule
from graph_reg.graph import Batch, EvaluationBatch
from graph_reg.insight.fitted import FittedModel, NetworkSource
from graph_reg.metrics.calibration import TemperatureScaling

C = TypeVar("C", bound=Callback)


class Module(NetworkSource, Protocol):
    """The part of `Method` that callbacks see. Its members are described there."""

    seed: int
    global_seed: int | None
    monitor: str
    regularized_from: int
    kept_from: int
    findings: dict[str, Any]
    predicts: Any
    recorded: dict[str, list[Tensor]]
    optimization: dict[str, Any]

    @property
    def device(self) -> torch.device: ...
    @property
    def hparams(self) -> Any: ...
    @property
    def settings(self) -> dict[str, Any]: ...
    def state_dict(self) -> dict[str, Any]: ...
    def load_state_dict(self, state_dict: Mapping[str, Any]) -> Any: ...
    def record(self, values: Mapping[str, Tensor | float]) -> None: ...
    def try_out(self, batch: Batch) -> None: ...
    def after_training(self, batch: Batch) -> None: ...
    def own_attributes(self) -> dict[str, Any]: ...
    def fitted_on(self, data: NodeDataModule) -> FittedModel: ...
    def evaluate(
        self, batch: EvaluationBatch, nodes: Tensor | None = None, embed: bool = False
    ) -> Tensor: ...
    def validation_scores(
        self, batch: EvaluationBatch, each_class: bool = False
    ) -> tuple[dict[str, Tensor], TemperatureScaling]: ...


def data_of(trainer: Trainer) -> NodeDataModule:
    return trainer.datamodule  # type: ignore[attr-defined]


def callbacks_of(trainer: Trainer, kind: type[C]) -> list[C]:
    return [each for each in trainer.callbacks if isinstance(each, kind)]  # type: ignore[attr-defined]


def is_trial(trainer: Trainer) -> bool:
    """Whether it is a `fast_dev_run`, which leaves nothing behind."""
    return bool(trainer.fast_dev_run)  # type: ignore[attr-defined]
