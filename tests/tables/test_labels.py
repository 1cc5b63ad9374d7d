"""Labels mean the same in a node table and in a label file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import books, cli, cli_error, quick, saved, tables

from graph_reg import GraphClassifier, GraphRegError

NODES, EDGES, GENRES = books()
PARTS = np.arange(120) % 4


def labelled(*labels, first=60):
    return pd.DataFrame({"id": NODES.id[first : first + len(labels)], "genre": list(labels)})


@pytest.mark.parametrize(
    "cell", ["#NV", "#N/D", "#REF!", "#DIV/0!", "#¿NOMBRE?", "#Н/Д", "#ЗНАЧ!", "Err:502", "####"]
)
@pytest.mark.parametrize("unlabelled", [None, []])
def test_an_error_cell_is_no_label(cell, unlabelled):
    clean = tables(NODES, EDGES).digest()
    assert tables(NODES.fillna(cell), EDGES, unlabelled=unlabelled).digest() == clean
    assert tables(NODES, EDGES, label_files=labelled(cell)).digest() == clean


def test_a_workbook_s_error_cells_are_blanks():
    spoiled = NODES.astype(object).fillna("#REF!")
    spoiled.loc[3, "pages"] = "#DIV/0!"
    spoiled.to_excel("n.xlsx", index=False)
    clean = tables(NODES.assign(pages=NODES.pages.mask(NODES.index == 3)), EDGES)
    assert tables("n.xlsx", EDGES).digest() == clean.digest()


def test_hashtags_are_classes_and_what_may_be_an_error_is_asked_about():
    tags = NODES.assign(
        genre=NODES.genre.map({"crime": "#BLM", "poetry": "#metoo!", "travel": "#1"})
    )
    assert tables(tags, EDGES).num_classes == 3
    with pytest.raises(GraphRegError, match="60 nodes have the label #ΛΑΘΟΣ"):
        tables(NODES.fillna("#ΛΑΘΟΣ"), EDGES)


def test_unlabelled_adds_to_the_usual_blanks():
    nodes = NODES.assign(genre=NODES.genre.fillna(pd.Series(["unknown", "?", "n/a"] * 40)))
    with pytest.raises(GraphRegError, match=r"""if it is a class, set --data.unlabelled="\[''\]"""):
        tables(nodes, EDGES)
    counts = [tables(nodes, EDGES, unlabelled=each).num_classes for each in (["unknown"], [""], [])]
    assert counts == [3, 4, 6]


def test_another_spelling_is_no_new_class():
    nodes = NODES.assign(genre=NODES.genre.map({"crime": "01", "poetry": "02", "travel": "-ve"}))
    file = saved("labels.csv", labelled(*["2"] * 30, "1.0", "'-ve", "-VE"))
    data = tables(nodes, EDGES, label_files=file)
    assert data.class_names == ["-ve", "01", "02"]
    assert data.labels[89:93].tolist() == [2, 1, 0, 0]
    assert tables(NODES[["id"]], EDGES, label_files=file).class_names == ["-ve", "1.0", "2"]


def test_typed_labels_join_their_class_and_a_new_one_is_named():
    nodes = NODES.replace("crime", "true crime")
    data = tables(nodes, EDGES, label_files=labelled("True-Crime", "poetry.", "poerty"))
    assert data.class_names == ["poerty", "poetry", "travel", "true crime"]
    assert "classes that only the label files name: poerty" in str(data.reading_report)
    grades = ["A", "A-", "1-2", "1_2", "1.", "C++", "C#"]
    assert tables(NODES.assign(genre=np.resize(grades, 120)), EDGES).num_classes == 7


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_label_file_is_in_the_tables_encoding_or_in_ours(encoding):
    nodes = saved("n.csv", NODES, encoding=encoding)
    files = [
        saved(f"{each}.csv", labelled("policière", first=60 + n), encoding=each)
        for n, each in enumerate([encoding, "utf-8-sig", "utf-8"])
    ]
    data = tables(nodes, EDGES, label_files=files, encoding=encoding)
    assert data.labels[60:63].tolist() == [data.class_names.index("policière")] * 3


def test_labels_from_a_file_train_unless_the_split_says_otherwise():
    parts = ["train"] * 40 + [""] * 20 + ["test"] * 10 + [""] * 50
    data = tables(
        NODES.assign(part=parts),
        EDGES,
        split="part",
        val_fraction=0,
        label_files=labelled(*GENRES[60:90]),
    )
    assert data.train_labels.nodes.tolist() == [*range(40), *range(70, 90)]
    assert data.test_labels.nodes.tolist() == list(range(60, 70))
    assert "has 20 labels that the split gives no part" in str(data.reading_report)


def test_a_node_answered_with_a_question_mark_is_not_suggested_again():
    first = quick().suggest(NODES.fillna("?"), EDGES, label="genre", count=30).assign(genre="?")
    quick().fit(NODES, EDGES, "genre", label_files=first).save("model.ckpt")
    for model, settings in [
        (quick(), {"label": "genre", "label_files": first}),
        (GraphClassifier.load("model.ckpt"), {}),
    ]:
        again = model.suggest(NODES, EDGES, count=30, **settings)
        assert {*again.id, *first.id} == set(NODES.id[60:])


def masks(kind=bool, suffix=""):
    names = [f"{part}_mask{suffix}" for part in ("train", "val", "test")]
    return {name: (number == PARTS).astype(kind) for number, name in enumerate(names)}


@pytest.mark.parametrize("kind", [bool, int])
def test_masks_are_the_split(kind):
    nodes = NODES.assign(genre=GENRES)
    stated = nodes.assign(part=np.array(["train", "val", "test", ""])[PARTS])
    clean, file = tables(stated, EDGES, split="part"), saved("n.csv", nodes.assign(**masks(kind)))
    for settings in {}, {"split": "train_mask"}:
        data = tables(file, EDGES, **settings)
        assert (data.digest(), data.has_marked_test) == (clean.digest(), True)
    assert tables(file, EDGES, ignore=list(masks())).digest() == tables(nodes, EDGES).digest()
    only_test = tables(nodes.assign(test_mask=PARTS == 2), EDGES, val_fraction=0)
    assert (len(only_test.train_labels), len(only_test.test_labels)) == (90, 30)


def test_masks_that_say_no_one_split_are_refused():
    nodes = NODES.assign(genre=GENRES)
    with pytest.raises(GraphRegError, match="column test_mask: another mask has this node too"):
        tables(nodes.assign(**masks() | {"test_mask": PARTS > 0}), EDGES)
    several = nodes.assign(**masks(suffix="_0"), **masks(suffix="_1"))
    with pytest.raises(GraphRegError, match="masks of several splits"):
        tables(several, EDGES)
    assert tables(several, EDGES, split="val_mask_1").num_features == 1
    with pytest.raises(GraphRegError, match="no room for train_per_class"):
        tables(nodes.assign(**masks()), EDGES, train_per_class=2)


def test_a_run_on_masks_tests_on_their_nodes(capsys):
    saved("n.csv", NODES.assign(genre=GENRES, **masks()))
    data = f"--data.nodes n.csv --data.edges {saved('e.csv', EDGES)} --data.label genre"
    cli(f"fit {data} --trainer.max_epochs 3 --trainer.logger false")
    found = pd.read_csv(Path("runs/predictions.csv"))
    assert found.split.tolist() == np.array(["train", "val", "test", "none"])[PARTS].tolist()
    cli("test --ckpt_path runs/checkpoints/best.ckpt")
    assert "never saw: 30 held out in training" in capsys.readouterr().out


def test_gephi_s_names_are_not_taken_for_classes(capsys):
    nodes, edges, _ = books()
    saved("n.csv", nodes.assign(Label="The book " + nodes.id).drop(columns="genre"))
    data = f"--data.nodes n.csv --data.edges {saved('e.csv', edges)}"
    cli(f"inspect {data}")
    assert "Label (column)" in capsys.readouterr().out
    cli(f"suggest {data}")
    asked = pd.read_csv("to_label.csv")
    saved("to_label.csv", asked.assign(label=["a", "b"] * 10))
    cli(f"fit {data} --data.label_files to_label.csv --model LabelPropagation")
    cli("predict --ckpt_path runs/LabelPropagation-n/version_0/checkpoints/best.ckpt")
    assert "cannot predict" not in capsys.readouterr().out
    assert "different labels" in cli_error(f"inspect {data} --data.label Label")
