"""All of a node table's features, block by block."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
from torch import Tensor

from graph_reg.core.errors import GraphRegError
from graph_reg.data.tables import encoders, roles
from graph_reg.data.tables.encoders import Block, Fitted
from graph_reg.data.tables.feature_files import read_id_lists, read_matrix
from graph_reg.data.tables.table import Table, listing, normal
from graph_reg.graph.conversion import sparse_tensor


def column_blocks(table: Table, fitted: Fitted, notes: list[str]) -> list[Block]:
    """One block of the numbers, one of the categories, and one for each other column."""
    by_role: dict[str, list[tuple[str, str]]] = {role: [] for role in roles.FEATURE_ROLES}
    # In order of name, so the order of the columns does not matter.
    for trained, role in sorted(fitted["roles"].items(), key=lambda item: normal(item[0])):
        if role in by_role:
            name = table.named(trained)
            if name is None:
                raise GraphRegError(
                    f"{table.source} has no column {trained!r}, which the model was trained on; "
                    "add it, if only with blank cells."
                )
            by_role[role].append((name, normal(trained)))

    blocks = []
    if by_role[roles.NUMERIC]:
        names = [name for name, _ in by_role[roles.NUMERIC]]
        values = np.hstack([roles.numbers(table, name, roles.NUMERIC) for name in names])
        gaps = np.isnan(values).sum(axis=0)
        if gaps.any():
            counts = [
                f"{name} ({count:,})" for name, count in zip(names, gaps, strict=True) if count
            ]
            notes.append(f"filled missing numbers with the column's mean: {listing(counts)}")
        blocks.append(encoders.encode_numbers(values, fitted, "numbers"))
    for name, key in by_role[roles.VECTOR]:
        values = roles.numbers(table, name, roles.VECTOR)
        blocks.append(encoders.encode_numbers(values, fitted, f"column {key}"))

    def token_matrix(name: str, key: str, role: str) -> Tensor:
        return _noted(
            encoders.encode_tokens(roles.tokens(table, name, role), fitted, f"column {key}"), notes
        )

    matrices = {
        f"column {key}": token_matrix(name, key, role)
        for role in (roles.TEXT, roles.LIST)
        for name, key in by_role[role]
    }
    if by_role[roles.CATEGORY]:
        categories = [token_matrix(*column, roles.CATEGORY) for column in by_role[roles.CATEGORY]]
        matrices["categories"] = encoders.join(categories)
    return blocks + [encoders.scale(x, fitted, key) for key, x in matrices.items() if x.shape[1]]


def file_blocks(path: Path, ids: pd.Index, fitted: Fitted, notes: list[str]) -> list[Block]:
    """The block of a separate feature file, unless that holds nothing to learn from."""
    if not path.is_file():
        raise GraphRegError(f"There is no file {path}; check --data.features.")
    key, positional = f"the {path.suffix.lower()} file", True
    if fitted.setdefault("feature_file", key) != key:
        raise GraphRegError(f"The model was trained on {fitted['feature_file']}; use that format.")
    if path.suffix.lower() == ".json":
        lists, positional = read_id_lists(path, ids)
        x = _noted(encoders.encode_tokens(lists, fitted, key), notes)
        blocks = [encoders.scale(x, fitted, key)] if x.shape[1] else []
    elif isinstance(matrix := read_matrix(path, ids), np.ndarray):
        blocks = [encoders.encode_numbers(matrix, fitted, key)]
    else:
        blocks = [encoders.scale(sparse_tensor(matrix), fitted, key)]
    if positional:
        _check_alignment(path, ids, fitted)
    notes.append(f"took {sum(block.raw.shape[1] for block in blocks):,} features from {path}")
    return blocks


def _noted(encoded: tuple[Tensor, str | None], notes: list[str]) -> Tensor:
    matrix, note = encoded
    notes.extend(filter(None, [note]))
    return matrix


def _check_alignment(path: Path, ids: pd.Index, fitted: Fitted) -> None:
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
