"""A command's overrides, sorted by what they are for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from goodnoise.experiments.config import overrides
from goodnoise.experiments.config.composer import Composer
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.config.search import intervals_in, is_swept
from goodnoise.experiments.errors import UserError

# Hydra composes and launches. The sweep, the output folders and the logs are goodnoise's own.
_HYDRA_SETTINGS_THAT_ACT = (
    "hydra/launcher",
    "hydra.launcher",
    "hydra.job.name",
    "hydra.job.env_set",
    "hydra.job.env_copy",
)


@dataclass(frozen=True)
class Command:
    overrides: dict[
        str, list[Any]
    ]  # what may change a result; a key with several values or an interval is swept
    hydra: dict[str, Any]
    options: Options
    listed_seeds: list[int]
    names_seeds: bool = False  # the command has `seed` or `seeds`

    def seeds(self, default: int) -> Sequence[int]:
        first = self.options.seed
        return self.listed_seeds or range(first, first + (self.options.seeds or default))


def read_command(arguments: Sequence[str], composer: Composer, default_trials: bool = False) -> Command:
    """`default_trials` says that the command can search an interval without `trials`."""
    settings, hydra = {}, {}
    options: dict[str, Any] = {}
    seeds: list[int] = []
    for key, values in overrides.parse(arguments, composer.loader).items():
        name = key.lstrip("+")
        for_hydra = name.lstrip("~").replace("/", ".").partition(".")[0] == "hydra"
        if for_hydra:
            _check_hydra_setting(name.lstrip("~"))
        if name == "seed":  # `seed` and `++seed` are one setting, whose last mention counts
            seeds = []
            options.pop("seed", None)
        if name == "seed" and is_swept(values):
            if wrong := [seed for seed in values if type(seed) is not int or seed < 0]:
                raise UserError(f"seed={wrong[0]} is not allowed: it should be a whole number from 0 up")
            seeds = list(dict.fromkeys(values))
        elif name not in Options.model_fields and not for_hydra:
            settings[key] = values
        elif name in ("variant", "claim") and len(values) > 1:
            options[name] = values
        elif is_swept(values):
            raise UserError(f"{key} takes one value for the whole command, and cannot be swept")
        elif name in Options.model_fields:
            options[name] = values[0]
        else:
            hydra[key] = values[0]
    if seeds and options.get("seeds"):
        raise UserError("give either a list, as in seed=0,1,2, or a count, as in seeds=3")
    if (intervals := intervals_in(settings)) and options.get("trials") is None and not default_trials:
        raise UserError(
            f"{next(iter(intervals))} is an interval. To search it, use `train -m` with a number of "
            "trials, such as trials=16."
        )
    if hydra:
        composer.whole(hydra)  # refuses a wrong one now, even if there turns out to be nothing to launch
    names_seeds = bool(seeds or "seed" in options or options.get("seeds"))
    return Command(settings, hydra, composer.options(options), seeds, names_seeds)


def _check_hydra_setting(name: str) -> None:
    if not any(f"{name}.".startswith(f"{known}.") for known in _HYDRA_SETTINGS_THAT_ACT):
        raise UserError(
            f"{name} would have no effect: goodnoise makes its own sweeps (-m key=a,b), writes to runs_dir "
            "and results_dir, and finds your files by --config-dir. Of Hydra's own settings, it takes "
            f"{', '.join(_HYDRA_SETTINGS_THAT_ACT)}."
        )
