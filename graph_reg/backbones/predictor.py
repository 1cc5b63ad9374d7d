"""What a trained method leaves behind: the scaler, the network and the calibration."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.explain.algorithm.utils import clear_masks
from torch_geometric.nn import MessagePassing

from graph_reg.backbones.base import Backbone, network_outputs
from graph_reg.core.errors import GraphRegError
from graph_reg.graph import DenseFeatures, EvaluationBatch, Features, Graph, conversion
from graph_reg.graph.scaling import Scaler
from graph_reg.targets import Classes, Target

# Below this, a class's id is its column in the output, so that `argmax` gives the user's own ids.
MAX_CLASS_COLUMNS = 10_000
_NEVER = -1e4


def by_class_id(logits: Tensor, class_ids: Sequence[int]) -> Tensor:
    """Each class's logits in the column of its id. An id that no class has is never predicted."""
    columns = class_ids[-1] + 1
    if columns == len(class_ids) or columns > MAX_CLASS_COLUMNS:
        return logits
    ids = torch.tensor(class_ids, device=logits.device)
    return logits.new_full((logits.shape[0], columns), _NEVER).index_copy(1, ids, logits)


class _Receiver(MessagePassing):
    """An explainer hands its mask to every layer of this kind, and reads the last one's output."""

    def forward(self, logits: Tensor) -> Tensor:
        return logits


class EdgeMasks(nn.ModuleList):
    """Turns an explainer's edge mask into edge weights, so that a mask of 0 removes an edge.

    Args:
        hops: How far from a node an explainer should look. It tells by counting layers.
    """

    def __init__(self, hops: int = 2) -> None:
        super().__init__(_Receiver(aggr=None, node_dim=0) for _ in range(hops))

    def forward(self, logits: Tensor) -> Tensor:
        return self[0](logits)

    def masked(self, graph: Graph, edge_index: Tensor, network: nn.Module) -> Graph:
        """The graph of `edge_index`, under the mask if an explainer has set one."""
        receiver: MessagePassing = self[0]
        if not receiver.explain:
            return graph
        # PyG layers in the network got the mask too, but they see the edges in another order.
        for layer in network.modules():
            if isinstance(layer, MessagePassing) and not isinstance(layer, _Receiver):
                del layer._edge_mask  # Once a parameter, it would cut off later masks' gradients.
                clear_masks(layer)
        mask = receiver.explain_message(torch.ones(edge_index.shape[1], device=graph.device), None)
        weights, entries = graph.adjacency.values, graph.find(*edge_index)
        factors = torch.ones_like(weights).scatter_reduce(
            0, entries, mask, "mean", include_self=False
        )
        return graph.with_weights(weights * torch.where(graph.is_edge, factors, 1))


class Predictor(nn.Module):
    """Raw features and edges in, calibrated logits out. It knows nothing of Lightning.

    Args:
        network: Maps scaled features and a graph to logits.
        num_features: The width of the features.
        class_ids: The class that each of the network's outputs stands for, in ascending order.
        scaler: The scaling that was fitted to the training graph.
        temperature: The divisor that calibrates the logits.
        edge_masks: Where PyG's explainers put their masks.
        device: Where the network is.
        class_offsets: What `class_shares` adds to each class's logit, after the temperature.
        target: What is predicted, if not classes. A number comes in the user's own units.

    Example:
        >>> predictor = train(NASA(), data, max_epochs=30)
        >>> predictor(graph.x, graph.edge_index).shape  # (nodes, classes)
        torch.Size([1797, 10])
    """

    class_offsets: Tensor | None

    def __init__(
        self,
        network: Backbone,
        num_features: int,
        class_ids: Sequence[int],
        scaler: Scaler,
        temperature: float = 1.0,
        edge_masks: EdgeMasks | None = None,
        device: torch.device | None = None,
        class_offsets: Sequence[float] | None = None,
        target: Target | None = None,
    ) -> None:
        super().__init__()
        self.network = network
        self.num_features = num_features
        self.class_ids = list(class_ids)
        self.target = target or Classes([])
        self.row_norm = scaler.row_norm
        for name in ("shifts", "divisors", "tails"):
            values = getattr(scaler, name)
            self.register_buffer(name, None if values is None else values.to(device))
        self.gain = nn.Buffer(torch.tensor(scaler.gain, dtype=torch.float64, device=device))
        self.temperature = nn.Buffer(torch.tensor(temperature, device=device))
        offsets = None if class_offsets is None else torch.tensor(class_offsets, device=device)
        self.register_buffer("class_offsets", offsets)
        self.edge_masks = edge_masks or EdgeMasks()

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        edge_weight: Tensor | None = None,
        edge_attr: Tensor | None = None,
    ) -> Tensor:
        """The logits, of shape (nodes, classes), whose softmax is calibrated.

        Args:
            x: Unscaled features of shape (nodes, features), dense or sparse.
            edge_index: Of shape (2, edges), or a sparse `adj_t`.
            edge_weight: A weight for each edge.
            edge_attr: A row for each edge. One column serves as the weights, if there are none.
        """
        features = self._scaled(x)
        if conversion.is_sparse_matrix(edge_index):
            edge_index, values = conversion.adjacency_edges(edge_index, features.shape[0])
            edge_weight = values if edge_weight is None else edge_weight
        weights = conversion.as_weights(edge_attr) if edge_weight is None else edge_weight
        graph = conversion.build_graph(edge_index, features.shape[0], weights, edge_attr)
        graph = self.edge_masks.masked(graph, edge_index, self.network)
        return self.edge_masks(self.target.served(self._calibrated(self.network(features, graph))))

    def predict(self, batch: EvaluationBatch, nodes: Tensor | None = None) -> Tensor:
        """The probabilities of some nodes, or of all, on a data module's `evaluation_batch()`."""
        with torch.no_grad():
            device = self.temperature.device
            nodes = None if nodes is None else nodes.to(device)
            logits = network_outputs(self.network, batch.to(device), nodes)
            return self.target.predicted(self._calibrated(logits)).cpu()

    def _calibrated(self, logits: Tensor) -> Tensor:
        logits, offsets = logits / self.temperature, self.class_offsets
        return by_class_id(logits if offsets is None else logits + offsets, self.class_ids)

    def _scaled(self, x: Any) -> Features:
        if x.ndim != 2 or x.shape[1] != self.num_features:
            raise GraphRegError(
                f"x has shape {tuple(x.shape)}; the model takes (nodes, {self.num_features})."
            )
        is_sparse = conversion.is_sparse_matrix(x)
        # Sparse features are scaled on the host, as a data module's are.
        tensors: list[Any] = [self.shifts, self.divisors, self.gain, self.tails]
        tensors = [each.cpu() if is_sparse and each is not None else each for each in tensors]
        scaler = Scaler(tensors[0], tensors[1], self.row_norm, *tensors[2:])
        if is_sparse:
            return scaler.apply(conversion.read_features(x)).to(self.temperature.device)
        return DenseFeatures(scaler.transform_dense(torch.as_tensor(x)))
