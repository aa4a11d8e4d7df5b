"""Gather a finished comparison from its runs."""

from typing import Any

import numpy as np

from goodnoise.experiments.commands.compare_stages import Stages, data_name
from goodnoise.experiments.config.command_line import seeds_override, typed
from goodnoise.experiments.config.contenders import DEFAULT_TRIALS, Contender, Overrides
from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.data.images import load_images
from goodnoise.experiments.data.splits import split
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.evaluation.results import measure_all
from goodnoise.experiments.report.labels import value_in_words
from goodnoise.experiments.store.comparisons import Comparison, Entry, FinalRun, Trial
from goodnoise.experiments.store.keys import declared_versions
from goodnoise.experiments.store.predicted import read_predicted
from goodnoise.experiments.store.records import RunFolder
from goodnoise.experiments.studies.network.loading import load_run


def recorded_comparison(stages: Stages) -> Comparison:
    experiment, options = stages.lineup.experiment, stages.command.options
    labels = load_images(experiment.dataset, options).data.test_labels.tolist()
    baseline, *rivals = (_entry(contender, stages, labels) for contender in stages.contenders)
    if baseline.diverged:
        raise UserError(
            "the baseline diverged on a final seed, so nothing can be compared with it. Give it a lower "
            f"recipe.lr{f' than in {baseline.chosen}' if baseline.chosen else ''}."
        )
    model = (stages.winner(stages.lineup.baseline) or {}).get(
        "model.arch", experiment.model.arguments.get("arch")
    )
    model = model or value_in_words("model", experiment.model.name)
    data = value_in_words("dataset", data_name(experiment.dataset))
    return Comparison(
        command=_command(stages),
        budget=options.budget,
        task=f"{model} on {data}{experiment.condition}",
        metric=experiment.metric.name,
        unit=experiment.metric.unit,
        validation_images=stages.validation.images,
        versions=declared_versions(),
        baseline=baseline,
        rivals=rivals,
        labels=labels,
    )


def _command(stages: Stages) -> str:
    options = stages.command.options
    budget = {} if options.budget == "paper" else {"budget": [options.budget]}
    stated: dict[str, list[Any]] = {
        "regularizer": [rival.name for rival in stages.lineup.rivals],
        "trials": [options.trials or DEFAULT_TRIALS],
    }
    settings = typed({**budget, **stages.command.overrides, **stated}, stages.composer.config_dir)
    return f"goodnoise compare {settings} {seeds_override(stages.seeds)}"


def _entry(contender: Contender, stages: Stages, labels: list[int]) -> Entry:
    trials = [
        Trial(settings=_typed(trial), key=key, seed=stages.tuning_seed, validation=score)
        for trial, (key, score) in zip(contender.trials, stages.scored_trials(contender), strict=False)
    ]
    finals = []
    if plan := stages.final_plan(contender):
        cell, experiment, _ = plan.planned[0]
        assert isinstance(experiment, NetworkExperiment)
        folders = (stages.folder(cell.fingerprint, seed) for seed in stages.seeds)
        finals = [_final_run(folder, experiment, labels, stages.command.options) for folder in folders]
    chosen = _typed(contender.fixed | (stages.winner(contender) or {}))
    return Entry(regularizer=contender.name, chosen=chosen, trials=trials, finals=finals)


def _final_run(
    folder: RunFolder, experiment: NetworkExperiment, labels: list[int], options: Options
) -> FinalRun:
    record = folder.record()
    assert record
    correct = None
    if record.state == "finished":
        if experiment.condition not in read_predicted(folder):  # as in a run that an earlier release trained
            splits = split(load_images(experiment.dataset, options).data, experiment.dataset, record.seed)
            measure_all(load_run(folder.path).logits, splits, record.seed, [experiment], folder)
        is_right = np.equal(read_predicted(folder)[experiment.condition], labels)
        correct = "".join(np.where(is_right, "1", "0"))
    return FinalRun(
        key=record.key, seed=record.seed, correct=correct, commit=record.commit, hardware=record.hardware
    )


def _typed(settings: Overrides) -> str:
    return typed({key: [value] for key, value in settings.items()})
