"""fit, validate, test and predict: one LightningCLI."""

import shlex
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from lightning import Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI, SaveConfigCallback
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities import rank_zero_only
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from graph_reg.callbacks import RunResult
from graph_reg.callbacks.lookup import callback_of, claim_version, run_folder
from graph_reg.callbacks.predictions import PredictionWriter
from graph_reg.cli.arguments import with_checkpoint_settings, with_default_classes, with_presets
from graph_reg.data import NodeDataModule
from graph_reg.data.description import overview
from graph_reg.errors import GraphRegError, check_range
from graph_reg.methods import NodeClassifier
from graph_reg.quiet import quiet_libraries
from graph_reg.settings import DEFAULT_EPOCHS, Parser

_say = rank_zero_only(print)


def run(args: list[str]) -> None:
    with quiet_libraries():
        warnings.filterwarnings("ignore", "LightningCLI's args parameter")
        try:
            GraphRegCLI(with_default_classes(with_checkpoint_settings(with_presets(args))))
        except MisconfigurationException as error:
            raise GraphRegError(f"Bad trainer setting: {error}") from error
        except UnicodeDecodeError as error:
            raise GraphRegError("A config file is not UTF-8 text; save it as that.") from error


class GraphRegCLI(LightningCLI):
    """LightningCLI with a folder for each run, a test after `fit`, and short summaries."""

    def __init__(self, args: list[str]) -> None:
        self._command = args[0]
        super().__init__(
            NodeClassifier,
            NodeDataModule,
            subclass_mode_model=True,
            subclass_mode_data=True,
            save_config_callback=SaveConfigCallback if self._command == "fit" else None,
            trainer_defaults={
                "max_epochs": DEFAULT_EPOCHS,
                "default_root_dir": "runs",
                "devices": 1,
                "num_sanity_val_steps": 0,
                "enable_model_summary": False,
            },
            seed_everything_default=0,
            parser_class=Parser,
            parser_kwargs={"prog": "graph-reg"},
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
            args=args,
        )

    def subcommands(self) -> dict[str, set[str]]:  # type: ignore[override]
        # Building the other commands' parsers would take time for nothing.
        skipped = super().subcommands()[self._command]
        return {self._command: skipped | {"weights_only", "verbose", "return_predictions"}}

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        if self._command == "predict":
            parser.add_argument(
                "--output", type=str, default="predictions.csv", help="A .csv or .parquet file."
            )
            parser.add_argument(
                "--embeddings",
                nargs="?",
                const=True,
                type=bool,
                default=False,
                help="Add each node's embedding.",
            )

    def _parse_ckpt_path(self) -> None:
        """Lightning would put the checkpoint's settings over the command line's."""

    def before_instantiate_classes(self) -> None:
        if self._command != "fit" and not self._get(self.config, "ckpt_path"):
            raise GraphRegError(
                f"{self._command} needs a model; add --ckpt_path <run>/checkpoints/best.ckpt."
            )

    def instantiate_classes(self) -> None:
        try:
            super().instantiate_classes()
        except ValueError as error:
            # jsonargparse buries a constructor's message under the types that it tried.
            if isinstance(error.__cause__, ValueError):
                raise GraphRegError(error.__cause__) from error
            raise

    def _set_seed(self) -> None:
        check_range("seed_everything", self._get(self.config, "seed_everything"), 0, 2**32 - 1)
        super()._set_seed()

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        settings = self._get(self.config_init, "trainer")
        if settings.max_epochs not in (None, -1):
            check_range("max_epochs", settings.max_epochs, 1)
        if self._command != "fit":
            kwargs |= {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
        else:
            self._remember_dataset()
            self.datamodule.setup()  # Bad data should not leave an empty run behind.
            if self.datamodule.reading_report:
                _say(*overview(self.datamodule), sep="\n")
            if settings.logger in (None, True) and not settings.fast_dev_run:
                name = f"{type(self.model).__name__}-{self.datamodule.title}"
                root = Path(settings.default_root_dir or ".").expanduser()
                claimed = rank_zero_only(claim_version)(root / name)
                kwargs["logger"] = TensorBoardLogger(root, name, claimed.name if claimed else None)
        try:
            return super().instantiate_trainer(**kwargs)
        except ValueError as error:
            raise MisconfigurationException(error) from error

    def _remember_dataset(self) -> None:
        """Only the command line knows how a dataset object was built; the checkpoint should too."""
        if getattr(self.datamodule, "dataset", None) is not None:
            config = yaml.safe_load(self._parser("fit").dump(self.config["fit"]))
            self.datamodule.hparams["dataset"] = config["data"]["init_args"].get("dataset")

    def after_fit(self) -> None:
        trainer = self.trainer
        if trainer.fast_dev_run:  # type: ignore[attr-defined]
            return
        if len(self.datamodule.test_labels):
            # The module now holds the weights of best.ckpt.
            trainer.test(self.model, self.datamodule, verbose=False)
        _say(_summary(callback_of(trainer, RunResult).result, self.datamodule.title, trainer))

    def validate(self, **kwargs: Any) -> None:
        _print_scores(self.trainer.validate(**kwargs, verbose=False)[0])

    def test(self, **kwargs: Any) -> None:
        _print_scores(self.trainer.test(**kwargs, verbose=False)[0])

    def predict(self, **kwargs: Any) -> None:
        output = self._get(self.config, "output")
        writer = PredictionWriter(output, self._get(self.config, "embeddings"))
        self.trainer.callbacks.append(writer)  # type: ignore[attr-defined]
        self.trainer.predict(**kwargs)
        for line in self.datamodule.reading_report:
            _say(line)
        _say(f"Wrote {self.datamodule.graph.num_nodes:,} predictions to {output}")
        values = self.model.calibration.values
        if "val/ece_before" in values:
            _say(
                "Validation", _calibration_errors(values["val/ece_before"], values["val/ece_after"])
            )


def _calibration_errors(before: float, after: float) -> str:
    return f"calibration error {before:.1%} raw, {after:.1%} calibrated"


def _print_scores(scores: Mapping[str, float]) -> None:
    width = max(map(len, scores))
    for name, value in scores.items():
        _say(f"{name.replace('/', '_'):<{width}}  {value:.4f}")


def _summary(result: dict[str, Any], graph: str, trainer: Trainer) -> str:
    lines = [
        f"{result['method']} on {graph}: {result['epochs']} epochs in {result['fit_seconds']:.1f} s"
    ]
    if result["best_epoch"] is not None:
        lines.append(f"  best epoch   {result['best_epoch']}")
    for stage, label in ("val", "validation"), ("test", "test"):
        if f"{stage}_acc" in result:
            accuracy, f1 = result[f"{stage}_acc"], result[f"{stage}_macro_f1"]
            errors = _calibration_errors(
                result[f"{stage}_ece_before"], result[f"{stage}_ece_after"]
            )
            lines.append(f"  {label:<13}accuracy {accuracy:.1%}, macro-F1 {f1:.1%}, {errors}")
    lines.append(f"  run folder   {run_folder(trainer)}")
    if isinstance(trainer.logger, TensorBoardLogger):
        lines.append(f"Watch it: tensorboard --logdir {shlex.quote(trainer.logger.save_dir)}")
    return "\n".join(lines)
