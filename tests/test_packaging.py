import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_the_presets_and_the_checksums(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory="dist", versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path)
    assert Path("graph_reg/data/files.txt").is_file()
    assert Path("graph_reg/insight/report.html").is_file()
    code = "from graph_reg.core.settings import find_config; print(find_config('NASA/Cora'))"
    found = subprocess.check_output([sys.executable, "-c", code], text=True).strip()
    assert found == str(tmp_path / "graph_reg/configs/nasa/cora.yaml")
