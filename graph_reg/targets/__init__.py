"""What is predicted: a class, some tags, a number or a ranking. All else asks a `Target`."""

from collections.abc import Sequence
from typing import Any

from graph_reg.graph import Labels
from graph_reg.targets.base import Target
from graph_reg.targets.classes import Classes
from graph_reg.targets.number import Number
from graph_reg.targets.ranking import Ranking
from graph_reg.targets.tags import Tags

TARGETS: dict[str, type[Target]] = {kind.task: kind for kind in (Classes, Tags, Number, Ranking)}


def new_target(task: str, names: Sequence[str], seen: Labels) -> Target:
    """One that has learned the scale of the labels that a model may see."""
    return TARGETS[task].fit(list(names), seen)


def usual_score(task: str) -> str:
    """The one that experiments compare by, unless they name another."""
    return TARGETS[task]([]).shown_scores[0]


def stored_target(state: dict[str, Any]) -> Target:
    fields = dict(state)
    return TARGETS[fields.pop("task")](**fields)


__all__ = [
    "Classes",
    "Number",
    "Ranking",
    "Tags",
    "Target",
    "new_target",
    "stored_target",
    "usual_score",
]
