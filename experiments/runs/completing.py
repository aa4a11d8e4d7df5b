"""The parts of a run's settings that depend on files: its steps, and the checksum of its first weights."""

import functools
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from goodnoise.experiments.config.experiment import Experiment
from goodnoise.experiments.config.network import Network, NetworkExperiment, Recipe
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.config.overrides import flattened
from goodnoise.experiments.config.pretrained import TIMM, for_timm
from goodnoise.experiments.data.images import training_size
from goodnoise.experiments.errors import UserError, blamed_on
from goodnoise.models import pretrained


def completed(experiment: Experiment, settings: Mapping[str, Any], options: Options) -> Experiment:
    """`settings` are the overrides that the experiment was composed from."""
    if not isinstance(experiment, NetworkExperiment):
        return experiment
    recipe, model = _with_steps(experiment, settings, options), _with_checksum(experiment.model, options)
    return experiment.model_copy(update={"recipe": recipe, "model": model})


def _with_steps(experiment: NetworkExperiment, settings: Mapping[str, Any], options: Options) -> Recipe:
    """Whichever of `steps` and `epochs` an override gives replaces the recipe's own length."""
    recipe, budget = experiment.recipe, settings["budget"]
    if recipe.epochs is None:
        return recipe
    given = {key.lstrip("+") for key, value in flattened(dict(settings)).items() if value is not None}
    if "recipe.steps" in given and "recipe.epochs" not in given:
        return recipe.model_copy(update={"epochs": None})
    both_in_file = (
        "recipe.epochs" not in given and budget == "paper" and recipe.steps != recipe.schedule.length
    )
    if "recipe.steps" in given or both_in_file:
        raise UserError(
            f"recipe.steps={recipe.steps} and recipe.epochs={recipe.epochs:g} both say how long to train. "
            "Give only one, or set the other to null."
        )
    if budget == "smoke":
        steps = recipe.epochs
    else:
        # A budget has set `steps` to its share of the schedule.
        share = 1 if budget == "paper" else recipe.steps / recipe.schedule.length
        steps = share * recipe.epochs * training_size(experiment.dataset, options) / recipe.batch_size
    return recipe.model_copy(update={"steps": max(1, math.ceil(round(steps, 6)))})


def _with_checksum(model: Network, options: Options) -> Network:
    source = model.arguments.get("pretrained", True)
    if model.target != TIMM or not source:
        return model
    arch = model.arguments["arch"]
    with blamed_on(f"model.arch={arch}"):
        file = pretrained.weights_file(arch, source, options.download)
        checksum = _checksum(file, file.stat().st_ctime_ns)
        if source is not True:
            _check_once(arch, file, checksum, json.dumps(for_timm(model.arguments)))
    if model.arguments.get("checksum") not in (None, checksum):
        raise UserError(f"model.checksum={model.arguments['checksum']}, but {file} has {checksum}")
    return model.model_copy(update={"checksum": checksum, "pretrained": source is True or str(file)})


@functools.cache
def _checksum(file: Path, changed_at: int) -> str:
    return pretrained.checksum_of(file)


@functools.cache
def _check_once(arch: str, file: Path, checksum: str, arguments: str) -> None:
    pretrained.check_weights(arch, file, json.loads(arguments))
