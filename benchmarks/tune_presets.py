"""Write the presets in configs/ by tuning on validation accuracy. It resumes if interrupted.

    python benchmarks/tune_presets.py [PRESET ...]

A search starts from the authors' settings where `STARTS` has them, and else from the defaults. The
result of the former then meets the defaults, by mean validation accuracy over 10 seeds. The presets
in `WIDE` get more trials, over more settings.
"""

import argparse
from pathlib import Path
from typing import Any

import joblib
import yaml
from preset_candidates import without_fallback

from graph_reg.core.settings import flatten, nest, shipped_names
from graph_reg.experiments import Suite, benchmark, tune

CONFIGS = Path(__file__).parents[1] / "configs"
STUDIES = Path("runs/presets")
FEW = {"split": "few_label", "train_per_class": 5}
# Label: data settings, and the trials and runs in a trial of a search that is not in `WIDE`.
GRAPHS: dict[str, tuple[dict[str, Any], int, int]] = {
    "cora": ({"name": "Cora"}, 12, 3),
    "citeseer": ({"name": "CiteSeer"}, 12, 3),
    "cora-5": ({"name": "Cora", **FEW}, 12, 3),
    "citeseer-5": ({"name": "CiteSeer", **FEW}, 12, 3),
    "pubmed": ({"name": "PubMed"}, 6, 2),
    "pubmed-5": ({"name": "PubMed", **FEW}, 6, 2),
    "photo": ({"name": "Photo"}, 6, 2),
    "cs": ({"name": "CS"}, 6, 2),
    "physics": ({"name": "Physics"}, 6, 2),
    "computers": ({"name": "Computers"}, 6, 2),
}
METHODS = {
    "gcn": "Supervised",
    "nasa": "NASA",
    "s_mixup": "SMixup",
    "self_training": "SelfTraining",
}

DECAYS = [5e-4, 1e-3, 2e-3, 5e-3]
SPACES: dict[str, dict[str, Any]] = {
    "gcn": {
        "dropout": {"low": 0.1, "high": 0.9, "step": 0.1},
        "weight_decay": DECAYS,
        "hidden_channels": [32, 64],
    },
    "nasa": {
        "dropout": {"low": 0.1, "high": 0.9, "step": 0.1},
        "temperature": {"low": 0.2, "high": 0.7, "step": 0.1},
        "alpha": {"low": 0.2, "high": 1.0, "step": 0.1},
    },
    "s_mixup": {
        "pool_ratio": {"low": 0.1, "high": 0.5, "step": 0.1},
        "edge_ratio": {"low": 0.1, "high": 0.5, "step": 0.1},
        "eta": {"low": 0.1, "high": 0.9, "step": 0.1},
    },
}
SPACES["self_training"] = SPACES["nasa"]
LAYERS = {
    "dropout": {"low": 0.1, "high": 0.8, "step": 0.1},
    "weight_decay": [1e-4, 2e-4, 5e-4, 1e-3, 2e-3],
    "hidden_channels": [32, 64],
}
WIDE_SPACES = {name: {"model": space | LAYERS} for name, space in SPACES.items()}
WIDE_SPACES["nasa"]["model"]["alpha"] = {"low": 0.25, "high": 2.0, "step": 0.25}
# The baseline must not lose to NASA merely because it lacks the papers' scaling of these words.
BOTH_SCALINGS = {"data": {"scaling": ["auto", "row_sum"]}}
# With the default decay, accuracy on PubMed falls as soon as a regularizer sets in.
MORE_DECAY = {"weight_decay": [1e-3, 2e-3, 5e-3, 1e-2, 2e-2]}
# Method and label: trials, runs in a trial, space. The GCN has half as many settings to search.
WIDE: dict[tuple[str, str], tuple[int, int, dict[str, Any]]] = {
    ("nasa", "citeseer"): (30, 4, WIDE_SPACES["nasa"]),
    **{("self_training", label): (24, 3, WIDE_SPACES["nasa"]) for label in ("cora", "citeseer")},
    ("s_mixup", "cora"): (30, 4, WIDE_SPACES["s_mixup"]),
    **{("nasa", label): (20, 3, WIDE_SPACES["nasa"]) for label in ("photo", "computers")},
    **{("s_mixup", label): (20, 3, WIDE_SPACES["s_mixup"]) for label in ("cs", "physics")},
    **{
        ("gcn", label): (10, 3, WIDE_SPACES["gcn"])
        for label in ("photo", "computers", "cs", "physics")
    },
    **{
        ("gcn", label): (24, 3, {"model": SPACES["gcn"]} | BOTH_SCALINGS)
        for label in ("cora", "citeseer", "cora-5", "citeseer-5")
    },
    **{
        (method, "pubmed"): (24, 3, {"model": space | MORE_DECAY} | BOTH_SCALINGS)
        for method, space in SPACES.items()
    },
}


def nasa_authors(dropout: float, alpha: float, temperature: float) -> dict[str, Any]:
    model = {"dropout": dropout, "alpha": alpha, "temperature": temperature, "weight_decay": 1e-3}
    schedule = {"warmup_epochs": 0, "ramp_epochs": 100, "alignment": 0.0}
    return {"model": model | schedule, "data.scaling": "row_sum", "trainer.max_epochs": 500}


def s_mixup_authors(r: float, m: float, eta: float, width: int, decay: float) -> dict[str, Any]:
    model = {"pool_ratio": r, "edge_ratio": m, "eta": eta}
    layers = {"hidden_channels": width, "weight_decay": decay}
    schedule = {"warmup_epochs": 30, "ramp_epochs": 0, "alignment": 0.0}
    return {"model": model | layers | schedule, "data.scaling": "row_sum"}


# On PubMed, a search from the settings of NASA's authors ends below our defaults.
STARTS = {
    ("nasa", "cora"): nasa_authors(0.7, 1.0, 0.5),
    ("nasa", "citeseer"): nasa_authors(0.1, 1.0, 0.5),
    ("s_mixup", "citeseer"): s_mixup_authors(0.2, 0.5, 0.7, 64, 5e-4),
}


def tune_preset(method: str, label: str) -> None:
    data, trials, seeds = GRAPHS[label]
    trials, seeds, space = WIDE.get((method, label), (trials, seeds, {"model": SPACES[method]}))
    start = flatten(STARTS.get((method, label), {}))
    tune(
        without_fallback({"model": METHODS[method], "data": data, **start}),
        space,
        trials=trials,
        seeds=seeds,
        output=CONFIGS / method / f"{label}.yaml",
        storage=f"sqlite:///{STUDIES.resolve()}/{method}-{label}.db",
    )


def keep_defaults_if_better(method: str, label: str) -> None:
    preset, data = CONFIGS / method / f"{label}.yaml", GRAPHS[label][0]
    plain = without_fallback({"model": METHODS[method]})
    suite = Suite({"tuned": str(preset), "defaults": plain}, {label: data}, name="candidates")
    tuned, defaults = benchmark(suite, STUDIES).summary.val_acc
    if defaults > tuned:
        heading = (
            f"# The defaults: val_acc {defaults:.4f} over 10 runs, the search's best {tuned:.4f}.\n"
        )
        config = nest(flatten(plain | {"data": data}))
        preset.write_text(heading + yaml.safe_dump(config, sort_keys=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [name for name in shipped_names() if name.partition("/")[0] in METHODS]
    parser.add_argument("presets", nargs="*", default=names, help="such as nasa/photo")
    presets = [tuple(name.split("/")) for name in parser.parse_args().presets]
    STUDIES.mkdir(parents=True, exist_ok=True)
    joblib.Parallel(-1, batch_size=1)(joblib.delayed(tune_preset)(*each) for each in presets)
    for preset in STARTS.keys() & presets:
        keep_defaults_if_better(*preset)


if __name__ == "__main__":
    main()
