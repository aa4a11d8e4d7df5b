"""Who takes part in a comparison, and the trials that each is tuned over."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from goodnoise.experiments.config import overrides
from goodnoise.experiments.config.command import Command
from goodnoise.experiments.config.composer import Composer
from goodnoise.experiments.config.network import NetworkExperiment, Recipe
from goodnoise.experiments.config.regularizers import parts_of
from goodnoise.experiments.config.search import Interval, Range, draw_trials, is_swept, range_of
from goodnoise.experiments.config.whole_numbers import fitted_to_setting
from goodnoise.experiments.errors import UserError

BASELINE = "none"
DEFAULT_RIVALS = ("patchshuffle", "cutout", "mixup")
DEFAULT_TRIALS = 4

_TUNABLE = ("recipe.", "model.", "regularizer.")  # any other setting changes the task, or the question
_WEIGHT_DECAY_WITHOUT_ONE = Interval(1e-5, 1e-2, log=True)

Overrides = dict[str, Any]


@dataclass(frozen=True)
class Contender:
    """A regularizer, or the baseline. `fixed` are the user's settings of it, and `trials` vary `ranges`."""

    name: str
    fixed: Overrides
    ranges: dict[str, Range]
    trials: list[Overrides]

    @property
    def is_tuned(self) -> bool:
        return len(self.trials) > 1

    def settings(self, trial: Overrides) -> Overrides:
        return {"regularizer": self.name, **self.fixed, **trial}


@dataclass(frozen=True)
class Lineup:
    """`shared` holds for every run, and `experiment` is what it composes without a regularizer."""

    shared: Overrides
    experiment: NetworkExperiment
    baseline: Contender
    rivals: list[Contender]


def read_lineup(command: Command, composer: Composer) -> Lineup:
    given, trials = dict(command.overrides), command.options.trials or DEFAULT_TRIALS
    names = [
        name for name in dict.fromkeys(map(str, given.pop("regularizer", DEFAULT_RIVALS))) if name != BASELINE
    ]
    if not names:
        raise UserError("regularizer=none is the baseline. Name a rival for it, as in regularizer=mixup.")
    for key, values in given.items():
        if is_swept(values) and not key.lstrip("+").startswith(_TUNABLE):
            raise UserError(
                f"{key} takes one value in a comparison. Only the settings within recipe, model and "
                "regularizer can be tuned."
            )
    of_rivals = {key: given.pop(key) for key in list(given) if key.lstrip("+").startswith("regularizer.")}
    shared = {key: values[0] for key, values in given.items() if not is_swept(values)}
    at_budget = {**shared, "budget": command.options.budget}
    experiment = _network(at_budget, composer)

    baseline = _baseline(experiment.recipe, given, at_budget, trials, composer)
    rivals = [_rival(name, of_rivals, at_budget, trials, composer) for name in names]
    for key in of_rivals:
        if not any(key in {**rival.fixed, **rival.ranges} for rival in rivals):
            raise UserError(f"{key} is a setting of none of the rivals, which are {', '.join(names)}")
    for rival in rivals:
        if _network(at_budget | {"regularizer": rival.name}, composer).dataset != experiment.dataset:
            raise UserError(f"regularizer={rival.name} changes the data set, which all must share")
    return Lineup(shared, experiment, baseline, rivals)


def _network(settings: Overrides, composer: Composer) -> NetworkExperiment:
    experiment, absent = composer.experiment(settings, replaceable=settings)
    if absent:
        raise composer.unknown(absent[0], settings)
    if not isinstance(experiment, NetworkExperiment):
        raise UserError(f"compare trains networks on images, and dataset={experiment.dataset.name} has none")
    if experiment.scored_on != "test":
        raise UserError("compare sets scored_on itself: validation for its trials, and test for the rest")
    return experiment


def _baseline(
    recipe: Recipe, given: Mapping[str, list[Any]], shared: Overrides, trials: int, composer: Composer
) -> Contender:
    """The recipe's own values are the first trial, so that tuning cannot pass over a good recipe."""
    own = {"recipe.lr": recipe.lr, "recipe.weight_decay": recipe.weight_decay}
    taken = {*(key.lstrip("+") for key in given), *composer.experiment(own | shared, shared | own).absent}
    own = {key: value for key, value in own.items() if key not in taken}
    around: dict[str, Range] = {
        key: Interval(value / 10, value * 10, log=True) if value else _WEIGHT_DECAY_WITHOUT_ONE
        for key, value in own.items()
    }
    asked = _ranges({key: values for key, values in given.items() if is_swept(values)}, shared, composer)
    drawn = draw_trials(asked | around, trials)
    if around:
        drawn = [drawn[0] | own, *drawn[:-1]]
    _network(shared | drawn[0], composer)
    return Contender(BASELINE, {}, asked | around, drawn)


def _rival(
    name: str, given: Mapping[str, list[Any]], shared: Overrides, trials: int, composer: Composer
) -> Contender:
    """What the user says of a setting replaces the range in the regularizer's file."""
    base = shared | {"regularizer": name}
    asked = _ranges({key: values for key, values in given.items() if is_swept(values)}, base, composer)
    fixed = {key: values[0] for key, values in given.items() if key not in asked}
    absent = composer.experiment(base | fixed | draw_trials(asked, 1)[0], replaceable=base).absent
    asked = {key: values for key, values in asked.items() if key not in absent}
    fixed = {key: value for key, value in fixed.items() if key not in absent}

    named = (overrides.flattened(value, key.lstrip("+")) for key, value in {**fixed, **asked}.items())
    taken = {leaf for leaves in named for leaf in leaves}
    experiment = _network(base | fixed, composer)
    parts = parts_of(experiment.regularizer)
    declared = []
    for part in parts:
        for setting, expression in part.search.items():
            short, full = f"regularizer.{setting}", f"regularizer.{part.name}.{setting}"
            has_a_choice = setting != "layers" or experiment.model.stages
            if has_a_choice and not taken & {short, full}:
                declared.append(f"{full if len(parts) > 1 else short}={expression}")
    try:
        ranges = _ranges(overrides.parse(declared, composer.loader), base | fixed, composer) | asked
        drawn = draw_trials(ranges, trials)
        for trial in drawn:
            _network(base | fixed | trial, composer)
    except UserError as error:
        raise UserError(f"in the search of regularizer={name}, {error}") from None
    return Contender(name, fixed, ranges, drawn)


def _ranges(swept: Mapping[str, Sequence[Any]], settings: Overrides, composer: Composer) -> dict[str, Range]:
    around = {key: [value] for key, value in settings.items()}
    ranges = {key: range_of(values) for key, values in swept.items()}
    return {
        key: fitted_to_setting(key, each, around, composer) if isinstance(each, Interval) else each
        for key, each in ranges.items()
    }
