"""One training run, described completely."""

import copy
import hashlib
import inspect
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import joblib
import networkx as nx
import pandas as pd
import torch
from lightning import Trainer, seed_everything
from torch_geometric.data import Data, Dataset

from graph_reg import data, methods
from graph_reg.callbacks import RunResult
from graph_reg.callbacks.lookup import callback_of
from graph_reg.data import GraphDataModule, NodeDataModule, TableDataModule
from graph_reg.experiments.config import Settings, flatten, section_of
from graph_reg.methods import NASA, NodeClassifier
from graph_reg.methods.trainer_checks import check_batches
from graph_reg.naming import find_class, import_path
from graph_reg.quiet import quiet_libraries
from graph_reg.settings import DEFAULT_EPOCHS, parser_of

# The last release that changed what a run computes. Stored results and studies hold until the next.
RESULTS_RELEASE = "0.1.0"
# A run among many keeps no folder of its own and shows nothing.
_BARE_TRAINER = {
    "logger": False,
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "num_sanity_val_steps": 0,
    "devices": 1,
}
_GRAPH_OBJECTS = (Data, Dataset, pd.DataFrame, nx.Graph)
_LIBRARIES = ("graph_reg", "lightning", "torch", "torch_geometric", "builtins", "abc")


def model_class(settings: Settings) -> type[NodeClassifier]:
    return find_class(settings.get("model", NASA), NodeClassifier, vars(methods))


def _arguments(cls: type, given: dict[str, Any]) -> dict[str, Any]:
    """All arguments of `cls`, defaults included, converted and checked as `fit` would."""
    objects = {name: value for name, value in given.items() if isinstance(value, _GRAPH_OBJECTS)}
    # The parser would copy these; it gets a stand-in where the argument is required.
    plain = {name: value for name, value in given.items() if name not in objects}
    plain |= {"nodes": "."} if "nodes" in objects else {}
    parser = parser_of(cls)
    return parser.instantiate(parser.parse_object(plain)).as_dict() | objects


@dataclass(frozen=True)
class Run:
    """A method, its data, its trainer and its seed, with every default written out."""

    model_class: type[NodeClassifier]
    model: dict[str, Any]
    data_class: type[NodeDataModule]
    data: dict[str, Any]
    trainer: dict[str, Any]
    seed: int = 0

    @classmethod
    def from_settings(cls, settings: Settings) -> "Run":
        """Resolve settings, refusing bad ones before anything trains."""
        method = model_class(settings)
        usual_data = TableDataModule if "data.nodes" in settings else GraphDataModule
        data_class = find_class(settings.get("data", usual_data), NodeDataModule, vars(data))
        trainer = {"max_epochs": DEFAULT_EPOCHS, **section_of(settings, "trainer")}
        parsed_trainer = _arguments(Trainer, trainer)
        run = cls(
            method,
            _arguments(method, section_of(settings, "model")),
            data_class,
            _arguments(data_class, section_of(settings, "data")),
            {name: parsed_trainer[name] for name in trainer.keys() - _BARE_TRAINER.keys()},
        )
        method(**run.model)
        check_batches(method, run.data.get("batch_size"))
        return run

    @property
    def settings(self) -> Settings:
        """All settings, each as the type that its class takes."""
        sections = {"model": self.model, "data": self.data, "trainer": self.trainer}
        return flatten(sections) | {"model": self.model_class, "data": self.data_class}

    def repeat(self, split_seed: int, seed: int) -> "Run":
        """The same run on another split, with another seed."""
        return replace(self, data=self.data | {"split_seed": split_seed}, seed=seed)

    def load_data(self) -> NodeDataModule:
        module = self.data_class(**self.data)
        module.setup()
        return module

    def key(self, data_digest: str) -> str:
        """A hash of all that decides the result: settings, data, release and the user's code."""
        identity = {
            "release": RESULTS_RELEASE,
            "class": import_path(self.model_class),
            "code": _user_code(self.model_class, self.model.get("backbone")),
            "model": self.model,
            "data": data_digest,
            "trainer": self.trainer,
            "seed": self.seed,
        }
        text = json.dumps(identity, sort_keys=True, default=_describe)
        return hashlib.sha256(text.encode()).hexdigest()[:24]

    def fit(self) -> tuple[Trainer, NodeClassifier, NodeDataModule]:
        """Train. Call this within `isolated`."""
        seed_everything(self.seed, verbose=False)
        model, module = self.model_class(**copy.deepcopy(self.model)), self.load_data()
        trainer = Trainer(**_BARE_TRAINER, **copy.deepcopy(self.trainer))  # type: ignore[arg-type]
        trainer.fit(model, module)
        return trainer, model, module

    def execute(self, *, test: bool) -> dict[str, Any]:
        """Train, and return what result.json would hold. Test labels are read only on request."""
        with isolated():
            trainer, model, module = self.fit()
            if test:
                trainer.test(model, module, verbose=False)
        return callback_of(trainer, RunResult).result


@contextmanager
def isolated() -> Iterator[None]:
    """Quiet, and on one thread, so that a result does not depend on the number of workers."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with quiet_libraries():
            yield
    finally:
        torch.set_num_threads(threads)


def _user_code(method: type, backbone: Any) -> list[str]:
    """The source of the files that define a user's own method and backbone."""
    if isinstance(backbone, str) and "." in backbone:
        backbone = find_class(backbone, torch.nn.Module, {})
    classes = [*method.__mro__, *getattr(backbone, "__mro__", ())]
    sources = []
    for cls in classes:
        if cls.__module__.partition(".")[0] in _LIBRARIES:
            continue
        file = getattr(inspect.getmodule(cls), "__file__", None)
        if file is not None and Path(file).is_file():
            sources.append(Path(file).read_bytes().hex())
        else:  # Defined in a notebook, which has no file.
            codes = [item.__code__ for item in vars(cls).values() if inspect.isfunction(item)]
            sources += [repr((code.co_code, code.co_consts, code.co_names)) for code in codes]
    return sources


def _describe(value: Any) -> Any:
    """An object among the settings, by its content."""
    return import_path(value) if isinstance(value, type) else joblib.hash(value)
