"""An id names the node that the user meant, wherever it is written."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import books, cli, cli_error, edge_set, quick, saved, tables

from graph_reg import GraphClassifier, GraphRegError

NODES, EDGES, GENRES = books()
NUMBERS = dict(zip(NODES.id, range(120), strict=True))
NUMBERED = NODES.assign(id=np.arange(120))
LINKS = EDGES.map(NUMBERS.get)
DRAW = np.random.default_rng(0)
# Each of 60 readers borrows books of one genre.
LOANS = pd.DataFrame({"reader_id": np.arange(600) % 60})
LOANS["book_id"] = LOANS.reader_id % 3 + 3 * DRAW.integers(40, size=600)
READERS = pd.DataFrame({"reader_id": np.arange(60), "age": DRAW.integers(9, 90, 60)})
SHELF = NUMBERED.rename(columns={"id": "book_id"})


def borrowings(data):
    ids = data.node_ids
    return {(int(ids[a]), int(ids[b])) for a, b in edge_set(data.graph) if a >= 120 > b}


@pytest.mark.parametrize(
    ("nodes", "edges", "settings"),
    [
        (SHELF, LOANS, {}),
        (NUMBERED[["id", "genre"]], LOANS, {}),
        ([SHELF, READERS], LOANS, {}),
        (NUMBERED, LOANS.set_axis(["source", "target"], axis=1), {"kinds": {"source": "reader"}}),
        (
            [SHELF, READERS],
            LOANS.set_axis(["source", "target"], axis=1),
            {"kinds": {"source": "readers", "target": "book"}},
        ),
        (
            SHELF.rename(columns={"book_id": "id:ID(Book)"}),
            LOANS.set_axis([":START_ID(Reader)", ":END_ID(Book)"], axis=1),
            {},
        ),
    ],
)
def test_reader_7_and_book_7_are_two_nodes(nodes, edges, settings):
    data = tables(nodes, edges, **settings)
    assert data.needs_prediction.tolist() == [True] * 120 + [False] * 60
    assert borrowings(data) == set(map(tuple, LOANS.to_numpy().tolist()))
    assert data.find_node(7) == 7


def test_tables_of_like_columns_are_told_apart_by_their_files():
    shelf = saved("books.csv", NUMBERED)
    readers = saved("readers.csv", NUMBERED[:60].drop(columns="genre"))
    model = quick("Supervised").fit([shelf, readers], LOANS, "genre")
    assert model.predict_table().prediction.notna().sum() == 120
    later = [saved("readers_2.csv", pd.read_csv(readers)), shelf]
    assert np.allclose(model.predict_proba(later, LOANS)[60:], model.predict_proba()[:120])
    with pytest.raises(GraphRegError, match="No node table is named for the kind reader"):
        model.predict([saved("people.csv", pd.read_csv(readers)), shelf], LOANS)


def test_a_table_s_file_and_its_id_column_name_one_kind():
    files, sequels = (
        [saved("part_1.csv", SHELF), saved("part_2.csv", READERS)],
        LINKS.set_axis(["book_id", "sequel_id"], axis=1),
    )
    with pytest.raises(GraphRegError, match="column sequel_id: several node tables have the id"):
        tables(files, [LOANS, sequels])
    found = [
        tables(files, [LOANS, sequels], kinds={"sequel_id": k}) for k in ("book", "part_1.csv")
    ]
    assert found[0].graph.edge_index.equal(found[1].graph.edge_index)
    assert len(found[1].node_ids) == 180


def test_two_numberings_that_look_alike_are_asked_about():
    loans = LOANS.assign(reader_id=np.arange(600) % 120)
    data = f"--data.nodes {saved('n.csv', SHELF)} --data.edges {saved('e.csv', loans)}"
    assert '--data.kinds "{reader_id: reader}"' in cli_error(f"inspect {data} --data.label genre")
    assert len(tables(SHELF, loans, kinds={"reader_id": "reader"}).node_ids) == 240
    assert len(tables(SHELF, loans, kinds={}).node_ids) == 120
    with pytest.raises(GraphRegError, match="kinds names 'reader', in which no edges end"):
        tables(SHELF, loans, kinds={"reader": "reader"})
    with pytest.raises(GraphRegError, match="No node table is named for any of the kinds"):
        tables(NUMBERED, loans, kinds={"reader_id": "reader", "book_id": "book"})
    with pytest.raises(GraphRegError, match=r"also in .* --data.kinds"):
        tables([NUMBERED, NUMBERED[["id"]]], LINKS)


@pytest.mark.parametrize(
    "names",
    [("book_id", "friend_id"), ("citing", "cited"), ("from_book", "to_book"), ("a", "b")],
)
def test_ends_of_one_kind_need_no_question(names):
    links = pd.concat([LINKS[LINKS.target < 60], LINKS[:5].assign(target=LINKS.source)])
    clean = tables(NUMBERED, links).digest()
    assert tables(SHELF, links.set_axis(names, axis=1)).digest() == clean


@pytest.mark.parametrize("columns", [["id", "genre"], ["id", "pages", "genre"]])
def test_items_with_ids_of_their_own_get_no_prediction(columns):
    loans = pd.DataFrame(
        {"book": NODES.id[LOANS.book_id].array, "reader": "r" + LOANS.reader_id.astype(str)}
    )
    data = tables(NODES[columns], loans)
    assert data.needs_prediction.tolist() == [True] * 120 + [False] * 60
    assert "the nodes DataFrame: 120 rows" in data.reading_report


@pytest.mark.parametrize(
    "write", ["{:.1f}".format, "{:09}".format, lambda n: f"{n // 10**5}e+05" if n < 10**6 else n]
)
def test_other_spellings_of_a_number_make_no_node(write):
    nodes, edges = NUMBERED[["id", "genre"]].assign(id=NUMBERED.id * 10**5), LINKS * 10**5
    written = edges.assign(source=edges.source.map(write))
    assert tables(nodes, written).digest() == tables(nodes, edges).digest()


def test_nodes_that_only_the_edges_name_are_added_once_or_asked_about():
    nodes = pd.DataFrame({"id": [1, 2, 3], "genre": list("aab")})
    edges = pd.DataFrame({"source": ["1", "2", "3", "9"], "target": ["9.0", "3.0", "x", "x"]})
    assert tables(nodes, edges).node_ids.tolist() == [1, 2, 3, "9", "x"]
    for end, message in ("X", "only in letter case"), ("#N/A", "is no id"), ("1.2E+11", "digits"):
        with pytest.raises(GraphRegError, match=f"row 4, column target: .*{message}"):
            tables(nodes, edges.assign(target=[*edges.target[:3], end]))
    both = pd.concat([nodes, pd.DataFrame({"id": ["x", "X"]})])
    assert len(tables(both, edges.assign(target=["y", "Y", "x", "X"])).node_ids) == 8


def test_edges_to_unlisted_nodes_are_refused_added_or_dropped():
    some = NODES[:100]
    with pytest.raises(GraphRegError, match=r"--data\.unlisted_nodes to add or drop"):
        tables(some, EDGES)
    added = tables(some, EDGES, unlisted_nodes="add", features=np.ones((100, 2)))
    assert (set(added.node_ids), added.needs_prediction.all()) == (set(NODES.id), True)
    inside = EDGES.isin(set(some.id)).all(axis=1)
    dropped = tables(some, EDGES, unlisted_nodes="drop")
    assert dropped.digest() == tables(some, EDGES[inside]).digest()
    assert f"{(~inside).sum()} edges to nodes that are not listed" in str(dropped.reading_report)
    with pytest.raises(GraphRegError, match="no node has the id"):
        tables(some[["id", "genre"]], EDGES, unlisted_nodes="refuse")


@pytest.mark.parametrize(("start", "kind"), [(2**60, "float64"), (2**25, "float32")])
def test_ids_that_floats_have_rounded_are_refused(start, kind):
    nodes, edges = NUMBERED[["id", "genre"]].assign(id=NUMBERED.id + start), LINKS + start
    with pytest.raises(GraphRegError, match=r"column target: the id .* has lost digits"):
        tables(nodes, edges.astype({"target": kind}))
    with pytest.raises(GraphRegError, match=r"column id: the id .* has lost digits"):
        tables(nodes.astype({"id": kind}), edges)


def test_a_workbook_s_long_ids_are_those_that_it_shows():
    book = openpyxl.Workbook()
    for row in [
        ("id", "x", "genre"),
        *((1.23456789012345e18 + n * 1e10, n, "aab"[n]) for n in range(3)),
    ]:
        book.active.append(row)
    book.save("n.xlsx")
    data = tables("n.xlsx")
    assert data.node_ids[:2].tolist() == ["1234567890123450000", "1234567900123450000"]
    assert "may have cut off their digits" in str(data.reading_report)


def test_a_relation_in_the_middle_is_no_node():
    nodes = NODES[["id", "genre"]]
    triples = saved(
        "e.sif", EDGES.assign(r="cites")[["source", "r", "target"]], sep="\t", header=False
    )
    for settings in {}, {"weighted": False}:
        with pytest.raises(GraphRegError, match=r"set --data.target 3 --data.edge_type 2"):
            tables(nodes, triples, **settings)
    coded = saved("e.txt", LINKS.assign(r=LINKS.index % 3)[["source", "r", "target"]], header=False)
    with pytest.raises(GraphRegError, match="If that holds the relation"):
        tables(NUMBERED, coded, weighted=False)
    assert tables(nodes, triples, target=3, edge_type=2).digest() == tables(nodes, EDGES).digest()


def test_the_index_may_hold_the_ids():
    frame = NUMBERED.drop(columns="id").sample(frac=1, random_state=0)
    for columns in ["pages", "genre"], ["genre"]:
        named = tables(frame[columns].rename_axis("id").reset_index(), LINKS)
        assert tables(frame[columns], LINKS, -1).digest() == named.digest()
    ranked = frame.assign(rank=np.arange(120))
    with pytest.raises(GraphRegError, match=r"set --data.id to one of rank, \(index\)"):
        tables(ranked, LINKS)
    model = quick().fit(ranked, LINKS, "genre", id="(index)")
    assert model.predict_table(ranked[::-1], LINKS).id.tolist() == frame.index[::-1].tolist()
    with pytest.raises(GraphRegError, match=r"set --data.id to one of \(index\), id"):
        tables(NODES, LINKS)
    with pytest.raises(GraphRegError, match="no node has the id '120'"):
        tables(frame[["genre"]], LINKS + 1)


def test_a_label_file_goes_by_the_node_table_s_id_column():
    nodes = NUMBERED.assign(sku=np.arange(120)[::-1]).drop(columns="genre")
    file = nodes[["id", "sku"]].assign(genre=GENRES)[:60]
    data = tables(nodes, LINKS, id="sku", label_files=file)
    assert data.labels.tolist() == [n % 3 if n < 60 else -1 for n in range(120)]
    with pytest.raises(GraphRegError, match="in a column called sku"):
        tables(nodes, LINKS, id="sku", label_files=file.drop(columns="sku"))
    asked = quick().suggest(nodes, LINKS, id="sku", label="genre", count=9)
    asked["genre"] = GENRES[119 - asked.id]
    labels = tables(nodes, LINKS, id="sku", label_files=asked).labels
    assert labels[119 - asked.id.to_numpy()].tolist() == ((119 - asked.id) % 3).tolist()


def test_labels_follow_their_rows_if_a_table_without_ids_is_sorted():
    nodes = NODES[["pages"]].assign(weight=DRAW.random(120))
    asked = quick().suggest(nodes, label="genre", count=12)
    asked["genre"] = GENRES[asked.id.astype(int) - 1]
    by_pages = nodes.sort_values("pages")
    labels = tables(by_pages, label_files=saved("asked.csv", asked)).labels.numpy()
    assert (labels >= 0).sum() == 12
    assert (labels == by_pages.index % 3)[labels >= 0].all()
    first = asked.id.astype(int).min() - 1
    edited = nodes.assign(weight=nodes.weight.mask(nodes.index == first, 7))
    assert tables(edited, label_files=asked).labels[first] == first % 3
    for changed in pd.concat([by_pages, by_pages]), nodes.drop(first):
        with pytest.raises(GraphRegError, match="has other cells now; restore its order"):
            tables(changed, label_files=asked)


@pytest.mark.parametrize("has_label_column", [True, False])
def test_suggestions_and_explanations_work_across_id_spaces(has_label_column, capsys):
    shelf = NUMBERED if has_label_column else NUMBERED.drop(columns="genre")
    files = [
        saved("a.csv", shelf.rename(columns={"id": "id:ID(Book)"})),
        saved("b.csv", READERS.rename(columns={"reader_id": "id:ID(Reader)"})),
        "--data.edges",
        saved("e.csv", LOANS.set_axis([":START_ID(Reader)", ":END_ID(Book)"], axis=1)),
    ]
    data = f"--data.nodes {' '.join(files)} --data.label genre"
    cli(f"suggest {data} --count 20")
    asked = pd.read_csv("to_label.csv", dtype=str)
    asked = asked[~asked.id.str.startswith("Reader")]
    numbers = asked.id.str.removeprefix("Book:").astype(int)
    saved("to_label.csv", asked.assign(genre=GENRES[numbers]))
    fit = "--model LabelPropagation --trainer.logger false --data.test_fraction 0"
    cli(f"fit {data} {fit} --data.label_files to_label.csv")
    found = GraphClassifier.load("runs/checkpoints/best.ckpt").predict_table()
    assert found.label[numbers].tolist() == list(GENRES[numbers])
    cli("suggest --ckpt_path runs/checkpoints/best.ckpt --count 5 --output more.csv")
    saved("more.csv", pd.read_csv("more.csv").assign(genre="crime"))
    cli(f"inspect {data} --data.label_files to_label.csv more.csv")
    assert "took 5 labels from more.csv" in capsys.readouterr().out
    for node in "7", "Book:7":
        cli(f"explain --ckpt_path runs/checkpoints/best.ckpt --node {node}")
        assert "7 is predicted to be" in capsys.readouterr().out


def test_feature_lists_take_other_spellings_too():
    Path("x.json").write_text(json.dumps({name.lower(): [n % 5] for name, n in NUMBERS.items()}))
    assert tables(NODES, EDGES, features="x.json").num_features == 6


def test_a_sif_row_may_list_several_targets():
    Path("e.sif").write_text("B000\tcites\tB001\tB002\nB003\tcites\tB004\n")
    graph = tables(NODES[["id", "genre"]], "e.sif", source=1, target=3, directed=True).graph
    assert graph.edge_index.T.tolist() == [[0, 1], [0, 2], [3, 4]]
