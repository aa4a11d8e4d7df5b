"""`goodnoise runs`: the store as a table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from filelock import Timeout

from goodnoise.experiments.config.experiment import GROUPS
from goodnoise.experiments.config.overrides import as_text, flattened
from goodnoise.experiments.config.schema import suggestion
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.store.records import RunFolder, stored_runs

STATES = ("finished", "diverged", "running", "stopped", "failed", "damaged")

_SHORTHAND_OF = {
    "regularizer.layer.epsilon": "regularizer.epsilon",
    "regularizer.layer.p": "regularizer.epsilon",
    "regularizer.layer.patch_size": "regularizer.patch",
}


class Listed(NamedTuple):
    key: str
    state: str
    result: str
    settings: dict[str, str]
    summary: str = ""


def list_runs(runs_dir: Path, filters: Mapping[str, Sequence[Any]]) -> list[Listed]:
    """The runs that have one of the wanted values for every key. `state` and `key` filter too."""
    runs = [_listed(folder) for folders in stored_runs(runs_dir).values() for folder in folders]
    runs = [run._replace(summary=words) for run, words in zip(runs, _distinguishing(runs), strict=True)]
    wanted = {key.lstrip("+"): {as_text(value) for value in values} for key, values in filters.items()}
    if strange := wanted.get("state", set()) - {*STATES}:
        raise UserError(f"state={min(strange)} should be one of {', '.join(STATES)}")
    known = {"state", "key", *GROUPS, *(key for run in runs for key in run.settings)} - {"test_noise"}
    if runs and (strange := wanted.keys() - known):
        raise UserError(f"no stored run has the setting {min(strange)}.{suggestion(min(strange), [*known])}")
    return [
        run
        for run in runs
        if all(
            {"state": run.state, "key": run.key}.get(key, run.settings.get(key, "none")) in values
            for key, values in wanted.items()
        )
    ]


def _distinguishing(runs: Sequence[Listed]) -> list[str]:
    """For each run its choice of groups, and the settings in which runs with the same choice differ."""

    def scope(run: Listed, key: str) -> tuple[str, str | None]:
        return key, run.settings.get(key.partition(".")[0]) if "." in key else None

    values = defaultdict(set)
    for run in runs:
        for key, value in run.settings.items():
            values[scope(run, key)].add(value)
    return [
        " ".join(
            f"{key}={value}"
            for key, value in run.settings.items()
            if key in GROUPS or (not _repeats_a_shorthand(run, key) and len(values[scope(run, key)]) > 1)
            if (key, value) not in [("study", "network"), *((group, "none") for group in GROUPS)]
        )
        for run in runs
    ]


def _repeats_a_shorthand(run: Listed, key: str) -> bool:
    """Whether this argument of a regularizer's layer equals the shorthand that usually sets it."""
    return key in _SHORTHAND_OF and run.settings[key] == run.settings.get(_SHORTHAND_OF[key])


def _listed(folder: RunFolder) -> Listed:
    if record := folder.record():
        result = next((f"{name} {value:.4g}" for name, value in record.results.items()), "")
        return Listed(folder.key, record.state, result, _texts({**record.settings, "seed": record.seed}))
    try:
        settings = yaml.safe_load(folder.config.read_bytes())
    except (OSError, yaml.YAMLError):
        settings = {}
    return Listed(
        folder.key, _unfinished_state(folder), "", _texts(settings if isinstance(settings, dict) else {})
    )


def _unfinished_state(folder: RunFolder) -> str:
    try:
        with folder.lock().acquire(blocking=False):
            pass
    except Timeout:
        return "running"
    except OSError:  # a read-only store
        pass
    return "damaged" if folder.record_file.exists() else "failed" if folder.error.exists() else "stopped"


def _texts(settings: dict[str, Any]) -> dict[str, str]:
    return {
        key.removesuffix(".name"): "none" if key in GROUPS and value is None else as_text(value)
        for key, value in flattened(settings).items()
    }
