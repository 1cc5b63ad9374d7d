import shutil
from pathlib import Path

import pytest
from helpers import edge_set, loaded
from torch_geometric.datasets import Amazon
from torch_geometric.transforms import LargestConnectedComponents

from graph_reg import GraphDataModule, GraphRegError
from graph_reg.data import load_graph


@pytest.mark.parametrize(
    ("name", "shape", "edges", "classes", "train"),
    [
        ("cora", (2708, 1433), 5278, 7, 140),
        ("CITESEER", (3327, 3703), 4552, 6, 120),
        ("PubMed", (19717, 500), 44324, 3, 60),
        ("Computers", (13381, 767), 245778, 10, 200),
        ("Photo", (7487, 745), 119043, 8, 160),
        ("cs", (18333, 6805), 81894, 15, 300),
        ("Physics", (34493, 8415), 247962, 5, 100),
        ("Actor", (7600, 932), 26659, 5, 3648),
        ("Texas", (183, 1703), 279, 5, 87),
        ("wisconsin", (251, 1703), 450, 5, 120),
    ],
)
def test_benchmarks_have_their_published_sizes(real_data, name, shape, edges, classes, train):
    data = GraphDataModule(name)
    data.setup()
    assert (data.features.shape, data.num_classes, len(data.train_labels)) == (
        shape,
        classes,
        train,
    )
    assert len(data.graph.undirected_pairs.unique()) == edges


def test_photo_equals_pyg_s_largest_component(real_data):
    shutil.copytree(Path(real_data, "Photo"), "Photo", copy_function=shutil.copyfile)
    Path("Photo").chmod(0o755)
    theirs, ours = LargestConnectedComponents()(Amazon(".", "Photo")[0]), load_graph("Photo")
    assert ours.x.to_dense().equal(theirs.x)
    assert ours.y.equal(theirs.y)
    assert edge_set(loaded(ours).graph) == edge_set(theirs)


def test_citeseer_s_placeholders_are_in_no_split(real_data):
    data = GraphDataModule("CiteSeer", split="random")
    data.setup()
    assert len(data.train_labels) + len(data.val_labels) + len(data.test_labels) == 3327 - 15


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(GraphRegError, match="choose one of digits, Cora"):
        GraphDataModule("Corra")
