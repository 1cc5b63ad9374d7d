"""How callbacks find the method, the data and one another."""

from typing import TYPE_CHECKING, TypeVar, cast

from lightning import Callback, Trainer

from graph_reg.data import NodeDataModule

if TYPE_CHECKING:
    from graph_reg.harness.method import Method

C = TypeVar("C", bound=Callback)


def method_of(trainer: Trainer) -> "Method":
    return cast("Method", trainer.lightning_module)


def data_of(trainer: Trainer) -> NodeDataModule:
    return trainer.datamodule  # type: ignore[attr-defined]


def callbacks_of(trainer: Trainer, kind: type[C]) -> list[C]:
    return [each for each in trainer.callbacks if isinstance(each, kind)]  # type: ignore[attr-defined]


def callback_of(trainer: Trainer, kind: type[C]) -> C:
    """The trainer's callback of a kind that every run has."""
    return callbacks_of(trainer, kind)[0]
