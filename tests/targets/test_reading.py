"""The task is recognised where it is plain, and asked for where it is not."""

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import books, loaded, planted, saved, tables

from graph_reg import GraphRegError
from graph_reg.tables import tasks

NODES, EDGES, _ = books()
DRAW = np.random.default_rng(0)


def read(labels, **settings):
    column = pd.Series(list(labels) * 120, dtype=object)[:100]
    return tables(saved("n.csv", NODES.assign(genre=column)), EDGES, **settings)


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (["red|big", "big|red", "red"], "tags"),
        (["red; big", "big", "old"], "tags"),
        (["['a', 'b']", "[]", '["b"]'], "tags"),
        (["poetry, old and new", "crime"], "classes"),
        (["[0, 10]", "[10, 20]"], "classes"),
        ([1, 2, 3, 4, 5], "classes"),
        ([0.5, 1, 1.5, 2], "classes"),
        (range(40), "classes"),
        (DRAW.random(100), "number"),
        (DRAW.integers(10**5, size=100), "number"),
        ([f"${n:,}" for n in DRAW.integers(10**6, size=100)], "number"),
        ([*DRAW.random(8), *[None] * 92], "number"),
    ],
)
def test_a_plain_task(labels, task):
    assert read(labels).task == task


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (["Sports|Golf", "Sports|Tennis", "Arts|Opera"], "tags"),
        (["red, big", "big, old"], "tags"),
        (DRAW.integers(1000, 9000, 35), "number"),
    ],
)
def test_an_unclear_task_is_asked_for(labels, task):
    with pytest.raises(GraphRegError, match=r"set --data\.task to"):
        read(labels)
    assert [read(labels, task=each).task for each in ("classes", task)] == ["classes", task]


def test_a_blank_is_no_label_and_an_empty_list_is_no_tag():
    data = read(["red|big", "Big|red", "[]", "", "?", "old"])
    assert data.class_names == ["Big", "old", "red"]
    assert (data.labels[:6] >= 0).tolist() == [True, True, True, False, False, True]
    assert data.values[[0, 1, 2, 5]].int().tolist() == [[1, 0, 1], [1, 0, 1], [0, 0, 0], [0, 1, 0]]
    lists = pd.Series([["red", "Big"], ["Big", "red"], [], None, None, ["old"]] * 20)[:100]
    NODES.assign(genre=lists).to_parquet("n.parquet")
    file = pd.DataFrame({"id": NODES.id, "genre": lists})
    marks = pd.DataFrame(data.values.numpy(), columns=data.class_names)
    marks = marks.astype(float).where(pd.Series(data.labels >= 0), axis=0)
    for other in (
        tables("n.parquet", EDGES),
        tables(NODES.drop(columns="genre"), EDGES, label_files=file),
        tables(NODES.drop(columns="genre"), EDGES, marks),
    ):
        assert other.digest() == data.digest()


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        ([*DRAW.random(50), "lots"], {"task": "number"}, "'lots' is not a number"),
        ([*DRAW.random(50), -999], {}, "have the label -999. If that means no label"),
        ([7], {"task": "number"}, "all labels are alike"),
        (["a|b", "b|a", "unknown"], {}, "have the label unknown"),
        (["a|b", "b"], {"train_per_class": 2}, "train_per_class needs classes"),
        (["a", "b"], {"task": "ranking"}, "choose one of classes, tags, number"),
    ],
)
def test_bad_labels_are_named(labels, settings, message):
    with pytest.raises(GraphRegError, match=message):
        read(labels, **settings)


def test_there_is_a_limit_on_tags(monkeypatch):
    monkeypatch.setattr(tasks, "MAX_TAGS", 2)
    with pytest.raises(GraphRegError, match="3 different tags, and at most 2"):
        read(["a|b", "b|c"])


def test_pyg_s_y():
    marks, amounts = torch.rand(90, 4).round(), torch.rand(90)
    marks[0], amounts[0] = -1, torch.nan
    for y, task in (marks, "tags"), (amounts, "number"):
        data = loaded(planted(y=y))
        assert (data.task, data.train_labels.nodes.tolist()) == (task, list(range(1, 12)))
        assert data.train_labels.values.float().equal(y[1:12].view(11, -1))
    assert loaded(planted(), task="number").values[:3, 0].tolist() == [0, 1, 2]
    with pytest.raises(GraphRegError, match="no classes to count"):
        loaded(planted(y=marks), split="random", train_per_class=3)


def test_test_labels_do_not_set_the_scale():
    y = torch.rand(90)
    assert (
        loaded(planted(y=y)).target == loaded(planted(y=y.where(torch.arange(90) < 42, 1e6))).target
    )


def test_a_column_that_only_labelled_nodes_have_is_a_leak_for_a_number_too():
    amounts = pd.Series(DRAW.random(120)).where(NODES.index < 60)
    data = tables(NODES.assign(genre=amounts, tax=0.2 * amounts), EDGES)
    assert "may give the label away" in data.schema.layout.roles["tax"]
