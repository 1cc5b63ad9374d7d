"""Cross-validating members, and their blend."""

import time
from dataclasses import dataclass

import torch
from torch import Tensor

from graph_reg.core.errors import GraphRegError, NonFiniteLoss
from graph_reg.ensemble.blending import Blend
from graph_reg.ensemble.member import Member, State
from graph_reg.ensemble.task import Task
from graph_reg.graph import Labels


@dataclass(frozen=True)
class Validated:
    """A member's fit to all labels, and each label's logits from the fit without its fold."""

    member: Member
    state: State
    out_of_fold: Tensor
    seconds: float


def usable_members(
    members: list[Member], task: Task, folds: int, free_bytes: int
) -> tuple[list[Member], list[str]]:
    """Those that suit the task and fit in memory, and what the user should know of that."""
    usable, notes = [], []
    for member in members:
        if not member.applies_to(task):
            remark: str | None = "left out, as it has nothing to learn from here"
        elif (needed := member.peak_bytes(task)) > free_bytes:
            remark = (
                f"left out, as it needs {needed / 1e9:.1f} GB and {free_bytes / 1e9:.1f} are free"
            )
        else:
            usable.append(member)
            remark = member.remark(task, folds + 1)
        notes += [f"{member.title}: {remark}"] * bool(remark)
    if not usable:
        raise GraphRegError(f"No member is left ({'; '.join(notes)}); name others in members.")
    return usable, notes


def draw_folds(classes: Tensor, count: int, seed: int) -> Tensor:
    """A fold for each label, so that each class is spread evenly."""
    order = torch.randperm(len(classes), generator=torch.Generator().manual_seed(seed))
    return order[classes[order].argsort(stable=True)].argsort() % count


def cross_validate(
    member: Member, task: Task, labels: Labels, folds: Tensor, seed: int
) -> Validated:
    """A fold's labels reach the member neither as targets nor as inputs."""
    started, masks = time.perf_counter(), [folds == fold for fold in folds.unique()]
    label_sets = [labels.select(~held) for held in masks]
    logits = torch.empty(len(labels), task.num_classes)
    with torch.random.fork_rng([task.device] if task.device.type == "cuda" else []):
        torch.manual_seed(seed)
        *states, final = member.fit_each(task, [*label_sets, labels])
        for held, others, state in zip(masks, label_sets, states, strict=True):
            logits[held] = member.logits(task, others, state, labels.nodes[held])
    task.forget()
    if not logits.softmax(dim=1).isfinite().all():
        raise NonFiniteLoss(
            f"The member {member.title} predicts values that are not finite; leave the data's "
            "scaling at auto, or take it out of members."
        )
    return Validated(member, final, logits, time.perf_counter() - started)


def fit_blends(
    tried: list[Validated], classes: Tensor, folds: Tensor
) -> tuple[Blend, Blend | None, Tensor]:
    """The blend of all, that of those that read no label, and the former's out-of-fold logits."""
    logits = torch.stack([each.out_of_fold for each in tried])
    # No fold can learn a class whose only label it holds out, so that label judges no member.
    is_telling = classes.bincount()[classes] > 1

    def fit(members: Tensor, rows: Tensor) -> Blend:
        return Blend.fit(logits[members][:, rows & is_telling], classes[rows & is_telling])

    everyone = torch.ones(len(tried), dtype=torch.bool)
    is_blind = torch.tensor([not each.member.reads_labels for each in tried])
    # Each fold is blended with weights from the other folds, so that their luck does not count.
    blended = torch.empty_like(logits[0])
    for fold in folds.unique():
        blended[folds == fold] = fit(everyone, folds != fold)(logits[:, folds == fold])
    return fit(everyone, is_telling), fit(is_blind, is_telling) if is_blind.any() else None, blended
