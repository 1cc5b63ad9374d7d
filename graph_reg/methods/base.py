"""The base of every method that trains a network."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any

import torch
from lightning.pytorch.cli import LightningCLI
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from graph_reg.backbones import Backbone
from graph_reg.backbones.base import evaluating, tiny_inputs
from graph_reg.backbones.build import BackboneRecipe
from graph_reg.backbones.predictor import EdgeMasks
from graph_reg.callbacks.protocol import data_of
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.core.import_paths import find_class
from graph_reg.core.settings import SearchSpace, plain_settings, tenths
from graph_reg.data import NodeDataModule
from graph_reg.data.class_settings import (
    ClassShares,
    ClassWeight,
    check_class_shares,
    check_class_weight,
)
from graph_reg.graph import Batch, Features, Graph, Labels
from graph_reg.methods import checks
from graph_reg.methods.method import Method
from graph_reg.metrics.safeguards import default_weight_decay
from graph_reg.metrics.scores import check_monitor_name


def total_loss(terms: Mapping[str, Tensor]) -> Tensor:
    first, *others = terms.values()
    return sum(others, first)


def logged_losses(terms: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The terms and their sum, under the names that they are logged by."""
    detached = {f"loss/{name}": term.detach() for name, term in terms.items()}
    return detached | {"loss/total": total_loss(detached)}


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
            val/precision/<class> or val/recall/<class>; for tags also val/micro_f1; or val/r2.
        class_weight: Each class's weight in the loss, as in `{fraud: 10}`. With `balanced`, all
            classes count alike, however rare.
        class_shares: The classes' shares of the unlabelled nodes, if the labels have other ones:
            `estimate`, or some of them, as in `{fraud: 0.05}`. Predictions are corrected for them.

    Example:
        >>> class Shrunk(NodeClassifier):
        ...     def losses(self, batch):
        ...         logits = self(batch.features, batch.graph)
        ...         size = 0.01 * logits.square().mean()
        ...         return {"cross_entropy": batch.train.cross_entropy(logits), "size": size}
        >>> predictor = train(Shrunk(), data, max_epochs=30)
    """

    backbone: Backbone
    search_space: SearchSpace = {
        "lr": [0.01, 0.05, 0.1],
        "hidden_channels": [16, 32, 64],
        "dropout": tenths(0.9),
    }
    memory_factor = 1.0
    """The peak memory of a step, relative to a supervised one."""
    needs_edges = False
    """Whether a backbone that passes no messages along weighted edges is refused."""
    trains_through_forward = True
    """If `losses` reaches into the layers instead, overriding `forward` alone is refused."""
    yields_losses = True
    """Set in each class whose `losses` a subclass's other parent may replace."""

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
        class_shares: ClassShares = None,
    ) -> None:
        super().__init__()
        checks.check_parents(type(self))
        self.recipe = BackboneRecipe(backbone, hidden_channels, num_layers, dropout, backbone_args)
        self.edge_masks = EdgeMasks(num_layers)
        self.lr = check_range("lr", lr, 0, ends="()")
        self.weight_decay = weight_decay and check_range("weight_decay", weight_decay, 0)
        self.monitor = check_monitor_name(monitor)
        self.class_weight = check_class_weight(class_weight)
        self.assumed_shares = check_class_shares(class_shares, class_weight)
        if self.recipe.is_built:
            self.backbone = self.recipe.build(0, 0)
        else:
            self.hparams["backbone"] = self.recipe.name

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """A step's loss terms by name, already weighted. Their sum is minimised."""
        raise GraphRegError(
            f"{type(self).__name__} defines no losses(batch); define it, or use Supervised."
        )

    def supervised_loss(self, logits: Tensor, train: Labels) -> dict[str, Tensor]:
        """The term for the labels, of whichever kind they are, given the logits of all nodes."""
        return {self.predicts.loss_name: self.predicts.loss(logits, train)}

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
    def embedding_width(self) -> int:
        """The number of columns that `embed` gives. It is known once the backbone is built."""
        if not hasattr(self, "backbone") or not self.sizes:
            raise GraphRegError(
                "The backbone is not built yet; read embedding_width in build_layers, after "
                "super().build_layers(num_features, num_classes)."
            )
        with torch.no_grad(), evaluating(self.backbone):
            inputs = tiny_inputs(self.backbone, self.sizes["num_features"])
            return self.backbone.embed(*inputs).shape[1]

    def network(self, labels: Labels | None = None) -> Backbone:
        hooks = ("backbone_inputs", "forward")
        if any(getattr(type(self), hook) is not getattr(NodeClassifier, hook) for hook in hooks):
            return HookedNetwork(self)
        return self.wrapped_backbone()

    def build_layers(self, num_features: int, num_classes: int) -> None:
        """Create the backbone. A method with layers of its own adds them here."""
        if not hasattr(self, "backbone"):
            self.backbone = self.recipe.build(num_features, num_classes)

    def _unbuild(self) -> None:
        if self.sizes and not self.recipe.is_built:
            del self.backbone
        super()._unbuild()

    def adapt_to(self, data: NodeDataModule) -> None:
        super().adapt_to(data)
        if self.weight_decay is None:
            decay = default_weight_decay(len(data.train_labels) / data.num_classes)
            self.weight_decay = self.hparams["weight_decay"] = decay

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        terms = self.losses(batch)
        self.record(logged_losses(terms))
        return total_loss(terms)

    def undecayed_parameters(self) -> list[nn.Parameter]:
        """Those that weight decay spares."""
        return self.backbone.undecayed_parameters()

    def parameter_groups(self) -> list[dict[str, Any]]:
        """The parameters with their weight decay, as an optimizer takes them.

        Those in a backbone's own `parameter_groups` keep the settings that they have there.
        """
        decay = default_weight_decay(1) if self.weight_decay is None else self.weight_decay
        backbones = [child for child in self.children() if isinstance(child, Backbone)]
        own = [
            {"weight_decay": decay, **group, "params": list(group["params"])}
            for backbone in backbones
            for group in backbone.parameter_groups()
        ]
        taken = {parameter for group in own for parameter in group["params"]}
        spared = [each for each in dict.fromkeys(self.undecayed_parameters()) if each not in taken]
        taken.update(spared)
        decayed = [parameter for parameter in self.parameters() if parameter not in taken]
        usual = [
            {"params": decayed, "weight_decay": decay},
            {"params": spared, "weight_decay": 0.0},
        ]
        return [group for group in usual + own if group["params"]]

    def default_optimizer(self) -> Optimizer:
        """The method's own optimizer, which `--optimizer` replaces and `--lr_scheduler` steps."""
        return torch.optim.Adam(self.parameter_groups(), self.lr, fused=True)

    def configure_optimizers(self) -> Any:
        named = self.optimization
        if "optimizer" in named:
            optimizer = _built(named, "optimizer", Optimizer, self.parameter_groups())
        else:
            optimizer = self.default_optimizer()
        if "lr_scheduler" not in named:
            return optimizer
        scheduler = _built(named, "lr_scheduler", LRScheduler, optimizer)
        return LightningCLI.configure_optimizers(self, optimizer, scheduler)

    def unused_settings(self) -> list[str]:
        """The names of the layer settings that nothing reads, as with a built backbone."""
        return self.recipe.unused()

    @property
    def settings(self) -> dict[str, Any]:
        unused = self.unused_settings()
        used = {name: value for name, value in super().settings.items() if name not in unused}
        return used | {"backbone": self.recipe.name}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        is_ours = type(self).__module__.startswith("graph_reg.") and self.recipe.source == "GCN"
        is_usual = type(self).build_layers is NodeClassifier.build_layers and not self.transductive
        if is_ours and is_usual and self.network() is self.backbone:
            # With these, `StoredModel` predicts without this module.
            sizes = self.sizes["num_features"], self.sizes["num_classes"]
            arguments = self.recipe.shared(*sizes) | dict(self.recipe.backbone_args or {})
            checkpoint["gcn"] = plain_settings(arguments)

    def step_bytes(self, data: NodeDataModule) -> float:
        """Roughly the memory that a step on the whole graph needs."""
        units = self.recipe.hidden_channels * (self.recipe.num_layers - 1) + data.num_classes
        needed = checks.pass_bytes(data.features, data.graph, units, self.backbone)
        return self.memory_factor * needed

    def try_out(self, batch: Batch) -> None:
        data = data_of(self.trainer)
        if data.batch_size is None:
            needed, has_batches = self.step_bytes(data), not self.needs_whole_graph
            checks.check_memory(needed, data.graph.num_nodes, self.device, has_batches)
        if self.transductive:
            self.fingerprint = data.fingerprint(data.train_labels)
        name, configure = type(self).__name__, type(self).configure_optimizers
        if self.optimization and configure is not NodeClassifier.configure_optimizers:
            raise GraphRegError(
                f"{name} overrides configure_optimizers, and so cannot take an "
                f"{' or an '.join(self.optimization)}; let it override default_optimizer instead."
            )
        if given := [each for each in self.unused_settings() if _is_given(self, each)]:
            problem = f"The backbone, {self.recipe.name}, makes no use of {' and '.join(given)}"
            if self.recipe.is_built:
                remedy = "set that in the model itself, or pass its class instead"
                raise GraphRegError(f"{problem}; {remedy}.")
            warnings.warn(f"{problem}.", stacklevel=1)
        own = {hook for hook in ("forward", "losses") if _is_users(getattr(type(self), hook))}
        if own == {"forward"} and not self.trains_through_forward:
            raise GraphRegError(
                f"{name} overrides forward, which its parent's losses never call; override losses "
                "too, or use backbone_inputs."
            )
        with torch.no_grad(), evaluating(self):
            checks.check_outputs(self.network(), batch, self.sizes["num_classes"], data.batch_size)
            inputs = self.backbone_inputs(batch.features, batch.graph)
        checks.check_edge_use(name, self.backbone, *inputs, self.needs_edges)


class HookedNetwork(Backbone):
    """The network of a method that overrides `backbone_inputs` or `forward`: the method itself."""

    def __init__(self, method: NodeClassifier) -> None:
        super().__init__()
        self.method = method

    def forward(self, features: Features, graph: Graph) -> Tensor:
        method = self.method
        if method.fingerprint is not None:
            method.remember(checks.check_own_graph, method, method.fingerprint, features, graph)
        return method(features, graph)

    def embed(self, features: Features, graph: Graph) -> Tensor:
        return self.method.embed(features, graph)

    @property
    def reach(self) -> int:
        return self.method.wrapped_backbone().reach


def use_optimization(method: Method, named: dict[str, Any]) -> None:
    """Give it an `optimizer` and an `lr_scheduler`, each as a `class_path` with `init_args`."""
    if named and not isinstance(method, NodeClassifier):
        given = " and ".join(named)
        raise GraphRegError(f"{type(method).__name__} has no weights to optimize; remove {given}.")
    method.optimization = named
    if "optimizer" not in named:
        return
    for name in ("lr", "weight_decay"):
        value, own = named["optimizer"]["init_args"].get(name, 0.0), method.hparams[name]
        if value != own and _is_given(method, name):
            message = f"The optimizer's {name}, {value}, replaces the model's, {own}."
            warnings.warn(message, stacklevel=1)
        method.hparams[name] = value
        setattr(method, name, value)


def _is_given(method: Method, setting: str) -> bool:
    """Whether a setting differs from the default that the method's class has for it."""
    signatures = (inspect.signature(cls.__init__).parameters for cls in type(method).__mro__)  # type: ignore[misc]
    default = next(each[setting].default for each in signatures if setting in each)
    return (method.hparams[setting] or None) != (default or None)


def _is_users(function: Any) -> bool:
    return not function.__module__.startswith("graph_reg.")


def _built(named: dict[str, Any], section: str, base: type, first_argument: Any) -> Any:
    kind: type = find_class(named[section]["class_path"], base, {})
    try:
        return kind(first_argument, **named[section]["init_args"])
    except (TypeError, ValueError) as error:
        raise GraphRegError(f"Cannot use the {section}: {error}.") from error
