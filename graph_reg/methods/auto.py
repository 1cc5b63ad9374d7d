"""Auto: cross-validates unlike models, and blends them. It is ours, not a paper's."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
from lightning import Callback
from lightning.pytorch.callbacks import StochasticWeightAveraging, Timer, WeightAveraging
from torch import Tensor
from tqdm.auto import tqdm

from graph_reg.callbacks import RunCheckpoints
from graph_reg.callbacks.protocol import callbacks_of, data_of
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.core.settings import plain_settings
from graph_reg.data import NodeDataModule
from graph_reg.data.class_settings import (
    ClassShares,
    ClassWeight,
    check_class_shares,
    check_class_weight,
    class_shares,
    class_weights,
)
from graph_reg.ensemble import (
    MEMBERS,
    Ensemble,
    Member,
    Task,
    draw_folds,
    fit_ensemble,
    members_for,
)
from graph_reg.graph import HOST, Batch, EvaluationBatch, Labels
from graph_reg.insight.fitted import FittedModel
from graph_reg.insight.scoring import cross_validated_scores
from graph_reg.methods.as_member import build_member
from graph_reg.methods.label_reader import LabelReader
from graph_reg.methods.training import planned_epochs
from graph_reg.tables.options import ALL_TASKS
from graph_reg.validation.comparison import Comparison
from graph_reg.validation.estimate import Assessment, assess
from graph_reg.validation.folds import design_folds
from graph_reg.validation.held_out import Design, HeldOut
from graph_reg.validation.shares import correction, look_picked_by_class

Members = list[str | type | dict[str, Any]] | None


class Auto(LabelReader):
    """Blends several models by their out-of-fold predictions, and fits them to all labels.

    It trains on the training and the validation labels, and estimates its own score.

    Args:
        members: The models to try. By default gcn, residual, trees, smoothed, neighbors, columns
            and propagation; for tags and numbers also corrected; for a ranking, not neighbors.
        extra_members: More of them: methods or members of your own, each by name, by import path
            or as `{NASA: {alpha: 1}}`. From Python, also classes and new modules.
        folds: The number of folds in the cross-validation.
        epochs: How long its networks train, unless the Trainer allows fewer epochs or steps.
        class_weight: A factor for each class's probability, as in `{fraud: 10}`. With `balanced`,
            all classes count alike, however rare.
        class_shares: The classes' shares of the unlabelled nodes, if the labels have other ones:
            `estimate`, or some of them, as in `{fraud: 0.05}`. Predictions are corrected for them.
            By default they are estimated if the labels look picked by class.
        adaptive: Whether the folds and the class shares follow how the labelled nodes differ from
            the others. If not, the folds are random, and only `class_shares` corrects anything.

    Example:
        >>> predictor = train(Auto(members=["gcn", "propagation"]), data, max_epochs=30)
    """

    cross_validates = True
    supported_tasks = ALL_TASKS
    results_release = "0.4.0"
    _not_resumed = ("ensemble", "_assessment")

    def __init__(
        self,
        members: Members = None,
        extra_members: Members = None,
        folds: int = 5,
        epochs: int = 100,
        class_weight: ClassWeight = None,
        class_shares: ClassShares = None,
        adaptive: bool = True,
    ) -> None:
        super().__init__()
        self.members: list[Member] = []
        chosen = {
            "members": members_for("classes") if members is None else members,
            "extra_members": extra_members,
        }
        for setting, given in chosen.items():
            built = list(map(build_member, [given] if isinstance(given, str) else given or ()))
            self.members += [member for member, _ in built]
            self.hparams[setting] = [name for _, name in built]
        if not self.members:
            raise GraphRegError(f"members is empty; name some of {', '.join(MEMBERS)}.")
        self._chooses_members = members is None
        self.folds = check_range("folds", folds, 2, 100)
        self.epochs = check_range("epochs", epochs, 1)
        self.class_weight = check_class_weight(class_weight)
        self.assumed_shares = check_class_shares(class_shares, class_weight)
        self.adaptive = adaptive
        self.ensemble: Ensemble | None = None
        self._assessment: Assessment | None = None

    def adapt_to(self, data: NodeDataModule) -> None:
        super().adapt_to(data)
        self._choose_members(data.task)
        if unable := [member.title for member in self.members if data.task not in member.tasks]:
            raise GraphRegError(
                f"The member {unable[0]} cannot take the task {data.task}; remove it."
            )

    def _choose_members(self, task: str) -> None:
        """By default, all that suit the task."""
        names = members_for(task)
        if self._chooses_members and names != self.hparams["members"]:
            self.members[: len(self.hparams["members"])] = [MEMBERS[name]() for name in names]
            self.hparams["members"] = names

    @property
    def batch_device(self) -> torch.device:
        return HOST  # Its networks take what they need to the device while they train.

    def learn(self, data: NodeDataModule) -> Labels:
        labels = data.target.to_learn(data.seen_labels, torch.tensor(data.needs_prediction))
        epochs = int(min(self.epochs, planned_epochs(self.trainer)))
        comparison, names = Comparison.of(data, labels), data.class_names
        if self.adaptive and data.task != "ranking":
            design = design_folds(labels, comparison, data.provenance, self.folds, self.seed)
        else:
            design = Design(draw_folds(labels, self.folds, self.seed))
        ensemble, validation = fit_ensemble(
            self.members,
            Task.of(data, epochs, self.device),
            replace(labels, class_weights=class_weights(self.class_weight, labels, names)),
            design.folds,
            self.seed,
            self._progress,
            comparison.sample_of_others(labels),
        )
        plain = HeldOut(
            validation.labels, validation.logits, validation.of_others, design, data.target
        )
        self._assessment = self._calibrate(data, comparison, plain, ensemble.offsets)
        target = data.target.calibrated(self.calibration)
        scores = cross_validated_scores(
            validation, ensemble.blend.weights, self._assessment, target
        )
        self.ensemble = replace(ensemble, num_labels=len(data.seen_labels))
        self.findings = {"epochs": epochs, **scores}
        return data.seen_labels

    def _calibrate(
        self, data: NodeDataModule, comparison: Comparison, plain: HeldOut, offsets: Tensor
    ) -> Assessment:
        """Correct for the class shares if need be, and assess what then predicts."""
        if data.values is not None:
            self.calibration = data.target.calibration(plain.logits, plain.labels)
            final = plain.adjusted(self.calibration)
            return assess(data, comparison, final, final, None)
        shares, is_asked = None, self.assumed_shares is not None
        if is_asked or look_picked_by_class(comparison, plain):
            given = class_shares(self.assumed_shares, data.class_names)
            corrected = correction(comparison, plain, data.seen_labels, given)
            shares = corrected.values["class_shares"]
            if is_asked or (self.adaptive and self.class_weight is None):
                self.calibration = corrected
        final = plain.adjusted(lambda logits: self.calibration(logits + offsets))
        assessment = assess(data, comparison, plain, final, shares)
        if assessment.summary["estimate"]:
            return assessment
        # The scores are then for the labelled nodes, to which the others' shares do not apply.
        return replace(assessment, logits=plain.logits + offsets)

    @property
    def model(self) -> Ensemble:
        if self.ensemble is None:
            raise GraphRegError("The model is untrained; fit it first, or load a checkpoint.")
        return self.ensemble

    def fitted_on(self, data: NodeDataModule) -> FittedModel:
        model = LabelReader.fitted_on(self._for_new_labels(data.evaluation_batch()), data)
        if self.fingerprint and self.fingerprint.labels.nodes.equal(model.labels.nodes):
            return replace(model, cross_validated=self._assessment)
        return model

    def try_out(self, batch: Batch) -> None:
        for callback in callbacks_of(self.trainer, Callback):
            watches = getattr(callback, "monitor", None) and type(callback) is not RunCheckpoints
            if watches or isinstance(callback, Timer | StochasticWeightAveraging | WeightAveraging):
                raise GraphRegError(
                    f"Auto follows a schedule of its own, on which {type(callback).__name__} "
                    "cannot act; remove it, or choose a method such as NASA."
                )
        data = data_of(self.trainer)
        if len(data.seen_labels) < 2:
            raise GraphRegError("Auto has only one label to learn from; give it more.")
        if data.task == "ranking" and data.provenance.stated:
            raise GraphRegError("A ranking holds out random cases; leave time and group out.")
        if not self.adaptive and data.provenance.stated:
            raise GraphRegError("Random folds cannot follow time or group; leave adaptive on.")

    def _progress(self, members: list[Member]) -> Iterator[Member]:
        is_shown = getattr(self.trainer.progress_bar_callback, "is_enabled", False)
        for member in (bar := tqdm(members, "Auto", unit="member", disable=not is_shown)):
            bar.set_postfix_str(member.title)
            yield member

    def validation_step(self, batch: EvaluationBatch, batch_idx: int) -> Any:
        if self.trainer.state.fn != "fit":
            raise GraphRegError(
                "Auto has trained on the validation labels; its result.json holds a "
                "cross-validated estimate, and test scores labels that it never saw."
            )

    def evaluate(
        self, batch: EvaluationBatch, nodes: Tensor | None = None, embed: bool = False
    ) -> Tensor:
        if embed:
            raise GraphRegError("A blend has no embeddings; train a method such as NASA for those.")
        seen = replace(batch, train=batch.seen or batch.train)
        return LabelReader.evaluate(self._for_new_labels(batch), seen, nodes)

    def _for_new_labels(self, batch: EvaluationBatch) -> "Auto":
        """Itself or, on a later export with many more labels, a copy with a blend for those."""
        ensemble = self.model.reblended(batch.features, batch.graph, batch.seen or batch.train)
        if ensemble is self.ensemble:
            return self
        other = copy.copy(self)
        other.ensemble = ensemble
        return other

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["ensemble"] = self.ensemble and self.ensemble.state()
        checkpoint["findings"] = self.findings

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        saved = checkpoint["hyper_parameters"]
        self._choose_members(self.predicts.task)
        for name in ("members", "extra_members", "folds", "epochs", "class_weight"):
            if plain_settings(self.hparams)[name] != saved[name]:
                raise GraphRegError(
                    f"The checkpoint's Auto has {name} {saved[name]}; keep that, or train anew."
                )
        state, self.findings = checkpoint["ensemble"], checkpoint["findings"]
        self.ensemble = Ensemble.from_state(self.members, state) if state else None
        self._assessment = None
