"""How the labelled nodes differ from those that need a prediction. It reads no hidden label."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import scipy.sparse
import torch
from scipy.special import kolmogi
from torch import Tensor

from graph_reg.data import NodeData
from graph_reg.ensemble import Fold, Task
from graph_reg.graph import Labels
from graph_reg.tables.table import listing
from graph_reg.validation.closeness import AsCopy, Closeness, InGraph, InGroup

LEAST_OTHERS = 20
"""Fewer nodes cannot show how they differ."""
_SAMPLE, _PREDICTED = 1000, 5000
# How often chance alone may pass for a difference in some column.
_SIGNIFICANCE = 0.005
# Nothing shows how classes will behave at a later date, so a slight sign of change is enough.
_SIGNIFICANCE_OF_DRIFT = 0.1
# The least gap between two cumulative distributions that is worth a word.
_LEAST_GAP = 0.12
# A column separates the two sets if so much of them lies on opposite sides.
_SEPARATION = 0.75
_STANDARD_ERRORS = 4
_LEAST_IN_A_CLASS = 5
_DIFFER = ("They differ in {}.",) * 2


def is_closer(some: float, others: float) -> bool:
    """Whether one mean closeness is so far above another that it would flatter a score."""
    return some > max(1.3 * others, others + 0.1)


@dataclass(eq=False)
class Comparison:
    """What sets some labelled nodes apart from the `others`, which need a prediction.

    Args:
        sentences: Each difference, in the user's own terms.
        closeness: The ways in which they are closer to labels, each with the others' mean.
        time: The name of a date that separates them, and its values, rising towards the others.
        columns: The further columns in which they differ. The number of edges counts as one.
        foreign: Those of words or categories, in which the others are hardly like any label.
        exceeds_classes: Whether they differ in those more than other class shares could explain.
        has_equal_classes: Whether it seems that so many were labelled of each class.
        objection: Why nothing can be learned from them about the others, if that is so.
    """

    others: np.ndarray
    sentences: list[str] = field(default_factory=list)
    closeness: dict[Closeness, float] = field(default_factory=dict)
    time: tuple[str, np.ndarray] | None = None
    columns: list[str] = field(default_factory=list)
    foreign: list[str] = field(default_factory=list)
    exceeds_classes: bool = False
    has_equal_classes: bool = False
    objection: str | None = None

    @classmethod
    def of(cls, data: NodeData, labels: Labels, known: Labels | None = None) -> "Comparison":
        """Compare these labels. A model learns from them or, if they are a test, from `known`."""
        is_other, nodes = data.needs_prediction.copy(), labels.nodes.numpy()
        is_other[nodes] = is_other[data.seen_labels.nodes] = False
        found = cls(np.flatnonzero(is_other))
        if data.has_suggested_labels and (known is None or not data.has_marked_test):
            found.objection = "The labelled nodes were suggested, and so are no random sample."
        if data.provenance.keeps_leaks:
            found.objection = "The model has kept evidence that the unlabelled nodes lack."
        if len(found.others) >= LEAST_OTHERS:
            found._compare_closeness(data, nodes, nodes if known is None else known.nodes.numpy())
            found._compare_times(data, nodes)
            if labels.values is None:
                found._compare_classes(labels)
            found._compare_columns(data, labels)
        return found

    @property
    def is_of_another_kind(self) -> bool:
        """Whether they differ in more than their classes' shares."""
        return bool(self.closeness or self.time or self.exceeds_classes)

    def sample_of_others(self, labels: Labels) -> Tensor:
        """Enough of them to show what a model predicts. If there is none, the labels stand in."""
        some = np.sort(np.random.default_rng(0).permutation(self.others)[:_PREDICTED])
        return torch.from_numpy(some) if len(some) else labels.nodes

    def flattery(self, folds: Sequence[Fold]) -> str | None:
        """Why the nodes that these folds hold out are easier than the others, if they are."""
        for way, of_others in self.closeness.items():
            if is_closer(way.in_folds(folds), of_others):
                return "The held-out nodes are closer to the training labels than the others are."
        if self.time:
            name, times = self.time
            if any(times[fold.held_out].min() <= times[fold.train].max() for fold in folds):
                return f"The held-out nodes are of the same {name} as the training labels."
        return None

    def _compare_closeness(self, data: NodeData, nodes: np.ndarray, known: np.ndarray) -> None:
        groups = [InGroup(*column) for column in data.provenance.groups.items()]
        for way in AsCopy(data), *groups, InGraph(data):
            values = way.to(known)
            own, others = values[nodes], values[self.others]
            error = values.std() * (1 / len(own) + 1 / len(others)) ** 0.5
            is_sure = own.mean() - others.mean() > _STANDARD_ERRORS * error
            if is_sure and is_closer(own.mean(), others.mean()):
                self.closeness[way] = float(others.mean())
                self.sentences.append(way.sentence(own.mean(), others.mean()))

    def _compare_times(self, data: NodeData, nodes: np.ndarray) -> None:
        from scipy.stats import mannwhitneyu  # Slow to import.

        best = _SEPARATION
        for name, times in data.provenance.times.items():
            own, others = (times[some][~np.isnan(times[some])] for some in (nodes, self.others))
            if len(own) < len(nodes) / 2 or len(others) < len(self.others) / 2:
                continue
            test = mannwhitneyu(others, own)
            earlier = test.statistic / len(own) / len(others)
            if max(earlier, 1 - earlier) > best and test.pvalue < _SIGNIFICANCE:
                best, side = max(earlier, 1 - earlier), "earlier" if earlier > 0.5 else "later"
                self.time = name, np.nan_to_num(times * np.sign(earlier - 0.5), nan=-np.inf)
        if self.time:
            self.sentences.append(f"They are {side} in {self.time[0]}.")

    def _compare_columns(self, data: NodeData, labels: Labels) -> None:
        draw = np.random.default_rng(0)
        own = labels.select(torch.from_numpy(draw.permutation(len(labels))[:_SAMPLE]))
        others, size = draw.permutation(self.others)[:_SAMPLE], len(own)
        views = list(_views(data, np.concatenate([own.nodes, others]), size))
        critical = kolmogi((_SIGNIFICANCE_OF_DRIFT if self.time else _SIGNIFICANCE) / len(views))
        least = max(_LEAST_GAP, critical * (1 / size + 1 / len(others)) ** 0.5)
        gaps = [_gaps(values[:size], values[size:], values) for values, *_ in views]
        largest = [each[np.abs(each).argmax()] for each in gaps]
        found = defaultdict(list)
        for place in np.argsort(-np.abs(largest), kind="stable"):
            values, name, phrases = views[place]
            is_named = name in self.columns or (self.time and name == self.time[0])
            if abs(largest[place]) <= least or is_named:
                continue
            self.columns.append(name)
            if phrases == _DIFFER and abs(largest[place]) > _SEPARATION:
                self.foreign.append(name)
            found[phrases[int(largest[place] > 0)]].append(name)
            if not self.exceeds_classes:
                excess = _excess(values[:size], own.classes.numpy(), values[size:])
                # Mixtures of many classes explain almost anything, so that takes a further sign.
                may_mix = data.num_classes == 2 or self.has_equal_classes
                self.exceeds_classes = not may_mix or bool(excess > least)
        self.sentences += [phrase.format(listing(names, 5)) for phrase, names in found.items()]

    def _compare_classes(self, labels: Labels) -> None:
        sizes = labels.classes.unique(return_counts=True)[1]
        most, tied = int(sizes.max()), int((sizes == sizes.max()).sum())
        self.has_equal_classes = tied >= max(2, len(sizes) / 2)
        if self.has_equal_classes:
            which = "each class" if tied == len(sizes) else f"each of {tied} classes"
            self.sentences.append(f"There are exactly {most:,} of {which}.")


def _gaps(own: np.ndarray, others: np.ndarray, points: np.ndarray) -> np.ndarray:
    """At each point, the share of the `others` that do not exceed it, less that of `own`.

    The largest is the statistic of Kolmogorov and Smirnov.
    """
    below = [np.searchsorted(np.sort(each), points, "right") / len(each) for each in (others, own)]
    return below[0] - below[1]


def _excess(own: np.ndarray, classes: np.ndarray, others: np.ndarray) -> float:
    """The largest gap that all classes have on the same side, so that no mixture closes it."""
    numbers, sizes = np.unique(classes, return_counts=True)
    common = numbers[sizes >= min(_LEAST_IN_A_CLASS, sizes.max())]
    points = np.concatenate([own, others])
    gaps = np.array([_gaps(own[classes == number], others, points) for number in common])
    return max(gaps.min(axis=0).max(), -gaps.max(axis=0).min())


def _views(
    data: NodeData, nodes: np.ndarray, num_labelled: int
) -> Iterator[tuple[np.ndarray, str, tuple[str, str]]]:
    """For each column: a number for each node, its name, and how to say lower and higher."""
    edges = "They have fewer {}.", "They have more {}."
    yield data.graph.undirected.pattern.counts.numpy()[nodes], "edges", edges
    rows, features = Task.of(data).rows(torch.from_numpy(nodes)), defaultdict(list)
    rows = rows if isinstance(rows, np.ndarray) else rows.tocsc()
    names = data.feature_names()[: data.num_own_features]
    for place, name in enumerate(names):
        features[name.column].append(place)
    for column, places in features.items():
        values = scipy.sparse.csr_array(rows[:, places])
        # A number's second feature says where it is missing.
        if len(places) <= 2 and names[places[0]].value is None:
            phrases = "They are lower in {}.", "They are higher in {}."
            yield values[:, [0]].toarray()[:, 0], column, phrases
            if len(places) == 1:
                continue
        yield _likeness(values, num_labelled), column, _DIFFER


def _likeness(rows: scipy.sparse.csr_array, num_labelled: int) -> np.ndarray:
    """How far each row lies towards the mean of the first rows, and from that of the rest.

    The direction for each half of the rows comes from the other half.
    """
    is_first = np.arange(rows.shape[0]) < num_labelled
    is_odd, scores = np.arange(rows.shape[0]) % 2 == 1, np.empty(rows.shape[0])
    for half in is_odd, ~is_odd:
        first, rest = (
            rows[~half & each].sum(axis=0) / each.sum() for each in (is_first, ~is_first)
        )
        scores[half] = rows[half] @ (first - rest)
        scores[half] -= scores[half].mean()
    return scores
