"""Tables that could be misread without a word. Each gives the clean result, or names its cause."""

import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import loaded, planted
from torch.testing import assert_close

from graph_reg import GraphRegError, TableDataModule

N = 300
DRAW = np.random.default_rng(0)
CLASSES = np.arange(N) % 3
KNOWN = np.arange(N) < 60
NAMES = np.array(["café", "crime", "science"])
NODES = pd.DataFrame(
    {
        "id": [f"n{number}" for number in range(N)],
        "size": DRAW.integers(100, 999, N),
        "genre": np.where(KNOWN, NAMES[CLASSES], ""),
    }
)
EDGES = pd.DataFrame({"source": NODES.id, "target": np.roll(NODES.id, 3)})


def read(edges=EDGES, settings=None, **columns):
    NODES.assign(**columns).to_csv("nodes.csv", index=False)
    edges.to_csv("edges.csv", index=False)
    data = TableDataModule("nodes.csv", "edges.csv", "genre", **settings or {})
    data.setup()
    return data


def role(data, name):
    return data.schema.layout.roles[name]


@pytest.mark.parametrize("placeholder", ["NA", "-1", "unknown"])
def test_a_placeholder_that_may_be_a_class_is_asked_about(placeholder):
    genre = NODES.genre.replace("", placeholder)
    with pytest.raises(GraphRegError, match=f"240 nodes have the label {placeholder}.*unlabelled"):
        read(genre=genre)
    assert read(genre=genre, settings={"unlabelled": placeholder}).digest() == read().digest()
    assert read(genre=genre, settings={"unlabelled": []}).num_classes == 4


def test_plain_placeholders_and_signs_need_no_question():
    assert read(genre=NODES.genre.replace("", "null")).digest() == read().digest()
    assert read(genre=np.where(CLASSES, 1, -1)).class_names == ["-1", "1"]


def test_the_id_column_is_the_one_that_the_edges_fit():
    numbers = DRAW.permutation(N)
    edges = pd.DataFrame({"source": numbers, "target": np.roll(numbers, 3)})
    data = read(edges, id=10**6 + DRAW.permutation(N), new_id=numbers)
    assert data.graph.edge_index.equal(read().graph.edge_index)
    with pytest.raises(GraphRegError, match=r"set --data\.id to one of id, new_id"):
        read(edges, id=np.arange(N), new_id=numbers)


@pytest.mark.parametrize("sparse", [False, True])
def test_one_outlier_leaves_the_other_values_as_they_were(sparse):
    x = planted(sparse=sparse).x * torch.linspace(1, 2, 90)[:, None]
    spoiled = x.clone()
    spoiled[x[:, 0].argmax(), 0] = 1e9
    clean, found = (loaded(planted(x=each)).features.to_dense() for each in (x, spoiled))
    assert_close(found, clean, atol=0.05, rtol=0.05)


def test_a_heavy_tail_does_not_flatten_its_column():
    sizes = np.exp(3 * DRAW.normal(size=N))
    x = read(size=sizes).features.to_dense()[:, 0]
    assert np.array_equal(x.argsort().numpy()[:-10], sizes.argsort()[:-10])
    assert x.quantile(0.75) - x.quantile(0.25) > 0.3 * x.std()


def test_heavy_tailed_weights_keep_their_order_and_drown_no_edge():
    weights = np.exp(4 * DRAW.normal(size=N))
    adjacency = read(EDGES.assign(weight=weights)).graph.adjacency.to_dense()
    found = adjacency[np.arange(N), np.roll(np.arange(N), 3)].numpy()
    assert np.array_equal(found.argsort(), weights.argsort())
    assert found.max() < 3 * found.min()


@pytest.mark.parametrize("rows", [40, N])
def test_stray_quotes_in_a_tsv_swallow_no_row(rows):
    titles = ['"open' if n == 25 else 'a 7" disc' if n == 31 else "a b" for n in range(rows)]
    lines = map("\t".join, zip(NODES.id, titles, NODES.genre, strict=False))
    Path("nodes.tsv").write_text("\n".join(["id\ttitle\tgenre", *lines]), encoding="utf-8")
    data = TableDataModule("nodes.tsv", label="genre")
    data.setup()
    assert data.node_ids.tolist() == NODES.id[:rows].tolist()


def test_a_long_file_reads_alike_on_the_fast_path_and_the_careful_one():
    clean = read().digest()
    lines = Path("nodes.csv").read_text(encoding="utf-8").splitlines()
    for name, rows in ("titled", ["Export", "", *lines]), ("gap", [*lines[:99], "", *lines[99:]]):
        Path(name).write_text("\r\n".join(rows), encoding="utf-8")
        data = TableDataModule(name, "edges.csv", "genre")
        data.setup()
        assert data.digest() == clean


DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta(NODES["size"], "D")


@pytest.mark.parametrize(
    "written",
    [
        NODES["size"].map("{} kg".format),
        NODES["size"].map("${:,}.00".format),
        NODES["size"].map(lambda size: f"({500 - size})" if size < 500 else str(size - 500)),
        NODES["size"].astype(str).where(NODES.index != 7, f"0{NODES['size'][7]}"),
        NODES["size"].map(lambda size: f"{size // 60}:{size % 60:02}"),
        DAYS.dt.strftime("%Y-%m-%d %H:%M:%S UTC"),
        DAYS.dt.strftime("%a %b %d %H:%M:%S +0000 %Y"),
        DAYS.dt.strftime("%m/%d/%y"),
        DAYS.astype("datetime64[ms]").astype(int),
    ],
    ids=lambda written: str(written[0]),
)
def test_numbers_and_times_in_other_forms(written):
    assert_close(read(size=written).features.to_dense(), read().features.to_dense())


def test_two_spellings_are_one_value():
    clean, odd = read().digest(), NODES.index % 2 == 1
    decomposed = NODES.genre.map(lambda name: unicodedata.normalize("NFD", name))
    assert read(genre=NODES.genre.mask(odd, decomposed)).digest() == clean
    codes = pd.Series(CLASSES).astype(str)
    assert read(genre=codes.mask(odd, codes + ".0").where(KNOWN, "")).digest() == clean
    assert read(EDGES.assign(source=EDGES.source.str.upper())).digest() == clean
    floats = pd.DataFrame({"source": np.arange(N) * 1.0, "target": np.roll(np.arange(N), 3)})
    assert read(floats, id=np.arange(N)).graph.edge_index.equal(read().graph.edge_index)


def test_a_quantity_is_not_taken_for_classes():
    with pytest.raises(GraphRegError, match="may be a quantity or the codes of classes"):
        read(genre=NODES["size"] // 10)


def test_words_with_combining_marks_stay_whole():
    words = ["जासूस", "भविष्यवाणी", "परमाणु"]
    data = read(blurb=[f"{words[n % 3]} {words[n % 2]} w{n}" for n in range(N)])
    assert [word for column, word in data.feature_names() if column == "blurb"] == sorted(words)


def test_an_adjacency_matrix_is_named():
    with pytest.raises(GraphRegError, match="looks like an adjacency matrix"):
        read(pd.DataFrame(np.eye(N, dtype=int)), id=np.arange(N))
