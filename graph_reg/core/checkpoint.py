"""Checkpoint files: tensors and plain values only, under a version number."""

import io
import pickle
import zipfile
import zlib
from pathlib import Path
from typing import Any

import fsspec
import torch

from graph_reg.core.errors import GraphRegError
from graph_reg.core.files import write_atomically
from graph_reg.core.migrations import MIGRATIONS

FORMAT_VERSION = 3
KEY = "graph_reg"


def header(checkpoint: Any) -> dict[str, Any]:
    """What graph_reg adds to Lightning's checkpoint. An older one is brought up to date first."""
    if not isinstance(checkpoint, dict) or KEY not in checkpoint:
        raise GraphRegError("This is not a graph_reg checkpoint; give a best.ckpt or a last.ckpt.")
    own = checkpoint[KEY]
    if own["format_version"] > FORMAT_VERSION:
        raise GraphRegError(
            f"The checkpoint has format version {own['format_version']}, and this release reads up "
            f"to {FORMAT_VERSION}; upgrade graph-reg."
        )
    while own["format_version"] < FORMAT_VERSION:
        MIGRATIONS[own["format_version"]](checkpoint, own)
        own["format_version"] += 1
    return own


def check_intact(path: str | Path) -> None:
    """Each block of the file has a checksum, which torch writes but never reads."""
    try:
        with fsspec.open(str(path), expand=False) as file, zipfile.ZipFile(file) as archive:
            is_intact = archive.testzip() is None
    except FileNotFoundError as error:
        raise GraphRegError(f"There is no checkpoint at {path}; check the path.") from error
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError):
        is_intact = False
    if not is_intact:
        raise GraphRegError(
            f"{path} is not a checkpoint, or is damaged; copy it again, or give a run's "
            "checkpoints/best.ckpt or last.ckpt."
        )


def write_checkpoint(checkpoint: dict[str, Any], path: str | Path) -> None:
    buffer = io.BytesIO()
    torch.save(checkpoint, buffer)
    write_atomically(path, buffer.getbuffer())


def read_checkpoint(path: str | Path, map_location: Any = "cpu") -> dict[str, Any]:
    """It never runs code from the file, not even from one given by URL."""
    check_intact(path)
    try:
        with fsspec.open(str(path), expand=False) as file:
            return torch.load(file, map_location, weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError) as error:
        raise GraphRegError(
            f"{path} is not a checkpoint, or holds more than weights and plain values; "
            "give a run's checkpoints/best.ckpt or last.ckpt."
        ) from error
