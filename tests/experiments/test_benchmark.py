import math
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
from helpers import cli, cli_error, planted

from graph_reg import NASA, GraphRegError, Supervised
from graph_reg.callbacks.keeper import run_of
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
    places = [(entry.row.dataset, entry.split_seed, entry.run.seed) for entry in plan]
    assert places[:10] == [("fixed", 0, seed) for seed in range(10)]
    assert places[10:] == [("random", split, seed) for split in range(5) for seed in range(2)]


@pytest.mark.parametrize("data", [{}, {"split": "few_label", "train_per_class": 4}])
def test_identical_splits_give_way_to_seeds(data):
    alike = {"toy": {"dataset": planted(), **data}}  # It has 4 public labels a class.
    plan = Suite(["Supervised"], alike, splits=3, seeds=1).plan()
    assert [(entry.split_seed, entry.run.seed) for entry in plan] == [(0, 0), (0, 1), (0, 2)]


def test_a_grid_spans_only_the_methods_that_have_the_setting():
    plan = suite(seeds=1, grid={"model.alpha": [0.1, "1e-2"]}).plan()
    assert [entry.row.label for entry in plan] == [
        "Supervised",
        "NASA alpha=0.1",
        "NASA alpha=1e-2",
    ]
    assert plan[2].run.model["alpha"] == 0.01


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"grid": {"model.alfa": [1]}}, "None of the methods has the setting model.alfa"),
        ({"grid": {"model.alpha": 1}}, "give a list"),
        ({"grid": {"model.alpha": [1, -1]}}, "alpha is -1"),
        ({"settings": {"alpha": 1}}, "begin it with model"),
        ({"tune": {"trails": 3}}, "give any of trials"),
        ({"tune": {"trials": 0}}, "trials is 0"),
        ({"tune": {"space": {"model.alfa": [1]}}}, "has the setting model.alfa"),
        ({"methods": ["GCNLPA"], "settings": {"data.inductive": True}}, "leave inductive unset"),
        ({"seeds": 0}, "seeds is 0"),
        ({"baseline": "GCN"}, "choose one of Supervised, NASA"),
    ],
)
def test_a_bad_suite_is_refused_before_any_run(changes, cause, executed):
    with pytest.raises(GraphRegError, match=cause):
        benchmark(suite(**changes), workers=1)
    assert executed == []


LABELS = {"data.split": ["few_label"], "data.train_per_class": [1, 4]}


@pytest.mark.parametrize(
    ("changes", "row", "baseline"),
    [
        (
            {"grid": LABELS},
            "NASA split=few_label train_per_class=4",
            "Supervised split=few_label train_per_class=4",
        ),
        (
            {"grid": LABELS, "baseline": "NASA split=few_label train_per_class=1"},
            "Supervised split=few_label train_per_class=4",
            "NASA split=few_label train_per_class=4",
        ),
        ({"grid": {"model.lr": [1, 2]}}, "NASA lr=2", "Supervised lr=2"),
        (
            {"grid": {"model.lr": [1, 2]}, "baseline": "Supervised lr=1"},
            "NASA lr=2",
            "Supervised lr=1",
        ),
        ({"grid": {"model.alpha": [1, 2]}}, "NASA alpha=2", "Supervised"),
        ({"grid": {"model.alpha": [1, 2]}, "methods": ["NASA"]}, "NASA alpha=2", "NASA alpha=1"),
    ],
)
def test_a_row_is_paired_within_its_cell_of_the_grid(changes, row, baseline):
    assert suite(**changes).baselines(suite(**changes).rows())[row] == baseline


def test_a_grid_over_labels_gives_differences_columns_and_a_figure():
    settings = SHORT | {"data.split": "few_label"}
    grid = {"data.train_per_class": [1, 4]}
    report = benchmark(suite(grid=grid, settings=settings), workers=1)
    means = report.summary.test_acc.to_numpy()
    assert report.summary.difference[2:].tolist() == pytest.approx(means[2:] - means[:2])
    assert report.summary.difference[:2].isna().all()
    assert r"{train\_per\_class} & 1 & 4 \\" in report.latex()
    (axis,) = report.figures()["-data.train_per_class"].axes
    drawn = [container.lines[0].get_xydata().ravel().tolist() for container in axis.containers]
    assert drawn[1] == pytest.approx([1, 100 * means[2], 4, 100 * means[3]])
    figure = Path("runs/benchmark/benchmark-data.train_per_class.pdf").read_bytes()
    assert figure.startswith(b"%PDF")
    assert b"/Type3" not in figure


def test_the_gap_is_averaged_over_the_seeds(executed):
    report = benchmark(suite(methods=["NASA"]), workers=1)
    histories = [run_of(run.fit(run.load_data())[0].trainer).history for run in executed]
    curves = torch.tensor([list(history.curve("gap/loss").values()) for history in histories])
    drawn = report.figures()["-gap"].axes[0].lines[0].get_ydata()
    assert list(drawn) == pytest.approx(curves.mean(dim=0).tolist(), abs=1e-4)
    kept = curves[[0, 1], report.runs.best_epoch.tolist()]
    assert report.summary.gap[0] == pytest.approx(float(kept.mean()), abs=1e-5)


def test_the_table_shows_safeguards_and_counts_runs_in_the_warm_up():
    harmful = {"model": "NASA", "model.alpha": 1e4, "model.lr": 0.2, "model.warmup_epochs": 30}
    bare = {"model.warmup_epochs": 0, "model.ramp_epochs": 0, "model.alignment": 0}
    methods = {
        "harmful": harmful | {"model.ramp_epochs": 0},
        "strict": harmful | {"model.fallback": False},
        "bare": {"model": "NASA", "data.scaling": "none"} | bare,
    }
    report = benchmark(suite(methods=methods, settings={"trainer.max_epochs": 32}), workers=1)
    assert report.summary.in_warmup.tolist() == [2, 0, 0]
    assert report.summary.safeguards.tolist() == ["warm-up, alignment 0.77, scaling"] * 2 + ["none"]
    assert "2 (2 in warm-up)" in report.table()
    assert r"$^{\dagger2}$" in report.latex()
    assert pd.read_csv("runs/benchmark/benchmark-runs.csv").in_warmup.sum() == 2


def test_logs_are_filed_by_method_data_set_and_seed(executed):
    benchmark(suite(), workers=1)
    logged = suite(methods={"../a/b": "NASA"}, settings=SHORT | {"trainer.logger": True})
    for _ in range(2):
        benchmark(logged, workers=1)
    assert len(executed) == 4 + 2  # The stored results had no logs.
    folders = sorted(path.parent.as_posix() for path in Path().rglob("events.*"))
    assert set(folders) == {f"runs/benchmark/logs/a_b/toy/seed_{seed}" for seed in range(2)}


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
    assert r"b\_c \${\textbackslash}x\$" in Path("out.tex").read_text()
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


def test_the_best_mean_is_bold():
    lines = report("new", [0] * 4).latex().splitlines()
    assert lines[5].endswith(r"& 65.0 $\pm$ 12.9 \\")
    assert lines[6].endswith(r"& \textbf{69.0} $\pm$ 15.5 \\")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_the_table_compiles():
    Path("table.tex").write_text(report(r"[η = 0.5 & 100%] {#^~} <\x_1>", [0] * 4).latex())
    paper = (
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    )
    Path("paper.tex").write_text(paper)
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout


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
