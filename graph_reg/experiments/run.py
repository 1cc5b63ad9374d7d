"""One training run, described completely. Every command makes its objects from one of these."""

import copy
import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import joblib
import networkx as nx
import pandas as pd
import torch
from jsonargparse import Namespace
from lightning import Trainer, seed_everything
from lightning.pytorch.cli import ReduceLROnPlateau
from threadpoolctl import threadpool_limits
from torch_geometric.data import Data, Dataset

from graph_reg import methods
from graph_reg.backbones.predictor import Predictor
from graph_reg.callbacks.keeper import run_of
from graph_reg.core.arguments import built, parsed
from graph_reg.core.errors import GraphRegError
from graph_reg.core.import_paths import find_class, import_path
from graph_reg.core.seeding import own_randomness
from graph_reg.core.settings import Settings, flatten, section_of
from graph_reg.data import GraphDataModule, NodeDataModule, Split, TableDataModule
from graph_reg.experiments.user_code import user_code
from graph_reg.methods import NASA, Method
from graph_reg.methods.base import use_optimization
from graph_reg.methods.checks import check_protocol
from graph_reg.methods.training import (
    SILENT,
    TRAINER_DEFAULTS,
    accelerator_of,
    quiet_libraries,
    train,
)
from graph_reg.tables.options import as_list

# The Trainer's settings that change where a run happens and what it shows, but not its result.
_INCIDENTAL = (SILENT | TRAINER_DEFAULTS).keys() - {"max_epochs"}
# Settings that came after a `results_release`, each with the value that leaves a run as it was.
_ADDED = {"class_shares": None, "fallback": True}
_GRAPH_OBJECTS = (Data, Dataset, pd.DataFrame, nx.Graph)
_OPTIMIZATION = {
    "optimizer": (torch.optim.Optimizer, vars(torch.optim)),
    "lr_scheduler": (
        torch.optim.lr_scheduler.LRScheduler,
        vars(torch.optim.lr_scheduler) | {"ReduceLROnPlateau": ReduceLROnPlateau},
    ),
}


def model_class(settings: Settings) -> type[Method]:
    return find_class(settings.get("model", NASA), Method, vars(methods))


def data_class(settings: Settings) -> type[NodeDataModule]:
    ours = {kind.__name__: kind for kind in (GraphDataModule, TableDataModule)}
    usual = TableDataModule if "data.nodes" in settings else GraphDataModule
    return find_class(settings.get("data", usual), NodeDataModule, ours)


def _parsed(cls: type, given: dict[str, Any]) -> Namespace:
    objects = {
        name: value
        for name, value in given.items()
        if any(isinstance(each, _GRAPH_OBJECTS) for each in as_list(value))
    }
    # The parser would copy these; it gets a stand-in where the argument is required.
    plain = {name: value for name, value in given.items() if name not in objects}
    plain |= {"nodes": "."} if "nodes" in objects else {}
    return parsed(cls, plain | {"dict_kwargs": (given.get("dict_kwargs") or {}) | objects})


def _optimization(config: Namespace) -> dict[str, Any]:
    """These are built only once the method has its layers."""
    specs = {}
    for name, (base, known) in _OPTIMIZATION.items():
        if (section := config.get(name)) is not None:
            cls: type = find_class(section.class_path, base, known)
            arguments = section.init_args.as_dict() | (section.get("dict_kwargs") or {})
            specs[name] = {"class_path": import_path(cls), "init_args": arguments}
    return specs


@dataclass(frozen=True)
class Run:
    """A method, its data, its trainer and its seed, with every default written out."""

    model_class: type[Method]
    model: dict[str, Any]
    data_class: type[NodeDataModule]
    data: dict[str, Any]
    trainer: dict[str, Any]
    optimization: dict[str, Any]
    seed: int = 0

    @classmethod
    def from_settings(cls, settings: Settings) -> "Run":
        """Check and resolve settings, refusing bad ones before anything trains."""
        trainer = {"max_epochs": TRAINER_DEFAULTS["max_epochs"], **section_of(settings, "trainer")}
        config = Namespace(
            model=_parsed(model_class(settings), section_of(settings, "model")),
            data=_parsed(data_class(settings), section_of(settings, "data")),
            trainer=parsed(Trainer, trainer).init_args,
        )
        for name, (base, known) in _OPTIMIZATION.items():
            given = section_of(settings, name)
            if name in settings:
                kind: type = find_class(settings[name], base, known)
                config[name] = parsed(kind, given, supplied=("params", "optimizer"))
            elif given:
                raise GraphRegError(f"{name}.{next(iter(given))} needs a class; set {name}.")
        run = cls.from_config(config)
        return replace(run, trainer={name: run.trainer[name] for name in trainer})

    @classmethod
    def from_config(cls, config: Namespace) -> "Run":
        """From settings that jsonargparse has checked, for LightningCLI or for `from_settings`."""
        method = model_class({"model": config.model.class_path})
        source = data_class({"data": config.data.class_path})
        run = cls(
            method,
            built(method, config.model),
            source,
            built(source, config.data),
            built(Trainer, Namespace(init_args=config.trainer)),
            _optimization(config),
        )
        with own_randomness():
            module = run.new_method()
        check_protocol(module, run.data.get("batch_size"), run.data.get("inductive", False))
        return run

    @property
    def settings(self) -> Settings:
        """All settings, each as the type that its class takes."""
        sections = {"model": self.model, "data": self.data, "trainer": self.trainer}
        classes = {"model": self.model_class, "data": self.data_class}
        return flatten(sections | self.optimization) | classes

    def repeat(self, split_seed: int, seed: int) -> "Run":
        """The same run on another split, with another seed."""
        return replace(self, data=self.data | {"split_seed": split_seed}, seed=seed)

    def new_method(self) -> Method:
        method = self.model_class(**copy.deepcopy(self.model))
        use_optimization(method, self.optimization)
        return method

    def load_data(self) -> NodeDataModule:
        module = self.data_class(**self.data)
        module.setup("fit")
        return module

    def key(self, data_digest: str) -> str:
        """A hash of all that decides the result: settings, data, device, release and own code."""
        identity = {
            "release": self.model_class.results_release,
            "class": import_path(self.model_class),
            "code": user_code(self._classes()),
            "model": {k: v for k, v in self.model.items() if _ADDED.get(k, ...) is not v},
            "data": data_digest,
            "trainer": {k: v for k, v in self.trainer.items() if k not in _INCIDENTAL},
            "seed": self.seed,
            **self.optimization,
        }
        if (device := accelerator_of(self.trainer)) != "cpu":
            identity["device"] = device
        text = json.dumps(identity, sort_keys=True, default=_describe)
        return hashlib.sha256(text.encode()).hexdigest()[:24]

    def _classes(self) -> Iterator[type]:
        """Those that may be the user's own."""
        yield self.model_class
        named = [spec["class_path"] for spec in self.optimization.values()]
        members = [*as_list(self.model.get("members")), *as_list(self.model.get("extra_members"))]
        named += [next(iter(each)) if isinstance(each, dict) else each for each in members]
        for each in self.model.get("backbone"), *named:
            if isinstance(each, str) and "." in each:
                yield find_class(each, object, {})
            elif isinstance(each, type | torch.nn.Module):
                yield each if isinstance(each, type) else type(each)
        yield from map(type, as_list(self.trainer.get("callbacks")))

    def fit(self, data: NodeDataModule, split: Split | None = None) -> tuple[Method, Predictor]:
        """Train, showing and storing only what the settings ask for. Call it in `isolated`."""
        seed_everything(self.seed, verbose=False)
        method, settings = self.new_method(), copy.deepcopy(self.trainer)
        given = {k: v for k, v in settings.items() if v is not None or k not in _INCIDENTAL}
        return method, train(method, data, split, **given)

    def execute(self, *, test: bool) -> dict[str, Any]:
        """Train, and return what result.json would hold, and the generalization gap by epoch.

        Test labels are read only on request.
        """
        with isolated():
            data = self.load_data()
            method = self.fit(data)[0]
            if test:
                method.trainer.test(method, data, verbose=False)
        record = run_of(method.trainer)
        gaps = [(epoch, round(gap, 4)) for epoch, gap in record.history.curve("gap/loss").items()]
        return record.result | {"gap_by_epoch": gaps}


@contextmanager
def isolated() -> Iterator[None]:
    """Quiet, and on one thread, so that a result does not depend on the number of workers."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with quiet_libraries(), threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(threads)


def _describe(value: Any) -> Any:
    """An object among the settings, by its content."""
    return import_path(value) if isinstance(value, type) else joblib.hash(value)
