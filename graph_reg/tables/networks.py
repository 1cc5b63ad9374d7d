"""NetworkX's graphs, and the files that it reads, as a node table and an edge list."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from graph_reg.core.errors import GraphRegError
from graph_reg.tables.files import MAX_PARSED_BYTES, check_size
from graph_reg.tables.objects import frame_table, is_path
from graph_reg.tables.options import Options, Sources, as_list
from graph_reg.tables.table import Table

_ID = "(node)"
_FORMATS = {".graphml": "graphml", ".gexf": "gexf", ".gml": "gml", ".net": "pajek", ".paj": "pajek"}
# What these formats hold for drawing, or of their own numbering.
_NO_DATA = {
    "gexf": ["viz"],
    "gml": ["graphics", "LabelGraphics"],
    "pajek": ["id", "x", "y", "shape"],
}


def without_graphs(sources: Sources, options: Options) -> tuple[Sources, Options]:
    """A graph among the nodes gives its nodes and its edges. One among the edges gives those."""
    nodes, edges = as_list(sources.nodes), as_list(sources.edges)
    if not any(map(_is_graph, nodes)):
        edges = [_edges(*_read(each), options) if _is_graph(each) else each for each in edges]
        return sources._replace(edges=edges), options
    if len(nodes) > 1 or any(each is not nodes[0] and str(each) != str(nodes[0]) for each in edges):
        raise GraphRegError("A graph brings its own edges and nodes; leave the other tables out.")
    if options.id not in (None, _ID):
        raise GraphRegError("A graph's nodes have their own ids; leave id out.")
    graph, title = _read(nodes[0])
    attributes = pd.DataFrame([data for _, data in graph.nodes(data=True)], dtype=object)
    attributes = attributes.convert_dtypes().assign(**{_ID: pd.Series(list(graph))})
    table, links = frame_table(title, attributes, options.decimal), _edges(graph, title, options)
    return sources._replace(nodes=table, edges=links), replace(options, id=_ID)


def _is_graph(source: Any) -> bool:
    if is_path(source):
        return _format(Path(source)) is not None
    return "networkx" in sys.modules and isinstance(source, sys.modules["networkx"].Graph)


def _format(path: Path) -> str | None:
    return _FORMATS.get(Path(path.name.lower().removesuffix(".gz")).suffix)


def _read(source: Any) -> tuple[Any, str]:
    """The graph, and what to call it."""
    import networkx as nx  # Slow to import, and only graphs need it.

    if not is_path(source):
        return source, "the NetworkX graph"
    path = Path(source).expanduser()
    if not path.is_file():
        raise GraphRegError(f"There is no file {path}; check the path.")
    kind = _format(path)
    try:
        check_size(path, MAX_PARSED_BYTES)
        graph = nx.read_gml(path, None) if kind == "gml" else getattr(nx, f"read_{kind}")(path)
    except GraphRegError:
        raise
    except Exception as error:  # Its parsers raise whatever a bad file leads them to.
        raise GraphRegError(f"{path} is not valid {kind} ({error}); export it again.") from error
    if len(graph) == 0:
        raise GraphRegError(f"{path} is not valid {kind}, or has no node; name a table .csv.")
    labels = nx.get_node_attributes(graph, "label")
    are_names = kind == "gml" and len(set(labels.values())) == len(graph)
    for node, data in graph.nodes(data=True):
        repeats_id = are_names or data.get("label") == node
        for name in _NO_DATA.get(str(kind), []) + ["label"] * repeats_id:
            data.pop(name, None)
    return nx.relabel_nodes(graph, labels) if are_names else graph, str(source)


def _edges(graph: Any, title: str, options: Options) -> Table:
    names = [str(options.weight or "weight"), str(options.edge_type or "edge_type")]
    rows = [(*ends, *map(data.get, names)) for *ends, data in graph.edges(data=True)]
    links = pd.DataFrame(rows, columns=["source", "target", *names])
    for setting, name in zip(("weight", "edge_type"), names, strict=True):
        if links[name].isna().all():
            if getattr(options, setting):
                raise GraphRegError(f"No edge has the attribute {name!r}; check {setting}.")
            del links[name]
    if options.directed and not graph.is_directed():
        raise GraphRegError(f"The edges of {title} have no direction; leave directed out.")
    table = frame_table(title, links.fillna({names[0]: 1}), options.decimal)
    return replace(table, is_directed=graph.is_directed())
