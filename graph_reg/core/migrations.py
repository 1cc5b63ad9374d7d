"""Each function rewrites a checkpoint of one format version, in place, in the next one's form."""

import re
from collections.abc import Callable
from typing import Any

Checkpoint = dict[str, Any]


def _from_1(checkpoint: Checkpoint, header: dict[str, Any]) -> None:
    # Classes went by the file that defined them, and now go by their public names.
    for key in ("model_class", "data_class"):
        header[key] = re.sub(r"^graph_reg\.(methods|data)\.[\w.]+\.", "graph_reg.", header[key])
    header["optimization"] = {}
    state = header["data_state"]
    if "scaler" in state:
        # A class's id was its column, edge_attr was not read, and no list of nodes was kept.
        class_ids = list(range(header["sizes"]["num_classes"]))
        state |= {"class_ids": class_ids, "uses_edge_attr": False, "seen": None}

    if "fitted" in state:
        _tables_from_1(state, checkpoint["datamodule_hyper_parameters"])

    # S-Mixup stepped its optimizer by hand, which Lightning counts in another place.
    loop = checkpoint.get("loops", {}).get("fit_loop")
    if loop and loop["epoch_loop.manual_optimization.optim_step_progress"]["total"]["completed"]:
        steps = loop["epoch_loop.automatic_optimization.optim_progress"]["optimizer"]["step"]
        batches = loop["epoch_loop.batch_progress"]["total"]["completed"]
        steps["total"] = {"ready": batches, "completed": batches}


def _tables_from_1(state: dict[str, Any], settings: dict[str, Any]) -> None:
    """Write down how that release read tables, so that its models get the features they know."""
    fitted = state["fitted"]
    for key, encoder in fitted.items():
        if isinstance(encoder, dict) and encoder.keys() == {"means", "gaps"} and key != "roles":
            fitted[key] = {"fills": encoder["means"].tolist(), "gaps": encoder["gaps"].tolist()}
    fitted |= dict.fromkeys(
        ["whole_words", "ranked_weights", "direction_in_title", "id_spaces"], False
    )
    fitted |= {"text_model": None, "type": None, "edge_types": []}
    fitted["id_columns"] = [name for name, role in fitted["roles"].items() if role == "id"]
    drawn_by = ("split_seed", "val_fraction", "test_fraction", "train_per_class", "val_per_class")
    state |= {"evidence": None, "split_settings": {name: settings[name] for name in drawn_by}}
    settings["unlabelled"] = settings["unlabelled"] or []  # Then only a blank was no label.


MIGRATIONS: dict[int, Callable[[Checkpoint, dict[str, Any]], None]] = {1: _from_1}
