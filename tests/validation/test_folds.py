"""How the labelled nodes differ from the others, and the folds that follow from that."""

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import loaded, planted
from scipy.stats import ks_2samp

from graph_reg import GraphRegError, TableDataModule
from graph_reg.ensemble import draw_folds
from graph_reg.validation.closeness import InGraph
from graph_reg.validation.comparison import Comparison, _gaps
from graph_reg.validation.folds import design_folds

N = 600
DRAW = np.random.default_rng(0)
ALBUMS, YEARS = np.arange(N) // 10, DRAW.integers(2010, 2020, N)
NODES = pd.DataFrame({"id": range(N), "tempo": DRAW.normal(size=N), "size": DRAW.normal(size=N)})
KINDS, AT_RANDOM = DRAW.choice(list("abc"), N), DRAW.random(N) < 0.4
ANY_EDGES = pd.DataFrame(DRAW.integers(N, size=(2 * N, 2)), columns=["source", "target"])
IN_ALBUMS = pd.DataFrame(
    [(a, b) for a in range(N) for b in range(a) if ALBUMS[a] == ALBUMS[b]],
    columns=["source", "target"],
)


def read(known, edges=ANY_EDGES, settings=None, **columns):
    nodes = NODES.assign(kind=np.where(known, KINDS, None), **columns)
    data = TableDataModule(
        nodes, edges, "kind", **{"val_fraction": 0, "test_fraction": 0} | (settings or {})
    )
    data.setup()
    return data


def designed(data):
    comparison = Comparison.of(data, data.seen_labels)
    return comparison, design_folds(data.seen_labels, comparison, data.provenance, 5, 0)


def keeps_apart(folds, groups):
    return not any(set(groups[fold.train]) & set(groups[fold.held_out]) for fold in folds)


def test_closeness_in_the_graph_matches_its_dense_formula():
    data = loaded(planted())
    steps, known = data.graph.undirected.neighbor_mean_matrix.to_dense().numpy(), np.arange(30)
    reach = steps + steps @ steps
    np.fill_diagonal(reach, 0)
    expected = reach[:, known].sum(axis=1) / reach.sum(axis=1)
    assert np.allclose(InGraph(data).to(known), expected, atol=1e-5)


def test_the_largest_gap_is_that_of_kolmogorov_and_smirnov():
    own, others = DRAW.normal(1, 1, 40), DRAW.normal(0, 1, 70)
    assert _gaps(own, others, np.r_[own, others]).max() == pytest.approx(ks_2samp(own, others)[0])


@pytest.mark.parametrize("seed", range(10))
def test_random_labels_show_no_difference_and_get_random_folds(seed):
    known = np.random.default_rng(seed).random(N) < 0.05 + 0.08 * seed
    data = read(known, IN_ALBUMS, year=YEARS, album_id=ALBUMS)
    comparison, design = designed(data)
    assert not comparison.is_of_another_kind
    assert not comparison.columns
    for fold, usual in zip(design.folds, draw_folds(data.seen_labels, 5, 0), strict=True):
        assert fold.held_out.equal(usual.held_out)


def test_columns_are_named_with_their_direction():
    degrees = np.bincount(ANY_EDGES.to_numpy().ravel(), minlength=N)
    known = (NODES.tempo < 0.5) & (degrees > 3)
    colours = np.where(DRAW.random(N) < np.where(known, 0.8, 0.2), "red", "blue")
    assert set(designed(read(known, colour=colours))[0].sentences) == {
        "They are lower in tempo.",
        "They have more edges.",
        "They differ in colour.",
    }


@pytest.mark.parametrize(
    ("inputs", "unit"),
    [({"edges": IN_ALBUMS}, "communities"), ({"album_id": ALBUMS}, "groups of album_id")],
)
def test_labels_in_whole_groups_are_held_out_in_whole_groups(inputs, unit):
    data = read(ALBUMS % 2 == 0, **inputs)
    comparison, design = designed(data)
    assert design.description == f"in whole {unit}"
    assert keeps_apart(design.folds, ALBUMS)
    assert comparison.flattery(design.folds) is None
    assert comparison.flattery(draw_folds(data.seen_labels, 5, 0))


def test_groups_that_are_linked_through_a_node_of_another_kind():
    tracks = NODES.assign(kind=np.where(ALBUMS % 2 == 0, KINDS, None))
    albums = pd.DataFrame({"id": N + np.arange(60), "price": DRAW.random(60)})
    edges = pd.DataFrame({"source": range(N), "target": N + ALBUMS})
    data = TableDataModule([tracks, albums], edges, "kind", val_fraction=0, test_fraction=0)
    data.setup()
    assert keeps_apart(designed(data)[1].folds, ALBUMS)


def test_copies_of_a_row_are_held_out_together():
    originals = np.where(np.arange(N) < 200, np.arange(N) // 2, np.arange(N))
    copied = {name: NODES[name].to_numpy()[originals] for name in ("tempo", "size")}
    comparison, design = designed(read(np.arange(N) < 200, **copied))
    assert "100% of them have a labelled copy" in comparison.sentences[0]
    assert keeps_apart(design.folds, originals)


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("Jahr", YEARS),
        ("opened", [f"{year}-03-01" for year in YEARS]),
        ("timeStamp", 3.5 * YEARS),
    ],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_where_a_date_separates_them_the_nearest_are_held_out_last(name, written, sign):
    times = sign * (YEARS - 2014.5)
    comparison, design = designed(read(times < 0, **{name: written}))
    assert comparison.sentences == [f"They are {'earlier' if sign > 0 else 'later'} in {name}."]
    assert all(times[fold.train].max() < times[fold.held_out].min() for fold in design.folds)
    held_out = torch.cat([fold.held_out for fold in design.folds])
    assert len(held_out.unique()) == len(held_out)
    assert times[held_out].max() == -0.5


def test_named_columns_decide_the_folds_and_need_not_be_features():
    settings = {"time": "step", "group": "album", "ignore": ["step", "album"]}
    data = read(AT_RANDOM, settings=settings, step=ALBUMS // 3, album=ALBUMS)
    folds = designed(data)[1].folds
    assert data.num_features == 2
    assert all(ALBUMS[fold.train].max() < ALBUMS[fold.held_out].min() for fold in folds)
    assert data.digest() != read(AT_RANDOM).digest()


def test_named_columns_decide_the_split_of_any_method():
    shares = {"val_fraction": 0.2, "test_fraction": 0.2}
    by_time = read(AT_RANDOM, settings={"time": "year"} | shares, year=YEARS).split_parts()
    assert [sorted(set(YEARS[by_time == part])) for part in (1, 2)] == [[2016, 2017], [2018, 2019]]
    by_group = read(AT_RANDOM, settings={"group": "album"} | shares, album=ALBUMS).split_parts()
    assert (pd.Series(by_group[AT_RANDOM]).groupby(ALBUMS[AT_RANDOM]).nunique() == 1).all()
    assert np.bincount(by_group[AT_RANDOM]) / AT_RANDOM.sum() == pytest.approx(
        [0.6, 0.2, 0.2], abs=0.02
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"time": "when"}, r"no column 'when'; set --data\.time"),
        ({"time": "colour"}, "'red' is not a number"),
        ({"time": "gappy"}, "row .* a labelled node has no time"),
        ({"time": "same"}, "All labels have one same"),
        ({"group": "same"}, "leaves no label to learn from"),
        ({"group": "same", "val_fraction": 0.2}, r"only 1 value\(s\) of --data\.group"),
        ({"group": "colour", "train_per_class": 5}, "no room for train_per_class"),
    ],
)
def test_a_named_column_that_cannot_serve_is_refused(settings, message):
    columns = {"colour": "red", "same": 1, "gappy": np.where(ALBUMS < 3, np.nan, YEARS)}
    with pytest.raises(GraphRegError, match=message):
        designed(read(AT_RANDOM, settings=settings, **columns))
