"""The source of a user's own classes, so that a stored result is not served after an edit."""

import ast
import importlib.util
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_LIBRARIES = ("graph_reg", "lightning", "torch", "torch_geometric", "builtins", "abc")
_INSTALLED = [
    Path(folder).resolve()
    for folder in (
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
    )
]


def user_code(classes: Iterable[type]) -> list[str]:
    """The files that define these classes and their parents, then the user's that those import."""
    sources, files, imported = [], {}, []
    for cls in (parent for each in classes for parent in each.__mro__):
        if cls.__module__.partition(".")[0] in _LIBRARIES:
            continue
        file = getattr(inspect.getmodule(cls), "__file__", None)
        if file is not None and Path(file).is_file():
            sources.append(Path(file).read_bytes().hex())
            files[Path(file).resolve()] = cls.__module__
        else:  # Defined in a notebook, which has no file.
            functions = [item for item in vars(cls).values() if inspect.isfunction(item)]
            codes = [function.__code__ for function in functions]
            sources += [repr((code.co_code, code.co_consts, code.co_names)) for code in codes]
            used = (f.__globals__.get(name) for f in functions for name in f.__code__.co_names)
            imported += [module.__name__ for module in map(inspect.getmodule, used) if module]

    packages = {module.partition(".")[0] for module in files.values()}
    imported += [name for file, module in files.items() for name in _imports(file, module)]
    for name in imported:  # It grows as further files are found.
        file = _own_file(name, packages)
        if file is not None and file not in files:
            files[file] = name
            sources.append(file.read_bytes().hex())
            imported += _imports(file, name)
    return sources


def _imports(file: Path, module: str) -> Iterator[str]:
    """Every name that a file may import as a module, within functions too."""
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    with suppress(SyntaxError, ValueError, ImportError):  # It may be compiled, or half edited.
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def _own_file(name: str, packages: set[str]) -> Path | None:
    """A module's file, unless it belongs to an installed library other than the user's package."""
    top = name.partition(".")[0]
    if top in _LIBRARIES or top in sys.stdlib_module_names:
        return None
    if name != top and top not in packages and _is_installed(_file(top)):
        return None  # Looking for it would import the library.
    file = _file(name)
    return None if top not in packages and _is_installed(file) else file


def _file(name: str) -> Path | None:
    with suppress(ImportError, ValueError, AttributeError):
        spec = importlib.util.find_spec(name)
        if spec and spec.has_location and spec.origin:
            return Path(spec.origin).resolve()
    return None


def _is_installed(file: Path | None) -> bool:
    return file is not None and any(map(file.is_relative_to, _INSTALLED))
