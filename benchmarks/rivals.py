"""The other regularizers, beside timm's and kornia's forms that also draw for each image."""

import functools
import statistics
import time
import timeit
from collections.abc import Callable
from typing import Any

import kornia.augmentation as kornia
import torch
from timm.data import mixup, random_erasing
from torch import Tensor

from benchmarks.timing import table, trainer
from goodnoise.regularizers import Regularizer
from goodnoise.regularizers.cutmix import CutMix
from goodnoise.regularizers.cutout import Cutout
from goodnoise.regularizers.gaussian import GaussianNoise
from goodnoise.regularizers.mixup import MixUp
from goodnoise.regularizers.random_erasing import RandomErasing

SHAPES = [(128, 3, 32, 32), (32, 3, 224, 224)]
CLASSES = 10

# timm has no type annotations for them.
TimmMixup: Any = mixup.Mixup
TimmErasing: Any = random_erasing.RandomErasing

Peer = Callable[[Tensor, Tensor], object]  # of images and labels


def _on_images(transform: Callable[[Tensor], object]) -> Peer:
    return lambda images, _: transform(images)


def _jobs() -> dict[str, tuple[Regularizer, dict[str, Peer]]]:
    """Neither library has Cutout, so its peers erase a square of the same size that does not overhang."""
    timm_mix = {"mode": "elem", "label_smoothing": 0, "num_classes": CLASSES}
    labelled = ["input", "class"]
    return {
        "cutout": (
            Cutout(),
            {
                "timm": _on_images(TimmErasing(1, 0.25, 0.25, 1, device="cpu")),
                "kornia": _on_images(kornia.RandomErasing((0.25, 0.25), (1, 1), p=1)),
            },
        ),
        "random_erasing": (
            RandomErasing(),
            {
                "timm": _on_images(TimmErasing(max_area=0.4, device="cpu")),
                "kornia": _on_images(kornia.RandomErasing((0.02, 0.4))),
            },
        ),
        "mixup": (
            MixUp(),
            {"timm": TimmMixup(1, **timm_mix), "kornia": kornia.RandomMixUpV2(data_keys=labelled)},
        ),
        "cutmix": (
            CutMix(),
            {
                "timm": TimmMixup(0, 1, prob=0.5, **timm_mix),
                "kornia": kornia.RandomCutMixV2(data_keys=labelled, use_correct_lambda=True),
            },
        ),
        "gaussian": (GaussianNoise(), {"kornia": _on_images(kornia.RandomGaussianNoise(std=0.1, p=1))}),
    }


def _seconds(transform: Peer, images: Tensor, labels: Tensor) -> float:
    """The processor's time, since one pause on a busy machine is longer than a call."""
    call = functools.partial(transform, images, labels)
    return statistics.median(timeit.repeat(call, timer=time.process_time, repeat=101, number=1))


def _row(ours: Regularizer, peers: dict[str, Peer], shape: tuple[int, ...]) -> list[str]:
    images = torch.rand(shape).contiguous(memory_format=torch.channels_last)  # as a run has them
    labels = torch.randint(CLASSES, shape[:1])
    targets = torch.eye(CLASSES)[labels]
    ours.owns_batch = True  # as in a run; timm too overwrites its batch
    times = {
        name: min(_seconds(peer, layout, labels) for layout in (images.clone(), images.contiguous()))
        for name, peer in peers.items()
    }
    times["ours"] = _seconds(ours, images.clone(), targets)
    speed_ups = (
        f"{times[name] / times['ours']:.1f}x" if name in times else "–" for name in ("timm", "kornia")
    )
    return ["x".join(map(str, shape)), f"{1000 * times['ours']:.2f}", *speed_ups]


def measure() -> str:
    torch.set_num_threads(1)
    trainer({"budget": "smoke"})  # sets the memory allocator up as a run has it
    rows = [[f"`{name}`", *_row(*job, shape)] for name, job in _jobs().items() for shape in SHAPES]
    return table(["Regularizer", "Batch", "Ours (ms)", "Speed-up over timm", "Over kornia"], rows)
