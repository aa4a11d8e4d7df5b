"""Fine-tuning ResNet-18 on a folder of photographs, start to finish, beside a plain timm script."""

import itertools
import tempfile
import time
from pathlib import Path

import timm
import torch
from timm.data.transforms_factory import create_transform
from torch.utils.data import DataLoader
from torch.utils.flop_counter import FlopCounterMode
from torchvision.datasets import ImageFolder

from benchmarks.timing import CPU, command, configured, only_record, peak_flops, seconds, table
from goodnoise.experiments import machine
from goodnoise.experiments.training.fast.hardware import has_bf16

_FOLDER = "clothing-dataset-small"  # in the data folder
_ARCH, _EPOCHS, _BATCH = "resnet18.a1_in1k", 3, 32
_TIMED_STEPS = 10


def _script(folder: Path, workers: int) -> tuple[float, float]:
    """Its seconds and its arithmetic. It validates after each epoch, and its steps are extrapolated."""
    torch.set_num_threads(machine.cores())
    start = time.perf_counter()
    model = timm.create_model(_ARCH, pretrained=True, num_classes=10)
    optimizer, transform = torch.optim.AdamW(model.parameters(), 1e-3), create_transform(224)
    train, validation, test = (
        ImageFolder(folder / each, transform) for each in ("train", "validation", "test")
    )
    batches = iter(
        DataLoader(
            train,
            _BATCH,
            shuffle=True,
            num_workers=workers,
            multiprocessing_context="fork" if workers else None,
        )
    )

    def take_steps(count: int) -> None:
        for images, labels in itertools.islice(batches, count):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()

    setup = time.perf_counter() - start
    with FlopCounterMode(display=False) as counter:
        take_steps(1)
    steps, step = _EPOCHS * len(train) / _BATCH, seconds(lambda: take_steps(_TIMED_STEPS)) / _TIMED_STEPS
    with torch.no_grad():
        testing = seconds(lambda: [model.eval()(images) for images, _ in DataLoader(test, _BATCH)])
    total = setup + steps * step + testing * (1 + _EPOCHS * len(validation) / len(test))
    return total, steps * counter.get_total_flops()


def measure() -> str:
    folder = configured({})[1].data_dir.absolute() / _FOLDER
    theirs, flops = min(_script(folder, workers) for workers in (0, 1))
    with tempfile.TemporaryDirectory() as scratch:  # with no decoded copy of the folder
        settings = (
            "dataset=folder",
            f"dataset.path={folder}",
            "model=timm",
            f"model.arch={_ARCH}",
            "device=cpu",
        )
        ours = command("train", *settings, cwd=scratch, GOODNOISE_DATA=scratch)
        record = only_record(scratch)
    limit = flops / machine.cores() / peak_flops(torch.bfloat16 if has_bf16(CPU) else torch.float32, CPU)
    header = ["Ours (s)", "Its test accuracy", "The script (s)", "Speed-up", "The steps at peak GFLOPS (s)"]
    accuracy = f"{record.results['accuracy']:.1f}%"
    return table(
        header, [[f"{ours:.0f}", accuracy, f"{theirs:.0f}", f"**{theirs / ours:.1f}x**", f"{limit:.0f}"]]
    )
