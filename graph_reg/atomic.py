"""Writing a file so that a kill or a full disk leaves the previous one whole."""

import os
import uuid
from pathlib import Path

from graph_reg.errors import GraphRegError


def write_atomically(path: str | Path, content: bytes | memoryview | str) -> None:
    """Replace `path` with `content`, or leave it as it was."""
    path = Path(path)
    # Beside the target, because a rename is atomic only within one file system.
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise GraphRegError(
            f"Cannot write {path}: {error.strerror}. Free some space or choose another folder."
        ) from error
