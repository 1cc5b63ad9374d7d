"""An estimate holds, or is withheld with a reason; and what follows for rare classes."""

from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import cli, cli_error
from sklearn.metrics import average_precision_score, roc_auc_score

from graph_reg import Auto, GraphClassifier, GraphRegError
from graph_reg.graph import Labels
from graph_reg.insight.verdict import describe
from graph_reg.metrics.scores import overall_scores
from graph_reg.validation.comparison import Comparison
from graph_reg.validation.held_out import Design, HeldOut
from graph_reg.validation.shares import _estimate, correction

QUICK = {"members": ["columns", "propagation"]}


def accounts(size=3000, share=0.05, strength=2.0):
    """Nodes with a noisy score, random edges, and which of them are bad."""
    draw = np.random.default_rng(0)
    is_bad = draw.random(size) < share
    nodes = pd.DataFrame({"id": range(size), "score": strength * is_bad + draw.normal(size=size)})
    edges = pd.DataFrame(draw.integers(size, size=(2 * size, 2)), columns=["source", "target"])
    return nodes, edges, is_bad


def fitted(nodes, edges, truth, known, method=None, **settings):
    names = np.where(truth, "bad", "ok") if truth.dtype == bool else truth
    model = GraphClassifier(method or Auto(**QUICK), max_epochs=30, verbose=False)
    return model.fit(nodes.assign(kind=np.where(known, names, None)), edges, "kind", **settings)


def page_of(model):
    model.report("report.html")
    return unescape(Path("report.html").read_text(encoding="utf-8"))


def first(is_of_class, count):
    return is_of_class & (is_of_class.cumsum() <= count)


def albums():
    """Tracks whose genre is that of their album, which the edges give away and no column does."""
    draw, album = np.random.default_rng(0), np.arange(900) // 10
    genres = draw.choice(list("abc"), 90)[album]
    nodes = pd.DataFrame({"id": range(900), "tempo": draw.normal(size=900)})
    pairs = [(a, b) for a in range(900) for b in range(a - a % 10, a)]
    return nodes, pd.DataFrame(pairs, columns=["source", "target"]), genres, album % 2 == 0


def test_weighted_scores_match_scikit_learn_s():
    draw = torch.Generator().manual_seed(0)
    logits = torch.randn(200, 2, generator=draw).round()  # With ties.
    classes, weights = (
        (torch.rand(200, generator=draw) < 0.3).long(),
        torch.rand(200, generator=draw),
    )
    found = overall_scores(logits, classes, "ab", weights / weights.mean())
    inputs = {"y_true": classes, "y_score": logits[:, 1] - logits[:, 0], "sample_weight": weights}
    assert found["roc_auc"] == pytest.approx(roc_auc_score(**inputs), abs=1e-5)
    assert found["average_precision"] == pytest.approx(average_precision_score(**inputs), abs=1e-5)
    assert found["acc"] == pytest.approx(np.average(logits.argmax(1) == classes, weights=weights))


def test_weights_give_the_labels_the_shares_and_the_confidence_of_the_others():
    labels = Labels(torch.arange(100), torch.arange(100) % 2)
    sure, unsure = torch.tensor([[3.0, 0]]), torch.tensor([[0.1, 0]])
    own = torch.cat([unsure.expand(60, 2), sure.expand(40, 2)])
    others = torch.cat([unsure.expand(9000, 2), sure.expand(1000, 2)])
    weights = HeldOut(labels, own, others, Design([])).weights({"a": 0.8, "b": 0.2})
    assert labels.classes.bincount(weights).tolist() == pytest.approx([80, 20])
    assert weights[:60].sum() == pytest.approx(90, abs=0.1)


def test_further_steps_near_the_true_shares_and_do_not_pass_them():
    def posterior(classes):  # Of two equally common normal classes, two deviations apart.
        odds = 2 * (2 * classes - 1 + torch.randn(len(classes), generator=draw)).double()
        return torch.stack([-odds, odds], dim=1).sigmoid()

    draw, classes = torch.Generator().manual_seed(0), torch.arange(1000) % 2
    inputs = posterior(classes), classes, posterior((torch.arange(5000) < 500).long())
    one, many = (_estimate(*inputs, torch.tensor([0.5, 0.5]), steps)[1] for steps in (1, 30))
    assert one == pytest.approx(inputs[2][:, 1].mean())
    assert 0.1 < many < 0.15 < 0.25 < one


def test_a_class_with_a_single_label_neither_shows_a_shift_nor_runs_away():
    labels = Labels(torch.arange(60), (torch.arange(60) % 2).index_fill(0, torch.tensor(0), 2))
    # No fold learns the class of a label that it holds out, and the final model does.
    own = 6 * torch.eye(3)[labels.classes % 2]
    others = 6 * torch.eye(3)[torch.tensor([0] * 470 + [1] * 470 + [2] * 60)]
    held = HeldOut(labels, own, others, Design([]))
    assert held.shift > 0.05
    assert not held.has_shifted(standard_errors=4)
    found = correction(Comparison(np.arange(1000)), held, labels, dict.fromkeys("abc", np.nan))
    assert found.values["class_shares"]["c"] == pytest.approx(0.06, abs=0.01)


def test_with_whole_groups_labelled_the_interval_covers_the_truth():
    nodes, edges, genres, known = albums()
    model = fitted(nodes, edges, genres, known)
    low, high = model.result_["estimate"]["interval"]
    assert low < (model.predict() == genres)[~known].mean() < high < 0.7
    assert "held out in whole communities" in describe(model.result_)


@pytest.mark.parametrize("method", ["LabelPropagation", Auto(**QUICK, adaptive=False)])
def test_random_held_out_nodes_then_give_no_figure_for_the_others(method):
    model = fitted(*albums(), method)
    summary, page = describe(model.result_), page_of(model)
    assert model.result_["val_acc"] > 0.95
    for text in summary, page:
        assert "closer to the training labels" in text
        assert "do not hold for the other nodes" in text
        assert "interval" not in text
    assert "<th>Precision" not in page
    assert "<polyline" not in page


def test_random_folds_refuse_a_named_group():
    with pytest.raises(GraphRegError, match="leave adaptive on"):
        fitted(*albums(), Auto(**QUICK, adaptive=False), group="tempo")


@pytest.mark.parametrize("drift", [0, 1])
def test_later_nodes_get_an_estimate_only_if_nothing_else_has_changed(drift):
    nodes, edges, is_bad = accounts(1000, 0.3)
    years = 2010 + np.arange(1000) // 100
    nodes = nodes.assign(year=years, score=nodes.score + drift * (years > 2016))
    result = fitted(nodes, edges, is_bad, years <= 2016).result_
    assert (result["estimate"] is None) == bool(drift)
    assert ("The nodes change with year" in describe(result)) == bool(drift)


def test_other_words_than_the_labelled_nodes_have_mean_no_estimate():
    nodes, edges, is_bad = accounts(600, 0.3)
    known = np.arange(600) < 300
    nodes["notes"] = [f"{'an old' if n < 300 else 'a new'} note, no {n % 7}" for n in range(600)]
    result = fitted(nodes, edges, is_bad, known).result_
    assert "Hardly any labelled node is like the others in notes" in describe(result)


def test_two_labels_of_a_class_give_no_figure_at_all():
    nodes, edges, is_bad = accounts(600, 0.3)
    model = fitted(nodes, edges, is_bad, first(is_bad, 2) | first(~is_bad, 40))
    assert "Too few labels" in describe(model.result_)
    assert "%" not in describe(model.result_)
    assert "baseline wins" not in page_of(model)


def test_labels_picked_by_class_are_corrected_and_the_assumption_is_stated():
    nodes, edges, is_bad = accounts()
    known = first(is_bad, 80) | first(~is_bad, 95)
    model = fitted(nodes, edges, is_bad, known)
    plain = fitted(nodes, edges, is_bad, known, Auto(**QUICK, adaptive=False))
    hits = [((each.predict() == "bad") == is_bad)[~known].mean() for each in (model, plain)]
    assert hits[0] > hits[1] + 0.05
    share = model.result_["class_shares"]["bad"]
    assert share == pytest.approx(is_bad[~known].mean(), abs=0.03)
    assert f"{share:.1%} bad" in page_of(model).split('id="classes"')[1].split("<h2")[0]
    model.save("model.ckpt")
    later = GraphClassifier.load("model.ckpt").predict_proba(nodes, edges)
    assert np.allclose(later, model.predict_proba(), atol=1e-5)


def test_a_rare_class_leads_with_its_top_ranked_nodes():
    nodes, edges, is_bad = accounts()
    known = np.arange(3000) < 1500
    model = fitted(nodes, edges, is_bad, known)
    (top,) = model.result_["assessment"]["val"]["top_ranked"]
    ranked = is_bad[~known][np.argsort(-model.predict_proba()[~known, 0])]
    assert top["count"] == is_bad[known].sum()
    assert top["interval"][0] < ranked[: top["count"]].mean() < top["interval"][1]
    lead = f"Of the {top['count']} unlabelled nodes that rank highest for bad"
    assert describe(model.result_).startswith(lead)
    assert page_of(model).split('class="verdict">')[1].startswith(lead)


def test_a_node_keeps_its_given_label_unless_it_is_a_test_node():
    nodes, edges, is_bad = accounts(strength=0.5)
    known, names = np.arange(3000) < 1500, np.where(is_bad, "bad", "ok")
    model = fitted(nodes, edges, is_bad, known, test_fraction=0.3)
    table = model.predict_table()
    assert (table.p_bad < 0.5).all()
    assert (table.prediction == np.where(table.split == "train", names, "ok")).all()
    later = model.predict_table(nodes.assign(kind=names), edges)
    assert (later.prediction == np.where(table.split == "test", "ok", names)).all()


def test_doubts_are_not_the_rare_class_and_ignore_class_weight():
    nodes, edges, is_bad = accounts(strength=1.0)
    nodes.loc[is_bad.argmax(), "score"] = -4
    plain, weighted = (
        fitted(nodes, edges, is_bad, np.arange(3000) < 1500, Auto(**QUICK, class_weight=weight))
        for weight in (None, "balanced")
    )
    doubts = plain.suspect_labels()
    pd.testing.assert_frame_equal(doubts, weighted.suspect_labels())
    assert is_bad.argmax() in doubts.id.head(5).tolist()
    assert (doubts.label == "bad").sum() < is_bad[:1500].sum() / 5


@pytest.mark.parametrize("method", [None, "Supervised"])
def test_from_python_the_report_uses_a_marked_test(method):
    nodes, edges, genres, known = albums()
    is_test = ~known & (np.random.default_rng(0).random(900) < 0.3)
    nodes["part"] = np.select([known, is_test], ["train", "test"], "")
    model = fitted(nodes, edges, genres, known | is_test, method, split="part")
    accuracy = (model.predict() == genres)[is_test].mean()
    assert model.result_["test_acc"] == pytest.approx(accuracy)
    assert f"About <b>{accuracy:.0%}</b>" in page_of(model)
    assert f"Scored on {is_test.sum()} labelled nodes" in page_of(model)


def test_a_marked_test_is_not_weighed_by_the_shares_that_the_model_assumes():
    nodes, edges, is_bad = accounts()
    is_test = np.arange(3000) >= 2400
    known = first(is_bad, 50) | first(~is_bad, 50)
    nodes["part"] = np.select([known, is_test], ["train", "test"], "")
    result = fitted(nodes, edges, is_bad, known | is_test, split="part").result_
    assert result["assessment"]["val"]["assumed_shares"]
    assert result["assessment"]["test"]["assumed_shares"] is None
    assert result["assessment"]["test"]["estimate"]["value"] == result["test_roc_auc"]


def test_a_trained_model_refuses_another_group():
    nodes, edges, genres, known = albums()
    with pytest.raises(GraphRegError, match="group is tempo, but the model's split"):
        fitted(nodes, edges, genres, known).predict(nodes, edges, group="tempo")


def test_explain_for_a_named_class(capsys):
    nodes, edges, is_bad = accounts(600, 0.1)
    nodes.loc[599, "score"] = 1.2
    nodes.assign(kind=np.where(is_bad, "bad", "ok")).to_csv("nodes.csv", index=False)
    edges.to_csv("edges.csv", index=False)
    data = "--data.nodes nodes.csv --data.edges edges.csv --data.label kind"
    cli(f"fit {data} --model.members [columns] --trainer.logger false")
    capsys.readouterr()
    explain = "explain --ckpt_path runs/checkpoints/best.ckpt --node 599 --class"
    cli(f"{explain} BAD")
    shown, table = capsys.readouterr().out, pd.read_csv("runs/predictions.csv")
    assert f"{table.p_bad[599]:.1%} of being bad. Its likeliest class is ok" in shown
    assert "%  score" in shown
    assert "choose among bad, ok" in cli_error(f"{explain} fraud")
