from pathlib import Path

import pytest
import torch
from helpers import cli, planted

from graph_reg import Supervised, methods
from graph_reg.core.settings import flatten
from graph_reg.experiments import Suite, benchmark, search_space, tune
from graph_reg.experiments.run import Run
from graph_reg.experiments.suite_tuning import SHARED_SPACE


class Declared(Supervised):
    search_space = {"strength": [1.0, 2.0], "trainer.max_epochs": [3, 4]}

    def __init__(self, strength: float = 1.0, **kwargs):
        super().__init__(**kwargs)


def tuned(rows, graph=None, output="out", trials=3, **changes):
    options = {"seeds": 2, "settings": {"trainer.max_epochs": 4}} | changes
    suite = Suite(rows, {"toy": graph or planted()}, tune={"trials": trials, "seeds": 1}, **options)
    return benchmark(suite, output, workers=1).runs.drop(columns="fit_seconds")


@pytest.fixture
def trials(monkeypatch):
    """The runs that read no test label."""
    runs, execute = [], Run.execute

    def watched(run, test):
        runs.extend([] if test else [run])
        return execute(run, test=test)

    monkeypatch.setattr(Run, "execute", watched)
    return runs


def varied(runs):
    return {name for name in runs[0].model if len({str(run.model[name]) for run in runs}) > 1}


def test_every_method_gets_the_shared_ranges_and_its_own_but_not_what_is_stated(trials):
    rows = {"gcn": "Supervised", "nasa": {"model": "NASA", "model.alpha": 0.3}}
    tuned(rows, trials=6, grid={"model.lr": [0.02]})
    shared = {key.removeprefix("model.") for key in SHARED_SPACE} - {"lr"}
    assert len(trials) == 12
    assert (varied(trials[:6]), varied(trials[6:])) == (shared, shared | {"temperature"})
    assert {(run.model["alpha"], run.model["lr"]) for run in trials[6:]} == {(0.3, 0.02)}


def test_the_runs_have_the_settings_of_the_written_config():
    runs = tuned([Declared], trials=6)
    chosen = flatten({"config": "out/tuned/Declared/toy.yaml"}) | {"model": Declared}
    assert chosen["model.weight_decay"] != 0.002
    again = benchmark(Suite({"Declared": chosen}, {"toy": planted()}, seeds=2), workers=1)
    assert again.runs.drop(columns="fit_seconds").equals(runs)


def test_a_search_resumes_extends_and_reads_no_test_label(trials):
    first = tuned(["NASA"])
    longer = tuned(["NASA"], trials=5)
    assert tuned(["NASA"]).equals(first)
    assert len(trials) == 5
    scrambled = planted()
    scrambled.y[42:] = torch.randint(3, (48,))
    assert tuned(["NASA"], scrambled, "other", trials=5).val_acc.equals(longer.val_acc)
    assert [run.model for run in trials[5:]] == [run.model for run in trials[:5]]


def test_tune_searches_the_space_that_a_class_declares():
    values = tune({"model": Declared, "data.dataset": planted()}, trials=2, seeds=1).values
    assert values.keys() == {"model.strength", "trainer.max_epochs"}


@pytest.mark.parametrize("name", methods.__all__)
def test_every_declared_space_is_valid(name):
    method = getattr(methods, name)
    space = search_space.declared_space(method)
    assert bool(space) == (name not in ("Auto", "Method"))
    for key, distribution in search_space.distributions(space).items() if space else ():
        for value in search_space.ends(distribution):
            method(**{key.removeprefix("model."): value})


def test_the_command_tunes_and_leaves_auto_to_itself(capsys):
    members = "--model.members [propagation]"
    cli(f"benchmark --methods LabelPropagation Auto {members} --tune 2 --runs 1 --workers 1")
    assert "The tuned configs are in" in capsys.readouterr().out
    (config,) = Path("runs/benchmark/tuned").rglob("*.yaml")
    assert config.read_text().startswith("# Best of 2 trials")
