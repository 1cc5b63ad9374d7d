import errno
import itertools
import os
import zipfile
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import fit, loaded, planted
from lightning import Trainer

from graph_reg import NASA, GraphClassifier, GraphRegError, Supervised
from graph_reg.callbacks.checkpoints import SafeCheckpointIO

BEST, LAST = Path("checkpoints/best.ckpt"), Path("checkpoints/last.ckpt")
STORED = {"logger": False}


def test_objects_among_the_settings_stay_out_of_the_file():
    class Odd(Supervised):
        def __init__(self, schedule, folder, weight, **kwargs):
            super().__init__(**kwargs)

    fit(Odd, trainer=STORED, schedule=torch.nn.ReLU(), folder=Path("a"), weight=np.float32(2))
    for path in (BEST, LAST):
        checkpoint = torch.load(path, weights_only=True)
        assert checkpoint["graph_reg"]["format_version"] == 3
        assert checkpoint["datamodule_hyper_parameters"]["split_seed"] == 0
        settings = checkpoint["hyper_parameters"]
        assert (settings["folder"], settings["weight"], "schedule" in settings) == ("a", 2, False)


@pytest.mark.parametrize(
    ("interruption", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left"), GraphRegError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_an_interrupted_write_leaves_the_previous_checkpoint(monkeypatch, interruption, raised):
    SafeCheckpointIO().save_checkpoint({"epoch": 1}, LAST)

    def cut_short(descriptor):
        os.ftruncate(descriptor, 10)
        assert torch.load(LAST) == {"epoch": 1}  # What a kill at this moment would leave.
        raise interruption

    monkeypatch.setattr(os, "fsync", cut_short)
    with pytest.raises(raised):
        SafeCheckpointIO().save_checkpoint({"epoch": 2}, LAST)
    assert torch.load(LAST) == {"epoch": 1}
    assert list(LAST.parent.iterdir()) == [LAST]


def test_a_file_that_would_run_code_is_refused():
    class Payload:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    torch.save({"state_dict": Payload()}, "bad.ckpt")
    with pytest.raises(GraphRegError, match="more than weights"):
        Trainer(logger=False).test(NASA(), loaded(), "bad.ckpt", weights_only=False)
    assert not Path("ran").exists()


def test_a_later_format_is_refused():
    fit(Supervised, trainer=STORED)
    checkpoint = torch.load(BEST)
    checkpoint["graph_reg"]["format_version"] = 99
    torch.save(checkpoint, BEST)
    with pytest.raises(GraphRegError, match="upgrade graph-reg"):
        Supervised.load_from_checkpoint(BEST)


@pytest.mark.parametrize(
    ("data", "settings", "cause"),
    [
        (planted(), {"split": "random", "train_per_class": 3, "val_per_class": 3}, "another split"),
        (planted(), {"scaling": "none"}, "scaling auto"),
        (planted(x=torch.randn(90, 5)), {}, "disagree on their sizes"),
    ],
)
def test_other_data_is_not_scored_silently(data, settings, cause):
    fit(Supervised, trainer=STORED)
    with pytest.raises(GraphRegError, match=cause):
        Trainer(logger=False).test(Supervised(), loaded(data, **settings), BEST)


def test_best_cannot_be_resumed_and_a_finished_run_can():
    finished = fit(Supervised, trainer=STORED)
    with pytest.raises(GraphRegError, match=r"resume from last\.ckpt"):
        fit(Supervised, ckpt_path=BEST)
    again = fit(Supervised, ckpt_path=LAST, trainer=STORED | {"default_root_dir": "again"})
    torch.testing.assert_close(again.model.state_dict(), finished.model.state_dict())
    torch.testing.assert_close(
        torch.load("again" / BEST)["state_dict"], torch.load(BEST)["state_dict"]
    )


def test_a_second_run_without_a_logger_keeps_the_first():
    fit(Supervised, trainer=STORED)
    first = BEST.read_bytes()
    fit(NASA, trainer=STORED)
    assert BEST.read_bytes() == first
    assert torch.load("version_0" / BEST)["graph_reg"]["model_class"].endswith("NASA")


def test_every_damaged_block_is_refused_by_every_loader():
    fit(NASA, trainer=STORED)
    content = LAST.read_bytes()
    with zipfile.ZipFile(LAST) as archive:
        blocks = [archive.read(each) for each in archive.infolist() if each.file_size > 200]
    assert len(blocks) > 3
    for block in blocks:
        damaged = bytearray(content)
        damaged[content.index(block) + len(block) // 2] ^= 1
        Path("bad.ckpt").write_bytes(damaged)
        for load in NASA.load_from_checkpoint, GraphClassifier.load:
            with pytest.raises(GraphRegError, match="is damaged"):
                load("bad.ckpt")
    with pytest.raises(GraphRegError, match="is damaged"):
        Trainer(logger=False).predict(NASA(), loaded(), ckpt_path="bad.ckpt")


@pytest.mark.parametrize("denials", [3, 100])
def test_a_rename_that_is_denied_for_a_moment_is_tried_again(monkeypatch, denials):
    SafeCheckpointIO().save_checkpoint({"epoch": 1}, LAST)
    attempts, replace = itertools.count(), Path.replace

    def busy(source, target):
        if next(attempts) < denials:
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", busy)
    monkeypatch.setattr("time.sleep", lambda _: None)
    with pytest.raises(GraphRegError, match="has it open") if denials > 3 else nullcontext():
        SafeCheckpointIO().save_checkpoint({"epoch": 2}, LAST)
    assert torch.load(LAST) == {"epoch": 1 if denials > 3 else 2}
    assert list(LAST.parent.iterdir()) == [LAST]
