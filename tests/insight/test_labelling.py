"""The labelling loop: suggest, label, fit, doubt and explain."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import torch
from helpers import cli, cli_error, planted
from make_library import WORDS, write_library

from graph_reg import GraphClassifier, GraphDataModule, GraphRegError, TableDataModule
from graph_reg.insight.removal import Evidence, without
from graph_reg.insight.suggestion import suggestions

DATA = "--data.nodes nodes.csv --data.edges edges.csv"
FIT = f"fit {DATA} --trainer.max_epochs 30 --trainer.logger false"
CKPT = "--ckpt_path runs/checkpoints/best.ckpt"


@pytest.fixture
def genres():
    return pd.Series(write_library(Path()))


def fill_in(name, genres):
    table = pd.read_csv(name)
    table.assign(label=genres[table.id].array).to_csv(name, index=False, sep=";")
    return set(table.id)


def quick(*method):
    return GraphClassifier(*method, max_epochs=40, verbose=False)


def test_from_no_labels_to_predictions_in_two_rounds(genres, capsys):
    Path("books.csv").replace("nodes.csv")
    cli(f"suggest {DATA} --count 9 --output first.csv")
    table = pd.read_csv("first.csv")
    assert list(table) == ["id", "suggested", "blurb", "binding", "pages", "label"]
    assert table.label.isna().all()
    first = fill_in("first.csv", genres)
    assert genres[list(first)].nunique() == 3
    assert "may hold labels" in cli_error(f"suggest {DATA} --output first.csv")
    assert "may hold labels" in cli_error(f"suggest {DATA} --output nodes.csv")

    cli(f"{FIT} --data.label_files first.csv")
    assert "no random sample" in capsys.readouterr().out
    assert json.loads(Path("runs/result.json").read_text())["estimate"] is None
    assert "cannot tell how good" in Path("runs/report.html").read_text()
    for _ in range(2):  # An untouched file may be written again.
        cli(f"suggest {CKPT} --count 12 --output second.csv")
    second = fill_in("second.csv", genres)
    assert (len(second), first & second) == (12, set())
    cli(f"{FIT} --data.label_files first.csv second.csv")
    found = pd.read_csv("runs/version_0/predictions.csv", index_col="id")
    assert set(found.label.dropna().index) == first | second
    assert (found.prediction == genres).mean() > 0.75
    assert "only 591 nodes lack a label" in cli_error(f"suggest {CKPT} --count 592 --output x.csv")
    overwrite = f"predict {CKPT} --output first.csv"
    assert "input files" in cli_error(overwrite)


def test_a_misspelt_label_does_not_start_a_new_column(genres):
    Path("more.csv").write_text(f"id,label\n{genres.index[0]},{genres.iloc[0]}\n")
    for command in f"suggest {DATA}", f"{FIT} --data.label_files more.csv":
        assert "no column 'gnere', but has 'genre'" in cli_error(f"{command} --data.label gnere")
    cli(f"suggest {DATA} --data.label bindings")  # No book lacks a binding, so that is no label.
    assert pd.read_csv("to_label.csv").columns[-1] == "bindings"


def test_suggestions_cover_what_is_not_labelled_and_follow_the_doubts():
    graph = planted(300, train_mask=torch.arange(300) < 1, val_mask=None, test_mask=None)
    truth, graph.y = (
        graph.y,
        graph.y.where(torch.arange(300) % 3 + (torch.arange(300) > 30) == 0, -1),
    )
    data = GraphDataModule(dataset=graph)
    data.load_unsplit()
    assert set(truth[suggestions(data, 2).id].tolist()) == {1, 2}
    sure_of_1 = torch.full((300, 3), 1 / 3).where((truth != 1)[:, None], torch.tensor([0, 1, 0]))
    assert 1 not in truth[suggestions(data, 4, 1 - sure_of_1.amax(dim=1)).id]
    everyone = suggestions(data, 289).id
    assert sorted(everyone) == (graph.y < 0).nonzero().flatten().tolist()


def test_awkward_ids_survive_a_spreadsheet():
    ids = ["007", "=1+1", "0012", "x"]
    pd.DataFrame({"id": ids, "size": [1, 5, 2, 9]}).to_csv("nodes.csv", index=False)
    cli("suggest --data.nodes nodes.csv --data.label topic --count 4 --output a.xlsx")
    book = openpyxl.load_workbook("a.xlsx")
    rows = list(book.active.iter_rows(min_row=2))
    assert {(row[0].value, row[0].data_type) for row in rows} == {(name, "s") for name in ids}
    for row in rows:
        row[-1].value = "ab"[ids.index(row[0].value) % 2]
    book.save("a.xlsx")
    Path("b.csv").write_text("Labels\n\nID;Topic\n7;A \n'=1+1;b\n12;a\nx;b\n".lower())
    for name in ("a.xlsx", "b.csv"):
        data = TableDataModule("nodes.csv", label="topic", label_files=name)
        data.setup()
        assert data.labels.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("B001,crime", "more.csv, row 2, .*'crime' conflicts with 'fantasy' in nodes.csv, row 3"),
        ("B100,crime\nB100,science", "row 3, .* conflicts with 'crime' in more.csv, row 2"),
        ("B000,Crime\nB999,crime", "more.csv, row 3, column id: no node has the id 'B999'"),
    ],
)
def test_a_bad_label_file_is_refused_by_row(genres, rows, message):
    Path("more.csv").write_text(f"id,genre\n{rows}\n")
    with pytest.raises(GraphRegError, match=message):
        TableDataModule("nodes.csv", "edges.csv", "genre", label_files="more.csv").setup()


def test_flipped_labels_come_first_among_the_suspects(genres):
    nodes = pd.read_csv("nodes.csv").assign(genre=genres.where(np.arange(600) < 300).array)
    flipped = nodes.index[:300:20]
    nodes.loc[flipped, "genre"] = genres.array[flipped + 1]
    nodes.to_csv("nodes.csv", index=False)
    cli(f"{FIT} --data.label genre")
    suspects = pd.read_csv("runs/suspect_labels.csv")
    assert list(suspects) == ["id", "label", "likelier", "p_label", "p_likelier"]
    first = suspects.head(len(flipped))
    assert first.id.isin(nodes.id[flipped]).mean() > 0.4  # Chance gives 0.05.
    found = first[first.id.isin(nodes.id[flipped])]
    assert (found.likelier == genres[found.id].array).mean() > 0.8


def test_explain_speaks_in_the_user_s_names(genres, capsys):
    cli(f"{FIT} --data.label genre")
    found = pd.read_csv("runs/predictions.csv", index_col="id")
    node = found.p_fantasy[60:].idxmax()
    capsys.readouterr()
    cli(f"explain {CKPT} --node {node}")
    shown = capsys.readouterr().out
    assert f"{node} is predicted to be fantasy ({found.p_fantasy[node]:.1%})" in shown
    assert any(f"blurb: {word}" in shown for word in WORDS["fantasy"])
    assert ": fantasy, " in shown
    assert len(shown.splitlines()) < 16
    assert "No node has the id 'B999'" in cli_error(f"explain {CKPT} --node B999")


@pytest.mark.parametrize("method", ["Auto", "NASA"])
def test_removing_the_named_evidence_costs_far_more_than_removing_other(
    genres, method, monkeypatch
):
    monkeypatch.setattr("graph_reg.insight.explanation._ROOM", 200)
    model = quick(method).fit("nodes.csv", "edges.csv", "genre")
    fitted, draw, losses = model._model, np.random.default_rng(0), []
    data, whole = fitted.data, fitted.batch
    for node in range(100, 106):
        found = model.explain(genres.index[node])
        named = [each for each, _ in found.evidence]
        others = [
            Evidence("", node=draw.choice(60))
            if each.node is not None
            else Evidence("", draw.choice(data.num_features, len(each.features)).tolist())
            for each in named
        ]
        column = data.class_names.index(found.prediction)
        left = [
            fitted.logits_of(without(whole, each)).softmax(dim=1)[node, column]
            for each in (named, others)
        ]
        assert left[0] == pytest.approx(found.without_all, abs=1e-4)
        losses.append(found.probability - np.array(left))
    by_named, by_chance = np.mean(losses, axis=0)
    assert by_named > max(0.2, 3 * by_chance)


def test_the_loop_from_python(genres):
    nodes, edges = pd.read_csv("nodes.csv").drop(columns="genre"), pd.read_csv("edges.csv")
    first = quick().suggest(nodes, edges, count=12)
    first["label"] = pd.factorize(genres)[0][genres.index.get_indexer(first.id)]
    model = quick().fit(nodes, edges, label_files=first)
    assert (model.predict() == pd.factorize(genres)[0]).mean() > 0.6
    assert not model.suggest(count=30).id.isin(first.id).any()
    assert set(model.suspect_labels().id) <= set(first.id)
    model.report("report.html")
    assert "What to label next" in Path("report.html").read_text()


def test_while_all_labels_are_of_one_class_the_odd_nodes_come_first():
    sizes = np.random.default_rng(0).normal(size=(300, 3))
    sizes[:9] += 5
    nodes = pd.DataFrame(sizes, columns=list("abc")).rename_axis("id").reset_index()
    nodes["kind"] = np.where(nodes.id >= 290, "usual", None)
    assert quick().suggest(nodes, label="kind", count=3).id.min() < 9


def test_tables_can_be_inspected_before_any_label_exists(genres, capsys):
    cli("inspect --data.nodes books.csv --data.edges edges.csv")
    assert "600 nodes have none" in capsys.readouterr().out
