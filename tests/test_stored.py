"""What users stored with an earlier release still opens. stored/<n> is format version n."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from helpers import BARE, cli, fit, loaded, planted, tables
from lightning import Trainer
from torch.testing import assert_close
from torch_geometric.nn import GraphSAGE

from graph_reg import GraphClassifier, methods
from graph_reg.experiments import Suite, benchmark, tune
from graph_reg.experiments.run import Run

STORED = Path(__file__).with_name("stored")
# Each was trained on the planted graph; probabilities.pt holds what it then predicted.
PREDICTED = {
    f"{file.parents[1].name}/methods/{name}.ckpt": probabilities
    for file in sorted(STORED.glob("*/methods/probabilities.pt"))
    for name, probabilities in torch.load(file).items()
}
TABLES = {
    # They hold heavy tails, vowel signs, NA, 1.0, types and a stated direction.
    "1/nodes": "--data.nodes nodes.csv --data.edges edges.csv",
    "1/bare": "--data.nodes bare.csv --data.edges edges.csv",
    # Auto's. The plain table has a column of each kind.
    "2/plain": "--data.nodes plain.csv --data.edges links.csv --data.features extra.npy",
    "2/featureless": "--data.nodes featureless.csv --data.edges links.csv",
    "2/typed": "--data.nodes trees.csv parks.csv --data.edges grows.csv shades.csv",
}


def assert_same_predictions(now, file):
    then = pd.read_csv(file)
    # Those releases did not keep a given label as the prediction.
    is_kept = now.split.isin(["train", "val"])
    then.loc[is_kept, ["prediction", "confidence"]] = now[["prediction", "confidence"]]
    pd.testing.assert_frame_equal(now[then.columns], then, atol=1e-5, check_dtype=False)


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_stored_run_predicts_resumes_and_repeats(version):
    shutil.copytree(STORED / version, ".", dirs_exist_ok=True)
    data = "--data.nodes nodes.csv" + (" --data.edges edges.csv" if version == "2" else "")
    cli(f"predict --ckpt_path best.ckpt --output now.csv {data}")
    assert_same_predictions(pd.read_csv("now.csv"), "predictions.csv")
    cli(f"fit --ckpt_path last.ckpt --trainer.max_epochs 8 --trainer.logger false {data}")
    cli("fit --config config.yaml --trainer.default_root_dir again")
    results = [json.loads(Path(run, "result.json").read_text()) for run in ("runs", "again")]
    assert [result["epochs"] for result in results] == [8, 6]


def test_a_run_without_summaries_of_the_edges_resumes_from_python():
    shutil.copytree(STORED / "2", ".", dirs_exist_ok=True)
    saved = torch.load("last.ckpt")
    files = {"nodes": "nodes.csv", "edges": "edges.csv"}
    data = tables(**saved["datamodule_hyper_parameters"] | files)
    assert data.schema.summaries.names
    settings = saved["hyper_parameters"]
    trainer = fit(methods.NASA, data, epochs=8, ckpt_path="last.ckpt", **settings)
    assert (trainer.global_step, data.schema.summaries.names) == (8, [])


@pytest.mark.parametrize("file", [file for file in PREDICTED if "-last" not in file])
def test_a_stored_model_predicts_as_it_did(file):
    graph, path = planted(), STORED / file
    if path.stem == "gaps":  # Its release gave each id a column, and did not read edge_attr.
        graph = planted(y=2 * graph.y, edge_attr=(graph.edge_index[0] % 5 + 1.0)[:, None])
    given = {"backbone": GraphSAGE(24, 4, 2, 3)} if path.stem == "built" else {}
    model = getattr(methods, path.stem, methods.Supervised).load_from_checkpoint(path, **given)
    trainer = Trainer(accelerator="cpu", **BARE)
    assert_close(trainer.predict(model, loaded(graph))[0], PREDICTED[file], atol=1e-5, rtol=0)
    hits = (PREDICTED[file].argmax(dim=1) == graph.y)[42:].float().mean()
    assert trainer.test(model, loaded(graph), path)[0]["test/acc"] == pytest.approx(hits)


@pytest.mark.parametrize("name", ["Auto", "LabelPropagation"])
def test_a_stored_model_still_knows_its_own_graph(name):
    file, graph = f"2/methods/{name}.ckpt", planted()
    model = getattr(methods, name).load_from_checkpoint(STORED / file)
    probabilities = model(graph.x, graph.edge_index).softmax(dim=1)
    assert_close(probabilities, PREDICTED[file], atol=1e-4, rtol=0)


@pytest.mark.parametrize("file", [file for file in PREDICTED if "-last" in file])
def test_a_stored_run_resumes_as_it_did(file):
    method = getattr(methods, Path(file).stem.removesuffix("-last"))
    width = torch.load(STORED / file)["hyper_parameters"]["hidden_channels"]
    trainer = fit(method, epochs=14, hidden_channels=width, ckpt_path=STORED / file)
    assert trainer.global_step == 14
    (probabilities,) = trainer.predict(trainer.model, trainer.datamodule)
    assert_close(probabilities, PREDICTED[file], atol=1e-4, rtol=0)


@pytest.mark.parametrize("case", TABLES)
def test_a_stored_model_reads_its_tables_as_it_did(case):
    version, name = case.split("/")
    shutil.copytree(STORED / version / "tables", ".", dirs_exist_ok=True)
    cli(f"predict --ckpt_path {name}.ckpt {TABLES[case]}")
    assert_same_predictions(pd.read_csv("predictions.csv"), f"{name}-predictions.csv")


def test_a_stored_model_knows_its_edge_lists_in_another_order():
    shutil.copytree(STORED / "2/tables", ".", dirs_exist_ok=True)
    files = "--data.nodes trees.csv parks.csv --data.edges shades.csv grows.csv"
    cli(f"predict --ckpt_path typed.ckpt {files}")
    assert_same_predictions(pd.read_csv("predictions.csv"), "typed-predictions.csv")


@pytest.mark.parametrize("method", ["Auto", "NASA"])
def test_a_stored_classifier_predicts_as_it_did(method):
    shutil.copytree(STORED / "2/tables", ".", dirs_exist_ok=True)
    model = GraphClassifier.load(f"classifier-{method}.ckpt")
    for table in model.predict_table(), model.predict_table("plain.csv", "links.csv"):
        assert_same_predictions(table, f"classifier-{method}-predictions.csv")
    assert (model.result_["method"], list(model.classes_)) == (method, ["ash", "elm", "oak"])


def test_stored_results_and_studies_count(monkeypatch):
    shutil.copytree(STORED / "2/experiments", ".", dirs_exist_ok=True)
    monkeypatch.setattr(Run, "execute", lambda *_, **__: pytest.fail("It trains again."))
    settings = {"data.scaling": "none", "trainer.max_epochs": 6}
    names = ["NASA", "LabelPropagation"]
    report = benchmark(Suite(names, {"toy": planted()}, runs=1, settings=settings), ".", workers=1)
    assert report.summary.runs.tolist() == [1, 1]
    settings |= {"model": "NASA", "data.dataset": planted()}
    study = {"storage": "sqlite:///studies.db", "study": "alpha"}
    tuned = tune(settings, {"model.alpha": [0.5, 1.0]}, trials=2, seeds=1, **study)
    assert len(tuned.study.trials) == 2


def test_a_stored_result_of_auto_is_kept_but_does_not_stand_for_a_new_run():
    shutil.copytree(STORED / "2/experiments", ".", dirs_exist_ok=True)
    before = {file: file.read_bytes() for file in Path("results").glob("*.json")}
    settings = {"data.scaling": "none", "trainer.max_epochs": 6, "model.adaptive": False}
    benchmark(Suite(["Auto"], {"toy": planted()}, runs=1, settings=settings), ".", workers=1)
    after = {file: file.read_bytes() for file in Path("results").glob("*.json")}
    assert before.items() < after.items()
