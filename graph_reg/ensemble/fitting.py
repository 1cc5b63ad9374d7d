"""Cross-validating members on given folds, and blending them."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from graph_reg.core.errors import GraphRegError, NonFiniteLoss
from graph_reg.core.memory import free_bytes
from graph_reg.core.seeding import own_randomness
from graph_reg.core.threads import torch_threads_only
from graph_reg.ensemble.blending import Blend, LeastSquares, new_blend
from graph_reg.ensemble.linear import OwnColumns
from graph_reg.ensemble.member import Member, State
from graph_reg.ensemble.model import Ensemble
from graph_reg.ensemble.networks import NetworkMember
from graph_reg.ensemble.propagation import Average, MajorityClass, Propagation
from graph_reg.ensemble.task import Task
from graph_reg.graph import HOST, Labels
from graph_reg.targets import Target

# A network that would have less weight than this, early in its training, is not trained further.
_LEAST_WEIGHT = 0.05


class Fold(NamedTuple):
    """The nodes whose labels a model learns from, and those that it then predicts.

    Together they need not be all labelled nodes. No two folds may hold out the same node.
    """

    train: Tensor
    held_out: Tensor


@dataclass(frozen=True, eq=False)
class Validated:
    """A member's fit to all labels, and each held-out label's logits from its fold's fit.

    `of_others` has the logits that the fit to all labels gives any further nodes.
    """

    member: Member
    state: State
    out_of_fold: Tensor
    of_others: Tensor
    seconds: float
    was_stopped: bool


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """What the folds showed.

    Args:
        labels: Those that some fold held out.
        logits: The blend's for those, from members and from weights that did not see them.
            They lack the ensemble's `offsets`.
        of_others: The final blend's for the `others` that were asked for, likewise.
        members: The fitted ones.
        baselines: The simple ones, on the same folds.
        notes: What the user should know of members that were left out, or trained in batches.
    """

    labels: Labels
    logits: Tensor
    of_others: Tensor
    members: list[Validated]
    baselines: list[Validated]
    notes: list[str]


def draw_folds(labels: Labels, count: int, seed: int) -> list[Fold]:
    """Random folds, over which each class is spread evenly."""
    order = torch.randperm(len(labels), generator=torch.Generator().manual_seed(seed))
    numbers = order[labels.classes[order].argsort(stable=True)].argsort() % count
    return [Fold(labels.nodes[numbers != n], labels.nodes[numbers == n]) for n in numbers.unique()]


@torch_threads_only()
def fit_ensemble(
    members: list[Member],
    task: Task,
    labels: Labels,
    folds: Sequence[Fold],
    seed: int = 0,
    progress: Callable[[list[Member]], Iterable[Member]] = iter,
    others: Tensor | None = None,
) -> tuple[Ensemble, CrossValidation]:
    """Weigh the members by what they predict out of fold, and fit them to all labels.

    Args:
        labels: Any `class_weights` of theirs multiply the blend's probabilities.
        progress: Wraps the loop over the members, as `tqdm` does.
        others: Nodes to predict at once, while that is cheap.
    """
    weights, labels = labels.class_weights, replace(labels, class_weights=None)
    offsets = torch.zeros(task.num_classes) if weights is None else weights.log()
    usable, notes = _usable(members, task, len(folds))
    finished: list[Validated] = []
    # The networks are slow, and come last so that they can be judged beside the others.
    for member in progress(sorted(usable, key=_turn)):
        finished.append(cross_validate(member, task, labels, folds, seed, others, finished))
    validated = sorted(finished, key=lambda each: usable.index(each.member))
    notes += [
        f"{each.member.title}: stopped early, as it added little to the other members"
        for each in validated
        if each.was_stopped
    ]
    done = {type(each.member): each for each in validated}
    baselines = [
        done.get(type(baseline)) or cross_validate(baseline, task, labels, folds, 0)
        for baseline in baselines_for(task)
    ]

    scored = held_out_labels(labels, folds)
    logits = torch.stack([each.out_of_fold for each in validated])
    masks = [torch.isin(scored.nodes, fold.held_out) for fold in folds]
    # A label judges no member if its fold has no other of its class to learn from.
    is_learnable = torch.full((len(scored),), scored.values is not None)
    for fold, held in zip(folds, masks, strict=True):
        learned = labels.classes[torch.isin(labels.nodes, fold.train)].unique()
        is_learnable[held] |= torch.isin(scored.classes[held], learned)
    blend, blended = fit_blend(logits, scored, task.target, masks, is_learnable)
    label_free_blend = None
    is_label_free = torch.tensor([not member.reads_labels for member in usable])
    if is_label_free.any():
        own = logits[is_label_free]
        candidate = new_blend(own[:, is_learnable], scored.select(is_learnable), task.target)
        if _can_stand_in(candidate(own), blended, scored, task.target):
            label_free_blend = candidate

    ensemble = Ensemble(
        members=members,
        states={members.index(each.member): each.state for each in validated},
        blend=blend,
        label_free_blend=label_free_blend,
        offsets=offsets,
        task_settings=task.settings,
        num_nodes=task.graph.num_nodes,
        num_labels=len(labels),
    )
    of_others = blend(torch.stack([each.of_others for each in validated]))
    return ensemble, CrossValidation(scored, blended, of_others, validated, baselines, notes)


def baselines_for(task: Task) -> list[Member]:
    """Models that anyone could fit in a moment."""
    simple = MajorityClass(), Average(), OwnColumns(), Propagation()
    return [
        baseline
        for baseline in simple
        if task.target.task in baseline.tasks and baseline.applies_to(task)
    ]


def held_out_labels(labels: Labels, folds: Sequence[Fold]) -> Labels:
    return labels.select(torch.isin(labels.nodes, torch.cat([fold.held_out for fold in folds])))


def cross_validate(
    member: Member,
    task: Task,
    labels: Labels,
    folds: Sequence[Fold],
    seed: int,
    others: Tensor | None = None,
    rivals: Sequence[Validated] = (),
) -> Validated:
    """A fold's held-out labels reach the member neither as targets nor as inputs.

    A network is stopped early if it would earn next to no weight beside the `rivals`.
    """
    started, scored, was_stopped = time.perf_counter(), held_out_labels(labels, folds), False
    label_sets = [labels.select(torch.isin(labels.nodes, fold.train)) for fold in folds]

    def out_of_fold(states: list[State]) -> Tensor:
        logits = torch.empty(len(scored), task.num_classes)
        for fold, known, state in zip(folds, label_sets, states[:-1], strict=True):
            held = torch.isin(scored.nodes, fold.held_out)
            logits[held] = member.logits(task, known, state, scored.nodes[held])
        return logits

    def is_promising(states: list[State]) -> bool:
        nonlocal was_stopped
        logits = torch.stack([*(each.out_of_fold for each in rivals), out_of_fold(states)])
        if logits.isfinite().all():
            was_stopped = new_blend(logits, scored, task.target).weights[-1] < _LEAST_WEIGHT
        return not was_stopped

    with own_randomness(seed, task.device):
        if isinstance(member, NetworkMember) and rivals:
            states = member.fit_each(task, [*label_sets, labels], is_promising)
        else:
            states = member.fit_each(task, [*label_sets, labels])
        logits, final = out_of_fold(states), states[-1]
        of_others = logits[:0] if others is None else member.logits(task, labels, final, others)
    task.forget()
    if not task.target.means(logits).isfinite().all():
        raise NonFiniteLoss(
            f"The member {member.title} predicts values that are not finite; leave the data's "
            "scaling at auto, or take it out of members."
        )
    return Validated(member, final, logits, of_others, time.perf_counter() - started, was_stopped)


def fit_blend(
    logits: Tensor, labels: Labels, target: Target, folds: list[Tensor], counts: Tensor
) -> tuple[Blend | LeastSquares, Tensor]:
    """The blend of logits of shape (members, labels, classes), and its own out-of-fold logits.

    Args:
        folds: For each fold, a mask of the labels that it holds out.
        counts: A mask of the labels that may judge the members.
    """
    # Each fold is blended with weights from the other folds, so that their luck does not count.
    blended = torch.empty_like(logits[0])
    for held in folds:
        others = counts & ~held
        blended[held] = new_blend(logits[:, others], labels.select(others), target)(logits[:, held])
    return new_blend(logits[:, counts], labels.select(counts), target), blended


def _turn(member: Member) -> tuple[bool, bool]:
    return isinstance(member, NetworkMember), not member.reads_labels


def _usable(members: list[Member], task: Task, folds: int) -> tuple[list[Member], list[str]]:
    """Those that suit the task and fit in memory, and what the user should know of that."""
    usable, notes, free = [], [], free_bytes(HOST)
    for member in members:
        if task.target.task not in member.tasks or not member.applies_to(task):
            remark: str | None = "left out, as it has nothing to learn from here"
        elif (needed := member.peak_bytes(task)) > free:
            remark = f"left out, as it needs {needed / 1e9:.1f} GB and {free / 1e9:.1f} are free"
        else:
            usable.append(member)
            remark = member.remark(task, folds + 1)
        if remark:
            notes.append(f"{member.title}: {remark}")
    if not usable:
        raise GraphRegError(f"No member is left ({'; '.join(notes)}); name others in members.")
    return usable, notes


def _can_stand_in(some: Tensor, blended: Tensor, labels: Labels, target: Target) -> bool:
    """Whether the logits of some members keep half of the whole blend's lead over guessing."""
    guess = target.logits(target.encoded(labels).mean(dim=0)).expand_as(blended)
    found = [target.overall_scores(each, labels) for each in (some, blended, guess)]
    score = target.headline if target.headline in found[0] else target.epoch_score
    own, whole, guessing = (each[score] for each in found)
    # A smaller shortfall may be chance.
    return whole - own <= max((whole - guessing) / 2, len(labels) ** -0.5)
