"""The manual's examples run, on small data."""

import doctest
import inspect
import json
import re
import runpy
import shlex
import shutil
import sys
from importlib import import_module
from pathlib import Path

import pytest
from helpers import cli, planted
from make_library import write_library
from torch.nn.functional import cross_entropy
from torch_geometric.nn import GCN

import graph_reg
from graph_reg.data import module, sources

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
API = re.findall(r":: (graph_reg\S+)", (ROOT / "docs/api.md").read_text(encoding="utf-8"))
SHORTER = {
    "benchmark": "--runs 1 --splits 1 --seeds 1 --workers 1 --trainer.max_epochs 6",
    "tune": "--trials 2 --seeds 1 --trainer.max_epochs 6",
    "probe": "--seeds 1 --trainer.max_epochs 3",
}
MY_VIEW = "\ndef my_view(batch, rate, generator):\n    return batch\n"


def blocks(page):
    """Blocks marked sh need other hosts, downloads or the reader's own files."""
    return re.findall(r"```(python|bash)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture
def small_graphs(monkeypatch):
    """Every name stands for one small graph."""
    graph = planted(240)
    graph.train_mask[:30], graph.val_mask[:30] = True, False
    for name in sources.SOURCES:
        monkeypatch.setitem(sources.SOURCES, name, lambda name: graph)
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)  # A worker would load the real graph.
    module._prepare_named.cache_clear()
    yield graph
    module._prepare_named.cache_clear()


def run_command(line, monkeypatch):
    program, *args = shlex.split(line, comments=True)
    if program == "graph-reg":
        cli([*args, *SHORTER.get(args[0], "").split(), *(["--tune", "1"] * ("--tune" in args))])
    else:
        assert program == "python"
        monkeypatch.setattr(sys, "argv", args)
        runpy.run_path(str(ROOT / args[0]), run_name="__main__")


@pytest.mark.parametrize("page", [*filter(blocks, PAGES)], ids=lambda page: page.name)
def test_a_page_runs_from_top_to_bottom(page, small_graphs, monkeypatch):
    if page.name != "tutorial.md":
        write_library(Path())
    shutil.copy(ROOT / "examples/entropy.py", "my_module.py")
    Path("my_module.py").write_text(Path("my_module.py").read_text() + MY_VIEW)
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "my_module", raising=False)
    names = {"graph": small_graphs, "cross_entropy": cross_entropy, "__name__": "__main__"}
    names |= {"network": GCN(24, 8, 2, 3), "epochs": 2, "alpha": 1.0}
    for language, code in blocks(page):
        if language == "python":
            exec(re.sub(r"max_epochs=\d+", "max_epochs=30", code), names)
        for line in code.replace("\\\n", " ").splitlines() if language == "bash" else ():
            if line and not line.startswith("#"):
                run_command(line, monkeypatch)
    if page.name == "pyg.md":
        assert names["hits"].float().mean() > 0.8
    if page.name == "tutorial.md":
        truth = ["crime", "fantasy", "science"] * 200
        assert (names["books"].genre == truth).mean() > 0.8


def promises():
    """The commands that end in a comment such as `# Test accuracy: over 84%`."""
    pattern = r"^(graph-reg fit .*?) +# Test accuracy: over (\d+)%$"
    return [
        found
        for page in PAGES
        for found in re.findall(pattern, page.read_text(encoding="utf-8"), re.MULTILINE)
    ]


def test_the_authors_presets_are_promised_to_reach_their_papers_level():
    assert {
        ("graph-reg fit --config nasa_authors/cora", "84"),
        ("graph-reg fit --config s_mixup_authors/cora", "82"),
    } <= set(promises())


@pytest.mark.parametrize(("command", "bound"), promises())
def test_a_command_keeps_its_promise(command, bound, real_data):
    cli([*shlex.split(command)[1:], "--trainer.logger", "false"])
    accuracy = 100 * json.loads(Path("runs/result.json").read_text())["test_acc"]
    assert accuracy > int(bound)


def test_the_reference_lists_all_that_the_package_exports():
    assert {f"graph_reg.{name}" for name in graph_reg.__all__} <= set(API)


@pytest.mark.parametrize("path", API)
def test_a_public_name_has_an_example_that_runs(path):
    write_library(Path())
    places = [each.rpartition(".") for each in API]
    names = {name: getattr(import_module(package), name) for package, _, name in places}
    names["__name__"] = __name__
    exec(blocks(ROOT / "docs/api.md")[0][1], names)
    text = inspect.cleandoc(names[path.rpartition(".")[2]].__doc__)
    example = doctest.DocTestParser().get_doctest(text, names, path, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert (failed, attempted > 0) == (0, True)
