"""Features in a file of their own."""

import hashlib
import json
import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from graph_reg.core.errors import GraphRegError
from graph_reg.tables.files import MAX_BYTES, check_limit

MAX_JSON_BYTES = 10**9
MAX_COLUMNS = 5_000_000


@dataclass(frozen=True)
class FileDigests:
    """A file's format and, if its rows go by position, hashes of it and of the nodes' order."""

    suffix: str
    content: str | None = None
    order: str | None = None


@dataclass(frozen=True, eq=False)
class FeatureFile:
    """`values` is a matrix, or a list of feature ids for each node, in the order of `ids`."""

    path: Path
    values: Any
    ids: pd.Series
    is_positional: bool

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @cached_property
    def digests(self) -> FileDigests:
        if not self.is_positional:
            return FileDigests(self.suffix)
        with self.path.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
        order = hashlib.sha256("\0".join(self.ids).encode()).hexdigest()
        return FileDigests(self.suffix, content, order)

    def check_against(self, trained: FileDigests) -> None:
        """An unchanged file beside reordered nodes would give each node another's features."""
        if self.suffix != trained.suffix:
            raise GraphRegError(
                f"The model was trained on the {trained.suffix} file; use that format."
            )
        if self.digests.content == trained.content and self.digests.order != trained.order:
            raise GraphRegError(
                f"The node table's rows have changed but {self.path} has not; give --data.features "
                "a file in the new order."
            )


def read_feature_file(name: str | Path, ids: pd.Series) -> FeatureFile:
    path = Path(name).expanduser()
    if not path.is_file():
        raise GraphRegError(f"There is no file {path}; check --data.features.")
    if path.suffix.lower() == ".json":
        lists, is_positional = _read_id_lists(path, pd.Index(ids))
        return FeatureFile(path, lists, ids, is_positional)
    return FeatureFile(path, _read_matrix(path, pd.Index(ids)), ids, is_positional=True)


def rows_with(test: np.ufunc, matrix: np.ndarray) -> np.ndarray:
    """For each row of a matrix that may be on disk, whether some cell passes a test."""
    chunks = np.array_split(matrix, matrix.size // 2**22 + 1)
    return np.concatenate([test(chunk).any(axis=1) for chunk in chunks])


def _read_id_lists(path: Path, ids: pd.Index) -> tuple[list[list[int | str]], bool]:
    """Each node's feature ids from JSON, and whether the file relies on the order of the rows."""
    check_limit(path, path.stat().st_size, MAX_JSON_BYTES, "bytes")
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise GraphRegError(f"{path} is not valid JSON ({error}); correct it.") from error
    positional = not isinstance(content, dict)
    if not positional:
        if len(unknown := pd.Index(list(content), dtype="str").difference(ids)):
            raise GraphRegError(
                f"{path}: no node has the id {unknown[0]!r}; add it to the node table."
            )
        if len(absent := ids.difference(list(content))):
            raise GraphRegError(
                f"{path} lacks the node {absent[0]!r}; give it a list, if an empty one."
            )
        content = [content[node] for node in ids]
    if not isinstance(content, list) or not all(
        isinstance(row, list) and all(type(item) in (int, str) for item in row) for row in content
    ):
        raise GraphRegError(
            f'{path} must give each node a list of feature ids, as in {{"a": [3, 17]}}; '
            "save vectors of numbers as .npy."
        )
    _check_rows(path, len(content), ids)
    return content, positional


def _read_matrix(path: Path, ids: pd.Index) -> np.ndarray | scipy.sparse.csr_array:
    """A matrix whose rows are in the node table's order. A dense one is memory-mapped."""
    suffix = path.suffix.lower()
    if suffix not in (".npy", ".npz"):
        raise GraphRegError(f"{path} cannot be read as features; use .npy, sparse .npz or .json.")
    try:
        if suffix == ".npy":
            matrix = np.load(path, mmap_mode="r", allow_pickle=False)
        else:
            with zipfile.ZipFile(path) as archive:
                check_limit(path, sum(m.file_size for m in archive.infolist()), MAX_BYTES, "bytes")
            matrix = scipy.sparse.load_npz(path)
        if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
            raise ValueError(f"it is {matrix.dtype} of shape {matrix.shape}")
    except GraphRegError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise GraphRegError(
            f"{path} is not a matrix of numbers ({error}); save it with numpy.save or "
            "scipy.sparse.save_npz."
        ) from error
    _check_rows(path, matrix.shape[0], ids)
    check_limit(path, matrix.shape[1], MAX_COLUMNS, "columns")
    if suffix == ".npy":
        bad = np.flatnonzero(rows_with(np.isinf, matrix))
    else:
        matrix = scipy.sparse.csr_array(matrix)
        bad = matrix.tocoo().row[~np.isfinite(matrix.data)]
    if len(bad):
        raise GraphRegError(f"{path}, row {bad[0] + 1}: a value is not finite; correct it.")
    return matrix


def _check_rows(path: Path, rows: int, ids: pd.Index) -> None:
    if rows != len(ids):
        raise GraphRegError(
            f"{path} has {rows:,} rows and the node table {len(ids):,}; give --data.features a "
            "row for each node, in the table's order."
        )
