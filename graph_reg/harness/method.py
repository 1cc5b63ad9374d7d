"""What every method is to the Trainer, whether or not it has weights."""

import inspect
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from graph_reg.backbones import Backbone
from graph_reg.backbones.base import evaluating
from graph_reg.backbones.predictor import EdgeMasks, Predictor, by_class_id, network_outputs
from graph_reg.callbacks.defaults import default_callbacks
from graph_reg.callbacks.lookup import data_of
from graph_reg.core.errors import GraphRegError
from graph_reg.core.settings import plain_settings
from graph_reg.data import NodeDataModule
from graph_reg.graph import Batch, EvaluationBatch, Features, Labels
from graph_reg.graph.scaling import Scaler
from graph_reg.graph.watched import WatchedGraph
from graph_reg.harness import checkpointing, preparation, stock
from graph_reg.harness.classes import ClassWeight
from graph_reg.harness.memo import Memo
from graph_reg.harness.ranks import shared_among_ranks
from graph_reg.metrics.calibration import TemperatureScaling
from graph_reg.metrics.scores import class_scores, scores


class Method(LightningModule):
    """Scores, calibrates, stores and serves whatever a subclass's `network` predicts.

    Example:
        >>> model = NASA()
        >>> predictor = train(model, data, max_epochs=30)
        >>> model(graph.x, graph.edge_index).shape
        torch.Size([1797, 10])
    """

    monitor = "val/loss"
    """The validation score that chooses the best epoch."""
    class_weight: ClassWeight = None
    needs_whole_graph = False
    """Whether mini-batches are refused."""
    cross_validates = False
    """Whether it trains on the validation labels too, and estimates its score in its own way."""

    def __init__(self) -> None:
        super().__init__()
        self.save_hyperparameters(ignore="backbone", logger=False)
        self.seed = int(torch.randint(2**31, ()))
        self.sizes: dict[str, int] = {}
        self.data_state: dict[str, Any] = {}
        self.optimization: dict[str, Any] = {}
        self.calibration = TemperatureScaling()
        self.recorded: defaultdict[str, list[Tensor]] = defaultdict(list)
        self.scores_each_class = False
        """Whether something monitors one of the `class_scores`, so that every epoch needs them."""
        self.remember = Memo()
        self.narrowed = Memo()
        self.edge_masks = EdgeMasks()

    def network(self, batch: Batch | None = None) -> Backbone:
        """What maps scaled features and a graph to logits. It shares this module's weights."""
        raise NotImplementedError

    def build_layers(self, num_features: int, num_classes: int) -> None:
        """Create the layers, once the sizes of the data are known."""

    def adapt_to(self, data: NodeDataModule) -> None:
        """Get ready for this data, or refuse it. It may be called several times in any stage."""
        self.build(data.num_features, data.num_classes)

    def try_out(self, batch: Batch) -> None:
        """Refuse, before the first step, what would go wrong in training on such a batch."""

    @property
    def regularized_from(self) -> int:
        """The first epoch that is not plain supervised training."""
        return 0

    def edge_gradients(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        """The logits, and the training loss's gradient in the graph's entries, if it has one."""
        graph = WatchedGraph(batch.graph)
        logits = self.network(batch)(batch.features, graph)
        loss = batch.train.cross_entropy(logits)
        return logits.detach(), torch.autograd.grad(loss, graph.weights, allow_unused=True)[0]

    def augmented_embeddings(self, batch: Batch) -> tuple[str, Tensor] | None:
        """For pictures: a name for the method's artificial nodes, and a sample's embeddings."""
        return None

    def step_bytes(self, data: NodeDataModule) -> float:
        """Roughly the memory that a step on the whole graph needs."""
        return 0.0

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that are in effect, as a result records them."""
        return plain_settings(self.hparams)

    def findings(self) -> dict[str, Any]:
        """What the method itself adds to the run's result."""
        return {}

    def is_given(self, setting: str) -> bool:
        """Whether a setting differs from the default that this class has for it."""
        signatures = (inspect.signature(cls.__init__).parameters for cls in type(self).__mro__)  # type: ignore[misc]
        default = next(each[setting].default for each in signatures if setting in each)
        return (self.hparams[setting] or None) != (default or None)

    def build(self, num_features: int, num_classes: int) -> None:
        """Create the layers from the module's own seed, if they do not exist yet."""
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

    @property
    def predictor(self) -> Predictor:
        """The scaler, the network and the temperature as one plain module, on these weights."""
        if not self.sizes:
            raise GraphRegError("The model is untrained; fit it first, or load a checkpoint.")
        predictor = Predictor(
            self.network(),
            self.sizes["num_features"],
            self._class_ids,
            Scaler(**self.data_state.get("scaler", {})),
            self.calibration.values["temperature"],
            self.edge_masks,
            self.device,
        )
        predictor.training = self.training
        return predictor

    @property
    def _class_ids(self) -> Sequence[int]:
        return self.data_state.get("class_ids", range(self.sizes["num_classes"]))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """`model(x, edge_index)` is the predictor's call; `self(features, graph)` is `forward`."""
        # Here and not in `forward`, so that it holds for a subclass that overrides that.
        if "features" in kwargs or (args and isinstance(args[0], Features | Batch)):
            return super().__call__(*args, **kwargs)
        return self.predictor(*args, **kwargs)

    def __setattr__(self, name: str, value: Any) -> None:
        # Lightning sets such an attribute a hundred times an epoch, and torch's checks are slow.
        if name in self.__dict__ and (value is None or type(value) in (str, bool)):
            object.__setattr__(self, name, value)
        else:
            super().__setattr__(name, value)

    def record(self, values: Mapping[str, Tensor | float]) -> None:
        """Log each value's mean over the epoch, like `log_dict` at a fraction of its cost."""
        if self.trainer.state.fn != "fit":
            self.log_dict(values, batch_size=1, sync_dist=True)
        elif not self.trainer.sanity_checking:
            tensors = {name: torch.as_tensor(value).detach() for name, value in values.items()}
            self.trainer.callback_metrics.update(tensors)
            for name, tensor in tensors.items():
                self.recorded[name].append(tensor)

    def evaluate(
        self, batch: EvaluationBatch, nodes: Tensor | None = None, embed: bool = False
    ) -> Tensor:
        """The uncalibrated logits, or the embeddings, of some nodes or of all."""
        network = self.network(batch)
        if batch.chunk_size is None:
            return network_outputs(network, batch, nodes, embed)
        nodes = torch.arange(batch.graph.num_nodes) if nodes is None else nodes
        return shared_among_ranks(
            lambda part: network_outputs(network, batch, part, embed), nodes, self.trainer.strategy
        )

    def read_labels(self, data: NodeDataModule) -> Labels:
        """The labels that it trains on."""
        return data.seen_labels if self.cross_validates else data.train_labels

    def held_out(self, data: NodeDataModule) -> tuple[Labels, Tensor] | None:
        """If it `cross_validates`: the labels, and their logits from models that lacked them."""
        return None

    def calibrated_logits(self, batch: Batch) -> Tensor:
        """Every node's, on a batch on the host, which may be an altered one."""
        with torch.no_grad(), evaluating(self):
            batch = batch.to(self.device)
            logits = self.network(batch)(batch.features, batch.graph)
        return logits.cpu() / self.calibration.values["temperature"]

    def _labelled_part(self, batch: EvaluationBatch) -> tuple[EvaluationBatch, Tensor]:
        """As little of the batch as decides its labelled nodes' logits, and their rows in that."""
        nodes = torch.cat([batch.train.nodes, batch.held_out.nodes])
        if batch.chunk_size is not None:
            return batch, nodes
        features, graph, rows = self.network(batch).narrowed(batch.features, batch.graph, nodes)
        if graph is not batch.graph:
            batch = replace(batch, features=features, graph=graph)
        return batch, rows

    def validation_scores(
        self, batch: EvaluationBatch, each_class: bool = False
    ) -> tuple[dict[str, Tensor], TemperatureScaling]:
        """The training and validation scores of the present weights, and their calibration."""
        train, val = batch.train, batch.held_out
        logits = self.evaluate(*self.narrowed(self._labelled_part, batch))
        train_logits, val_logits = logits.split([len(train), len(val)])
        values = scores("train", train_logits, train.classes, train.class_weights)
        values |= scores("val", val_logits, val.classes, val.class_weights)
        if each_class:
            names = data_of(self.trainer).class_names
            values |= class_scores("val", val_logits, val.classes, names)
        return values, TemperatureScaling(val_logits, val.classes)

    def validation_step(self, batch: EvaluationBatch, batch_idx: int) -> dict[str, Tensor]:
        is_fitting = self.trainer.state.fn == "fit"
        values, calibration = self.validation_scores(
            batch, self.scores_each_class or not is_fitting
        )
        self.record(values)
        if is_fitting:
            self.calibration = calibration
        return values

    def test_step(self, batch: EvaluationBatch, batch_idx: int) -> Tensor:
        """The test nodes' logits."""
        logits, classes = self.evaluate(batch, batch.held_out.nodes), batch.held_out.classes
        self.record(scores("test", logits, classes))
        self.record(self.calibration.errors("test", logits, classes))
        self.record(class_scores("test", logits, classes, data_of(self.trainer).class_names))
        return logits

    def predict_step(self, batch: EvaluationBatch, batch_idx: int) -> Tensor:
        """Every node's class probabilities, calibrated on the validation nodes."""
        logits = self.evaluate(batch) / self.calibration.values["temperature"]
        return by_class_id(logits, self._class_ids).softmax(dim=1)

    @property
    def trainer(self) -> Trainer:
        return super().trainer

    @trainer.setter
    def trainer(self, trainer: Trainer | None) -> None:
        LightningModule.trainer.fset(self, trainer)  # type: ignore[attr-defined]
        if trainer is not None:
            stock.replace_stock_parts(trainer)

    def configure_callbacks(self) -> list[Callback]:
        preparation.before_callbacks(self)
        return default_callbacks(self.trainer)

    def setup(self, stage: str) -> None:
        preparation.prepare(self, stage)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpointing.save_state(self, checkpoint)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpointing.load_state(self, checkpoint)

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, *args: Any, **kwargs: Any) -> Self:
        """Lightning's loader, but weights-only for URLs too."""
        kwargs.setdefault("weights_only", True)
        with warnings.catch_warnings():  # Not every method has weights.
            warnings.filterwarnings("ignore", "The state dict in .* contains no parameters")
            return super().load_from_checkpoint(checkpoint_path, *args, **kwargs)
