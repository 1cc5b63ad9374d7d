"""Write as each preset the best of its candidates on validation accuracy.

    python benchmarks/choose_presets.py [FOLDER ...] [--datasets Cora ...]

It resumes if interrupted, and shares its runs with `graph-reg benchmark`.
"""

import argparse
from pathlib import Path
from typing import Any

import yaml
from preset_candidates import CANDIDATES, without_fallback

from graph_reg.core.settings import nest
from graph_reg.experiments import Suite, benchmark
from graph_reg.experiments.benchmarking import DEFAULT_OUTPUT

CONFIGS = Path(__file__).parents[1] / "configs"
SEEDS = {"Cora": 3, "CiteSeer": 3, "PubMed": 2}


def for_dataset(value: Any, dataset: str) -> Any:
    if isinstance(value, dict):
        return {key: for_dataset(item, dataset) for key, item in value.items()}
    return value[list(SEEDS).index(dataset)] if isinstance(value, tuple) else value


def write_preset(folder: str, dataset: str, output: str, workers: int | None) -> None:
    candidates = [for_dataset(settings, dataset) for settings in CANDIDATES[folder]]
    candidates = [each for each in candidates if dataset in each.pop("datasets", SEEDS)]
    candidates = [without_fallback(each) for each in candidates]
    methods = {str(number): settings for number, settings in enumerate(candidates, start=1)}
    report = benchmark(
        Suite(methods, [dataset], runs=SEEDS[dataset], name="tuning"), output, workers
    )
    # A candidate that fails on some seed must not win on the others.
    scores = report.summary.val_acc.where(report.summary.failed == 0)
    best, listed = int(scores.argmax()), ", ".join(f"{score:.4f}" for score in scores)
    heading = f"# Candidate {best + 1}, by val_acc over {SEEDS[dataset]} runs: {listed}.\n"
    config = nest(candidates[best] | {"data.name": dataset})
    path = CONFIGS / folder / f"{dataset.lower()}.yaml"
    path.parent.mkdir(exist_ok=True)
    path.write_text(heading + yaml.safe_dump(config, sort_keys=False))
    print(f"{folder}/{dataset.lower()}", heading, end="", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", default=list(CANDIDATES))
    parser.add_argument("--datasets", nargs="+", choices=SEEDS, default=list(SEEDS))
    parser.add_argument("--output", default=DEFAULT_OUTPUT)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    for dataset in options.datasets:
        for folder in options.folders:
            if (folder, dataset) != ("graphmix", "CiteSeer"):  # suites/graphmix-tuning writes that.
                write_preset(folder, dataset, options.output, options.workers)


if __name__ == "__main__":
    main()
