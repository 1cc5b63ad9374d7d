import math
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
from helpers import cli, cli_error, planted

from graph_reg import NASA, GraphRegError, Supervised
from graph_reg.experiments import Report, Suite, benchmark
from graph_reg.experiments.run import Run

SHORT = {"trainer.max_epochs": 4}


def suite(**changes):
    toy = {"methods": [Supervised, "NASA"], "datasets": {"toy": planted()}, "seeds": 2}
    return Suite(**toy | {"settings": SHORT} | changes)


@pytest.fixture
def executed(monkeypatch):
    runs, execute = [], Run.execute

    def watched(run, **kwargs):
        runs.append(run)
        return execute(run, **kwargs)

    monkeypatch.setattr(Run, "execute", watched)
    return runs


def test_an_interrupted_benchmark_repeats_and_loses_nothing(executed, monkeypatch):
    watched = Run.execute

    def interrupted(run, **kwargs):
        if len(executed) == 3:
            raise KeyboardInterrupt
        return watched(run, **kwargs)

    with monkeypatch.context() as patch:
        patch.setattr(Run, "execute", interrupted)
        with pytest.raises(KeyboardInterrupt):
            benchmark(suite(), workers=1)
    resumed = benchmark(suite(), workers=1)
    assert len(executed) == 4
    parallel = benchmark(suite(), "elsewhere", workers=2)
    assert resumed.runs.drop(columns="fit_seconds").equals(
        parallel.runs.drop(columns="fit_seconds")
    )


def test_a_result_is_reused_only_if_nothing_changed(executed):
    def new_runs(**changes):
        before = len(executed)
        benchmark(suite(seeds=1, **changes), workers=1)
        return len(executed) - before

    assert new_runs() == 2
    assert new_runs(settings=SHORT | {"model.alpha": NASA().alpha}) == 0
    assert new_runs(settings=SHORT | {"model.alpha": 0.123}) == 1
    assert new_runs(settings={"trainer.max_epochs": 5}) == 2
    assert new_runs(datasets={"toy": planted(seed=1)}) == 2


def test_the_keys_of_this_release_s_results_and_studies_still_match():
    released = {
        "Supervised": "495860c66e79f7626f855950",
        "NASA": "184d9ea5eb7947a03900cffb",
        "SMixup": "64c5bdcae8f408cf2ad749d1",
    }
    assert {name: Run.from_settings({"model": name}).key("digest") for name in released} == released


def test_a_report_shows_the_chosen_metric_and_reruns_results_that_lack_it(executed):
    data = {"toy": planted(y=(torch.arange(90) % 4).clamp(max=2))}
    benchmark(suite(seeds=1, datasets=data), workers=1)
    older = next(Path("runs/benchmark/results").glob("*.json"))
    older.write_text(older.read_text().replace("balanced_acc", "other"))
    report = benchmark(suite(seeds=1, datasets=data, metric="balanced_acc"), workers=1)
    assert len(executed) == 3
    scores = report.runs.test_balanced_acc
    assert not scores.equals(report.runs.test_acc)
    assert report.summary.difference[1] == scores[1] - scores[0]
    assert "balanced accuracy" in report.table()
    assert f"{100 * scores[1]:.1f}" in report.table()


def test_a_method_that_refuses_mini_batches_stops_the_plan(executed):
    with pytest.raises(GraphRegError, match="GRAND needs the whole graph"):
        benchmark(suite(methods=["NASA", "GRAND"], settings={"data.batch_size": 32}), workers=1)
    assert executed == []


def test_editing_a_user_s_method_changes_its_key(monkeypatch):
    monkeypatch.syspath_prepend(".")
    file = Path("edited_method.py")
    file.write_text("import graph_reg\nclass Mine(graph_reg.Supervised): pass\n")
    before = suite(methods=["edited_method.Mine"]).plan()[0].key
    file.write_text(file.read_text() + "WEIGHT = 2\n")
    assert suite(methods=["edited_method.Mine"]).plan()[0].key != before


@pytest.mark.parametrize("edited", ["own_kit/weights.py", "own_kit/deep.py", "own_late.py"])
def test_editing_what_a_user_s_method_imports_changes_its_key(edited, monkeypatch):
    monkeypatch.syspath_prepend(".")
    for name in [name for name in sys.modules if name.startswith("own_")]:
        monkeypatch.delitem(sys.modules, name)
    Path("own_kit").mkdir()
    files = {
        "own_method.py": "import graph_reg, numpy.linalg\nfrom own_kit.weights import WEIGHT\n"
        "class Mine(graph_reg.Supervised):\n    def late(self):\n        import own_late\n",
        "own_kit/__init__.py": "",
        "own_kit/weights.py": "from . import deep\nWEIGHT = 1\n",
        "own_kit/deep.py": "",
        "own_late.py": "",
        "own_unrelated.py": "",
    }
    for name, text in files.items():
        Path(name).write_text(text)

    def key_after_editing(name):
        Path(name).write_text(f"{files[name]}MORE = 2\n")
        return Run.from_settings({"model": "own_method.Mine"}).key("digest")

    before = Run.from_settings({"model": "own_method.Mine"}).key("digest")
    assert key_after_editing("own_unrelated.py") == before != key_after_editing(edited)


def test_the_plan_never_repeats_a_fixed_split():
    random = {"dataset": planted(300), "split": "random"}
    plan = Suite(["Supervised"], {"fixed": planted(), "random": random}).plan()
    places = [(entry.dataset, entry.split_seed, entry.run.seed) for entry in plan]
    assert places[:10] == [("fixed", 0, seed) for seed in range(10)]
    assert places[10:] == [("random", split, seed) for split in range(5) for seed in range(2)]
    assert len(suite(splits=5).plan()) == 4


def test_a_grid_spans_only_the_methods_that_have_the_setting():
    plan = suite(seeds=1, grid={"model.alpha": [0.1, "1e-2"]}).plan()
    assert [entry.method for entry in plan] == ["Supervised", "NASA alpha=0.1", "NASA alpha=1e-2"]
    assert plan[2].run.model["alpha"] == 0.01


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"grid": {"model.alfa": [1]}}, "None of the methods has the setting model.alfa"),
        ({"grid": {"model.alpha": 1}}, "give a list"),
        ({"grid": {"model.alpha": [1, -1]}}, "alpha is -1"),
        ({"settings": {"alpha": 1}}, "begin it with model"),
        ({"seeds": 0}, "seeds is 0"),
        ({"baseline": "GCN"}, "choose one of Supervised, NASA"),
    ],
)
def test_a_bad_suite_is_refused_before_any_run(changes, cause, executed):
    with pytest.raises(GraphRegError, match=cause):
        benchmark(suite(**changes), workers=1)
    assert executed == []


def report(label, splits):
    runs = pd.DataFrame(
        {
            "method": ["base"] * 4 + [label] * 4,
            "dataset": "toy",
            "split_seed": splits * 2,
            "seed": [0, 1, 2, 3] * 2,
            "test_acc": [0.5, 0.6, 0.7, 0.8, 0.51, 0.63, 0.75, 0.87],
        }
    )
    return Report(runs.assign(val_acc=0.5, fit_seconds=1.0), "base")


def test_the_paired_interval_by_hand():
    by_seed = report("new", [0, 0, 0, 0]).summary.iloc[1]
    assert (by_seed.difference, by_seed.worst_difference) == pytest.approx((0.04, 0.01))
    assert by_seed.difference_ci95 == pytest.approx(3.182 * math.sqrt(20 / 3) / 200, rel=1e-3)
    by_split = report("new", [0, 0, 1, 1]).summary.iloc[1]
    assert by_split.difference_ci95 == pytest.approx(12.706 * 0.02, rel=1e-3)


def test_labels_stay_text_in_every_format():
    report(r"=a|b_c $\x$", [0] * 4).save(Path(), "out")
    assert pd.read_csv("out.csv").method[1] == r"'=a|b_c $\x$"
    assert r"=a\|b_c \$\\x\$" in Path("out.md").read_text()
    assert r"b\_c \$\textbackslash{}x\$" in Path("out.tex").read_text()
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_takes_a_suite_and_reports_failures(capsys):
    Path("mine.yaml").write_text(
        "methods: {plain: Supervised, own: entropy.MinEntropy, unused: NASA}\n"
        "datasets: [DIGITS]\nruns: 2\nsettings: {trainer: {max_epochs: 3}}\n"
    )
    command = "benchmark --suite mine.yaml --methods plain own --workers 1"
    assert "2 run(s) failed" in cli_error(f"{command} --grid model.weight=0.1,.inf")
    assert "Failed: own weight=inf on digits, split 1, seed 0" in capsys.readouterr().out
    assert pd.read_csv("runs/benchmark/mine.csv").failed.tolist() == [0, 0, 2]
    cli(f"{command} --model.weight 0.1")
    assert "vs plain" in capsys.readouterr().out
