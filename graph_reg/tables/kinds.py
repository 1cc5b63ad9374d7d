"""Which types of node can have the label."""

import re

import numpy as np
import pandas as pd
import scipy.sparse

from graph_reg.tables.table import Fitted


def merge_alike(
    types: pd.Series,
    labelled: np.ndarray,
    adjacency: scipy.sparse.csr_array | None,
    edge_counts: np.ndarray,
    fitted: Fitted,
) -> tuple[pd.Series, np.ndarray]:
    """Each node's type as the model is to see it, and whether the node can have the label.

    A type without labels, such as `UnclassifiedMovie`, counts as one that had labels in training
    if they share a name, as `Movie;New` and `Movie` do, or are linked to the graph in the same way.
    """
    codes, found = pd.factorize(types)
    fitted.setdefault("labelled_types", types[labelled].value_counts().index.tolist())
    known: list[str] = fitted["labelled_types"]
    if not known:  # Before any label exists, each type may get one.
        return types, np.ones(len(types), bool)
    if "twins" not in fitted:
        links = dict(zip(found, _links(codes, adjacency, edge_counts), strict=True))
        fitted["twins"] = {
            kind: other
            for kind in found.difference(known)
            for other in reversed(known)
            if links[kind].any() and (links[kind] == links[other]).all()
        }

    def counts_as(kind: str) -> str | None:
        sharing = [other for other in known if not kind or _names(kind) & _names(other)]
        return kind if kind in known else [*sharing, fitted["twins"].get(kind)][0]

    merged = pd.Series(list(map(counts_as, found)), dtype="str").take(codes).set_axis(types.index)
    return merged.fillna(types), merged.notna().to_numpy() | labelled


def _names(kind: str) -> set[str]:
    return set(re.findall(r"[^\s;:,|'\"\[\]]+", kind))


def _links(
    codes: np.ndarray, adjacency: scipy.sparse.csr_array | None, edge_counts: np.ndarray
) -> np.ndarray:
    """For each type of node: which types of edge it has, and which types of neighbour."""
    members = scipy.sparse.eye_array(codes.max() + 1, format="csr")[codes]
    links = [members.T @ edge_counts]
    if adjacency is not None:
        joined = (members.T @ adjacency @ members).toarray()
        links.append(joined + joined.T)
    return np.hstack(links) > 0
