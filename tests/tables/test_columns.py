"""Settings and columns are what they are."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import books, cli, saved, tables
from torch.testing import assert_close

from graph_reg import GraphRegError

NODES, EDGES, GENRES = books()
DRAW = np.random.default_rng(0)


def role(values, **settings):
    return tables(saved("n.csv", NODES.assign(x=values)), EDGES, **settings).schema.layout.roles[
        "x"
    ]


@pytest.mark.parametrize(
    "name", ["# of loans", "Shelf #2", "No", "~", "NULL", "- x", "a: b", "007", "*", "1.10"]
)
def test_names_on_a_command_line_are_literal(name, capsys):
    saved("#n.csv", NODES.assign(**{name: DRAW.random(120)}, Shelf=1))
    saved("e.csv", EDGES.assign(**{name: DRAW.random(360)}))
    data = ["--data.nodes", "#n.csv", "--data.edges", "e.csv", "--data.label", "genre"]
    for ignored in name, f"[{name}]", json.dumps([name]):
        cli(["inspect", *data, "--data.ignore", ignored, "--data.weight", name])
        shown = capsys.readouterr().out
        assert f"ignored on request: {name}\n" in shown
        assert f"weight: {name}\n" in shown
    short = ["--model", "LabelPropagation", "--trainer.logger", "false"]
    cli(["fit", *data, *short, "--data.ignore", name, "--data.weight", name])
    for again in (
        "predict --ckpt_path runs/checkpoints/best.ckpt",
        "inspect --config runs/config.yaml",
    ):
        capsys.readouterr()
        cli(again)
        assert f"weight: {name}\n" in capsys.readouterr().out


@pytest.mark.parametrize("joint", [",", ", ", " "])
@pytest.mark.parametrize(
    "matrix", [DRAW.normal(size=(120, 6)).round(4), DRAW.integers(2, size=(120, 5))]
)
def test_a_vector_needs_no_brackets(joint, matrix):
    cells = pd.Series([joint.join(map(str, row)) for row in matrix]).mask(NODES.index == 4)
    clean = tables(NODES.assign(x="[" + cells + "]"), EDGES).digest()
    for settings in {}, {"numeric": "x"}:
        assert tables(saved("n.csv", NODES.assign(x=cells)), EDGES, **settings).digest() == clean


@pytest.mark.parametrize("form", ["{:,}", "{:,.2f}", "{:_}"])
def test_grouped_digits_are_no_vector(form):
    assert role([form.format(n).replace("_", " ") for n in 10**6 + 7919 * NODES.pages]) == "number"


@pytest.mark.parametrize("word", ["n.d.", "not measured", "<0.001", "#NV"])
@pytest.mark.parametrize("share", [0.1, 0.7])
def test_numbers_with_many_gaps(word, share):
    values = pd.Series(DRAW.random(120).round(3)).mask(DRAW.random(120) < share)
    written = saved("n.csv", NODES.assign(x=values.astype(object).fillna(word)))
    assert tables(written, EDGES).digest() == tables(NODES.assign(x=values), EDGES).digest()


def test_lists_of_ids_are_not_joined_into_one_number():
    assert role([" ".join(map(str, range(n % 7, n % 7 + n % 5 + 1))) for n in range(120)]) == "text"


def test_a_few_numbers_among_words_stay_categories():
    assert role(["K", "1", "2", "K"] * 30) == "category"


def test_consecutive_dates_are_no_row_numbers():
    assert role(pd.date_range("2024-01-01", periods=120)) == "number"
    assert role(np.arange(120)).startswith("ignored")


def test_a_struct_s_fields_are_columns():
    towns, floors = ["Oslo", "Bern"] * 60, DRAW.integers(9, size=120).tolist()
    places = [{"town": town, "house": {"floor": n}} for town, n in zip(towns, floors, strict=True)]
    NODES.assign(place=[*places[:-1], None]).to_parquet("n.parquet")
    flat = NODES.assign(
        **{"place.town": [*towns[:-1], None], "place.house.floor": [*floors[:-1], None]}
    )
    assert tables("n.parquet", EDGES).digest() == tables(flat, EDGES).digest()


@pytest.mark.parametrize("keeps", [np.less, np.not_equal])
def test_a_list_of_all_pairs_is_no_complete_graph(keeps):
    nodes, pairs = NODES[:30], NODES[["id"]][:30].merge(NODES[["id"]][:30], how="cross")
    pairs = pairs.set_axis(["from", "to"], axis=1)[keeps(pairs.id_x, pairs.id_y)]
    pairs["cites"] = (DRAW.random(len(pairs)) < 0.1).astype(int)
    with pytest.raises(GraphRegError, match=r"all pairs .* --data.weight to it \(cites\)"):
        tables(nodes, pairs)
    clean = tables(nodes, pairs[pairs.cites == 1]).digest()
    assert tables(nodes, pairs, weight="cites").digest() == clean
    assert tables(nodes, pairs, weighted=False).graph.edge_index.shape[1] == 30 * 29


@pytest.mark.parametrize("factor", [1e307, 1e-300])
def test_the_size_of_the_weights_does_not_matter(factor):
    edges = pd.concat([EDGES, EDGES]).assign(weight=np.exp(-9 * DRAW.random(720)) * 17)
    found = tables(NODES, edges.assign(weight=edges.weight * factor)).graph
    assert_close(found.weights, tables(NODES, edges).graph.weights)


def test_a_parquet_folder_is_read_whole():
    nodes = NODES.assign(price=pd.Series(DRAW.random(120)).mask(NODES.index < 50))
    Path("parts").mkdir()
    nodes[:50].drop(columns="price").to_parquet("parts/0.parquet", index=False)
    nodes[50:].to_parquet("parts/1.parquet", index=False)
    assert tables("parts", EDGES).digest() == tables(nodes, EDGES).digest()

    pq.write_to_dataset(pa.table(NODES.assign(year=[2020, 2021] * 60)), "split", ["genre", "year"])
    data = tables("split", EDGES)
    assert (len(data.node_ids), (data.labels >= 0).sum()) == (120, 60)
    assert (data.class_names, data.schema.layout.roles["year"]) == (sorted(set(GENRES)), "category")

    Path("parts/_delta_log").mkdir()
    with pytest.raises(GraphRegError, match="is a Delta table"):
        tables("parts", EDGES, split_seed=1, neighbors=3)
