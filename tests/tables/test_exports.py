"""Exports as they come, and a trained model on data that is not its own."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import BARE, cli, cli_error, edge_set, fit
from lightning import Trainer
from make_library import write_library

from graph_reg import NASA, GraphRegError, Supervised, TableDataModule
from graph_reg.callbacks import prediction_table

FIT = "fit --model Supervised --trainer.max_epochs 30 --trainer.logger false"
CKPT = "--ckpt_path runs/checkpoints/best.ckpt"


def read(*sources, **settings):
    data = TableDataModule(*sources, **{"label": "genre"} | settings)
    data.setup()
    return data


def random_tables(seed, size=120, first_id=0):
    draw = np.random.default_rng(seed)
    ids = first_id + np.arange(size)
    nodes = pd.DataFrame(draw.random((size, 3)), columns=["a", "b", "c"])
    ends = {end: draw.choice(ids, 4 * size) for end in ("source", "target")}
    return nodes.assign(id=ids, genre=draw.integers(3, size=size)), pd.DataFrame(ends)


def save(name, nodes, edges):
    nodes.to_csv(f"{name}.csv", index=False)
    edges.to_csv(f"{name}-edges.csv", index=False)
    return f"--data.nodes {name}.csv --data.edges {name}-edges.csv"


def test_several_files_with_types_train_and_predict():
    films = pd.DataFrame({"nodeId": range(60), "year": np.arange(60) % 7, "labels": "Movie"})
    tables = {
        "known": films[:30].assign(genre=np.arange(30) % 3),
        "open": films[30:].assign(labels="UnclassifiedMovie"),
        "actors": pd.DataFrame({"nodeId": [100, 101, 102], "age": [5, 9, 7], "labels": "Actor"}),
        "directors": pd.DataFrame({"nodeId": [200, 201], "labels": "Director"}),
    }
    for kind, people in ("acted", 100 + films.nodeId % 3), ("directed", 200 + films.nodeId % 2):
        ends = {"sourceNodeId": people, "targetNodeId": films.nodeId}
        tables[kind] = pd.DataFrame(ends).assign(relationshipType=kind)
    for name, table in tables.items():
        table.to_parquet(f"{name}.parquet.gzip", compression="gzip")
    files = [f"{name}.parquet.gzip" for name in tables]
    cli(
        f"{FIT} --trainer.max_epochs 150 --data.label genre --data.nodes {' '.join(files[:4])} "
        f"--data.edges {files[4]} --data.edges {files[5]}"
    )
    cli(f"predict {CKPT}")
    found = pd.read_csv("predictions.csv")
    assert found.id.tolist() == list(range(60))
    assert (found.prediction == found.id % 3)[30:].mean() > 0.9
    data = read(files[:4], files[4:])
    assert data.schema.edge_types == ["acted", "directed"]
    assert [value for column, value in data.feature_names() if column == "labels"] == [
        "actor",
        "director",
        "movie",
    ]


def test_without_types_a_table_with_other_columns_gets_no_prediction():
    nodes, edges = random_tables(0)
    people = pd.DataFrame({"id": [500, 501], "age": [30, 40]})
    links = pd.DataFrame({"source": [500, 501], "target": [0, 1]})
    data = read([nodes[:60], nodes[60:].drop(columns="genre"), people], [edges, links])
    assert data.needs_prediction.tolist() == [True] * 120 + [False] * 2


def test_neo4j_s_import_headers_and_id_spaces():
    Path("a.csv").write_text(
        "id:ID(A){id-type:long},x:int,:IGNORE,:IGNORE,genre\n1,5,3,4,p\n2,6,1,9,p\n3,8,2,2,q\n"
    )
    Path("b.csv").write_text("id:ID(B){id-type:long},y:int\n1,7\n2,9\n")
    Path("e.csv").write_text(":START_ID(A),:END_ID(B),:TYPE\n1,2,HAS\n")
    data = read(["a.csv", "b.csv"], "e.csv", directed=True)
    assert edge_set(data.graph) == {(0, 4)}
    assert "  ignored on request: 3:IGNORE, 4:IGNORE" in data.reading_report


def test_parquet_folders_and_binary_columns():
    nodes, edges = random_tables(0)
    clean = read(nodes, edges).digest()
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    binary = nodes.assign(genre=nodes.genre.map(lambda number: str(number).encode()))
    for number, part in enumerate((binary[:50], binary[50:])):
        part.to_parquet(f"parts/part-{number}.parquet", index=False)
    assert read("parts", edges).digest() == clean


@pytest.mark.parametrize(("title", "count"), [("Directed", 3), ("Undirected", 6)])
def test_a_snap_edge_list_with_a_table_of_labels_alone(title, count):
    Path("e.txt").write_text(f"# {title} graph: x\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n3\t9\n")
    data = read(pd.DataFrame({"id": [1, 2, 3], "genre": list("aab")}), "e.txt")
    assert (data.node_ids.tolist(), len(edge_set(data.graph))) == ([1, 2, 3, 9], count)


@pytest.mark.parametrize("kind", [int, float, bool, str])
def test_ids_and_labels_come_back_in_their_type(kind):
    nodes, edges = random_tables(0)
    nodes["genre"] = (nodes.a > 0.5).astype(kind)
    trainer = fit(NASA, data := TableDataModule(nodes, edges[:5], "genre"), epochs=30)
    table = prediction_table(data, trainer.predict(trainer.model, data))
    assert table.id.equals(nodes.id)
    assert table.prediction.dtype == nodes.genre.dtype
    assert (table.prediction == nodes.genre).mean() > 0.8


def test_a_model_without_features_refuses_renumbered_nodes():
    nodes, edges = random_tables(0)
    nodes = nodes[["id", "genre"]]
    model = fit(Supervised, TableDataModule(nodes, edges, "genre")).model
    other = np.random.default_rng(1).permutation(120)
    renumbered = TableDataModule(nodes.assign(id=other), edges.map(other.item), "genre")
    with pytest.raises(GraphRegError, match="these ids name other nodes"):
        Trainer(**BARE).predict(model, renumbered)


@pytest.mark.parametrize("first_id", [0, 1000])
def test_on_another_graph_every_label_is_scored(first_id, capsys):
    cli(f"{FIT} {save('own', *random_tables(0))} --data.label genre")
    other = save("other", *random_tables(1, 100, first_id))
    cli(f"test {CKPT} {other}")
    assert "never saw: 100 new to it" in capsys.readouterr().out
    cli(f"predict {CKPT} {other}")
    assert set(pd.read_csv("predictions.csv").split) == {"none"}


def test_rows_without_ids_are_known_again_in_another_order(capsys):
    nodes = random_tables(0)[0].drop(columns="id")
    nodes.to_csv("nodes.csv", index=False)
    nodes.sort_values("a").to_csv("sorted.csv", index=False)
    cli(f"{FIT} --data.nodes nodes.csv --data.label genre")
    capsys.readouterr()
    cli(f"test {CKPT}")
    expected = capsys.readouterr().out
    cli(f"test {CKPT} --data.nodes sorted.csv")
    assert capsys.readouterr().out == expected


def test_split_settings_in_a_test_work_or_are_refused(capsys):
    nodes, edges = random_tables(0)
    cli(f"{FIT} {save('own', nodes, edges)} --data.label genre")
    assert "split_seed is 3" in cli_error(f"test {CKPT} --data.split_seed 3")
    newcomers = random_tables(1, 10, 500)[0].assign(part=["test"] * 4 + [""] * 6)
    cli(f"test {CKPT} {save('more', pd.concat([nodes, newcomers]), edges)} --data.split part")
    assert "never saw: 4 new to it" in capsys.readouterr().out


def test_inspect_suggests_a_text_model_and_a_missing_extra_is_named(monkeypatch, capsys):
    write_library(Path())
    data = "--data.nodes nodes.csv --data.edges edges.csv --data.label genre"
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    cli(f"inspect {data}")
    assert "try --data.text_model" in capsys.readouterr().out
    assert 'pip install ".[text]"' in cli_error(f"{FIT} {data} --data.text_model some/model")


def test_a_text_model_embeds_once_and_serves_a_later_export(monkeypatch):
    library = pytest.importorskip("sentence_transformers")
    name = "sentence-transformers/all-MiniLM-L6-v2"
    try:
        library.SentenceTransformer(name, local_files_only=True)
    except OSError:
        pytest.skip(f"{name} has not been downloaded")
    topics = {"pets": ["cat", "dog", "hamster", "parrot"], "cars": ["engine", "tyre", "brake"]}
    rows = [(f"{start} {w}", t) for t in topics for w in topics[t] for start in ("my", "a", "the")]
    nodes = pd.DataFrame(rows, columns=["title", "genre"])
    settings = {"text": "title", "text_model": name, "neighbors": 1}
    model = fit(Supervised, read(nodes, **settings), epochs=30).model
    titles = pd.DataFrame({"title": ["kitten", "puppy", "motor", "wheel"]})
    later = TableDataModule(titles, neighbors=1)
    table = prediction_table(later, Trainer(**BARE).predict(model, later))
    assert table.prediction.tolist() == ["pets", "pets", "cars", "cars"]
    monkeypatch.setattr(library, "SentenceTransformer", None)
    assert read(nodes, **settings).num_features == 384
