"""What fit, validate, test and predict print when they end."""

import shlex
from collections.abc import Mapping

from lightning import Trainer
from lightning.pytorch.loggers import TensorBoardLogger

from graph_reg.callbacks import RunResult, run_folder
from graph_reg.callbacks.lookup import callback_of, data_of, method_of
from graph_reg.insight.verdict import describe


def of_fit(trainer: Trainer) -> str:
    result = callback_of(trainer, RunResult).result
    method, epochs, seconds = result["method"], result["epochs"], result["fit_seconds"]
    is_blend = "members" in result
    work = f"{len(result['members'])} members" if is_blend else f"{epochs} epochs"
    lines = [f"{method} on {data_of(trainer).title}: {work} in {seconds:.1f} s"]
    if result["best_epoch"] is not None:
        note = f", in the warm-up: {method} did not improve on it" if result["in_warmup"] else ""
        lines.append(f"  best epoch   {result['best_epoch']}{note}")
    for stage, label in ("val", "validation"), ("test", "test"):
        if f"{stage}_ece_after" in result:
            accuracy, f1 = result[f"{stage}_acc"], result[f"{stage}_macro_f1"]
            errors = _errors(result[f"{stage}_ece_before"], result[f"{stage}_ece_after"])
            lines.append(f"  {label:<13}accuracy {accuracy:.1%}, macro-F1 {f1:.1%}, {errors}")
    lines.append(f"  run folder   {run_folder(trainer)}")
    for title, name in ("predictions", "predictions.csv"), ("report", "report.html"):
        if (run_folder(trainer) / name).exists():
            lines.append(f"  {title:<13}{run_folder(trainer) / name}")
    if is_blend or "never_predicted" in result:
        lines += ["", describe(result)]
    if isinstance(trainer.logger, TensorBoardLogger) and not is_blend:
        lines.append(f"Watch it: tensorboard --logdir {shlex.quote(trainer.logger.save_dir)}")
    return "\n".join(lines)


def of_scores(scores: Mapping[str, float]) -> str:
    width = max(map(len, scores))
    return "\n".join(f"{name.replace('/', '_'):<{width}}  {v:.4f}" for name, v in scores.items())


def of_predictions(trainer: Trainer, output: str) -> str:
    data, values = data_of(trainer), method_of(trainer).calibration.values
    lines = [*data.reading_report, f"Wrote {data.needs_prediction.sum():,} predictions to {output}"]
    if "val/ece_before" in values:
        lines.append(f"Validation {_errors(values['val/ece_before'], values['val/ece_after'])}")
    return "\n".join(lines)


def _errors(before: float, after: float) -> str:
    return f"calibration error {before:.1%} raw, {after:.1%} calibrated"
