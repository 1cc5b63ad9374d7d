"""Classes by name, as settings and checkpoints refer to them."""

import gc
import pkgutil
from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar

import graph_reg
from graph_reg.core.errors import GraphRegError

T = TypeVar("T")


def import_quickly(name: str) -> ModuleType:
    """For a process of our own. Collecting garbage among torch's million objects costs seconds."""
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()


def import_path(cls: type) -> str:
    """The name under which `find_class` finds `cls` again."""
    return f"{cls.__module__}.{cls.__qualname__}"


def public_path(cls: type) -> str:
    """Like `import_path`, but one of our own classes keeps its name wherever its file moves."""
    is_exported = cls.__module__.startswith("graph_reg.") and hasattr(graph_reg, cls.__name__)
    return f"graph_reg.{cls.__name__}" if is_exported else import_path(cls)


def find(name: str, known: Mapping[str, Any]) -> Any:
    """What `known` calls `name`, or else what the import path `name` leads to."""
    if name in known:
        return known[name]
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise GraphRegError(
            f"Cannot find {name!r} ({error}). Give a built-in name, or an import path such as "
            "my_module.MyName with its file in the current folder or on PYTHONPATH."
        ) from error


def find_class(name: str | type, base: type[T], known: Mapping[str, Any]) -> type[T]:
    """Like `find`, but only for subclasses of `base`: a checkpoint must not name any callable."""
    found = find(name, known) if isinstance(name, str) else name
    if not (isinstance(found, type) and issubclass(found, base)):
        raise GraphRegError(f"{name} is not a subclass of {base.__name__}; name one that is.")
    return found
