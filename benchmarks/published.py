"""The figures of other people's papers that the results page sets beside ours."""

Rows = dict[str, list[float | None]]
_GRAPHS = ["Cora", "CiteSeer", "PubMed", "Computers", "Photo", "CS", "Physics"]


def _by_cell(rows: Rows, suffix: str = "") -> dict[tuple[str, str], float | None]:
    return {
        (method, graph + suffix): figure
        for method, figures in rows.items()
        for graph, figure in zip(_GRAPHS, figures, strict=False)
    }


# Table 2 of Bo et al. (2022), unless marked.
METHODS = _by_cell(
    {
        "GCN": [81.5, 70.3, 79.0, 82.3, 90.4, 91.45, 93.46],  # The last two are Kim et al.'s.
        "NASA": [85.1, 75.5, 80.2, 85.5, 92.7],
        "GAT": [83.0, 72.5, 79.0],
        "APPNP": [83.8, 71.6, 79.7],
        "MixHop": [81.9, 71.4, 80.8],
        "DropEdge": [82.8, 72.3, 79.6],
        "GRAND, GCN": [84.5, 74.2, 80.0],
        "GraphMix": [83.9, 74.7, 81.0],
        "GraphVAT": [82.9, 73.8, 79.5],
        "GMNN": [83.7, 72.9, 80.3],
        "LP": [70.4, 50.6, 71.8],
        "GLP": [80.3, 71.7, 78.8],
        "PTA": [83.0, 71.6, 80.1],
        "GCN-LPA": [82.8, 72.3, 78.6],
        "NodeAug": [84.3, 74.9, 81.5],
        "GAug-O": [83.6, 73.3, 80.2],
        # Their own papers.
        "GRAND": [85.4, 75.4, 82.7],
        "GAug-M": [83.5, 72.3],
        # Table 2 of Kim et al. (2023).
        "S-Mixup": [84.78, 74.39, 79.70, None, None, 92.33, 94.61],
        "Node Mixup": [79.5, 69.0, 76.6],
        "GraphSMOTE-T": [80.8, 69.6, 79.6],
        "GraphSMOTE-O": [80.8, 69.0, 79.6],
        "GraphENS": [82.0, 72.7, 78.8],
    }
) | _by_cell({"GCN": [70.1, 58.4, 71.8], "NASA": [75.2, 63.4, 74.0]}, "-5")

# Tables 3 and 4 of Bo et al., and the lower rows of Kim et al.'s Table 2.
ABLATIONS = METHODS | _by_cell(
    {
        "no augmentation": [84.5, 75.0],
        "DropEdge": [84.7, 75.1],
        "DropNode": [84.6, 74.9],
        "Dropout": [84.5, 74.7],
        "static training": [84.7, 70.7],
        "no neighbours": [83.4, 73.1],
        "no sharpening": [83.7, 72.7],
        "no inter-class nodes": [84.12, 73.43],
        "no intra-class nodes": [82.88, 70.90],
        "no edges": [84.10, 70.96],
        "low-gradient edges": [84.15, 72.59],
    }
)
