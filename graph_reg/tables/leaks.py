"""Evidence that gives the label away: it tells the labelled nodes' classes, and the rest lack it.

Evidence is a sparse matrix with a row for each node, and a column for each thing that a node may
have: a value, a word, a type of edge or a neighbour.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from scipy.special import betaln

from graph_reg.tables.table import listing

# Evidence is all but absent if the others have a tenth of what honest evidence would give them.
_ABSENT = 0.1
# It is telling if it is so many times as common in one class as outside it, or the reverse.
_TELLING = 3
_LEAST_SHARE = 0.1
_SIGNIFICANCE = 0.02
# With fewer unlabelled nodes, only a plain copy of the labels can be told. That takes so many.
_LEAST_OTHERS, _LEAST_LABELS_FOR_COPY = 5, 20


@dataclass(eq=False)
class LeakGuard:
    """Its methods return what is to be left out.

    Args:
        classes: Each node's class, or a negative number if that is not to be read.
        is_open: Which nodes lack a label and need a prediction.
        keeps: Whether leaks are only named.
        findings: A sentence on each leak so far.
        has_kept: Whether any of them has stayed.
    """

    classes: np.ndarray
    is_open: np.ndarray
    keeps: bool
    findings: list[str] = field(default_factory=list)
    has_kept: bool = False

    def __post_init__(self) -> None:
        nodes = np.flatnonzero(self.classes >= 0)
        present, classes = np.unique(self.classes[nodes], return_inverse=True)
        shape = len(present), len(self.classes)
        self._members = scipy.sparse.csr_array((np.ones(len(nodes)), (classes, nodes)), shape)
        self._sizes = self._members.sum(axis=1)

    @property
    def is_active(self) -> bool:
        """Whether there are classes to tell apart."""
        return len(self._sizes) > 1

    def column(self, name: str, values: pd.Series, each_value: bool, is_wanted: bool) -> bool:
        """Whether a column goes, given its `values` with NaN for blanks.

        Args:
            each_value: Whether one value can condemn it. Its gaps would give the same away.
            is_wanted: Whether the user has given it a role, so that it stays in any case.
        """
        codes = pd.factorize(values)[0] + 1
        if self.is_open.sum() < _LEAST_OTHERS:
            is_copy = _is_copy(codes[self.classes >= 0], self.classes[self.classes >= 0])
            return is_copy and self._goes(f"the column {name}", None, is_wanted)
        usual = np.bincount(codes[self.is_open]).argmax()
        unusual = codes != usual
        by_value = scipy.sparse.eye_array(codes.max() + 1, format="csr")[codes]
        if len(self._exclusive(scipy.sparse.csr_array(unusual[:, None]))):
            ranks = values.where(unusual).rank(pct=True).to_numpy()
            halves = scipy.sparse.csr_array(np.stack([ranks <= 0.5, ranks > 0.5], axis=1))
            parts = scipy.sparse.hstack([by_value, halves])
            holders = unusual if usual == 0 or self._are_telling(parts).any() else None
        else:
            found = self._leaks(by_value, may_be_groups=True) if each_value else codes[:0]
            holders = np.isin(codes, found) if len(found) else None
        return holders is not None and self._goes(f"the column {name}", holders, is_wanted)

    def items(
        self, evidence: Any, kind: str, names: Sequence[Any], may_be_groups: bool = False
    ) -> list[int]:
        """The columns of `evidence` that go. `kind` says what they are, with {} for their names."""
        if not self.is_active:
            return []
        evidence = scipy.sparse.csr_array(evidence).astype(bool)
        found = self._leaks(evidence, may_be_groups).tolist()
        if not found:
            return []
        title = kind.replace("{}", listing([names[place] for place in found]), 1)
        return found if self._goes(title, evidence[:, found].sum(axis=1) > 0) else []

    def _goes(self, what: str, holders: np.ndarray | None, is_wanted: bool = False) -> bool:
        sign = "its values match the classes one to one"
        if holders is not None:
            labelled, others = holders[self.classes >= 0], holders[self.is_open]
            sign = (
                f"{labelled.sum():,} of {len(labelled):,} labelled nodes show it, and "
                f"{others.sum():,} of the {len(others):,} others"
            )
        stays = self.keeps or is_wanted
        self.has_kept |= stays
        self.findings.append(
            f"Kept {what}, which may give the label away: {sign}."
            if stays
            else f"Left out {what}, which may give the label away: {sign}. To keep such evidence, "
            "set --data.keep_leaks true."
        )
        return not stays

    def _leaks(self, evidence: Any, may_be_groups: bool) -> np.ndarray:
        found = self._exclusive(evidence)
        found = found[self._are_telling(evidence[:, found])]
        if len(found) and may_be_groups:
            # If whole albums are labelled, each is such evidence. Folds deal with that.
            own = self._exclusive(evidence, is_proven=False)
            covered = evidence[:, own].sum(axis=1)[self.classes >= 0] > 0
            if len(own) > len(self._sizes) and covered.mean() > 2 / 3:
                return found[:0]
        return found

    def _exclusive(self, evidence: Any, is_proven: bool = True) -> np.ndarray:
        """The columns that labelled nodes have and the others all but lack, perhaps by chance."""
        labelled, others = self._sizes.sum(), self.is_open.sum()
        known, rest = (
            marks.astype(float) @ evidence for marks in (self.classes >= 0, self.is_open)
        )
        expected = known * others / labelled
        is_scarce = (rest <= _ABSENT * expected) & (np.minimum(known, expected) >= 2)
        found = np.flatnonzero(is_scarce)
        if is_proven:
            chance = _chance(known[found], labelled, rest[found], others)
            found = found[chance * evidence.shape[1] < _SIGNIFICANCE]
        # A class may be far rarer among the others, and its honest evidence with it.
        in_every_class = (self._by_class(evidence[:, found]) / self._sizes).min(axis=1)
        return found[rest[found] <= _ABSENT * np.maximum(known[found], in_every_class * others)]

    def _are_telling(self, evidence: Any) -> np.ndarray:
        evidence = scipy.sparse.csc_array(evidence)
        is_telling = (self.classes >= 0).astype(float) @ evidence >= 2
        inside = self._by_class(evidence[:, is_telling])
        outside, others = (
            inside.sum(axis=1, keepdims=True) - inside,
            self._sizes.sum() - self._sizes,
        )
        low, high = np.sort([inside / self._sizes, outside / others], axis=0)
        is_sure = _chance(inside, self._sizes, outside, others) * (len(others) - 1) < _SIGNIFICANCE
        stands_out = high >= np.maximum(_LEAST_SHARE, _TELLING * low)
        is_telling[is_telling] = (is_sure & stands_out).any(axis=1)
        return is_telling

    def _by_class(self, evidence: Any) -> np.ndarray:
        """How many labelled nodes have it, with a row for each of its columns."""
        return (self._members @ evidence).toarray().T


def _chance(some: Any, of_some: Any, others: Any, of_others: Any) -> np.ndarray:
    """The probability of just these counts in two sets of nodes that are alike (Fisher 1935)."""

    def log_ways(count: Any, total: Any) -> Any:
        return -np.log1p(total) - betaln(count + 1, total - count + 1)

    together = log_ways(some + others, of_some + of_others)
    return np.exp(log_ways(some, of_some) + log_ways(others, of_others) - together)


def _is_copy(codes: np.ndarray, classes: np.ndarray) -> bool:
    """Whether, but for a slip, each value is one class's, or one of two values marks one class."""
    count = len(pd.unique(classes))
    if len(codes) < _LEAST_LABELS_FOR_COPY or not 1 < len(pd.unique(codes[codes > 0])) <= count:
        return False
    table = pd.Series(classes)[codes > 0].groupby(codes[codes > 0]).value_counts()
    table = table.unstack(fill_value=0).to_numpy()
    follows_class = table.max(axis=0).sum() >= 0.99 * table.sum()
    owned = np.bincount(table.argmax(axis=0), minlength=len(table))
    is_one_hot = len(table) == 2 and 1 in owned
    return bool(follows_class and owned.all() and (len(table) == count or is_one_hot))
