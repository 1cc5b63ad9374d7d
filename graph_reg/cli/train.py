"""fit, validate, test and predict: one LightningCLI."""

import warnings
from typing import Any

from jsonargparse import get_loader
from lightning import Callback
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities import rank_zero_only
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from graph_reg.callbacks import EpochProgress, PredictionWriter
from graph_reg.callbacks.folder import RunFolder, claim_version
from graph_reg.cli import summary
from graph_reg.cli.arguments import expanded
from graph_reg.cli.class_help import class_help
from graph_reg.cli.options import check_optimizer_flags, with_lists
from graph_reg.core.arguments import OneLineErrors
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.core.files import local_path
from graph_reg.core.settings import SECTIONS, flatten
from graph_reg.data import NodeDataModule
from graph_reg.experiments.run import Run
from graph_reg.harness.quiet import quiet_libraries
from graph_reg.harness.training import SILENT, TRAINER_DEFAULTS, new_trainer
from graph_reg.methods import Method

_say = rank_zero_only(print)


def run(args: list[str]) -> None:
    if text := class_help(args):
        print(text)
        return
    with quiet_libraries():
        warnings.filterwarnings("ignore", "LightningCLI's args parameter")
        try:
            GraphRegCLI(args)
        except MisconfigurationException as error:
            raise GraphRegError(f"Bad trainer setting: {error}") from error


class _Parser(OneLineErrors, LightningArgumentParser):
    pass


class GraphRegCLI(LightningCLI):
    """LightningCLI with a folder for each run, a test after `fit`, and short summaries."""

    model: Method
    datamodule: NodeDataModule

    def __init__(self, args: list[str]) -> None:
        self._command, self._typed = args[0], args
        super().__init__(
            Method,
            NodeDataModule,
            subclass_mode_model=True,
            subclass_mode_data=True,
            save_config_callback=None,
            trainer_defaults=TRAINER_DEFAULTS | {"default_root_dir": "runs"},
            seed_everything_default=0,
            parser_class=_Parser,
            parser_kwargs={"prog": "graph-reg"},
            load_from_checkpoint_support=False,
            args=expanded(with_lists(args)),
        )

    def subcommands(self) -> dict[str, set[str]]:  # type: ignore[override]
        # Building the other commands' parsers would take time for nothing.
        skipped = super().subcommands()[self._command]
        return {self._command: skipped | {"weights_only", "verbose", "return_predictions"}}

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        self._command_parser = parser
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

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        super().parse_arguments(parser, args)
        self._options = self.config[self._command]
        check_range("seed_everything", self._options.seed_everything, 0, 2**32 - 1)
        # If Lightning saw the path, it would put the checkpoint's settings over the command line's.
        self._ckpt_path = self._options.pop("ckpt_path")
        if self._command != "fit" and not self._ckpt_path:
            raise GraphRegError(
                f"{self._command} needs a model; add --ckpt_path <run>/checkpoints/best.ckpt."
            )

    def instantiate_classes(self) -> None:
        """Make the objects as `benchmark` and `tune` do, from the very text that is config.yaml."""
        self._options.ckpt_path = self._ckpt_path
        self.config_init = self.config
        config = self._command_parser.dump(self._options, skip_unset=False)
        sections = get_loader("yaml")(config)
        settings = flatten({name: sections.get(name) for name in SECTIONS})
        check_optimizer_flags(self._typed, settings)
        run = Run.from_settings(settings)
        self.model, self.datamodule = run.new_method(), run.data_class(**run.data)
        self.datamodule.follows_checkpoint = bool(self._ckpt_path)
        if settings.get("data.dataset"):  # Only here is it known how the object was built.
            self.datamodule.hparams["dataset"] = settings["data.dataset"]
        changes = self._fit_settings(run.trainer, config) if self._command == "fit" else SILENT
        self.trainer = new_trainer(run.trainer | changes, config)

    def _fit_settings(self, given: dict[str, Any], config: str) -> dict[str, Any]:
        """What the Trainer gets where the user has left the choice open."""
        root = local_path(given["default_root_dir"] or ".", "default_root_dir")
        self.datamodule.setup("fit")  # Bad data should not leave an empty run behind.
        if self.datamodule.reading_report:
            _say(*self.datamodule.overview(), sep="\n")
        own = given["callbacks"] or []
        callbacks: list[Callback] = [*(own if isinstance(own, list) else [own])]
        is_bare = given["barebones"]
        callbacks.append(RunFolder(str(root), None if given["fast_dev_run"] else config))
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

    def after_fit(self) -> None:
        trainer = self.trainer
        if trainer.fast_dev_run:  # type: ignore[attr-defined]
            return
        if len(self.datamodule.test_labels):
            # The module now holds the weights of best.ckpt.
            trainer.test(self.model, self.datamodule, verbose=False)
        _say(summary.of_fit(trainer))

    def validate(self, **kwargs: Any) -> None:
        _say(summary.of_scores(self.trainer.validate(**kwargs, verbose=False)[0]))

    def test(self, **kwargs: Any) -> None:
        scores = self.trainer.test(**kwargs, verbose=False)[0]
        _say(*self.datamodule.test_report, summary.of_scores(scores), sep="\n")

    def predict(self, **kwargs: Any) -> None:
        writer = PredictionWriter(self._options.output, self._options.embeddings)
        self.trainer.callbacks.append(writer)  # type: ignore[attr-defined]
        self.trainer.predict(**kwargs)
        _say(summary.of_predictions(self.trainer, self._options.output))
