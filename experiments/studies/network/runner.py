"""The runner of the `network` study: train if need be, then measure."""

import csv
import io
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from goodnoise.experiments import machine
from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.data.images import load_images
from goodnoise.experiments.data.preprocessing import fit_preprocessor
from goodnoise.experiments.data.splits import Splits, polluted, split
from goodnoise.experiments.errors import UserError, check_format
from goodnoise.experiments.files import write_text
from goodnoise.experiments.runs.runner import RunContext, RunResult
from goodnoise.experiments.store.provenance import processor
from goodnoise.experiments.store.records import RECORD_FORMAT
from goodnoise.experiments.evaluation.predictions import error_rate
from goodnoise.experiments.evaluation.predictions import measure
from goodnoise.experiments.evaluation.predictions import predict
from goodnoise.experiments.training.fast.tuning import Tuning, failure_message, is_compiler_error
from goodnoise.experiments.training.checks.fast_path import give_up
from goodnoise.experiments.training.checks.fast_path import trusted_tuning
from goodnoise.experiments.training.fast.hardware import choose_device
from goodnoise.experiments.training.fast.hardware import choose_tuning
from goodnoise.experiments.training.fast.hardware import count_gpus
from goodnoise.experiments.training.fast.hardware import device_name
from goodnoise.experiments.studies.network.loading import load_network
from goodnoise.experiments.training.consumers import Loop, Point
from goodnoise.experiments.training.checks.preflight import estimate
from goodnoise.experiments.store.tensor_files import load_tensors
from goodnoise.experiments.store.tensor_files import save_tensors
from goodnoise.experiments.training.train import Trainer

__all__ = ["RUNS_A_GPU", "estimate", "most_jobs", "prepare", "run"]

RUNS_A_GPU = 3


def prepare(experiments: Sequence[NetworkExperiment], options: Options) -> None:
    dataset = experiments[0].dataset
    split(load_images(dataset, options).data, dataset, 0)


def most_jobs(experiment: NetworkExperiment, options: Options) -> int:
    needed = experiment.model.memory_gb * 1e9
    if experiment.dataset.path:
        needed += 2 * sum(array.nbytes for array in load_images(experiment.dataset, options).data[:4])
    gpus = count_gpus(options.device)
    slots = {"cpu": machine.cores(), "cuda": RUNS_A_GPU * gpus, "mps": 1}[choose_device(options.device).type]
    return min(slots, int(machine.memory() // needed))


def run(context: RunContext, experiments: Sequence[NetworkExperiment]) -> RunResult:
    experiment, device = experiments[0], choose_device(context.options.device, context.worker, context.note)
    data, checksum = load_images(experiment.dataset, context.options)
    if checksum != context.data_checksum:
        raise UserError(f"{experiment.dataset.path} has changed since the command started. Run it again.")
    splits = split(data, experiment.dataset, context.seed)
    torch.set_num_threads(context.threads)
    if context.finished_before:
        try:
            network = load_network(context.folder, device)
            return RunResult(_measured(network.logits, splits, context.seed, experiments), None)
        except UserError as error:
            context.note(f"{error} Training it again.")

    loop = _train(context, experiment, splits, len(data.classes), device)
    trainer, curve = loop.trainer, io.StringIO()
    csv.writer(curve, lineterminator="\n").writerows([Point._fields, *loop.curve])
    write_text(context.folder.metrics, curve.getvalue())
    facts = {
        "hardware": device_name(device),
        "precision": "bf16" if trainer.tuning.bf16 else "fp32",
        "threads": trainer.tuning.threads,
        "compiled": trainer.tuning.compiled,
        "classes": data.classes,
    }
    if loop.diverged:
        return RunResult(None, facts, loop.earlier_seconds)
    for module, path in [
        (trainer.model, context.folder.weights),
        (trainer.preprocessor, context.folder.preprocessing),
    ]:
        save_tensors({name: tensor.cpu().contiguous() for name, tensor in module.state_dict().items()}, path)
    logits_of = partial(
        predict, trainer.model, trainer.preprocessor, channels_last=trainer.tuning.channels_last
    )
    results = _measured(logits_of, splits, context.seed, experiments)
    return RunResult(results, facts, loop.earlier_seconds)


def _train(
    context: RunContext, experiment: NetworkExperiment, splits: Splits, classes: int, device: torch.device
) -> Loop:
    checkpoint = load_tensors(context.folder.checkpoint)
    if checkpoint is None and context.folder.checkpoint.exists():
        context.note(f"{context.folder.checkpoint} is damaged. Training from the start.")
    tuning = choose_tuning(experiment, context.options, device, context.threads, context.note)
    if checkpoint:
        check_format(checkpoint["format"], RECORD_FORMAT, context.folder.checkpoint)
        context.note(f"{context.folder.key} goes on from step {checkpoint['step']:,}.")
        kept = tuning._replace(**checkpoint["tuning"])
        # Another machine may lack the instructions or the compiler; its last bits differ anyway.
        tuning = kept if checkpoint["machine"] == [processor(), device.type] else tuning

    def note(message: str) -> None:
        context.progress(0)  # stops the run if what looks like a failure was an interrupt that a compiler garbled
        context.note(message)

    must_compile = bool(context.options.compile)
    tuning = trusted_tuning(experiment, classes, device, tuning, note, must_compile)
    torch.set_num_threads(tuning.threads)
    train = polluted(splits.train, experiment.noise, context.seed, "train")
    preprocessor = fit_preprocessor(experiment.recipe.preprocessing, train.images)

    def train_with(tuning: Tuning) -> Loop:
        trainer = Trainer(experiment, context.seed, train, classes, preprocessor, device, tuning)
        loop = Loop(trainer, splits.validation or splits.test, context, checkpoint)
        loop.run()
        return loop

    try:
        return train_with(tuning)
    except Exception as error:
        # The check has compiled other code, in float32, and perhaps before this machine's compiler broke.
        if not (tuning.compiled and is_compiler_error(error)):
            raise
        give_up("compiled", failure_message(error), note, must_compile)
    return train_with(tuning._replace(compiled=False))


def _measured(
    logits_of: Callable[[Tensor], Tensor], splits: Splits, seed: int, experiments: Sequence[NetworkExperiment]
) -> dict[str, float]:
    """In float32, after the last step: the clean error, and whatever the experiments ask for."""
    clean = experiments[0].model_copy(update={"test_noise": None})
    results = {}
    for condition, experiment in {e.condition: e for e in (clean, *experiments)}.items():
        test = polluted(splits.test, experiment.test_noise, seed, "test")
        logits = logits_of(test.images)
        for name in ["error", "accuracy", *(e.measure for e in experiments if e.condition == condition)]:
            results[name + condition] = measure(name, logits, test)
        if splits.validation:
            held = polluted(splits.validation, experiment.test_noise, seed, "validation")
            error = error_rate(logits_of(held.images), held.labels)
            results |= {f"validation error{condition}": error, f"validation accuracy{condition}": 100 - error}
    return results
