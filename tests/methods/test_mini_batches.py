import json
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import torch_geometric.nn as pyg
from helpers import cli, fit, loaded, planted, random_graph, same_weights
from lightning import Trainer
from torch.testing import assert_close

from graph_reg import GLP, NASA, GraphDataModule, GraphRegError, Supervised, TableDataModule
from graph_reg.backbones import APPNP, GCN, MixHop, PyGBackbone, TwoBranchSAGE
from graph_reg.graph import DenseFeatures
from graph_reg.graph.lazy import LazyFeatures
from graph_reg.methods import checks


@pytest.mark.parametrize("sparse", [True, False])
def test_every_batch_is_a_small_induced_subgraph_around_labels(sparse):
    graph = planted(2000, sparse=sparse)
    graph.edge_weight = torch.rand(graph.num_edges) + 0.1
    data = loaded(graph, batch_size=150)
    adjacency, x = data.graph.adjacency.to_dense(), data.features.to_dense()
    batches = [batch for _ in range(5) for batch in data.train_dataloader()]
    assert len(batches) == 5 * 14
    for batch in batches:
        nodes, labelled = batch.nodes, batch.nodes[batch.train.nodes]
        assert len(nodes) <= 150
        assert batch.graph.adjacency.to_dense().equal(adjacency[nodes][:, nodes])
        assert batch.features.to_dense().equal(x[nodes])
        assert set() < set(labelled.tolist()) <= set(range(12))
        assert batch.train.classes.equal(graph.y[labelled])
        assert torch.isin(adjacency[labelled].nonzero()[:, 1], nodes).all()
    assert len(torch.cat([batch.nodes for batch in batches]).unique()) > 0.8 * 2000


BACKBONES = {
    "GCN": lambda: GCN(4, 3),
    "deep GCN": lambda: GCN(4, 3, num_layers=3),
    "Luo's GCN": lambda: GCN(4, 3, norm="batch", residual=True, head=True),
    "PyG GCN": lambda: PyGBackbone(pyg.GCN(4, 8, 2, 3)),
    "GAT": lambda: PyGBackbone(pyg.GAT(4, 8, 2, 3)),
    "APPNP": lambda: APPNP(4, 3),
    "MixHop": lambda: MixHop(4, 3),
    "TwoBranchSAGE": lambda: TwoBranchSAGE(4, 3),
    "SGC": lambda: PyGBackbone(pyg.SGConv(4, 3, K=2)),
    "Cheb": lambda: PyGBackbone(pyg.ChebConv(4, 3, K=4)),
    "ARMA": lambda: PyGBackbone(pyg.ARMAConv(4, 3, num_layers=3, act=None)),
    "Gated": lambda: PyGBackbone(pyg.GatedGraphConv(4, num_layers=3)),
}


@pytest.mark.parametrize("embed", [False, True])
@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("name", BACKBONES)
@torch.no_grad()
def test_evaluation_in_chunks_is_exact(name, symmetric, embed):
    backbone, nodes = BACKBONES[name]().eval(), torch.randperm(3000)[:20]
    features, graph = DenseFeatures(torch.randn(3000, 4)), random_graph(0, 3000, True, symmetric)
    if embed and name in ("SGC", "Cheb", "ARMA", "Gated"):  # Each is a single layer.
        with pytest.raises(GraphRegError, match="no hidden layer"):
            backbone.in_chunks(features, graph, nodes, 16, embed)
        return
    in_chunks = backbone.in_chunks(features, graph, nodes, 16, embed)
    assert_close(in_chunks, (backbone.embed if embed else backbone)(features, graph)[nodes])


def test_the_command_line_predicts_alike_in_chunks_and_at_once():
    cli(
        "fit --model SMixup --data.batch_size 600 --trainer.max_epochs 3 --trainer.logger false "
        "--trainer.callbacks+=EdgeGradients --trainer.callbacks+=Embeddings "
        "--trainer.callbacks.max_nodes 40"
    )
    predict = "predict --ckpt_path runs/checkpoints/best.ckpt --embeddings"
    cli(f"{predict} --output pieces.csv")
    cli(f"{predict} --output whole.csv --data.batch_size null")
    pd.testing.assert_frame_equal(pd.read_csv("pieces.csv"), pd.read_csv("whole.csv"), atol=1e-5)
    assert len(list(Path("runs/figures").iterdir())) == 2


def test_memory_mapped_features_are_not_copied():
    graph = planted(sparse=False)
    np.save("x.npy", graph.x.numpy())
    mapped = np.load("x.npy", mmap_mode="r")
    data = loaded(planted(sparse=False, x=mapped), batch_size=32)
    assert data.features.raw.data_ptr() == mapped.ctypes.data
    assert data.features.to_dense().equal(loaded(graph).features.to_dense())

    nodes = pd.DataFrame({"id": range(90), "topic": graph.y})
    edges = pd.DataFrame(graph.edge_index.T.numpy(), columns=["source", "target"])
    settings = {"directed": True, "edge_summaries": False, "batch_size": 32}
    table = TableDataModule(nodes, edges, "topic", "x.npy", **settings)
    table.setup()
    assert isinstance(table.features, LazyFeatures)
    assert_close(table.features.to_dense(), data.features.to_dense())


def test_a_graph_that_will_not_fit_is_told_the_flag(monkeypatch):
    monkeypatch.setattr(checks, "free_bytes", lambda device: 10_000)
    with pytest.raises(GraphRegError, match=r"--data\.batch_size"):
        fit(NASA)
    with pytest.raises(GraphRegError, match="choose a method such as NASA"):
        fit(GLP)
    assert fit(NASA, loaded(batch_size=32), epochs=1).current_epoch == 1


WATCHED = """
import torch
from graph_reg import GLP, SMixup

class Watched(SMixup):
    def on_train_batch_end(self, outputs, batch, batch_idx):
        last = {"nodes": batch.nodes, "weights": self.state_dict()}
        torch.save(last, f"rank{self.global_rank}.pt")
"""
TRAIN = str(Path(__file__).parents[2] / "train.py")
FIT = ["fit", "--model=watched.Watched", "--data.batch_size=300", "--trainer.max_epochs=6"]
FIT += ["--trainer.accelerator=cpu", "--trainer.strategy=ddp"]


def one_host():
    return [[sys.executable, TRAIN, *FIT, "--trainer.devices", "2"]]


def two_hosts():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    torchrun = f"-m torch.distributed.run --nnodes 2 --master-addr 127.0.0.1 --master-port {port}"
    return [
        [
            sys.executable,
            *torchrun.split(),
            f"--node-rank={rank}",
            TRAIN,
            *FIT,
            "--trainer.num_nodes=2",
        ]
        for rank in range(2)
    ]


@pytest.mark.parametrize("launch", [one_host, two_hosts])
def test_two_ranks_share_the_batches_the_weights_and_one_folder(launch, capsys, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    Path("watched.py").write_text(WATCHED)
    processes = [
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for command in launch()
    ]
    try:
        output = "".join(process.communicate(timeout=240)[0] for process in processes)
    finally:
        for process in processes:
            process.terminate()
    assert [process.returncode for process in processes] == [0] * len(processes)
    assert output.count("best epoch") == 1

    first, second = torch.load("rank0.pt"), torch.load("rank1.pt")
    assert same_weights(first["weights"], second["weights"])
    assert not first["nodes"].equal(second["nodes"])
    (run,) = Path("runs/Watched-digits").iterdir()
    assert torch.load(run / "checkpoints/last.ckpt")["global_step"] == 3 * 6
    result = json.loads((run / "result.json").read_text())
    for command, name in ("validate", "val_loss"), ("test", "test_acc"):
        cli(f"{command} --ckpt_path {run}/checkpoints/best.ckpt")
        alone = dict(line.split() for line in capsys.readouterr().out.splitlines())
        assert float(alone[name]) == pytest.approx(result[name], abs=1e-4)


def test_several_devices_never_repeat_the_whole_graph():
    model = Supervised()
    model.trainer = Trainer(accelerator="cpu", devices=2, strategy="ddp", logger=False)
    model.trainer.datamodule = GraphDataModule()
    with pytest.raises(GraphRegError, match="set devices to 1"):
        model.configure_callbacks()


def test_a_method_s_own_forward_is_what_the_pieces_compute():
    class Negated(Supervised):
        def forward(self, features, graph):
            return -super().forward(features, graph)

    trainer = fit(Negated, loaded(batch_size=32), epochs=1)
    (in_chunks,), (at_once,) = (
        trainer.predict(trainer.model, data) for data in (trainer.datamodule, loaded())
    )
    assert_close(in_chunks, at_once)
