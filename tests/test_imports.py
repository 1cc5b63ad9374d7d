"""Imports run one way, and only to what is declared."""

import ast
import re
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from make_library import write_library

import graph_reg.methods

ROOT = Path(__file__).parents[1]
# A package imports only from those on later lines.
LAYERS = [
    "cli",
    "estimator",
    "experiments",
    "methods",
    "callbacks",
    "insight",
    "validation",
    "ensemble",
    "data",
    "augment backbones",
    "targets",
    "metrics",
    "graph tables",
    "core",
]
DEPTH = {package: depth for depth, line in enumerate(LAYERS) for package in line.split()}
FILES = sorted(set(ROOT.glob("graph_reg/**/*.py")) - {ROOT / "graph_reg/__init__.py"})


def imports_of(files):
    """All that these files import, within functions and for annotations too."""
    names = set()
    for node in (node for file in files for node in ast.walk(ast.parse(file.read_bytes()))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
    return names


def module_of(file):
    return ".".join(file.relative_to(ROOT).with_suffix("").parts)


def test_every_package_has_its_layer():
    assert {module_of(file).split(".")[1] for file in FILES} == DEPTH.keys()


@pytest.mark.parametrize("package", DEPTH)
def test_imports_run_one_way(package):
    names = imports_of(file for file in FILES if module_of(file).split(".")[1] == package)
    used = {name.split(".")[1] for name in names if name.startswith("graph_reg.")} - {package}
    assert {other for other in used if DEPTH[other] <= DEPTH[package]} == set()


def test_no_two_files_import_each_other():
    modules = {module_of(file): imports_of([file]) for file in FILES}
    used = {
        module: modules.keys() & {*names, *(name.rpartition(".")[0] for name in names)}
        for module, names in modules.items()
    }
    assert len(list(TopologicalSorter(used).static_order())) == len(FILES)


def test_the_ensemble_imports_no_lightning():
    code = "import sys, graph_reg.ensemble; assert 'lightning' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_method_is_offered_at_the_top():
    assert set(graph_reg.methods.__all__) < set(graph_reg.__all__)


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
