"""Foreign keys are edges."""

import numpy as np
import pandas as pd
import pytest
from helpers import cli, cli_error, edge_set, quick, saved, tables

from graph_reg import GraphRegError

TRACK = np.arange(1, 121)
GENRE = (TRACK - 1) // 40 + 1
TABLES = {
    "Album": pd.DataFrame({"AlbumId": range(1, 13), "ArtistId": np.arange(12) // 4 + 1}),
    "Artist": pd.DataFrame({"ArtistId": [1, 2, 3], "Name": ["Ada", "Bo", "Cy"]}),
    "Genre": pd.DataFrame({"GenreId": [1, 2, 3], "Name": ["rock", "jazz", "folk"]}),
    "Playlist": pd.DataFrame({"PlaylistId": [1, 2], "Name": ["Run", "Rest"]}),
    "PlaylistTrack": pd.DataFrame({"PlaylistId": [1, 1, 2, 2], "TrackId": [1, 2, 2, 120]}),
    "Track": pd.DataFrame(
        {
            "TrackId": TRACK,
            "AlbumId": pd.Series((TRACK - 1) // 10 + 1).mask(TRACK == 7),
            "Plays": TRACK * 7 % 3 + 1,  # These numbers fit any table's ids by chance.
            "GenreId": pd.Series(GENRE).where(TRACK % 2 == 0),
        }
    ),
}


def files(**changed):
    return [saved(f"{name}.csv", table) for name, table in (TABLES | changed).items()]


def links(data):
    keys = data.tables.ids.keys.tolist()
    return {(keys[a], keys[b]) for a, b in edge_set(data.graph) if keys[a] < keys[b]}


EXPECTED = {
    *((f"album:{(n - 1) // 10 + 1}", f"track:{n}") for n in TRACK if n != 7),
    *((f"album:{n + 1}", f"artist:{n // 4 + 1}") for n in range(12)),
    *((f"playlist:{p}", f"track:{t}") for p, t in TABLES["PlaylistTrack"].to_numpy()),
}


@pytest.mark.parametrize("order", [1, -1])
def test_keys_and_a_table_of_two_keys_are_edges(order):
    data = tables(files()[::order], label="GenreId")
    assert links(data) == EXPECTED
    assert data.needs_prediction.sum() == 120
    assert data.graph.num_nodes == 137


def test_tables_in_memory_and_ids_that_are_just_called_id():
    assert links(tables(list(TABLES.values()), label="GenreId")) == EXPECTED
    plain = {name: table.rename(columns={f"{name}Id": "id"}) for name, table in TABLES.items()}
    assert links(tables(files(**plain), label="GenreId")) == EXPECTED


def test_the_label_s_table_gives_nothing_away():
    truth = pd.DataFrame({"TrackId": TRACK, "GenreId": GENRE})
    data = tables(files(TrackGenre=truth), label="GenreId")
    assert links(data) == EXPECTED
    assert "left out TrackGenre.csv" in "".join(data.reading_report)


def test_labels_from_a_file_go_to_the_table_that_it_names():
    tracks = TABLES["Track"]
    names = files(Track=tracks.drop(columns="GenreId"))
    data = tables(names, label="GenreId", label_files=tracks[["TrackId", "GenreId"]])
    assert links(data) == EXPECTED
    assert data.is_labelled[data.needs_prediction].tolist() == tracks.GenreId.notna().tolist()
    assert "give --data.label as a name" in cli_error(
        f"inspect --data.nodes {' '.join(files())} --data.label -1"
    )


def test_ids_that_are_no_numbers_need_no_fitting_name():
    people = pd.DataFrame({"id": ["ann", "bob"], "age": [30, 40]})
    posts = pd.DataFrame({"id": list("pqrs"), "by": ["ann", "bob"] * 2, "y": list("aabb")})
    data = tables([saved("posts.csv", posts), saved("people.csv", people)], label="y")
    assert links(data) == {("ann", "p"), ("bob", "q"), ("ann", "r"), ("bob", "s")}


def test_a_key_can_be_stated_or_ignored():
    renamed = {"Album": TABLES["Album"].rename(columns={"ArtistId": "Maker"})}
    assert links(tables(files(**renamed), label="GenreId")) < EXPECTED
    stated = tables(files(**renamed), label="GenreId", kinds={"Maker": "artist"})
    assert links(stated) == EXPECTED
    assert not any(
        "artist" in b for _, b in links(tables(files(), label="GenreId", ignore="ArtistId"))
    )


def test_one_command_trains_and_a_later_export_is_read_alike():
    cli(f"fit --data.nodes {' '.join(files())} --data.label GenreId --trainer.max_epochs 20")
    found = pd.read_csv("runs/Auto-Album/version_0/predictions.csv")
    assert found.id.tolist() == TRACK.tolist()
    assert (found.prediction == GENRE).mean() > 0.95
    predict = "predict --ckpt_path runs/Auto-Album/version_0/checkpoints/best.ckpt --data.nodes"
    later = pd.concat([TABLES["Track"], pd.DataFrame({"TrackId": [121], "AlbumId": [12]})])
    cli(f"{predict} {' '.join(files(Track=later.drop(columns='GenreId'))[::-1])}")
    assert pd.read_csv("predictions.csv").prediction.tolist() == [*found.prediction, 3]
    files(Track=later.replace({"AlbumId": {12: 99}}))
    assert "column AlbumId: no node has the id '99" in cli_error(
        f"{predict} {' '.join(f'{n}.csv' for n in TABLES)}"
    )


def test_a_later_export_must_have_the_keys_of_training():
    model = quick().fit(files(), label="GenreId")
    with pytest.raises(GraphRegError, match="edges from playlistid and trackid"):
        model.predict([name for name in files() if name != "PlaylistTrack.csv"])
    with pytest.raises(GraphRegError, match="edges from album's artistid"):
        model.predict(files(Album=TABLES["Album"][["AlbumId"]]))


def test_a_new_row_needs_only_its_own_table():
    model = quick("Auto").fit(files(), label="GenreId")
    new = pd.DataFrame({"TrackId": [200, 201], "AlbumId": [1, 12], "Plays": [1, 1]})
    assert model.predict_new(new).prediction.tolist() == ["1.0", "3.0"]
