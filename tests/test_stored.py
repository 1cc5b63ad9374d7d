"""What users stored with an earlier release still opens. stored/<n> is format version n."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import cli


@pytest.mark.parametrize(
    "folder", sorted(Path(__file__).with_name("stored").iterdir()), ids=lambda f: f.name
)
def test_a_stored_run_predicts_resumes_and_repeats(folder):
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    cli("predict --ckpt_path best.ckpt --output now.csv")
    pd.testing.assert_frame_equal(pd.read_csv("now.csv"), pd.read_csv("predictions.csv"), atol=1e-5)
    cli("fit --ckpt_path last.ckpt --trainer.max_epochs 8 --trainer.logger false")
    cli("fit --config config.yaml --trainer.default_root_dir again")
    results = [json.loads(Path(run, "result.json").read_text()) for run in ("runs", "again")]
    assert [result["epochs"] for result in results] == [8, 6]
