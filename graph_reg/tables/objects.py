"""Python objects as tables: DataFrames, Arrow's tables, arrays and sparse matrices."""

from dataclasses import replace
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse

from graph_reg.core.errors import GraphRegError
from graph_reg.tables.options import Column, Sources, as_list
from graph_reg.tables.table import Table, normal, unique_names

ROWS = ["(source row)", "(target row)"]
"""The ends of edges that name their nodes by place in the node table, as a matrix does."""
_UNNAMED_LABEL = "(y)"
_ACCEPTED = {
    "nodes": "a file, a pandas, polars or Arrow table, an array with a row for each node, a list "
    "of those, a NetworkX graph or a PyG Data object",
    "edges": "a file, a pandas, polars or Arrow table, an array of pairs of ids, a square matrix, "
    "or a list of those",
    "label_files": "a file, a pandas, polars or Arrow table, or a list of those",
}


def is_path(source: Any) -> bool:
    return isinstance(source, str | PathLike)


def table_of(source: Any, setting: str, decimal: str | None) -> Table:
    frame = _frame(source, setting)
    title = f"the {setting} {'DataFrame' if isinstance(source, pd.DataFrame) else 'object'}"
    table = frame_table(title, frame, decimal)
    if setting != "nodes" or _holds_ids(frame.index):
        return table
    return replace(table, index=pd.Series(frame.index, pd.RangeIndex(1, len(frame) + 1)))


def frame_table(title: str, frame: pd.DataFrame, decimal: str | None) -> Table:
    if _holds_ids(frame.index):
        keep = not set(frame.index.names) & set(frame.columns)
        frame = frame.reset_index(drop=not keep, allow_duplicates=True)
    names = unique_names(title, [str(name).strip() for name in frame.columns])
    cells = frame.set_axis(names, axis=1).set_axis(pd.RangeIndex(1, len(frame) + 1))
    return Table(title, cells.dropna(how="all"), decimal=decimal or ".")


def _holds_ids(index: pd.Index) -> bool:
    """One that is named or is not made of whole numbers is no leftover of row numbers."""
    return any(index.names) or not pd.api.types.is_integer_dtype(index)


def _frame(source: Any, setting: str) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if hasattr(source, "__arrow_c_stream__") and not is_column(source):
        # With a blank among them, long ids would otherwise become rounded floats.
        return pa.table(source).to_pandas(integer_object_nulls=True)
    shape = tuple(getattr(source, "shape", ()))
    if len(shape) == 2 and setting == "nodes" and not scipy.sparse.issparse(source):
        return pd.DataFrame(as_array(source)).add_prefix("x")
    if len(shape) == 2 and setting == "edges":
        is_square = shape[0] == shape[1] > 3 and as_array(source).dtype.kind in "biuf"
        if scipy.sparse.issparse(matrix := as_array(source)) or is_square:
            entries = scipy.sparse.coo_array(matrix)
            links = pd.DataFrame(dict(zip(ROWS, entries.coords, strict=True)))
            links.attrs["shape"] = shape
            return links.assign(weight=entries.data)
        pairs = matrix if shape[1] in (2, 3) else matrix.T  # PyG's edge_index has two rows.
        if pairs.shape[1] in (2, 3):
            return pd.DataFrame(pairs, columns=["source", "target", "weight"][: pairs.shape[1]])
    found = type(source).__name__ + (f" of shape {shape}" if shape else "")
    more = ". A sparse matrix goes in features" if scipy.sparse.issparse(source) else ""
    raise GraphRegError(f"{setting} cannot take this {found}; pass {_ACCEPTED[setting]}{more}.")


def as_array(value: Any) -> Any:
    """A tensor or an array as NumPy's, or as SciPy's if it is sparse."""
    if hasattr(value, "detach"):  # This package does without torch.
        value = value.detach().cpu()
        if "sparse" in str(value.layout):
            value = value.to_sparse_coo().coalesce()
            return scipy.sparse.coo_array((value.values(), tuple(value.indices())), value.shape)
    return value if scipy.sparse.issparse(value) else np.asarray(value)


def is_column(value: Any) -> bool:
    """Whether it is a Series or an array of one dimension, of any library."""
    return len(getattr(value, "shape", ())) == 1 or isinstance(value, pa.Array | pa.ChunkedArray)


def with_labels(sources: Sources, label: Any) -> tuple[Sources, Column | None]:
    """Labels that come as values become a column or, if ids index them, a label file."""
    if label is None or isinstance(label, str):
        return sources, label
    if isinstance(label, Integral):
        return sources, int(label)
    if len(getattr(label, "shape", ())) == 2:
        names = getattr(label, "columns", None)
        label = tag_lists(as_array(label), None if names is None else list(names)).array
    if not is_column(label) and not isinstance(label, list | tuple):
        raise GraphRegError(
            f"label cannot take this {type(label).__name__}; pass a name, a Series or an array."
        )
    name = getattr(label, "name", None)
    name = name if isinstance(name, str) and name else _UNNAMED_LABEL
    is_table = not is_path(sources.nodes) and len(getattr(sources.nodes, "shape", ())) == 2
    frame = _frame(sources.nodes, "nodes") if is_table else None
    if isinstance(label, pd.Series) and not (frame is not None and label.index.equals(frame.index)):
        if not _holds_ids(label.index):
            raise GraphRegError(
                "The labels' index is not the node table's. If it numbers that table's rows, pass "
                'label.reindex(nodes.index); if it holds ids, pass label.rename_axis("id").'
            )
        file = pd.DataFrame({label.index.name or "id": label.index, name: label.array})
        return sources._replace(label_files=[*as_list(sources.label_files), file]), name
    if frame is None:
        raise GraphRegError(
            "An array of labels goes with one table in memory; otherwise pass a Series whose index "
            "holds the ids, or put the labels in a column and name that in label."
        )
    if len(label) != len(frame):
        raise GraphRegError(f"There are {len(label)} labels for {len(frame)} rows; give one each.")
    values = label.array if isinstance(label, pd.Series) else _values(label)
    # The column that the labels were taken from must not stay as a feature.
    own = next((column for column in frame if normal(column) == normal(name)), name)
    return sources._replace(nodes=frame.assign(**{own: values})), own


def tag_lists(marks: Any, names: list[Any] | None = None) -> pd.Series:
    """From a row of 0 and 1 for each node, or of NaN if it has no label."""
    marks = pd.DataFrame(marks.toarray() if scipy.sparse.issparse(marks) else marks)
    is_blank = marks.isna().all(axis=1)
    if not marks[~is_blank].isin([0, 1]).all(axis=None):
        raise GraphRegError(
            "Labels with several columns are tags; give each a 0 or a 1, or all NaN."
        )
    tags = np.array(names or range(marks.shape[1]), object)
    return pd.Series([tags[row].tolist() for row in marks.eq(1).to_numpy()]).mask(is_blank, None)


def _values(column: Any) -> Any:
    if hasattr(column, "__arrow_c_stream__"):
        return pa.chunked_array(column).to_pandas(integer_object_nulls=True).array
    # NumPy would make text of a blank among a list's strings.
    return pd.Series(column if isinstance(column, list | tuple) else np.asarray(column)).array
