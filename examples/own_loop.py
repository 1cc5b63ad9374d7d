"""NASA in a plain PyG training loop. The three lines that add it are marked.

python examples/own_loop.py
"""

import torch
from torch.nn.functional import cross_entropy
from torch_geometric import seed_everything
from torch_geometric.data import Data
from torch_geometric.nn import GCN

from graph_reg import NeighborReplace, nasa_loss
from graph_reg.data import load_graph


def accuracy(data: Data, alpha: float = 1.0, epochs: int = 150) -> float:
    """Train on `data.train_mask`, and score the other nodes."""
    model = GCN(data.num_features, 32, 2, int(data.y.max()) + 1, dropout=0.5)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=1e-3)
    augment = NeighborReplace(0.5)  # 1
    for epoch in range(epochs):
        view = augment(data)  # 2
        logits = model(view.x, view.edge_index)
        loss = cross_entropy(logits[data.train_mask], data.y[data.train_mask])
        loss += alpha * epoch / epochs * nasa_loss(logits, view.edge_index)  # 3
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    hits = model.eval()(data.x, data.edge_index).argmax(dim=1) == data.y
    return float(hits[~data.train_mask].float().mean())


def digits() -> Data:
    """The bundled graph, with three labels for each class."""
    data = load_graph("digits")
    data.x /= 16
    data.train_mask = torch.arange(data.num_nodes) < 30
    return data


if __name__ == "__main__":
    for weight in 0.0, 1.0:
        seed_everything(0)
        print(f"alpha {weight}: {accuracy(digits(), weight):.1%}")
