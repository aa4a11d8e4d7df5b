"""`goodnoise runs`: the store as a table."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from filelock import Timeout

from goodnoise.experiments.config.experiment import GROUPS
from goodnoise.experiments.config.overrides import as_text
from goodnoise.experiments.config.schema import suggestion
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.store.curves import CurvePoint, latest, read_curve, status
from goodnoise.experiments.store.records import Record, RunFolder, stored_runs

STATES = ("finished", "diverged", "running", "stopped", "failed", "damaged")

_SHORTHAND_OF = {
    "regularizer.layer.epsilon": "regularizer.epsilon",
    "regularizer.layer.p": "regularizer.epsilon",
    "regularizer.layer.patch_size": "regularizer.patch",
}


class Listed(NamedTuple):
    """`settings` are by their dotted keys. `reached` is the last point of a run that has no results."""

    key: str
    state: str
    settings: dict[str, Any]
    record: Record | None = None
    reached: CurvePoint | None = None

    @property
    def results(self) -> dict[str, float]:
        return self.record.results if self.record else {}

    @property
    def result(self) -> str:
        if self.reached:
            return status(self.reached, self.settings["recipe.steps"])
        return next((f"{name} {value:.4g}" for name, value in self.results.items()), "")


def list_runs(runs_dir: Path, filters: Mapping[str, Sequence[Any]]) -> list[Listed]:
    return filtered(
        [_listed(each) for folders in stored_runs(runs_dir).values() for each in folders], filters
    )


def filtered(runs: Sequence[Listed], filters: Mapping[str, Sequence[Any]]) -> list[Listed]:
    """The runs that have one of the wanted values for every key. `state` and `key` filter too."""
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
            {"state": run.state, "key": run.key}.get(key, as_text(run.settings.get(key, "none"))) in values
            for key, values in wanted.items()
        )
    ]


def table_of(runs: Sequence[Listed]) -> tuple[list[str], list[list[Any]]]:
    """Columns, and a row for each run. None stands for what a run does not have."""
    facts = [_facts(run) for run in runs]
    fact_names = dict.fromkeys(["key", "state", *(name for each in facts for name in each)])
    result_names = dict.fromkeys(name for run in runs for name in run.results)
    setting_names = sorted({name for run in runs for name in run.settings})
    taken = {*fact_names, *setting_names}  # a user's metric may be called precision, as a setting is
    results = [f"results.{name}" if name in taken else name for name in result_names]
    rows = [
        [
            *map(own.get, fact_names),
            *map(run.results.get, result_names),
            *map(run.settings.get, setting_names),
        ]
        for run, own in zip(runs, facts, strict=True)
    ]
    return [*fact_names, *results, *setting_names], rows


def _facts(run: Listed) -> dict[str, Any]:
    recorded = run.record.model_dump(include={"seconds", "data_checksum", "commit"}) if run.record else {}
    return {"key": run.key, "state": run.state, **recorded, **(run.reached._asdict() if run.reached else {})}


def distinguishing(runs: Sequence[Listed]) -> list[str]:
    """For each run its choice of groups, and the settings in which runs with the same choice differ.

    A setting that only some of them have differs too, and so does a folder whose images have changed.
    """
    own = [
        {key: as_text(value) for key, value in run.settings.items() if value is not None}
        | ({"dataset.checksum": run.record.data_checksum} if run.record else {})
        for run in runs
    ]

    def choice(settings: dict[str, str], key: str) -> tuple[str, str] | None:
        group = key.partition(".")[0]
        return (group, settings.get(group, "none")) if key != group else None

    runs_with = Counter(item for settings in own for item in [None, *settings.items()])
    values: dict[object, Counter[str]] = defaultdict(Counter)
    for settings in own:
        for key, value in settings.items():
            values[key, choice(settings, key)][value] += 1

    def differs(settings: dict[str, str], key: str) -> bool:
        found = values[key, choice(settings, key)]
        only_some_have_it = found.total() < runs_with[choice(settings, key)] and key != "dataset.checksum"
        return len(found) > 1 or only_some_have_it

    return [
        " ".join(
            f"{key}={value}"
            for key, value in settings.items()
            if key in GROUPS or (not _repeats_a_shorthand(run, key) and differs(settings, key))
            if (key, value) != ("study", "network") and not (key in GROUPS and value == "none")
        )
        for run, settings in zip(runs, own, strict=True)
    ]


def _repeats_a_shorthand(run: Listed, key: str) -> bool:
    """Whether this argument of a regularizer's layer equals the shorthand that usually sets it."""
    return key in _SHORTHAND_OF and run.settings[key] == run.settings.get(_SHORTHAND_OF[key])


def _listed(folder: RunFolder) -> Listed:
    if record := folder.record():
        settings = dict(_by_dotted_key({**record.settings, "seed": record.seed}))
        return Listed(folder.key, record.state, settings, record)
    settings = dict(_by_dotted_key(folder.settings()))
    points = read_curve(folder.metrics) if "recipe.steps" in settings else []
    return Listed(folder.key, _unfinished_state(folder), settings, None, latest(points) if points else None)


def _unfinished_state(folder: RunFolder) -> str:
    try:
        with folder.lock().acquire(blocking=False):
            pass
    except Timeout:
        return "running"
    except OSError:  # a read-only store
        pass
    return "damaged" if folder.record_file.exists() else "failed" if folder.error.exists() else "stopped"


def _by_dotted_key(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """As they are typed: a group's name stands under the group's own key, and a list is text."""
    for name, value in settings.items():
        key = f"{prefix}{name}"
        if isinstance(value, dict):
            yield from _by_dotted_key(value, f"{key}.")
        elif value is None and key in GROUPS:
            yield key, "none"
        else:
            yield key.removesuffix(".name"), as_text(value) if isinstance(value, list) else value
