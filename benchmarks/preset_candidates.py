"""The settings that compete to be a method's preset. See choose_presets.py.

A tuple holds a value each for Cora, CiteSeer and PubMed. `authors` starts from the papers' shared
protocol, and `ours` from our defaults. The first candidate is the authors' own as far as they gave
one. Where they did not, it borrows from their other graphs.
"""

from typing import Any

from graph_reg.core.arguments import accepted_settings
from graph_reg.experiments.run import model_class

Settings = dict[str, Any]


def without_fallback(settings: Settings) -> Settings:
    """Under a paper's name, a run must not end as the plain GCN of its warm-up."""
    has_warmup = "fallback" in accepted_settings(model_class(settings))
    if has_warmup and settings.get("model.warmup_epochs") != 0 and settings["model"] != "Consensus":
        return settings | {"model.fallback": False}
    return settings


def ours(epochs: Any = 300, **model: Any) -> Settings:
    settings = {f"model.{name}": value for name, value in model.items()}
    return settings | {"trainer.max_epochs": epochs}


def authors(epochs: Any, **model: Any) -> Settings:
    return ours(epochs, **{"weight_decay": 5e-4} | model) | {"data.scaling": "row_sum"}


def extra(settings: Settings, *datasets: str) -> Settings:
    """A further candidate, only for graphs on which the others fall short or are unstable."""
    return settings | {"datasets": list(datasets)}


def decayed(epochs: int, **model: Any) -> list[Settings]:
    """More weight decay and full alignment, against the fall after the warm-up on PubMed."""
    return [
        extra(ours(epochs, weight_decay=decay, alignment=1.0, **model), "PubMed")
        for decay in (0.01, 0.02)
    ]


def method(name: str, *candidates: Settings, **shared: Any) -> list[Settings]:
    """Candidates are compared by validation accuracy, so all must choose their epoch alike."""
    common = {f"model.{key}": value for key, value in shared.items()}
    return [{"model": name, **common, **candidate} for candidate in candidates]


BY_ACCURACY: Settings = {"monitor": "val/acc"}
UNGUARDED: Settings = {"warmup_epochs": 0, "ramp_epochs": 0, "alignment": 0.0}
GRADUAL: Settings = UNGUARDED | {"ramp_epochs": 100}
MIX_RAMP: Settings = UNGUARDED | {"ramp_epochs": 1000}
HIDDEN_DROPOUT: Settings = {"backbone_args": {"input_dropout": 0.0}}
INPUT_DROPOUT: Settings = {"dropout": 0.0, "backbone_args": {"input_dropout": 0.5, "bias": False}}

GRAND: Settings = {"steps": (8, 2, 5), "views": (4, 2, 4), "consistency": (1.0, 0.7, 1.0)}
GRAND_LAYERS: Settings = {
    "temperature": (0.5, 0.3, 0.2),
    "dropout": (0.5, 0.2, 0.8),
    "backbone_args": {"input_dropout": (0.5, 0.0, 0.6)},
}
GMNN: Settings = {"hidden_channels": 16, "label_epochs": 100, **INPUT_DROPOUT, **UNGUARDED}
VAT: Settings = {"hidden_channels": 16, "dropout": 0.0, "beta": (1.0, 0.5, 0.5), **UNGUARDED}
VAT |= {"backbone_args": {"bias": False}}
GAUG: Settings = {"hidden_channels": 128, **HIDDEN_DROPOUT}
EDITS: Settings = {"removed": (0.02, 0.0, 0.02), "added": (0.57, 0.46, 0.3)}
DRAWS: Settings = {
    "alpha": (1.0, 0.79, 0.79),
    "beta": (0.8, 2.9, 2.9),
    "temperature": (1.2, 0.5, 0.5),
    "edge_epochs": (160, 70, 70),
}
OVERSAMPLERS = [authors(200, hidden_channels=64), ours(200)]
WIDER_SMOTE = [
    *(extra(ours(200, hidden_channels=64, weight_decay=d), "CiteSeer") for d in (0.01, 0.03)),
    extra(ours(200, hidden_channels=128, dropout=0.8, weight_decay=1e-3), "CiteSeer"),
]


def consensus(**changes: Any) -> Settings:
    """Around the best regions of a wider search on the validation nodes."""
    model = {
        "hidden_channels": (16, 64, 32),
        "weight_decay": (1.5e-3, 7e-4, 1e-2),
        "backbone_args": {"input_dropout": (0.75, 0.6, 0.1)},
        "alpha": (1.2, 3.0, 0.5),
        "temperature": (0.6, 0.75, 0.4),
        "augmentation": "none",
        "drop_rate": (0.5, 0.0, 0.0),
        "anchoring": (0.1, 0.0, 1.0),
        "alignment": 0.0,
        "warmup_epochs": (50, 50, 60),
        "ramp_epochs": (100, 100, 50),
    }
    return ours((800, 600, 300), **model | changes) | {"data.scaling": ("auto", "row_sum", "auto")}


CANDIDATES: dict[str, list[Settings]] = {
    "consensus": method(
        "Consensus",
        consensus(),
        consensus(augmentation="neighbor_replace", augmentation_rate=0.2),
        consensus(
            hidden_channels=(32, 64, 32),
            weight_decay=(3e-3, 3e-4, 1.6e-2),
            backbone_args={"input_dropout": (0.6, 0.6, 0.1)},
            alpha=(1.6, 1.5, 0.5),
            temperature=(0.7, 0.75, 0.4),
        ),
    ),
    "mlp": method(
        "Supervised",
        authors(200, hidden_channels=64),
        ours(200),
        backbone="MLP",
        backbone_args={"norm": None},
        **BY_ACCURACY,
    ),
    "gat": method(
        "Supervised",
        authors((400, 400, 150), lr=(0.005, 0.005, 0.01), weight_decay=(5e-4, 5e-4, 1e-3)),
        ours((200, 200, 100)),
        extra(authors(400, lr=0.005, weight_decay=2e-3), "CiteSeer"),
        backbone="GAT",
        backbone_args={"heads": 8, "act": "elu"},
        hidden_channels=64,
        dropout=0.6,
        **BY_ACCURACY,
    ),
    "appnp": method(
        "Supervised",
        authors(500, hidden_channels=64, weight_decay=5e-3),
        ours(),
        backbone="APPNP",
        **BY_ACCURACY,
    ),
    "mixhop": method(
        "Supervised",
        *(authors(300, weight_decay=decay) for decay in (0.01, 0.05)),
        ours(weight_decay=0.05),
        *(extra(authors(300, weight_decay=decay), "CiteSeer") for decay in (0.1, 0.2)),
        backbone="MixHop",
        backbone_args={"input_dropout": 0.5},
        hidden_channels=20,
        dropout=0.9,
        **BY_ACCURACY,
    ),
    "graphsage": method("Supervised", authors(200), ours(200), backbone="GraphSAGE", **BY_ACCURACY),
    "dropedge": method(
        "DropEdge",
        authors(
            400,
            hidden_channels=128,
            dropout=(0.8, 0.3, 0.5),
            lr=(0.007, 0.01, 0.003),
            weight_decay=(1e-5, 5e-4, 5e-3),
            **HIDDEN_DROPOUT,
        ),
        ours(),
        drop_rate=(0.6, 0.8, 0.3),
    ),
    "grand": method(
        "GRAND",
        authors((1500, 2000, 300), lr=(0.01, 0.01, 0.2), **GRAND_LAYERS, **UNGUARDED),
        ours((600, 600, 300)),
        ours((600, 600, 300), **GRAND_LAYERS),
        **GRAND,
    ),
    "grand_gcn": method(
        "GRAND",
        authors((600, 600, 300), **GRAND_LAYERS, **GRADUAL),
        ours((400, 400, 300)),
        ours((400, 400, 300), temperature=0.3),
        form="gcn",
        steps=2,
    ),
    "graphmix": method(
        "GraphMix",
        authors(2000, hidden_channels=16, gamma=(10.0, 10.0, 1.0), **INPUT_DROPOUT, **MIX_RAMP),
        # The authors' γ of 10 needs their long ramp. After our short one, classes can collapse.
        ours(500, gamma=(3.0, 3.0, 1.0)),
        *decayed(500, gamma=1.0),
        **BY_ACCURACY,
    ),
    "graphvat": method(
        "GraphVAT",
        *(authors(400, epsilon=length, **VAT) for length in (1.0, 0.1)),
        ours(),
        *(extra(authors(1000, epsilon=length, **VAT), "CiteSeer") for length in (0.05, 0.1)),
        *decayed(300),
    ),
    "node_mixup": method("NodeMixup", authors(200, hidden_channels=64), ours(200), **BY_ACCURACY),
    "gmnn": method(
        "GMNN",
        authors(
            (300, 400, 400),
            optimizer=("rmsprop", "rmsprop", "adam"),
            lr=(0.05, 0.05, 0.01),
            **GMNN | {"warmup_epochs": (100, 200, 200)},
        ),
        ours(400),
        extra(authors(500, lr=0.02, **GMNN | {"warmup_epochs": 200}), "Cora", "CiteSeer"),
    ),
    "lp": method("LabelPropagation", *(ours(1, alpha=a) for a in (0.99, 0.95, 0.9, 0.8))),
    "glp": method(
        "GLP",
        authors(200, hidden_channels=16),
        authors(200, hidden_channels=16, filter="ar", strength=10),
        ours(200),
        **BY_ACCURACY,
    ),
    "pta": method(
        "PTA",
        authors(500, hidden_channels=64, dropout=0.0, lr=0.1, weight_decay=5e-3),
        ours(),
        **BY_ACCURACY,
    ),
    "gcn_lpa": method(
        "GCNLPA",
        authors(200),
        ours(200),
        ours(200, propagation_weight=10.0, steps=2),
        *(
            extra(
                authors(400, hidden_channels=64, dropout=0.8, propagation_weight=weight),
                "Cora",
                "CiteSeer",
            )
            for weight in (1.0, 10.0)
        ),
        **BY_ACCURACY,
    ),
    "nodeaug": method(
        "NodeAug",
        authors(300, hidden_channels=16, temperature=1.0, **HIDDEN_DROPOUT, **UNGUARDED),
        authors(400, dropout=0.8, temperature=1.0, **GRADUAL),
        authors(400, dropout=0.8, **GRADUAL),
        ours(),
        *(
            extra(
                authors(400, hidden_channels=64, centres=256, alpha=alpha, **GRADUAL),
                "Cora",
                "CiteSeer",
                "PubMed",
            )
            for alpha in (0.3, 0.5)
        ),
        *decayed(300, centres=512, alpha=0.5),
        **BY_ACCURACY,
    ),
    "gaug_m": method(
        "GAugM",
        authors(200, **GAUG),
        ours(200),
        extra(ours(dropout=0.8, hidden_channels=64), "Cora", "CiteSeer"),
        **EDITS,
        **BY_ACCURACY,
    ),
    "gaug_o": method(
        "GAugO",
        authors((230, 415, 200), warmup_epochs=(30, 215, 100), **GAUG),
        ours((300, 300, 200)),
        extra(authors(415, warmup_epochs=215, hidden_channels=64), "CiteSeer"),
        **DRAWS,
        **BY_ACCURACY,
    ),
    "graphsmote_t": method("GraphSMOTE", *OVERSAMPLERS, *WIDER_SMOTE, variant="T", **BY_ACCURACY),
    "graphsmote_o": method("GraphSMOTE", *OVERSAMPLERS, *WIDER_SMOTE, variant="O", **BY_ACCURACY),
    "graphens": method("GraphENS", *OVERSAMPLERS, **BY_ACCURACY),
}
