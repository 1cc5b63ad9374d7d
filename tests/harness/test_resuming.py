import json
from pathlib import Path

import pandas as pd
import pytest
import torch
from helpers import cli, cli_error, fit, loaded, planted

from graph_reg import NASA, GraphRegError, Supervised
from graph_reg.callbacks import RunResult
from graph_reg.callbacks.lookup import callback_of

LAST = "checkpoints/last.ckpt"


@pytest.mark.parametrize("name", ["lr", "weight_decay"])
def test_a_changed_setting_takes_effect_and_is_reported(name):
    before = fit(Supervised, trainer={"logger": False}).model.hparams[name]
    with pytest.warns(UserWarning, match=f"Resuming with {name} 0.5"):
        trainer = fit(Supervised, epochs=10, ckpt_path=LAST, **{name: 0.5})
    result = callback_of(trainer, RunResult).result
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
    cli(f"fit {table} --trainer.max_epochs 4 --trainer.logger false")
    resume = f"fit --ckpt_path runs/{LAST} --trainer.max_epochs 6 --trainer.logger false"
    cli(resume)
    assert json.loads(Path("runs/version_0/result.json").read_text())["epochs"] == 6
    nodes.to_csv("nodes.csv", index=False)
    assert "other labelled nodes" in cli_error(resume)
