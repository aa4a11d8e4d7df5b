"""`checkpoint.pt`: all that an unfinished run needs to go on to the same weights."""

from pathlib import Path
from typing import Any

from goodnoise.experiments.errors import check_format
from goodnoise.experiments.store.curves import CurvePoint
from goodnoise.experiments.store.tensor_files import load_tensors, save_tensors
from goodnoise.experiments.training.attributes import plain_attributes, restore_attributes
from goodnoise.experiments.training.train import Trainer

CHECKPOINT_FORMAT = 2

Checkpoint = dict[str, Any]


def save_checkpoint(trainer: Trainer, file: Path, **facts: object) -> None:
    state = {
        "format": CHECKPOINT_FORMAT,
        "step": trainer.step,
        "loss_sum": trainer.loss_sum,
        "curve": [list(point) for point in trainer.curve],
        "method": trainer.method.state_dict(),
        "attributes": plain_attributes(trainer.method),
        "optimizer": trainer.optimizer.state_dict(),
    }
    save_tensors(state | facts, file)


def read_checkpoint(file: Path) -> Checkpoint | None:
    """None if it is absent or damaged."""
    if checkpoint := load_tensors(file):
        check_format(checkpoint["format"], CHECKPOINT_FORMAT, file)
        if checkpoint["format"] == 1:
            checkpoint["method"] = {f"model.{name}": value for name, value in checkpoint["model"].items()}
            checkpoint["optimizer"] = checkpoint["velocities"]
    return checkpoint


def restore(trainer: Trainer, checkpoint: Checkpoint) -> None:
    trainer.step, trainer.curve = checkpoint["step"], [CurvePoint(*point) for point in checkpoint["curve"]]
    trainer.loss_sum.copy_(checkpoint["loss_sum"])
    trainer.method.load_state_dict(checkpoint["method"])
    restore_attributes(trainer.method, checkpoint.get("attributes", {}))
    trainer.optimizer.load_state_dict(checkpoint["optimizer"])
