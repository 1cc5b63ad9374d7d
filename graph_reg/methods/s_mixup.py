"""S-Mixup: Structural Mixup for Graph Neural Networks (Kim et al., CIKM 2023)."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import torch
from torch import Tensor

from graph_reg.augment import mixup
from graph_reg.backbones.base import edge_gradients
from graph_reg.core.errors import GraphRegError, check_choice, check_range
from graph_reg.core.settings import tenths
from graph_reg.graph import Batch, Features, Graph
from graph_reg.graph.watched import WatchedGraph
from graph_reg.methods.base import NodeClassifier, logged_losses, total_loss
from graph_reg.methods.pseudo_labels import PseudoLabelMethod
from graph_reg.metrics.losses import log_softmax, softmax

Edges = Literal["high", "low", "parents", "none"]


@dataclass(frozen=True, eq=False)
class Mixture:
    """A graph grown by mixed nodes: first the intra-class ones, then the inter-class ones.

    `classes` and `shares` have a row for each mixed node and a column for each of its parents.
    """

    features: Features
    graph: Graph
    classes: Tensor
    shares: Tensor
    num_intra: int


def mixup_losses(logits: Tensor, mixture: Mixture) -> tuple[Tensor, Tensor]:
    """The mean cross-entropy of the intra- and of the inter-class nodes; 0 if there are none."""
    log_probabilities = log_softmax(logits[len(logits) - len(mixture.classes) :])
    weighted = log_probabilities.gather(1, mixture.classes) * mixture.shares
    intra, inter = weighted[: mixture.num_intra], weighted[mixture.num_intra :]
    return -intra.sum() / max(1, len(intra)), -inter.sum() / max(1, len(inter))


class SMixup(PseudoLabelMethod):
    """Adds mixtures of pseudo-labelled nodes to the graph, wired along high-gradient edges.

    After the warm-up each epoch takes two optimizer steps (§2.4): one on the labels, which also
    yields pseudo-labels and edge gradients, and one on the mixed nodes.

    Args:
        pool_ratio: r, the share of each class in its high- and in its low-confidence pool. The
            middle pool holds twice as many.
        edge_ratio: m, the share of all edges along which mixed nodes inherit neighbours.
        eta: η, the weight of the intra-class loss. The inter-class loss has 1 − η.
        intra: Whether to mix nodes of the same class.
        inter: Whether to mix nodes of different classes.
        edges: What mixed nodes link to: their parents and the neighbours over `high`-gradient or
            `low`-gradient edges, their `parents` alone, or `none`.

    Example:
        >>> predictor = train(SMixup(pool_ratio=0.2), data, max_epochs=30)
    """

    memory_factor = 1.7
    yields_losses = True
    _not_resumed = ("_first_pass", "_step")
    search_space = {
        "lr": [0.01, 0.05, 0.1],
        "hidden_channels": [16, 32, 64],
        "pool_ratio": tenths(0.5),
        "edge_ratio": tenths(0.5),
        "eta": tenths(0.9),
    }

    def __init__(
        self,
        pool_ratio: float = 0.3,
        edge_ratio: float = 0.1,
        eta: float = 0.7,
        intra: bool = True,
        inter: bool = True,
        edges: Edges = "high",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.pool_ratio = check_range("pool_ratio", pool_ratio, 0, 0.5, ends="(]")
        self.edge_ratio = check_range("edge_ratio", edge_ratio, 0, 1)
        self.eta = check_range("eta", eta, 0, 1)
        self.intra = intra
        self.inter = inter
        self.edges = check_choice("edges", edges, get_args(Edges))
        self.needs_edges = edges in ("high", "low")
        self._first_pass: tuple[Tensor, list[Tensor]] | None = None
        self._step: Any = None

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """The first step's loss. Its backward pass hands the edge gradients to a hook."""
        if super().losses.__func__ is not NodeClassifier.losses:  # type: ignore[attr-defined]
            return super().losses(batch)  # A subclass's other parent takes the first step.
        graph = batch.graph
        captured: list[Tensor] = []
        if self.ramp > 0 and self.needs_edges:
            graph = watched = WatchedGraph(graph)
            watched.weights.register_hook(captured.append)
        logits = self(batch.features, graph)
        # Pseudo-labels from this same pass, dropout on: clean ones make a class collapse.
        self._first_pass = logits.detach(), captured
        return {"cross_entropy": batch.train.cross_entropy(logits)}

    def mixture_losses(self, mixture: Mixture) -> dict[str, Tensor]:
        """The second step's loss."""
        intra, inter = mixup_losses(self(mixture.features, mixture.graph), mixture)
        return {"intra": self.ramp * self.eta * intra, "inter": self.ramp * (1 - self.eta) * inter}

    def try_out(self, batch: Batch) -> None:
        methods = [cls for cls in type(self).__mro__ if issubclass(cls, NodeClassifier)]
        for cls in methods:
            is_other = cls not in SMixup.__mro__ and not issubclass(cls, SMixup)
            if is_other and ("training_step" in vars(cls) or not cls.trains_through_forward):
                raise GraphRegError(
                    f"S-Mixup's second step cannot train the network of {cls.__name__}; combine it "
                    "with a method such as NASA."
                )
        super().try_out(batch)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        self._first_pass = None
        self._step = batch, self.losses(batch)
        return total_loss(self._step[1])

    def optimizer_step(
        self, epoch: int, batch_idx: int, optimizer: Any, optimizer_closure: Any = None
    ) -> None:
        """Both steps count as one to Lightning, so schedulers and clipping work as usual."""
        optimizer.step(optimizer_closure)
        (batch, terms), self._step = self._step, None
        self.record({"s_mixup/phase": float(self.ramp > 0)})
        if self.ramp > 0:
            mixture = self.mix(batch, *self._logits_and_edge_gradients(batch))
            self._record_growth(batch.graph, mixture)

            def second_pass() -> Tensor:
                second = self.mixture_losses(mixture)
                terms.update(second)
                loss = total_loss(second)
                optimizer.zero_grad()
                self.backward(loss)
                self._average_gradients()
                return loss

            # Every rank must take every step, or the others would wait for ever.
            if len(mixture.classes) or self.trainer.world_size > 1:
                optimizer.step(second_pass)
            else:
                terms |= self.mixture_losses(mixture)
        self.record(logged_losses(terms))

    def _average_gradients(self) -> None:
        """What DDP does by itself, for a backward pass outside `training_step`."""
        if self.trainer.world_size > 1:
            for parameter in self.parameters():
                if parameter.grad is not None:
                    parameter.grad = self.trainer.strategy.reduce(parameter.grad, reduce_op="mean")

    def _logits_and_edge_gradients(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        logits, captured = self._first_pass or (None, [])
        if logits is None or (self.needs_edges and not captured):  # A subclass replaced the loss.
            return edge_gradients(self.network(), batch)
        return logits, captured[-1] if captured else None

    def _record_growth(self, graph: Graph, mixture: Mixture) -> None:
        new_entries = len(mixture.graph.pattern) - len(graph.pattern) - len(mixture.classes)
        self.record(
            {
                "s_mixup/intra_nodes": mixture.num_intra,
                "s_mixup/inter_nodes": len(mixture.classes) - mixture.num_intra,
                "s_mixup/new_edges": new_entries // 2,
            }
        )

    def mix(self, batch: Batch, logits: Tensor, gradients: Tensor | None) -> Mixture:
        """§2.2 and §2.3: draw mixed nodes and add them to the batch's graph."""
        confidence, classes = self.align(softmax(logits), batch.train).max(dim=1)
        pools = mixup.confidence_pools(classes, confidence, self.pool_ratio)
        no_pairs = classes.new_empty(0, 2)
        intra = mixup.intra_class_pairs(pools, classes) if self.intra else no_pairs
        inter = mixup.inter_class_pairs(pools, classes) if self.inter else no_pairs
        pairs = torch.cat([intra, inter])
        first_share = torch.rand(len(pairs), device=pairs.device)  # λ ~ Beta(1, 1)
        shares = torch.stack([first_share, 1 - first_share], dim=1)
        links = self._inherited_links(batch.graph, gradients)
        return Mixture(
            mixup.append_mixed_rows(batch.features, pairs, shares),
            mixup.append_mixed_nodes(batch.graph, pairs, links),
            classes[pairs],
            shares,
            len(intra),
        )

    def augmented_embeddings(self, batch: Batch) -> tuple[str, Tensor]:
        """For the `Embeddings` picture: a name for the artificial nodes, and their embeddings."""
        mixture = self.mix(batch, *edge_gradients(self.network(), batch))
        embeddings = self.embed(mixture.features, mixture.graph)
        return "mixed nodes", embeddings[batch.graph.num_nodes :]

    def _inherited_links(self, graph: Graph, gradients: Tensor | None) -> Tensor:
        """The entries of the graph that a parent hands down. Its loop links a child to itself."""
        if self.edges == "none":
            return torch.zeros_like(graph.is_edge)
        if self.edges == "parents" or len(graph.neighbors) == 0:
            return ~graph.is_edge
        assert gradients is not None
        selected = mixup.select_edges(graph, gradients.abs(), self.edge_ratio, self.edges == "high")
        return selected | ~graph.is_edge
