"""Objects, graph files and other shapes: each is read, or named with a remedy that works."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import torch
from helpers import books, cli, edge_set, quick, saved, tables
from torch_geometric.data import HeteroData

from graph_reg import GraphRegError

NODES, EDGES, GENRES = books()
PAIRS = EDGES.map(lambda name: int(name[1:])).to_numpy()
MATRIX = np.zeros((120, 120), int)
MATRIX[tuple(PAIRS.T)] = 1
GRAPH = nx.Graph()
GRAPH.add_nodes_from((row.id, dict(row.drop("id").dropna())) for _, row in NODES.iterrows())
GRAPH.add_edges_from(EDGES.to_numpy())


@pytest.fixture
def clean():
    return tables(NODES, EDGES).digest()


@pytest.mark.parametrize("convert", [pa.table, pl.from_pandas])
def test_arrow_and_polars_tables(convert, clean):
    file = convert(NODES[["id", "genre"]])
    assert tables(convert(NODES), convert(EDGES)).digest() == clean
    assert tables(convert(NODES[["id", "pages"]]), EDGES, file["genre"]).digest() == clean
    assert tables(NODES[["id", "pages"]], EDGES, label_files=file).digest() == clean


def test_long_ids_beside_a_blank_stay_whole_in_arrow():
    ids = [2**60 + n for n in range(3)]
    edges = pa.table({"source": [ids[0], None], "target": [ids[1], None]})
    assert edge_set(tables(pa.table({"id": ids, "genre": list("aab")}), edges).graph) == {
        (0, 1),
        (1, 0),
    }


def test_labels_as_values(clean):
    bare, by_id = NODES.drop(columns="genre"), NODES.set_index("id").genre.dropna()[::-1]
    for nodes, label in [
        (NODES, NODES.genre),
        (bare, NODES.genre.to_numpy()),
        (bare, NODES.genre.tolist()),
        (bare, by_id),
        (saved("n.csv", bare), by_id),
    ]:
        assert tables(nodes, EDGES, label).digest() == clean
    assert list(quick().fit(NODES, EDGES, label=NODES.genre).classes_) == sorted(set(GENRES))
    assert list(bare) == ["id", "pages"]


@pytest.mark.parametrize(
    "edges",
    [
        EDGES.to_numpy(),
        EDGES.to_numpy().T,
        MATRIX,
        scipy.sparse.csr_matrix(MATRIX),
        torch.tensor(MATRIX).to_sparse(),
    ],
)
def test_arrays_as_edges(edges, clean):
    assert tables(NODES, edges).digest() == clean


@pytest.mark.parametrize("edges", [PAIRS, torch.tensor(PAIRS.T), MATRIX])
def test_arrays_alone(edges):
    x = np.random.default_rng(0).normal(size=(120, 3))
    model = quick().fit(x, edges, NODES.genre.to_numpy())
    assert (model.predict() == GENRES).mean() > 0.9
    assert np.array_equal(model.predict(x, edges), model.predict())


@pytest.mark.parametrize("convert", [np.asarray, torch.tensor, scipy.sparse.coo_matrix])
def test_arrays_as_features(convert):
    x = np.eye(8)[np.arange(120) % 8]
    np.save("x.npy", x)
    expected = tables(NODES, EDGES, features="x.npy").digest()
    assert tables(NODES, EDGES, features=convert(x)).digest() == expected
    model = quick("Supervised").fit(NODES, EDGES, "genre", features=convert(x))
    assert np.array_equal(model.predict(NODES, EDGES, features=convert(x)), model.predict())
    with pytest.raises(GraphRegError, match="in the new order"):
        model.predict(NODES[::-1], EDGES, features=convert(x))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"nodes": HeteroData()}, "nodes cannot take this HeteroData; pass a file"),
        ({"nodes": {"id": [1]}}, "nodes cannot take this dict; pass"),
        ({"nodes": NODES.pages}, r"nodes cannot take this Series of shape \(120,\)"),
        ({"nodes": pl.from_pandas(NODES).lazy()}, "nodes cannot take this LazyFrame"),
        ({"nodes": scipy.sparse.eye(120)}, "A sparse matrix goes in features"),
        ({"edges": [("B000", "B001")]}, "edges cannot take this tuple; pass .* an array of pairs"),
        ({"edges": np.ones((9, 7))}, r"edges cannot take this ndarray of shape \(9, 7\)"),
        ({"edges": np.eye(9)}, "a row and a column for each of the 120 nodes"),
        ({"features": NODES}, "features cannot take this DataFrame; pass"),
        ({"features": np.full((120, 2), "x")}, "not a matrix of numbers"),
        ({"label_files": {"B000": "crime"}}, "label_files cannot take this dict"),
        ({"label": {"B000": "crime"}}, "label cannot take this dict; pass"),
        ({"label": GENRES[:5]}, "5 labels for 120 rows"),
        ({"label": NODES.genre.dropna()}, r"pass label.reindex\(nodes.index\)"),
    ],
)
def test_anything_else_is_told_what_to_pass(changes, message):
    with pytest.raises(GraphRegError, match=message):
        quick().fit(**{"nodes": NODES, "edges": EDGES, "label": "genre"} | changes)


@pytest.mark.parametrize("name", ["g.graphml", "g.gexf", "g.gml", "g.net", "g.graphml.gz"])
def test_graph_files(name, clean):
    graph, kind = GRAPH.copy(), name.split(".")[1].replace("net", "pajek")
    if kind == "pajek":  # It keeps only attributes that are text.
        nx.set_node_attributes(
            graph, dict(zip(NODES.id, NODES.pages.astype(str), strict=True)), "pages"
        )
    getattr(nx, f"write_{kind}")(graph, name)
    for sources in (name,), (name, name), (NODES, name):
        assert tables(*sources).digest() == clean
    data = f"--data.nodes {name} --data.label genre"
    cli(f"fit {data} --model LabelPropagation --trainer.logger false")
    cli("predict --ckpt_path runs/checkpoints/best.ckpt")
    assert pd.read_csv("predictions.csv").id.tolist() == NODES.id.tolist()
    Path(name).write_bytes(Path(name).read_bytes()[:100])
    with pytest.raises(GraphRegError, match=f"{name} is not valid {kind}"):
        tables(NODES, name)


def test_a_directed_graph_file_keeps_its_direction():
    nx.write_graphml(nx.DiGraph([("B000", "B001")]), "g.graphml")
    assert edge_set(tables(NODES, "g.graphml").graph) == {(0, 1)}


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_an_adjacency_list(separator, clean):
    rows = [separator.join([node, *GRAPH[node]]) for node in GRAPH]
    Path("e.txt").write_text("\n".join(rows))
    in_one_cell = pd.DataFrame(
        {"node": list(GRAPH), "links": [separator.join(GRAPH[n]) for n in GRAPH]}
    )
    for edges in "e.txt", in_one_cell:
        with pytest.raises(GraphRegError, match="looks like an adjacency list"):
            tables(NODES[["id", "genre"]], edges, weighted=False)
    nx.write_edgelist(nx.read_adjlist("e.txt", delimiter=separator), "list.txt")
    assert tables(NODES, "list.txt").digest() == clean


def test_matrices(clean):
    headed = pd.DataFrame(MATRIX, NODES.id.to_numpy(), NODES.id.to_numpy())
    headed.to_csv("ids.csv")
    headed.iloc[:, :20].add_prefix("R").to_csv("incidence.csv")
    saved("numbered.csv", pd.DataFrame(MATRIX, columns=[f"id{n + 1}" for n in range(120)]))
    for name, kind in ("ids", "adjacency"), ("numbered", "adjacency"), ("incidence", "incidence"):
        with pytest.raises(GraphRegError, match=f"looks like an {kind} matrix"):
            tables(NODES, f"{name}.csv")
    stacked = pd.read_csv("ids.csv", index_col=0).stack().rename_axis(["source", "target"])
    assert tables(NODES, stacked.reset_index(name="weight")).digest() == clean


def test_cytoscape_s_edge_table():
    edges = pd.DataFrame({"SUID": range(360), "name": EDGES.source + " (cites) " + EDGES.target})
    with pytest.raises(GraphRegError, match="as Cytoscape writes them; split that"):
        tables(NODES, saved("e.csv", edges.assign(selected=False)))


def test_apoc_s_one_file(clean):
    nodes = NODES.rename(columns={"id": "_id"})
    both = pd.concat([nodes, EDGES.set_axis(["_start", "_end"], axis=1).assign(_type="CITES")])
    with pytest.raises(GraphRegError, match="as APOC exports them"):
        tables(saved("all.csv", both), "all.csv")
    parts = saved("n.csv", both[both._id.notna()]), saved("e.csv", both[both._start.notna()])
    assert tables(*parts).digest() == clean


def test_headers_in_files_of_their_own():
    files = {
        kind: [saved(f"{kind}_header.csv", table[:0]), saved(f"{kind}.csv", table, header=False)]
        for kind, table in (("nodes", NODES), ("edges", EDGES))
    }
    for sources in (files["nodes"], EDGES), (NODES, files["edges"]):
        with pytest.raises(GraphRegError, match="If it is the header of other files, join them"):
            tables(*sources)


def test_aligned_columns(clean):
    def write(nodes, widths):
        rows = [nodes.columns, *nodes.astype(object).fillna("").to_numpy()]
        lines = ("".join(map(str.ljust, map(str, row), widths)) for row in rows)
        Path("n.txt").write_text("\n".join(lines))
        return "n.txt"

    assert tables(write(NODES, [7, 8, 9]), EDGES).digest() == clean
    for nodes in NODES.replace("crime", "crime, true"), NODES[["id", "genre", "pages"]]:
        with pytest.raises(GraphRegError, match="aligned by runs of spaces"):
            tables(write(nodes, [7, 14, 14]), EDGES)
        assert len(tables(pd.read_fwf("n.txt"), EDGES).train_labels) == 36


def test_other_formats_are_named():
    NODES.fillna("").to_stata("n.dta")
    with pytest.raises(GraphRegError, match="is a Stata file, which cannot be read; save"):
        tables("n.dta", EDGES)
