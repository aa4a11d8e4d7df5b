"""The runner of the `network` study: train if need be, then measure."""

import functools
from collections.abc import Sequence

import torch

from goodnoise.experiments import machine
from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.data.images import load_images
from goodnoise.experiments.data.preprocessing import fit_preprocessor
from goodnoise.experiments.data.splits import MOST_BYTES_COPIED, Split, Splits, polluted, split
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.evaluation.predictions import predict
from goodnoise.experiments.evaluation.results import measure_all
from goodnoise.experiments.files import csv_text, write_text
from goodnoise.experiments.runs.runner import RunContext, RunResult
from goodnoise.experiments.store.provenance import processor
from goodnoise.experiments.studies.network.loading import load_network, save_network
from goodnoise.experiments.training.checkpoints import Checkpoint, read_checkpoint, restore, save_checkpoint
from goodnoise.experiments.training.checks.fast_path import give_up, trusted_tuning
from goodnoise.experiments.training.checks.preflight import estimate
from goodnoise.experiments.training.consumers import every, run_to_end
from goodnoise.experiments.training.fast.hardware import choose_device, choose_tuning, count_gpus, device_name
from goodnoise.experiments.training.fast.tuning import Tuning, failure_message, is_compiler_error
from goodnoise.experiments.training.setup import build_trainer
from goodnoise.experiments.training.train import CurvePoint, DivergedError, Trainer

__all__ = ["RUNS_A_GPU", "estimate", "most_jobs", "prepare", "run"]

RUNS_A_GPU = 3
_CURVE_IMAGES = 1000
_PROGRESS_SECONDS = 0.5


def prepare(experiments: Sequence[NetworkExperiment], options: Options) -> None:
    dataset = experiments[0].dataset
    split(load_images(dataset, options).data, dataset, 0)


def most_jobs(experiment: NetworkExperiment, options: Options) -> int:
    needed = experiment.model.memory_gb * 1e9
    if experiment.dataset.path:
        arrays = load_images(experiment.dataset, options).data.arrays.values()
        needed += 2 * min(sum(array.nbytes for array in arrays), MOST_BYTES_COPIED)
    gpus = count_gpus(options.device)
    slots = {"cpu": machine.cores(), "cuda": RUNS_A_GPU * gpus, "mps": 1}[choose_device(options.device).type]
    return min(slots, int(machine.memory() // needed))


def run(context: RunContext, experiments: Sequence[NetworkExperiment]) -> RunResult:
    experiment, folder, seed = experiments[0], context.folder, context.seed
    device = choose_device(context.options.device, context.worker, context.note)
    data, checksum = load_images(experiment.dataset, context.options)
    if checksum != context.data_checksum:
        raise UserError(f"{experiment.dataset.path} has changed since the command started. Run it again.")
    splits = split(data, experiment.dataset, seed)
    if experiment.scored_on == "validation" and not splits.validation:
        raise UserError("scored_on=validation needs validation images. Add dataset.validation=0.2.")
    torch.set_num_threads(context.threads)
    if context.finished_before:
        try:
            network = load_network(folder, device)
        except UserError as error:
            context.note(f"{error} Training it again.")
        else:
            return RunResult(measure_all(network.logits, splits, seed, experiments, folder), None)

    checkpoint = _checkpoint(context)
    trainer, tuning, diverged = _train(context, experiment, splits, len(data.classes), device, checkpoint)
    write_text(folder.metrics, csv_text([CurvePoint._fields, *(map(repr, point) for point in trainer.curve)]))
    facts = {
        "hardware": device_name(device),
        "precision": "bf16" if tuning.bf16 else "fp32",
        "threads": tuning.threads,
        "compiled": tuning.compiled,
        "classes": data.classes,
    }
    results = None
    if not diverged:
        save_network(trainer.method, trainer.batches.preprocessor, folder)
        logits_of = functools.partial(predict, trainer.method, trainer.batches.preprocessor)
        results = measure_all(logits_of, splits, seed, experiments, folder)
    return RunResult(results, facts, checkpoint["seconds"] if checkpoint else 0)


def _checkpoint(context: RunContext) -> Checkpoint | None:
    file = context.folder.checkpoint
    if checkpoint := read_checkpoint(file):
        context.note(f"{context.folder.key} goes on from step {checkpoint['step']:,}.")
    elif file.exists():
        context.note(f"{file} is damaged. Training from the start.")
    return checkpoint


def _train(
    context: RunContext,
    experiment: NetworkExperiment,
    splits: Splits,
    classes: int,
    device: torch.device,
    checkpoint: Checkpoint | None,
) -> tuple[Trainer, Tuning, bool]:
    """By the fastest path that can be trusted. Also returns that path, and whether the run diverged."""

    def note(message: str) -> None:
        context.progress(0)  # stops the run if the failure was only an interrupt that a compiler garbled
        context.note(message)

    this_machine, must_compile = [processor(), device.type], bool(context.options.compile)
    tuning = choose_tuning(experiment, context.options, device, context.threads, context.note)
    # Another machine may lack the instructions or the compiler; its last bits differ anyway.
    if checkpoint and checkpoint["machine"] == this_machine:
        tuning = tuning._replace(**checkpoint["tuning"])
    tuning = trusted_tuning(experiment, classes, device, tuning, note, must_compile)
    torch.set_num_threads(tuning.threads)
    train = polluted(splits.train, experiment.noise, context.seed, "train")
    preprocessor = fit_preprocessor(experiment.recipe.preprocessing, train)
    held_out = (splits.validation or splits.test).thinned(_CURVE_IMAGES)

    def train_with(tuning: Tuning) -> tuple[Trainer, Tuning, bool]:
        trainer = build_trainer(experiment, context.seed, train, classes, preprocessor, device, tuning)
        if checkpoint:
            restore(trainer, checkpoint)
        facts = {"tuning": tuning._asdict(), "machine": this_machine}
        try:
            _take_all_steps(trainer, held_out, context, checkpoint["seconds"] if checkpoint else 0, facts)
        except DivergedError:
            return trainer, tuning, True
        return trainer, tuning, False

    try:
        return train_with(tuning)
    except Exception as error:
        # The check has compiled other code, in float32, and perhaps before this machine's compiler broke.
        if not (tuning.compiled and is_compiler_error(error)):
            raise
        give_up("compiled", failure_message(error), note, must_compile)
    return train_with(tuning._replace(compiled=False))


def _take_all_steps(
    trainer: Trainer, held_out: Split, context: RunContext, earlier_seconds: float, facts: Checkpoint
) -> None:
    def report() -> None:
        context.progress(trainer.step / trainer.recipe.steps)
        if not trainer.loss_sum.isfinite():  # asked only now and then, since it makes a GPU wait
            raise DivergedError

    def save() -> None:
        save_checkpoint(
            trainer, context.folder.checkpoint, seconds=earlier_seconds + context.seconds, **facts
        )

    consumers = [
        every(_PROGRESS_SECONDS, report, at_once=True),
        every(context.options.checkpoint_seconds, save),
    ]
    run_to_end(trainer.train(held_out), consumers, save)
