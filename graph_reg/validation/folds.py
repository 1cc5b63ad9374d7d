"""Folds whose held-out nodes resemble the unlabelled ones (after Milà et al. 2022)."""

import numpy as np
import pandas as pd
import scipy.sparse
import torch
from scipy.sparse.csgraph import connected_components

from graph_reg.core.errors import GraphRegError
from graph_reg.ensemble import Fold, draw_folds
from graph_reg.graph import Labels
from graph_reg.tables.provenance import Provenance
from graph_reg.validation.comparison import Comparison, is_closer
from graph_reg.validation.held_out import Design

# A fold that holds out more of the labels leaves too few to learn from.
_LARGEST_SHARE = 0.5


def design_folds(
    labels: Labels, comparison: Comparison, stated: Provenance, count: int, seed: int
) -> Design:
    """Random folds, unless the `stated` columns or the `comparison` call for others."""
    nodes, time = labels.nodes.numpy(), comparison.time
    if stated.time and not time:
        time = stated.time, stated.times[stated.time]
    later = _latest_half(time[1][nodes]) if time else None
    if stated.time and later is None:
        raise GraphRegError(f"All labels have one {stated.time}; leave --data.time out.")

    def folds_of(groups: np.ndarray | None) -> list[Fold]:
        if time and later is not None:
            return _in_time(labels, time[1][nodes], later, groups, count)
        return (
            draw_folds(labels, count, seed)
            if groups is None
            else _by_group(labels, groups, count, seed)
        )

    groups, units = None, []
    if stated.group:
        groups = _joined(None, stated.groups[stated.group][nodes])
        units = [f"groups of {stated.group}"]
        if len(folds_of(groups)) < 2:
            raise GraphRegError(
                f"Holding out whole {units[0]} leaves no label to learn from; label more groups, "
                "or leave --data.group out."
            )
    for way, of_others in comparison.closeness.items():
        before, closeness = groups, way.in_folds(folds_of(groups))
        if not is_closer(closeness, of_others):
            continue
        miss = closeness - of_others
        for grouping in way.groupings(nodes):
            joined = _joined(before, grouping)
            if np.bincount(joined).max() > _LARGEST_SHARE * len(nodes) or joined.max() < count - 1:
                break
            # Folds that are too hard would mislead the blend as much as folds that are too easy.
            folds = folds_of(joined)
            if len(folds) > 1 and (gap := abs(way.in_folds(folds) - of_others)) < miss:
                groups, miss = joined, gap
        if groups is not before:
            units.append(way.unit)
    parts = [f"in whole {' and '.join(units)}"] if units else []
    if time and later is not None:
        parts.append(f"in the order of {time[0]}")
    folds = folds_of(groups)
    if groups is not None:
        groups = groups[np.isin(nodes, torch.cat([fold.held_out for fold in folds]))]
    return Design(folds, groups, ", and ".join(parts))


def _joined(groups: np.ndarray | None, further: np.ndarray) -> np.ndarray:
    """Groups that keep together all that either does, numbered from 0."""
    further = pd.factorize(further)[0]
    if groups is None:
        return further
    size = len(groups)
    links = scipy.sparse.coo_array((np.ones(size), (groups, size + further)), (2 * size,) * 2)
    return pd.factorize(connected_components(links, directed=False)[1][groups])[0]


def _by_group(labels: Labels, groups: np.ndarray, count: int, seed: int) -> list[Fold]:
    """Each class's groups are dealt out in turn, the largest first."""
    sizes = np.bincount(groups)
    members = scipy.sparse.csr_array((np.ones(len(groups)), (groups, labels.classes.numpy())))
    ties = np.random.default_rng(seed).permutation(len(sizes))
    order = np.lexsort((ties, -sizes, members.argmax(axis=1)))
    numbers = torch.from_numpy(order.argsort()[groups] % count)
    return [Fold(labels.nodes[numbers != n], labels.nodes[numbers == n]) for n in numbers.unique()]


def _latest_half(times: np.ndarray) -> np.ndarray | None:
    """The places of about half of the labels, in order. Each is later than some other label."""
    later = times.argsort(kind="stable")[len(times) // 2 :]
    later = later[times[later] > times.min()]
    return later if len(later) > 1 else None


def _in_time(
    labels: Labels, times: np.ndarray, later: np.ndarray, groups: np.ndarray | None, count: int
) -> list[Fold]:
    """Each fold learns from the labels that come before those which it holds out."""
    folds = []
    for held in np.array_split(later, min(count, len(later))):
        trains = times < times[held[0]]
        if groups is not None:
            trains &= ~np.isin(groups, groups[held])
        if trains.any():
            folds.append(Fold(labels.nodes[trains], labels.nodes[held]))
    return folds
