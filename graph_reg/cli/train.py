"""fit, validate, test and predict: one LightningCLI."""

from itertools import groupby
from typing import Any

from jsonargparse import Namespace
from lightning import Callback
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities import rank_zero_only
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from graph_reg.callbacks import EpochProgress, PredictionWriter
from graph_reg.callbacks.folder import claim_version
from graph_reg.callbacks.keeper import RunKeeper
from graph_reg.callbacks.protocol import is_trial
from graph_reg.callbacks.record import RunRecord
from graph_reg.cli import printing
from graph_reg.cli.command_line import CommandLine, Flag
from graph_reg.cli.predict import summary
from graph_reg.core.arguments import SettingsParser, accepted_part
from graph_reg.core.checkpoint import header, read_checkpoint
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.core.files import local_path
from graph_reg.core.import_paths import find_class, public_path
from graph_reg.core.settings import Settings, flatten, nest
from graph_reg.core.terminal import say
from graph_reg.data import NodeDataModule, TableDataModule
from graph_reg.experiments.run import Run, data_class, model_class
from graph_reg.methods import Auto, Method
from graph_reg.methods.training import SILENT, TRAINER_DEFAULTS, new_trainer, quiet_libraries
from graph_reg.tables.splits import default_shares

_say = rank_zero_only(say)


def run(line: CommandLine, description: str) -> None:
    if text := printing.class_help(line):
        say(text)
        return
    with quiet_libraries():
        try:
            getattr(GraphRegCLI(line, description), line.command)()
        except MisconfigurationException as error:
            raise GraphRegError(f"Bad trainer setting: {error}") from error


class _Parser(SettingsParser, LightningArgumentParser):
    pass


class GraphRegCLI(LightningCLI):
    """LightningCLI with a folder for each run, a test after `fit`, and short summaries."""

    model: Method
    datamodule: NodeDataModule

    def __init__(self, line: CommandLine, description: str) -> None:
        self._line = line
        super().__init__(
            Method,
            NodeDataModule,
            subclass_mode_model=True,
            subclass_mode_data=True,
            save_config_callback=None,
            trainer_defaults=TRAINER_DEFAULTS | {"default_root_dir": "runs"},
            seed_everything_default=0,
            parser_class=_Parser,
            parser_kwargs={"prog": f"graph-reg {line.command}", "description": description},
            load_from_checkpoint_support=False,
            run=False,
        )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        add = parser.add_argument
        add("--ckpt_path", type=str | None, help="A run's best.ckpt or, to resume, its last.ckpt.")
        if self._line.command == "predict":
            add("--output", type=str, default="predictions.csv", help="A .csv or .parquet file.")
            switch: dict[str, Any] = {"nargs": "?", "const": True, "type": bool, "default": False}
            add("--embeddings", **switch, help="Add each node's embedding.")

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        """The default classes, then a checkpoint's settings, then each argument in its turn."""
        line, config = self._line, Namespace()
        printed = [flag for flag in line.flags if flag.key == "print_config"]
        arguments: list[Any] = [
            *_starting_configs(line),
            *(_literal(a) for a in line.arguments if a not in printed),
        ]
        # Until the last is in, a required setting may be missing, and a class may yet be replaced.
        partly: dict[str, Any] = {"defaults": False, "_skip_validation": True}
        for are_flags, group in groupby(arguments, lambda each: isinstance(each, Flag)):
            if are_flags:
                words = [word for flag in group for word in flag.words]
                config = parser.parse_args(words, config, **partly)
                continue
            for mapping in group:
                config = parser.parse_object(mapping, config, **partly)
        # The path goes last again, because a run's config.yaml would reset it.
        last = [*(flag for flag in line.flags if flag.key == "ckpt_path"), *printed]
        self.config = parser.parse_args([word for flag in last for word in flag.words], config)

        check_range("seed_everything", self.config.seed_everything, 0, 2**32 - 1)
        line.check_optimizer_flags(self.config.get("optimizer") is not None)
        if line.command != "fit" and not self.config.ckpt_path:
            raise GraphRegError(
                f"{line.command} needs a model; add --ckpt_path <run>/checkpoints/best.ckpt."
            )

    def instantiate_classes(self) -> None:
        """Make the objects as `benchmark` and `tune` do."""
        text = self.parser.dump(self.config, skip_unset=False)
        dataset = self.config.data.init_args.as_dict().get("dataset")
        run = Run.from_config(self.config)
        self.model, self.datamodule = run.new_method(), run.data_class(**run.data)
        self.datamodule.follows_checkpoint = bool(self.config.ckpt_path)
        if dataset:  # Only here is it known how the object was built.
            self.datamodule.hparams["dataset"] = dataset
        changes = self._fit_settings(run.trainer, text) if self._line.command == "fit" else SILENT
        self.trainer = new_trainer(run.trainer | changes, text)

    def _fit_settings(self, given: dict[str, Any], config: str) -> dict[str, Any]:
        """What the Trainer gets where the user has left the choice open."""
        root = local_path(given["default_root_dir"] or ".", "default_root_dir")
        self.datamodule.setup("fit")  # Bad data should not leave an empty run behind.
        if self.datamodule.reading_report:
            _say(*self.datamodule.overview())
        own = given["callbacks"] or []
        callbacks: list[Callback] = [*(own if isinstance(own, list) else [own])]
        is_bare = given["barebones"]
        callbacks.append(RunKeeper(RunRecord(str(root), None if given["fast_dev_run"] else config)))
        has_bar = any(isinstance(callback, ProgressBar) for callback in callbacks)
        if not has_bar and given["enable_progress_bar"] is not False and not is_bare:
            callbacks.append(EpochProgress())
        changes: dict[str, Any] = {"callbacks": callbacks}
        if given["log_every_n_steps"] is None and not is_bare:
            changes["log_every_n_steps"] = 1  # An epoch has few steps.
        if given["logger"] in (None, True) and not given["fast_dev_run"] and not is_bare:
            name = f"{type(self.model).__name__}-{self.datamodule.title}"
            claimed = rank_zero_only(claim_version)(root / name)
            changes["logger"] = TensorBoardLogger(root, name, claimed.name if claimed else None)
        return changes

    def fit(self) -> None:
        self.trainer.fit(self.model, self.datamodule, ckpt_path=self.config.ckpt_path)
        if is_trial(self.trainer):
            return
        if len(self.datamodule.test_labels):
            # The module now holds the weights of best.ckpt.
            self.trainer.test(self.model, self.datamodule, verbose=False)
        _say(printing.of_fit(self.trainer))

    def validate(self) -> None:
        inputs = self.model, self.datamodule, self.config.ckpt_path
        _say(printing.of_scores(self.trainer.validate(*inputs, verbose=False)[0]))

    def test(self) -> None:
        inputs = self.model, self.datamodule, self.config.ckpt_path
        scores = self.trainer.test(*inputs, verbose=False)[0]
        _say(*self.datamodule.test_report, printing.of_scores(scores))

    def predict(self) -> None:
        writer = PredictionWriter(self.config.output, self.config.embeddings)
        self.trainer.callbacks.append(writer)  # type: ignore[attr-defined]
        self.trainer.predict(self.model, self.datamodule, ckpt_path=self.config.ckpt_path)
        name, output = type(self.model).__name__, self.config.output
        _say(*summary(name, self.model, self.datamodule, output), *writer.notes)


def _literal(argument: Flag | dict[str, Any]) -> Flag | dict[str, Any]:
    """As a flag, the parser would take a name such as `size: cm` for YAML before it knew better."""
    if isinstance(argument, Flag) and argument.takes_names:
        return nest(argument.settings)
    return argument


def _starting_configs(line: CommandLine) -> list[dict[str, Any]]:
    """What the command line's own arguments go on from."""
    given, path = _classes_and_files(line), line.value_of("ckpt_path")
    if path not in (None, "null"):
        return [_settings_of_checkpoint(str(path), line, given)]
    source = data_class({key: None for key in given if key == "data.nodes"})
    method, shares = model_class({}), {}
    if line.command == "fit" and source is TableDataModule:
        method = Auto
        shares = default_shares(model_class({"model": Auto} | given).cross_validates)
    # As the parser's defaults, these would pass their settings on to any class that replaced them.
    data = {"class_path": public_path(source), "init_args": shares}
    return [{"model": {"class_path": public_path(method)}, "data": data}]


def _classes_and_files(line: CommandLine) -> Settings:
    """The last `model` that is named, and every setting of the data."""
    given: Settings = {}
    for argument in line.arguments:
        if isinstance(argument, dict):
            given |= flatten({section: argument.get(section) for section in ("model", "data")})
        elif argument.key in ("model", "data.nodes"):
            given |= argument.settings
    return given


def _settings_of_checkpoint(path: str, line: CommandLine, given: Settings) -> dict[str, Any]:
    checkpoint = read_checkpoint(path)
    saved, data = header(checkpoint), checkpoint["datamodule_hyper_parameters"]
    has_own_data = any(key.startswith("data") for key in [*given, *(f.key for f in line.flags)])
    if not has_own_data and data.get("name", "") is None and not _is_plain(data.get("dataset")):
        raise GraphRegError(
            "The checkpoint cannot rebuild its run's dataset object; give that again with "
            "--config or --data.dataset, or load the checkpoint from Python."
        )
    if not has_own_data and "edge_header" in data and "nodes" not in data:
        raise GraphRegError("The model was trained on objects, not files; give --data.nodes.")
    if "dataset" in data and not _is_plain(data["dataset"]):
        del data["dataset"]
    settings = {
        "seed_everything": saved["seed_everything"] or 0,
        "trainer": saved["trainer"],
        "model": _class_settings(saved["model_class"], Method, checkpoint["hyper_parameters"]),
        "data": _class_settings(saved["data_class"], NodeDataModule, data),
    }
    if line.command == "fit":
        settings |= {key: spec for key, spec in saved["optimization"].items() if _is_plain(spec)}
    return settings


def _class_settings(class_path: str, base: type, saved: dict[str, Any]) -> dict[str, Any]:
    accepted = accepted_part(find_class(class_path, base, {}), saved)
    return {"class_path": class_path, "init_args": accepted}


def _is_plain(spec: Any) -> bool:
    """Whether a saved object can be built without running code that the checkpoint names."""

    def may_be_code(name: str, value: Any) -> bool:
        if isinstance(value, list):
            return not all(isinstance(item, int | float) for item in value)
        return isinstance(value, dict) or name.endswith(("transform", "filter", "_fn", "lambda"))

    return spec is not None and not any(
        value is not None and may_be_code(name, value)
        for name, value in spec.get("init_args", {}).items()
    )
