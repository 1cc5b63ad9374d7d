"""Features in a file of their own, or in a matrix that stands for one."""

import hashlib
import json
import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
import scipy.sparse

from graph_reg.core.errors import GraphRegError
from graph_reg.tables.files import MAX_BYTES, MAX_PARSED_BYTES, check_limit
from graph_reg.tables.ids import Ids
from graph_reg.tables.objects import as_array, is_path

MAX_COLUMNS = 5_000_000


@dataclass(frozen=True)
class FileDigests:
    """A file's format and, if its rows go by position, hashes of it and of the nodes' order."""

    suffix: str
    content: str | None = None
    order: str | None = None


@dataclass(frozen=True, eq=False)
class FeatureFile:
    """`values` is a matrix, or a list of feature ids for each node.

    Args:
        suffix: The file's or, for a matrix in memory, that of the file that would hold it.
        content: The file or the matrix as it was given, if its rows go by the order of the `keys`.
    """

    title: str
    suffix: str
    values: Any
    keys: pd.Series
    content: Any

    @cached_property
    def digests(self) -> FileDigests:
        if self.content is None:
            return FileDigests(self.suffix)
        if isinstance(self.content, Path):
            with self.content.open("rb") as file:
                content = hashlib.file_digest(file, "sha256").hexdigest()
        else:
            content = joblib.hash(self.content, "sha1")
        order = hashlib.sha256("\0".join(self.keys).encode()).hexdigest()
        return FileDigests(self.suffix, content, order)

    def check_against(self, trained: FileDigests) -> None:
        """An unchanged file beside reordered nodes would give each node another's features."""
        if self.suffix != trained.suffix:
            raise GraphRegError(
                f"The model was trained on the {trained.suffix} file; use that format."
            )
        if self.digests.content == trained.content and self.digests.order != trained.order:
            raise GraphRegError(
                "The node table's rows have changed but the features have not; give "
                "--data.features in the new order."
            )


def read_features(source: Any, ids: Ids, num_listed: int) -> FeatureFile | None:
    """The nodes after the first `num_listed`, which only the edges name, may lack features."""
    if source is None:
        return None
    if not is_path(source):
        if len(getattr(source, "shape", ())) != 2 or hasattr(source, "columns"):
            raise GraphRegError(
                f"features cannot take this {type(source).__name__}; pass a file, or a dense or "
                "sparse matrix with a row for each node. Join a table to the node table."
            )
        title, content = "the matrix in features", as_array(source)
        matrix, suffix = content, ".npz" if scipy.sparse.issparse(content) else ".npy"
    else:
        content = Path(source).expanduser()
        title, suffix = str(content), content.suffix.lower()
        if not content.is_file():
            raise GraphRegError(f"There is no file {content}; check --data.features.")
        if suffix == ".json":
            lists, is_positional = _read_id_lists(content, ids, num_listed)
            return FeatureFile(title, suffix, lists, ids.keys, content if is_positional else None)
        matrix = _read_matrix(content)
    values = _checked(title, matrix, num_listed, len(ids.keys))
    return FeatureFile(title, suffix, values, ids.keys, content)


def rows_with(test: np.ufunc, matrix: np.ndarray) -> np.ndarray:
    """For each row of a matrix that may be on disk, whether some cell passes a test."""
    chunks = np.array_split(matrix, matrix.size // 2**22 + 1)
    return np.concatenate([test(chunk).any(axis=1) for chunk in chunks])


def _read_id_lists(path: Path, ids: Ids, num_listed: int) -> tuple[list[list[int | str]], bool]:
    """Each node's feature ids from JSON, and whether the file relies on the order of the rows."""
    check_limit(path, path.stat().st_size, MAX_PARSED_BYTES, "bytes")
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise GraphRegError(f"{path} is not valid JSON ({error}); correct it.") from error
    positional, size = not isinstance(content, dict), len(ids.keys)
    if not positional:
        names = pd.Series(list(content), dtype="str")
        nodes = ids.find(names, np.ones(size, bool))
        if (nodes < 0).any():
            raise GraphRegError(
                f"{path}: no node has the id {names[nodes < 0].iloc[0]!r}; add it to the node "
                "table."
            )
        if len(absent := np.setdiff1d(np.arange(num_listed), nodes)):
            raise GraphRegError(
                f"{path} lacks the node {ids.keys[absent[0]]!r}; give it a list, if an empty one."
            )
        by_node = dict(zip(nodes, content.values(), strict=True))
        content = [by_node.get(node, []) for node in range(size)]
    if not isinstance(content, list) or not all(
        isinstance(row, list) and all(type(item) in (int, str) for item in row) for row in content
    ):
        raise GraphRegError(
            f'{path} must give each node a list of feature ids, as in {{"a": [3, 17]}}; '
            "save vectors of numbers as .npy."
        )
    if positional:
        _check_rows(str(path), len(content), num_listed)
    return content + [[]] * (size - len(content)), positional


def _read_matrix(path: Path) -> Any:
    """A dense one is memory-mapped."""
    suffix = path.suffix.lower()
    if suffix not in (".npy", ".npz"):
        raise GraphRegError(f"{path} cannot be read as features; use .npy, sparse .npz or .json.")
    try:
        if suffix == ".npy":
            return np.load(path, mmap_mode="r", allow_pickle=False)
        with zipfile.ZipFile(path) as archive:
            check_limit(path, sum(m.file_size for m in archive.infolist()), MAX_BYTES, "bytes")
        return scipy.sparse.load_npz(path)
    except GraphRegError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise _no_matrix(str(path), error) from error


def _no_matrix(title: str, cause: object) -> GraphRegError:
    return GraphRegError(
        f"{title} is not a matrix of numbers ({cause}); make it one, and save it with numpy.save "
        "or scipy.sparse.save_npz."
    )


def _checked(title: str, matrix: Any, num_listed: int, size: int) -> Any:
    """With blank rows for the nodes that are not listed."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise _no_matrix(title, f"it is {matrix.dtype} of shape {matrix.shape}")
    _check_rows(title, matrix.shape[0], num_listed)
    check_limit(title, matrix.shape[1], MAX_COLUMNS, "columns")
    if scipy.sparse.issparse(matrix):
        matrix = scipy.sparse.csr_array(matrix, copy=True)
        matrix.resize(size, matrix.shape[1])
        bad = matrix.tocoo().row[~np.isfinite(matrix.data)]
    else:
        bad = np.flatnonzero(rows_with(np.isinf, matrix))
        if size > num_listed:
            matrix = np.vstack([matrix, np.full((size - num_listed, matrix.shape[1]), np.nan)])
    if len(bad):
        raise GraphRegError(f"{title}, row {bad[0] + 1}: a value is not finite; correct it.")
    return matrix


def _check_rows(title: str, rows: int, num_listed: int) -> None:
    if rows != num_listed:
        raise GraphRegError(
            f"{title} has {rows:,} rows and the node table {num_listed:,}; give --data.features a "
            "row for each node, in the table's order."
        )
