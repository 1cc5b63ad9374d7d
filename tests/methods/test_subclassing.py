"""The examples, and the hooks that they are written from."""

from collections import deque
from pathlib import Path

import numpy as np
import pytest
import torch
from correct_and_smooth import CorrectAndSmooth
from entropy import MinEntropy
from gcnii import GCNII
from helpers import (
    BARE,
    KillAt,
    Killed,
    built,
    cli,
    fit,
    loaded,
    planted,
    same_weights,
    whole_batch,
)
from lightning import Trainer
from make_library import write_library
from mean_teacher import MeanTeacher
from staged_self_training import StagedSelfTraining
from torch import nn
from torch.testing import assert_close
from torch_geometric.nn import GCN2Conv, GCNConv
from torch_geometric.nn.models import CorrectAndSmooth as PyGCorrectAndSmooth

from graph_reg import (
    GCNLPA,
    GRAND,
    NASA,
    PTA,
    Consensus,
    DropEdge,
    GraphRegError,
    SMixup,
    Supervised,
)
from graph_reg.backbones import Backbone
from graph_reg.callbacks import RunCheckpoints
from graph_reg.callbacks.keeper import run_of

EXAMPLES = {
    "Mean Teacher": (MeanTeacher, {}),
    "staged": (StagedSelfTraining, {"stage_epochs": 4, "per_class": 2}),
    "Correct and Smooth": (CorrectAndSmooth, {}),
    "GCNII": (Supervised, {"backbone": GCNII, "num_layers": 4}),
}


def stored(folder, *callbacks):
    return {"logger": False, "default_root_dir": folder, "callbacks": list(callbacks)}


def unbroken_and_resumed(method, later=None, **settings):
    unbroken = fit(method, epochs=18, trainer=stored("unbroken"), **settings)
    with pytest.raises(Killed):
        fit(method, epochs=18, trainer=stored("killed", KillAt(10), RunCheckpoints(0)), **settings)
    settings |= {"ckpt_path": "killed/checkpoints/last.ckpt", "seed": 9, **(later or {})}
    return unbroken, fit(method, epochs=18, trainer=stored("resumed"), **settings)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_learns_reloads_and_resumes_exactly(name):
    method, settings = EXAMPLES[name]
    unbroken, resumed = unbroken_and_resumed(method, lr=0.05, **settings)
    assert run_of(resumed).history.epochs == run_of(unbroken).history.epochs
    assert same_weights(resumed.model.state_dict(), unbroken.model.state_dict())
    plain = fit(Supervised, epochs=18, lr=0.05)
    assert run_of(plain).result["val_loss"] != run_of(unbroken).result["val_loss"]

    reloaded, graph = method.load_from_checkpoint("resumed/checkpoints/best.ckpt").eval(), planted()
    logits = reloaded(graph.x, graph.edge_index)
    assert_close(logits.softmax(dim=1), unbroken.predict(unbroken.model, loaded())[0])
    assert (logits.argmax(dim=1) == graph.y)[42:].float().mean() > 0.8


def test_staged_labels_grow_by_each_stage():
    trainer = fit(StagedSelfTraining, epochs=18, lr=0.05, stage_epochs=4, per_class=2)
    assert len(trainer.model.labels.nodes.unique()) == 12 + 4 * 3 * 2


def test_correct_and_smooth_agrees_with_pyg_s():
    batch, model = whole_batch(), built(CorrectAndSmooth).eval()
    graph, train = batch.graph, batch.train
    before = model(batch.features, graph).softmax(dim=1)
    model.after_training(batch)
    theirs = PyGCorrectAndSmooth(50, 0.8, 50, 0.8)
    matrix = graph.gcn_matrix
    edges = torch.stack([matrix.pattern.columns, matrix.pattern.rows]).long(), matrix.values
    expected = theirs.correct(before, train.classes, train.nodes, *edges)
    expected = theirs.smooth(expected, train.classes, train.nodes, *edges)
    agrees = model(batch.features, graph).argmax(dim=1) == expected.argmax(dim=1)
    assert (
        agrees.float().mean()
        > 0.95
        > (before.argmax(dim=1) == expected.argmax(dim=1)).float().mean()
    )


def test_what_is_changed_after_training_is_scored_and_is_done_once():
    class Doubled(Supervised):
        def after_training(self, batch):
            self.backbone.layers[-1].weight.data *= 2

    def weight(trainer):
        return trainer.model.backbone.layers[-1].weight

    plain, first = fit(Supervised), fit(Doubled, trainer=stored("first"))
    assert_close(weight(first), 2 * weight(plain))
    (scores,) = first.validate(first.model, first.datamodule, ckpt_path="best", verbose=False)
    assert run_of(first).result["val_loss"] == pytest.approx(scores["val/loss"])
    for epochs in 8, 12:
        resumed = fit(Doubled, epochs=epochs, ckpt_path="first/checkpoints/last.ckpt")
        assert_close(weight(resumed), 2 * weight(fit(Supervised, epochs=epochs)))


def test_a_tensor_that_a_checkpoint_would_lack_is_refused():
    class Forgetful(Supervised):
        def after_training(self, batch):
            self.known = batch.train.classes

    with pytest.raises(GraphRegError, match=r"sets known.* nn\.Buffer"):
        fit(Forgetful)


def test_a_transductive_method_refuses_other_graphs():
    model, graph = fit(CorrectAndSmooth).model, planted()
    order = torch.randperm(90)
    with pytest.raises(GraphRegError, match="bound to the nodes of its training graph"):
        model(graph.x[order], order.argsort()[graph.edge_index])
    with pytest.raises(GraphRegError, match="bound to the nodes"):
        Trainer(accelerator="cpu", **BARE).predict(model, loaded(planted(120)))


def test_a_transductive_method_reports_on_tables():
    write_library(Path())
    data = "--data.nodes nodes.csv --data.edges edges.csv --data.label genre"
    cli(f"fit --model correct_and_smooth.CorrectAndSmooth {data} --trainer.max_epochs 5")
    (report,) = Path("runs").rglob("report.html")
    assert "CorrectAndSmooth" in report.read_text(encoding="utf-8")


class Stateful(Supervised):
    def __init__(self, step: float = 1.0, **kwargs):
        super().__init__(**kwargs)
        self.step = step

    def on_train_start(self):
        self.totals, self.counts, self.seen = torch.zeros(90), np.zeros(2), {"epochs": set()}

    def losses(self, batch):
        self.totals += self.step
        self.counts += 1
        self.seen["epochs"].add(self.current_epoch)
        return super().losses(batch)


@pytest.mark.filterwarnings("ignore:Resuming with")
def test_own_attributes_resume_and_settings_may_still_change():
    model = unbroken_and_resumed(Stateful, later={"step": 2.0})[1].model
    assert (model.totals.unique().item(), model.counts.tolist()) == (10 + 2 * 8, [18, 18])
    assert model.seen == {"epochs": set(range(18))}


def test_an_attribute_that_cannot_resume_is_named():
    class Queued(Supervised):
        def on_train_start(self):
            self.recent = deque()

    with pytest.warns(UserWarning, match=r"cannot hold Queued\.recent"):
        unbroken_and_resumed(Queued)


@pytest.mark.parametrize("other", [NASA, MinEntropy, DropEdge, GRAND])
def test_s_mixup_combines_in_either_order(other):
    first, second = (
        fit(type("Both", parents, {})) for parents in [(SMixup, other), (other, SMixup)]
    )
    assert same_weights(first.model.state_dict(), second.model.state_dict())
    terms = [run_of(each).history.epochs[7].keys() for each in (first, fit(other), fit(SMixup))]
    assert terms[0] == terms[1] | terms[2]


@pytest.mark.parametrize(
    "parents",
    [(DropEdge, NASA), (MinEntropy, NASA), (SMixup, Consensus), (SMixup, PTA), (SMixup, GCNLPA)],
)
def test_other_combinations_are_refused_in_either_order(parents):
    for order in parents, parents[::-1]:
        with pytest.raises(GraphRegError, match=parents[1].__name__):
            fit(type("Both", order, {}), trainer=BARE | {"callbacks": [KillAt(0)]})


def test_a_class_may_join_its_parents_losses_itself():
    class Both(MinEntropy, NASA):
        def losses(self, batch):
            return MinEntropy.losses(self, batch) | NASA.losses(self, batch)

    class Half(MinEntropy, NASA):
        def losses(self, batch):
            return super().losses(batch)

    assert {"loss/entropy", "loss/neighbor"} <= run_of(fit(Both)).history.epochs[7].keys()
    with pytest.raises(GraphRegError, match="leave out NASA"):
        Half()


class Plain(nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.first, self.last = nn.Linear(in_channels, 7), GCNConv(7, out_channels)
        self.middle = GCN2Conv(7, 0.1)

    def forward(self, x, edge_index):
        hidden = self.first(x)
        return self.last(self.middle(hidden, hidden, edge_index), edge_index)

    def undecayed_parameters(self):
        return self.last.parameters()

    def parameter_groups(self):
        return [{"params": self.middle.parameters(), "weight_decay": 0.5}]


class OwnDropout(Plain):
    def __init__(self, in_channels, out_channels, input_dropout=0.3):
        super().__init__(in_channels, out_channels)

    def embed(self, x, edge_index):
        return self.first(x)[:, :5]


@pytest.mark.parametrize(
    ("backbone", "arguments", "drops"),
    [
        (Plain, {}, True),
        (Plain, {"input_dropout": 0}, False),
        (OwnDropout, {}, False),
        (OwnDropout, {"input_dropout": 0}, False),
    ],
)
def test_input_dropout_is_added_only_where_it_is_wanted(backbone, arguments, drops):
    model, batch = built(Supervised, backbone=backbone, backbone_args=arguments), whole_batch()
    first, second = (model(batch.features, batch.graph) for _ in range(2))
    assert first.equal(second) != drops


@pytest.mark.parametrize("method", [Supervised, Consensus])
def test_a_backbone_s_own_weight_decays_reach_the_optimizer(method):
    def decays(model):
        groups = model.default_optimizer().param_groups
        by_weight = {each: group["weight_decay"] for group in groups for each in group["params"]}
        trained = getattr(model, "learner", model.backbone)
        return {name: by_weight[weight] for name, weight in trained.named_parameters()}

    plain = decays(built(method, backbone=Plain, weight_decay=0.1))
    assert [plain[f"model.{n}"] for n in ("first.bias", "middle.weight1", "last.bias")] == [
        0.1,
        0.5,
        0,
    ]
    deep = decays(built(method, backbone=GCNII, weight_decay=5e-4))
    assert (deep["first.weight"], deep["convolutions.1.weight"]) == (5e-4, 0.01)


class Headed(Backbone):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.weight, self.head = (
            nn.Parameter(torch.ones(in_channels, 6)),
            nn.Linear(6, out_channels),
        )

    def forward(self, features, graph):
        return self.head(features @ self.weight)


class Shallow(Headed):
    def forward(self, features, graph):
        return (features @ self.weight)[:, :3]


@pytest.mark.parametrize(
    ("backbone", "width"),
    [("GCN", 32), ("MixHop", 96), (Plain, 7), (OwnDropout, 5), (Headed, 6), (GCNII, 32)],
)
def test_the_embedding_width_is_known_while_layers_are_built(backbone, width):
    class Projected(Supervised):
        def build_layers(self, num_features, num_classes):
            super().build_layers(num_features, num_classes)
            self.projection = nn.Linear(self.embedding_width, 2)

    model, batch = built(Projected, backbone=backbone), whole_batch()
    assert (
        model.projection.in_features == model.embed(batch.features, batch.graph).shape[1] == width
    )


@pytest.mark.parametrize(
    "settings", [{"backbone": Shallow}, {"num_layers": 1}, {"backbone": "GAT", "num_layers": 1}]
)
def test_logits_never_pass_for_embeddings(settings):
    batch = whole_batch()
    with pytest.raises(GraphRegError, match="define its embed"):
        built(Supervised, **settings).embed(batch.features, batch.graph)
