"""Measure a finished run under more conditions and by more metrics, but only what is not measured yet."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from goodnoise.experiments.config.experiment import Metric
from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.config.regularizers import ClassSettings
from goodnoise.experiments.config.schema import checked, digest
from goodnoise.experiments.console import counted, say
from goodnoise.experiments.data.formats import Decoded
from goodnoise.experiments.data.images import load_images
from goodnoise.experiments.data.splits import Split, polluted
from goodnoise.experiments.errors import UserError, blamed_on
from goodnoise.experiments.evaluation.code_digests import call_digest
from goodnoise.experiments.evaluation.conditions import CLEAN, Condition
from goodnoise.experiments.evaluation.evaluated import EvaluatedRun
from goodnoise.experiments.evaluation.metrics import compute, confidences, error
from goodnoise.experiments.store.measurements import (
    Measurements,
    read_measurements,
    save_measurements,
)
from goodnoise.experiments.store.predicted import read_predicted
from goodnoise.experiments.store.records import Record, RunFolder
from goodnoise.experiments.studies.network.loading import TrainedNetwork, load_network

_CURE = "Restore them, or delete the run's folder and train it again."
_MISTAKES_SHOWN = 24
_ROUNDING = 1e-3  # of a logit, as a share of the logits' spread: what another device or library may change


class Suite:
    """Conditions and metrics, and the digest under which a run stores each pair's value."""

    def __init__(self, conditions: Sequence[Condition], metrics: Mapping[str, Metric]) -> None:
        self.conditions, self.metrics = conditions, metrics
        of_metric = {name: each.function and call_digest(each.function) for name, each in metrics.items()}
        self.digests: dict[tuple[str, int, str], str] = {}
        for name, severity, noise in conditions:
            of_noise = noise and call_digest(noise)
            self.digests |= {(name, severity, each): digest([of_noise, of_metric[each]]) for each in metrics}

    def digests_of(self, condition: Condition) -> dict[str, str]:
        return {name: self.digests[condition.name, condition.severity, name] for name in self.metrics}


class RunEvaluator:
    """Refuses a run whose weights or data are gone or changed. `images_at` is where a moved folder is now."""

    def __init__(
        self,
        folder: RunFolder,
        record: Record,
        suite: Suite,
        options: Options,
        device: torch.device,
        images_at: str | None = None,
    ) -> None:
        self.folder, self.record, self.suite, self.device = folder, record, suite, device
        measuring = {"measure": "error", "metric": suite.metrics["error"]}  # which a record leaves out
        settings = {name: value for name, value in record.settings.items() if value is not None}
        self.experiment = checked(NetworkExperiment, settings | measuring, str(folder.record_file))
        data = self._data(options, images_at)
        self.test = Split.of(data.test_images, data.test_labels)
        self.image_names = data.test_files or [str(index) for index in range(len(self.test))]
        self.measured = self._still_valid(read_measurements(folder))
        self._can_save = True

    @property
    def to_do(self) -> list[Condition]:
        return [
            condition
            for condition in self.suite.conditions
            if not self.measured.values.keys() >= set(self.suite.digests_of(condition).values())
        ]

    def evaluate(self, on_measured: Callable[[Condition], None]) -> EvaluatedRun:
        """Saves after each condition, so that a stopped command goes on from there."""
        for condition in self.to_do:
            self._measure(condition)
            self._save()
            on_measured(condition)
        predicted, confidence, labels = self.measured.predicted, self.measured.confidence, self.test.labels
        assert predicted is not None
        assert confidence is not None
        by_confidence = confidence.argsort(descending=True, stable=True)
        mistakes = by_confidence[(predicted != labels)[by_confidence]][:_MISTAKES_SHOWN]
        return EvaluatedRun(
            record=self.record,
            experiment=self.experiment,
            values={name: self.measured.values[stored] for name, stored in self.suite.digests.items()},
            image_names=self.image_names,
            labels=labels.clone(),
            predicted=predicted,
            confidence=confidence,
            mistakes=dict(zip(mistakes.tolist(), self.test.images_at(mistakes), strict=True)),
            example=self.test.images_at(torch.tensor([0])),
        )

    @cached_property
    def _network(self) -> TrainedNetwork:
        with blamed_on("its weights do not fit its model, so one of them has changed"):
            return load_network(self.folder, self.device)

    def _measure(self, condition: Condition) -> None:
        with blamed_on(f"test_noise={condition.name} at severity {condition.severity}"):
            split = polluted(self.test, condition.noise, self.record.seed, "test")
        logits = self._network.logits(split)
        if condition == CLEAN:
            self._check_recorded_predictions(logits)
            self.measured.predicted, self.measured.confidence = logits.argmax(1), confidences(logits)
        for name, stored in self.suite.digests_of(condition).items():
            self.measured.values[stored] = compute(self.suite.metrics[name], logits, split)

    def _save(self) -> None:
        try:
            if self._can_save:
                save_measurements(self.measured, self.folder)
        except OSError as fault:  # someone else's runs are often read-only
            self._can_save = False
            say(f"The measurements cannot be kept, so the next call will repeat them: {fault}")

    def _data(self, options: Options, images_at: str | None) -> Decoded:
        dataset = self.experiment.dataset
        if images_at and dataset.path:
            dataset = dataset.model_copy(update={"path": Path(images_at).expanduser()})
        elif dataset.path and not (dataset.generated or dataset.path.exists()):
            dataset = dataset.model_copy(update={"path": self._beside_the_store(dataset.path)})
        data, checksum = load_images(dataset, options)
        if checksum != self.record.data_checksum:
            raise UserError(
                f"its data has changed: {dataset.path or dataset.name} no longer gives the images and "
                "classes that it was trained and tested on. Restore them, or train on the new ones."
            )
        return data

    def _beside_the_store(self, path: Path) -> Path:
        """A relative path starts from the folder that the run was trained in, which usually holds `runs`."""
        found = self.folder.path.absolute().parents[1] / path
        if not found.exists():
            raise UserError(
                f"its images are gone: there is no folder {path}. If they have moved, name the run's folder "
                "and add dataset.path=<where they are now>."
            )
        return found

    def _still_valid(self, stored: Measurements | None) -> Measurements:
        files = self.folder.checksums()
        for file in (self.folder.weights, self.folder.preprocessing):
            if file.name not in files:
                raise UserError(f"its weights are gone: {file} is missing. {_CURE}")
        training = digest(self.record.model_dump(mode="json", include={"key", "seconds", "settings"}))
        fresh = Measurements(training, files, self._network_digest())
        if not (stored and stored.training == training):
            return fresh
        if changed := [name for name in stored.files if stored.files[name] != files.get(name)]:
            raise UserError(
                f"its weights are not those that were last evaluated: {self.folder.path / changed[0]} has "
                f"changed, or is damaged or gone. {_CURE}"
            )
        return stored if stored.network == fresh.network else fresh

    def _network_digest(self) -> str:
        predicting = [each for each in self.experiment.regularizers if isinstance(each, ClassSettings)]
        return digest(
            [call_digest(each, self.folder.source) for each in (self.experiment.model, *predicting)]
        )

    def _check_recorded_predictions(self, logits: Tensor) -> None:
        """Only an image whose two best classes are all but tied may count otherwise than it did."""
        found = error(logits, self.test.labels)
        recorded = self.record.results.get("error", found)
        changed = round(abs(found - recorded) * len(logits) / 100)
        if earlier := read_predicted(self.folder).get(""):
            changed = max(changed, int((logits.argmax(1) != torch.tensor(earlier)).sum()))
        best, second = logits.topk(2).values.T
        if changed > (best - second <= _ROUNDING * logits.std()).sum():
            raise UserError(
                f"it no longer predicts what it did for {counted(changed, 'test image')}, so its weights or "
                f"its model's code have changed. {_CURE}"
            )
