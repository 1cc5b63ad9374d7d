"""Writing tables for the user, and never over what the user has made."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from graph_reg.core.errors import GraphRegError
from graph_reg.core.files import local_path, write_atomically
from graph_reg.tables.cells import holds_sequences
from graph_reg.tables.label_files import read_label_table
from graph_reg.tables.labels import USUAL_LABEL
from graph_reg.tables.spreadsheet import escaped, to_csv, to_workbook
from graph_reg.tables.table import Table


def write_table(path: Path, table: pd.DataFrame, byte_order_mark: str = "") -> list[str]:
    """Write it in the format that the name says. Return what else the user should know."""
    suffix = path.suffix.lower()
    if suffix != ".parquet":
        lists = [name for name in table if holds_sequences(table[name])]
        table = table.assign(
            **{name: table[name].map(_joined, na_action="ignore") for name in lists}
        )
    if suffix != ".csv":
        write_atomically(path, to_workbook(table) if suffix == ".xlsx" else to_parquet(table))
        return []
    exact, notes = path.with_suffix(".parquet"), []
    if escaped(table) is not table:
        earlier = _existing(exact, USUAL_LABEL)
        if earlier and earlier.names[:2] != list(table.columns[:2]):
            raise GraphRegError(
                f"{path} needs {exact} beside it, which exists; name another output."
            )
        write_atomically(exact, to_parquet(table))
        notes.append(
            f"In {path.name}, an apostrophe keeps a spreadsheet from running some cells. "
            f"{exact} has them exactly."
        )
    write_atomically(path, byte_order_mark + to_csv(table))
    return notes


def _joined(tags: list[Any]) -> str:
    """Tags as they are read again."""
    is_plain = tags and not any(re.search(r"[|;,\[({]", str(tag)) for tag in tags)
    return "|".join(map(str, tags)) if is_plain else json.dumps(tags, ensure_ascii=False)


def to_parquet(table: pd.DataFrame) -> bytes:
    """Ids of several types, as NetworkX allows, become text."""
    is_mixed = "mixed" in pd.api.types.infer_dtype(table.id)
    return (table.astype({"id": "str"}) if is_mixed else table).to_parquet(index=False)


def predictions_path(given: str | Path) -> Path:
    path = local_path(given, "The output")
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise GraphRegError(f"Cannot write {path}; name a .csv or a .parquet file.")
    return path


def check_replaceable(path: Path, inputs: Iterable[Path], label: str) -> None:
    """No output replaces an input, or any table in which the user has filled in that label."""
    if path.exists() and any(each.exists() and each.samefile(path) for each in inputs):
        raise GraphRegError(f"{path} is one of the input files; name another output.")
    table = _existing(path, label)
    if table and not (table.named("prediction") and table.named("split")):
        columns = filter(None, map(table.named, (label, USUAL_LABEL)))
        if any((table.text(name) != "").any() for name in columns):
            raise GraphRegError(f"{path} exists and holds labels; name another output.")


def check_unanswered(path: Path, columns: list[str]) -> None:
    """Suggestions replace only a file of these columns, whose last is still empty."""
    table = _existing(path, columns[-1])
    if path.exists() and not (
        table and table.names == columns and not table.text(columns[-1]).any()
    ):
        raise GraphRegError(f"{path} exists and may hold labels; name another --output.")


def _existing(path: Path, label: str) -> Table | None:
    """The table that the file holds, if any."""
    if not path.is_file() or path.stat().st_size == 0:
        return None
    for encoding in "latin-1", "utf-16":  # The first reads the header in any other encoding.
        with suppress(GraphRegError):
            return read_label_table(path, label, encoding)
    if path.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx", ".parquet"):
        raise GraphRegError(f"{path} exists and may hold labels; name another output.")
    return None
