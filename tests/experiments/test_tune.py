import json
import sys
from pathlib import Path

import pytest
import torch
from helpers import cli, planted
from optuna.trial import TrialState

from graph_reg import GraphRegError
from graph_reg.experiments import tune

SPACE = {"model.lr": {"low": "1e-5", "high": 0.1, "log": True}, "model.hidden_channels": [4, 32]}


def search(data=None, space=SPACE, **options):
    settings = {"model": "Supervised", "data.dataset": data or planted(), "trainer.max_epochs": 5}
    return tune(settings, space, **{"trials": 4, "seeds": 2} | options)


def trials(tuned):
    return [(trial.params, trial.intermediate_values) for trial in tuned.study.trials]


def test_a_search_starts_from_the_settings_resumes_and_prunes():
    first = trials(search(trials=3))
    assert first[0][0] == {"model.lr": 0.01, "model.hidden_channels": 32}
    resumed = search(trials=9)
    assert trials(resumed)[:3] == first
    assert trials(resumed) == trials(search(trials=9, study="unbroken"))
    pruned = resumed.study.get_trials(states=[TrialState.PRUNED])
    assert pruned
    assert all(len(trial.intermediate_values) == 1 for trial in pruned)


def test_test_labels_change_no_trial():
    scrambled = planted()
    scrambled.y[42:] = torch.randint(3, (48,))
    assert trials(search(scrambled)) == trials(search())


def test_workers_share_a_study_that_refuses_other_settings():
    shared = {"storage": f"sqlite:///{Path('shared.db').resolve()}", "study": "shared"}
    tuned = search(workers=2, **shared)
    assert len({str(params) for params, _ in trials(tuned)}) == len(tuned.study.trials) == 4
    with pytest.raises(GraphRegError, match="other settings"):
        search(seeds=1, **shared)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"space": {"model.dropout": {"low": 0.0, "high": 1.0}}}, "dropout is 1.0"),
        ({"space": {"model.dropout": 0.5}}, "give a list of choices"),
        ({"space": {"model.alpha": [1]}}, "alpha"),
        ({"space": {"model.lr": [1e30]}}, "Every trial diverged"),
        ({"space": {"data.split_seed": [1, 2]}}, "easier split"),
        ({"metric": "test_acc"}, "choose a validation score"),
        ({"storage": "nonsense"}, "database URL"),
    ],
)
def test_mistakes_are_named(options, cause):
    with pytest.raises(GraphRegError, match=cause):
        search(**options)


@pytest.mark.parametrize("method", ["NASA", "SMixup", "entropy.MinEntropy"])
def test_fit_repeats_the_best_trial_from_the_written_config(method, capsys):
    cli(f"tune --model {method} --trainer.max_epochs 6 --trials 3 --seeds 1 --output best.yaml")
    score = float(capsys.readouterr().out.split()[2])
    cli("fit --config best.yaml --trainer.logger false")
    assert json.loads(Path("runs/result.json").read_text())["val_acc"] == pytest.approx(
        score, abs=1e-4
    )


def test_a_missing_driver_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg2", None)
    with pytest.raises(GraphRegError, match="pip install psycopg2-binary"):
        search(storage="postgresql+psycopg2:///studies")


def test_the_default_storage_may_lie_in_a_folder_with_any_name(monkeypatch):
    folder = Path("50%41 #1" + "?a=b" * (sys.platform != "win32")).absolute()
    folder.mkdir()
    monkeypatch.chdir(folder)
    search(trials=1)
    assert list(folder.parent.rglob("*.db")) == [folder / "runs/tune/studies.db"]
