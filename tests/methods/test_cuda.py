"""Run where there is a CUDA device."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import BARE, METHODS, KillAt, Killed, books, fit, loaded, planted, quick
from lightning import Trainer
from torch.testing import assert_close

from graph_reg import NASA, Auto, GraphRegressor, SMixup
from graph_reg.graph import DenseFeatures

ON_GPU = {"accelerator": "cuda", "devices": 1}
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize("batch_size", [None, 64])
@pytest.mark.parametrize("sparse", [True, False])
@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_a_model_learns_on_the_gpu_and_predicts_alike_on_the_cpu(method, sparse, batch_size):
    if batch_size and method.func.needs_whole_graph:
        pytest.skip("this method refuses mini-batches")
    data = loaded(planted(200, sparse=sparse), batch_size=batch_size)
    trainer = fit(method, data, epochs=40, trainer=BARE | ON_GPU)
    model = trainer.lightning_module
    assert trainer.test(model, data, verbose=False)[0]["test/acc"] > 0.8
    (on_gpu,) = trainer.predict(model, data)
    (on_cpu,) = Trainer(accelerator="cpu", **BARE).predict(model, data)
    assert_close(on_gpu.cpu(), on_cpu, atol=1e-4, rtol=0)


@pytest.mark.parametrize("method", [NASA, SMixup])
def test_a_run_of_the_gpu_resumes_on_the_cpu(method):
    with pytest.raises(Killed):
        fit(method, epochs=30, trainer=ON_GPU | {"callbacks": [KillAt(20)]})
    last = "lightning_logs/version_0/checkpoints/last.ckpt"
    trainer = fit(method, epochs=30, trainer={}, ckpt_path=last)
    assert trainer.test(trainer.model, trainer.datamodule, verbose=False)[0]["test/acc"] > 0.8


def test_auto_takes_the_features_to_the_gpu_only_for_its_networks(monkeypatch):
    moves, to = [], DenseFeatures.to
    monkeypatch.setattr(DenseFeatures, "to", lambda own, at: moves.append(at.type) or to(own, at))
    trainer = fit(Auto, planted(sparse=False), trainer=BARE | ON_GPU, members=["trees"])
    trainer.test(trainer.model, trainer.datamodule, verbose=False)
    assert "cuda" not in moves
    fit(Auto, planted(sparse=False), trainer=BARE | ON_GPU, members=["residual"])
    assert moves.count("cuda") == 1


@pytest.mark.parametrize("device", ["auto", "cuda"])
@pytest.mark.parametrize("method", ["Auto", "NASA", "LabelPropagation"])
def test_the_classifier_predicts_explains_and_suggests(method, device):
    (nodes, edges, genres), before = books(3000), torch.cuda.get_rng_state()
    model = quick(method, device=device, max_epochs=60).fit(nodes, edges, "genre")
    assert torch.cuda.get_rng_state().equal(before)
    assert (model.result_["device"], model.method_.device.type == "cuda") == (
        "cuda",
        device == "cuda",
    )
    assert (model.predict(nodes, edges) == genres).mean() > 0.9
    assert genres[2000] in str(model.explain("B2000"))
    assert len(model.suggest(count=5)) == 5
    links = pd.DataFrame({"source": "new", "target": ["B001", "B004"]})
    found = model.predict_new(pd.DataFrame({"id": ["new"], "pages": [300]}), links)
    assert found.prediction.tolist() == ["poetry"]
    model.report("report.html")
    assert (pickle.loads(pickle.dumps(model)).predict() == model.predict()).all()


@pytest.mark.parametrize("method", ["Auto", "Supervised"])
def test_numbers_and_tags_train_on_the_gpu(method):
    nodes, edges, genres = books(600)
    values = np.arange(600) % 3 + 0.37
    numbers = nodes.assign(genre=pd.Series(values).where(nodes.genre.notna()))
    model = GraphRegressor(method, verbose=False, device="cuda").fit(numbers, edges, "genre")
    assert np.abs(model.predict() - values).mean() < 0.3
    tags = nodes.assign(genre=nodes.genre + "|book")
    model = quick(method, device="cuda", max_epochs=100).fit(tags, edges, "genre", task="tags")
    assert np.mean([genre in row for genre, row in zip(genres, model.predict(), strict=True)]) > 0.9


def test_a_run_on_the_cpu_leaves_the_gpu_alone():
    code = "import torch, graph_reg.cli as cli; cli.main(); assert not torch.cuda.is_initialized()"
    settings = ["--trainer.accelerator=cpu", "--trainer.max_epochs=3"]
    subprocess.run([sys.executable, "-c", code, "fit", *settings], check=True)
