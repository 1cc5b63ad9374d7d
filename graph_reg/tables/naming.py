"""Nodes and features in the user's own words."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from graph_reg.tables import roles
from graph_reg.tables.assembly import POSITIONS, Tables
from graph_reg.tables.cells import holds_sequences
from graph_reg.tables.inputs import KIND
from graph_reg.tables.table import as_text, normal

_SHOWN_COLUMNS, _SHOWN_CHARACTERS = 4, 200
_TELLING_FIRST = (roles.TEXT, roles.ID_LIKE, roles.CATEGORY, roles.LIST, roles.NUMERIC)


class FeatureName(NamedTuple):
    """The column that a feature comes from, and the word or value that it stands for, if any."""

    column: str
    value: str | None = None


def recognisable(read: Tables, nodes: np.ndarray) -> pd.DataFrame:
    """These nodes' ids, and a few columns that a person would know them by."""
    table, trained = read.table, read.fitted["roles"]
    names = [table.named(n) for role in _TELLING_FIRST for n in trained if trained[n] == role]
    cells = table.cells.iloc[nodes]
    shown = [n for n in names if n and n != KIND and not holds_sequences(cells[n])]
    columns = {
        f"{name} (column)" if normal(name) in ("id", "label", "suggested") else name: as_text(
            cells[name]
        )
        .str[:_SHOWN_CHARACTERS]
        .array
        for name in shown[:_SHOWN_COLUMNS]
    }
    ids = (
        read.ids.keys
        if read.fitted["id_spaces"] and not read.ids.values.is_unique
        else read.ids.values
    )
    return pd.DataFrame({"id": ids.iloc[nodes].array, **columns})


def feature_names(read: Tables) -> list[FeatureName]:
    """One for each feature. A vector, or the record of a column's gaps, repeats its column's."""
    fitted, names = read.fitted, []
    by_key = {f"column {normal(n)}": n for n in sorted(fitted["roles"], key=normal)}

    def having(role: str) -> dict[str, str]:
        return {key: name for key, name in by_key.items() if fitted["roles"][name] == role}

    for key in read.blocks:
        width, title = len(fitted[f"{key}/scaler"]["divisors"]), by_key.get(key, key)
        if key == "numbers":
            own = list(map(FeatureName, having(roles.NUMERIC).values()))
            names += own + [n for n, has in zip(own, fitted[key]["gaps"], strict=True) if has]
        elif key == "categories":
            named = having(roles.CATEGORY).items()
            names += [FeatureName(name, value) for k, name in named for value in fitted[k]]
        elif key == "edges by type":
            names += [FeatureName(f"number of {kind} edges") for kind in fitted["edge_types"]]
        elif isinstance(fitted.get(key), list):
            names += [FeatureName(title, value) for value in fitted[key]]
        elif key == "the .npz file":
            names += [FeatureName(title, f"column {number}") for number in range(width)]
        else:
            names += [FeatureName(title)] * width
    if "structure/scaler" in fitted:
        width = len(fitted["structure/scaler"]["divisors"])
        return names + [FeatureName("place in the graph")] * width
    derived = [
        *[FeatureName("place in the graph")] * POSITIONS,
        FeatureName("number of edges"),
        FeatureName("neighbours' number of edges"),
    ]
    return names + derived * bool(fitted["structure"])
