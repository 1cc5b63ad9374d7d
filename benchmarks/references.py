"""What graph_reg is timed against. Each function returns a callable that runs one epoch.

An epoch is a training step and a validation pass of a 2-layer GCN, with dropout 0.5 on the
features and on the hidden layer.
"""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import dropout
from torch_geometric.nn import GCNConv

from graph_reg import GraphDataModule
from graph_reg.graph import Pattern, SparseFeatures

HIDDEN = 32
Epoch = Callable[[], None]


def _loop(
    data: GraphDataModule,
    device: torch.device,
    layers: list[GCNConv],
    forward: Callable,
    fused: bool,
) -> Epoch:
    parameters = [parameter for layer in layers for parameter in layer.to(device).parameters()]
    optimizer = torch.optim.Adam(parameters, 0.01, weight_decay=5e-4, fused=fused)
    train, val = data.train_labels.to(device), data.val_labels.to(device)

    def epoch() -> None:
        optimizer.zero_grad()
        train.cross_entropy(forward(True)).backward()
        optimizer.step()
        with torch.no_grad():
            logits = forward(False)
            float(val.cross_entropy(logits))
            float((logits[val.nodes].argmax(dim=1) == val.classes).float().mean())

    return epoch


def stock_pyg(data: GraphDataModule, device: torch.device) -> Epoch:
    """The usual loop: dense features, input dropout and cached `GCNConv` layers."""
    x, edge_index = data.features.to_dense().to(device), data.graph.edge_index.to(device)
    first = GCNConv(data.num_features, HIDDEN, cached=True)
    second = GCNConv(HIDDEN, data.num_classes, cached=True)

    def forward(training: bool) -> Tensor:
        hidden = first(dropout(x, 0.5, training), edge_index).relu()
        return second(dropout(hidden, 0.5, training), edge_index)

    return _loop(data, device, [first, second], forward, fused=False)


def expert_pyg(data: GraphDataModule, device: torch.device) -> Epoch:
    """Tuned PyG: CSR features, a CSR adjacency normalised once, `rand` masks, fused Adam."""
    assert isinstance(data.features, SparseFeatures)
    warnings.filterwarnings("ignore", "Sparse")
    features, adjacency = data.features.matrix.to(device), data.graph.to(device).gcn_matrix

    def csr(pattern: Pattern, values: Tensor) -> Tensor:
        return torch.sparse_csr_tensor(
            pattern.offsets, pattern.columns, values, pattern.shape, check_invariants=False
        )

    def drop(values: Tensor, training: bool) -> Tensor:
        return values * (torch.rand_like(values) >= 0.5) * 2 if training else values

    adj_t = csr(adjacency.pattern, adjacency.values)
    first = GCNConv(data.num_features, HIDDEN, normalize=False)
    second = GCNConv(HIDDEN, data.num_classes, normalize=False)

    def forward(training: bool) -> Tensor:
        x = csr(features.pattern, drop(features.values, training))
        return second(drop(first(x, adj_t).relu(), training), adj_t)

    return _loop(data, device, [first, second], forward, fused=True)


def floor(data: GraphDataModule, device: torch.device) -> Epoch:
    """Only the sparse and dense products of a supervised epoch over the whole graph."""
    assert isinstance(data.features, SparseFeatures)
    features, adjacency = data.features.matrix.to(device), data.graph.to(device).gcn_matrix
    first = torch.randn(data.num_features, HIDDEN, device=device)
    second = torch.randn(data.num_classes, HIDDEN, device=device)

    def epoch() -> None:
        for _ in ("training", "validation"):
            hidden = adjacency @ (features @ first)
            logits = adjacency @ (hidden @ second.T)
        upstream = adjacency.T @ logits
        upstream.T @ hidden
        float((features.T @ (adjacency.T @ (upstream @ second)))[0, 0])  # A GPU must finish.

    return epoch
