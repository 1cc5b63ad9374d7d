"""Splits by fractions, label noise and inductive training."""

import json
from pathlib import Path

import pytest
import torch
from helpers import METHODS, cli, fit, loaded, planted, same_weights

from graph_reg import NASA, Auto, GraphRegError, LabelPropagation
from graph_reg.callbacks.keeper import run_of


def sizes(data):
    parts = data.train_labels, data.val_labels, data.test_labels
    assert len(torch.cat([part.nodes for part in parts]).unique()) == sum(map(len, parts))
    return [part.classes.bincount(minlength=3).tolist() for part in parts]


@pytest.mark.parametrize(
    ("fractions", "each_class"),
    [
        ({"train_fraction": 0.6}, [18, 6, 6]),
        ({"train_fraction": 0.1, "val_fraction": 0.1}, [3, 3, 24]),
        ({"train_fraction": 0.1, "test_fraction": 0.7}, [3, 6, 21]),
        ({"train_fraction": 0.1, "val_fraction": 0.2, "test_fraction": 0.3}, [3, 6, 9]),
        ({"train_fraction": 0.001, "val_fraction": 0}, [1, 0, 29]),
    ],
)
def test_fractions_hold_in_each_class(fractions, each_class):
    assert sizes(loaded(**fractions)) == [[size] * 3 for size in each_class]


@pytest.mark.parametrize("setting", [{"train_fraction": 0.5}, {"label_noise": 0.5}])
def test_the_split_seed_alone_decides_the_draw(setting):
    first, other = (loaded(split_seed=seed, **setting) for seed in (1, 2))
    torch.manual_seed(5)
    assert loaded(split_seed=1, **setting).digest() == first.digest() != other.digest()
    assert first.with_split_seed(2).digest() == other.digest()
    assert first.num_splits is None


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"val_fraction": 0.2}, "need a train_fraction"),
        ({"train_fraction": 0.6, "val_fraction": 0.5}, "add up to 1.1"),
        ({"train_fraction": 60}, "train_fraction is 60"),
        ({"train_fraction": 0.6, "train_per_class": 2}, "remove it, or counts"),
        ({"train_fraction": 0.6, "split": "public"}, "remove it, or a public"),
        ({"label_noise": 1}, "label_noise is 1"),
    ],
)
def test_mistakes_are_named(settings, cause):
    with pytest.raises(GraphRegError, match=cause):
        loaded(**settings)


def test_noise_changes_that_share_of_the_seen_labels_and_no_test_label():
    graph = planted(y=2 * planted().y)
    data = loaded(graph, label_noise=0.5)
    data.setup("fit")
    parts = data.train_labels, data.val_labels, data.test_labels
    assert [int((2 * part.classes != graph.y[part.nodes]).sum()) for part in parts] == [6, 15, 0]
    assert graph.y.equal(2 * planted().y)


@pytest.mark.parametrize("protocol", ["--data.label_noise 0.4", "--data.inductive true"])
@pytest.mark.parametrize("method", ["NASA", "LabelPropagation"])
def test_a_checkpoint_is_scored_under_its_protocol(method, protocol, capsys):
    short = "--data.train_fraction 0.1 --trainer.max_epochs 6 --trainer.logger false"
    cli(f"fit --model {method} {protocol} {short}")
    result = json.loads(Path("runs/result.json").read_text())
    for command, score in ("validate", "val_loss"), ("test", "test_loss"):
        capsys.readouterr()
        cli(f"{command} --ckpt_path runs/checkpoints/best.ckpt")
        printed = dict(line.split() for line in capsys.readouterr().out.splitlines())
        assert float(printed[score]) == pytest.approx(result[score], abs=1e-4)


def partly_held_out(changed=slice(0), sparse=True):
    """Nodes 42 to 59 are unlabelled. The `changed` ones have other features and further edges."""
    graph, nodes = planted(sparse=sparse, test_mask=torch.arange(90) >= 60), torch.arange(90)
    graph.x[changed] = 9 * graph.x[changed].roll(1, dims=1)
    new = torch.stack([nodes[changed], nodes[changed] % 12])
    graph.edge_index = torch.cat([graph.edge_index, new, new.flip(0)], dim=1)
    return graph


def check_unseen(method, sparse=True, **settings):
    def run(changed):
        return run_of(
            fit(method, loaded(partly_held_out(changed, sparse), inductive=True, **settings))
        )

    plain, other_test, other_val, other_unlabelled = map(
        run, [slice(0), slice(60, 90), slice(12, 42), slice(42, 60)]
    )
    assert other_test.history.epochs == plain.history.epochs
    assert same_weights(other_test.best.weights, plain.best.weights)
    assert other_val.history.curve("loss/total") == plain.history.curve("loss/total")
    assert other_val.history.curve("val/loss") != plain.history.curve("val/loss")
    assert other_unlabelled.history.epochs != plain.history.epochs


@pytest.mark.parametrize("name", sorted(METHODS.keys() - {"GCNLPA"}))
def test_inductive_training_sees_no_held_out_node(name):
    check_unseen(METHODS[name])


def test_dense_features_and_mini_batches_are_inductive_too():
    check_unseen(NASA, sparse=False, batch_size=24)


@pytest.mark.parametrize("method", [NASA, LabelPropagation])
def test_an_inductive_test_sees_the_whole_graph(method):
    trainer = fit(method, loaded(partly_held_out(), inductive=True), epochs=40)
    assert trainer.test(trainer.model, trainer.datamodule, verbose=False)[0]["test/acc"] > 0.8


@pytest.mark.parametrize("method", [Auto, METHODS["GCNLPA"]])
def test_a_transductive_method_is_refused(method):
    with pytest.raises(GraphRegError, match="leave inductive unset"):
        fit(method, loaded(inductive=True))
