"""Which code and machine made a result. Nothing here names a user, a host or a path."""

import functools
import json
import platform
import re
import subprocess
from importlib import metadata
from pathlib import Path

_LIBRARIES = ("goodnoise", "torch", "numpy", "scikit-learn")


def commit() -> str:
    """Of the checkout that holds this file, or that pip installed from. `+` marks uncommitted changes."""
    root = Path(__file__).resolve().parents[2]
    if not (root / ".git").exists():
        origin = json.loads(metadata.distribution("goodnoise").read_text("direct_url.json") or "{}")
        return str(origin.get("vcs_info", {}).get("commit_id", ""))[:12]

    def git(*arguments: str) -> str:
        return subprocess.run(["git", "-C", root, *arguments], capture_output=True, text=True).stdout.strip()

    try:
        changed = git("status", "--porcelain", "conf", "experiments", "models", "regularizers")
        return git("rev-parse", "--verify", "--short=12", "HEAD") + ("+" if changed else "")
    except FileNotFoundError:  # no git on this machine
        return ""


@functools.cache
def versions() -> str:
    libraries = (f"{name} {metadata.version(name)}" for name in _LIBRARIES)
    return ", ".join([f"python {platform.python_version()}", *libraries])


@functools.cache
def processor() -> str:
    description = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", description.read_text()) if description.exists() else None
    return found[1] if found else f"{platform.system()} {platform.machine()}"
