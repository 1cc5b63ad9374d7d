"""Do the presets that learn from their own predictions fail on some seeds?

    python benchmarks/stability.py [FOLDER ...] [--datasets cora ...]

Each runs with 20 seeds that no other figure uses, and no test label is read. The runs replace those
of the same presets in stability.csv. A stopped run goes on where it was.
"""

import argparse
import json
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from results_page import STABILITY, across_seeds, markdown

from graph_reg.callbacks.keeper import run_of
from graph_reg.core.files import write_atomically
from graph_reg.core.settings import flatten
from graph_reg.experiments.parallel import run_jobs
from graph_reg.experiments.run import Run, isolated

FOLDERS = ["nasa", "s_mixup", "consensus", "graphmix", "grand", "grand_gcn"]
FOLDERS += ["graphvat", "gmnn", "nodeaug"]
SEEDS = range(100, 120)
OUTPUT = Path("runs/stability")


def measure(preset: str, seed: int, worker: int) -> dict[str, Any]:
    run = Run.from_settings(flatten({"config": preset})).repeat(0, seed)
    data = run.load_data()
    path = OUTPUT / f"{run.key(data.digest())}.json"
    if not path.exists():
        with isolated():
            trainer = run.fit(data)[0].trainer
        curve = list(run_of(trainer).history.curve("val/acc").values())
        result = run_of(trainer).result
        scores = {"kept": result["val_acc"], "last": sum(curve[-10:]) / 10}
        write_atomically(path, json.dumps(scores | {"in_warmup": result["in_warmup"]}))
    return {"preset": preset, "seed": seed, **json.loads(path.read_bytes())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", default=FOLDERS)
    parser.add_argument("--datasets", nargs="+", default=["cora", "citeseer", "pubmed"])
    options = parser.parse_args()
    presets = [f"{folder}/{name}" for name in options.datasets for folder in options.folders]
    jobs = [partial(measure, preset, seed) for preset in presets for seed in SEEDS]
    runs = pd.DataFrame(run_jobs(jobs, joblib.cpu_count(), "stability", "run"))
    earlier = pd.read_csv(STABILITY)
    together = pd.concat([earlier[~earlier.preset.isin(presets)], runs]).infer_objects()
    together.round(4).to_csv(STABILITY, index=False)
    print(markdown(across_seeds(runs)))


if __name__ == "__main__":
    main()
