"""Tables in, predictions out."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import cli, cli_error, fit
from lightning import Trainer
from make_library import write_library

from graph_reg import NASA, TableDataModule
from graph_reg.callbacks import prediction_table
from graph_reg.experiments import Suite, benchmark

DATA = "--data TableDataModule --data.nodes nodes.csv --data.edges edges.csv --data.label genre"
FIT = f"fit --model NASA {DATA} --trainer.max_epochs 60 --trainer.logger false"
PREDICT = "predict --ckpt_path runs/checkpoints/best.ckpt"


@pytest.fixture
def genres():
    return pd.Series(write_library(Path()))


def table(name):
    return pd.read_csv(name, dtype=str, keep_default_na=False)


def predictions(name="predictions.csv"):
    return pd.read_csv(name, index_col="id")


def test_two_commands_give_the_missing_labels(genres, capsys, monkeypatch):
    cli(FIT)
    assert "text: blurb" in capsys.readouterr().out
    result = json.loads(Path("runs/result.json").read_text())
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    cli("predict --ckpt_path ../runs/checkpoints/best.ckpt --output out.parquet --embeddings")
    assert f"{result['val_ece_after']:.1%} calibrated" in capsys.readouterr().out
    found = pd.read_parquet("out.parquet").set_index("id")
    assert found.index.equals(genres.index)
    assert (found.prediction == genres).mean() > 0.8
    assert found.split.value_counts().to_dict() == {"none": 540, "train": 36, "val": 12, "test": 12}
    probabilities = found[["p_crime", "p_fantasy", "p_science"]]
    assert np.allclose(probabilities.sum(axis=1), 1)
    assert found.confidence.tolist() == [row[f"p_{row.prediction}"] for _, row in found.iterrows()]
    assert found.filter(like="embedding_").shape == (600, 32)
    assert (found.prediction == genres)[found.split == "test"].mean() == pytest.approx(
        result["test_acc"]
    )


@pytest.mark.parametrize("columns", [["id", "blurb", "pages", "binding", "genre"], ["id", "genre"]])
def test_a_later_export_gets_the_same_predictions(genres, columns):
    nodes = table("nodes.csv")[columns]
    nodes.to_csv("nodes.csv", index=False)
    cli(FIT)
    cli(PREDICT)
    newcomer = {"id": "new", "blurb": "unheard of", "pages": "9000", "binding": "scroll"}
    later = pd.concat([nodes, pd.DataFrame([newcomer])])[columns[-2::-1]].sample(
        frac=1, random_state=0
    )
    later.rename(columns=str.upper).to_csv("later.csv", index=False, sep=";")
    cli(f"{PREDICT} --data.nodes later.csv --output later-out.csv")
    before, after = (
        predictions(n).drop(columns="label") for n in ("predictions.csv", "later-out.csv")
    )
    assert after.index.tolist() == later.id.tolist()
    pd.testing.assert_frame_equal(after.loc[before.index], before, atol=1e-4)

    fantasy = before.p_fantasy.nlargest(5).index
    Path("more.csv").write_text(
        Path("edges.csv").read_text() + "".join(f"new,{b},2\n" for b in fantasy)
    )
    cli(f"{PREDICT} --data.nodes later.csv --data.edges more.csv")
    assert predictions().prediction["new"] == "fantasy"
    assert (predictions().prediction[before.index] == before.prediction).mean() > 0.98


def test_a_later_export_that_would_mislead_is_refused(genres):
    np.save("x.npy", np.eye(3)[np.arange(600) % 3])
    cli(f"{FIT} --data.features x.npy --trainer.max_epochs 2")
    table("nodes.csv").drop(columns="pages").to_csv("narrow.csv", index=False)
    table("nodes.csv")[::-1].to_csv("backwards.csv", index=False)
    assert "no column 'pages'" in cli_error(f"{PREDICT} --data.nodes narrow.csv")
    assert "in the new order" in cli_error(f"{PREDICT} --data.nodes backwards.csv")
    assert "trained with --data.edges" in cli_error(f"{PREDICT} --data.edges null")


def test_no_output_replaces_an_input(genres):
    cli(f"{FIT} --trainer.max_epochs 2")
    os.link("edges.csv", "alias.csv")
    content = Path("nodes.csv").read_bytes()
    Path("later.csv").write_bytes(content)
    for output in ("nodes.csv", "later.csv", "alias.csv"):
        assert "input files" in cli_error(f"{PREDICT} --data.nodes later.csv --output {output}")
    assert Path("nodes.csv").read_bytes() == content


def test_formulas_stay_text_in_csv_and_exact_in_parquet():
    Path("nodes.csv").write_text("id,genre\n=1+1,@a\n-5,@a\n007,b\n+cmd,b\n")
    Path("edges.csv").write_text("=1+1,-5\n007,+cmd\n")
    cli(FIT)
    cli(PREDICT)
    cli(f"{PREDICT} --output out.parquet")
    assert table("predictions.csv").id.tolist() == ["'=1+1", "-5", "007", "'+cmd"]
    assert table("predictions.csv").prediction.tolist() == ["'@a", "'@a", "b", "b"]
    assert pd.read_parquet("out.parquet").id.tolist() == ["=1+1", "-5", "007", "+cmd"]


def test_a_reloaded_model_brings_its_encoders_to_new_frames(genres):
    nodes, edges = table("nodes.csv"), table("edges.csv")
    data = TableDataModule(nodes, edges, "genre")
    trainer = fit(NASA, data, trainer={"logger": False})
    expected = prediction_table(data, trainer.predict(trainer.model, data)[0])
    model = NASA.load_from_checkpoint("checkpoints/best.ckpt")
    later = TableDataModule(nodes.drop(columns="genre")[::-1], edges)
    found = prediction_table(later, Trainer(logger=False).predict(model, later)[0])
    expected["label"] = expected.label.mask(expected.split == "test")  # It remembers the others.
    pd.testing.assert_frame_equal(found[::-1].reset_index(drop=True), expected, atol=1e-5)
    assert "give --data.nodes" in cli_error("predict --ckpt_path checkpoints/best.ckpt")


def test_a_table_run_resumes_and_tests_from_its_checkpoint(genres, capsys):
    cli(f"{FIT} --model.warmup_epochs 2 --trainer.max_epochs 8 --trainer.default_root_dir whole")
    cli(f"{FIT} --model.warmup_epochs 2 --trainer.max_epochs 4")
    cli("fit --ckpt_path runs/checkpoints/last.ckpt --trainer.max_epochs 8 --trainer.logger false")
    whole, resumed = (
        json.loads(Path(run, "result.json").read_text()) for run in ("whole", "runs/version_0")
    )
    assert resumed["test_loss"] == whole["test_loss"]
    capsys.readouterr()
    cli("test --ckpt_path runs/version_0/checkpoints/best.ckpt")
    assert f"{whole['test_loss']:.4f}" in capsys.readouterr().out


def test_the_other_commands_take_tables(genres, capsys):
    cli(f"inspect {DATA}")
    report = capsys.readouterr().out
    assert all(part in report for part in ("category: binding", "Homophily", "fantasy", "merged"))
    short = f"{DATA} --trainer.max_epochs 2"
    cli(f"benchmark {short} --runs 2 --workers 1")
    assert table("runs/benchmark/benchmark.csv").dataset.tolist() == ["nodes"] * 4
    cli(f"probe {short} --seeds 1 --rates 0.5")
    assert "drop_edge" in capsys.readouterr().out
    cli(f"tune {short} --trials 1 --seeds 1 --output best.yaml")
    cli("fit --config best.yaml --trainer.logger false")
    assert "NASA on nodes" in capsys.readouterr().out
    frames = {"nodes": table("nodes.csv"), "edges": table("edges.csv"), "label": "genre"}
    suite = Suite(["NASA"], {"mine": frames}, runs=1, settings={"trainer.max_epochs": 2})
    assert benchmark(suite, workers=1).summary.runs.tolist() == [1]


@pytest.mark.parametrize("model", ["", "--model NASA"])
def test_inspect_shows_the_split_that_fit_uses(genres, model, capsys):
    shown = []
    for command in "inspect", "fit --trainer.max_epochs 2":
        cli(f"{command} {DATA} {model}")
        shown += [line for line in capsys.readouterr().out.splitlines() if "Labels:" in line]
    assert shown[0] == shown[1]
