"""Each function rewrites a checkpoint of one format version, in place, in the next one's form."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from pandas.util import hash_array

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


def _from_2(checkpoint: Checkpoint, header: dict[str, Any]) -> None:
    header["left_open"] = []  # It was not noted which settings a run had worked out itself.
    state, sizes = header["data_state"], header["sizes"]
    # A graph was known by a hash of its edges. One of its first features is of no use now.
    known_by = {"sample": None, "edges_digest": state.pop("fingerprints", [None])[0]}
    num_own_features = sizes["num_features"]
    if "fitted" in state:
        num_own_features -= _tables_from_2(state, checkpoint["datamodule_hyper_parameters"])
        checkpoint["datamodule_hyper_parameters"] |= {"task": "classes", "edge_summaries": False}
    elif state:
        seen, state["fingerprint"] = state.pop("seen"), None
        if seen is not None:
            labels = {"nodes": torch.cat([seen["train"], seen["val"]]), "classes": state["classes"]}
            state["fingerprint"] = {"labels": labels, "num_nodes": state["num_nodes"], **known_by}
            state["train_nodes"] = seen["train"]

    if labels := checkpoint.pop("labels", None):  # Label propagation's.
        num_nodes = labels.pop("num_nodes")
        checkpoint["fingerprint"] = {"labels": labels, "num_nodes": num_nodes, **known_by}
    if ensemble := checkpoint.get("ensemble"):
        labels, (num_nodes, _) = ensemble.pop("labels"), ensemble.pop("graph")
        checkpoint["fingerprint"] = {"labels": labels, "num_nodes": num_nodes, **known_by}
        checkpoint["findings"] = ensemble.pop("findings")
        withheld = "This model's labels were not compared with the other nodes; fit it again."
        summary = {"has_enough_labels": True, "estimate": None, "withheld": withheld}
        checkpoint["findings"]["assessment"] = {"val": summary}
        ensemble |= {"num_nodes": num_nodes, "num_labels": len(labels["nodes"])}
        ensemble["label_free_blend"] = ensemble.pop("blind_blend")
        ensemble["task_settings"] = {
            "num_classes": sizes["num_classes"],
            "num_own_features": num_own_features,
            "epochs": checkpoint["findings"]["epochs"],
        }

    if "optimizer_states" in checkpoint:
        # PTA decayed all weights of such a shape, and its optimizer's state is grouped by that.
        checkpoint["first_layer"] = [
            name
            for name, weight in checkpoint["state_dict"].items()
            if weight.dim() == 2 and sizes["num_features"] in weight.shape
        ]
    callbacks = checkpoint.get("callbacks", {})
    if "BestEpoch" in callbacks:  # Three callbacks each held a part of the run's record.
        callbacks["RunKeeper"] = callbacks.pop("BestEpoch") | {
            "curves": callbacks.pop("History", {}),
            "seconds": callbacks.pop("RunResult", {}).get("fit_seconds", 0.0),
        }


def _tables_from_2(state: dict[str, Any], settings: dict[str, Any]) -> int:
    """Sort one mapping into a schema and a scaler. Return how many features the edges gave."""
    fitted = state.pop("fitted")
    state |= {"sample": _sample_from_2(state.pop("evidence")), "classes": state.get("classes")}
    state.setdefault("rows", torch.empty(0, dtype=torch.long))

    edges = node_types = feature_file = structure = None
    if fitted["given"]["edges"]:
        edges = {
            "types": fitted["edge_types"],
            "reads_direction_in_title": fitted.get("direction_in_title", True),
            "ranks_heavy_weights": fitted.get("ranked_weights", True),
            "lists": [{"name": name, "trace": None} for name in _list_names(settings.get("edges"))],
        }
    if "labelled_types" in fitted:
        node_types = {"labelled": fitted["labelled_types"], "twins": fitted.get("twins", {})}
    if fitted["given"]["features"]:
        content, order = fitted.get("alignment", [None, None])
        suffix = fitted["feature_file"].split()[1]
        feature_file = {"suffix": suffix, "content": content, "order": order}
    state["schema"] = {
        "layout": {
            "id_columns": fitted["id_columns"],
            "has_id_spaces": fitted["id_spaces"],
            "type_column": fitted["type"],
            "roles": fitted["roles"],
        },
        "class_names": fitted["classes"],
        "class_values": fitted.get("class_values") or fitted["classes"],
        "node_types": node_types,
        "edges": edges,
        "feature_file": feature_file,
        "encoders": _encoders_from_2(fitted),
        "text_model": fitted["text_model"],
        "has_structure": fitted["structure"],
    }

    scalers = {key[: -len("/scaler")]: fitted[key] for key in fitted if key.endswith("/scaler")}
    if "structure" in scalers:
        structure = {"kind": "DiffusedSigns", "known": fitted["known"]}
    elif "positions" in scalers:
        structure = {"kind": "Positions", **{key: fitted[key] for key in ("known", "positions")}}
        scalers["degrees"] = scalers["degrees"] | {"gain": 0.35}
    state["table_scaler"] = {"scalers": scalers, "structure": structure, "gain": fitted["gain"]}
    derived = scalers.keys() & {"edges by type", "structure", "positions", "degrees"}
    return sum(len(scalers[block]["divisors"]) for block in derived)


def _normal(name: str) -> str:
    return "_".join(name.casefold().replace("_", " ").split())


def _list_names(paths: Any) -> list[str]:
    """An edge list was known only by its place among these."""
    names = [re.split(r"(?i)[\\/]|\.xlsx#", path)[-1] for path in paths or ()]
    return [_normal(name.partition(".")[0]) for name in names] if isinstance(paths, list) else []


def _sample_from_2(sample: dict[str, Any] | None) -> dict[str, Any] | None:
    """It held whole hashes of cells and of both ends of edges."""

    def mixed(*pair: list[int]) -> np.ndarray:
        first, second = (np.array(each, np.int64).view(np.uint64) for each in pair)
        return hash_array(first ^ hash_array(second))

    if sample is None:
        return None
    cells = {
        name: {"bits": np.packbits(mixed(sample["ids"], each) % 2).tobytes().hex(), "noise": 0.0}
        for name, each in sample["cells"].items()
    }
    if edges := sample.get("edges"):
        edges = {"targets": edges[0], "codes": (mixed(*edges) % 2**32).tolist(), "modulus": 2**32}
    return {"ids": sample["ids"], "cells": cells, "edges": edges}


def _encoders_from_2(fitted: dict[str, Any]) -> list[dict[str, Any]]:
    def encoder(kind: str, title: str, key: str) -> dict[str, Any]:
        fields, stored = {"kind": kind, "title": title}, fitted.get(key)
        if isinstance(stored, dict):
            return fields | {"fills": stored["fills"], "records_gaps": stored["gaps"]}
        return fields if stored is None else fields | {"tokens": stored}

    roles, encoders = fitted["roles"], []
    names = sorted(roles, key=_normal)
    if numbers := [name for name in names if roles[name] == "number"]:
        encoders.append(encoder("Numbers", "numbers", "numbers") | {"columns": numbers})
    text = "EmbeddedText" if fitted["text_model"] else "Words"
    kinds = {"vector": "Vector", "text": text, "list": "Items", "category": "Category"}
    for role, kind in kinds.items():
        more = {"keeps_marks": fitted.get("whole_words", True)} if kind == "Words" else {}
        own = [name for name in names if roles[name] == role]
        encoders += [encoder(kind, name, f"column {_normal(name)}") | more for name in own]
    if file := fitted.get("feature_file"):
        kinds = {".npy": "DenseFile", ".npz": "SparseFile", ".json": "IdListFile"}
        encoders.append(encoder(kinds[file.split()[1]], file, file))
    return encoders


MIGRATIONS: dict[int, Callable[[Checkpoint, dict[str, Any]], None]] = {1: _from_1, 2: _from_2}
