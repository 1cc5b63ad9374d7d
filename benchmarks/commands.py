"""The wall time of whole commands, start-up included, beside that of importing Lightning.

    python benchmarks/commands.py [CHECKOUT ...]

Several checkouts take turns. Each figure is the median of the rounds.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

IMPORT = "import lightning.pytorch"
COMMANDS = [
    "fit --config nasa/cora",
    "predict --ckpt_path runs/NASA-Cora/version_0/checkpoints/best.ckpt",
    "benchmark --datasets Cora",
]


def seconds(arguments: list[str], folder: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started


def measure(checkout: Path) -> dict[str, float]:
    """A script imports the package that lies beside it, whichever is installed."""
    script = str(checkout.resolve() / "train.py")
    lines = {IMPORT: ["-c", IMPORT]} | {each: [script, *each.split()] for each in COMMANDS}
    with tempfile.TemporaryDirectory() as folder:
        return {name: seconds(arguments, folder) for name, arguments in lines.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="*", type=Path, default=[Path(__file__).parents[1]])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    turns = options.checkouts * options.rounds
    table = pd.DataFrame(map(measure, turns), list(map(str, turns))).groupby(level=0).median().T
    ratios = (table / table.loc[IMPORT]).add_suffix(" ÷ the import")
    print(table.join(ratios).to_markdown(floatfmt=".2f"))


if __name__ == "__main__":
    main()
