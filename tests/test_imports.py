"""Imports run one way, and only to what is declared."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from make_library import write_library

ROOT = Path(__file__).parents[1]
# A package imports only from those on later lines.
LAYERS = [
    "cli",
    "estimator",
    "experiments",
    "config methods",
    "harness",
    "callbacks",
    "insight",
    "ensemble",
    "data figures prediction",
    "augment backbones losses metrics",
    "graph storage tables",
    "core",
]
DEPTH = {package: depth for depth, line in enumerate(LAYERS) for package in line.split()}
FILES = sorted(ROOT.glob("graph_reg/*/**/*.py"))


def imports(node):
    """The modules that some code imports when it runs; annotations may name any class."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


def imports_of(files):
    return {name for file in files for name in imports(ast.parse(file.read_bytes()))}


def test_no_module_lies_loose_at_the_root():
    assert [file.name for file in ROOT.glob("graph_reg/*.py")] == ["__init__.py"]
    assert {file.relative_to(ROOT).parts[1] for file in FILES} == DEPTH.keys()


@pytest.mark.parametrize("package", DEPTH)
def test_imports_run_one_way(package):
    names = imports_of(ROOT.glob(f"graph_reg/{package}/**/*.py"))
    used = {name.split(".")[1] for name in names if name.startswith("graph_reg.")} - {package}
    assert {other for other in used if DEPTH[other] <= DEPTH[package]} == set()


def test_every_imported_library_is_declared():
    def canonical(requirement):
        return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared, providers = set(map(canonical, project["dependencies"])), packages_distributions()
    libraries = {name.partition(".")[0] for name in imports_of(FILES)}
    libraries -= {"graph_reg", "sentence_transformers", *sys.stdlib_module_names}
    assert {
        name for name in libraries if not declared & set(map(canonical, providers[name]))
    } == set()


def test_inspecting_a_table_imports_no_torch():
    write_library(Path())
    code = "import sys, graph_reg.cli as cli; cli.main(); assert 'torch' not in sys.modules"
    data = ["--data.nodes=nodes.csv", "--data.edges=edges.csv", "--data.label=genre"]
    assert b"Homophily" in subprocess.check_output([sys.executable, "-c", code, "inspect", *data])
