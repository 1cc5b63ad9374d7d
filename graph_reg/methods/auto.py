"""Auto: cross-validates unlike models, and blends them. It is ours, not a paper's."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import torch
from lightning import Callback
from lightning.pytorch.callbacks import StochasticWeightAveraging, Timer, WeightAveraging
from lightning.pytorch.utilities.exceptions import SIGTERMException
from torch import Tensor
from tqdm.auto import tqdm

from graph_reg.backbones import Backbone
from graph_reg.callbacks import RunCheckpoints
from graph_reg.callbacks.lookup import callbacks_of, data_of
from graph_reg.callbacks.predictions import RunTables
from graph_reg.callbacks.warm_up import planned_epochs
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.core.settings import plain_settings
from graph_reg.data import NodeDataModule
from graph_reg.ensemble import MEMBERS, Member, Task, findings
from graph_reg.ensemble.blending import Blend
from graph_reg.ensemble.network import Ensemble, OnOwnGraph
from graph_reg.ensemble.validation import cross_validate, draw_folds, fit_blends, usable_members
from graph_reg.graph import Batch, EvaluationBatch, Labels
from graph_reg.harness.classes import ClassWeight, check_class_weight, class_weights
from graph_reg.harness.memory import free_bytes
from graph_reg.harness.method import Method
from graph_reg.methods.as_member import build_member

Members = list[str | type | dict[str, Any]] | None
_HOST = torch.device("cpu")


class Auto(Method):
    """Blends several models by their out-of-fold predictions, and fits them to all labels.

    It trains on the training and the validation labels, and estimates its own score.

    Args:
        members: The models to try. By default gcn, residual, trees, smoothed, neighbors, columns
            and propagation.
        extra_members: More of them: methods or members of your own, each by name, by import path
            or as `{NASA: {alpha: 1}}`. From Python, also classes and new modules.
        folds: The number of folds in the cross-validation.
        epochs: How long its networks train, unless the Trainer allows fewer epochs or steps.
        class_weight: A factor for each class's probability, as in `{fraud: 10}`. With `balanced`,
            all classes count alike, however rare.

    Example:
        >>> predictor = train(Auto(members=["gcn", "propagation"]), data, max_epochs=30)
    """

    needs_whole_graph = True
    cross_validates = True

    def __init__(
        self,
        members: Members = None,
        extra_members: Members = None,
        folds: int = 5,
        epochs: int = 100,
        class_weight: ClassWeight = None,
    ) -> None:
        super().__init__()
        self.members: list[Member] = []
        chosen = {
            "members": MEMBERS if members is None else members,
            "extra_members": extra_members,
        }
        for setting, given in chosen.items():
            built = list(map(build_member, [given] if isinstance(given, str) else given or ()))
            self.members += [member for member, _ in built]
            self.hparams[setting] = [name for _, name in built]
        if not self.members:
            raise GraphRegError(f"members is empty; name some of {', '.join(MEMBERS)}.")
        self.folds = check_range("folds", folds, 2, 100)
        self.epochs = check_range("epochs", epochs, 1)
        self.class_weight = check_class_weight(class_weight)
        self.automatic_optimization = False
        self.fitted: dict[str, Any] = {}
        self.out_of_fold = torch.empty(0)

    def configure_optimizers(self) -> Any:
        return []

    def configure_callbacks(self) -> list[Callback]:
        return [*super().configure_callbacks(), RunTables()]

    def try_out(self, batch: Batch) -> None:
        for callback in callbacks_of(self.trainer, Callback):
            watches = getattr(callback, "monitor", None) and type(callback) is not RunCheckpoints
            if watches or isinstance(callback, Timer | StochasticWeightAveraging | WeightAveraging):
                raise GraphRegError(
                    f"Auto follows a schedule of its own, on which {type(callback).__name__} "
                    "cannot act; remove it, or choose a method such as NASA."
                )
        if len(data_of(self.trainer).seen_labels) < 2:
            raise GraphRegError("Auto has only one label to learn from; give it more.")

    def on_train_start(self) -> None:
        data, epochs = data_of(self.trainer), int(min(self.epochs, planned_epochs(self.trainer)))
        task, labels = Task.of(data, epochs, self.device), data.seen_labels
        folds = draw_folds(labels.classes, self.folds, self.seed)
        usable, notes = usable_members(self.members, task, self.folds, free_bytes(_HOST))
        tried = [cross_validate(m, task, labels, folds, self.seed) for m in self._progress(usable)]
        weights = class_weights(self.class_weight, labels.classes, data.class_names)
        offsets = torch.zeros(data.num_classes) if weights is None else weights.log()
        blend, blind_blend, out_of_fold = fit_blends(tried, labels.classes, folds)
        self.out_of_fold = out_of_fold + offsets
        self.fitted = {
            "states": {self.members.index(each.member): each.state for each in tried},
            "blend": asdict(blend),
            "blind_blend": blind_blend and asdict(blind_blend),
            "offsets": offsets,
            "labels": {"nodes": labels.nodes, "classes": labels.classes},
            "graph": (data.graph.num_nodes, len(data.graph.pattern)),
            "findings": {
                "epochs": epochs,
                "notes": notes,
                **findings.of_members(tried, blend, labels, data.class_names),
                **findings.of_baselines(tried, task, labels, folds, data.class_names),
                **findings.of_blend(self.out_of_fold, data),
            },
        }

    def _progress(self, members: list[Member]) -> Iterator[Member]:
        is_shown = getattr(self.trainer.progress_bar_callback, "is_enabled", False)
        for member in (bar := tqdm(members, "Auto", unit="member", disable=not is_shown)):
            if self.trainer.received_sigterm:
                raise SIGTERMException
            bar.set_postfix_str(member.title)
            yield member

    def training_step(self, batch: Batch, batch_idx: int) -> None:
        self.trainer.should_stop = True

    def validation_step(self, batch: EvaluationBatch, batch_idx: int) -> Any:
        if self.trainer.state.fn != "fit":
            raise GraphRegError(
                "Auto has trained on the validation labels; its result.json holds a "
                "cross-validated estimate, and test scores labels that it never saw."
            )

    def held_out(self, data: NodeDataModule) -> tuple[Labels, Tensor]:
        return data.seen_labels, self.out_of_fold

    def findings(self) -> dict[str, Any]:
        return self.fitted.get("findings", {})

    def evaluate(
        self, batch: EvaluationBatch, nodes: Tensor | None = None, embed: bool = False
    ) -> Tensor:
        if embed:
            raise GraphRegError("A blend has no embeddings; train a method such as NASA for those.")
        logits = self.remember(self._logits, data_of(self.trainer)).to(self.device)
        return logits if nodes is None else logits[nodes]

    def _logits(self, data: NodeDataModule) -> Tensor:
        return self._ensemble(data.seen_labels, data.graph.num_nodes)(data.features, data.graph)

    def network(self, batch: Batch | None = None) -> Backbone:
        """With no batch, it can place its labels only on the graph that it was trained on."""
        if batch is not None:
            return self._ensemble(batch.train, batch.graph.num_nodes)
        return OnOwnGraph(self._ensemble, Labels(**self._stored("labels")), self._stored("graph"))

    def _ensemble(self, labels: Labels, num_nodes: int) -> Ensemble:
        """Where most of the labels are missing, as on another graph, their readers are left out."""
        fitted = [(self.members[number], state) for number, state in self._stored("states").items()]
        blend = self.fitted["blend"]
        share_of_graph = min(1, num_nodes / self.fitted["graph"][0])
        if len(labels) < share_of_graph * len(self.fitted["labels"]["nodes"]) / 2:
            fitted = [(member, state) for member, state in fitted if not member.reads_labels]
            blend = self.fitted["blind_blend"]
        if not fitted:
            raise GraphRegError(
                "All members predict from the training labels, and this data lacks those nodes; "
                "train again on it."
            )
        return Ensemble(fitted, Blend(**blend), labels, self.fitted["offsets"])

    def _stored(self, name: str) -> Any:
        if not self.fitted:
            raise GraphRegError("The model is untrained; fit it first, or load a checkpoint.")
        return self.fitted[name]

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["ensemble"] = self.fitted

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        saved = checkpoint["hyper_parameters"]
        for name in ("members", "extra_members", "folds", "epochs", "class_weight"):
            if plain_settings(self.hparams)[name] != saved[name]:
                raise GraphRegError(
                    f"The checkpoint's Auto has {name} {saved[name]}; keep that, or train anew."
                )
        self.fitted = checkpoint["ensemble"]
