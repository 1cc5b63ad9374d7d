"""The base of every method."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from typing import Any, Literal, Self, TypeVar, get_args

import torch
from lightning import Callback, LightningModule
from lightning.pytorch.plugins.io import TorchCheckpointIO
from torch import Tensor, nn

from graph_reg import checkpoint as checkpoint_format
from graph_reg.backbones import Backbone, PyGBackbone, build_backbone
from graph_reg.backbones.pieces import through_subgraphs
from graph_reg.calibration import TemperatureScaling
from graph_reg.callbacks.defaults import default_callbacks
from graph_reg.data import NodeDataModule
from graph_reg.errors import GraphRegError, check_choice, check_range
from graph_reg.graph import Batch, EvaluationBatch, Features, Graph
from graph_reg.methods import memory, trainer_checks
from graph_reg.methods.evaluation import scores, shared_among_ranks
from graph_reg.naming import import_path

Monitor = Literal["val/loss", "val/acc", "val/balanced_acc", "val/macro_f1"]
T = TypeVar("T")
# Training and evaluation may each hold their own copy of the graph.
_REMEMBERED_RESULTS = 4


class NodeClassifier(LightningModule):
    """Everything that makes a comparison fair: backbone, optimizer, evaluation and checkpoints.

    A method is a subclass that defines `losses`.

    Args:
        hidden_channels: The width of the hidden layers.
        num_layers: The number of layers.
        dropout: The rate of dropout on the features and on hidden layers.
        lr: Adam's learning rate.
        weight_decay: Adam's L2 penalty, on all parameters but the `undecayed_parameters`.
        backbone: GCN, MLP, GAT, GraphSAGE, APPNP, MixHop, another of PyG's models, or the import
            path of a model class. From Python, also a class or a built model.
        backbone_args: Further arguments of the backbone's class, such as `{heads: 4}`.
        monitor: The validation score that chooses the best epoch.
    """

    backbone: Backbone
    memory_factor = 1.0
    """The peak memory of a step, relative to a supervised one."""
    needs_whole_graph = False
    """Whether mini-batches are refused."""
    needs_edges = False
    """Whether a backbone that passes no messages along weighted edges is refused."""

    def __init__(
        self,
        hidden_channels: int = 32,
        num_layers: int = 2,
        dropout: float = 0.5,
        lr: float = 0.01,
        weight_decay: float = 2e-3,
        backbone: str | type | nn.Module = "GCN",
        backbone_args: dict[str, Any] | None = None,
        monitor: Monitor = "val/loss",
    ) -> None:
        super().__init__()
        self.save_hyperparameters(ignore="backbone", logger=False)
        self.lr = check_range("lr", lr, 0, ends="()")
        self.weight_decay = check_range("weight_decay", weight_decay, 0)
        self.monitor = check_choice("monitor", monitor, get_args(Monitor))
        self._layer_settings = {
            "hidden_channels": check_range("hidden_channels", hidden_channels, 1, 2**14),
            "num_layers": check_range("num_layers", num_layers, 1, 256),
            "dropout": float(check_range("dropout", dropout, 0, 1, ends="[)")),
        }
        self._backbone_args = backbone_args or {}
        if isinstance(backbone, nn.Module):
            self.backbone = backbone if isinstance(backbone, Backbone) else PyGBackbone(backbone)
        else:
            self._backbone_source = backbone
            self.hparams["backbone"] = (
                backbone if isinstance(backbone, str) else import_path(backbone)
            )
        self.seed = int(torch.randint(2**31, ()))
        self.sizes: dict[str, int] = {}
        self.data_state: dict[str, Any] = {}
        self.calibration = TemperatureScaling()
        self.recorded: defaultdict[str, list[Tensor]] = defaultdict(list)
        self._remembered: dict[Hashable, Any] = {}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """A step's loss terms by name, already weighted. Their sum is minimised."""
        raise GraphRegError(
            f"{type(self).__name__} defines no losses(batch); define it, or use Supervised."
        )

    def backbone_inputs(self, features: Features, graph: Graph) -> tuple[Features, Graph]:
        """What the backbone gets in their place, in evaluation too."""
        return features, graph

    def forward(self, features: Features, graph: Graph) -> Tensor:
        """The logits of every node."""
        return self.backbone(*self.backbone_inputs(features, graph))

    def backbone_embeddings(self, features: Features, graph: Graph) -> Tensor:
        """The backbone's representation of every node."""
        return self.backbone.embed(*self.backbone_inputs(features, graph))

    @property
    def forward_reach(self) -> int:
        """How many hops away a node can still affect another's logits."""
        return self.backbone.reach

    def remember(self, compute: Callable[..., T], *inputs: Hashable) -> T:
        """`compute(*inputs)` without gradients, done once in a fit or test for these inputs."""
        key = (compute, *inputs)
        if key not in self._remembered:
            with torch.no_grad():
                self._remembered[key] = compute(*inputs)
            self._remembered = dict(list(self._remembered.items())[-_REMEMBERED_RESULTS:])
        return self._remembered[key]

    def edge_gradients(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        """The logits, and the training loss's gradient in the graph's entries, if it has one."""
        weights = batch.graph.adjacency.values.clone().requires_grad_()
        logits = self(batch.features, batch.graph.with_weights(weights))
        loss = batch.train.cross_entropy(logits)
        return logits.detach(), torch.autograd.grad(loss, weights, allow_unused=True)[0]

    def augmented_embeddings(self, batch: Batch) -> tuple[str, Tensor] | None:
        """For pictures: a name for the method's artificial nodes, and a sample's embeddings."""
        return None

    def record(self, values: Mapping[str, Tensor | float]) -> None:
        """Log each value's mean over the epoch, like `log_dict` at a fraction of its cost."""
        if self.trainer.state.fn != "fit":
            self.log_dict(values, batch_size=1, sync_dist=True)
            return
        if self.trainer.sanity_checking:
            return
        tensors = {name: torch.as_tensor(value).detach() for name, value in values.items()}
        self.trainer.callback_metrics.update(tensors)
        for name, tensor in tensors.items():
            self.recorded[name].append(tensor)

    def record_losses(self, terms: Mapping[str, Tensor]) -> None:
        """Record loss terms and their sum."""
        detached = {f"loss/{name}": term.detach() for name, term in terms.items()}
        self.record({**detached, "loss/total": sum(detached.values())})

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor | None:
        terms = self.losses(batch)
        self.record_losses(terms)
        return torch.stack(list(terms.values())).sum()

    def evaluate(
        self, batch: EvaluationBatch, nodes: Tensor | None = None, embed: bool = False
    ) -> Tensor:
        """The exact logits, or embeddings, of some nodes or of all. Ranks share the work."""
        model = self.backbone_embeddings if embed else self
        if batch.piece_size is None:
            outputs = model(batch.features, batch.graph)
            return outputs if nodes is None else outputs.index_select(0, nodes)
        whole, size = (batch.features, batch.graph), batch.piece_size
        hooks = ["backbone_inputs"] if embed else ["backbone_inputs", "forward"]
        is_backbone = all(getattr(type(self), h) is getattr(NodeClassifier, h) for h in hooks)

        def compute(part: Tensor) -> Tensor:
            if is_backbone:
                outputs = self.backbone.in_pieces(*whole, part, size, embed)
            else:
                outputs = through_subgraphs(
                    model, self.forward_reach, *whole, part, size, self.device
                )
            return outputs.to(self.device)

        nodes = torch.arange(batch.graph.num_nodes) if nodes is None else nodes.cpu()
        return shared_among_ranks(compute, nodes, self.trainer.strategy)

    def validation_step(self, batch: EvaluationBatch, batch_idx: int) -> dict[str, Tensor]:
        train, val = batch.train, batch.held_out
        logits = self.evaluate(batch, torch.cat([train.nodes, val.nodes]))
        train_logits, val_logits = logits.split([len(train), len(val)])
        values = scores("train", train_logits, train.classes)
        values |= scores("val", val_logits, val.classes)
        self.record(values)
        if self.trainer.state.fn == "fit":
            self.calibration = TemperatureScaling(val_logits, val.classes)
        return values

    def test_step(self, batch: EvaluationBatch, batch_idx: int) -> Tensor:
        """The test nodes' logits."""
        logits, classes = self.evaluate(batch, batch.held_out.nodes), batch.held_out.classes
        self.record(scores("test", logits, classes))
        self.record(self.calibration.errors("test", logits, classes))
        return logits

    def predict_step(self, batch: EvaluationBatch, batch_idx: int) -> Tensor:
        """Every node's class probabilities, calibrated on the validation nodes."""
        return self.calibration.probabilities(self.evaluate(batch))

    def undecayed_parameters(self) -> list[nn.Parameter]:
        """Those that weight decay spares."""
        return self.backbone.undecayed_parameters()

    def parameter_groups(self) -> list[dict[str, Any]]:
        """The parameters with their weight decay, as an optimizer takes them."""
        spared = dict.fromkeys(self.undecayed_parameters())
        decayed = [parameter for parameter in self.parameters() if parameter not in spared]
        groups = [(decayed, self.weight_decay), (list(spared), 0.0)]
        return [{"params": members, "weight_decay": decay} for members, decay in groups if members]

    def configure_optimizers(self) -> Any:
        return torch.optim.Adam(self.parameter_groups(), self.lr, fused=True)

    def configure_callbacks(self) -> list[Callback]:
        return default_callbacks(self.trainer)

    def setup(self, stage: str) -> None:
        trainer = self.trainer
        data = trainer.datamodule  # type: ignore[attr-defined]
        trainer_checks.check(trainer, data)
        trainer_checks.check_batches(type(self), data.batch_size)
        self._remembered = {}
        if type(trainer.strategy.checkpoint_io) is TorchCheckpointIO:
            trainer.strategy.checkpoint_io = checkpoint_format.SafeCheckpointIO()
        trainer.log_every_n_steps = 1  # type: ignore[attr-defined]  # An epoch has few steps.
        if stage != "fit" and self.data_state:
            data.restore(self.data_state)
        # Tables wait for the checkpoint, whose encoders decide their features.
        if data.is_loaded:
            self.build(data.num_features, data.num_classes)
        if stage == "fit":
            self.seed = trainer.strategy.broadcast(self.seed)
            self.data_state = data.fitted_state()
            if self.needs_edges:
                trainer_checks.check_edges(type(self), self.backbone, data.num_features)
            if data.batch_size is None:
                device, nodes = trainer.strategy.root_device, data.graph.num_nodes
                memory.check_fits(self.step_bytes(data), nodes, device, not self.needs_whole_graph)

    def step_bytes(self, data: NodeDataModule) -> float:
        """Roughly the memory that a step on the whole graph needs."""
        layers = self._layer_settings
        units = int(layers["hidden_channels"] * (layers["num_layers"] - 1)) + data.num_classes
        return self.memory_factor * memory.step_bytes(
            data.features, data.graph, units, self.backbone
        )

    def build(self, num_features: int, num_classes: int) -> None:
        """Create the layers, if they do not exist yet."""
        sizes = {"num_features": num_features, "num_classes": num_classes}
        if self.sizes and self.sizes != sizes:
            raise GraphRegError(
                f"The model and the data disagree on their sizes ({self.sizes}, {sizes}); "
                "use the data that the model was trained on."
            )
        if not self.sizes:
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(self.seed)
                self.build_layers(num_features, num_classes)
        self.sizes = sizes

    def build_layers(self, num_features: int, num_classes: int) -> None:
        """Create the backbone. A method with layers of its own adds them here."""
        if not hasattr(self, "backbone"):
            self.backbone = self.new_backbone(num_features, num_classes)

    def new_backbone(self, in_channels: int, out_channels: int, **changes: Any) -> Backbone:
        """A backbone of the kind and with the layers that the settings name."""
        shared = {"in_channels": in_channels, "out_channels": out_channels, **self._layer_settings}
        return build_backbone(self._backbone_source, shared | changes, self._backbone_args)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        for key in ("hyper_parameters", "datamodule_hyper_parameters"):
            checkpoint[key] = checkpoint_format.plain_settings(checkpoint.get(key, {}))
        trainer = self.trainer
        checkpoint[checkpoint_format.KEY] = {
            "format_version": checkpoint_format.FORMAT_VERSION,
            "model_class": import_path(type(self)),
            "data_class": import_path(type(trainer.datamodule)),  # type: ignore[attr-defined]
            "trainer": checkpoint_format.trainer_settings(trainer),
            "sizes": self.sizes,
            "data_state": self.data_state,
            "calibration": self.calibration.values,
            "seed": self.seed,
            "seed_everything": int(os.environ.get("PL_GLOBAL_SEED", 0)),
        }

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        header = checkpoint_format.header(checkpoint)
        fitting = self._trainer is not None and self.trainer.state.fn == "fit"
        if fitting and "optimizer_states" not in checkpoint:
            raise GraphRegError("This checkpoint holds only weights; resume from last.ckpt.")
        self.seed = header["seed"]
        self.build(**header["sizes"])
        self.calibration = TemperatureScaling.from_values(header["calibration"])
        self.data_state = header["data_state"]
        if self._trainer is not None:
            self.trainer.datamodule.restore(self.data_state)  # type: ignore[attr-defined]
        if self.strict_loading:
            checkpoint_format.check_weights(checkpoint["state_dict"], self.state_dict())

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, *args: Any, **kwargs: Any) -> Self:
        """Lightning's loader, but weights-only for URLs too."""
        kwargs.setdefault("weights_only", True)
        return super().load_from_checkpoint(checkpoint_path, *args, **kwargs)
