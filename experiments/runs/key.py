"""A run's key: a fingerprint of all that decides its result, and its seed."""

from goodnoise.experiments.config.experiment import Experiment
from goodnoise.experiments.config.schema import digest

# Raise this when a fix changes the numbers of existing runs. Their lines are then kept, but fill no cell.
RESULTS_VERSION = 1


def fingerprint(experiment: Experiment, data_checksum: str) -> str:
    return digest([RESULTS_VERSION, data_checksum, experiment.identity()])


def run_key(fingerprint: str, seed: int) -> str:
    """The `-s` keeps YAML and spreadsheets from reading a key such as 12345e67 as a number."""
    return f"{fingerprint}-s{seed}"


def split_key(key: str) -> tuple[str, int] | None:
    fingerprint, _, seed = key.partition("-s")
    return (fingerprint, int(seed)) if seed.isdecimal() else None
