"""Scoring augmentations by consistency and diversity (Bo et al. 2022, §2)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from graph_reg.augment import AUGMENTATIONS, Augmentation, neighbor_replace
from graph_reg.augment.neighbor_replace import pass_labels_on
from graph_reg.core.arguments import accepted_settings
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.core.figures import file_content
from graph_reg.core.files import local_path, write_atomically
from graph_reg.core.import_paths import find
from graph_reg.core.seeding import derive_seed
from graph_reg.core.settings import flatten
from graph_reg.data import Split
from graph_reg.experiments.parallel import on_worker, run_jobs, worker_count
from graph_reg.experiments.plots import plot_dilemma, plot_hops
from graph_reg.experiments.run import Run, isolated, model_class
from graph_reg.graph import Batch, Pattern
from graph_reg.graph.propagation import rings
from graph_reg.methods import Supervised
from graph_reg.metrics import Consistency, Diversity
from graph_reg.tables.spreadsheet import to_csv

DEFAULT_OUTPUT = "runs/probe"
DEFAULT_AUGMENTATIONS = ("dropout", "drop_edge", "drop_node")
DEFAULT_RATES = (0.1, 0.3, 0.5, 0.7, 0.9)
HOPS = (1, 2, 3)
EPOCHS = 200


class _Augmented(Supervised):
    """Plain training on a new view each epoch."""

    supported_tasks = ("classes",)

    def __init__(self, view: Callable[[Batch, torch.Generator], Batch], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.view = view
        del self.hparams["view"]

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        # With a generator of its own, the view leaves the backbone's dropout as in the plain model.
        seed = derive_seed(self.seed, self.current_epoch, 0)
        view = self.view(batch, torch.Generator(self.device).manual_seed(seed))
        if not isinstance(view, Batch):
            raise GraphRegError(f"The augmentation gave a {type(view).__name__}; return a Batch.")
        return super().losses(view)


@lru_cache(maxsize=1)
def _heirs(batch: Batch, hops: int) -> Pattern:
    return rings(batch.graph, batch.train.nodes, hops)[hops]


def _hop_view(hops: int, batch: Batch, generator: torch.Generator) -> Batch:
    return replace(batch, train=pass_labels_on(batch.train, _heirs(batch, hops), generator))


def _replaced_neighbors_view(batch: Batch, generator: torch.Generator) -> Batch:
    graph = neighbor_replace(batch.graph, 0.5, generator)
    return replace(
        batch, graph=graph, train=pass_labels_on(batch.train, graph.neighbors, generator)
    )


def _rate_view(augment: Augmentation, rate: float, batch: Batch, generator: Any) -> Batch:
    return augment(batch, rate, generator)


def _validation_probabilities(run: Run, view: Callable, worker: int) -> Tensor:
    run = replace(on_worker(run, worker), model_class=_Augmented, model=run.model | {"view": view})
    with isolated():
        data = run.load_data()
        predictor = run.fit(data, Split(data.train_labels.nodes))[1]
    return data.class_columns(predictor.predict(data.evaluation_batch(), data.val_labels.nodes))


def probe(
    settings: Mapping[str, Any],
    augmentations: Sequence[str | Augmentation] = DEFAULT_AUGMENTATIONS,
    rates: Sequence[float] = DEFAULT_RATES,
    *,
    seeds: int = 3,
    output: str | Path = DEFAULT_OUTPUT,
    workers: int | None = None,
) -> pd.DataFrame:
    """Score augmentations, and write probe.csv, dilemma.png and hops.png to `output`.

    For each seed, a plain model and one for each augmentation start from the same weights, train
    for a fixed number of epochs, and predict the validation nodes on the original graph. The raw
    data, neighbours at 1, 2 and 3 hops, and Neighbor Replace's neighbours are always scored.

    Args:
        settings: The data and the backbone, such as `{"data.name": "Cora"}`.
        augmentations: Built-in names, import paths or functions, each scored at every rate.
        rates: The rates.
        seeds: How many seeds the scores average.
        output: The folder to write to.
        workers: The number of processes, of one thread each. By default one for each GPU, or 1.

    Example:
        >>> scores = probe({"trainer.max_epochs": 5}, ["drop_edge"], [0.5], seeds=1)
    """
    check_range("seeds", seeds, 1)
    output = local_path(output, "output")
    given = flatten(settings)
    # A method's preset may be given: its backbone is probed, and its regularizer left out.
    own = set(accepted_settings(model_class(given))) - set(accepted_settings(Supervised))
    given = {key: value for key, value in given.items() if key.removeprefix("model.") not in own}
    run = Run.from_settings({"trainer.max_epochs": EPOCHS} | given | {"model": Supervised})
    workers = worker_count(workers, [run], 1)
    data = run.load_data()

    views: dict[tuple[str, float | None], Callable] = {
        ("raw", None): partial(_rate_view, AUGMENTATIONS["none"], 0.0),
        **{(f"{hops}-hop neighbours", None): partial(_hop_view, hops) for hops in HOPS},
        ("replaced neighbours", 0.5): _replaced_neighbors_view,
    }
    for entry in augmentations:
        augment = find(entry, AUGMENTATIONS) if isinstance(entry, str) else entry
        name = entry if isinstance(entry, str) else getattr(entry, "__name__", repr(entry))
        for rate in rates:
            check_range("rate", rate, 0, 1, ends="[)")
            views[name, rate] = partial(_rate_view, augment, rate)

    places = [(label, seed) for label in views for seed in range(seeds)]
    jobs = [
        partial(_validation_probabilities, replace(run, seed=seed), views[label])
        for label, seed in places
    ]
    predicted = dict(zip(places, run_jobs(jobs, workers, "probe", "run"), strict=True))
    rows = [
        {
            "augmentation": name,
            "rate": rate,
            "consistency": float(Consistency()(probabilities, data.val_labels.classes)),
            "diversity": float(Diversity()(probabilities, predicted[("raw", None), seed])),
        }
        for ((name, rate), seed), probabilities in predicted.items()
    ]
    groups = pd.DataFrame(rows).groupby(["augmentation", "rate"], sort=False, dropna=False)
    scores = groups.mean().reset_index()
    write_atomically(Path(output, "probe.csv"), to_csv(scores))
    write_atomically(Path(output, "dilemma.png"), file_content(plot_dilemma(scores, data.title)))
    write_atomically(Path(output, "hops.png"), file_content(plot_hops(scores, data.title)))
    return scores
