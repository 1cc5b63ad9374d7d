"""Which types of node can have the label."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse

from graph_reg.tables.edges import Edges


@dataclass(frozen=True)
class NodeTypes:
    """The types that had labels in training, commonest first, and others' `twins` among them.

    A type without labels, such as `UnclassifiedMovie`, counts as one that had some if they share a
    name, as `Movie;New` and `Movie` do, or are twins: linked to the graph in the same way.
    """

    labelled: list[str]
    twins: dict[str, str]

    @classmethod
    def fit(cls, types: pd.Series, has_label: np.ndarray, edges: Edges) -> "NodeTypes":
        codes, found = pd.factorize(types)
        labelled = types[has_label].value_counts().index.tolist()
        if not labelled:
            return cls([], {})
        links = dict(zip(found, _links(codes, edges.adjacency, edges.counts), strict=True))
        twins = {
            kind: other
            for kind in found.difference(labelled)
            for other in reversed(labelled)
            if links[kind].any() and (links[kind] == links[other]).all()
        }
        return cls(labelled, twins)

    def transform(self, types: pd.Series, has_label: np.ndarray) -> tuple[pd.Series, np.ndarray]:
        """Each node's type as the model is to see it, and whether the node can have the label."""
        if not self.labelled:  # Before any label exists, each type may get one.
            return types, np.ones(len(types), bool)
        codes, found = pd.factorize(types)
        merged = pd.Series(list(map(self._counts_as, found)), dtype="str")
        merged = merged.take(codes).set_axis(types.index)
        return merged.fillna(types), merged.notna().to_numpy() | has_label

    def _counts_as(self, kind: str) -> str | None:
        if kind in self.labelled:
            return kind
        sharing = (other for other in self.labelled if not kind or _names(kind) & _names(other))
        return next(sharing, self.twins.get(kind))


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
