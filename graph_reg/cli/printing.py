"""What fit, validate, test and predict print: a class's help, and their summaries."""

import inspect
import json
import shlex
import shutil
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from lightning import Trainer
from lightning.pytorch.loggers import TensorBoardLogger

from graph_reg.callbacks.keeper import run_folder, run_of
from graph_reg.callbacks.protocol import data_of
from graph_reg.cli.command_line import CommandLine
from graph_reg.cli.predict import calibration_errors
from graph_reg.core.arguments import described_settings
from graph_reg.experiments.run import data_class, model_class
from graph_reg.insight.verdict import describe, has_enough_labels
from graph_reg.methods.training import TRAINER_DEFAULTS
from graph_reg.metrics.scores import TITLES

_CLASSES: dict[str, Any] = {
    "model": model_class,
    "data": data_class,
    "trainer": lambda settings: Trainer,
}
_INDENT = 34
_FURTHER = {
    **{name: TITLES[name] for name in ("average_precision", "micro_f1", "macro_f1", "r2")},
    "mae": "mean absolute error",
    "coverage": "within the interval",
}


def of_fit(trainer: Trainer) -> str:
    result = run_of(trainer).result
    method, epochs, seconds = result["method"], result["epochs"], result["fit_seconds"]
    is_blend = "members" in result
    work = f"{len(result['members'])} members" if is_blend else f"{epochs} epochs"
    lines = [f"{method} on {data_of(trainer).title}: {work} in {seconds:.1f} s"]
    if result["best_epoch"] is not None:
        note = f", in the warm-up: {method} did not improve on it" if result["in_warmup"] else ""
        lines.append(f"  best epoch   {result['best_epoch']}{note}")
    files = [f"  run folder   {run_folder(trainer)}"]
    for title, name in ("predictions", "predictions.csv"), ("report", "report.html"):
        if (run_folder(trainer) / name).exists():
            files.append(f"  {title:<13}{run_folder(trainer) / name}")
    if (exact := run_folder(trainer) / "predictions.parquet").exists():
        files.append(f"  exact cells  {exact} (in the CSV files, some have an apostrophe in front)")
    if is_blend or "never_predicted" in result:  # What the scores are worth then comes first.
        lines += [*files, "", describe(result), "", *_score_lines(result)]
    else:
        lines += [*_score_lines(result), *files]
    if isinstance(trainer.logger, TensorBoardLogger) and not is_blend:
        lines.append(f"Watch it: tensorboard --logdir {shlex.quote(trainer.logger.save_dir)}")
    return "\n".join(lines).rstrip()


def _score_lines(result: dict[str, Any]) -> Iterator[str]:
    for stage, label in ("val", "validation"), ("test", "test"):
        has_enough = "assessment" not in result or has_enough_labels(result, stage)
        if result["task"] != "classes" and f"{stage}_loss" in result and has_enough:
            names = [name for name in _FURTHER if f"{stage}_{name}" in result]
            scores = (
                f"{_FURTHER[n]} {result[f'{stage}_{n}']:{'.4g' if n in ('r2', 'mae') else '.1%'}}"
                for n in names
            )
            yield f"  {label:<13}{', '.join(scores)}"
        elif f"{stage}_ece_after" in result and has_enough:
            accuracy, f1 = result[f"{stage}_acc"], result[f"{stage}_macro_f1"]
            errors = calibration_errors(result[f"{stage}_ece_before"], result[f"{stage}_ece_after"])
            yield f"  {label:<13}accuracy {accuracy:.1%}, macro-F1 {f1:.1%}, {errors}"


def of_scores(scores: Mapping[str, float]) -> str:
    width = max(map(len, scores))
    return "\n".join(f"{name.replace('/', '_'):<{width}}  {v:.4f}" for name, v in scores.items())


def class_help(line: CommandLine) -> str | None:
    """For --model.help and the like: one class's settings, without all that one could name."""
    for section, find in _CLASSES.items():
        if any(flag.key == f"{section}.help" for flag in line.flags):
            name = line.value_of(f"{section}.help") or line.value_of(section)
            return _describe(find({section: name} if name else {}), f"--{section}")
    return None


def _describe(cls: type, flag: str) -> str:
    width = min(120, max(80, shutil.get_terminal_size((120, 0)).columns))
    summary = (inspect.getdoc(cls) or "").partition("\n")[0]
    lines = [f"{cls.__name__}: {summary}", ""]
    for name, default, meaning in described_settings(cls):
        default = TRAINER_DEFAULTS.get(name, default) if cls is Trainer else default
        shown = default if isinstance(default, str) else json.dumps(default, default=str)
        head = f"{flag}.{name} {'' if default is None else shown} ".ljust(_INDENT)
        wrapped = textwrap.wrap(
            meaning, width, initial_indent=head, subsequent_indent=" " * _INDENT
        )
        lines += wrapped or [head.rstrip()]
    return "\n".join(lines)
