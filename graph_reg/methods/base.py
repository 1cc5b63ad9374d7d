"""The base of every method that trains a network."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from graph_reg.backbones import Backbone
from graph_reg.backbones.build import BackboneRecipe
from graph_reg.backbones.predictor import EdgeMasks
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.data import NodeDataModule
from graph_reg.graph import Batch, Features, Graph
from graph_reg.harness import backbone_checks, memory
from graph_reg.harness.classes import ClassWeight, check_class_weight, check_monitor_name
from graph_reg.harness.hooked import HookedNetwork
from graph_reg.harness.method import Method
from graph_reg.metrics.safeguards import default_weight_decay


class NodeClassifier(Method):
    """Everything that makes a comparison fair: backbone, optimizer, evaluation and checkpoints.

    A method is a subclass that defines `losses`.

    Its network maps features of shape (nodes, features) and a graph to logits of shape (nodes,
    classes). A trained module also answers `model(x, edge_index)`, as a `Predictor` does.

    Args:
        hidden_channels: The width of the hidden layers.
        num_layers: The number of layers.
        dropout: The rate of dropout on the features and on hidden layers.
        lr: Adam's learning rate.
        weight_decay: Adam's L2 penalty, on all parameters but the `undecayed_parameters`. By
            default 0.002, and less beyond 20 labels a class.
        backbone: GCN, Residual, MLP, GAT, GraphSAGE, APPNP, MixHop, another of PyG's models, or the
            import path of a model class. From Python, also a class or a built model.
        backbone_args: Further arguments of the backbone's class, such as `{heads: 4}`.
        monitor: The validation score that chooses the best epoch: val/loss, val/acc,
            val/balanced_acc, val/macro_f1, val/roc_auc, val/average_precision,
            val/precision/<class> or val/recall/<class>.
        class_weight: Each class's weight in the loss, as in `{fraud: 10}`. With `balanced`, all
            classes count alike, however rare.

    Example:
        >>> class Shrunk(NodeClassifier):
        ...     def losses(self, batch):
        ...         logits = self(batch.features, batch.graph)
        ...         size = 0.01 * logits.square().mean()
        ...         return {"cross_entropy": batch.train.cross_entropy(logits), "size": size}
        >>> predictor = train(Shrunk(), data, max_epochs=30)
    """

    backbone: Backbone
    memory_factor = 1.0
    """The peak memory of a step, relative to a supervised one."""
    needs_edges = False
    """Whether a backbone that passes no messages along weighted edges is refused."""
    trains_through_forward = True
    """If `losses` reaches into the layers instead, overriding `forward` alone is refused."""

    def __init__(
        self,
        hidden_channels: int = 32,
        num_layers: int = 2,
        dropout: float = 0.5,
        lr: float = 0.01,
        weight_decay: float | None = None,
        backbone: str | type | nn.Module = "GCN",
        backbone_args: dict[str, Any] | None = None,
        monitor: str = "val/loss",
        class_weight: ClassWeight = None,
    ) -> None:
        super().__init__()
        self.recipe = BackboneRecipe(backbone, hidden_channels, num_layers, dropout, backbone_args)
        self.edge_masks = EdgeMasks(num_layers)
        self.lr = check_range("lr", lr, 0, ends="()")
        self.weight_decay = weight_decay and check_range("weight_decay", weight_decay, 0)
        self.monitor = check_monitor_name(monitor)
        self.class_weight = check_class_weight(class_weight)
        if self.recipe.is_built:
            self.backbone = self.recipe.build(0, 0)
        else:
            self.hparams["backbone"] = self.recipe.name

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """A step's loss terms by name, already weighted. Their sum is minimised."""
        raise GraphRegError(
            f"{type(self).__name__} defines no losses(batch); define it, or use Supervised."
        )

    def backbone_inputs(self, features: Features, graph: Graph) -> tuple[Features, Graph]:
        """What the backbone gets in their place, in evaluation too."""
        return features, graph

    def wrapped_backbone(self) -> Backbone:
        """The backbone, with any steps that the method's paper puts around it to predict."""
        return self.backbone

    def forward(self, features: Features, graph: Graph) -> Tensor:
        """The logits of every node."""
        return self.wrapped_backbone()(*self.backbone_inputs(features, graph))

    def embed(self, features: Features, graph: Graph) -> Tensor:
        """The backbone's representation of every node."""
        return self.wrapped_backbone().embed(*self.backbone_inputs(features, graph))

    @property
    def is_hooked(self) -> bool:
        """Whether a subclass has changed how the method predicts."""
        hooks = ("backbone_inputs", "forward")
        return any(getattr(type(self), hook) is not getattr(NodeClassifier, hook) for hook in hooks)

    def network(self, batch: Batch | None = None) -> Backbone:
        return HookedNetwork(self) if self.is_hooked else self.wrapped_backbone()

    def build_layers(self, num_features: int, num_classes: int) -> None:
        """Create the backbone. A method with layers of its own adds them here."""
        if not hasattr(self, "backbone"):
            self.backbone = self.recipe.build(num_features, num_classes)

    def adapt_to(self, data: NodeDataModule) -> None:
        super().adapt_to(data)
        if self.weight_decay is None:
            decay = default_weight_decay(len(data.train_labels) / data.num_classes)
            self.weight_decay = self.hparams["weight_decay"] = decay

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        terms = self.losses(batch)
        self.record_losses(terms)
        return torch.stack(list(terms.values())).sum()

    def record_losses(self, terms: Mapping[str, Tensor]) -> None:
        """Record loss terms and their sum."""
        detached = {f"loss/{name}": term.detach() for name, term in terms.items()}
        self.record({**detached, "loss/total": sum(detached.values())})

    def undecayed_parameters(self) -> list[nn.Parameter]:
        """Those that weight decay spares."""
        return self.backbone.undecayed_parameters()

    def parameter_groups(self) -> list[dict[str, Any]]:
        """The parameters with their weight decay, as an optimizer takes them."""
        spared = dict.fromkeys(self.undecayed_parameters())
        decayed = [parameter for parameter in self.parameters() if parameter not in spared]
        decay = default_weight_decay(1) if self.weight_decay is None else self.weight_decay
        groups = [(decayed, decay), (list(spared), 0.0)]
        return [{"params": members, "weight_decay": decay} for members, decay in groups if members]

    def configure_optimizers(self) -> Any:
        return torch.optim.Adam(self.parameter_groups(), self.lr, fused=True)

    def unused_settings(self) -> list[str]:
        """The names of the layer settings that nothing reads, as with a built backbone."""
        return self.recipe.unused()

    @property
    def settings(self) -> dict[str, Any]:
        used = {k: v for k, v in super().settings.items() if k not in self.unused_settings()}
        return used | {"backbone": self.recipe.name}

    def try_out(self, batch: Batch) -> None:
        backbone_checks.check(self, batch)

    def step_bytes(self, data: NodeDataModule) -> float:
        units = self.recipe.hidden_channels * (self.recipe.num_layers - 1) + data.num_classes
        needed = memory.step_bytes(data.features, data.graph, units, self.backbone)
        return self.memory_factor * needed
