"""The user's data is not readable in what we store, is exact in what we write, and stays whole."""

import sys
import types
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import books, cli, cli_error, fit, quick, saved, tables

from graph_reg import GraphRegError, Supervised
from graph_reg.tables import traces
from graph_reg.tables.spreadsheet import escaped, unescaped

NODES, EDGES, GENRES = books(600)
DRAW = np.random.default_rng(0)
DATA = "--data.nodes n.csv --data.edges e.csv --data.label genre"
FIT = f"fit {DATA} --trainer.logger false --trainer.max_epochs 3"
CKPT = "--ckpt_path runs/checkpoints/best.ckpt"


def values_in(stored):
    if isinstance(stored, dict | list | tuple):
        parts = stored.values() if isinstance(stored, dict) else stored
        return set().union(*map(values_in, parts))
    return set(stored.flatten().tolist()) if isinstance(stored, torch.Tensor) else {stored}


@pytest.mark.parametrize("columns", [["id", "salary", "genre"], ["salary", "genre"]])
def test_no_hash_of_a_cell_or_of_a_row_is_stored(columns):
    nodes = NODES.assign(salary=DRAW.integers(20_000, 200_000, 600))[columns]
    quick("Auto", max_epochs=2).fit(nodes, label="genre").save("model.ckpt")
    checkpoint, known = torch.load("model.ckpt"), tables(nodes).tables.identity
    hashes = {*known.rows.tolist(), *known.cells["salary"].tolist(), *nodes.salary.tolist()}
    assert len(values_in(checkpoint) & hashes) < 3  # A median may be a salary.
    assert checkpoint["fingerprint"]["sample"] is None


def test_an_ignored_column_leaves_no_trace():
    states = [
        tables(
            NODES.assign(email=[f"{name}{n}@x.org" for n in range(600)], note=name),
            EDGES,
            ignore="note",
        ).fitted_state()
        for name in ("ann", "bob")
    ]
    first, second = (values_in(state | {"token": ""}) for state in states)
    assert first == second


def test_a_trace_singles_out_no_value():
    ids, secret = DRAW.integers(2**62, size=(2, 4000))
    guesses = pd.util.hash_array(np.arange(1000))

    def matches(trace, cells):
        hits, count, *_ = traces.compare_cells(trace, np.arange(4000), ids, cells)
        return hits / count

    salaries, is_ill = DRAW.choice(guesses, 4000), guesses[(DRAW.random(4000) < 0.05).astype(int)]
    of_salaries, of_illness = (
        traces.of_cells(ids, cells, np.random.default_rng(secret)) for cells in (salaries, is_ill)
    )
    assert matches(of_salaries, salaries) == 1
    assert matches(of_salaries, np.roll(salaries, 1)) == pytest.approx(0.5, abs=0.03)
    assert matches(of_illness, is_ill) == pytest.approx(0.75, abs=0.03)


def test_the_text_cache_holds_no_text(monkeypatch):
    calls = []

    class Model:
        def __init__(self, name):
            pass

        def encode(self, texts, **_):
            calls.append(texts)
            return np.array([[len(text), text.count("1")] for text in texts], "float32")

    monkeypatch.setitem(
        sys.modules, "sentence_transformers", types.SimpleNamespace(SentenceTransformer=Model)
    )
    for start in "a confidential note", "a confidential note", "another confidential one":
        tables(NODES.assign(note=start + " on " + NODES.id), EDGES, text="note", text_model="some")
    files = [file for file in Path("cache").rglob("*") if file.is_file()]
    assert (len(calls), bool(files)) == (2, True)
    assert not any(b"confidential" in file.read_bytes() for file in files)


def test_the_escape_is_undone_exactly():
    cells = ["@a", "'@a", "''=1", "-5", "'-5", "-ve", "'tis", "+", "a=b", "", "\tx"]
    table = pd.DataFrame({"=id": cells})
    assert escaped(table)["'=id"].tolist()[:4] == ["'@a", "''@a", "'''=1", "-5"]
    assert unescaped(escaped(table)).equals(table)


def test_escaped_tables_have_an_exact_twin_and_are_read_back(capsys):
    nodes, edges = NODES.assign(id="@" + NODES.id), "@" + EDGES
    saved("n.csv", nodes), saved("e.csv", edges)
    for command, name in (FIT, "runs/predictions"), (f"predict {CKPT}", "predictions"):
        cli(command)
        assert f"{name}.parquet" in capsys.readouterr().out
        assert pd.read_csv(f"{name}.csv").id[0] == "'@B000"
        assert pd.read_parquet(f"{name}.parquet").id.tolist() == nodes.id.tolist()
    again = tables(nodes.drop(columns="genre"), edges, label_files="predictions.csv")
    assert again.digest() == tables(nodes, edges).digest()
    assert tables("predictions.csv", edges, "prediction").node_ids.tolist() == nodes.id.tolist()
    nodes.to_parquet("mine.parquet")
    assert "mine.parquet beside it" in cli_error(f"predict {CKPT} --output mine.csv")
    assert not Path("mine.csv").exists()


def test_plain_tables_have_no_twin():
    saved("n.csv", NODES), saved("e.csv", EDGES)
    cli(FIT)
    assert not list(Path().rglob("*.parquet"))


def test_control_characters_do_not_reach_the_terminal(capsys):
    bell = "\x1b]0;x\x07\x9b\u202e"
    nodes = NODES.replace("crime", f"cri{bell}me").rename(columns={"pages": f"pa{bell}ges"})
    saved("n.csv", nodes), saved("e.csv", EDGES)
    for command in (
        FIT,
        f"predict {CKPT}",
        f"explain {CKPT} --node B000",
        "inspect --config runs/config.yaml",
    ):
        cli(command)
    print(quick("Auto", verbose=True, max_epochs=2).fit(nodes, EDGES, "genre").explain("B000"))
    trainer = fit(Supervised, tables(nodes, EDGES))
    trainer.test(trainer.model, trainer.datamodule)
    with pytest.raises(GraphRegError) as refusal:
        tables(nodes, EDGES, "topic")
    shown = "".join([*capsys.readouterr(), str(refusal.value)])
    assert r"cri\x1b]0;x\x07\x9b\u202eme" in shown
    assert not any(mark in shown for mark in ("\x1b]", "\x07", "\x9b", "\u202e"))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_no_output_replaces_an_input_or_a_filled_in_label_file(encoding):
    saved("n.csv", NODES), saved("e.csv", EDGES)
    saved(
        "mine.csv", pd.DataFrame({"ID": ["B400"], "Genre": ["poésie"]}), sep=";", encoding=encoding
    )
    Path("noted.csv").write_text("id,genre\nB400,crime,ask Ann\n")
    before = {file: file.read_bytes() for file in Path().glob("*.csv")}
    cli(f"{FIT} --model LabelPropagation")
    model = quick().fit("n.csv", "e.csv", "genre")
    for name, message in (
        ("e.csv", "one of the input files"),
        ("mine.csv", "holds labels"),
        ("noted.csv", "may hold labels"),
    ):
        assert message in cli_error(f"predict {CKPT} --output {name}")
        with pytest.raises(GraphRegError, match=message):
            model.save(name)
    assert all(file.read_bytes() == content for file, content in before.items())
    for _ in range(2):  # Our own outputs are replaced.
        model.save("model.ckpt")
        cli(f"predict {CKPT}")
