"""Finding a benchmark's raw files, or downloading them, with their checksums verified."""

import os
from dataclasses import dataclass
from pathlib import Path

import pooch
from filelock import FileLock

from graph_reg.core.errors import GraphRegError


@dataclass(frozen=True)
class RawFile:
    """A published file: its place below a data folder, its checksum and its address."""

    path: str
    sha256: str
    url: str


def published_files(name: str) -> list[RawFile]:
    """The raw files of a benchmark."""
    lines = Path(__file__).with_name("files.txt").read_text().splitlines()
    return [RawFile(*line.split()) for line in lines if line.startswith(f"{name}/")]


def raw_folder(files: list[RawFile]) -> Path:
    """A folder that holds all of `files`, verified.

    It is below `GRAPH_REG_DATA` if they are all there, and that folder is never written to.
    Otherwise it is in the user's cache, where missing and damaged files are downloaded.
    """
    folder = Path(files[0].path).parent
    given = os.environ.get("GRAPH_REG_DATA")
    root = Path(given).expanduser() if given else None
    if root and all((root / file.path).is_file() for file in files):
        for file in files:
            if pooch.file_hash(str(root / file.path)) != file.sha256:
                raise GraphRegError(
                    f"{root / file.path} does not match its checksum; replace it with {file.url}"
                )
        return root / folder

    cache = Path(pooch.os_cache("graph_reg")) / folder
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache.with_suffix(".lock")):
            for file in files:
                pooch.retrieve(file.url, file.sha256, Path(file.path).name, cache, progressbar=True)
    except (OSError, ValueError) as error:
        cause = "checksum mismatch" if type(error) is ValueError else type(error).__name__
        place = root / folder if root else f"{cache} or $GRAPH_REG_DATA/{folder}"
        raise GraphRegError(
            f"Cannot download {folder.parent} ({cause}). Try again, or put these files in "
            f"{place}: {' '.join(file.url for file in files)}"
        ) from error
    return cache
