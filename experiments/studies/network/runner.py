"""The runner of the `network` study: train if need be, then measure."""

import functools
import shlex
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

import torch

from goodnoise.experiments import machine
from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.data.images import load_images
from goodnoise.experiments.data.preprocessing import fit_preprocessor
from goodnoise.experiments.data.splits import MOST_BYTES_COPIED, Splits, polluted, split
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.evaluation.predictions import predict
from goodnoise.experiments.evaluation.results import measure_all
from goodnoise.experiments.runs.runner import RunContext, RunResult
from goodnoise.experiments.store.curves import CurvePoint
from goodnoise.experiments.store.provenance import processor
from goodnoise.experiments.studies.network.loading import load_network, save_preprocessor, save_weights
from goodnoise.experiments.training.checkpoints import Checkpoint, read_checkpoint, restore, save_checkpoint
from goodnoise.experiments.training.checks.fast_path import give_up, trusted_tuning
from goodnoise.experiments.training.checks.preflight import estimate
from goodnoise.experiments.training.consumers import Consumer, every, run_to_end
from goodnoise.experiments.training.fast.hardware import choose_device, choose_tuning, count_gpus, device_name
from goodnoise.experiments.training.fast.tuning import Tuning, failure_message, is_compiler_error
from goodnoise.experiments.training.live_curve import LiveCurve
from goodnoise.experiments.training.setup import build_trainer
from goodnoise.experiments.training.tensorboard import check_tensorboard, event_writer
from goodnoise.experiments.training.train import DivergedError, Trainer

__all__ = ["RUNS_A_GPU", "estimate", "most_jobs", "prepare", "run"]

RUNS_A_GPU = 3
_CURVE_IMAGES = 1000
_PROGRESS_SECONDS = 0.5


def prepare(experiments: Sequence[NetworkExperiment], options: Options) -> None:
    if options.tensorboard:
        check_tensorboard()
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
    trainer, tuning, diverged = _train(context, experiment, splits, data.classes, device, checkpoint)
    facts: dict[str, object] = {
        "hardware": device_name(device),
        "precision": "bf16" if tuning.bf16 else "fp32",
        "threads": tuning.threads,
        "compiled": tuning.compiled,
        "classes": data.classes,
    }
    results = None
    if not diverged:
        save_weights(trainer.method, folder)
        facts["checksums"] = folder.checksums()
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
    classes: list[str],
    device: torch.device,
    checkpoint: Checkpoint | None,
) -> tuple[Trainer, Tuning, bool]:
    """By the fastest path that can be trusted. Also returns that path, and whether the run diverged."""

    def note(message: str) -> None:
        context.progress(0, "")  # stops the run if the failure was only an interrupt that a compiler garbled
        context.note(message)

    this_machine, must_compile = [processor(), device.type], bool(context.options.compile)
    tuning = choose_tuning(experiment, context.options, device, context.threads, context.note)
    # Another machine may lack the instructions or the compiler; its last bits differ anyway.
    if checkpoint and checkpoint["machine"] == this_machine:
        tuning = tuning._replace(**checkpoint["tuning"])
    tuning = trusted_tuning(experiment, len(classes), device, tuning, note, must_compile)
    torch.set_num_threads(tuning.threads)
    train = polluted(splits.train, experiment.noise, context.seed, "train")
    preprocessor = fit_preprocessor(experiment.recipe.preprocessing, train)
    save_preprocessor(preprocessor, context.folder)  # now, so that a stopped run opens too
    held_out = (splits.validation or splits.test).thinned(_CURVE_IMAGES)

    def train_with(tuning: Tuning) -> tuple[Trainer, Tuning, bool]:
        trainer = build_trainer(experiment, context.seed, train, len(classes), preprocessor, device, tuning)
        if checkpoint:
            restore(trainer, checkpoint)
        facts = {"tuning": tuning._asdict(), "machine": this_machine, "classes": classes}
        try:
            with _tensorboard(context, experiment) as on_point:
                between = [CurvePoint(*point) for point in (checkpoint or {}).get("between", [])]
                curve = LiveCurve(trainer, held_out, between, context.folder.metrics, on_point)
                _take_all_steps(trainer, curve, context, checkpoint["seconds"] if checkpoint else 0, facts)
        except DivergedError:
            return trainer, tuning, True
        return trainer, tuning, False

    try:
        return train_with(tuning)
    except Exception as error:
        # The check saw three steps in float32, and perhaps before this machine's compiler broke.
        if tuning.compiled and is_compiler_error(error):
            give_up("compiled", failure_message(error), note, must_compile)
            tuning = tuning._replace(compiled=False)
        elif tuning.fast_paths and type(error) is RuntimeError and not must_compile:  # as PyTorch raises it
            note(f"Trying again in plain PyTorch, since {failure_message(error)}.")
            tuning = tuning.with_only()
        else:
            raise
    return train_with(tuning)


def _tensorboard(
    context: RunContext, experiment: NetworkExperiment
) -> AbstractContextManager[Callable[[CurvePoint], None]]:
    if not context.options.tensorboard:
        return nullcontext(lambda _: None)
    choices = [f"dataset={experiment.dataset.name}", f"model={experiment.model.name}"]
    settings = dict.fromkeys([*choices, *shlex.split(context.overrides)])
    name = " ".join(setting for setting in settings if setting != "budget=paper")
    return event_writer(context.options.runs_dir, name, context.folder.key)


def _take_all_steps(
    trainer: Trainer, curve: LiveCurve, context: RunContext, earlier_seconds: float, facts: Checkpoint
) -> None:
    def report() -> None:
        context.progress(trainer.step / trainer.recipe.steps, curve.status())
        if not trainer.loss_sum.isfinite():  # asked only now and then, since it makes a GPU wait
            raise DivergedError

    def save() -> None:
        seconds, between = earlier_seconds + context.seconds, [list(point) for point in curve.between]
        save_checkpoint(trainer, context.folder.checkpoint, seconds=seconds, between=between, **facts)

    consumers: list[Consumer] = [
        curve,
        every(_PROGRESS_SECONDS, report, at_once=True),
        every(context.options.checkpoint_seconds, save),
    ]
    run_to_end(trainer.train(curve.held_out), consumers, save)
    curve.write()  # rows were only appended, and the record must not reach the disk before them
