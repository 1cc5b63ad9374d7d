"""A node table's features, as unscaled blocks, and the same way for a later export.

Each encoder uses the state in `fitted[key]` if there is one, and otherwise leaves its own there.
"""

import hashlib
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse

from graph_reg.core.errors import GraphRegError
from graph_reg.tables import cells, roles
from graph_reg.tables.feature_files import read_id_lists, read_matrix, rows_with
from graph_reg.tables.numbers import parse_numbers
from graph_reg.tables.table import Fitted, Table, folded, listing, normal

MAX_TOKENS = 20_000
Blocks = dict[str, np.ndarray | scipy.sparse.sparray | pd.Series]
"""Matrices with a row for each node, by key. A Series is text that is yet to be embedded."""


def column_blocks(table: Table, fitted: Fitted, notes: list[str]) -> Blocks:
    """One block of the numbers, one of the categories, and one for each other column."""
    columns: dict[str, dict[str, str]] = {role: {} for role in roles.FEATURE_ROLES}
    # In order of name, so the order of the columns does not matter.
    for trained, role in sorted(fitted["roles"].items(), key=lambda item: normal(item[0])):
        if role in columns:
            if (name := table.named(trained)) is None:
                raise GraphRegError(
                    f"{table.source} has no column {trained!r}, which the model was trained on; "
                    "add it, if only with blank cells."
                )
            columns[role][f"column {normal(trained)}"] = name

    def encoded(tokens: cells.Tokens, key: str) -> scipy.sparse.sparray:
        return encode_tokens(tokens, len(table.cells), fitted, key, notes)

    blocks: Blocks = {}
    if names := list(columns[roles.NUMERIC].values()):
        values = np.stack([np.asarray(parse_numbers(table, n, required=True)) for n in names], 1)
        gaps = zip(names, np.isnan(values).sum(axis=0), strict=True)
        if counts := [f"{name} ({count:,})" for name, count in gaps if count]:
            notes.append(f"filled in missing numbers: {listing(counts)}")
        blocks["numbers"] = fill_gaps(values, fitted, "numbers")
    for key, name in columns[roles.VECTOR].items():
        blocks[key] = fill_gaps(cells.vectors(table, name), fitted, key)
    for key, name in columns[roles.TEXT].items():
        text, whole = table.text(name), fitted.setdefault("whole_words", True)
        is_embedded = fitted["text_model"] is not None
        blocks[key] = text if is_embedded else encoded(cells.words(folded(text), whole), key)
    for key, name in columns[roles.LIST].items():
        rows, items = cells.list_items(list(map(cells.items, table.cells[name])))
        blocks[key] = encoded((rows, items.str.casefold()), key)
    if named := columns[roles.CATEGORY].items():
        parts = [encoded(cells.categories(folded(table.text(name))), key) for key, name in named]
        blocks["categories"] = scipy.sparse.hstack(parts)
    return blocks


def fill_gaps(values: np.ndarray, fitted: Fitted, key: str) -> np.ndarray:
    """A missing value becomes its column's median, and a further column records that it was."""
    has_gaps = rows_with(np.isnan, values).any()
    if key not in fitted:
        sample = values if has_gaps else values[:: values.size // 2**22 + 1]
        with warnings.catch_warnings(action="ignore"):  # A column may have no value at all.
            fills = np.nanmedian(sample, axis=0)
        # Columns with the same gaps, as those of a vector have, need only one record of them.
        patterns = pd.Series(map(bytes, np.packbits(np.isnan(sample), axis=0).T))
        gaps = patterns.map(any) & ~patterns.duplicated()
        fitted[key] = {"fills": np.nan_to_num(fills).tolist(), "gaps": gaps.tolist()}
    fills, gaps = fitted[key]["fills"], fitted[key]["gaps"]
    check_width(values.shape[1], len(fills), key)
    if not has_gaps and not any(gaps):
        return values
    return np.hstack([np.where(np.isnan(values), fills, values), np.isnan(values)[:, gaps]])


def encode_tokens(
    tokens: cells.Tokens, size: int, fitted: Fitted, key: str, notes: list[str]
) -> scipy.sparse.sparray:
    """A column for each token that several nodes share."""
    codes, found = pd.factorize(tokens[1])
    present = scipy.sparse.csc_array(
        (np.ones(len(codes), bool), (tokens[0], codes)), (size, len(found))
    )
    reason = "that the model does not know"
    if key not in fitted:
        counts = pd.Series(np.diff(present.indptr), found).sort_index()
        fitted[key] = sorted(counts[counts > 1].nlargest(MAX_TOKENS).index)
        reason = "that are too rare to learn from"
    places = pd.Index(found, dtype="str").get_indexer(fitted[key])
    if unused := len(found) - (places >= 0).sum():
        notes.append(f"{key}: left out {unused:,} of {len(found):,} values {reason}")
    present.resize(size, len(found) + 1)  # A token that no node has takes the empty last column.
    return present[:, places]


def file_blocks(path: Path, ids: pd.Series, fitted: Fitted, notes: list[str]) -> Blocks:
    """The block of a separate feature file."""
    if not path.is_file():
        raise GraphRegError(f"There is no file {path}; check --data.features.")
    key, positional = f"the {path.suffix.lower()} file", True
    if fitted.setdefault("feature_file", key) != key:
        raise GraphRegError(f"The model was trained on {fitted['feature_file']}; use that format.")
    if path.suffix.lower() == ".json":
        lists, positional = read_id_lists(path, pd.Index(ids))
        block = encode_tokens(cells.list_items(lists), len(ids), fitted, key, notes)
    elif isinstance(block := read_matrix(path, pd.Index(ids)), np.ndarray):
        block = fill_gaps(block, fitted, key)
    if positional:
        _check_alignment(path, ids, fitted)
    notes.append(f"took {block.shape[1]:,} features from {path}")
    return {key: block}


def check_width(found: int, trained: int, key: str) -> None:
    if found != trained:
        raise GraphRegError(
            f"The model was trained on {trained} columns of {key}, and now there are {found}; "
            "export the same ones."
        )


def _check_alignment(path: Path, ids: pd.Series, fitted: Fitted) -> None:
    """An unchanged file beside reordered nodes would give each node another's features."""
    with path.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()
    order = hashlib.sha256("\0".join(ids).encode()).hexdigest()
    trained_content, trained_order = fitted.setdefault("alignment", [content, order])
    if content == trained_content and order != trained_order:
        raise GraphRegError(
            f"The node table's rows have changed but {path} has not; give --data.features a file "
            "in the new order."
        )
