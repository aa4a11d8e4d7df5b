"""The suite behind the `goodnoise` command. `load_run` opens a finished run."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from goodnoise.experiments.studies.network.loading import load_run

__all__ = ["load_run"]


def __getattr__(name: str) -> object:
    # On demand, so that `goodnoise --help` does not wait for torch.
    if name == "load_run":
        from goodnoise.experiments.studies.network.loading import load_run

        return load_run
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
