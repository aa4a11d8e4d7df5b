"""The suite behind the `goodnoise` command, and its functions for Python: see docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING

from goodnoise.experiments.errors import RunDivergedError, RunFailedError

if TYPE_CHECKING:
    from goodnoise.experiments.commands.python_api import load_runs, train
    from goodnoise.experiments.studies.network.loading import load_run

__all__ = ["RunDivergedError", "RunFailedError", "load_run", "load_runs", "train"]

_MODULES = {
    "load_run": "studies.network.loading",
    "load_runs": "commands.python_api",
    "train": "commands.python_api",
}


def __getattr__(name: str) -> object:
    # On demand, so that `goodnoise --help` does not wait for torch.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
