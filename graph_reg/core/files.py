"""Writing a file so that a kill or a full disk leaves the previous one whole."""

import os
import re
import uuid
from pathlib import Path

import tenacity

from graph_reg.core.errors import GraphRegError


def is_url(path: str | Path) -> bool:
    # As a Path, s3://bucket reads s3:/bucket. One letter before the colon is a Windows drive.
    return re.match(r"[A-Za-z][\w+.-]+:[/\\]", str(path)) is not None


def local_path(path: str | Path, setting: str) -> Path:
    """`path` as a place to write to, unless it is a URL."""
    if is_url(path):
        raise GraphRegError(
            f"{setting} is the URL {path}; give a local or mounted path, and copy the files there."
        )
    return Path(path).expanduser()


def file_name(label: str) -> str:
    """A user's label as the name of a file or folder, on any system."""
    return re.sub(r"[^\w=+.-]+", "_", label)[:100].strip("._") or "_"


# Windows denies it while a virus scanner, an indexer or a viewer has either file open.
@tenacity.retry(
    retry=tenacity.retry_if_exception_type(PermissionError),
    wait=tenacity.wait_exponential(0.02, max=1),
    stop=tenacity.stop_after_attempt(12),
    reraise=True,
)
def _rename(source: Path, target: Path) -> None:
    source.replace(target)


def write_atomically(path: str | Path, content: bytes | memoryview | str) -> None:
    """Replace `path` with `content`, or leave it as it was. Text is written as UTF-8."""
    path = local_path(path, "The output")
    # Beside the target, because a rename is atomic only within one file system.
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            _rename(partial, path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        is_denied = isinstance(error, PermissionError)
        remedy = "Close any program that has it open" if is_denied else "Free some space"
        raise GraphRegError(
            f"Cannot write {path}: {error.strerror}. {remedy}, or choose another folder."
        ) from error
