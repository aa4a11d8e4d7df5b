"""A run's key: a fingerprint of all that decides its result, and its seed."""

import itertools
from collections.abc import Mapping

from goodnoise.experiments.config.experiment import Experiment
from goodnoise.experiments.config.schema import digest
from goodnoise.experiments.config.source import edits
from goodnoise.experiments.config.versions import VERSIONS, raised_versions

# Raise this when a fix changes the numbers of all runs. `config.versions` does it for one component.
RESULTS_VERSION = 1
ALL_RUNS = "all runs"


def declared_versions() -> dict[str, int]:
    """Saved with a plan, so that a later release can tell which of its cells a fix concerns."""
    return {ALL_RUNS: RESULTS_VERSION, **VERSIONS}


def fingerprint(experiment: Experiment, data_checksum: str) -> str:
    return _fingerprint(experiment, data_checksum, RESULTS_VERSION, raised_versions(experiment.targets()))


def superseded_fingerprints(experiment: Experiment, data_checksum: str) -> list[str]:
    """The fingerprints that the same settings had under earlier versions."""
    versions = raised_versions(experiment.targets())
    histories = [range(1, latest + 1) for latest in (RESULTS_VERSION, *versions.values())]
    *earlier, _current = itertools.product(*histories)
    return [
        _fingerprint(experiment, data_checksum, results_version, dict(zip(versions, numbers, strict=True)))
        for results_version, *numbers in earlier
    ]


def _fingerprint(
    experiment: Experiment, data_checksum: str, results_version: int, versions: Mapping[str, int]
) -> str:
    raised = {name: version for name, version in versions.items() if version > 1}
    edited = edits(experiment.runner, experiment.unused_modules)  # a `_target_`'s edits are in its identity
    return digest([results_version, data_checksum, experiment.identity(), *filter(None, [raised, edited])])


def run_key(fingerprint: str, seed: int) -> str:
    """The `-s` keeps YAML and spreadsheets from reading a key such as 12345e67 as a number."""
    return f"{fingerprint}-s{seed}"


def split_key(key: str) -> tuple[str, int] | None:
    fingerprint, _, seed = key.partition("-s")
    return (fingerprint, int(seed)) if seed.isdecimal() else None
