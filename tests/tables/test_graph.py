"""What the tables become: roles, features, edges and the split."""

import json
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from helpers import edge_set
from torch.testing import assert_close

from graph_reg import GraphRegError, TableDataModule

N = 40
IDS = [f"n{number}" for number in range(N)]
RING = pd.DataFrame({"source": IDS, "target": IDS[1:] + IDS[:1]})


def read(columns=None, edges=RING, **settings):
    topics = ["a", "a", "b", ""] * (N // 4)
    pd.DataFrame({"id": IDS, "topic": topics, **(columns or {})}).to_csv("n.csv", index=False)
    data = TableDataModule("n.csv", edges, "topic", **settings)
    data.setup()
    return data


def cycle(*values):
    return [values[number % len(values)] for number in range(N)]


@pytest.mark.parametrize(
    ("name", "values", "role", "width"),
    [
        ("age", cycle(30, 41.5, 52), "number", 1),
        ("age", cycle(30, "", 52), "number", 2),
        ("member", cycle("Yes", "no", "no"), "number", 1),
        ("share", cycle("12%", "7.5 %", "1%"), "number", 1),
        ("born", cycle("2001-02-03", "1999-12-31T10:00:00Z", "2001-02-04"), "number", 1),
        ("born", cycle("03.02.2001", "31.12.1999", "04.02.2001"), "number", 1),
        ("income", [1000 + 37 * number for number in range(N)], "number", 1),
        ("city", cycle("New York", "new york", "Oslo", "NA", "NA"), "category", 3),
        ("zip", cycle("00501", "10001", "94103"), "category", 3),
        ("bio", [f"likes tea, walks and cats no{number}" for number in range(N)], "text", 5),
        ("tags", cycle("a|b", "b", "c|a"), "list", 3),
        ("tags", cycle("['a b', 'c']", "[]", '["c"]'), "list", 2),
        ("words", cycle("[3, 17]", "[17, 4]", "[4, 3]"), "list", 3),
        ("vector", cycle("[0.5, 1]", "[2, -1]", "[1, 1]"), "vector", 2),
        ("dept_id", cycle(1, 2, 3), "category", 3),
        ("userId", [7 * number % N for number in range(N)], "ignored", 0),
        ("row", list(range(100, 100 + N)), "ignored", 0),
        ("email", [f"user{number}@example.org" for number in range(N)], "ignored", 0),
        ("fold", cycle("Train", "test"), "ignored", 0),
        ("topic_code", cycle(0, 0, 1, ""), "ignored", 0),
    ],
)
def test_each_column_s_role_and_features(name, values, role, width):
    data = read({name: values, "base": cycle(1, 2, 4)})
    assert data.schema.layout.roles[name].startswith(role)
    assert data.num_features == 1 + width


def test_roles_on_request():
    columns = {"code": cycle(1, 2, 3), "user_id": cycle(5, 6), "note": cycle(1, 2)}
    data = read(columns, categorical="code", numeric=["USER_ID"], ignore="note")
    assert data.num_features == 3 + 1


def test_a_missing_number_becomes_the_median():
    x = read({"age": cycle(10, 45, "", 20, 20)}).features.to_dense()
    assert x[0, 0] < x[2, 0] == x[3, 0] < x[1, 0]
    assert x[2, 1] > x[3, 1]


def test_labels_never_reach_the_features():
    columns = {"age": cycle(1, 2, 4), "part": cycle("train", "train", "train", "val", "test")}
    other = columns | {"topic": ["b", "a", "c", ""] * (N // 4)}
    first, second = read(columns, split="part"), read(other, split="part")
    assert first.features.to_dense().equal(second.features.to_dense())
    assert first.val_labels.nodes.tolist() == [n for n in range(N) if n % 5 == 3 and n % 4 != 3]


def test_feature_files_agree():
    matrix = np.eye(8)[np.arange(N) % 8]
    np.save("x.npy", matrix)
    scipy.sparse.save_npz("x.npz", scipy.sparse.csc_array(matrix))
    Path("x.json").write_text(json.dumps({IDS[n]: [n % 8] for n in reversed(range(N))}))
    assert len({read(features=f"x.{kind}").digest() for kind in ("npy", "npz", "json")}) == 1


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("x.npy", lambda: np.save("x.npy", np.ones((3, 2))), "has 3 rows and the node table 40"),
        ("x.npy", lambda: np.save("x.npy", np.full((N, 2), None)), "not a matrix of numbers"),
        ("x.npz", lambda: np.savez("x.npz", np.ones((N, 2))), "save_npz"),
        ("x.json", lambda: Path("x.json").write_text('{"zz": []}'), "no node has the id 'zz'"),
        ("x.json", lambda: Path("x.json").write_text('{"n0": []}'), "lacks the node 'n1'"),
    ],
)
def test_bad_feature_files(name, write, message):
    write()
    with pytest.raises(GraphRegError, match=message):
        read(features=name)


def test_weights_and_direction():
    rows = [("n0", "n1", 1), ("n0", "n1", 2), ("n1", "n0", 1), ("n1", "n2", 1), ("n2", "n2", 9)]
    edges = pd.DataFrame([*rows, ("n2", "n3", 0)], columns=["source", "target", "weight"])

    def incoming(data):
        return (data.graph.adjacency.to_dense() - torch.eye(N))[:3, :3]

    undirected = read(edges=edges)
    assert_close(incoming(undirected), torch.tensor([[0, 3, 0], [3, 0, 1], [0, 1, 0]]) / 2)
    directed = torch.tensor([[0, 1, 0], [3, 0, 0], [0, 1, 0]])
    assert_close(incoming(read(edges=edges, directed=True)), directed * 3 / 5)
    assert read(edges=edges, weighted=False).graph.weights is None
    report = "\n".join(undirected.overview())
    for count in (
        "2 undirected edges",
        "2 repeats",
        "1 self-loops",
        "1 edges of weight 0",
        "37 isol",
    ):
        assert count in report


def test_a_stated_direction_is_honoured_or_dropped_on_request():
    edges = RING.head(2).assign(Type=["Directed", "Undirected"])
    assert edge_set(read(edges=edges).graph) == {(0, 1), (1, 2), (2, 1)}
    assert read(edges=edges, directed=False).graph.symmetric
    graph = nx.DiGraph([(0, 1), (1, 2)])
    nx.set_node_attributes(graph, {0: "a", 1: "a", 2: "b"}, "topic")
    data = TableDataModule(graph, label="topic")
    data.setup()
    assert edge_set(data.graph) == {(0, 1), (1, 2)}


def test_without_edges_nodes_join_their_nearest_neighbours():
    data = read({"place": [n + 100 * (n // 2) for n in range(N)]}, edges=None, neighbors=1)
    assert edge_set(data.graph) == {(node, node ^ 1) for node in range(N)}


def test_the_split_is_stratified_copes_with_rare_classes_and_ignores_row_order():
    topics = ["big"] * 30 + ["small"] * 5 + ["pair"] * 2 + ["single", "", ""]

    def sizes(data):
        parts = (data.train_labels, data.val_labels, data.test_labels)
        return torch.stack([part.classes.bincount(minlength=4) for part in parts], dim=1).tolist()

    data = read({"topic": topics})
    assert data.class_names == ["big", "pair", "single", "small"]
    assert sizes(data) == [[18, 6, 6], [1, 1, 0], [1, 0, 0], [3, 1, 1]]
    assert sizes(read({"topic": topics}, train_per_class=2, val_per_class=4))[0] == [2, 4, 24]
    assert sizes(read({"topic": topics}, test_fraction=0))[0] == [24, 6, 0]
    assert not read({"topic": topics}, split_seed=1).val_labels.nodes.equal(data.val_labels.nodes)
    backwards = read({"id": IDS[::-1], "topic": topics[::-1]})
    assert set(backwards.node_ids[backwards.val_labels.nodes.numpy()]) == set(
        data.node_ids[data.val_labels.nodes.numpy()]
    )
