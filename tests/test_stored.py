"""What users stored with an earlier release still opens. stored/<n> is format version n."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from helpers import BARE, cli, fit, loaded, planted
from lightning import Trainer
from torch.testing import assert_close
from torch_geometric.nn import GraphSAGE

from graph_reg import SMixup, methods

# Each was trained on the planted graph; probabilities.pt holds what it then predicted.
MODELS = Path(__file__).with_name("stored") / "1/methods"
PREDICTED = torch.load(MODELS / "probabilities.pt")


@pytest.mark.parametrize(
    "folder", sorted(Path(__file__).with_name("stored").iterdir()), ids=lambda f: f.name
)
def test_a_stored_run_predicts_resumes_and_repeats(folder):
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    cli("predict --ckpt_path best.ckpt --output now.csv")
    now = pd.read_csv("now.csv").drop(columns="label")
    pd.testing.assert_frame_equal(now, pd.read_csv("predictions.csv"), atol=1e-5)
    cli("fit --ckpt_path last.ckpt --trainer.max_epochs 8 --trainer.logger false")
    cli("fit --config config.yaml --trainer.default_root_dir again")
    results = [json.loads(Path(run, "result.json").read_text()) for run in ("runs", "again")]
    assert [result["epochs"] for result in results] == [8, 6]


@pytest.mark.parametrize("name", [name for name in PREDICTED if not name.endswith("-last")])
def test_a_stored_model_predicts_as_it_did(name):
    graph, path = planted(), MODELS / f"{name}.ckpt"
    if name == "gaps":  # Its release gave each id a column, and did not read edge_attr.
        graph = planted(y=2 * graph.y, edge_attr=(graph.edge_index[0] % 5 + 1.0)[:, None])
    given = {"backbone": GraphSAGE(24, 4, 2, 3)} if name == "built" else {}
    model = getattr(methods, name, methods.Supervised).load_from_checkpoint(path, **given)
    trainer = Trainer(accelerator="cpu", **BARE)
    assert_close(trainer.predict(model, loaded(graph))[0], PREDICTED[name], atol=1e-5, rtol=0)
    hits = (PREDICTED[name].argmax(dim=1) == graph.y)[42:].float().mean()
    assert trainer.test(model, loaded(graph), path)[0]["test/acc"] == pytest.approx(hits)


def test_a_stored_run_resumes_as_it_did():
    trainer = fit(SMixup, epochs=14, hidden_channels=4, ckpt_path=MODELS / "SMixup-last.ckpt")
    assert trainer.global_step == 14
    (probabilities,) = trainer.predict(trainer.model, trainer.datamodule)
    assert_close(probabilities, PREDICTED["SMixup-last"], atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", ["nodes", "bare"])
def test_a_stored_model_reads_its_tables_as_it_did(name):
    """They hold heavy tails, vowel signs, NA, 1.0, types and a stated direction."""
    shutil.copytree(MODELS.with_name("tables"), ".", dirs_exist_ok=True)
    cli(f"predict --ckpt_path {name}.ckpt --data.nodes {name}.csv --data.edges edges.csv")
    now, then = (pd.read_csv(file) for file in ("predictions.csv", f"{name}-predictions.csv"))
    pd.testing.assert_frame_equal(now.drop(columns="label"), then, atol=1e-5)
