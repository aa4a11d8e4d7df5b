"""The three stages of a comparison. Each takes its settings from the records of the one before."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from goodnoise.experiments.config.command import Command
from goodnoise.experiments.config.composer import Composer
from goodnoise.experiments.config.contenders import Contender, Lineup, Overrides
from goodnoise.experiments.config.datasets import ImageDataset
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.data.images import load_images
from goodnoise.experiments.errors import MissingDataError, UserError
from goodnoise.experiments.runs.planning import Plan, plan_points, slug
from goodnoise.experiments.store.keys import run_key
from goodnoise.experiments.store.records import RunFolder

DEFAULT_SEEDS = 5
FEWEST_IMAGES = 10  # to validate on, and to test on

_HELD_OUT_SHARE = 0.2
_TUNING_SEED = 1000  # clear of the final runs' seeds, so that adding seeds repeats no trial


class Validation(NamedTuple):
    """The overrides that give the trials their validation images, and their number if it is known."""

    settings: Overrides
    images: int
    origin: str


class Stages:
    """Until a contender's trials are over, its first stands in for the winner, so that all can be costed."""

    def __init__(self, lineup: Lineup, command: Command, composer: Composer) -> None:
        self.lineup, self.command, self.composer = lineup, command, composer
        self.contenders = [lineup.baseline, *lineup.rivals]
        self.seeds = command.seeds(DEFAULT_SEEDS)
        if len(self.seeds) < 2:
            raise UserError("one seed gives no interval. Give compare two or more, as in seeds=5.")
        self.tuning_seed = next(seed for seed in itertools.count(_TUNING_SEED) if seed not in self.seeds)
        self.shared = {k: v for k, v in lineup.shared.items() if k.lstrip("+") != "dataset.validation"}
        is_tuned = any(contender.is_tuned for contender in self.contenders)
        self.validation = _validation(lineup.experiment.dataset, command.options, is_tuned)

    @property
    def name(self) -> str:
        """The same from the first trial to the last, whichever settings win."""
        experiment = self.lineup.experiment
        untuned = self._plan([each.settings({}) for each in self.contenders], self._all_images, self.seeds)
        results = [each.cell.result_key for each in untuned.planned]
        trials = [contender.trials for contender in self.contenders]
        words = " ".join([data_name(experiment.dataset), experiment.model.name])
        return slug(words, results, trials, self.validation.settings, list(self.seeds))

    def baseline_trials(self) -> list[Plan]:
        return self._trials(self.lineup.baseline)

    def rival_trials(self) -> list[Plan]:
        return [plan for rival in self.lineup.rivals for plan in self._trials(rival)]

    def final_runs(self) -> list[Plan]:
        return [plan for contender in self.contenders if (plan := self.final_plan(contender))]

    def final_plan(self, contender: Contender) -> Plan | None:
        winner = self.winner(contender)
        if winner is None:
            return None
        return self._plan(
            [contender.settings(winner)], self._all_images | self._inherited(contender), self.seeds
        )

    def winner(self, contender: Contender) -> Overrides | None:
        """The best trial on validation, or the first of the best. None if all have diverged."""
        scores = [score for _, score in self.scored_trials(contender)]
        if len(scores) < len(contender.trials):
            return contender.trials[0]
        finished = {number: score for number, score in enumerate(scores) if score is not None}
        if not finished:
            return None
        best = min if self.lineup.experiment.metric.better == "lower" else max
        return contender.trials[best(finished, key=finished.__getitem__)]

    def scored_trials(self, contender: Contender) -> list[tuple[str, float | None]]:
        """The key and the validation score of each trial that is over. A diverged one has no score."""
        scored = []
        for each in (each for plan in self._trials(contender) for each in plan.planned):
            record = self.folder(each.cell.fingerprint, self.tuning_seed).record()
            if record and record.answers(each.cell.result_name):
                scored.append((record.key, record.results.get(each.cell.result_name)))
        return scored

    def folder(self, fingerprint: str, seed: int) -> RunFolder:
        return RunFolder(self.command.options.runs_dir / run_key(fingerprint, seed))

    @property
    def _all_images(self) -> Overrides:
        """Once the settings are chosen, the held-out images are better spent on training."""
        return {"++dataset.validation": 0.0}

    def _trials(self, contender: Contender) -> list[Plan]:
        if not contender.is_tuned:
            return []
        fixed = {**self.validation.settings, "++scored_on": "validation", **self._inherited(contender)}
        return [self._plan(list(map(contender.settings, contender.trials)), fixed, [self.tuning_seed])]

    def _inherited(self, contender: Contender) -> Overrides:
        if contender is self.lineup.baseline:
            return {}
        winner = self.winner(self.lineup.baseline)
        if winner is None:
            raise UserError("every trial of the baseline diverged. Give it a lower recipe.lr.")
        return winner

    def _plan(self, points: Sequence[Overrides], fixed: Overrides, seeds: Sequence[int]) -> Plan:
        return plan_points(points, self.shared | fixed, seeds, self.composer, self.command.options)


def data_name(dataset: ImageDataset) -> str:
    return dataset.path.absolute().name if dataset.path else dataset.name


def _validation(dataset: ImageDataset, options: Options, needed: bool) -> Validation:
    """The data set's own validation images, unless it has none or the user asks for a held-out share."""
    share = dataset.validation or _HELD_OUT_SHARE
    held_out: Overrides = {"++dataset.validation": share}
    if dataset.generated and dataset.path:  # the folder is not read, and so has no validation folder
        held_out["++dataset.validation_dir"] = None
    try:
        data = load_images(
            dataset, options.model_copy(update={"download": False}) if options.dry_run else options
        ).data
    except MissingDataError:
        if not options.dry_run:
            raise
        return Validation(held_out, 0, "")

    if len(data.test_labels) < FEWEST_IMAGES and not dataset.generated:
        raise UserError(
            f"too few images to test on: {data_name(dataset)} has {len(data.test_labels)}, and compare needs "
            f"{FEWEST_IMAGES} or more. Add images."
        )
    if not needed:
        return Validation({}, 0, "")
    if data.validation_labels is not None and not dataset.validation:
        found = Validation({}, len(data.validation_labels), "the data set's own")
    else:
        images = int(np.round(share * np.bincount(data.train_labels)).sum())
        found = Validation(held_out, images, f"held out by dataset.validation={share:g}")
    if found.images < FEWEST_IMAGES and not dataset.generated:
        raise UserError(
            f"too few images to validate on: {data_name(dataset)} has {found.images} ({found.origin}), and "
            f"compare needs {FEWEST_IMAGES} or more. Add images, or hold out more with dataset.validation."
        )
    return found
