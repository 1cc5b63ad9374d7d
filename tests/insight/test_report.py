"""report.html, as a browser shows it."""

import os
import re
import shutil
import subprocess
from html import unescape
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import METHODS, cli, fit

from graph_reg import Auto, GraphClassifier, TableDataModule
from graph_reg.core.figures import fonts_for

SECTIONS = ["verdict", "classes", "columns", "confidence", "doubts", "next", "input"]
HOSTILE = "<script>document.title='ran'</script><img src=x>"


def write_tables(names, size=240):
    draw = np.random.default_rng(0)
    classes = np.arange(size) % len(names)
    columns = {"signal": classes + draw.normal(0, 0.3, size), HOSTILE: draw.normal(size=size)}
    labels = np.where(draw.random(size) < 0.7, np.array(names)[classes], "")
    ids = [f"<b>{number}</b>" for number in range(size)]
    pd.DataFrame({"id": ids, **columns, "kind": labels}).to_csv("nodes.csv", index=False)
    ends = {"source": ids, "target": np.roll(ids, len(names))}
    pd.DataFrame(ends).to_csv("edges.csv", index=False)


def report_of(names, size=240):
    write_tables(names, size)
    data = "--data.nodes nodes.csv --data.edges edges.csv --data.label kind"
    cli(f"fit {data} --trainer.max_epochs 20 --trainer.logger false")
    return Path("runs/report.html")


def section(page, name):
    return unescape(page.split(f'<h2 id="{name}">')[1].split("<h2")[0])


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
@pytest.mark.parametrize("count", [2, 40])
def test_in_a_browser_the_sections_are_in_order_and_users_text_stays_text(count, tmp_path):
    names = ["猫", HOSTILE, *(f"kind {number}" for number in range(count - 2))]
    path = report_of(names, 20 * max(12, count))
    flags = ["headless", "disable-gpu", "no-first-run", "disable-background-networking", "dump-dom"]
    flags += [f"user-data-dir={tmp_path / 'profile'}"]
    flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags), path.resolve().as_uri()]
    page = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    assert re.findall(r'<h2 id="(\w+)">', page) == SECTIONS
    assert "<title>Predicting kind</title>" in page
    assert not re.search(r"<(script|img|link|iframe)|<bdi><b>|url\(", page)
    assert all(name in section(page, "classes") for name in names)
    assert page.count("<polyline") == 1
    assert path.stat().st_size < 100_000


def test_users_text_is_never_markup():
    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.add(tag)

        def handle_data(self, data):
            texts.append(data)

    tags, texts = set(), []
    Page().feed(report_of(["a", HOSTILE, "<u>c</u>"]).read_text(encoding="utf-8"))
    assert not tags & {"script", "img", "u"}
    assert {HOSTILE, "<u>c</u>"} <= set(texts)  # As a column's name, and as classes.
    assert any(re.fullmatch(r"<b>\d+</b>", text) for text in texts)  # As an id.


def test_the_page_says_what_the_result_does():
    page = report_of(["a", "b", "c"]).read_text(encoding="utf-8")
    result = pd.read_json("runs/result.json", typ="series")
    (low, high), size = result.estimate["interval"], pd.read_csv("nodes.csv").kind.eq("b").sum()
    assert f"<b>{result.val_acc:.0%}</b>" in section(page, "verdict")
    assert f"{low:.0%} to {high:.0%}" in section(page, "verdict")
    assert f"{result.val_recall_b:.0%}</td><td>{size}</td>" in section(page, "classes")
    assert section(page, "columns").index("signal") < section(page, "columns").index(HOSTILE)


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_every_method_s_run_on_tables_has_one(method):
    write_tables(["a", "b", "c"], 120)
    trainer = fit(
        method,
        TableDataModule("nodes.csv", "edges.csv", "kind"),
        epochs=3,
        trainer={"logger": False},
    )
    held_out = len(trainer.datamodule.val_labels)
    assert f"Scored on {held_out} labelled nodes" in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("settings", [{"val_fraction": 0}, {"batch_size": 32}])
def test_without_held_out_labels_or_in_batches(settings):
    write_tables(["a", "b", "c"], 120)
    data = TableDataModule("nodes.csv", "edges.csv", "kind", **settings)
    fit(METHODS["NASA"], data, epochs=3, trainer={"logger": False})
    page = Path("report.html").read_text(encoding="utf-8")
    assert ("cannot tell how good" in page) == ("val_fraction" in settings)


def test_a_picture_uses_no_font_that_lacks_its_letters():
    assert fonts_for("größe") == ["DejaVu Sans"]
    assert fonts_for("\U0010fffd") is None


def test_the_column_that_finds_a_rare_class_stands_out():
    draw, is_rare = np.random.default_rng(0), np.arange(900) % 20 == 0
    columns = {"signal": 5 * is_rare + draw.normal(size=900), "noise": draw.normal(size=900)}
    kinds = np.where(np.arange(900) < 450, np.where(is_rare, "rare", "usual"), None)
    model = GraphClassifier(Auto(members=["columns"]), verbose=False)
    model.fit(pd.DataFrame(columns | {"kind": kinds}), label="kind").report("report.html")
    shares = re.findall(
        r"</span>(\d+)%", section(Path("report.html").read_text("utf-8"), "columns")
    )
    assert int(shares[0]) > 10 > int(shares[1])
