"""Evidence that gives the label away is left out and named, and honest evidence stays."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.stats import hypergeom

from graph_reg import Auto, GraphClassifier, TableDataModule
from graph_reg.tables.encoders import EmbeddedText
from graph_reg.tables.leaks import _chance

N = 400
DRAW = np.random.default_rng(0)
IS_BAD, IS_KNOWN = DRAW.random(N) < 0.3, DRAW.random(N) < 0.5
CAUGHT = IS_BAD & IS_KNOWN
NOTES = np.array([" ".join(DRAW.choice(list("abcdefgh"), 6)) for _ in range(N)], object)
NODES = pd.DataFrame(
    {
        "id": [f"n{number}" for number in range(N)],
        "score": IS_BAD + DRAW.normal(size=N),
        "notes": NOTES,
        "kind": np.where(IS_KNOWN, np.where(IS_BAD, "bad", "ok"), None),
    }
)
EDGES = pd.DataFrame({end: DRAW.choice(NODES.id, 2 * N) for end in ("source", "target")})
SOME = DRAW.choice(["north", "south"], N)


def read(edges=EDGES, settings=None, nodes=NODES, **columns):
    data = TableDataModule(nodes.assign(**columns), edges, "kind", **settings or {})
    data.setup()
    return data


def to_queue(marked):
    return pd.DataFrame({"source": NODES.id[marked], "target": "n0"})


def test_chance_is_the_hypergeometric_probability():
    assert _chance(7, 20, 1, 30) == pytest.approx(hypergeom.pmf(7, 50, 8, 20))


@pytest.mark.parametrize(
    "leak",
    [
        np.where(IS_KNOWN, IS_BAD + 1, 0),
        np.where(IS_KNOWN, np.where(IS_BAD, "BAD", "OK"), "NA"),
        np.where(IS_KNOWN, 5 * IS_BAD + DRAW.random(N), 0),
        np.where(IS_KNOWN, DRAW.random(N), np.nan),
        CAUGHT,
        np.where(CAUGHT & (DRAW.random(N) < 0.4), DRAW.random(N), 0),
        CAUGHT | (np.arange(N) == np.flatnonzero(~IS_KNOWN)[0]),
        np.where(CAUGHT, "collections", SOME),
        np.where(CAUGHT, 999, DRAW.random(N)),
    ],
    ids=[
        "code",
        "placeholder",
        "amount",
        "blank",
        "flag",
        "partly",
        "a stray",
        "value",
        "sentinel",
    ],
)
def test_a_column_is_left_out_and_named(leak):
    data = read(leak=leak)
    assert data.digest() == read().digest()
    assert any(line.startswith("Left out the column leak") for line in data.reading_report)
    for settings in {"keep_leaks": True}, {"categorical": "leak"}:
        kept = read(leak=leak, settings=settings)
        assert "label away" not in kept.schema.layout.roles["leak"]
        assert kept.provenance.keeps_leaks


def test_a_copy_is_found_when_every_node_has_a_label():
    data = read(kind=np.where(IS_BAD, "bad", "ok"), code=IS_BAD + 1)
    assert "the column code" in data.provenance.leaks[0]


def test_words_are_left_out_and_the_other_words_stay():
    data = read(notes=NOTES + np.where(CAUGHT, " Written off", ""))
    assert data.provenance.leaks[0].startswith("Left out 'off', 'written' in notes")
    is_old = [name in read().feature_names() for name in data.feature_names()]
    assert data.features.to_dense()[:, is_old].equal(read().features.to_dense())
    assert not data.features.to_dense()[:, ~np.array(is_old)].any()


def test_words_are_taken_out_of_a_text_that_is_embedded():
    encoder = EmbeddedText("notes", leaks=["off", "written"])
    assert encoder.without_leaks(pd.Series(["An offer, Written off"])).tolist() == ["An offer,"]


def test_a_column_of_a_feature_file_is_left_out():
    scipy.sparse.save_npz("x.npz", scipy.sparse.csr_array(np.c_[IS_BAD, CAUGHT].astype(float)))
    data = read(settings={"features": "x.npz"})
    assert data.features.to_dense()[:, -2:].any(dim=0).tolist() == [True, False]


@pytest.mark.parametrize("form", ["list", "type"])
def test_a_type_of_edge_is_left_out(form):
    links = pd.DataFrame({"source": NODES.id[CAUGHT], "target": np.roll(NODES.id[CAUGHT], 1)})
    edges = [EDGES, links]
    if form == "type":
        edges = pd.concat([EDGES.assign(relation="pays"), links.assign(relation="same case")])
    data = read(edges)
    assert data.digest() == read().digest()
    assert data.provenance.leaks[0].startswith("Left out the edges of")
    assert read(edges, {"keep_leaks": True}).digest() != read().digest()


def test_a_neighbour_is_left_out_also_on_a_later_export():
    nodes = pd.concat([NODES, pd.DataFrame({"id": ["queue"]})], ignore_index=True)
    edges = pd.concat([EDGES, to_queue(CAUGHT).assign(target="queue")])
    model = GraphClassifier(Auto(members=["propagation"]), verbose=False).fit(nodes, edges, "kind")
    assert model.result_["leaks"][0].startswith("Left out the edges to queue")
    assert np.array_equal(model.predict_proba(nodes, edges), model.predict_proba(nodes, EDGES))


def test_a_kept_leak_means_no_estimate():
    model = GraphClassifier(Auto(members=["columns"]), verbose=False)
    assert model.fit(NODES.assign(leak=CAUGHT), EDGES, "kind").result_["estimate"]["value"] < 0.9
    model.fit(NODES.assign(leak=CAUGHT), EDGES, "kind", keep_leaks=True)
    assert (model.result_["estimate"], model.result_["val_roc_auc"]) == (None, 1)


def test_strong_evidence_that_unlabelled_nodes_have_too_stays():
    nodes = pd.concat([NODES.assign(flag=IS_BAD), pd.DataFrame({"id": ["hub"]})], ignore_index=True)
    nodes.notes += np.where(np.append(IS_BAD, False), " overdue", "")
    data = read([EDGES, to_queue(IS_BAD).assign(target="hub")], nodes=nodes)
    assert data.provenance.leaks == []


def test_the_evidence_of_a_class_that_is_far_rarer_among_the_others_stays():
    rows = np.arange(5000)
    is_bad, is_known = rows < 100, (rows >= 30) & (rows < 170)
    kinds = np.where(is_known, np.where(is_bad, "bad", "ok"), None)
    nodes = pd.DataFrame({"id": rows, "flag": is_bad, "kind": kinds})
    assert read(pd.DataFrame({"source": [0], "target": [1]}), nodes=nodes).provenance.leaks == []


def test_whole_groups_are_no_leak():
    albums = np.arange(N) // 20
    kinds = np.where(albums < 10, np.where(albums % 2, "bad", "ok"), None)
    assert read(kind=kinds, album=[f"a{album}" for album in albums]).provenance.leaks == []
