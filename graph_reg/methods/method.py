"""What every method is to the Trainer, whether or not it has weights."""

import os
import warnings
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.trainer.states import RunningStage, TrainerFn
from lightning.pytorch.utilities.model_helpers import is_overridden
from torch import Tensor
from torch.nn.parameter import is_lazy

from graph_reg.backbones import Backbone
from graph_reg.backbones.base import evaluating, network_outputs
from graph_reg.backbones.predictor import EdgeMasks, Predictor, by_class_id
from graph_reg.callbacks import slurm
from graph_reg.callbacks.checkpoints import SafeCheckpointIO
from graph_reg.callbacks.defaults import default_callbacks, replace_stock_parts
from graph_reg.callbacks.protocol import data_of
from graph_reg.core.checkpoint import FORMAT_VERSION, KEY, check_intact, header
from graph_reg.core.errors import GraphRegError
from graph_reg.core.import_paths import public_path
from graph_reg.core.settings import SearchSpace, plain_settings
from graph_reg.core.terminal import printable
from graph_reg.data import NodeDataModule
from graph_reg.data.class_settings import ClassShares, ClassWeight, class_shares
from graph_reg.graph import Batch, EvaluationBatch, Features, Labels
from graph_reg.graph.fingerprint import Fingerprint
from graph_reg.graph.scaling import Scaler
from graph_reg.insight.fitted import FittedModel, open_nodes
from graph_reg.methods import checks
from graph_reg.methods.memo import Memo
from graph_reg.metrics.calibration import Population, TemperatureScaling
from graph_reg.targets import Classes, stored_target

# The Trainer's settings that change a run's result, and so carry over when it is resumed.
_TRAINER_SETTINGS = (
    "max_epochs",
    "max_steps",
    "check_val_every_n_epoch",
    "accumulate_grad_batches",
    "gradient_clip_val",
)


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
    assumed_shares: ClassShares = None
    """The setting `class_shares`."""
    search_space: SearchSpace = {}
    """What `tune` searches: for each of the class's settings, a list of choices or a range."""
    supported_tasks: tuple[str, ...] = ("classes",)
    """Of classes, tags and number."""
    needs_whole_graph = False
    """Whether mini-batches are refused."""
    transductive = False
    """Whether what it learns is bound to the nodes of its graph, so that it serves no other."""
    reads_labels = False
    """Whether labels are among its inputs, so that new ones count without a new fit."""
    cross_validates = False
    """Whether it trains on the validation labels too, and estimates its score in its own way."""
    regularized_from = 0
    """The first epoch that is not plain supervised training."""
    kept_from = 0
    """The first epoch that validation may choose."""
    results_release = "0.3.0"
    """The last release that changed what it computes. Results from before that are made anew."""
    _not_resumed: tuple[str, ...] = ()
    """A class's attributes that a resumed run makes anew, or gets in another way."""

    def __init__(self) -> None:
        super().__init__()
        self.save_hyperparameters(ignore="backbone", logger=False)
        self.seed = int(torch.randint(2**31, ()))
        seeded = os.environ.get("PL_GLOBAL_SEED")
        self.global_seed = None if seeded is None else int(seeded)
        """What `seed_everything` was last given before `seed` was drawn."""
        self.sizes: dict[str, int] = {}
        self.data_state: dict[str, Any] = {}
        self.optimization: dict[str, Any] = {}
        """Any `optimizer` and `lr_scheduler` that the settings name."""
        self.predicts: Any = Classes([])
        """The data's `Target`, which has the loss for its kind of label."""
        self.calibration = TemperatureScaling()
        self.recorded: dict[str, list[Tensor]] = defaultdict(list)
        """What `record` has been given in this epoch."""
        self.findings: dict[str, Any] = {}
        """What the method itself adds to the run's result."""
        self.fingerprint: Fingerprint | None = None
        """How it knows its graph again, if what it has learned is bound to that graph's nodes."""
        self.remember = Memo()
        self.edge_masks = EdgeMasks()
        self._scores_each_class = False
        self._base_attributes = {*vars(self), "_base_attributes"}

    # What a subclass defines.

    def network(self, labels: Labels | None = None) -> Backbone:
        """What maps scaled features and a graph to logits. It shares this module's weights.

        A method that has labels among its inputs reads these, or else those of its training.
        """
        raise NotImplementedError

    def build_layers(self, num_features: int, num_classes: int) -> None:
        """Create the layers, once the sizes of the data are known."""

    def adapt_to(self, data: NodeDataModule) -> None:
        """Get ready for this data, or refuse it. It may be called several times in any stage."""
        checks.check_task(self, data.task)
        self.build(data.num_features, data.num_classes)
        # Lightning prints the names of the scores.
        self.predicts = replace(data.target, names=list(map(printable, data.class_names)))

    def try_out(self, batch: Batch) -> None:
        """Refuse, before the first step, what would go wrong in training on such a batch."""

    def after_training(self, batch: Batch) -> None:
        """Called once after the last epoch, on the best weights, with all that training may see.

        What it changes in the parameters and buffers is validated, calibrated and stored.
        """

    @property
    def batch_device(self) -> torch.device:
        """Where it wants its batches."""
        return self.device

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that are in effect, as a result records them."""
        return plain_settings(self.hparams)

    # Predicting, which needs no Trainer.

    def build(self, num_features: int, num_classes: int) -> None:
        """Create the layers from the module's own seed, if they do not exist yet."""
        sizes = {"num_features": num_features, "num_classes": num_classes}
        if self.sizes and self.sizes != sizes:
            raise GraphRegError(
                f"The model and the data disagree on their sizes ({self.sizes}, {sizes}); "
                "use the data that the model was trained on."
            )
        if self.sizes:
            return
        self.sizes = sizes
        if not self.predicts.names:
            self.predicts = Classes(list(map(str, range(num_classes))))
        try:
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(self.seed)
                self.build_layers(num_features, num_classes)
        except BaseException:
            self.sizes = {}
            raise

    def _unbuild(self) -> None:
        self.sizes = {}

    @property
    def predictor(self) -> Predictor:
        """The scaler, the network and the calibration as one plain module, on these weights."""
        if not self.sizes:
            raise GraphRegError("The model is untrained; fit it first, or load a checkpoint.")
        predictor = Predictor(
            self.network(),
            self.sizes["num_features"],
            self.data_state.get("class_ids", range(self.sizes["num_classes"])),
            Scaler(**self.data_state.get("scaler", {})),
            self.calibration.values["temperature"],
            self.edge_masks,
            self.device,
            self.calibration.values.get("class_offsets"),
            self.predicts.calibrated(self.calibration),
        )
        predictor.training = self.training
        return predictor

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """`model(x, edge_index)` is the predictor's call; `self(features, graph)` is `forward`."""
        # Here and not in `forward`, so that it holds for a subclass that overrides that.
        if "features" in kwargs or (args and isinstance(args[0], Features | Batch)):
            return super().__call__(*args, **kwargs)
        return self.predictor(*args, **kwargs)

    def evaluate(
        self, batch: EvaluationBatch, nodes: Tensor | None = None, embed: bool = False
    ) -> Tensor:
        """The uncalibrated logits, or the embeddings, of some nodes or of all."""
        network = self.network(batch.train)
        nodes_to_share = batch.graph.num_nodes if nodes is None else len(nodes)
        if self._trainer is None or not 1 < self.trainer.world_size <= nodes_to_share:
            return network_outputs(network, batch, nodes, embed)
        # Each node is computed by just one rank.
        nodes = torch.arange(batch.graph.num_nodes) if nodes is None else nodes
        share = slice(self.global_rank, None, self.trainer.world_size)
        own = network_outputs(network, batch, nodes[share], embed)
        outputs = own.new_zeros(len(nodes), own.shape[1])
        outputs[share] = own
        return self.trainer.strategy.reduce(outputs, reduce_op="sum")

    def fitted_on(self, data: NodeDataModule) -> FittedModel:
        """The model beside data that is loaded and presented as in training."""
        with evaluating(self):
            return FittedModel.of(self, data)

    # Scoring.

    def record(self, values: Mapping[str, Tensor | float]) -> None:
        """Log each value's mean over the epoch, like `log_dict` at a fraction of its cost."""
        trainer = self.trainer
        if trainer.state.fn is not TrainerFn.FITTING:
            self.log_dict(values, batch_size=1, sync_dist=True)
        elif trainer.state.stage is not RunningStage.SANITY_CHECKING:
            tensors = {name: _detached(value) for name, value in values.items()}
            trainer.callback_metrics.update(tensors)
            for name, tensor in tensors.items():
                self.recorded[name].append(tensor)

    def validation_scores(
        self, batch: EvaluationBatch, each_class: bool = False
    ) -> tuple[dict[str, Tensor], TemperatureScaling]:
        """The training and validation scores of the present weights, and their calibration.

        They are those before `class_shares`, which describes other nodes than these.
        """
        train, val, population = batch.train, batch.held_out, None
        if self.assumed_shares is None:
            logits = self.evaluate(*self.remember(_labelled_part, self.network(train), batch))
        else:
            everyone, labelled = self.evaluate(batch), torch.cat([train.nodes, val.nodes])
            logits, population = everyone[labelled], self._population(everyone, labelled, batch)
        train_logits, val_logits = logits.split_with_sizes([len(train), len(val)])
        values = self.predicts.cheap_scores("train", train_logits, train)
        values |= self.predicts.cheap_scores("val", val_logits, val)
        if each_class:
            values |= self.predicts.further_scores("val", val_logits, val)
        return values, self.predicts.calibration(val_logits, val, population)

    def _population(self, logits: Tensor, labelled: Tensor, batch: Batch) -> Population:
        """What `class_shares` describes, given the logits of all the batch's nodes."""
        data = data_of(self.trainer)
        wanted = torch.tensor(data.needs_prediction)
        wanted = wanted if batch.nodes is None else wanted[batch.nodes.cpu()]
        shares = class_shares(self.assumed_shares, data.class_names)
        return Population(logits[open_nodes(wanted, labelled.cpu()).to(logits.device)], shares)

    def validation_step(self, batch: EvaluationBatch, batch_idx: int) -> dict[str, Tensor]:
        is_fitting = self.trainer.state.fn is TrainerFn.FITTING
        each_class = self._scores_each_class or not is_fitting
        values, calibration = self.validation_scores(batch, each_class)
        self.record(values)
        if is_fitting:
            self.calibration = calibration
        return values

    def on_validation_model_zero_grad(self) -> None:
        """Lightning would free the gradients to make room. They are small, and that takes time."""

    def test_step(self, batch: EvaluationBatch, batch_idx: int) -> Tensor:
        """The test nodes' logits, uncalibrated."""
        logits = self.evaluate(batch, batch.held_out.nodes)
        self.record(self.predicts.test_scores(logits, batch.held_out, self.calibration))
        return logits

    def predict_step(self, batch: EvaluationBatch, batch_idx: int) -> Tensor:
        """Every node's probabilities, or its number and interval, calibrated on held-out labels."""
        logits, data = self.calibration(self.evaluate(batch)), data_of(self.trainer)
        data.target = data.target.calibrated(self.calibration)  # For `prediction_table`.
        return data.target.predicted(by_class_id(logits, data.class_ids))

    # Getting ready for a stage.

    @LightningModule.trainer.setter  # type: ignore[attr-defined]
    def trainer(self, trainer: Trainer | None) -> None:
        LightningModule.trainer.fset(self, trainer)  # type: ignore[attr-defined]
        if trainer is not None:  # No hook comes early enough for this.
            replace_stock_parts(trainer)

    def configure_callbacks(self) -> list[Callback]:
        trainer = self.trainer
        checks.check_trainer(trainer)
        data = data_of(trainer)
        checks.check_protocol(self, data.batch_size, data.inductive)
        # Weight averaging copies the weights in its `setup`, which comes before the module's.
        if trainer.state.fn == "fit" and not is_overridden("prepare_data", data):
            data.setup("fit")
            self.adapt_to(data)
            lazy = next(filter(is_lazy, self.parameters()), None)
            if lazy is not None:
                batch = next(iter(data.train_dataloader())).to(lazy.device)
                with torch.no_grad(), evaluating(self):
                    self(batch.features, batch.graph)
        return default_callbacks(trainer)

    def setup(self, stage: str) -> None:
        trainer, data = self.trainer, data_of(self.trainer)
        checks.check_callbacks(type(self).__name__, trainer)
        self.remember.clear()
        if stage != "fit" and self.data_state:
            data.restore(self.data_state, stage)
        # Otherwise a checkpoint, which is yet to be loaded, may decide the features and classes.
        if data.is_loaded and (stage == "fit" or self.sizes):
            self.adapt_to(data)
        if stage == "fit" or (stage == "validate" and data.is_loaded):
            data.weigh_classes(self.class_weight)
        if stage == "fit":
            self.seed = trainer.strategy.broadcast(self.seed)
            self.data_state = data.fitted_state()
            checks.check_monitor(self.monitor, data)
            checks.check_shares(self.assumed_shares, trainer, self.cross_validates)
            self._scores_each_class = checks.watches_a_class_score(trainer, self.optimization)

    def on_validation_start(self) -> None:
        """An untrained module that no checkpoint has given its layers takes them from the data."""
        if not self.sizes:
            with torch.inference_mode(False):
                self.adapt_to(data_of(self.trainer))
                self.to(self.device)

    on_test_start = on_predict_start = on_validation_start

    # Checkpoints.

    def own_attributes(self) -> dict[str, Any]:
        """Those that subclasses have set, other than layers, parameters and buffers."""
        listed = (vars(cls).get("_not_resumed", ()) for cls in type(self).__mro__)
        left_out = self._base_attributes.union(*listed)
        return {name: value for name, value in vars(self).items() if name not in left_out}

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any) -> None:
        self._resize_buffers(state_dict, prefix)
        super()._load_from_state_dict(state_dict, prefix, *args)

    def _resize_buffers(self, saved: Mapping[str, Tensor], prefix: str = "") -> None:
        """A method's own buffer may have a row for each node, which `build_layers` cannot know."""
        for name, buffer in list(self.named_buffers(recurse=False)):
            shape = saved.get(prefix + name, buffer).shape
            if shape != buffer.shape:
                setattr(self, name, buffer.new_empty(shape))

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        trainer, data = self.trainer, data_of(self.trainer)
        algorithm = trainer.gradient_clip_algorithm
        checkpoint["hyper_parameters"] = plain_settings(self.hparams)
        checkpoint["datamodule_hyper_parameters"] = data.settings
        checkpoint["fingerprint"] = self.fingerprint and self.fingerprint.state()
        checkpoint[KEY] = {
            "format_version": FORMAT_VERSION,
            "model_class": public_path(type(self)),
            "data_class": public_path(type(data)),
            # These follow the data or the run's length, so a new fit works them out anew.
            "left_open": [name for name, value in self.hparams_initial.items() if value is None],
            "trainer": {name: getattr(trainer, name) for name in _TRAINER_SETTINGS}
            | {"gradient_clip_algorithm": algorithm.value if algorithm else None},
            "optimization": plain_settings(self.optimization),
            "sizes": self.sizes,
            "data_state": self.data_state,
            "calibration": self.calibration.values,
            "seed": self.seed,
            "seed_everything": self.global_seed,
            "slurm_run": slurm.run_identity(self),
        }

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        saved, trainer = header(checkpoint), self._trainer
        if trainer is not None:
            is_checked = isinstance(trainer.strategy.checkpoint_io, SafeCheckpointIO)
            if trainer.ckpt_path and not is_checked:
                check_intact(trainer.ckpt_path)
            slurm.check_requeue(trainer, saved)
            if trainer.state.fn == "fit" and "optimizer_states" not in checkpoint:
                raise GraphRegError("This checkpoint holds only weights; resume from last.ckpt.")
            data_of(trainer).restore(saved["data_state"], trainer.state.fn or "predict")
        if self.assumed_shares is not None or (trainer and trainer.state.fn == "fit"):
            checks.check_same_shares(checkpoint["hyper_parameters"], self.hparams)
        self.seed, self.global_seed = saved["seed"], saved["seed_everything"]
        self.data_state = saved["data_state"]
        self.calibration = TemperatureScaling.from_values(saved["calibration"])
        known_by = checkpoint.get("fingerprint")
        self.fingerprint = Fingerprint.from_state(known_by) if known_by else None
        if "target" in self.data_state:
            self.predicts = stored_target(self.data_state["target"])
        if trainer is not None and trainer.state.fn == "fit" and self.sizes != saved["sizes"]:
            self._unbuild()  # Its release may have drawn other features from the same tables.
        self.build(**saved["sizes"])
        if trainer is not None:
            self.adapt_to(data_of(trainer))
        self._resize_buffers(checkpoint["state_dict"])
        if self.strict_loading:
            checks.check_weights(checkpoint["state_dict"], self.state_dict())

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, *args: Any, **kwargs: Any) -> Self:
        """Lightning's loader, but weights-only for URLs too, and not for a damaged file."""
        if isinstance(checkpoint_path, str | os.PathLike):
            check_intact(os.fspath(checkpoint_path))
        kwargs.setdefault("weights_only", True)
        with warnings.catch_warnings():  # Not every method has weights.
            warnings.filterwarnings("ignore", "The state dict in .* contains no parameters")
            return super().load_from_checkpoint(checkpoint_path, *args, **kwargs)


def _labelled_part(network: Backbone, batch: EvaluationBatch) -> tuple[EvaluationBatch, Tensor]:
    """As little of the batch as decides its labelled nodes' logits, and their rows in that."""
    features, graph = batch.features, batch.graph
    nodes = torch.cat([batch.train.nodes, batch.held_out.nodes])
    if batch.chunk_size is None:
        features, graph, nodes = network.narrowed(features, graph, nodes)
    return replace(batch, features=features, graph=graph), nodes


def _detached(value: Tensor | float) -> Tensor:
    if not isinstance(value, Tensor):
        return torch.as_tensor(value)
    return value.detach() if value.requires_grad else value
