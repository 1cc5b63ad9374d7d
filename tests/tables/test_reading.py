"""Files as people save them."""

import gzip
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

from graph_reg import GraphRegError, TableDataModule
from graph_reg.tables import files

NODES = """id,height,colour,topic
007,1.5,red,a
7,2.25,blue,a
NA,,red,b
x y,4,blue,b
5,1250.5,red,
"""
EDGES = """source,target,weight
007,7,0.5
7,NA,2
x y,5,1
"""


def read(nodes=NODES, edges=EDGES, **settings):
    sources = {}
    for name, source in ("nodes", nodes), ("edges", edges):
        if isinstance(source, str | bytes):
            Path(f"{name}.csv").write_bytes(source.encode() if isinstance(source, str) else source)
            source = f"{name}.csv"
        sources[name] = source
    data = TableDataModule(**sources, **{"label": "topic"} | settings)
    data.setup()
    return data


def with_header(text, change):
    header, rest = text.split("\n", 1)
    return f"{change(header)}\n{rest}"


SAVED = {
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace(",", "\t"),
    "tabs, blank ends trimmed": lambda text: text.replace(",\n", "\n").replace(",", "\t"),
    "pipes": lambda text: text.replace(",", "|"),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "grouped digits": lambda text: text.replace("1250.5", '"1,250.5"'),
    "padding": lambda text: text.replace(",", " , "),
    "upper-case header": lambda text: with_header(text, str.upper),
    "commented header": lambda text: "# " + text,
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n", 2) + ",,\n \n",
    "title": lambda text: "Exported, with thanks\n\n" + text,
    "several titles": lambda text: "Report\nBy: me\nOn: Monday\nRows: all\n\n" + text,
    "comments": lambda text: "# Exported: today\n# Source: here\n" + text,
    "padded title": lambda text: "Export,,\n,,\n" + text,
    "Markdown fence": lambda text: f"```csv\n{text}```\n",
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "trailing separators": lambda text: text.replace("\n", ",\n"),
    "quoted": lambda text: "\n".join(
        '"' + row.replace(",", '","') + '"' for row in text.splitlines()
    ),
    "NA for missing": lambda text: text.replace("NA,,", "NA,n/a,"),
}


@pytest.mark.parametrize("way", SAVED)
def test_ways_of_saving_read_alike(way):
    clean = read().digest()
    data = read(SAVED[way](NODES), SAVED[way](EDGES))
    assert data.node_ids.tolist() == ["007", "7", "NA", "x y", "5"]
    assert data.digest() == clean


def frames():
    Path("n.csv").write_text(NODES)
    Path("e.csv").write_text(EDGES)
    nodes = pd.read_csv("n.csv", dtype={"id": str}, keep_default_na=False, na_values=[""])
    return nodes, pd.read_csv("e.csv", dtype={"source": str, "target": str}, keep_default_na=False)


def test_every_format_reads_alike():
    clean, (nodes, edges) = read().digest(), frames()
    Path("n.tsv.gz").write_bytes(gzip.compress(NODES.replace(",", "\t").encode()))
    nodes.to_parquet("n.parquet")
    edges.to_parquet("e.parquet")
    with pd.ExcelWriter("book.xlsx") as book:
        edges.to_excel(book, sheet_name="Links", index=False)
        nodes.to_excel(book, sheet_name="Nodes", index=False, startrow=2, startcol=1)
    graph = nx.Graph()
    graph.add_nodes_from((row.pop("id"), row) for row in nodes.to_dict("records"))
    graph.add_weighted_edges_from(edges.itertuples(index=False))
    for pair in [
        (nodes, edges),
        (nodes.set_index("id")[["topic", "colour", "height"]], edges),
        (Path("n.tsv.gz"), Path("e.parquet")),
        (Path("n.parquet"), Path("book.xlsx#links")),
        (Path("book.xlsx"), Path("e.csv")),
        (graph, None),
    ]:
        assert read(*pair).digest() == clean
    with pytest.raises(GraphRegError, match="has the sheets Links, Nodes"):
        read(nodes, Path("book.xlsx"))


@pytest.mark.parametrize(
    ("node_id", "ends"),
    [
        ("Id", "Source,Target,Weight"),
        ("personId:ID(Person)", ":START_ID(Person),:END_ID(Person),weight:float"),
        ("node", "from,to,weight"),
        ("paper_id", "id_1,id_2,weight"),
    ],
)
def test_usual_column_names(node_id, ends):
    clean = read().digest()
    assert read(NODES.replace("id", node_id), with_header(EDGES, lambda _: ends)).digest() == clean


def test_files_without_a_header():
    clean = read().digest()
    nodes, edges = (text.split("\n", 1)[1] for text in (NODES, EDGES))
    assert read(nodes, edges, label=-1, weight=3).digest() == clean
    snap = "# A graph\n# FromNodeId ToNodeId\n007   7\n7 NA\n"
    assert read(edges=snap).digest() == read(edges="007,7\n7,NA\n").digest()


def test_long_whole_ids_survive_blanks_in_parquet():
    ids = [2**60 + number for number in range(4)]
    pd.DataFrame({"id": ids, "topic": pd.array([1, 1, 10, None])}).to_parquet("n.parquet")
    data = read(Path("n.parquet"), f"{ids[0]},{ids[1]}\n")
    assert (data.node_ids.tolist(), data.class_names) == (ids, ["1", "10"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"edges": EDGES + "\n7,8,1\n"},
            r"edges.csv, row 6, column target: no node .* '8'; add it",
        ),
        ({"edges": "98,99\n007,7\n"}, r"edges.csv, row 1, column 1: no node"),
        ({"nodes": NODES + "7,1,red,a\n"}, r"nodes.csv, row 7, .* '7' is also in nodes.csv, row 3"),
        ({"nodes": NODES + ",1,red,a\n"}, r"nodes.csv, row 7, .* id is blank"),
        ({"edges": EDGES + "7,5,-1\n"}, r"edges.csv, row 5, .* '-1' is negative"),
        ({"edges": EDGES + "7,5,\n"}, r"edges.csv, row 5, .* weight is missing"),
        ({"label": "genre"}, r"nodes.csv has no column 'genre'; .* one of id, height"),
        ({"label": None}, r"set --data.label"),
        ({"label": "id"}, r"set --data.id"),
        (
            {"nodes": NODES.replace(",b\n", ",a\n"), "task": "classes"},
            r"nodes.csv, column topic: .* only the class 'a'",
        ),
        ({"label": "height"}, r"4 nodes have 4 different labels"),
        ({"nodes": NODES.replace("2.25", "tall")}, r"row 3, column height: 'tall' is not a number"),
        ({"nodes": NODES.replace("2.25", "inf")}, r"row 3, column height: 'inf' is not finite"),
        ({"nodes": NODES.replace("x y", "x,y")}, r"row 5: there are more cells"),
        ({"nodes": NODES.replace("x y", '"x y')}, r"close every quote"),
        ({"nodes": NODES.replace("colour", "node"), "edges": None}, r"one of id, node"),
        ({"nodes": NODES.replace("colour", "Height")}, r"two columns named 'Height'"),
        ({"edges": "from,source,target\n7,7,5\n"}, r"several columns .* one of from, source"),
        ({"edges": "7,5,1700000000\n"}, r"--data.weighted false"),
        (
            {"nodes": "id;n;topic\na;1,250;x\nb;3;x\nc;4;y\n", "edges": None},
            r"row 2, .* set --data.decimal",
        ),
        ({"nodes": NODES.replace("red", "röd").encode("cp1252")}, r"set --data.encoding"),
        ({"nodes": NODES.encode("utf-16")}, r"set --data.encoding"),
        (
            {"nodes": "id,day,topic\na,01/02/2024,x\nb,,x\nc,,y\n", "edges": None},
            r"row 2, .* day or month first",
        ),
        ({"nodes": NODES + "Total,9,,\n"}, r"row 7, .* row of sums"),
        ({"nodes": "\n"}, r"no rows"),
        ({"nodes": "id,topic\n"}, r"no rows"),
        ({"nodes": Path("absent.csv")}, r"no file absent.csv"),
        ({"nodes": "id,topic\na,x\nb,x\nc,y\n", "edges": None}, r"give --data.edges"),
    ],
)
def test_bad_input_names_the_place_and_the_remedy(changes, message):
    with pytest.raises(GraphRegError, match=message):
        read(**changes)


def test_another_encoding_on_request():
    clean = read().digest()
    assert read(NODES.encode("utf-16"), EDGES.encode("utf-16"), encoding="utf-16").digest() == clean


@pytest.mark.parametrize(("limit", "unit"), [("MAX_BYTES", "bytes"), ("MAX_CELLS", "cells")])
@pytest.mark.parametrize("name", ["n.csv.gz", "n.parquet"])
def test_input_past_a_limit_is_refused(monkeypatch, limit, unit, name):
    frames()[0].to_parquet("n.parquet")
    Path("n.csv.gz").write_bytes(gzip.compress(NODES.encode()))
    monkeypatch.setattr(files, limit, 15)
    with pytest.raises(GraphRegError, match=f"more than 15 {unit}"):
        read(Path(name))


def test_a_value_that_reads_like_a_column_name_is_data():
    data = read("a,1,leaf\nb,2,leaf\nc,4,node\nd,3,node\n", "a,b\n", label=3)
    assert (len(data.node_ids), data.class_names) == (4, ["leaf", "node"])


def test_a_very_long_row():
    assert read(NODES.replace("red", "r" * 200_000)).num_features == read().num_features
