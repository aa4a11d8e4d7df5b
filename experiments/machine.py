"""The cores and memory that this process may really use."""

from pathlib import Path

import joblib
import psutil


def cores() -> int:
    return int(joblib.cpu_count())


def memory() -> int:
    """Bytes: the machine's, or the tightest limit of a container or a cluster job around us."""
    root, membership = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
    files = []
    for line in membership.read_text().splitlines() if membership.exists() else []:
        group = Path(line.split(":", 2)[2].lstrip("/"))
        for level in (group, *group.parents):
            files += [root / level / "memory.max", root / "memory" / level / "memory.limit_in_bytes"]
    limits = [file.read_text().strip() for file in files if file.exists()]
    return min([psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdecimal())])
