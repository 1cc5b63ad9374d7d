import json
from pathlib import Path

import pandas as pd
import pytest
import torch
from helpers import cli, cli_error, fit, loaded, planted, same_weights

from graph_reg import NASA, GraphRegError, Supervised
from graph_reg.callbacks.keeper import run_of

LAST = "checkpoints/last.ckpt"


@pytest.mark.parametrize("name", ["lr", "weight_decay"])
def test_a_changed_setting_takes_effect_and_is_reported(name):
    before = fit(Supervised, trainer={"logger": False}).model.hparams[name]
    with pytest.warns(UserWarning, match=f"Resuming with {name} 0.5"):
        trainer = fit(Supervised, epochs=10, ckpt_path=LAST, **{name: 0.5})
    result = run_of(trainer).result
    assert trainer.optimizers[0].param_groups[0][name] == result["model"][name] == 0.5
    assert result["resumed"]["earlier_settings"] == {name: before}


def test_a_longer_run_keeps_its_warm_up():
    fit(NASA, epochs=9, trainer={"logger": False})
    assert fit(NASA, epochs=30, ckpt_path=LAST).model.warmup_epochs == 3


def relabelled(node):
    return planted(y=planted().y.index_fill(0, torch.tensor([node]), (node + 1) % 3))


@pytest.mark.parametrize(
    ("graph", "settings", "cause"),
    [
        (relabelled(0), {}, "other labels"),
        (relabelled(20), {}, "other labels"),
        (planted(edge_index=planted().edge_index[:, 5:]), {}, "edges"),
        (planted(x=planted(seed=1).x), {}, "features"),
        (planted(train_mask=torch.arange(90) < 9), {}, "another split"),
        (planted(), {"monitor": "val/acc"}, "another monitor"),
    ],
)
@pytest.mark.filterwarnings("ignore:Resuming with")
def test_a_resumed_run_never_mixes_two_runs(graph, settings, cause):
    fit(Supervised, trainer={"logger": False})
    with pytest.raises(GraphRegError, match=f"{cause}.*start a new run"):
        fit(Supervised, loaded(graph), epochs=10, ckpt_path=LAST, **settings)


def test_new_labels_in_a_table_are_not_ignored():
    graph = planted()
    nodes = pd.DataFrame(graph.x.numpy()).add_prefix("word").assign(id=range(90), topic=graph.y)
    nodes.assign(topic=nodes.topic.where(nodes.id < 60)).to_csv("nodes.csv", index=False)
    table = "--data.nodes nodes.csv --data.label topic"
    cli(f"fit --model Supervised {table} --trainer.max_epochs 4 --trainer.logger false")
    resume = f"fit --ckpt_path runs/{LAST} --trainer.max_epochs 6 --trainer.logger false"
    # A run that began again would come to the fourth epoch, and be killed.
    cli(f"{resume} --trainer.callbacks+=helpers.KillAt --trainer.callbacks.epoch 3")
    cli(f"fit --model Supervised {table} --trainer.max_epochs 6 --trainer.logger false")
    resumed, unbroken = (
        json.loads(Path(f"runs/version_{n}/result.json").read_text()) for n in (0, 1)
    )
    assert ("resumed" in resumed, resumed["epochs"]) == (True, 6)
    weights = (torch.load(f"runs/version_{n}/{LAST}")["state_dict"] for n in (0, 1))
    assert same_weights(*weights)
    assert resumed["val_loss"] == unbroken["val_loss"]
    nodes.to_csv("nodes.csv", index=False)
    assert "other labelled nodes" in cli_error(resume)
