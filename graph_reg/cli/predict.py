"""graph-reg predict where it needs no Trainer, and the models that suggest and explain use."""

from typing import Any

import torch

from graph_reg.cli.command_line import CommandLine
from graph_reg.core.arguments import accepted_part, checked_arguments
from graph_reg.core.checkpoint import header, read_checkpoint
from graph_reg.core.settings import section_of
from graph_reg.core.terminal import say
from graph_reg.data import NodeData
from graph_reg.data.table_data import TableData
from graph_reg.graph import HOST
from graph_reg.insight.fitted import FittedModel, NetworkSource
from graph_reg.insight.outputs import predictions_of
from graph_reg.insight.stored import StoredModel
from graph_reg.insight.verdict import RANKING, on_new_labels
from graph_reg.tables.options import TableSettings
from graph_reg.tables.output_files import check_replaceable, predictions_path, write_table


def predict_without_trainer(line: CommandLine) -> bool:
    """Whether it could: the line names only files and how to read them, and the model allows it."""
    path, output = line.value_of("ckpt_path"), line.value_of("output") or "predictions.csv"
    is_plain = len(line.flags) == len(line.arguments) and all(
        len(flag.values) == 1 and (flag.key in ("ckpt_path", "output") or _is_of_tables(flag.key))
        for flag in line.flags
    )
    if not is_plain or path in (None, "null"):
        return False
    file, checkpoint = predictions_path(output), read_checkpoint(str(path))
    model = stored_on_tables(checkpoint, section_of(line.settings, "data"))
    if model is None:
        return False
    check_replaceable(file, model.data.input_files, model.data.label_name)
    notes = write_table(file, predictions_of(model))
    name = header(checkpoint)["model_class"].rpartition(".")[2]
    say(*summary(name, model.source, model.data, output), *notes)
    return True


def _is_of_tables(key: str) -> bool:
    return key.startswith("data.") and key not in ("data.help", "data.name", "data.dataset")


def stored_on_tables(
    checkpoint: dict[str, Any], given: dict[str, Any], device: torch.device = HOST
) -> FittedModel | None:
    """A `StoredModel` on the files of its run, or on those `given`. None if it cannot be that."""
    model = StoredModel.of(checkpoint, device)
    settings = accepted_part(TableSettings, checkpoint["datamodule_hyper_parameters"]) | given
    if model is None or "nodes" not in settings:
        return None
    data = TableData(**checked_arguments(TableSettings, settings))
    data.follows_checkpoint = True
    data.restore(header(checkpoint)["data_state"], "predict")
    return model.fitted_on(data)


def summary(name: str, model: NetworkSource, data: NodeData, output: str) -> list[str]:
    values = model.calibration.values
    lines = [*data.reading_report, *on_new_labels(data, name, model.reads_labels)]
    lines.append(f"Wrote {data.needs_prediction.sum():,} predictions to {output}")
    lines += [RANKING] if data.task == "ranking" else []
    if "val/ece_before" in values:
        errors = calibration_errors(values["val/ece_before"], values["val/ece_after"])
        lines.append(f"Validation {errors}")
    return lines


def calibration_errors(before: float, after: float) -> str:
    return f"calibration error {before:.1%} raw, {after:.1%} calibrated"
