import weakref

import pytest
import torch
from helpers import BARE, fit, whole_batch
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint

from graph_reg import NASA, GraphRegError, SMixup, Supervised


@pytest.mark.parametrize(
    ("method", "name", "value"),
    [
        (Supervised, "dropout", 1.0),
        (Supervised, "lr", 0),
        (Supervised, "lr", float("nan")),
        (Supervised, "hidden_channels", 0),
        (Supervised, "monitor", "test/acc"),
        (NASA, "temperature", 0),
        (NASA, "alpha", -1),
        (NASA, "augmentation", "shuffle"),
        (NASA, "alignment", 2),
        (SMixup, "pool_ratio", 0.6),
        (SMixup, "warmup_epochs", -1),
    ],
)
def test_settings_out_of_range_are_named(method, name, value):
    with pytest.raises(GraphRegError, match=f"^{name} is "):
        method(**{name: value})


def test_lightning_s_own_callbacks_can_monitor_the_scores():
    stopping = EarlyStopping("val/loss", min_delta=10, patience=2)
    saving = ModelCheckpoint("own", "top", monitor="gap/acc")
    trainer = fit(Supervised, epochs=30, trainer={"logger": False, "callbacks": [stopping, saving]})
    assert trainer.current_epoch == 3
    assert "graph_reg" in torch.load("own/top.ckpt", weights_only=True)


def test_the_training_batch_holds_only_training_labels():
    seen = []

    class Watched(Supervised):
        def losses(self, batch):
            seen.append((set(vars(batch)), batch.train.nodes.tolist()))
            return super().losses(batch)

    fit(Watched, epochs=1)
    assert seen == [({"features", "graph", "train", "nodes"}, list(range(12)))]


def test_other_precisions_are_refused():
    with pytest.raises(GraphRegError, match="use 32-true"):
        fit(Supervised, trainer=BARE | {"precision": "64-true"})


def test_remember_keeps_any_number_of_results_for_as_long_as_their_inputs():
    model, batch, calls = Supervised(), whole_batch(), []

    def compute(batch, hops):
        calls.append(hops)
        return torch.full((1,), hops)

    for _ in range(3):
        found = [model.remember(compute, batch, hops) for hops in range(20)]
    assert calls == [int(each) for each in found] == list(range(20))
    result = weakref.ref(found[0])
    del batch, found
    assert result() is None
