"""What the columns of the edges, and the order of their ends, give each node."""

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import books, cli, quick, saved, tables
from torch.testing import assert_close

from graph_reg import GraphClassifier, GraphRegError
from graph_reg.graph.lazy import LazyFeatures
from graph_reg.tables.edge_summaries import MAX_SUMMARIES
from graph_reg.tables.schema import EDGE_SUMMARIES

NODES, PAIRS, GENRES = books(300)
DRAW = np.random.default_rng(0)
IS_CRIME = PAIRS.source.map(dict(zip(NODES.id, GENRES == "crime", strict=True)))
EDGES = PAIRS.assign(amount=(DRAW.normal(size=900) + 5 * IS_CRIME).round(2))


def summaries(nodes=NODES, edges=EDGES, **settings):
    read = tables(nodes, edges, **settings).tables
    return pd.DataFrame(read.blocks.get(EDGE_SUMMARIES), columns=read.schema.summaries.names)


def test_hand_worked_values():
    nodes = pd.DataFrame({"id": list("abcd"), "genre": ["x", "y", "x", None]})
    edges = pd.DataFrame(
        [
            ("a", "b", -2, "2024-01-01", "card"),
            ("a", "b", 4, "2024-01-11", "Cash"),
            ("a", "c", 10, "2024-01-03", "cash"),
            ("c", "a", 1, "2024-01-05", "card"),
            ("d", "a", None, "2024-01-07", "card"),
        ],
        columns=["source", "target", "rating", "day", "way"],
    )
    found = summaries(nodes, edges, val_fraction=0, test_fraction=0)
    expected = {
        "number of edges sent": np.log(4),
        "number of partners sent to": np.log(3),
        "mean rating sent": 4,
        "lowest rating sent": -2,
        "highest rating sent": 10,
        "spread of rating sent": 24**0.5,
        "total rating sent": 12,
        "mean rating received": 1,
        "highest day sent": 19733,
        "share of way cash sent": 2 / 3,
        "kinds of way sent": 2,
    }
    assert found.loc[0, list(expected)].tolist() == pytest.approx(list(expected.values()))
    assert "total day sent" not in found
    assert found.loc[1, ["total rating sent", "mean rating sent"]].tolist() == [0, 2.5]


def test_each_type_has_its_own():
    edges = EDGES.assign(type=np.where(EDGES.index % 3, "loan", "gift"))
    means = edges[edges.type == "gift"].groupby("source").amount.mean()
    found = summaries(edges=edges).set_axis(NODES.id)["mean amount sent (gift)"]
    assert found[means.index].tolist() == pytest.approx(means.tolist())


def test_the_order_of_the_rows_and_of_the_messages_changes_nothing():
    for other in summaries(edges=EDGES[::-1]), summaries(directed=False), summaries(directed=True):
        pd.testing.assert_frame_equal(other, summaries())


def test_an_order_of_the_ends_that_means_nothing_is_not_read():
    ordered = pd.DataFrame(np.sort(PAIRS, axis=1), columns=PAIRS.columns)
    both_ways = pd.concat([PAIRS, PAIRS.set_axis(["target", "source"], axis=1)])
    for edges in PAIRS, ordered, both_ways, PAIRS.assign(weight=1):
        assert summaries(NODES.sample(frac=1, random_state=0), edges).empty
    found = summaries(edges=ordered.assign(amount=EDGES.amount))
    assert "mean amount" in found
    assert found.filter(like="sent").empty


def test_bare_pairs_count_if_some_nodes_mostly_send():
    turned = PAIRS.where(IS_CRIME | (PAIRS.index % 9 == 0), PAIRS.to_numpy()[:, ::-1], axis=0)
    stars = pd.DataFrame({"source": NODES.id[:30].repeat(20).array, "target": PAIRS.target[:600]})
    assert "number of edges received" in summaries(edges=pd.concat([turned, stars]))


def test_ignore_drops_a_column_or_one_summary():
    assert summaries(ignore="Amount").empty
    assert summaries(edge_summaries=False).empty
    assert set(summaries()) - set(summaries(ignore="mean amount sent")) == {"mean amount sent"}
    with pytest.raises(GraphRegError, match="no column 'amuont'"):
        summaries(ignore="amuont")
    codes = EDGES.assign(amount=EDGES.index % 3)
    assert "share of amount 2 sent" in summaries(edges=codes, categorical="amount")


def test_a_column_that_only_labelled_nodes_show_is_left_out():
    is_known = EDGES.source.isin(NODES.id[NODES.genre.notna()])
    edges = EDGES.assign(loss=pd.Series(100 + DRAW.random(900)).where(is_known & IS_CRIME))
    data = tables(NODES, edges)
    assert not [name for name, _ in data.feature_names() if "loss" in name]
    assert "loss sent" in data.provenance.leaks[0]
    assert "mean loss sent" in summaries(edges=edges, keep_leaks=True)


def test_their_number_is_bounded():
    wide = EDGES.assign(**{f"c{n}": DRAW.random(900) for n in range(40)})
    found = summaries(edges=wide)
    assert 100 < found.shape[1] <= MAX_SUMMARIES
    assert not found.filter(like="received").empty


def test_a_matrix_that_is_read_in_batches_is_not_copied_for_them():
    inputs = {"nodes": NODES[["id", "genre"]], "edges": EDGES, "features": DRAW.random((300, 5))}
    lazy = tables(**inputs, batch_size=50).features
    assert isinstance(lazy, LazyFeatures)
    assert_close(lazy.to_dense(), tables(**inputs).features.to_dense())
    assert_close(lazy.select_rows(torch.tensor([7, 2])).to_dense(), lazy.to_dense()[[7, 2]])


def test_a_model_learns_from_them_names_them_and_needs_them_later(capsys):
    nodes = NODES[["id"]].assign(genre=NODES.genre.replace({"poetry": "other", "travel": "other"}))
    edges = EDGES.assign(target=EDGES.target.sample(frac=1, random_state=0).array)
    model = quick("Auto").fit(nodes, saved("e.csv", edges), "genre")
    assert ((model.predict() == "crime") == (GENRES == "crime"))[150:].mean() > 0.9
    assert "amount sent" in str(model.explain("B297"))
    model.save("model.ckpt")
    cli(f"predict --ckpt_path model.ckpt --data.nodes {saved('n.csv', nodes)}")
    assert pd.read_csv("predictions.csv").prediction.tolist() == model.predict().tolist()
    with pytest.raises(GraphRegError, match="no column 'amount', which the model was trained on"):
        GraphClassifier.load("model.ckpt").predict(nodes, PAIRS)
