"""How much memory is free, so that a job too large for it is refused and not killed."""

from collections.abc import Iterator
from pathlib import Path

import psutil
import torch

_MEMBERSHIPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, of which cgroup v2 names none: the limit, the use, and the cache within that.
_NAMES = {
    "": ("memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":  # What torch keeps from earlier steps is free to it.
        kept = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + kept
    return min([psutil.virtual_memory().available, *_free_in_groups()])


def _free_in_groups() -> Iterator[int]:
    """Under each limit of a container, of SLURM or of systemd, which may be that of a parent."""
    for line in _read(_MEMBERSHIPS).splitlines():
        _, controllers, path = line.split(":", 2)
        for controller in _NAMES.keys() & controllers.split(","):
            of_limit, of_use, of_cache = _NAMES[controller]
            own = Path(path.lstrip("/"))
            for group in (_GROUPS / controller / each for each in (own, *own.parents)):
                if (limit := _read(group / of_limit)).isdecimal():
                    counts = dict(map(str.split, _read(group / "memory.stat").splitlines()))
                    used = int(_read(group / of_use) or psutil.Process().memory_info().rss)
                    yield int(limit) - used + sum(int(counts.get(name, 0)) for name in of_cache)


def _read(file: Path) -> str:
    try:
        return file.read_text().strip()
    except OSError:
        return ""
