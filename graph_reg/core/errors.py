"""The error that users can act on, and the checks of settings that raise it."""

import math
from collections.abc import Collection
from typing import TypeVar

from graph_reg.core.terminal import printable

Number = TypeVar("Number", int, float)
Choice = TypeVar("Choice", bound=str)


class GraphRegError(ValueError):
    """A problem with the input or the settings. Its message names the cause and the remedy.

    Example:
        >>> NASA(alpha=-1)
        Traceback (most recent call last):
        graph_reg.core.errors.GraphRegError: alpha is -1; set it to a number at least 0.
    """

    def __str__(self) -> str:
        return printable(super().__str__())


class NonFiniteLoss(GraphRegError):
    """Training diverged."""


class CannotResume(GraphRegError):
    """A run differs from its checkpoint's, so that going on would mix two runs in one result."""

    def __str__(self) -> str:
        return (
            f"This run {self.args[0]} than the checkpoint's; resume with its data and settings, or "
            "start a new run without ckpt_path."
        )


def check_range(
    name: str, value: Number, low: float, high: float = math.inf, *, ends: str = "[]"
) -> Number:
    """Return `value` if it is finite and in the interval; `ends` says which ends belong to it."""
    above = value >= low if ends[0] == "[" else value > low
    below = value <= high if ends[1] == "]" else value < high
    if above and below and math.isfinite(value):
        return value
    allowed = f"at least {low}" if ends[0] == "[" else f"above {low}"
    if high != math.inf:
        allowed += f" and at most {high}" if ends[1] == "]" else f" and below {high}"
    raise GraphRegError(f"{name} is {value}; set it to a number {allowed}.")


def check_choice(name: str, value: Choice, choices: Collection[str]) -> Choice:
    """Return `value` if it is one of `choices`."""
    if value not in choices:
        raise GraphRegError(f"{name} is {value!r}; choose one of {', '.join(choices)}.")
    return value


def check_count(name: str, count: object) -> int:
    """A whole number from 1."""
    if not isinstance(count, int):
        raise GraphRegError(f"{name} is {count!r}; give a count, such as 5.")
    return check_range(name, count, 1)
